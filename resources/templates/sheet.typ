// Lays out a Sheet of engine/reports/pdf.py.
#import "/templates/chart.typ": chart, tone
#import "/templates/common.typ": bold, caption, house-style, letterhead, paper-of

#set document(title: data.title)
#show: house-style
#set page(
  paper: paper-of(data.lab),
  flipped: data.landscape,
  margin: (x: 16mm, top: 13mm, bottom: 20mm),
  footer-descent: 3mm,
  footer: context {
    set text(size: 7.5pt)
    line(length: 100%, stroke: 0.5pt + tone.line)
    grid(columns: (1fr, auto), bold(data.title), [Page #counter(page).display() of #counter(page).final().first()])
    text(fill: tone.caution, weight: 600, data.caution)
  },
)

#letterhead(data.title, data.lab)
#data.about

#for section in data.sections {
  if section.heading != "" { block(above: 6mm, sticky: true, text(size: 10.5pt, weight: 600, section.heading)) }
  if section.about != "" { block(sticky: true, text(size: 7.5pt, fill: tone.muted, section.about)) }
  for (index, each) in section.charts.enumerate() { chart(each, 26mm, index == section.charts.len() - 1) }
  if section.rows.len() == 0 and section.charts.len() > 0 { continue }
  if section.rows.len() == 0 { par(text(fill: tone.muted)[None.]); continue }
  let count = section.rows.first().len()
  // A long cell in a narrow column wraps, and leaves the last column its room.
  let narrow(cell) = if cell.len() > 36 { box(width: 48mm, cell) } else { cell }
  set table.cell(breakable: false)
  let of-figures = section.figures_from != none
  let narrow = if of-figures { cell => cell } else { narrow }
  block(breakable: not of-figures or section.rows.len() > 16, table(
    columns: if of-figures { (1fr, ..(auto,) * (count - 1)) } else { (..(auto,) * (count - 1), 1fr) },
    align: (x, _) => if of-figures and x >= section.figures_from { right } else { left },
    inset: (x: 2mm, y: 1.5mm),
    stroke: (x: none, y: 0.3pt + tone.line),
    ..if section.headers.len() > 0 { (table.header(..section.headers.map(caption)),) },
    ..section.rows.map(row => (..row.slice(0, -1).map(narrow), row.last())).flatten(),
  ))
}

#if data.footnote != "" { block(above: 5mm, sticky: data.signatures.len() > 0, caption(data.footnote)) }

// The lines to sign stay together.
#for (place, role) in data.signatures.enumerate() {
  block(above: 14mm, breakable: false, sticky: place < data.signatures.len() - 1, grid(
    columns: (2fr, 2fr, 1fr),
    column-gutter: 6mm,
    ..(role, "Signature", "Date").map(what => stack(spacing: 1.5mm, line(length: 100%, stroke: 0.5pt + tone.muted), caption(what))),
  ))
}
