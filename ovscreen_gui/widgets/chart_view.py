"""Stacked charts on screen. Their geometry comes ready made, from 0 to 1, so pyqtgraph's log axes are not used."""

import html

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QFrame, QGraphicsPathItem, QGraphicsPolygonItem, QWidget

from engine.reports.geometry import Chart, Path
from ovscreen_gui.widgets.builders import STRETCH, column, label, row, show_text, tooltip
from ovscreen_gui.widgets.theme import colour

SYMBOLS = {"": "o", "·": "o", "○": "o", "●": "o", "■": "s", "▲": "t1", "◆": "d"}


def _key(chart: Chart) -> str:
    return " &nbsp; ".join(
        f"<b style='color: {colour(tone).name()}'>{sign}</b>&nbsp;{html.escape(meaning).replace(' ', '&nbsp;')}"
        for sign, tone, meaning in chart.key
    )


class _Panel(QWidget):
    """One chart, with its title and key. A plot is slow to make, so it is kept and redrawn."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.title, self.key = label(kind="strong"), label(kind="caption")
        self.footing = label(kind="caption", wrap=True)
        self._small_font = self.font()
        self._small_font.setPixelSize(11)
        for each in (self.key, self.footing):
            each.setTextFormat(Qt.TextFormat.RichText)
        self.plot = plot = pg.PlotWidget(self, enableMenu=False)
        plot.setAntialiasing(True)
        plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        plot.setMaximumHeight(340)
        plot.sizeHint = plot.minimumSize  # pyqtgraph asks for 600 by 480
        plot.wheelEvent = lambda event: event.ignore()  # the page scrolls instead
        item = plot.getPlotItem()
        item.setMouseEnabled(False, False)
        item.hideButtons()
        item.setRange(xRange=(0, 1), yRange=(0, 1), padding=0)
        item.layout.setContentsMargins(0, 4, 0, 4)
        for side in ("right", "top"):
            item.showAxis(side)
        self._heading = row(self.title, STRETCH, self.key)
        self.setLayout(column(self._heading, plot, self.footing, spacing=2, grow=plot))

    def draw(self, chart: Chart, margins: list[int], is_last: bool) -> None:
        self.title.setText(chart.title)
        self.key.setText("" if chart.x_title else _key(chart))
        show_text(self.footing, chart.x_title and f"<center>{html.escape(chart.x_title)}</center>{_key(chart)}")
        self._heading.setContentsMargins(margins[0], 0, margins[1], 0)
        self.footing.setContentsMargins(margins[0], 0, margins[1], 4)
        self.plot.setBackground(colour("surface"))
        self.plot.setAccessibleName(chart.title)
        self.plot.setAccessibleDescription("; ".join(point.detail for point in chart.points))
        item = self.plot.getPlotItem()
        item.clear()
        self._draw_axes(item, chart, margins, is_last)
        for area in chart.areas:
            shape = QGraphicsPolygonItem(QPolygonF([QPointF(x, y) for x, y in area.outline]))
            shape.setBrush(colour(area.tone))
            shape.setOpacity(area.opacity)
            shape.setPen(Qt.PenStyle.NoPen)
            item.addItem(shape, ignoreBounds=True)
        rule = colour("muted")
        rule.setAlpha(40 * chart.is_ruled)
        rules = [[(x, 0.0), (x, 1.0)] for x, _ in chart.x_ticks] + [[(0.0, y), (1.0, y)] for y, _ in chart.y_ticks]
        self._draw_paths(item, rules, self._pen(rule))
        for line in chart.lines:
            pen = self._pen(colour(line.tone), 2.5 if line.heavy else 1.2)
            pen.setStyle(Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine)
            self._draw_paths(item, [line.path], pen)
        self._draw_points(item, chart)

    def _pen(self, ink: QColor, width: float = 1) -> QPen:
        """pyqtgraph counts a width in the screen's own pixels, which are half the size at high DPI."""
        pen: QPen = pg.mkPen(ink, width=width * self.devicePixelRatioF())
        return pen

    def _draw_paths(self, item: pg.PlotItem, paths: list[Path], pen: QPen) -> None:
        drawn = QPainterPath()
        for path in paths:
            drawn.addPolygon(QPolygonF([QPointF(x, y) for x, y in path]))
        shape = QGraphicsPathItem(drawn)
        shape.setPen(pen)
        item.addItem(shape, ignoreBounds=True)

    def _draw_axes(self, item: pg.PlotItem, chart: Chart, margins: list[int], is_last: bool) -> None:
        margin = [(height, text) for height, text, _ in chart.margin_labels]
        for side, ticks in (
            ("left", chart.y_ticks),
            ("right", margin),
            ("bottom", chart.x_ticks if is_last else []),
            ("top", []),
        ):
            axis = item.getAxis(side)
            axis.setTicks([ticks])
            axis.setPen(self._pen(colour("line")))
            axis.setTextPen(colour("muted"))
            axis.setStyle(tickFont=self._small_font, tickLength=0, showValues=bool(ticks), hideOverlappingLabels=False)
        item.getAxis("left").setWidth(margins[0])
        item.getAxis("right").setWidth(margins[1])

    def _draw_points(self, item: pg.PlotItem, chart: Chart) -> None:
        spots = []
        for point in chart.points:
            hollow = point.shape == "○"
            spots.append(
                {
                    "pos": (point.x, point.y),
                    "symbol": SYMBOLS[point.shape],
                    "size": {"": 14, "·": 6, "▲": 13, "◆": 15}.get(point.shape, 8 if hollow else 9),
                    "brush": colour("surface" if hollow else point.tone) if point.shape else pg.mkBrush(None),
                    "pen": self._pen(colour(point.tone if hollow else "surface"), 1.6 if hollow else 1)
                    if point.shape
                    else pg.mkPen(None),
                    "data": tooltip(point.detail),
                }
            )
            if point.label:
                text = pg.TextItem(point.label, colour("text"), anchor=(0.5, 1 if point.shape else 0.5))
                text.setFont(self._small_font)
                text.setPos(point.x, point.y)
                item.addItem(text)
        item.addItem(
            pg.ScatterPlotItem(
                spots,
                pxMode=True,
                useCache=False,
                antialias=True,
                hoverable=True,
                hoverPen=self._pen(colour("text")),
                tip=lambda x, y, data: data,
            )
        )


