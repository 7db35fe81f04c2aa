"""Charts that share their x axis, one above another, with one cursor and one zoom."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QToolTip, QWidget

from engine.reports.chart import Chart, Point
from ovscreen_gui.charts.reading import KEYS_HELP, key_as_html, places_to_read, read_point, read_visit
from ovscreen_gui.widgets.builders import column, label, row, show_text, tooltip

if TYPE_CHECKING:
    from ovscreen_gui.charts.plot import Plot

ZOOM_STEP = 1.5
PAN_STEP = 0.2  # of what is in view
LEAST_HEIGHT = 120
LEAST_RIGHT_MARGIN = 28  # for half of the last tick's label
SHARES, OTHER_SHARE = {0: 8, 1: 11}, 7  # of the height: her risk, her leading marker, and each other
Key = Qt.Key
ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, 1), Key.Key_Down: (0, -1)}


def load_pyqtgraph() -> None:
    """For a job, so that the window does not wait for it."""
    import_module("ovscreen_gui.charts.plot")


class _Panel(QWidget):
    """A plot under its title, which has the cursor's reading beside it."""

    def __init__(self) -> None:
        from ovscreen_gui.charts.plot import Plot  # a quarter of a second, which the worklist must not wait for

        super().__init__()
        self.plot, self.title, self.reading = Plot(), label(kind="strong"), label(kind="reading")
        self.reading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.title.setMinimumWidth(1)
        self.places: list[Point] = []
        self.heading = row(self.title, self.reading, spacing=12, grow=self.reading)
        self.setLayout(column(self.heading, self.plot, spacing=0, grow=self.plot))


