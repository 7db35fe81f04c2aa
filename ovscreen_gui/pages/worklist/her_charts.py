"""Her charts with their controls: zoom, enlarge, and what if her next result were this."""

import re
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLineEdit

from engine.reports.chart import Chart
from engine.service.reporting.patients import Patient
from engine.service.reporting.what_if import Tried, try_next_result
from ovscreen_gui.charts.reading import KEYS_HELP
from ovscreen_gui.charts.view import ZOOM_STEP, ChartView
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, row, tooltip
from ovscreen_gui.workspace import Workspace

LEAST_PLOT_HEIGHT = 24
MOST_CHARTS_UNENLARGED = 3
A_RESULT = r"\d{0,5}([.,]\d{0,2})?|\d{1,2},\d{3}"  # a comma parts thousands only before three digits
NOT_A_RESULT = "☆ What if: not a result, and not stored."
NOT_A_NUMBER = "☆ What if: type a number alone, such as 35 or 12.5."


def _number(text: str) -> float:
    is_thousands = len(text.partition(",")[2]) == 3
    return float("0" + text.replace(",", "" if is_thousands else "."))


class HerCharts(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._patient: Patient | None = None
        self._charts: list[Chart] = []
        self.view, self.when = ChartView(LEAST_PLOT_HEIGHT, fills=True), label(kind="reading")
        self.view.setProperty("kind", "bare")
        self.view.visit_read.connect(self._name_visit)
        self.tried = QLineEdit()
        self.tried.setProperty("kind", "chip")
        self.tried.setFixedWidth(64)
        self.tried.setAccessibleName("What if her next result is")
        self.tried.textChanged.connect(self._try)
        self._question, self.answer = label(kind="caption"), label(wrap=True)
        self._answer = panel(row(self.answer, margin=6), "what_if")
        self._answer.hide()
        self.enlarge_button = button("Enlarge", lambda: None, "chip")
        self.enlarge_button.toggled.connect(self._fit_charts)
        self.enlarge_button.setCheckable(True)
        QShortcut(QKeySequence(Qt.Key.Key_F11), self, self.enlarge_button.click)
        self.enlarge_button.setToolTip("Give the charts the whole page (F11)")
        zooms = []
        for text, name, act in (
            ("−", "Zoom out", partial(self.view.zoom, 1 / ZOOM_STEP)),
            ("+", "Zoom in", partial(self.view.zoom, ZOOM_STEP)),
            ("All", "Show all her results", self.view.show_all),
        ):
            zooms.append(made := button(text, act, "chip"))
            made.setAccessibleName(name)
            made.setToolTip(tooltip(f"{name}. {KEYS_HELP}"))
            made.setMinimumWidth(28)
            made.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the charts take the same keys
        controls = row(self.when, STRETCH, self._question, self.tried, *zooms, self.enlarge_button, spacing=6)
        controls.insertSpacing(4, 14)
        controls.setContentsMargins(10, 4, 4, 0)
        self.setProperty("kind", "card")
        self._controls, self._nothing = (
            panel(controls),
            label("Her charts appear once she has a result to draw.", "muted"),
        )
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(
            column(self._controls, self._answer, self._nothing, self.view, spacing=2, margin=3, grow=self.view)
        )

    def show_patient(self, patient: Patient) -> None:
        """Whatever was tried goes, since it rested on other results."""
        self._patient = None
        self.tried.clear()
        self._patient, marker = patient, patient.page.marker_to_try
        self._question.setText(f"What if her next {marker} is")
        for part in (self._question, self.tried):
            part.setVisible(bool(marker))
        self._show(patient.page.charts)
        self._controls.setVisible(bool(patient.page.charts))
        self._nothing.setVisible(not patient.page.charts)

    def _show(self, charts: list[Chart]) -> None:
        self._charts, more = charts, len(charts) - MOST_CHARTS_UNENLARGED
        self.enlarge_button.setText(f"Enlarge, for {more} more" if more > 0 else "Enlarge")
        self.view.show_charts(charts if self.enlarge_button.isChecked() else charts[:MOST_CHARTS_UNENLARGED])

    def _redraw(self, charts: list[Chart]) -> None:
        """Keep the cursor on the visit that her table and her timeline have selected."""
        chosen = self.view.chosen_visit
        self._show(charts)
        self.view.choose_visit(chosen)

    def _fit_charts(self) -> None:
        if len(self._charts) > MOST_CHARTS_UNENLARGED:
            self._redraw(self._charts)

    def _name_visit(self, visit: int) -> None:
        if self._patient:
            line = self._patient.page.visits[-1 - visit]
            self.when.setText(f"{line.when}, age {line.age}" if line.day is not None else line.when)

    def _try(self, text: str) -> None:
        """The last answer goes at once, so that it is never read beside another number."""
        jobs, lab, patient = self._workspace.jobs, self._workspace.lab, self._patient
        jobs.drop(self)
        # Every key is kept: a box that dropped the O of 1O0 would score 10.
        is_a_number = re.fullmatch(A_RESULT, text := text.strip()) is not None
        if patient and is_a_number and (value := _number(text)):
            self.answer.setText(f"{NOT_A_RESULT} Working it out…")
            her = patient.page.patient_id
            jobs.start("Trying", lambda _: try_next_result(lab, her, value), self._show_tried, self.tried.clear, self)
            return
        self.answer.setText(NOT_A_NUMBER)
        self._answer.setVisible(not is_a_number)
        if patient:
            self._redraw(patient.page.charts)

    def _show_tried(self, tried: Tried) -> None:
        self.answer.setText(f"{NOT_A_RESULT} {tried.words}")
        self._answer.show()
        self._redraw(tried.charts)
