"""What a method is given to fit, and what it gives back."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from engine.catalogue import Disease
from engine.cohort import Cohort
from engine.columns import Floats, Mask
from engine.datafiles import Data
from engine.errors import RefusalError
from engine.methods.priors import Prior

FEWEST_CASES = 5
FEWEST_CONTROLS = 10


class FitSettings(Data):
    """What is left out takes the method's own default."""

    method: str = "changepoint"
    markers: list[str] = []
    transform: Literal["log", "none"] = "log"
    disease: Disease | None = None
    seed: Annotated[int, Field(ge=0)] = 1
    chains: Annotated[int, Field(ge=1, le=32)] = 2
    iterations: Annotated[int, Field(ge=20, le=2_000_000)] | None = None  # of a chain, burn-in included
    burn_in: Annotated[int, Field(ge=0)] | None = None
    horizon_months: Annotated[float, Field(gt=0)] | None = None  # by default 12, or none if the disease is none
    anchor: Literal["sample", "diagnosis"] = "sample"  # what the years since a rise's onset are counted up to
    longest_rise: Annotated[float, Field(ge=0.05, le=30)] = 5.0
    learn_onset: bool = False
    priors: dict[str, Prior] = {}
    adapt: bool = False  # refit only the healthy side of another model

    @property
    def needs_outcomes(self) -> bool:
        return not self.adapt and self.method != "changepoint-pooled"

    def run_length(self, iterations: int, burn_in_share: float) -> tuple[int, int]:
        total = self.iterations or max(iterations, 2 * (self.burn_in or 0))
        burn_in = round(total * burn_in_share) if self.burn_in is None else self.burn_in
        if total - burn_in < 10:
            raise RefusalError(
                f"A burn-in of {burn_in:,} leaves too few of {total:,} iterations.", "Iterations include the burn-in."
            )
        return total, burn_in


@dataclass(frozen=True)
class Training:
    """A cohort with one label for each woman. A case's history ends at her last sample before diagnosis."""

    cohort: Cohort
    is_case: Mask
    is_control: Mask
    diagnosis_age: Floats  # NaN where it is not known
    base: bytes | None = None  # the parameters of a model to adapt

    def take(self, women: Mask) -> "Training":
        cohort = self.cohort.take(np.flatnonzero(women))
        return Training(cohort, self.is_case[women], self.is_control[women], self.diagnosis_age[women], self.base)

    def labelled(self) -> "Training":
        """The cases and controls, or a refusal if either are too few."""
        cases, controls = int(self.is_case.sum()), int(self.is_control.sum())
        if cases < FEWEST_CASES:
            raise RefusalError(
                f"There are too few cases to fit: {cases} can be used, and {FEWEST_CASES} is the least.",
                "Check the outcome column (case or control). With few cancers, adapt the starter model instead.",
            )
        if controls < FEWEST_CONTROLS:
            raise RefusalError(
                f"There are too few controls to fit: {controls} can be used, and {FEWEST_CONTROLS} is the least.",
                "Give healthy women the outcome control.",
            )
        return self.take(self.is_case | self.is_control)


@dataclass(frozen=True)
class Check:
    """A statistic of the cohort, beside its spread over cohorts simulated from the posterior."""

    name: str
    observed: float
    simulated: Floats


@dataclass(frozen=True)
class Fitted:
    parameters: dict[str, Any]  # as in a file of fixed parameters
    draws: dict[str, Floats]  # shaped (chain, draw), with the burn-in removed
    prior_draws: dict[str, Floats]
    priors: dict[str, Prior]
    iterations: int
    burn_in: int
    checks: list[Check] = field(default_factory=list)
