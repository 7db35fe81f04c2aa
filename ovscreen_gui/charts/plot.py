"""One chart, drawn by pyqtgraph, which can be zoomed, dragged and pointed at."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QCoreApplication, QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsItem, QSizePolicy

from engine.reports.axes import Axis, ticks_between
from engine.reports.chart import Chart, Mark, Point
from ovscreen_gui.charts.items import (
    SIGN_HEIGHT,
    Words,
    ends,
    faded,
    from_view,
    items_of,
    labels_of,
    points_in_view,
    small_font,
    to_view,
)
from ovscreen_gui.charts.reading import read_chart
from ovscreen_gui.widgets.theme import colour

TICKS_HEIGHT = 22
EDGE = 6  # pixels above and below, so that the outermost ticks can be written
END_LABEL_ROOM = 24
PIXELS_A_TICK = (75, 18)  # across and up
MOST_TICKS = 10
NEAR_PIXELS = 12
POINT_RADIUS = 6
LABEL_HEIGHT = 21
MOST_ZOOM = 200
ROOM_FOR_EDGE_POINTS = 0.02
GRID_OPACITY = 0.16
IN_FRONT = 1e6


class _AxisItem(pg.AxisItem):  # type: ignore[misc]
    placed: list[tuple[float, str]] | None = None  # its ticks, which are slow to set afresh

    def boundingRect(self) -> QRectF:
        """Leave room for the label of a tick at either end, which pyqtgraph would leave out."""
        across, up = (END_LABEL_ROOM, 0) if self.orientation == "bottom" else (0, 2 * EDGE)
        return QRectF(super().boundingRect().adjusted(-across, -up, across, up))


class Plot(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """It is kept from one chart to the next, since it is slower to make than to fill."""

    pointed = Signal(object)  # where in it the pointer is, or None once it has left
    clicked = Signal(QPointF)

    def __init__(self) -> None:
        super().__init__()
        self.chart: Chart
        self.wheel_zooms = False
        self._drawn: list[QGraphicsItem] = []
        self._margin_labels: list[Words] = []
        self._raised_labels: list[Words] = []
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setAntialiasing(True)
        self.box = pg.ViewBox(enableMenu=False, defaultPadding=0)
        self._margin = pg.ViewBox(enableMenu=False, enableMouse=False, defaultPadding=0)
        self.across, self.up = (_AxisItem(side, linkView=self.box, maxTickLength=0) for side in ("bottom", "left"))
        for item, place in ((self.up, (0, 0)), (self.box, (0, 1)), (self._margin, (0, 2)), (self.across, (1, 1))):
            self.addItem(item, *place)
        self.ci.setSpacing(0)
        self.ci.setContentsMargins(0, EDGE, 0, 0)
        for box in (self.box, self._margin):
            box.disableAutoRange()
        self._margin.setFlag(self._margin.GraphicsItemFlag.ItemClipsChildrenToShape, False)
        self.cursor_line, self.rings = pg.InfiniteLine(), pg.ScatterPlotItem(size=19, brush=None, antialias=True)
        for item in (self.cursor_line, self.rings):
            item.setZValue(IN_FRONT)
            self.box.addItem(item, ignoreBounds=True)
        self.box.sigRangeChanged.connect(self._follow_range)
        self.box.sigResized.connect(self._follow_range)
        self.scene().sigMouseClicked.connect(lambda click: self.clicked.emit(click.scenePos()))

    def show_chart(self, chart: Chart, margins: list[int], has_x_ticks: bool) -> None:
        self.chart = chart
        self.setBackground(colour("surface"))
        self.setAccessibleName(chart.title)
        self.setAccessibleDescription(read_chart(chart))
        for item in [*self._drawn, *self._margin_labels]:
            self.scene().removeItem(item)
        self.box.setBorder(colour("line"))
        for axis in (self.across, self.up):
            axis.setPen(pg.mkPen(None))
            axis.setTickPen(faded("muted", GRID_OPACITY))
            axis.setTextPen(colour("muted"))
            axis.setStyle(tickFont=small_font(), tickTextOffset=5, tickAlpha=40)
            axis.setGrid(255 if chart.is_ruled else False)
        self.across.setStyle(showValues=has_x_ticks)
        self.across.setHeight(TICKS_HEIGHT if has_x_ticks else EDGE)
        self.up.setWidth(margins[0])
        self._margin.setFixedWidth(margins[1])

        self.cursor_line.setPen(colour("accent"))
        self.rings.setPen(colour("accent"), width=2)
        self.show_cursor(None, [])
        labels = labels_of(chart)
        self._raised_labels = [label for label, is_raised in labels if is_raised]
        self._drawn = [*items_of(chart), *(label for label, _ in labels)]
        for depth, item in enumerate(self._drawn):
            item.setZValue(depth)
            self.box.addItem(item, ignoreBounds=True)
        self._margin_labels = [
            Words(text, tone, 0.06, to_view(chart.y, [y])[0], (0, 0.5)) for y, text, tone in chart.margin_labels
        ]
        for label in self._margin_labels:
            self._margin.addItem(label, ignoreBounds=True)
        self._limit_zoom()
        self.show_all()

    def _whole(self, axis: Axis) -> list[float]:
        low, high = ends(axis)
        room = 0 if self.chart.x.is_time else ROOM_FOR_EDGE_POINTS * (high - low)
        return [low - room, high + room]

    def _limit_zoom(self) -> None:
        """Over time only the dates zoom, so that a height always means the same."""
        (left, right), (bottom, top) = self._whole(self.chart.x), self._whole(self.chart.y)
        narrowest = min(max((right - left) / MOST_ZOOM, self.chart.x.least_span), right - left)
        self.box.setLimits(
            xMin=left, xMax=right, yMin=bottom, yMax=top, minXRange=narrowest, minYRange=(top - bottom) / MOST_ZOOM
        )
        self.box.setMouseEnabled(x=True, y=not self.chart.x.is_time)

    def show_all(self) -> None:
        self.box.setRange(xRange=self._whole(self.chart.x), yRange=self._whole(self.chart.y), padding=0)
        self._follow_range()

    @property
    def x_range(self) -> list[float]:
        """The values at its left and right edges."""
        return [from_view(self.chart.x, end) for end in self.box.viewRange()[0]]

    def zoom(self, times: float, around: Point | None) -> None:
        centre = QPointF(*(each[0] for each in points_in_view(self.chart, [around]))) if around else None
        self.box.scaleBy(x=1 / times, y=None if self.chart.x.is_time else 1 / times, center=centre)

    def pan(self, across: float, up: float) -> None:
        """Move the view by these shares of its width and height."""
        shown = self.box.viewRect()
        self.box.translateBy(x=across * shown.width(), y=up * shown.height())

    def bring_into_view(self, point: Point) -> None:
        (x,), (y,), shown = *points_in_view(self.chart, [point]), self.box.viewRect()
        if not shown.contains(x, y):
            self.box.translateBy(x=x - shown.center().x(), y=y - shown.center().y())

    def _follow_range(self) -> None:
        if not hasattr(self, "chart"):
            return
        sides = zip((self.across, self.up), (self.chart.x, self.chart.y), self.box.viewRange(), strict=True)
        for (item, axis, shown), length, room in zip(sides, self.box.size().toTuple(), PIXELS_A_TICK, strict=True):
            low, high = np.clip([from_view(axis, end) for end in shown], axis.low, axis.high).tolist()
            ticks = ticks_between(axis, low, high, int(np.clip(length / room, 3, MOST_TICKS))) if high > low else []
            places = to_view(axis, [at for at, _ in ticks]).tolist()
            if (placed := list(zip(places, (text for _, text in ticks), strict=True))) != item.placed:
                item.placed = placed
                item.setTicks([placed])
        bottom, top = self.box.viewRange()[1]
        self._margin.setRange(xRange=(0, 1), yRange=(bottom, top), padding=0)
        for label in self._margin_labels:
            label.setVisible(bottom <= label.y() <= top)
        for label in self._raised_labels:  # above its point or, with no room there, to its left
            has_room = (top - label.y()) / (top - bottom) * self.box.height() >= LABEL_HEIGHT
            label.anchor_at((0.5, 1.3) if has_room else (1.25, 0.5))
        self.scene().prepareForPaint()  # left until the painting, it would call for a second one

    def show_cursor(self, x: float | None, ringed: list[Point]) -> None:
        self.cursor_line.setVisible(x is not None)
        if x is not None:
            self.cursor_line.setPos(to_view(self.chart.x, [x])[0])
        self.rings.setData(*points_in_view(self.chart, ringed))

    def at(self, x: float, y: float) -> QPointF:
        """Say where in this widget a pair of values is drawn."""
        return QPointF(self.box.mapViewToScene(QPointF(to_view(self.chart.x, [x])[0], to_view(self.chart.y, [y])[0])))

    def nearest(self, points: list[Point], where: QPointF) -> Point | None:
        """Find the point that the pointer is on. Over time it is the nearest in date, at any height."""
        if not points or not self.box.sceneBoundingRect().contains(where):
            return None
        (x, y), pointer = points_in_view(self.chart, points), self.box.mapSceneToView(where)
        shown, size = self.box.viewRect(), self.box.size()
        across, up = (
            (x - pointer.x()) * size.width() / shown.width(),
            (y - pointer.y()) * size.height() / shown.height(),
        )
        distances = np.hypot(across, up)
        if distances.min() <= NEAR_PIXELS:
            return points[int(distances.argmin())]
        return points[int(np.abs(across).argmin())] if self.chart.x.is_time else None

    def marks_at(self, where: QPointF) -> list[Mark]:
        """List the marks whose signs the pointer is on. A point is drawn over them, and so comes first."""
        row = (self.box.sceneBoundingRect().bottom() - where.y()) // SIGN_HEIGHT
        if not (signs := [mark for mark in self.chart.marks if mark.sign and mark.row == row]):
            return []
        if any((self.at(each.x, each.y) - where).manhattanLength() <= POINT_RADIUS for each in self.chart.points):
            return []
        return [mark for mark in signs if abs(self.at(mark.x, self.chart.y.low).x() - where.x()) <= NEAR_PIXELS]

    def x_at(self, where: QPointF) -> float:
        return from_view(self.chart.x, self.box.mapSceneToView(where).x())

    def showEvent(self, event: QShowEvent) -> None:
        """Take in what changed while it was hidden, or each change would call for another painting."""
        super().showEvent(event)
        for _ in range(2):  # the scene queues word of its changes once it has gathered them
            QCoreApplication.sendPostedEvents(self.scene(), QEvent.Type.MetaCall)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if event.buttons() == Qt.MouseButton.NoButton:
            self.pointed.emit(event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.show_all()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.pointed.emit(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """On a page that scrolls, the wheel is the page's until the chart is clicked or Ctrl is held."""
        if self.wheel_zooms or self.hasFocus() or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
        else:
            event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()  # the keys act on all the plots of a view together
