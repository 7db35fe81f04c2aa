"""Stacked charts on screen, each with its title and key."""

import html

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QFrame, QWidget

from engine.reports.chart import Chart
from ovscreen_gui.widgets.builders import STRETCH, clear, column, label, panel, row, show_text
from ovscreen_gui.widgets.chart_canvas import TICKS_HEIGHT, ChartCanvas
from ovscreen_gui.widgets.theme import colour


def _key(chart: Chart) -> str:
    return " &nbsp; ".join(
        f"<b style='color: {colour(tone).name()}'>{sign}</b>&nbsp;{html.escape(meaning).replace(' ', '&nbsp;')}"
        for sign, tone, meaning in chart.key
    )


def _titled(chart: Chart, margins: list[int], is_last: bool, least_height: int) -> QWidget:
    canvas = ChartCanvas(chart, margins, is_last)
    canvas.setMinimumHeight(least_height)
    canvas.setMaximumHeight(340)
    key, footing = label(kind="caption"), label(kind="caption", wrap=True)
    for each in (key, footing):
        each.setTextFormat(Qt.TextFormat.RichText)
    heading = row(label(chart.title, "strong"), STRETCH, key)
    heading.setContentsMargins(margins[0], 0, margins[1], 0)
    footing.setContentsMargins(margins[0], 0, margins[1], 4)
    whole = panel(column(heading, canvas, footing, spacing=2, grow=canvas))
    key.setText("" if chart.x.title else _key(chart))
    show_text(footing, chart.x.title and f"<center>{html.escape(chart.x.title)}</center>{_key(chart)}")
    return whole


class ChartView(QFrame):
    def __init__(self, least_height: int = 0) -> None:
        super().__init__()
        self._least_height = least_height
        self.setProperty("kind", "card")
        self._charts: list[Chart] = []
        self._stack = column(spacing=2)
        self._stack.setContentsMargins(4, 8, 4, 4)
        self.setLayout(self._stack)

    def show_charts(self, charts: list[Chart]) -> None:
        self._charts = charts
        left = [text for chart in charts for _, text in chart.y.ticks]
        right = [text for chart in charts for _, text, _ in chart.margin_labels]
        margins = [max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + 16 for texts in (left, right)]
        clear(self._stack)
        for number, chart in enumerate(charts):
            is_last = number == len(charts) - 1
            least = self._least_height or (84 if number else 128) + TICKS_HEIGHT * is_last
            self._stack.addWidget(_titled(chart, margins, is_last, least), 2 if number else 3)
        self.setVisible(bool(charts))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self._charts:
            self.show_charts(self._charts)
        super().changeEvent(event)
