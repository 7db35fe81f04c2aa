"""Set up a fit: the cohort, the method and the priors. It shows who would be used before anything runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QWidget

from engine.errors import RefusalError
from engine.formatting import shortened
from engine.workflows.fitting import METHODS, Prior, changed_prior, describe_prior, read_priors
from engine.workflows.models import Proposal, propose_fit
from engine.workflows.reading import SUFFIXES, ImportOptions, Upload, open_upload
from ovscreen_gui.dialogs import ask_file_to_open, show_error
from ovscreen_gui.pages.fit_options import FitOptions
from ovscreen_gui.pages.import_columns import ColumnsPanel
from ovscreen_gui.pages.reading_problem import ProblemBanner
from ovscreen_gui.tables import Cell, Table
from ovscreen_gui.widgets import STRETCH, Choice, button, column, label, panel, row, show_text
from ovscreen_gui.workspace import Workspace

ADAPT = "adapt"
CAPTION_WIDTH = 110


class FitDialog(QDialog):
    confirmed = Signal(object, str)  # what is prepared, and the model's name

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self.setWindowTitle("Fit a model")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace = workspace
        self._upload: Upload | None = None
        self._options = ImportOptions()
        self._priors: dict[str, Prior] = {}
        self._proposal = Proposal()

        self.source = label("This lab", "strong", wrap=True)
        methods = {ADAPT: "Adapt the active model: healthy side only, needs no outcomes"}
        methods |= {name: f"{name}: {method.summary}" for name, method in METHODS.items()}
        self.method = Choice("Method", methods, lambda value: self._reset_priors())
        self.markers = QLineEdit(placeholderText="All that it has, or names parted by commas")
        self.markers.editingFinished.connect(self._markers_edited)
        self.name = QLineEdit(placeholderText="What reports will call it", maxLength=60)
        self.options = FitOptions(CAPTION_WIDTH)
        self.options.changed.connect(self._check)
        cohort = row(
            self.source,
            button("Use this lab", partial(self._use, None)),
            button("Choose a file…", self._choose_file),
            grow=self.source,
        )
        form = QGridLayout()
        wide = {"Cohort": panel(cohort), "Method": self.method, "Markers": self.markers, "Name": self.name}
        for line, caption in enumerate(wide):
            form.addWidget(label(caption), line, 0)
            form.addWidget(wide[caption], line, 1)
            wide[caption].setAccessibleName(caption)
        form.setColumnMinimumWidth(0, CAPTION_WIDTH)

        self.columns, self.problem = ColumnsPanel(), ProblemBanner()
        self.columns.changed.connect(self._revise)
        self.problem.answered.connect(
            lambda option, value: self._revise(lambda options: replace(options, **{option: value}))
        )
        self.summary = label(wrap=True)
        self.priors = Table("Priors")
        self.priors.cells.edited.connect(self._edit_prior)
        self.fit_button = button("Fit", self._confirm, "primary")
        about_priors = label("Double-click a number to change it.", "caption")
        heading = row(
            label("Priors", "heading"),
            about_priors,
            STRETCH,
            button("Load…", self._load_priors),
            button("Reset", self._reset_priors),
        )
        self._about_priors = panel(heading)
        self._room = QWidget()
        body = column(
            form,
            self.options,
            self.problem,
            self.summary,
            priors := panel(column(self._about_priors, self.priors, self._room)),
            row(STRETCH, button("Cancel", self.reject), self.fit_button),
            grow=priors,
        )
        self.setLayout(row(self.columns, body, spacing=14, margin=14, grow=body))
        self.resize(self.screen().availableSize().boundedTo(QSize(980, 700)))
        self.finished.connect(lambda: workspace.jobs.drop(FitDialog))
        self._show(self._proposal)
        self._check()

    def _choose_file(self) -> None:
        if path := ask_file_to_open(self, "Choose a cohort", SUFFIXES):
            self._workspace.jobs.start("Reading", partial(open_upload, path), self._use, self._check, FitDialog)

    def _use(self, upload: Upload | None) -> None:
        self._upload, self._options = upload, ImportOptions()
        self.source.setText(shortened(upload.content.name) if upload else "This lab")
        self.columns.forget()
        self._reset_priors()

    def _markers_edited(self) -> None:
        if self.markers.isModified():
            self.markers.setModified(False)
            self.columns.forget()
            self._reset_priors()

    def _revise(self, revised: Callable[[ImportOptions], ImportOptions]) -> None:
        self._options = revised(self._options)
        self._check()

    def _reset_priors(self) -> None:
        self._priors = {}
        self._check()

    def _load_priors(self) -> None:
        if path := ask_file_to_open(self, "Load priors", (".json",)):
            self._workspace.jobs.start(
                "Reading", lambda progress: read_priors(path), self._set_priors, self._check, FitDialog
            )

    def _set_priors(self, priors: dict[str, Prior]) -> None:
        self._priors = priors
        self._check()

    def _edit_prior(self, place: int, number: int, text: str) -> None:
        name, prior = list(self._proposal.priors.items())[place]
        try:
            self._set_priors(self._priors | {name: changed_prior(prior, number - 2, text)})
        except RefusalError as refusal:
            show_error(self, refusal)

    def _check(self, _: object = None) -> None:
        method = self.method.currentData()
        self.options.offer(METHODS["changepoint" if method == ADAPT else method].options)
        given = self.options.given() | {
            "method": None if method == ADAPT else method,
            "adapt": method == ADAPT,
            "markers": [name.strip() for name in self.markers.text().split(",") if name.strip()],
            "priors": self._priors,
        }
        self.fit_button.setEnabled(False)
        work = partial(propose_fit, self._workspace.lab, self._upload, self._options, given)
        self._workspace.jobs.start("Choosing the cohort", work, self._show, channel=FitDialog)

    def _show(self, proposal: Proposal) -> None:
        self._proposal = proposal
        self.columns.setVisible(proposal.preview is not None)
        if proposal.preview:
            self.columns.show_preview(proposal.preview)
        self.problem.show_problem(proposal.problem)
        show_text(self.summary, " ".join(proposal.prepared.account) if proposal.prepared else "")
        rows = [(name, *describe_prior(prior)) for name, prior in proposal.priors.items()]

        def cell(place: int, number: int) -> Cell:
            is_set = {rows[place][0], rows[place][0].partition("[")[0]} & set(self._priors)
            return Cell(
                rows[place][number], "accent" if is_set else "muted" if number == 1 else "", editable=number > 1
            )

        for part in (self._about_priors, self.priors):
            part.setVisible(bool(rows or self._priors))
        self._room.setVisible(self.priors.isHidden())
        current = self.priors.currentIndex().row()
        self.priors.fill(["Parameter", "Distribution", "First", "Second"], len(rows), cell)
        self.priors.selectRow(current)
        self.fit_button.setEnabled(proposal.prepared is not None)

    def _confirm(self) -> None:
        self.confirmed.emit(self._proposal.prepared, self.name.text().strip())
        self.accept()
