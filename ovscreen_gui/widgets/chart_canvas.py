"""Paints one chart."""

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from engine.reports.chart import Chart, Path, Point
from ovscreen_gui.widgets.builders import tooltip
from ovscreen_gui.widgets.theme import colour

CORNERS = {
    "■": [(-4.5, -4.5), (4.5, -4.5), (4.5, 4.5), (-4.5, 4.5)],
    "▲": [(0, -6.5), (6.5, 6), (-6.5, 6)],
    "▼": [(0, 6.5), (6.5, -6), (-6.5, -6)],
    "☆": [(0, -7.5), (6.5, 0), (0, 7.5), (-6.5, 0)],
    "◆": [(0, -7.5), (6.5, 0), (0, 7.5), (-6.5, 0)],
}
RADII = {"·": 3.0, "○": 4.0, "●": 4.5}
HOVER_PIXELS = 9
TICKS_HEIGHT = 20
Align = Qt.AlignmentFlag


class ChartCanvas(QWidget):
    def __init__(self, chart: Chart, margins: list[int], has_x_ticks: bool) -> None:
        super().__init__()
        self._chart, self._margins, self._has_x_ticks = chart, margins, has_x_ticks
        self._hovered: Point | None = None
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(chart.title)
        self.setAccessibleDescription("; ".join(point.detail for point in chart.points))

    @property
    def _frame(self) -> QRectF:
        left, right = self._margins
        return QRectF(self.rect()).adjusted(left + 0.5, 6.5, -right - 0.5, -6.5 - TICKS_HEIGHT * self._has_x_ticks)

    def at(self, x: float, y: float) -> QPointF:
        frame, (x,), (y,) = self._frame, self._chart.x.share(np.array([x])), self._chart.y.share(np.array([y]))
        return QPointF(frame.left() + x * frame.width(), frame.bottom() - y * frame.height())

    def _polygon(self, path: Path) -> QPolygonF:
        return QPolygonF([self.at(x, y) for x, y in path])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = self.font()
            font.setPixelSize(11)
            painter.setFont(font)
            self._paint_areas(painter)
            self._paint_axes(painter)
            for line in self._chart.lines:
                style = Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine
                painter.setPen(QPen(colour(line.tone), 2.5 if line.heavy else 1.2, style))
                painter.drawPolyline(self._polygon(line.path))
            for point in self._chart.points:
                self._paint_point(painter, point)

    def _paint_areas(self, painter: QPainter) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        for area in self._chart.areas:
            painter.setOpacity(area.opacity)
            painter.setBrush(colour(area.tone))
            painter.drawPolygon(self._polygon(area.outline))
        painter.setOpacity(0.15)
        for span in self._chart.spans:
            corners = self.at(span.start, self._chart.y.high), self.at(span.end, self._chart.y.low)
            painter.fillRect(QRectF(*corners), colour(span.tone))
        painter.setOpacity(1)
        for mark in self._chart.marks:
            foot = self.at(mark.x, self._chart.y.low) - QPointF(0, 8)
            self._write(painter, mark.sign, mark.tone, foot, Align.AlignHCenter)
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def _paint_axes(self, painter: QPainter) -> None:
        chart, rule = self._chart, colour("muted")
        rule.setAlpha(40 * chart.is_ruled)
        painter.setPen(rule)
        painter.drawLines([QLineF(self.at(x, chart.y.low), self.at(x, chart.y.high)) for x, _ in chart.x.ticks])
        painter.drawLines([QLineF(self.at(chart.x.low, y), self.at(chart.x.high, y)) for y, _ in chart.y.ticks])
        painter.setPen(colour("line"))
        painter.drawRect(self._frame)
        for y, text in chart.y.ticks:
            self._write(painter, text, "muted", self.at(chart.x.low, y) - QPointF(6, 0), Align.AlignRight)
        for y, text, tone in chart.margin_labels:
            self._write(painter, text, tone, self.at(chart.x.high, y) + QPointF(6, 0), Align.AlignLeft)
        for x, text in chart.x.ticks if self._has_x_ticks else []:
            self._write(painter, text, "muted", self.at(x, chart.y.low) + QPointF(0, 12), Align.AlignHCenter)

    def _write(self, painter: QPainter, text: str, tone: str, anchor: QPointF, side: Align) -> None:
        painter.setPen(colour(tone))
        painter.drawText(QRectF(anchor, anchor), side | Align.AlignVCenter | Qt.TextFlag.TextDontClip, text)

    def _paint_point(self, painter: QPainter, point: Point) -> None:
        centre, is_hollow = self.at(point.x, point.y), point.shape == "○"
        edge = "text" if point is self._hovered else point.tone if is_hollow else "surface"
        painter.setPen(QPen(colour(edge), 1.6 if is_hollow else 1))
        painter.setBrush(colour("surface" if is_hollow else point.tone))
        if point.shape in CORNERS:
            painter.drawPolygon(QPolygonF([centre + QPointF(x, y) for x, y in CORNERS[point.shape]]))
        elif point.shape:
            painter.drawEllipse(centre, RADII[point.shape], RADII[point.shape])
        self._write(painter, point.label, "text", centre - QPointF(0, 12 * bool(point.shape)), Align.AlignHCenter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        def distance(point: Point) -> float:
            return QLineF(self.at(point.x, point.y), event.position()).length()

        near = (point for point in self._chart.points if distance(point) <= HOVER_PIXELS)
        if (nearest := min(near, key=distance, default=None)) is not self._hovered:
            self._hovered = nearest
            QToolTip.showText(event.globalPosition().toPoint(), tooltip(nearest.detail if nearest else ""), self)
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()
