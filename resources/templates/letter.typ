// Lays out the Letters of engine/reports/letters.py, each from a new sheet.
#import "/templates/chart.typ": tone
#import "/templates/common.typ": bold, caption, house-style, logo-of, paper-of
#import "/templates/sections.typ": sections

#let is-us = data.lab.paper == "letter"
// Where a DL or C5 envelope's window falls on A4, and a No. 10's on US Letter, with room for the sheet to slide.
#let window = if is-us { (top: 56mm, width: 90mm, height: 22mm) } else { (top: 50mm, width: 80mm, height: 30mm) }
#let fold = if is-us { 97mm } else { 99mm }
#let margin = (x: 25mm, top: 16mm, bottom: 24mm)

#set document(title: "Letter")
#show: house-style
#set text(size: 11pt)
#set par(leading: 0.62em, spacing: 1.1em)

#let address(lines) = context {
  let at(size) = text(size: size, par(leading: 0.45em, lines.join(linebreak())))
  let fits(size) = measure(at(size), width: window.width).height <= window.height
  box(width: window.width, at((..(10.5pt, 9.5pt, 8.5pt, 7.5pt).filter(fits), 6.5pt).first()))
}

#for letter in data.letters {
  set page(
    paper: paper-of(data.lab),
    margin: margin,
    background: place(top + left, dx: 5mm, dy: fold, line(length: 4mm, stroke: 0.4pt + tone.muted)),
    footer: text(size: 9pt, fill: tone.caution, letter.caution),
  )
  // Only the address shows through the window: all that is about her starts below the fold.
  block(width: 100%, height: fold - margin.top + 2mm, below: 0mm, {
    place(top + right, box(width: 100%, align(right, {
      logo-of(data.lab).map(each => block(below: 2mm, each)).join()
      text(size: 13pt, weight: 600, fill: tone.accent, data.lab.name)
      if data.lab.address != "" { linebreak(); text(size: 9pt, fill: tone.muted, data.lab.address) }
    })))
    place(top + left, dy: window.top - margin.top, address(letter.to))
    place(bottom + right, dy: -6mm, letter.date)
  })
  par(text(size: 13pt, weight: 600, letter.heading))
  par(text(size: 9.5pt, fill: tone.muted, letter.reference))
  for paragraph in letter.paragraphs { par(paragraph.join(linebreak())) }
  if letter.symptoms.len() > 0 {
    block(width: 100%, breakable: false, inset: 3.5mm, radius: 1.5mm, stroke: 0.8pt + tone.accent, {
      set par(spacing: 0.8em)
      par(bold(letter.symptoms.first()))
      if letter.symptoms.len() > 2 { list(..letter.symptoms.slice(1, -1)) }
      if letter.symptoms.len() > 1 { par(letter.symptoms.last()) }
    })
  }
  block(breakable: false)[Yours sincerely, #v(2mm) #data.lab.name #if letter.contact != "" [\ #letter.contact]]
  if letter.enclosure.len() > 0 {
    set page(margin: (x: 16mm, top: 20mm, bottom: margin.bottom), background: none, header: caption(letter.reference))
    set text(size: 8.5pt)
    set par(leading: 0.55em, spacing: 0.75em)
    sections(letter.enclosure)
  }
}
