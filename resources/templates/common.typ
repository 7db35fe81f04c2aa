// What every printed page of a lab shares.
#import "chart.typ": tone

#let caption(body) = text(size: 7pt, fill: tone.muted, body)
#let bold(body) = text(weight: 600, body)
#let paper-of(lab) = if lab.paper == "letter" { "us-letter" } else { "a4" }

#let house-style(body) = {
  set text(font: "OvScreen Inter", size: 8.5pt, fill: tone.text, lang: "en", region: "gb", features: ("calt": 0))
  set par(leading: 0.55em, spacing: 0.75em)
  // A long ID or name has no spaces to wrap at.
  show regex("[^\s]{32,}"): run => run.text.clusters().chunks(8).map(part => box(part.join())).join()
  show regex("[<>]?\\d[\\d.,]{0,11} [a-zA-Z]{1,4}/m?L"): box // a result stays with its unit
  body
}

// A list of one picture, or of none.
#let logo-of(lab) = if lab.logo == none { () } else { (context {
  let size = measure(image(bytes(lab.logo), height: 11mm))
  image(bytes(lab.logo), width: calc.min(size.width, 36mm))
},) }

#let letterhead(title, lab) = {
  let logo = logo-of(lab)
  grid(
    columns: (auto, 1fr, ..logo.map(_ => auto)),
    column-gutter: 4mm,
    align: (left + bottom, right + bottom, right + bottom),
    text(size: 15pt, weight: 600, fill: tone.accent, title),
    [#text(size: 10pt, weight: 600, lab.name) #if lab.address != "" [\ #caption(lab.address)]],
    ..logo,
  )
  line(length: 100%, stroke: 0.9pt + tone.accent)
  v(0.5mm)
}
