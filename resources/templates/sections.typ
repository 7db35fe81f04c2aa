// Lays out the Sections of engine/reports/pdf.py.
#import "chart.typ": chart, tone
#import "common.typ": caption

#let sections(all) = for section in all {
  if section.starts_page { pagebreak(weak: true) }
  let size = if section.starts_page { 13pt } else { 10.5pt }
  if section.heading != "" { block(above: 6mm, sticky: true, text(size: size, weight: 600, section.heading)) }
  if section.about != "" { block(sticky: true, text(size: 7.5pt, fill: tone.muted, section.about)) }
  for paragraph in section.paragraphs { block(above: 2.6mm, text(size: 9pt, paragraph)) }
  for (index, each) in section.charts.enumerate() {
    chart(each, section.chart_height * 1mm, each.x.title != "" or index == section.charts.len() - 1)
  }
  if section.charts.len() > 0 and section.rows.len() > 0 { v(2mm) }
  if section.room_to_write > 0 {
    rect(width: 100%, height: section.room_to_write * 1mm, radius: 1.5mm, stroke: 0.5pt + tone.muted)
  }
  let has-more = section.charts.len() + section.paragraphs.len() > 0 or section.room_to_write > 0
  if section.rows.len() == 0 and has-more { continue }
  if section.rows.len() == 0 { par(text(fill: tone.muted)[None.]); continue }
  let count = section.rows.first().len()
  // A long cell in a narrow column wraps, and leaves the last column its room.
  let narrow(cell) = if cell.split("\n").any(line => line.len() > 36) { box(width: 48mm, cell) } else { cell }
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
