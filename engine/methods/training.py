"""What a method is given to fit, and what it gives back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from engine.catalogue import Disease
from engine.cohort import Cohort
from engine.columns import Floats, Ints, Mask
from engine.datafiles import Data, Finding
from engine.errors import RefusalError
from engine.methods.contract import Stored
from engine.methods.priors import Prior

FEWEST_CASES = 5
FEWEST_CONTROLS = 10
OF_EACH_WOMAN = ("is_case", "is_control", "diagnosis_age", "risk_group")
Serial = Literal["peb", "mmt", "lstm", "rnn"]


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
    units: Annotated[int, Field(ge=1, le=128)] | None = None
    dropout: Annotated[float, Field(ge=0, le=0.9)] | None = None
    epochs: Annotated[int, Field(ge=1, le=2000)] | None = None
    batch: Annotated[int, Field(ge=2, le=256)] | None = None
    search: bool = False  # the papers' full cross-validated search
    cutoffs: dict[str, float] = {}
    coefficients: Literal["refit", "published"] = "refit"
    stack: Literal["bma", "mean", "geometric", "maximum"] = "bma"
    time_groups: Literal["joined", "two-layers", "three-layers"] = "joined"
    features: Annotated[int, Field(ge=1)] | None = None  # for each learner; by default chosen by cross-validation
    serial: list[Serial] = []  # methods whose scores join the stack
    with_age: bool = False  # age was named among the markers

    @property
    def needs_outcomes(self) -> bool:
        """The others learn from healthy women or from everyone, and use any cases only to calibrate."""
        return not (
            self.adapt or self.method in ("changepoint-pooled", "peb", "cutoff") or self.coefficients == "published"
        )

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
    risk_group: Ints  # a number for each. Groups differ in incidence, and in how often they are screened
    base: bytes | None = None  # the parameters of a model to adapt
    examine: bool = True  # also work out what only a reader of the model needs

    @property
    def is_healthy(self) -> Mask:
        """The controls or, in a cohort that names too few, all who are not cases."""
        return self.is_control if self.is_control.sum() >= FEWEST_CONTROLS else ~self.is_case

    @property
    def has_outcomes(self) -> bool:
        return bool(self.is_case.sum() >= FEWEST_CASES and self.is_control.sum() >= FEWEST_CONTROLS)

    def take(self, women: Mask) -> "Training":
        own: dict[str, Any] = {name: getattr(self, name)[women] for name in OF_EACH_WOMAN}
        return replace(self, cohort=self.cohort.take(np.flatnonzero(women)), **own)

    def folds(self, count: int, seed: Sequence[int]) -> Ints:
        """A fold for each woman, with cases and controls dealt evenly."""
        shuffled = np.random.default_rng(seed).permutation(len(self.is_case))
        order = shuffled[np.lexsort((self.is_control[shuffled], self.is_case[shuffled]))]
        return np.argsort(order) % count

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
    settings: dict[str, Any] = field(default_factory=dict)  # the defaults that the method filled in
    graphs: dict[str, bytes] = field(default_factory=dict)
    draws: dict[str, Floats] = field(default_factory=dict)  # shaped (chain, draw), with the burn-in removed
    prior_draws: dict[str, Floats] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # in each epoch
    held_out: Floats | None = None  # each visit's score from a model that did not see her outcome

    def stored(self, settings: FitSettings) -> Stored:
        card = {"method": settings.method, "transform": settings.transform}
        return Stored(json.dumps(card | self.parameters).encode(), "The fit", self.graphs)
