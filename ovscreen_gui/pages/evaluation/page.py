"""The Evaluation page: run one, read it part by part, and save it."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.core.progress import Progress
from engine.research.evaluation.cut_offs import add_cut_offs, protocol_name
from engine.research.evaluation.planning import Planned
from engine.research.evaluation.recalibrating import Recalibrated, add_recalibrated
from engine.research.evaluation.report.content import Part
from engine.research.evaluation.report.document import parts
from engine.research.evaluation.running import Evaluation, evaluate
from engine.research.evaluation.saving import export_evaluation
from engine.service.lab import Permission
from engine.service.scoring.models import Shelf, lab_models
from ovscreen_gui.charts.view import ChartView
from ovscreen_gui.pages.evaluation.evaluation_dialog import EvaluationDialog
from ovscreen_gui.widgets.builders import (
    STRETCH,
    Scrolling,
    Ticks,
    button,
    clear,
    column,
    label,
    panel,
    row,
    show_text,
    sidebar,
)
from ovscreen_gui.widgets.dialogs import ask_folder, confirm
from ovscreen_gui.widgets.findings import FindingsView
from ovscreen_gui.workspace import Workspace

EVALUATING = "Evaluating"
PIXELS_A_MILLIMETRE = 4.4
DRAWS_ARMS = ("Accuracy", "Calibration", "Decision curve", "Time and subgroups")
INVITATION = (
    "Validate a model, or compare methods and marker panels, on a cohort with outcomes from a file or from this lab. "
    "The report has ROC curves, the 2×2 table of the lab’s own rule, calibration, a decision curve and lead time."
)


class EvaluationPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.evaluation: Evaluation | None = None
        self._planned: Planned | None = None  # the evaluation's
        self._saved: Evaluation | None = None
        self._parts: list[Part] = []
        self.start_button = button("Evaluate…", self._set_up, "primary")
        self.save_button = button("Save the report…", self.save)
        self.protocol_button = button("Add its cut-offs as a protocol", self._add_protocol)
        self.recalibrate_button = button("Recalibrate it", self._recalibrate)
        self.title, self.caution = label("Evaluation", "title", wrap=True), label(kind="caution", wrap=True)
        self.recalibrated = label(wrap=True)
        show_text(self.recalibrated, "")
        self.contents = sidebar("Parts of the evaluation", 220, self._show_part)
        self.drawn = Ticks(3, self._redraw)
        self._body = column(spacing=10)
        content = column(self.drawn, self._body, STRETCH)
        self._reading = Scrolling(content)
        self.waiting = label(INVITATION, "muted", wrap=True)
        self._states = QStackedWidget()
        self._states.addWidget(panel(column(self.waiting, STRETCH)))
        self._states.addWidget(panel(row(self.contents, self._reading, spacing=14, grow=self._reading)))
        buttons = self.recalibrate_button, self.protocol_button, self.save_button, self.start_button
        heading = row(self.title, *buttons, grow=self.title)
        self.setLayout(column(heading, self.caution, self.recalibrated, self._states, grow=self._states))
        self._set_running(False)
        workspace.follow(lambda: self._set_running(workspace.jobs.has(EVALUATING)))

    @property
    def unsaved(self) -> str:
        """What closing the window would lose."""
        if self._workspace.jobs.has(EVALUATING):
            return "An evaluation is still running."
        return "The evaluation’s report has not been saved." if self.evaluation is not self._saved else ""

    def _set_running(self, is_running: bool) -> None:
        shown = None if is_running else self.evaluation
        self.start_button.setEnabled(not is_running)
        self.save_button.setVisible(shown is not None)
        may_use = bool(shown and shown.usable) and self._workspace.may(Permission.CONFIGURE)
        self.protocol_button.setVisible(may_use and bool(shown and shown.adoptable))
        is_one_model = bool(self._planned and len(self._planned.locked) == 1 and not self._planned.fitted)
        self.recalibrate_button.setVisible(may_use and is_one_model)
        self.title.setText(f"Evaluation of {shown.source}" if shown else "Evaluation")
        show_text(self.caution, shown.caution if shown else "")
        self.waiting.setText(
            "Evaluating. The bar below shows the time left, and the other pages can be used."
            if is_running
            else INVITATION
        )
        self._states.setCurrentIndex(shown is not None)

    def _set_up(self) -> None:
        def ask(shelf: Shelf) -> None:
            dialog = EvaluationDialog(self, self._workspace, shelf.models)
            dialog.confirmed.connect(self._run)
            dialog.open()

        lab = self._workspace.lab
        self._workspace.jobs.start(
            "Opening the models", lambda progress: lab_models(lab), ask, channel=EvaluationDialog
        )

    def _run(self, planned: Planned) -> None:
        def work(progress: Progress) -> tuple[Evaluation, list[Part]]:
            return (done := evaluate(planned, progress)), parts(done)

        show_text(self.recalibrated, "")
        self._set_running(True)
        self._workspace.jobs.start(EVALUATING, work, partial(self._show, planned), partial(self._set_running, False))

    def _show(self, planned: Planned, made: tuple[Evaluation, list[Part]]) -> None:
        self._planned = planned
        self.evaluation, self._parts = evaluation, _ = made
        self.drawn.offer([(evaluation.name(result.arm), True) for result in evaluation.results])
        self.contents.clear()
        self.contents.addItems([part.title for part in self._parts])
        self.contents.setCurrentRow(0)
        self._set_running(False)
        self._workspace.announced.emit("The evaluation is ready. It is kept only if you save its report.")

    def _redraw(self) -> None:
        def show(redrawn: list[Part]) -> None:
            self._parts = redrawn
            self._show_part(self.contents.currentRow())

        if evaluation := self.evaluation:
            arms = [evaluation.results[place].arm for place in self.drawn.ticked()]
            self._workspace.jobs.start("Drawing", lambda progress: parts(evaluation, arms), show, channel=self)

    def _show_part(self, place: int) -> None:
        if place < 0:
            return
        part = self._parts[place]
        clear(self._body)
        self.drawn.setVisible(part.title in DRAWS_ARMS)
        for words in part.text:
            self._body.addWidget(paragraph := label(words, wrap=True))
            if words == part.answer:
                font = paragraph.font()
                font.setBold(True)
                paragraph.setFont(font)
        for figure in part.figures:
            views = [ChartView(round(figure.height * PIXELS_A_MILLIMETRE)) for _ in figure.charts]
            self._body.addLayout(row(*views))
            self._body.addWidget(label(figure.caption, "caption", wrap=True))
            for view, chart in zip(views, figure.charts, strict=True):
                view.show_charts([chart])
        self._body.insertWidget(len(part.text) if part.has_tables_first else -1, tables := FindingsView())
        tables.show_findings(part.tables)
        self._reading.to_top()

    def save(self) -> None:
        planned, evaluation = self._planned, self.evaluation

        def saved(folder: Path) -> None:
            self._saved = evaluation
            self._workspace.announced.emit(f"Saved the report, its workbook and its figures in {folder}.")

        if planned and evaluation and (parent := ask_folder(self, "Choose where to save the evaluation")):
            self._workspace.jobs.start(
                "Saving", partial(export_evaluation, self._workspace.lab, planned, evaluation, parent), saved
            )

    def _add_protocol(self) -> None:
        if not (self._planned and self.evaluation):
            return
        name, own = protocol_name(self.evaluation), self._workspace.overview.settings.protocols
        if name not in own or confirm(self, f"Replace the protocol {name}?", "", "Replace"):
            announcement = f"The protocol {name} is in Settings. It can be chosen once its model, in Models, is active."
            work = partial(add_cut_offs, self._workspace.lab, self._planned, self.evaluation)
            self._workspace.perform("Saving", work, announcement, refresh=True)

    def _recalibrate(self) -> None:
        def tell(made: Recalibrated) -> None:
            kept = (
                f"The recalibrated model is in Models, and those cut-offs are in Settings as {made.protocol.name}. The "
                "active model and protocol have not changed."
            )
            show_text(self.recalibrated, " ".join([*made.findings, kept]))
            self._workspace.announced.emit("The recalibrated model is in Models. The active one has not changed.")
            self._workspace.refresh()

        if self._planned:
            work = partial(add_recalibrated, self._workspace.lab, self._planned)
            self._workspace.jobs.start("Recalibrating", work, tell)
