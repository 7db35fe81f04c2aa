"""The Planner page: set the inputs, compare strategies, and keep one as a protocol."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.domain.disease import USUAL_DISEASE, usual_disease
from engine.research.planner import report
from engine.research.planner.running import STAGE, Comparison, compare_for_lab
from engine.research.planner.saving import export_plan
from engine.research.planner.settings import PlanSettings
from engine.research.planner.strategies import Strategy
from engine.service.lab import Permission
from ovscreen_gui.charts.view import ChartView
from ovscreen_gui.pages.planner.inputs import PlanInputs
from ovscreen_gui.pages.planner.protocol_dialog import ProtocolDialog
from ovscreen_gui.widgets.builders import (
    STRETCH,
    Choice,
    Scrolling,
    button,
    column,
    label,
    panel,
    row,
    show_paragraphs,
    show_text,
    tooltip,
)
from ovscreen_gui.widgets.dialogs import ask_folder
from ovscreen_gui.widgets.findings import FindingsView
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

CHART_HEIGHT = 200
INVITATION = (
    "See what an interval, cut-offs and markers would find and cost, in simulated women, under this lab’s model and "
    "protocols. Put your own service’s figures in place of these."
)
UNAVAILABLE = f"The planner simulates only {usual_disease().illness}, so it cannot plan for this lab."
RUNNING = "Planning. The bar below shows the time left and has Cancel, and the other pages can be used."


class PlannerPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.comparison: Comparison | None = None
        self._saved: Comparison | None = None
        self.inputs, self.about = PlanInputs(), label(kind="muted", wrap=True)
        self.problem = label(kind="caution", wrap=True)
        self._states = QStackedWidget()
        self._states.addWidget(Scrolling(column(self.about, self.problem, self.inputs, STRETCH)))
        self._states.addWidget(self._results())
        self.run_button = button("Compare", self._run, "primary")
        self.back_button = button("Back to the results", partial(self._turn, to_results=True))
        self.inputs_button = button("Change the inputs", partial(self._turn, to_results=False))
        self.protocol_button = button("Save as a protocol…", self._save_protocol)
        self.save_button = button("Save the report…", self.save, "primary")
        buttons = self.back_button, self.run_button, self.inputs_button, self.protocol_button, self.save_button
        self._buttons = panel(row(*buttons))
        heading, caution = (
            row(label("Planner", "title"), STRETCH, self._buttons),
            label(report.CAUTION, "caution", wrap=True),
        )
        self.unavailable = panel(column(label(UNAVAILABLE, "muted", wrap=True), STRETCH))
        self.unavailable.hide()
        self.setLayout(column(heading, caution, self._states, self.unavailable, grow=self._states))
        self._turn(to_results=False)
        workspace.follow(self._lab_changed)

    def _results(self) -> Scrolling:
        self.summary, self.note = label(wrap=True), label(kind="caption", wrap=True)
        self.price, self.chart = Choice("Against", report.PRICES, self._draw), ChartView(CHART_HEIGHT)
        self.table, self._further = TableView("Strategies"), FindingsView()
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._offer_protocol)
        beside = column(row(label("Draw against", "muted"), self.price, STRETCH), self.summary, STRETCH)
        top = row(spacing=14)
        top.addWidget(self.chart, 5)
        top.addLayout(beside, 4)
        return Scrolling(column(top, self.table, self.note, self._further, STRETCH))

    @property
    def unsaved(self) -> str:
        """What closing the window would lose."""
        if self._workspace.jobs.has(STAGE):
            return "A plan is still running."
        return "The plan’s report has not been saved." if self.comparison is not self._saved else ""

    def _lab_changed(self) -> None:
        self.inputs.offer_groups(self._workspace.overview.incidence)
        self._offer_planning()
        self._offer_protocol()

    def _offer_planning(self) -> None:
        """Only the usual disease is simulated, so a lab for another is told that, with nothing to fill in."""
        self._states.setVisible(can_plan := self._workspace.overview.disease.name == USUAL_DISEASE)
        self.unavailable.setVisible(not can_plan)
        self._buttons.setVisible(can_plan)

    def _turn(self, to_results: bool, is_running: bool = False, problem: str = "") -> None:
        self._states.setCurrentIndex(to_results)
        self.about.setText(RUNNING if is_running else INVITATION)
        show_text(self.problem, problem)
        for part in (self.inputs, self.run_button, self.back_button):
            part.setEnabled(not is_running)
        self.run_button.setVisible(not to_results)
        self.back_button.setVisible(not to_results and self.comparison is not None)
        for each in (self.inputs_button, self.save_button):
            each.setVisible(to_results)
        self._offer_protocol()

    def _chosen(self) -> Strategy | None:
        rows = self.table.selected_rows()
        return self.comparison.tried[rows[0]].strategy if self.comparison and rows else None

    def _offer_protocol(self) -> None:
        chosen, shows_results = self._chosen(), self._states.currentIndex() == 1
        self.protocol_button.setVisible(shows_results and self._workspace.may(Permission.CONFIGURE))
        self.protocol_button.setEnabled(bool(chosen and chosen.protocol))
        self.protocol_button.setToolTip(
            tooltip("Choose a strategy in the table. A single cut-off cannot be a protocol.")
        )

    def _run(self) -> None:
        lab, given = self._workspace.lab, self.inputs.given()

        def work(progress: Progress) -> Comparison | RefusalError:
            try:
                return compare_for_lab(lab, PlanSettings.of(given), progress)
            except RefusalError as refusal:
                return refusal

        self._turn(to_results=False, is_running=True)
        self._workspace.jobs.start(STAGE, work, self._show, partial(self._turn, to_results=False))

    def _show(self, comparison: Comparison | RefusalError) -> None:
        if isinstance(comparison, RefusalError):
            self._turn(to_results=False, problem=str(comparison))
            return
        self.table.clearSelection()
        self.comparison, table = comparison, report.main_table(comparison)
        show_paragraphs(self.summary, [report.who_was_simulated(comparison), *report.findings(comparison)])
        self.table.fill_with(
            table.headers, [list(map(Cell, each)) for each in table.rows], range(1, len(table.headers))
        )
        self.table.widen_first_column()
        self.table.select_rows([comparison.tried.index(comparison.reference)])
        self.note.setText(table.note)
        self._further.show_findings(report.further_tables(comparison))
        self._turn(to_results=True)
        self._draw(self.price.currentData())
        self._workspace.announced.emit("The plan is ready. It is kept only if you save its report.")

    def _draw(self, price: str) -> None:
        if self.comparison:
            self.chart.show_charts([report.frontier_chart(self.comparison, price)])

    def _save_protocol(self) -> None:
        if self.comparison and (chosen := self._chosen()):
            ProtocolDialog(self, self._workspace, chosen, self.comparison.settings.risk_group).open()

    def save(self) -> None:
        comparison = self.comparison

        def saved(folder: Path) -> None:
            self._saved = comparison
            self._workspace.announced.emit(f"Saved the report, its table and its protocols in {folder}.")

        if comparison and (parent := ask_folder(self, "Choose where to save the plan")):
            self._workspace.jobs.start("Saving", partial(export_plan, self._workspace.lab, comparison, parent), saved)
