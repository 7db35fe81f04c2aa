"""What setting up a fit and an evaluation share: the cohort, its columns, and who would be used."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from engine.core.errors import RefusalError
from engine.core.formatting import shortened
from engine.core.progress import Progress
from engine.research.proposals import CohortChoice, Proposal
from engine.service.imports.reading import SUFFIXES, ImportOptions, Upload, open_upload
from ovscreen_gui.pages.imports.columns import ColumnsPanel
from ovscreen_gui.pages.imports.questions import QuestionsPanel
from ovscreen_gui.pages.imports.reading_problem import ProblemBanner
from ovscreen_gui.pages.models.fit_options import CAPTION_WIDTH
from ovscreen_gui.widgets.builders import STRETCH, Scrolling, button, column, label, panel, row, show_text
from ovscreen_gui.widgets.dialogs import Dialog, ask_file_to_open
from ovscreen_gui.workspace import Workspace


class CohortDialog(Dialog):
    """A subclass makes its fields, calls `lay_out`, and says in `proposer` what to try."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str, verb: str) -> None:
        super().__init__(parent, title)
        self.workspace = workspace
        of_the_disease = [marker.name for marker in workspace.overview.disease.markers]
        self.example_markers = (of_the_disease or workspace.overview.scored)[:2]  # for hints
        self.proposal: Proposal[Any] = Proposal()
        self._cohort = CohortChoice(workspace.lab, None, ImportOptions())
        self.source, self.summary = label("This lab", "strong", wrap=True), label(wrap=True)
        self.columns, self.problem = ColumnsPanel(), ProblemBanner()
        self.columns.changed.connect(self._revise)
        self.questions = QuestionsPanel()
        self.questions.changed.connect(self._revise)
        self.problem.answered.connect(lambda name, value: self._revise(lambda old: replace(old, **{name: value})))
        self.go_button = button(verb, self.accept, "primary")
        self.go_button.setDefault(True)
        self.finished.connect(lambda: workspace.jobs.drop(CohortDialog))

    def proposer(self, cohort: CohortChoice) -> Callable[[Progress], Proposal[Any]]:
        raise NotImplementedError

    def lay_out(self, fields: Mapping[str, QWidget], options: QWidget, rest: QWidget) -> None:
        choosers = button("Use this lab", partial(self.use, None)), button("Choose a file…", self._choose_file)
        self.form = QGridLayout()
        self.form.setHorizontalSpacing(12)
        self.form.setColumnMinimumWidth(0, CAPTION_WIDTH)
        self._rows: dict[QWidget, QWidget] = {}
        for line, (caption, field) in enumerate(
            {"Cohort": panel(row(self.source, *choosers, grow=self.source)), **fields}.items()
        ):
            self._rows[field] = label(caption)
            self.form.addWidget(self._rows[field], line, 0)
            self.form.addWidget(field, line, 1)
            field.setAccessibleName(caption)
        content = Scrolling(column(self.form, options, self.questions, rest, grow=rest))
        buttons = row(STRETCH, button("Cancel", self.reject), self.go_button)
        body = column(content, self.problem, self.summary, buttons, grow=content)
        self.setLayout(row(self.columns, body, spacing=14, margin=14, grow=body))
        self.resize_within_screen(1060, 700)
        next(iter(fields.values())).setFocus()
        self.show_proposal(self.proposal)
        self.check()

    def show_row(self, field: QWidget, is_shown: bool) -> None:
        field.setVisible(is_shown)
        self._rows[field].setVisible(is_shown)

    def text_field(self, hint: str, changed: Callable[[], object]) -> QLineEdit:
        field = QLineEdit(placeholderText=hint)

        def edited() -> None:
            if field.isModified():
                field.setModified(False)
                changed()

        field.editingFinished.connect(edited)
        return field

    def _choose_file(self) -> None:
        if path := ask_file_to_open(self, "Choose a cohort", SUFFIXES):
            self.workspace.jobs.start("Reading", partial(open_upload, path), self.use, self.check, CohortDialog)

    def use(self, upload: Upload | None) -> None:
        options = self.workspace.cohort_options.get(upload.content.name if upload else "", ImportOptions())
        self._cohort = replace(self._cohort, upload=upload, options=options)
        self.source.setText(shortened(upload.content.name) if upload else "This lab")
        self.start_again()

    def start_again(self) -> None:
        """With another cohort, or other markers, which decide the columns that are read."""
        self.columns.forget()
        self.check()

    def _revise(self, revised: Callable[[ImportOptions], ImportOptions]) -> None:
        self._cohort = replace(self._cohort, options=revised(self._cohort.options))
        if upload := self._cohort.upload:
            chosen = self._cohort.options
            self.workspace.cohort_options[upload.content.name] = ImportOptions(roles=chosen.roles)
        self.check()

    def check(self, _: object = None) -> None:
        propose = self.proposer(self._cohort)

        def work(progress: Progress) -> Proposal[Any]:
            try:
                return propose(progress)
            except RefusalError as problem:
                return Proposal(problem=problem)

        self.go_button.setEnabled(False)
        if self.summary.isHidden() and self.problem.isHidden():
            show_text(self.summary, "Reading the cohort…")
        self.workspace.jobs.start("Choosing the cohort", work, self.show_proposal, channel=CohortDialog)

    def show_proposal(self, proposal: Proposal[Any]) -> None:
        self.proposal = proposal
        self.columns.setVisible(proposal.preview is not None)
        if proposal.preview:
            self.columns.show_preview(proposal.preview)
        self.problem.show_problem(proposal.problem)
        plan = proposal.preview.plan if proposal.preview else None
        self.questions.show_questions(plan.tally.questions if plan else [])
        show_text(self.summary, " ".join(proposal.introduction))
        self.go_button.setEnabled(proposal.ready is not None)