class ChartView(QFrame):
    def __init__(self, least_height: int = 0, expected: int = 0) -> None:
        """Plots for the `expected` number of charts are made at once, which spares a later stall."""
        super().__init__()
        self._least_height = least_height
        self.setProperty("kind", "card")
        self._charts: list[Chart] = []
        self._panels: list[_Panel] = []
        self._stack = column(spacing=2)
        self._stack.setContentsMargins(4, 8, 4, 4)
        self.setLayout(self._stack)
        self._make_panels(expected)

    def _make_panels(self, count: int) -> None:
        while len(self._panels) < count:
            self._panels.append(_Panel(self))
            self._stack.addWidget(self._panels[-1], 2 if len(self._panels) > 1 else 3)

    def show_charts(self, charts: list[Chart]) -> None:
        self._charts = charts
        left = [text for chart in charts for _, text in chart.y_ticks]
        right = [text for chart in charts for _, text, _ in chart.margin_labels]
        margins = [max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + 16 for texts in (left, right)]
        self._make_panels(len(charts))
        for number, (chart, panel) in enumerate(zip(charts, self._panels, strict=False)):
            is_last = number == len(charts) - 1
            panel.plot.setMinimumHeight(self._least_height or (84 if number else 128) + 20 * is_last)
            panel.draw(chart, margins, is_last)
        for number, panel in enumerate(self._panels):
            panel.setVisible(number < len(charts))
        self.setVisible(bool(charts))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self._charts:
            self.show_charts(self._charts)
        super().changeEvent(event)
