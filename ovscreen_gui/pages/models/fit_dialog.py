"""Set up a fit: the method, its settings and its priors."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.errors import RefusalError
from engine.core.formatting import names
from engine.core.progress import Progress
from engine.reports.parameter_wording import meaning_of
from engine.research.proposals import CohortChoice, Proposal, propose_fit
from engine.research.studies import DEFAULT_METHOD, METHODS, Prior, changed_prior, describe_prior, read_priors
from ovscreen_gui.pages.models.cohort_dialog import CohortDialog
from ovscreen_gui.pages.models.fit_options import FitOptions
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, column, label, panel, row
from ovscreen_gui.widgets.dialogs import ask_file_to_open, show_error
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

ADAPT = "adapt"
OUTCOME_FIELDS = {"outcome", "diagnosis_date", "diagnosis_age"}


class FitDialog(CohortDialog):
    confirmed = Signal(object, str)  # what is prepared, and the model's name

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace, "Fit a model", "Fit")
        self._changed: dict[str, Prior] = {}
        self._in_force: dict[str, Prior] = {}
        methods = {ADAPT: "Adapt the active model: healthy side only, needs no outcomes"}
        methods |= {name: f"{name}: {method.summary}" for name, method in METHODS.items()}
        self.method, self._has_chosen = Choice("Method", methods, self._choose_method), False
        self.markers = self.text_field(
            f"Every known marker in the cohort, or such as: {', '.join(self.example_markers)}; or: all",
            self.start_again,
        )
        self.name = QLineEdit(placeholderText="What reports will call it", maxLength=60)
        self.options = FitOptions()
        self.options.changed.connect(self.check)
        self.priors = TableView("Priors")
        self.priors.setMinimumHeight(180)
        self.priors.cells.edited.connect(self._edit_prior)
        heading = row(
            label("Priors", "heading"),
            label("Double-click a number, or press Enter, to change it.", "caption"),
            STRETCH,
            button("Load…", self._load_priors),
            button("Reset", partial(self._set_priors, {})),
        )
        self._about_priors = panel(column(heading, self.priors, grow=self.priors))
        self.accepted.connect(self._confirm)
        fields = {"Method": self.method, "Markers": self.markers, "Name": self.name}
        self.lay_out(fields, self.options, panel(column(self._about_priors)))

    def proposer(self, cohort: CohortChoice) -> Callable[[Progress], Proposal[Any]]:
        method = self.method.currentData()
        self.options.offer(METHODS[DEFAULT_METHOD if method == ADAPT else method].options)
        given = {"method": None if method == ADAPT else method, "adapt": method == ADAPT, "priors": self._changed}
        return partial(propose_fit, cohort, self.options.given(), given | {"markers": names(self.markers.text())})

    def _choose_method(self, _: str) -> None:
        self._has_chosen = True
        self._set_priors({})

    def start_again(self) -> None:
        self._changed = {}
        super().start_again()

    def _load_priors(self) -> None:
        if path := ask_file_to_open(self, "Load priors", (".json",)):
            self.workspace.jobs.start(
                "Reading", lambda progress: read_priors(path), self._set_priors, self.check, CohortDialog
            )

    def _set_priors(self, priors: dict[str, Prior]) -> None:
        self._changed = priors
        self.check()

    def _edit_prior(self, place: int, number: int, text: str) -> None:
        name, prior = list(self._in_force.items())[place]
        try:
            self._set_priors(self._changed | {name: changed_prior(prior, number - 2, text)})
        except RefusalError as refusal:
            show_error(self, refusal)

    def show_proposal(self, proposal: Proposal[Any]) -> None:
        has_outcomes = proposal.preview is not None and bool(OUTCOME_FIELDS & set(proposal.preview.roles))
        if has_outcomes and not self._has_chosen and self.method.currentData() == ADAPT:
            self.method.show_value(DEFAULT_METHOD)  # adapting would leave out every case
            self.check()
            return
        super().show_proposal(proposal)
        self._in_force = dict(proposal.ready[1]) if proposal.ready else {}
        rows = [(name, *describe_prior(prior)) for name, prior in self._in_force.items()]

        def cell(place: int, number: int) -> Cell:
            is_set = {rows[place][0], rows[place][0].partition("[")[0]} & set(self._changed)
            tone = "accent" if is_set else "muted" if number == 1 else ""
            return Cell(rows[place][number], tone, tip=meaning_of(rows[place][0]), editable=number > 1)

        self._about_priors.setVisible(bool(rows or self._changed))
        current = self.priors.currentIndex().row()
        self.priors.fill(["Parameter", "Distribution", "First", "Second"], len(rows), cell)
        self.priors.selectRow(current)

    def _confirm(self) -> None:
        if self.proposal.ready:
            self.confirmed.emit(self.proposal.ready[0], self.name.text().strip())
