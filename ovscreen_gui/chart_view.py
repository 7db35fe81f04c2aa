"""Stacked charts on screen. Their geometry comes ready made, from 0 to 1, so pyqtgraph's log axes are not used."""

import html

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QFrame, QGraphicsPolygonItem, QLabel, QVBoxLayout, QWidget

from engine.reports.geometry import Chart
from ovscreen_gui.theme import colour
from ovscreen_gui.widgets import STRETCH, clear, label, row, tooltip

SYMBOLS = {"": "o", "·": "o", "○": "o", "●": "o", "■": "s", "▲": "t1", "◆": "d"}


class ChartView(QFrame):
    def __init__(self, least_height: int = 0) -> None:
        super().__init__()
        self._least_height = least_height
        self.setProperty("kind", "card")
        self._charts: list[Chart] = []
        self._margins = [0, 0]
        self._stack = QVBoxLayout(self)
        self._stack.setContentsMargins(4, 8, 4, 4)
        self._stack.setSpacing(2)

    def show_charts(self, charts: list[Chart]) -> None:
        self._charts = charts
        left = [text for chart in charts for _, text in chart.y_ticks]
        right = [text for chart in charts for _, text, _ in chart.margin_labels]
        self._margins = [
            max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + 16 for texts in (left, right)
        ]
        clear(self._stack)
        for number, chart in enumerate(charts):
            key = [] if chart.x_title else self._key(chart)
            heading = row(label(chart.title, "strong"), STRETCH, *key, spacing=5)
            heading.setContentsMargins(self._margins[0], 0, self._margins[1], 0)
            self._stack.addLayout(heading)
            self._stack.addWidget(self._plot(chart, number == len(charts) - 1, number == 0), 3 if number == 0 else 2)
            if chart.x_title:
                self._stack.addWidget(self._footing(chart))
        self.setVisible(bool(charts))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self._charts:
            self.show_charts(self._charts)
        super().changeEvent(event)

    def _key(self, chart: Chart) -> list[QLabel]:
        labels = []
        for sign, tone, meaning in chart.key:
            labels += [label(f"  {sign}", "strong"), label(meaning, "caption")]
            labels[-2].setStyleSheet(f"color: {colour(tone).name()}")
        return labels

    def _footing(self, chart: Chart) -> QLabel:
        """The title of the axis, and a key that can wrap."""
        entries = (
            f"<b style='color: {colour(tone).name()}'>{sign}</b>&nbsp;{html.escape(meaning).replace(' ', '&nbsp;')}"
            for sign, tone, meaning in chart.key
        )
        footing = label(
            f"<center>{html.escape(chart.x_title)}</center>{' &nbsp; '.join(entries)}", "caption", wrap=True
        )
        footing.setTextFormat(Qt.TextFormat.RichText)
        footing.setContentsMargins(self._margins[0], 0, self._margins[1], 4)
        return footing

    def _plot(self, chart: Chart, is_last: bool, is_first: bool) -> QWidget:
        plot = pg.PlotWidget(self, background=colour("surface"), enableMenu=False)
        plot.setAntialiasing(True)
        plot.setAccessibleName(chart.title)
        plot.setAccessibleDescription("; ".join(point.detail for point in chart.points))
        plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        plot.setMinimumHeight(self._least_height or (128 if is_first else 84) + 20 * is_last)
        plot.setMaximumHeight(340)
        plot.sizeHint = plot.minimumSize  # pyqtgraph asks for 600 by 480
        plot.wheelEvent = lambda event: event.ignore()  # the page scrolls instead
        item = plot.getPlotItem()
        item.setMouseEnabled(False, False)
        item.hideButtons()
        item.setRange(xRange=(0, 1), yRange=(0, 1), padding=0)
        self._draw_axes(item, chart, is_last)

        for area in chart.areas:
            shape = QGraphicsPolygonItem(QPolygonF([QPointF(x, y) for x, y in area.outline]))
            shape.setBrush(colour(area.tone))
            shape.setOpacity(area.opacity)
            shape.setPen(Qt.PenStyle.NoPen)
            item.addItem(shape)
        rule = colour("muted")
        rule.setAlpha(40 * chart.is_ruled)
        for ticks, angle in ((chart.x_ticks, 90), (chart.y_ticks, 0)):
            for position, _ in ticks:
                item.addItem(pg.InfiniteLine(position, angle, pg.mkPen(rule)))
        for line in (line for line in chart.lines if len(line.path) > 1):
            style = Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine
            pen = pg.mkPen(colour(line.tone), width=2.5 if line.heavy else 1.2, style=style)
            item.addItem(pg.PlotCurveItem(*map(list, zip(*line.path, strict=True)), pen=pen, antialias=True))
        self._draw_points(item, chart)
        return plot  # type: ignore[no-any-return]

    def _draw_axes(self, item: pg.PlotItem, chart: Chart, is_last: bool) -> None:
        font = self.font()
        font.setPixelSize(11)
        margin = [(height, text) for height, text, _ in chart.margin_labels]
        for side, ticks in (
            ("left", chart.y_ticks),
            ("right", margin),
            ("bottom", chart.x_ticks if is_last else []),
            ("top", []),
        ):
            item.showAxis(side)
            axis = item.getAxis(side)
            axis.setTicks([ticks])
            axis.setPen(colour("line"))
            axis.setTextPen(colour("muted"))
            axis.setStyle(tickFont=font, tickLength=0, showValues=bool(ticks), hideOverlappingLabels=False)
        item.getAxis("left").setWidth(self._margins[0])
        item.getAxis("right").setWidth(self._margins[1])
        item.layout.setContentsMargins(0, 4, 0, 4)

    def _draw_points(self, item: pg.PlotItem, chart: Chart) -> None:
        font = self.font()
        font.setPixelSize(11)
        spots = []
        for point in chart.points:
            hollow = point.shape == "○"
            spots.append(
                {
                    "pos": (point.x, point.y),
                    "symbol": SYMBOLS[point.shape],
                    "size": {"": 14, "·": 6, "▲": 13, "◆": 15}.get(point.shape, 8 if hollow else 9),
                    "brush": colour("surface" if hollow else point.tone) if point.shape else pg.mkBrush(None),
                    "pen": pg.mkPen(colour(point.tone if hollow else "surface"), width=1.6 if hollow else 1)
                    if point.shape
                    else pg.mkPen(None),
                    "data": tooltip(point.detail),
                }
            )
            if point.label:
                text = pg.TextItem(point.label, colour("text"), anchor=(0.5, 1 if point.shape else 0.5))
                text.setFont(font)
                text.setPos(point.x, point.y)
                item.addItem(text)
        item.addItem(
            pg.ScatterPlotItem(
                spots,
                pxMode=True,
                useCache=False,
                antialias=True,
                hoverable=True,
                hoverPen=pg.mkPen(colour("text")),
                tip=lambda x, y, data: data,
            )
        )
