"""Set up an evaluation: the study's design, the methods and the panels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.core.formatting import shortened
from engine.core.progress import Progress
from engine.research.evaluation.request import EVALUATION_OPTIONS, EvaluationSettings
from engine.research.proposals import CohortChoice, Proposal, propose_evaluation
from engine.research.studies import METHODS
from engine.service.scoring.models import ModelFile
from ovscreen_gui.pages.models.cohort_dialog import CohortDialog
from ovscreen_gui.pages.models.fit_options import FitOptions
from ovscreen_gui.widgets.builders import Choice, Ticks, button, label, panel, row, tooltip
from ovscreen_gui.widgets.dialogs import ask_file_to_open
from ovscreen_gui.workspace import Workspace

DESIGNS = {
    "": "Say how the people were chosen…",
    "case-control": "Cases and controls: the cases were picked for the study",
    "cohort": "A whole cohort: everyone screened, with the cancers that came",
}
BESIDE = "beside"
SCHEMES = {
    "cross-validation": "Repeated cross-validation",
    "split": "One split into training and validation",
    "locked": "Test models as they are, without refitting",
    BESIDE: "Test models as they are, beside cross-validated methods",
}
OF_A_SCHEME = {"cross-validation": ("folds", "repeats"), "split": ("validation_percent",), "locked": ()}
ALWAYS = ("visits", "unmatched", "specificity", "referral_percent", "precision")
NO_DESIGN = "Choose the study’s design: it decides what the evaluation can say."


class EvaluationDialog(CohortDialog):
    confirmed = Signal(object)

    def __init__(self, parent: QWidget, workspace: Workspace, models: Sequence[ModelFile]) -> None:
        super().__init__(parent, workspace, "Evaluate methods", "Evaluate")
        usual, self._models, self._gene_sets = EvaluationSettings(), models, ""
        self.design, self.scheme = Choice("Design", DESIGNS, self.check), Choice("Test by", SCHEMES, self.check)
        self.methods, self.models = Ticks(3, self.check), Ticks(2, self.check)
        self.methods.offer([(name, name in usual.methods) for name in METHODS])
        for box, method in zip(self.methods.boxes, METHODS.values(), strict=True):
            box.setToolTip(tooltip(method.summary))
        self.models.offer([(shortened(model.card.name, 36), not place) for place, model in enumerate(models)])
        lead = self.example_markers[0]
        panels = ", ".join(dict.fromkeys([lead, "+".join(self.example_markers)]))
        self.panels = self.text_field(f"The first marker and all of them, or such as: {panels}", self.start_again)
        self.baseline = self.text_field(f"Each method’s first panel, or such as: cutoff:{lead}", self.check)
        self.subgroups = self.text_field("Age, stage, histology and site, or other columns", self.check)
        self.train_on = self.text_field("Train on all, or a histology", self.check)
        self.test_on = self.text_field("Test on all, or a histology", self.check)
        self.train_on.setAccessibleName("Cases to train on")
        self.test_on.setAccessibleName("Cases to test on")
        self.gene_file = label("None", "muted")
        self.gene_row = panel(row(self.gene_file, button("Choose gene sets…", self._choose_sets), grow=self.gene_file))
        self.options = FitOptions(EVALUATION_OPTIONS)
        self.options.changed.connect(self.check)
        self.accepted.connect(lambda: self.confirmed.emit(self.proposal.ready))
        fields = {
            "Design": self.design,
            "Test by": self.scheme,
            "Methods": self.methods,
            "Models": self.models,
            "Panels": self.panels,
            "Baseline": self.baseline,
            "Subgroups": self.subgroups,
            "Cases": panel(row(self.train_on, self.test_on)),
            "Gene sets": self.gene_row,
        }
        self.lay_out(fields, self.options, QWidget())

    def _choose_sets(self) -> None:
        path = ask_file_to_open(self, "Choose sets of genes", (".gmt",))
        self._gene_sets = str(path or "")
        self.gene_file.setText(shortened(path.name) if path else "None")
        self.check()

    def show_proposal(self, proposal: Proposal[Any]) -> None:
        """No default could be right for every cohort, so nothing runs until the design is stated."""
        if proposal.ready and not self.design.currentData():
            proposal = replace(proposal, ready=None, introduction=[NO_DESIGN, *proposal.introduction])
        super().show_proposal(proposal)

    def proposer(self, cohort: CohortChoice) -> Callable[[Progress], Proposal[Any]]:
        design, scheme = self.design.currentData(), self.scheme.currentData()
        is_locked, has_models = scheme == "locked", scheme in ("locked", BESIDE)
        scheme = "cross-validation" if scheme == BESIDE else scheme
        methods = [] if is_locked else [list(METHODS)[place] for place in self.methods.ticked()]
        locked = [self._models[place] for place in self.models.ticked()] if has_models else []
        is_wide = any(METHODS[method].is_wide for method in (*methods, *(model.card.method for model in locked)))
        rows = {
            self.models: has_models,
            self.methods: not is_locked,
            self.panels: not is_locked,
            self.gene_row: is_wide,
        }
        for field, is_shown in rows.items():
            self.show_row(field, is_shown)
        self.train_on.setVisible(not is_locked)
        offered = [*OF_A_SCHEME[scheme], *ALWAYS, *(option for method in methods for option in METHODS[method].options)]
        if design != "cohort":
            offered += ["incidence", "matched_sets"]
        if any(METHODS[method].has_hindsight for method in methods):
            offered.append("hindsight")
        self.options.offer(offered)
        given = self.options.given() | {
            "design": design,
            "baseline": self.baseline.text(),
            "subgroups": self.subgroups.text(),
            "test_on": self.test_on.text().strip(),
            "gene_sets": self._gene_sets if is_wide else None,
        }
        if not is_locked:
            given |= {"methods": methods, "panels": self.panels.text(), "train_on": self.train_on.text().strip()}
        return partial(propose_evaluation, cohort, given, scheme, locked)
