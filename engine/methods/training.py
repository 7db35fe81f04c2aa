"""What a method is given to fit, and what it gives back."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field

from engine.core.columns import Floats, Ints, Mask
from engine.core.datafiles import Data, ReadableTable
from engine.core.errors import RefusalError
from engine.core.options import Option
from engine.domain.catalogue import Catalogue
from engine.domain.cohort import Cohort
from engine.domain.disease import Disease, StoredDisease, bundled_diseases, disease_named, no_disease
from engine.methods.contract import Stored

FEWEST_TESTED = 2  # cases, and controls
FEWEST_CASES = 5
FEWEST_CONTROLS = 10
OF_EACH_WOMAN = ("is_case", "is_control", "diagnosis_age", "risk_group")
DEFAULT_METHOD = "changepoint"
Search = Annotated[  # the networks and the ensemble share this option
    bool,
    Option(
        "Run the papers' full cross-validated search.",
        caption="Tuning",
        choices={"no": "As set here", "yes": "The papers’ full search (slow)"},
    ),
]


class FitSettings(Data):
    """What every fit is told. A method's own settings are a subclass, and other methods' ride along as extras."""

    model_config = ConfigDict(extra="allow")
    can_adapt: ClassVar[bool] = False
    learns_from_everyone: ClassVar[bool] = False  # otherwise from the healthy, and from the cases apart

    method: str = DEFAULT_METHOD
    markers: list[str] = []
    transform: Annotated[
        Literal["log", "none"],
        Option(
            "none for values already on a log scale.",
            caption="Values",
            choices={"log": "Concentrations", "none": "Already on a log scale"},
        ),
    ] = "log"
    disease: Annotated[
        StoredDisease | None,
        Option(
            f"{', '.join(bundled_diseases())} or a disease file. With none, the model gives a score and no risk.",
            metavar="NAME|FILE",
            unset="from the markers",
            caption="Disease",
            read=disease_named,
        ),
    ] = None
    horizon_months: Annotated[
        float | None,
        Field(gt=0),
        Option(
            "From a case's last sample to diagnosis. With no disease there is no limit.",
            name="horizon",
            metavar="MONTHS",
            unset="12",
            caption="Horizon, months",
        ),
    ] = None
    seed: Annotated[int, Field(ge=0), Option(caption="Seed")] = 1
    adapt: bool = False  # refit only the healthy side of another model
    with_age: bool = False  # age was named among the markers
    falling: Annotated[
        list[str], Option("Markers that fall in disease.", metavar="A,B", unset="those that are seen to")
    ] = []

    @classmethod
    def of(cls, settings: "FitSettings") -> Self:
        """The same settings, checked and completed as this method's."""
        return cls.model_validate(dict(settings))

    @classmethod
    def options(cls) -> tuple[str, ...]:
        """The names of this method's own settings."""
        return tuple(name for name in cls.model_fields if name not in FitSettings.model_fields)

    @property
    def settled_disease(self) -> Disease:
        return self.disease or no_disease()

    @property
    def needs_outcomes(self) -> bool:
        """A method that does not learns from healthy women or from everyone, and uses any cases only to calibrate."""
        return not self.adapt

    def for_markers(self, markers: Sequence[str], catalogue: Catalogue) -> dict[str, Any]:
        """Any of its own settings that name markers, with the names spelt as in the cohort."""
        return {}

    def mirrored(self, mirror: Callable[[str, float], float]) -> Self:
        """With any of its own settings that are a marker's results as `mirror` gives them."""
        return self


def fewest_labelled(is_to_fit: bool) -> tuple[int, int]:
    """Give the cases and the controls that it takes to fit a model, or else to test one."""
    return FEWEST_CASES if is_to_fit else FEWEST_TESTED, FEWEST_CONTROLS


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

    def labelled(self, is_to_fit: bool = True) -> "Training":
        """The cases and controls, or a refusal if either are too few to fit a model, or else to test one."""
        (fewest_cases, fewest_controls), task = fewest_labelled(is_to_fit), "fit" if is_to_fit else "test on"
        cases, controls = int(self.is_case.sum()), int(self.is_control.sum())
        if cases < fewest_cases:
            instead = " With few cancers, adapt the starter model instead." if is_to_fit else ""
            raise RefusalError(
                f"There are too few cases to {task}: {cases} can be used, and {fewest_cases} is the least.",
                f"Check the outcome column (case or control).{instead}",
            )
        if controls < fewest_controls:
            raise RefusalError(
                f"There are too few controls to {task}: {controls} can be used, and {fewest_controls} is the least.",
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
    findings: list[ReadableTable] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # in each epoch
    held_out: Floats | None = None  # each visit's score from a model that did not see her outcome

    def stored(self, settings: FitSettings) -> Stored:
        card = {"method": settings.method, "transform": settings.transform}
        return Stored(json.dumps(card | self.parameters).encode(), "The fit", self.graphs)
