// Shows each page of a finished PDF at its own size, so that it can be drawn for the screen or the printer.
#let pdf = bytes(data.pdf)
#set page(width: auto, height: auto, margin: 0pt)
#for number in range(1, data.pages + 1) { page(image(pdf, format: "pdf", page: number)) }
