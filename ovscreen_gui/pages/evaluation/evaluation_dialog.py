"""Set up an evaluation: the methods, the panels and the design."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.core.formatting import names, shortened
from engine.core.progress import Progress
from engine.research.evaluation.planning import EvaluationSettings
from engine.research.proposals import CohortChoice, Proposal, propose_evaluation
from engine.research.studies import METHODS
from engine.service.scoring.models import ModelFile
from ovscreen_gui.pages.models.cohort_dialog import CohortDialog
from ovscreen_gui.pages.models.fit_options import FitOptions, Number
from ovscreen_gui.widgets.builders import Choice, Ticks, tooltip
from ovscreen_gui.workspace import Workspace

DESIGNS = {
    "cross-validation": "Repeated cross-validation",
    "split": "One split into training and validation",
    "locked": "Test models as they are, without refitting",
}
OF_A_DESIGN = {"cross-validation": ("folds", "repeats"), "split": ("validation_percent",), "locked": ()}


class EvaluationDialog(CohortDialog):
    confirmed = Signal(object)

    def __init__(self, parent: QWidget, workspace: Workspace, models: Sequence[ModelFile]) -> None:
        super().__init__(parent, workspace, "Evaluate methods", "Evaluate")
        usual, self._models = EvaluationSettings(), models
        self.design = Choice("Design", DESIGNS, self.check)
        self.methods, self.models = Ticks(4, self.check), Ticks(2, self.check)
        self.methods.offer([(name, name in usual.methods) for name in METHODS])
        for box, method in zip(self.methods.boxes, METHODS.values(), strict=True):
            box.setToolTip(tooltip(method.summary))
        self.models.offer([(shortened(model.card.name, 36), not place) for place, model in enumerate(models)])
        self.panels = self.text_field(
            "The first marker and all of them, or such as: CA125, CA125+HE4", self.start_again
        )
        self.baseline = self.text_field("Each method’s first panel, or such as: cutoff:CA125", self.check)
        self.subgroups = self.text_field("Stage, histology and site, or other columns parted by commas", self.check)
        self.options = FitOptions(
            folds=("Folds", Number(2, 100, usual.folds)),
            repeats=("Repeats", Number(1, 50, usual.repeats)),
            validation_percent=("Validation, %", Number(5, 95, usual.validation_percent)),
            referral_percent=("Referral rate, %", Number(0.1, 99, usual.referral_percent, decimals=1)),
            whole_population=("Sampling", Choice("", {"no": "Case-control", "yes": "A whole population"})),
            hindsight=("Panel’s baseline", Choice("", {"no": "Earlier samples", "yes": "As in the paper"})),
        )
        self.options.changed.connect(self.check)
        self.accepted.connect(lambda: self.confirmed.emit(self.proposal.ready))
        fields = {"Design": self.design, "Methods": self.methods, "Models": self.models, "Panels": self.panels}
        self.lay_out(fields | {"Baseline": self.baseline, "Subgroups": self.subgroups}, self.options, QWidget())

    def proposer(self, cohort: CohortChoice) -> Callable[[Progress], Proposal[Any]]:
        design = self.design.currentData()
        is_locked = design == "locked"
        for field, is_shown in ((self.models, is_locked), (self.methods, not is_locked), (self.panels, not is_locked)):
            self.show_row(field, is_shown)
        methods = [] if is_locked else [list(METHODS)[place] for place in self.methods.ticked()]
        own = [*OF_A_DESIGN[design], "referral_percent", "whole_population"]
        if any(METHODS[method].has_hindsight for method in methods):
            own.append("hindsight")
        self.options.offer([*own, *(option for method in methods for option in METHODS[method].options)])
        fit = self.options.given()
        given = {name: fit.pop(name) for name in own} | {
            "design": design,
            "methods": None if is_locked else methods,
            "panels": [] if is_locked else [names(panel, "+") for panel in names(self.panels.text())],
            "baseline": self.baseline.text(),
            "subgroups": names(self.subgroups.text()),
        }
        locked = [self._models[place] for place in self.models.ticked()] if is_locked else []
        return partial(propose_evaluation, cohort, given, fit, locked)
