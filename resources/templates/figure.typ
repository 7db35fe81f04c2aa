// Figures of engine/research/evaluation/report/content.py, one to a page, for saving as pictures.
#import "/templates/chart.typ": charts-in-a-row, tone
#import "/templates/common.typ": caption, house-style

#show: house-style
#set page(width: 186mm, height: auto, margin: 4mm, fill: white)

#for each in data.figures {
  charts-in-a-row(each)
  caption(each.caption)
  if data.caution != "" { par(text(size: 7pt, fill: tone.caution, weight: 600, data.caution)) }
  pagebreak(weak: true)
}
