// Draws a Chart of engine/reports/chart.py, which is in the data's own units.
#let tone = json("/palette.json").light.pairs().map(((name, hex)) => (name, rgb(hex))).to-dict()

#let centred(x, y, body) = place(dx: x - 20mm, dy: y - 4mm, box(width: 40mm, height: 8mm, align(center + horizon, body)))

#let mark(x, y, shape, colour) = {
  let edge = 0.5pt + white
  let dot(radius, ..style) = place(dx: x - radius, dy: y - radius, circle(radius: radius, ..style))
  let cornered(..corners) = place(dx: x, dy: y, polygon(fill: colour, stroke: edge, ..corners))
  if shape == "▲" { cornered((0pt, -3.5pt), (4pt, 3.5pt), (-4pt, 3.5pt)) }
  else if shape == "▼" { cornered((0pt, 3.5pt), (4pt, -3.5pt), (-4pt, -3.5pt)) }
  else if shape == "◆" { cornered((0pt, -4pt), (4pt, 0pt), (0pt, 4pt), (-4pt, 0pt)) }
  else if shape == "■" { place(dx: x - 2.75pt, dy: y - 2.75pt, square(size: 5.5pt, fill: colour, stroke: edge)) }
  else if shape == "·" { dot(1.3pt, fill: colour) }
  else if shape == "○" { dot(2.3pt, fill: white, stroke: 1.1pt + colour) }
  else { dot(2.7pt, fill: colour, stroke: edge) }
}

// Gives a function from a value to its share of the way along an axis. What lies beyond an end is put at `beyond` from it.
#let share-of(axis, beyond: 0) = {
  let (low, high) = (axis.low, axis.high)
  if axis.logarithmic {
    let length = calc.ln(high / low)
    value => if value <= 0 { -beyond } else { calc.clamp(calc.ln(value / low) / length, -beyond, 1 + beyond) }
  } else {
    value => calc.clamp((value - low) / (high - low), -beyond, 1 + beyond)
  }
}

#let chart(data, height, with-dates) = block(breakable: false, above: 3.6mm, below: 0mm, layout(size => {
  let alone = data.x.title != "" or data.x.ticks.len() == 0
  let gutter = if alone { calc.max(0mm, ..data.y.ticks.map(tick => measure(text(size: 7pt, tick.at(1))).width)) + 2mm } else { 17mm }
  let margin = if alone and data.margin_labels.len() == 0 { 4mm } else { 19mm }
  let key = data.key.map(((sign, colour, meaning)) => box[#text(fill: tone.at(colour), weight: 600, sign) #meaning]).join([ #h(2mm)])
  let width = size.width - gutter - margin
  let title = text(size: 8pt, weight: 600, fill: tone.text, data.title)
  // A key that is too long to stand beside the title has a line of its own, which the plot gives up.
  let is-crowded = not alone and data.key.len() > 4 and measure(text(size: 7pt)[#title #key]).width + 3mm > size.width - gutter
  let height = if is-crowded { height - 3.2mm } else { height }
  let (across, up) = (share-of(data.x), share-of(data.y))
  let (far-across, far-up) = (share-of(data.x, beyond: 10), share-of(data.y, beyond: 10))
  let scaled(path) = for (x, y) in path { ((far-across(x) * width, (1 - far-up(y)) * height),) }
  let inside(body) = place(dx: gutter, box(width: width, height: height, clip: true, body))
  set text(size: 7pt, fill: tone.muted)

  block(below: 1.4mm, pad(left: gutter, right: if alone { margin } else { 0mm }, {
    title
    if is-crowded { linebreak() }
    h(1fr)
    if not alone { key }
  }))
  box(width: 100%, height: height + if with-dates { 4mm } else { 0mm }, {
    inside({
      for area in data.areas { place(polygon(fill: tone.at(area.tone).transparentize((1 - area.opacity) * 100%), ..scaled(area.outline))) }
      for span in data.spans {
        let (start, end) = (across(span.start) * width, across(span.end) * width)
        place(dx: start, rect(width: end - start, height: height, fill: tone.at(span.tone).transparentize(85%)))
      }
    })
    let rule = 0.3pt + tone.muted.transparentize(if data.is_ruled { 75% } else { 100% })
    for (y, label) in data.y.ticks {
      let down = (1 - up(y)) * height
      place(line(start: (gutter, down), length: width, stroke: rule))
      place(dy: down - 2mm, box(width: gutter - 1.5mm, height: 4mm, align(right + horizon, label)))
    }
    for (x, label) in data.x.ticks {
      let along = gutter + across(x) * width
      place(line(start: (along, height), end: (along, 0pt), stroke: rule))
      if with-dates { centred(along, height + 2.6mm, label) }
    }
    place(dx: gutter, rect(width: width, height: height, stroke: 0.5pt + tone.line))
    for (y, label, colour) in data.margin_labels {
      let words = text(fill: tone.at(colour), label)
      place(dx: gutter + width + 1.5mm, dy: (1 - up(y)) * height - 2mm, box(height: 4mm, align(horizon, words)))
    }
    for each in data.marks {
      let (along, colour) = (gutter + across(each.x) * width, tone.at(each.tone))
      let foot = height - each.at("row", default: 0) * 2.3mm
      if each.is_ruled { place(line(start: (along, foot - 3mm), end: (along, 0pt), stroke: (paint: colour, thickness: 0.6pt, dash: "dotted"))) }
      if each.sign != "" { centred(along, foot - 1.6mm, text(size: 6pt, weight: 600, fill: colour, each.sign)) }
    }
    inside(for trace in data.lines.filter(trace => trace.path.len() > 1) {
      let stroke = (
        paint: tone.at(trace.tone),
        thickness: if trace.heavy { 1.3pt } else { 0.7pt },
        dash: if trace.dashed { "dashed" } else { none },
      )
      let (first, ..rest) = scaled(trace.path)
      place(curve(stroke: stroke, curve.move(first), ..rest.map(curve.line)))
    })
    for point in data.points {
      let (x, y) = (gutter + across(point.x) * width, (1 - up(point.y)) * height)
      if point.shape != "" { mark(x, y, point.shape, tone.at(point.tone)) }
      if point.label != "" { centred(x, y - if point.shape == "" { 0mm } else { 2.5mm }, text(fill: tone.text, point.label)) }
    }
  })
  if alone { block(above: 1.5mm, width: 100%, pad(left: gutter, right: margin, { align(center, data.x.title); key })) }
}))

#let charts-in-a-row(figure) = block(below: 2.5mm, grid(
  columns: (1fr,) * figure.charts.len(),
  column-gutter: 4mm,
  ..figure.charts.map(each => chart(each, figure.height * 1mm, true)),
))
