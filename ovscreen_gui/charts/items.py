"""Turn the parts of a chart into pyqtgraph's items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QMarginsF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QPen, QTransform
from PySide6.QtWidgets import QApplication, QGraphicsItem, QGraphicsPathItem, QGraphicsRectItem, QGraphicsSimpleTextItem

from engine.core.columns import Floats
from engine.reports.axes import Axis
from engine.reports.chart import Chart, Path, Point
from ovscreen_gui.widgets.theme import colour

SYMBOLS = {  # pyqtgraph's name for each shape, and its size in pixels
    "○": ("o", 9),
    "●": ("o", 10),
    "·": ("o", 5),
    "■": ("s", 10),
    "▲": ("t1", 13),
    "▼": ("t", 13),
    "◆": ("d", 15),
    "☆": ("star", 18),
}
HOLLOW = ("○", "☆")
SPAN_OPACITY = 0.16
SIGN_HEIGHT = 18  # pixels for each row of marks
FAR_BELOW = 1e-3  # of a log axis's foot, where a value of 0 or less is put
AROUND_WORDS = QMarginsF(1.5, 1.5, 1.5, 1.5)
Anchor = tuple[float, float]  # the shares of a label's width and height that lie at its place


def to_view(axis: Axis, values: Sequence[float] | Floats) -> Floats:
    """Give the coordinates that pyqtgraph draws values at, which on a log scale are their logarithms."""
    numbers = np.asarray(values, dtype=float)
    return np.log10(np.where(numbers <= 0, axis.low * FAR_BELOW, numbers)) if axis.logarithmic else numbers


def from_view(axis: Axis, coordinate: float) -> float:
    return float(10**coordinate if axis.logarithmic else coordinate)


def ends(axis: Axis) -> tuple[float, float]:
    low, high = to_view(axis, [axis.low, axis.high]).tolist()
    return low, high


def path_in_view(chart: Chart, path: Path) -> tuple[Floats, Floats]:
    x, y = np.array(path, dtype=float).reshape(-1, 2).T
    return to_view(chart.x, x), to_view(chart.y, y)


def points_in_view(chart: Chart, points: Sequence[Point]) -> tuple[Floats, Floats]:
    x, y = path_in_view(chart, [(point.x, point.y) for point in points])
    return np.clip(x, *ends(chart.x)), np.clip(y, *ends(chart.y))


def faded(tone: str, opacity: float) -> QColor:
    made = colour(tone)
    made.setAlphaF(opacity)
    return made


def small_font(is_bold: bool = False) -> QFont:
    font = QApplication.font()
    font.setPixelSize(11)
    font.setBold(is_bold)
    return font


class Words(QGraphicsRectItem):
    """A label that keeps its size as the chart zooms, and is never read as markup.

    pyqtgraph's own does that in Python at each change of range, which is slow.
    """

    def __init__(self, text: str, tone: str, x: float, y: float, anchor: Anchor, is_bold: bool = False) -> None:
        super().__init__()
        self._letters = QGraphicsSimpleTextItem(self)
        self._letters.setFont(small_font(is_bold))
        self._letters.setBrush(colour(tone))
        self._letters.setText(text)
        self.setPen(Qt.PenStyle.NoPen)
        self.setRect(self._letters.boundingRect().marginsAdded(AROUND_WORDS))
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
        self.setPos(x, y)
        self.anchor_at(anchor)

    def anchor_at(self, anchor: Anchor) -> None:
        box = self.rect()
        self.setTransform(
            QTransform.fromTranslate(-box.x() - anchor[0] * box.width(), -box.y() - anchor[1] * box.height())
        )


def _areas(chart: Chart) -> Iterator[QGraphicsItem]:
    for area in chart.areas:
        item = QGraphicsPathItem(pg.arrayToQPath(*path_in_view(chart, area.outline)))
        item.setPen(QPen(Qt.PenStyle.NoPen))
        item.setBrush(faded(area.tone, area.opacity))
        yield item
    for span in chart.spans:
        edges, brush = to_view(chart.x, [span.start, span.end]).tolist(), faded(span.tone, SPAN_OPACITY)
        yield pg.LinearRegionItem(edges, brush=brush, pen=pg.mkPen(None), movable=False)


def _lines(chart: Chart) -> Iterator[QGraphicsItem]:
    """Join the lines of each style into one curve with gaps, since a cohort's chart has hundreds."""
    paths: dict[tuple[str, bool, bool], Path] = defaultdict(list)
    for line in chart.lines:
        paths[line.tone, line.dashed, line.heavy] += [*line.path, (np.nan, np.nan)]
    for (tone, dashed, heavy), path in paths.items():
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        pen = pg.mkPen(colour(tone), width=2.4 if heavy else 1.3 if chart.x.is_time else 1, style=style)
        yield pg.PlotCurveItem(*path_in_view(chart, path), pen=pen, connect="finite", antialias=True)


def _marks(chart: Chart) -> Iterator[QGraphicsItem]:
    for mark in chart.marks:
        (x,) = to_view(chart.x, [mark.x]).tolist()
        if mark.is_ruled:
            yield pg.InfiniteLine(x, pen=pg.mkPen(colour(mark.tone), style=Qt.PenStyle.DotLine))
        if mark.sign:
            is_quiet = mark.tone == "muted"
            sign = Words(mark.sign, mark.tone, x, ends(chart.y)[0], (0.5, 1), is_bold=not is_quiet)
            sign.setTransform(QTransform.fromTranslate(0, -mark.row * SIGN_HEIGHT), combine=True)
            if not is_quiet:
                sign.setBrush(colour("surface"))
                sign.setPen(pg.mkPen(colour("line")))
            yield sign


def _points(chart: Chart) -> Iterator[QGraphicsItem]:
    drawn = [point for point in chart.points if point.shape]
    styles: dict[tuple[str, str], tuple[QPen, QBrush]] = {
        (shape, tone): (pg.mkPen(colour(tone), width=1.6), pg.mkBrush(colour("surface")))
        if shape in HOLLOW
        else (pg.mkPen(None if shape == "·" else colour("surface")), pg.mkBrush(colour(tone)))
        for shape, tone in {(point.shape, point.tone) for point in drawn}
    }
    if drawn:
        yield pg.ScatterPlotItem(
            *points_in_view(chart, drawn),
            symbol=[SYMBOLS[point.shape][0] for point in drawn],
            size=[SYMBOLS[point.shape][1] for point in drawn],
            pen=[styles[point.shape, point.tone][0] for point in drawn],
            brush=[styles[point.shape, point.tone][1] for point in drawn],
            antialias=True,
        )


def labels_of(chart: Chart) -> list[tuple[Words, bool]]:
    """Make each point's label, and say whether it must keep clear of a shape."""
    labelled = [point for point in chart.points if point.label]
    return [
        (Words(point.label, "text", x, y, (0.5, 0.5)), bool(point.shape))
        for point, x, y in zip(labelled, *points_in_view(chart, labelled), strict=True)
    ]


def items_of(chart: Chart) -> list[QGraphicsItem]:
    """List what draws a chart, from the back to the front."""
    return [*_areas(chart), *_lines(chart), *_marks(chart), *_points(chart)]
