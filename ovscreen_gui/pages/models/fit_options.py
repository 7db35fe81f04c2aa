"""The settings of a fit, as a form that shows those which the chosen methods use."""

from collections.abc import Collection
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QWidget

from engine.core.formatting import names
from ovscreen_gui.widgets.builders import Choice, label

FIELD_HEIGHT, CAPTION_WIDTH = 30, 110
ALWAYS = ("transform", "disease", "horizon_months", "seed")
STACKS = {"bma": "Bayesian model averaging", "mean": "Mean", "geometric": "Geometric mean", "maximum": "Maximum"}
TIME_GROUPS = {"joined": "Joined", "two-layers": "Single, in two layers", "three-layers": "Single, in three layers"}
RESAMPLINGS = {"oversample": "Over-sampled", "smote": "Filled out by SMOTE", "none": "Left as it is"}
DISEASES = {"": "From the markers", "ovarian": "Ovarian", "pancreatic": "Pancreatic", "none": "None: a score only"}


class Number(QDoubleSpinBox):
    """With `when_least`, its least value reads as that, and means that the default is wanted."""

    def __init__(self, least: float, most: float, value: float, when_least: str = "", decimals: int = 0) -> None:
        super().__init__(decimals=decimals, singleStep=10**-decimals)
        self.setKeyboardTracking(False)
        self.setRange(least, most)
        self.setValue(value)
        self.setSpecialValueText(when_least)

    def chosen(self) -> float | None:
        return None if self.specialValueText() and self.value() == self.minimum() else self.value()


class FitOptions(QWidget):
    changed = Signal()

    def __init__(self, **others: tuple[str, Number | Choice]) -> None:
        """`others` are fields of the owner's, which come first."""
        super().__init__()
        self.fields: dict[str, Number | Choice] = {}
        self._captions: dict[str, QWidget] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(12)
        for side in (0, 2):
            self._grid.setColumnMinimumWidth(side, CAPTION_WIDTH)
            self._grid.setColumnStretch(side + 1, 1)
        searches = {"no": "As set here", "yes": "The papers’ full search (slow)"}
        for name, (caption, field) in {
            **others,
            "transform": ("Values", Choice("", {"log": "Concentrations", "none": "Already on a log scale"})),
            "disease": ("Disease", Choice("", DISEASES)),
            "horizon_months": ("Horizon, months", Number(0, 240, 0, "Default")),
            "seed": ("Seed", Number(0, 2**31 - 1, 1)),
            "chains": ("Chains", Number(1, 16, 2)),
            "iterations": ("Iterations", Number(0, 2_000_000, 0, "Until converged")),
            "units": ("Hidden units", Number(0, 128, 0, "Default")),
            "dropout": ("Dropout", Number(-0.01, 0.9, -0.01, "Default", decimals=2)),
            "epochs": ("Epochs", Number(0, 2000, 0, "Default")),
            "search": ("Network tuning", Choice("", searches)),
            "as_published": ("LSTM", Choice("", {"no": "With OvScreen’s safeguards", "yes": "Exactly as published"})),
            "coefficients": ("Coefficients", Choice("", {"refit": "Refit to this cohort", "published": "Russell’s"})),
            "cutoffs": ("First cut-off", Number(0, 1e6, 0, "Default", decimals=1)),
            "stack": ("Stack", Choice("", STACKS)),
            "time_groups": ("Time groups", Choice("", TIME_GROUPS)),
            "resampling": ("The rarer side", Choice("", RESAMPLINGS)),
            "features": ("Features", Number(0, 2000, 0, "By cross-validation")),
            "serial": (
                "Serial scores",
                Choice("", {"": "None", "peb": "peb", "lstm": "lstm", "peb,mmt,lstm": "peb, mmt and lstm"}),
            ),
        }.items():
            self.fields[name], self._captions[name] = field, label(caption)
            field.setAccessibleName(caption)
            field.setFixedHeight(FIELD_HEIGHT)
            (field.activated if isinstance(field, Choice) else field.valueChanged).connect(self.changed)
            for part in (self._captions[name], field):
                part.setParent(self)
        self.offer(())

    def offer(self, options: Collection[str]) -> None:
        self._offered = [name for name in self.fields if name in (*ALWAYS, *options)]
        for name, field in self.fields.items():
            for side, part in enumerate((self._captions[name], field)):
                self._grid.removeWidget(part)
                part.setVisible(name in self._offered)
                if name in self._offered:
                    line, pair = divmod(self._offered.index(name), 2)
                    self._grid.addWidget(part, line, 2 * pair + side)

    def given(self) -> dict[str, Any]:
        """None where the default is wanted."""
        fields = ((name, self.fields[name]) for name in self._offered)
        given = {name: (f.currentData() or None) if isinstance(f, Choice) else f.chosen() for name, f in fields}
        cutoffs = {"": given["cutoffs"]} if given.get("cutoffs") else None
        return given | {"cutoffs": cutoffs, "serial": names(str(given.get("serial") or ""))}
