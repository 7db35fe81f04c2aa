// Lays out the Parts of engine/research/evaluation/report/content.py.
#import "/templates/chart.typ": charts-in-a-row, tone
#import "/templates/common.typ": bold, caption, house-style, letterhead, paper-of

#set document(title: data.title)
#show: house-style
#set page(
  paper: paper-of(data.lab),
  margin: (x: 16mm, top: 14mm, bottom: 21mm),
  footer-descent: 3mm,
  footer: context {
    set text(size: 7.5pt)
    line(length: 100%, stroke: 0.5pt + tone.line)
    grid(columns: (1fr, auto), [#bold(data.source) · #data.date], [Page #counter(page).display() of #counter(page).final().first()])
    text(fill: tone.caution, weight: 600, data.caution)
  },
)
#show heading: it => block(above: 8mm, below: 3mm, sticky: true, text(size: 12pt, weight: 600, fill: tone.accent, it.body))

#let finding(it) = block(above: 5mm, breakable: it.rows.len() > 24, {
  block(below: 1.5mm, sticky: true, bold(it.title))
  set text(size: 7.5pt, number-width: "tabular")
  set table.cell(breakable: false)
  let count = it.headers.len()
  table(
    columns: (..(auto,) * (count - 1), if count > 2 { auto } else { 1fr }),
    column-gutter: if count > 4 { 1fr } else if count > 2 { 8mm } else { 2mm },
    align: left + top,
    inset: (left: 0mm, right: 2mm, y: 1.2mm),
    stroke: none,
    ..if it.headers.any(header => header != "") { (table.header(..it.headers.map(caption), table.hline(stroke: 0.6pt + tone.muted)),) },
    ..it.rows.map(row => (..if row.slice(1).all(cell => cell == "") { (table.cell(colspan: count, bold(row.first())),) } else { row }, table.hline(stroke: 0.3pt + tone.line))).flatten(),
  )
  if it.note != "" { block(above: 2mm, caption(it.note)) }
})

#letterhead(data.title, data.lab)
#for (index, part) in data.parts.enumerate() {
  heading(part.title)
  for words in part.text {
    if words == part.answer {
      block(spacing: 1.1em, inset: (left: 3mm, y: 1mm), stroke: (left: 1.5pt + tone.accent), text(size: 10pt, weight: 600, words))
    } else {
      block(spacing: 1.1em, sticky: index > 0, text(size: if index == 0 { 9pt } else { 8.5pt }, words))
    }
  }
  let figures = for each in part.figures { block(breakable: false, above: 4mm, { charts-in-a-row(each); caption(each.caption) }) }
  let tables = for each in part.tables { finding(each) }
  if part.has_tables_first { tables; figures } else { figures; tables }
  if index == 0 { block(breakable: false, above: 8mm, outline(title: "Contents", depth: 1)) }
}
