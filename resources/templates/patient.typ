// Lays out a PatientPage of engine/reports/patient.py.
#import "/templates/chart.typ": chart, tone
#import "/templates/common.typ": bold, caption, house-style, letterhead, paper-of

#let is-long = data.is_long or data.charts.len() == 0
#let issue = data.issue
#let has-request = data.request.len() > 1
#let is-draft = issue.number == ""
#let badge(it) = text(fill: tone.at(it.tone), weight: 600)[#it.shape #it.word]
#let labelled(label, body) = stack(spacing: 1.7mm, caption(label), body)

#let facts(pairs, size, weight) = grid(
  columns: pairs.len(),
  column-gutter: if pairs.len() > 3 { 1fr } else { 10mm },
  inset: (right: 3mm),
  ..pairs.map(((label, value)) => labelled(label, text(size: size, weight: weight, value))),
)

#let footer(pages) = {
  set text(size: 7.5pt)
  line(length: 100%, stroke: 0.5pt + tone.line)
  grid(
    columns: (1fr, auto),
    column-gutter: 5mm,
    [#bold(data.patient_id) #if data.name.len() < 40 { data.name } · Sample: #data.sample · Issued: #if is-draft [not yet (#bold[DRAFT] of #issue.date)] else [#issue.date · Report #issue.number]],
    pages,
  )
  text(fill: tone.caution, weight: 600, data.caution)
}

// Typst reuses what it laid out for the last woman only while nothing of hers is in the styles. So a report of one
// page has its footer placed, and the title is set last.
#show: house-style
#set page(
  paper: paper-of(data.lab),
  foreground: if is-draft { rotate(-35deg, text(size: 110pt, weight: 600, fill: tone.muted.transparentize(91%))[DRAFT]) },
  margin: (x: 16mm, top: 13mm, bottom: 21mm),
  footer-descent: 3mm,
  footer: if is-long { context footer[Page #counter(page).display() of #counter(page).final().first()] },
)

#let opening = [
  #letterhead(if issue.replaces.len() > 0 [Amended screening report] else [Serial marker screening report], data.lab)

  #facts((..if data.name != "" { (("Name", data.name),) }, ("Patient ID", data.patient_id), ..data.facts, ..if not has-request { data.request }), 9.5pt, 600)
  #if has-request {
    line(length: 100%, stroke: 0.3pt + tone.line)
    facts(data.request, 8.5pt, 400)
  }
  #if data.sample_comment != "" { par[#bold[Comment on the sample:] #data.sample_comment] }

  #if issue.replaces.len() > 0 {
    block(width: 100%, above: 3mm, inset: 2.5mm, radius: 1.5mm, stroke: 0.8pt + tone.caution, {
      par(bold(issue.replaces.first()))
      for why in issue.replaces.slice(1) { par(why) }
    })
  }

  #block(width: 100%, above: 3mm, inset: 3.5mm, radius: 1.5mm, fill: tone.at(data.tone + "_tint"), {
    par(text(size: 11.5pt, weight: 600, data.instruction))
    if issue.comment != "" { par(text(size: 9.5pt)[#bold[Comment:] #issue.comment]) }
    v(1mm)
    let figures = (
      labelled(data.result_caption, text(size: 13pt, badge(data.badge))),
      ..data.latest.map(((marker, result)) => labelled(marker, text(size: 13pt, weight: 600, result))),
      labelled(data.risk_caption, text(size: 13pt, weight: 600, if data.risk == "" [Not given] else { data.risk })),
      ..if data.prior != "" { (labelled(data.prior_caption, text(size: 13pt, fill: tone.muted, data.prior)),) },
    )
    grid(columns: figures.len(), column-gutter: 1fr, inset: (right: 2mm), ..figures)
    v(1mm)
    par(data.explanation.join(linebreak()))
    if data.events.len() > 0 { par[#bold[Scans and reviews.] #data.events.join(" ")] }
  })
]

#let visits = [
  #let count = data.markers.len()
  #let notes = data.visits.enumerate().map(((index, visit)) => if index == 0 { "" } else { visit.notes })
  #let notes = notes.zip(data.visits).map(((note, visit)) => (visit.assay, note).filter(part => part != "").join(". ", default: ""))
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
]

#let closing = block(breakable: false, above: 3mm, {
  if is-draft {
    par(text(fill: tone.severe)[#bold[DRAFT.] This report has not been authorised.])
  } else {
    par[#bold[Authorised] by #issue.signed.]
  }
  par[#bold[Symptoms.] #data.symptoms]
  v(1mm)
  set text(size: 7pt, fill: tone.muted)
  grid(columns: (auto, 1fr), column-gutter: 3mm, row-gutter: 1.9mm, ..data.method.map(((label, words)) => (bold(label), words)).flatten())
})

#let count = data.charts.len()
#let least-room = 17mm * count
#let charts(room) = for (index, each) in data.charts.enumerate() {
  let share = (if index == 0 { 1.5 } else { 1 }) / (count + 0.5)
  chart(each, calc.min(room * share, if index == 0 { 66mm } else { 50mm }), index == count - 1)
}

#opening
// The charts take the room that the rest leaves, so that up to about twelve visits fit on one page.
// Measuring the rest first would take a third longer, so a report that does not fit is set again as a long one.
#if is-long {
  charts(if data.visits.len() > 15 { 30mm * count } else { least-room })
  visits
  v(1fr, weak: false)
} else {
  block(height: 1fr, above: 3.6mm, below: 0mm, layout(size => {
    let room = size.height - 1mm - 7.2mm * count
    assert(room >= least-room, message: "too long for one page")
    charts(room)
  }))
  visits
}
#closing
#if not is-long { place(top, dy: 100% + 3mm, footer[Page 1 of 1]) }
#set document(title: "Screening report " + data.patient_id)
