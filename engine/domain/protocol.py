"""The risks at which each category starts, and what each one asks for."""

from enum import IntEnum
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from engine.core.columns import Floats, Ints, known
from engine.core.datafiles import Data
from engine.core.errors import RefusalError
from engine.domain.critical_rules import CriticalRules
from engine.domain.own_categories import OwnCategories

CARRIERS_PROTOCOL = "carriers"


class Category(IntEnum):
    NONE = 0
    NORMAL = 1
    INTERMEDIATE = 2
    ELEVATED = 3
    SEVERE = 4

    @property
    def word(self) -> str:
        return self.name.title() if self else ""


def risk_from(log_factor: Floats, prior: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(log_factor, -600, 600)) * (1 - prior) / prior)


def log_factor_from(risk: Floats, prior: Floats) -> Floats:
    risk = np.clip(risk, 1e-300, 1 - 1e-16)
    return np.asarray(np.log(risk / (1 - risk) * (1 - prior) / prior))


class Step(Data):
    action: str = Field(min_length=1)
    months: Annotated[int, Field(ge=0, le=120)] = 0
    weeks: Annotated[int, Field(ge=0, le=520)] = 0

    @property
    def days(self) -> float:
        """Roughly, to tell which of two steps is the sooner."""
        return self.months * 30.5 + self.weeks * 7

    def due(self, day: Floats) -> Floats:
        """Calendar months on from the sample, to the month's last day if it is shorter."""
        date = np.nan_to_num(day).astype("datetime64[D]")
        month = date.astype("datetime64[M]")
        moved = (month + self.months).astype("datetime64[D]") + (date - month.astype("datetime64[D]"))
        last = (month + self.months + 1).astype("datetime64[D]") - 1
        return np.where(known(day), np.minimum(moved, last).astype(float) + 7 * self.weeks, np.nan)

    def due_after(self, day: float) -> float:
        return float(self.due(np.array([day]))[0])


class FlaggedStep(Step):
    one_in: Annotated[float, Field(gt=1)] | None = None
    times_prior: PositiveFloat | None = None  # or this many times her prior odds, if that is lower

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if not (self.one_in or self.times_prior):
            raise ValueError("a category needs one_in or times_prior")
        return self

    def threshold(self, prior: Floats, incidence_level: float = 1) -> Floats:
        """Give the risk at which it starts. A recalibrated model has moved her prior odds by `incidence_level`."""
        highest = 1 / (self.one_in or 1)
        if self.times_prior is None:
            return np.full(len(prior), highest)
        odds = self.times_prior * incidence_level * prior / (1 - prior)
        return np.minimum(odds / (1 + odds), highest)


ORDERED_INTERVALS = "Normal needs an interval, and no category may wait longer than the one below it"
ASSESS_NOW = Step(action="Clinical assessment now")


class OwnModel(Data):
    """The one model whose risks a protocol's cut-offs were set on."""

    name: str
    digest: str


class Protocol(Data):
    name: str = Field(min_length=1)
    source: str = ""
    model: OwnModel | None = Field(default=None, exclude_if=lambda model: model is None)
    risk_group: str = Field(default="", exclude_if=lambda group: not group)  # of the carriers it was planned for
    by_score: bool = False  # its cut-offs are the predictive values of a model's own categories, not risks
    normal: Step
    intermediate: FlaggedStep
    elevated: FlaggedStep
    severe: FlaggedStep | None = None
    intermediates_running: Annotated[int, Field(ge=2)] | None = None  # this many are managed as Elevated
    critical: CriticalRules = CriticalRules()  # where it differs from its disease

    @model_validator(mode="after")
    def _rises(self) -> Self:
        steps = self.flagged.values()
        multiples = [step.times_prior for step in steps if step.times_prior]
        if any(np.diff([step.one_in for step in steps if step.one_in]) >= 0) or any(np.diff(multiples) <= 0):
            raise ValueError("each category must start at a higher risk than the one before")
        return self

    def suits(self, digest: str) -> bool:
        return self.model is None or self.model.digest == digest

    def check_model(self, digest: str, advice: str) -> None:
        if self.model and not self.suits(digest):
            raise RefusalError(
                f"The cut-offs of the protocol {self.name} were set for the model “{self.model.name}”, and would be "
                "wrong for another.",
                advice,
            )

    @property
    def flagged(self) -> dict[Category, FlaggedStep]:
        steps = {Category.INTERMEDIATE: self.intermediate, Category.ELEVATED: self.elevated}
        return steps | ({Category.SEVERE: self.severe} if self.severe else {})

    @property
    def steps(self) -> dict[Category, Step]:
        """A critical result is Severe even where no risk is."""
        return {Category.NORMAL: self.normal, **self.flagged, Category.SEVERE: self.severe or ASSESS_NOW}

    @property
    def has_ordered_intervals(self) -> bool:
        intervals = [step.days for step in self.steps.values()]
        return intervals[0] > 0 and intervals == sorted(intervals, reverse=True)

    def no_milder_than(self, other: "Protocol") -> "Protocol":
        """With the other's step wherever that is the sooner, and its critical rules wherever they are the stricter."""
        sooner = {
            level.name.lower(): step.model_copy(update=other.steps[level].model_dump(include=set(Step.model_fields)))
            for level, step in {Category.NORMAL: self.normal, **self.flagged}.items()
            if other.steps[level].days < step.days
        }
        return self.model_copy(update=sooner | {"critical": self.critical.no_milder_than(other.critical)})

    def categories(
        self, values: Floats, prior: Floats, own: OwnCategories | None = None, incidence_level: float = 1
    ) -> Ints:
        """From risks or, with a model's `own` categories, from its scores. None where there is nothing to go on."""
        category = known(values + prior) * np.int64(Category.NORMAL)
        for level, step in self.flagged.items():
            start = step.threshold(prior, incidence_level)
            if own:
                start = own.start(level.name.lower(), start / (1 - start) * (1 - prior) / prior)
            category[known(prior) & (values >= start)] = level
        return category


# For a disease that no trial has given cut-offs. A calibrated model takes at most 1 in k of the healthy to k times
# their prior odds, and usually far fewer.
PRIOR_MULTIPLES = Protocol(
    name="prior-multiples",
    source="OvScreen's own multiples of the prior, as no source gives cut-offs; no trial has tested them",
    normal=Step(action="Routine screening in 12 months", months=12),
    intermediate=FlaggedStep(times_prior=3, action="Repeat the blood test in 3 months", months=3),
    elevated=FlaggedStep(times_prior=20, action="Repeat the blood test, with a {scan}, within 6 weeks", weeks=6),
    severe=FlaggedStep(one_in=5, times_prior=500, action=ASSESS_NOW.action),
    intermediates_running=3,
)
