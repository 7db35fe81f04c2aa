// Lays out a PatientPage of engine/reports/patient.py.
#import "chart.typ": chart, tone

#let data = json(bytes(sys.inputs.report))
#let caption(body) = text(size: 7pt, fill: tone.muted, body)
#let bold(body) = text(weight: 600, body)
#let badge(it) = text(fill: tone.at(it.tone), weight: 600)[#it.shape #it.word]
#let labelled(label, body) = stack(spacing: 1.7mm, caption(label), body)

#set document(title: "Screening report " + data.patient_id)
#set text(font: "Inter", size: 8.5pt, fill: tone.text, lang: "en", region: "gb", features: ("calt": 0))
#set par(leading: 0.55em, spacing: 0.75em)
// A long ID or name has no spaces to wrap at.
#show regex("[^\s]{32,}"): run => run.text.clusters().chunks(8).map(part => box(part.join())).join()
#set page(
  paper: if data.lab.paper == "letter" { "us-letter" } else { "a4" },
  margin: (x: 16mm, top: 13mm, bottom: 21mm),
  footer-descent: 3mm,
  footer: context {
    set text(size: 7.5pt)
    line(length: 100%, stroke: 0.5pt + tone.line)
    grid(
      columns: (1fr, auto),
      column-gutter: 5mm,
      [#bold(data.patient_id) · Sample: #data.sample · Issued: #data.issued],
      [Page #counter(page).display() of #counter(page).final().first()],
    )
    text(fill: tone.caution, weight: 600, data.caution)
  },
)

#grid(
  columns: (1fr, 1fr),
  column-gutter: 6mm,
  align: (left + bottom, right + bottom),
  text(size: 15pt, weight: 600, fill: tone.accent)[Serial marker screening report],
  [#text(size: 10pt, weight: 600, data.lab.name) #if data.lab.address != "" [\ #caption(data.lab.address)]],
)
#line(length: 100%, stroke: 0.9pt + tone.accent)
#v(0.5mm)

#let identity = (
  ("Patient ID", data.patient_id),
  ..if data.name != "" { (("Name", data.name),) },
  ..data.facts,
  ("Latest sample", data.sample),
)
#grid(
  columns: identity.len(),
  column-gutter: 1fr,
  inset: (right: 3mm),
  ..identity.map(((label, value)) => labelled(label, text(size: 9.5pt, weight: 600, value))),
)

#block(width: 100%, above: 4mm, inset: 3.5mm, radius: 1.5mm, fill: tone.at(data.badge.tone + "_tint"), {
  grid(
    columns: (auto, auto, auto),
    column-gutter: 1fr,
    labelled("Category", text(size: 15pt, badge(data.badge))),
    labelled(data.risk_caption, text(size: 15pt, weight: 600, if data.risk == "" [Not given] else { data.risk })),
    if data.prior != "" { labelled(data.prior_caption, text(size: 15pt, fill: tone.muted, data.prior)) },
  )
  v(1.5mm)
  par(text(size: 10.5pt, weight: 600, data.instruction))
  par(data.explanation.join(" "))
})

#let few = data.charts.len() <= 2
#for (index, each) in data.charts.enumerate() {
  let height = if index == 0 { if few { 42mm } else { 32mm } } else if few { 32mm } else { 21mm }
  chart(each, height, index == data.charts.len() - 1)
}

#let count = data.markers.len()
#v(2mm)
#table(
  columns: (auto, auto, ..(auto,) * count, auto, auto, 1fr),
  align: (left, right, ..(right,) * count, right, left, left),
  inset: (x: if count > 3 { 1mm } else { 2.2mm }, y: 1.15mm),
  stroke: (_, y) => (bottom: if y == 0 { 0.6pt + tone.muted } else { 0.3pt + tone.line }),
  table.header(..("Sample", "Age", ..data.markers, "Risk", "Category", "Notes").map(caption)),
  ..data.visits.enumerate().map(((index, visit)) => (
    ..(visit.when, visit.age, ..visit.results, visit.risk).map(cell => text(size: 8pt, cell)),
    text(size: 8pt, badge(visit.badge)),
    caption(if index == 0 and visit.notes != "" [See above.] else { visit.notes }),
  )).flatten(),
)

#v(1fr, weak: false)
#block(breakable: false, above: 3mm, {
  par[#bold[Symptoms.] #data.symptoms]
  set text(size: 7pt, fill: tone.muted)
  grid(columns: (auto, 1fr), column-gutter: 3mm, row-gutter: 1.4mm, ..data.method.map(((label, words)) => (bold(label), words)).flatten())
})
