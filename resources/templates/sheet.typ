// Lays out a Printout of engine/reports/pdf.py.
#import "/templates/chart.typ": tone
#import "/templates/common.typ": bold, caption, house-style, letterhead, paper-of
#import "/templates/sections.typ": sections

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

#sections(data.sections)

#if data.footnote != "" { block(above: 5mm, sticky: data.signatures.len() > 0, caption(data.footnote)) }

// The lines to sign stay together.
#for (place, role) in data.signatures.enumerate() {
  block(above: 14mm, breakable: false, sticky: place < data.signatures.len() - 1, grid(
    columns: (2fr, 2fr, 1fr),
    column-gutter: 6mm,
    ..(role, "Signature", "Date").map(what => stack(spacing: 1.5mm, line(length: 100%, stroke: 0.5pt + tone.muted), caption(what))),
  ))
}
