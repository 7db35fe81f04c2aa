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

// The charts take the room that the table leaves, so that up to about fifteen visits fit on one page.
#let letter = data.lab.paper == "letter"
#let room = calc.clamp((if letter { 119 } else { 137 }) - 4.4 * data.visits.len() - 6 * data.charts.len(), 19 * data.charts.len(), 150)
#for (index, each) in data.charts.enumerate() {
  let share = (if index == 0 { 1.5 } else { 1 }) / (data.charts.len() + 0.5)
  chart(each, calc.min(room * share, if index == 0 { 54 } else { 42 }) * 1mm, index == data.charts.len() - 1)
}

#let count = data.markers.len()
#let notes = data.visits.enumerate().map(((index, visit)) => if index == 0 { "" } else { visit.notes })
#let noted = notes.any(note => note != "")
#v(4mm)
#table(
  columns: if noted { (..(auto,) * (count + 4), 1fr) } else { count + 4 },
  column-gutter: if noted { 0pt } else { 1fr },
  align: (left, right, ..(right,) * count, right, left, left),
  inset: (x: if count > 3 { 1mm } else { 2.2mm }, y: 1.15mm),
  stroke: none,
  table.header(..("Sample", "Age", ..data.markers, "Risk", "Category", ..if noted { ("Notes",) }).map(caption), table.hline(stroke: 0.6pt + tone.muted)),
  ..data.visits.zip(notes).map(((visit, note)) => (
    ..(visit.when, visit.age, ..visit.results, visit.risk).map(cell => text(size: 8pt, cell)),
    text(size: 8pt, badge(visit.badge)),
    ..if noted { (caption(note),) },
    table.hline(stroke: 0.3pt + tone.line),
  )).flatten(),
)

#v(1fr, weak: false)
#block(breakable: false, above: 3mm, {
  par[#bold[Symptoms.] #data.symptoms]
  v(1mm)
  set text(size: 7pt, fill: tone.muted)
  grid(columns: (auto, 1fr), column-gutter: 3mm, row-gutter: 1.9mm, ..data.method.map(((label, words)) => (bold(label), words)).flatten())
})