class ChartView(QFrame):
    """`least_height` is of each plot. With `fills`, they share whatever room there is, on a page that never scrolls."""

    visit_read = Signal(int)
    visit_chosen = Signal(int)
    event_chosen = Signal(int)

    def __init__(self, least_height: int = LEAST_HEIGHT, fills: bool = False) -> None:
        super().__init__()
        self._least_height, self._fills = least_height, fills
        self.charts: list[Chart] = []
        self._panels: list[_Panel] = []
        self._chosen: Point | None = None
        self._is_following = False
        self._stack, self._x_title = column(spacing=0), label(kind="caption", wrap=True)
        self._x_title.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.key = label(kind="caption", wrap=True)
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.key.setContentsMargins(8, 0, 8, 0)
        self.setLayout(column(self._stack, self._x_title, self.key, spacing=0, margin=6, grow=self._stack))
        self.setProperty("kind", "card")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Charts")
        self.setAccessibleDescription(KEYS_HELP)

    @property
    def plots(self) -> list["Plot"]:
        return [panel.plot for panel in self._shown]

    @property
    def readings(self) -> list[str]:
        return [panel.reading.text() for panel in self._shown]

    @property
    def _shown(self) -> list[_Panel]:
        return self._panels[: len(self.charts)]

    def _add_panel(self) -> None:
        self._panels.append(panel := _Panel())
        self._stack.addWidget(panel)
        plot = panel.plot
        plot.wheel_zooms = self._fills
        plot.setFocusProxy(self)
        plot.box.sigXRangeChanged.connect(self._share_range)
        plot.pointed.connect(partial(self._point_at, panel))
        plot.clicked.connect(partial(self._click, panel))

    def show_charts(self, charts: list[Chart]) -> None:
        self.charts, self._chosen = charts, None
        while len(self._panels) < len(charts):
            self._add_panel()
        left = [text for chart in charts for _, text in chart.y.ticks]
        right = [text for chart in charts for _, text, _ in chart.margin_labels]
        margins = [max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + 14 for texts in (left, right)]
        margins[1] = max(margins[1], LEAST_RIGHT_MARGIN)
        self._is_following = True  # until each has its new chart
        for number, (panel, chart) in enumerate(zip(self._shown, charts, strict=True)):
            has_x_ticks = number == len(charts) - 1
            panel.title.setText(chart.title)
            panel.reading.clear()
            panel.heading.setContentsMargins(margins[0] if chart.x.is_time else 8, 0, 0, 0)
            panel.places = places_to_read(chart)
            panel.plot.show_chart(chart, margins, has_x_ticks)
            panel.plot.setMinimumHeight(self._least_height + round(panel.plot.across.maximumHeight()))
            self._stack.setStretch(number, SHARES.get(number, OTHER_SHARE) if self._fills else 1)
        self._is_following = False
        for number, panel in enumerate(self._panels):
            panel.setVisible(number < len(charts))
        show_text(self._x_title, charts[-1].x.title if charts else "")
        show_text(self.key, key_as_html(entry for chart in charts for entry in chart.key))
        self.setVisible(bool(charts))
        self._read(None)

    def _share_range(self, box: object, shown: tuple[float, float]) -> None:
        if not self._is_following:
            self._is_following = True
            for plot in (each for each in self.plots if each.box is not box):
                plot.box.setXRange(*shown, padding=0)
            self._is_following = False

    def zoom(self, times: float) -> None:
        """Close in on the chosen point or, over time, on the latest."""
        panel = self._shown[0]
        latest = panel.places[-1] if panel.places and panel.plot.chart.x.is_time else None
        panel.plot.zoom(times, self._chosen or latest)

    def show_all(self) -> None:
        for plot in self.plots:
            plot.show_all()

    def _visits(self) -> dict[int | None, Point]:
        """Give a point for each visit that is drawn, the earliest first."""
        points = {point.visit: point for chart in self.charts for point in chart.points if point.visit is not None}
        return {visit: points[visit] for visit in sorted(points)}

    def choose_visit(self, visit: int | None) -> None:
        """Rest the cursor on one of her visits, and bring it into view."""
        self._chosen = self._visits().get(visit)
        self._read(self._chosen)
        if self._chosen:
            self.plots[0].bring_into_view(self._chosen)

    @property
    def chosen_visit(self) -> int | None:
        return self._chosen.visit if self._chosen else None

    def _read(self, point: Point | None) -> None:
        """Put the cursor on a point. With none, each title reads her latest visit."""
        visit = next(reversed(self._visits()), None) if point is None else point.visit
        for panel, chart in zip(self._shown, self.charts, strict=True):
            if point is None or not chart.x.is_time:
                panel.plot.show_cursor(None, [point] if point else [])
            else:
                panel.plot.show_cursor(point.x, [each for each in panel.places if each.x == point.x][-1:])
            if visit is not None:
                panel.reading.setText(read_visit(chart, visit))
        if visit is not None:
            self.visit_read.emit(visit)

    def _tell(self, plot: "Plot", where: QPointF, lines: list[str]) -> None:
        QToolTip.showText(plot.mapToGlobal(where.toPoint()), tooltip("\n".join(lines)), plot)

    def _point_at(self, panel: _Panel, where: QPointF | None) -> None:
        if where is None or panel not in self._shown:
            self._read(self._chosen)
            return
        plot, chart = panel.plot, panel.plot.chart
        point = plot.nearest(panel.places, where)
        self._read(point or self._chosen)
        told = [mark.detail for mark in plot.marks_at(where)]
        told = told or [span.detail for span in chart.spans if span.start <= plot.x_at(where) <= span.end]
        self._tell(plot, where, [read_point(chart, point)] if point and point.visit is None else told)

    def _click(self, panel: _Panel, where: QPointF) -> None:
        events = [mark.event for mark in panel.plot.marks_at(where) if mark.event is not None]
        if events:
            self.event_chosen.emit(events[0])
        elif point := panel.plot.nearest(panel.places, where):
            self._choose(point)

    def _choose(self, point: Point) -> None:
        self._chosen = point
        self._read(point)
        if point.visit is not None:
            self.visit_chosen.emit(point.visit)

    def _step(self, by: int) -> None:
        """Move the cursor to the next visit or point, or along a curve by a hundredth of its places."""
        first = self._shown[0]
        places = list(self._visits().values()) or first.places
        if not places:
            return
        chosen = self._chosen and self._visits().get(self._chosen.visit, self._chosen)
        now = [at for at, each in enumerate(places) if each is chosen]
        place = now[0] + by * (len(places) // 100 + 1) if now else len(places) - 1
        point = places[min(max(place, 0), len(places) - 1)]
        self._choose(point)
        first.plot.bring_into_view(point)
        if point.visit is None:
            read = [(panel.plot.chart, each) for panel in self._shown[1:] for each in panel.places if each.x == point.x]
            lines = [read_point(chart, each) for chart, each in [(first.plot.chart, point), *read]]
            self._tell(first.plot, first.plot.at(point.x, point.y), lines)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, is_shifted = Key(event.key()), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if not self.charts:
            super().keyPressEvent(event)
        elif key in ARROWS and is_shifted:
            self.plots[0].pan(*(PAN_STEP * each for each in ARROWS[key]))
        elif key in (Key.Key_Left, Key.Key_Right):
            self._step(ARROWS[key][0])
        elif key in (Key.Key_Plus, Key.Key_Equal, Key.Key_Minus):
            self.zoom(1 / ZOOM_STEP if key == Key.Key_Minus else ZOOM_STEP)
        elif key in (Key.Key_0, Key.Key_Home):
            self.show_all()
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.charts:  # a new theme
            chosen = self._chosen
            self.show_charts(self.charts)
            self._chosen = chosen
            self._read(chosen)
        super().changeEvent(event)
