"""What a model offers to the rest of OvScreen. It knows nothing of storage, thresholds or Qt."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, Protocol, TypeVar

import numpy as np
from pydantic import Field, PositiveFloat

from engine.core.columns import Floats, Mask
from engine.core.datafiles import Data
from engine.core.progress import Progress, silent
from engine.domain.cohort import Cohort
from engine.domain.disease import StoredDisease
from engine.domain.own_categories import OwnCategories


class Recalibration(Data):
    """Its ln likelihood ratios become intercept + slope × what they were."""

    intercept: Annotated[float, Field(ge=-30, le=30)]
    slope: Annotated[float, Field(gt=0, le=100)] = 1
    level: PositiveFloat = 1  # the incidence that it was set to, as a multiple of the tables'


class Allowance(Data):
    """Before the menopause a marker's median is `level` times this one, and its logarithm spreads that much wider."""

    median: PositiveFloat
    level: PositiveFloat
    spread: Annotated[float, Field(ge=1, le=5)]


class Card(Data):
    """What every model file says about itself. Each method extends it with its parameters."""

    makes_own_allowance: ClassVar[bool] = False  # for the menopause, so it is shown her results as they are

    method: str
    name: str = "Fixed parameters"
    trained_on: str = "Its parameters were entered from a file that does not say where they came from."
    simulated: bool = False
    postmenopausal_only: bool = False  # it has learned nothing of the higher, less steady results before the menopause
    before_menopause: dict[str, Allowance] = {}  # so these markers are allowed for in advance
    disease: StoredDisease | None = None  # by default, that of its markers
    transform: Literal["log", "none"] = "log"
    highest: dict[str, float] = {}  # with no transform, each marker's highest value in the fit
    categories: OwnCategories | None = None
    falling: dict[str, float] = {}  # the markers that fall in disease, each with the value that it is mirrored about
    recalibration: Recalibration | None = None

    def overstates_before_menopause(self, markers: Iterable[str]) -> bool:
        return self.postmenopausal_only and not set(markers) <= set(self.before_menopause)

    @property
    def incidence_level(self) -> float:
        """Give the incidence that its risks are set to, as a multiple of the tables'."""
        return self.recalibration.level if self.recalibration else 1


Parameters = TypeVar("Parameters", bound=Data)


@dataclass(frozen=True)
class Stored:
    """A model as its file holds it."""

    parameters: bytes  # JSON
    source: str
    graphs: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """The same for two files that score alike, whatever they call the model."""
        own = {key: value for key, value in json.loads(self.parameters).items() if key not in ("name", "trained_on")}
        parts = [json.dumps(own, sort_keys=True).encode(), *(self.graphs[name] for name in sorted(self.graphs))]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:16]

    def parse(self, shape: type[Parameters]) -> Parameters:
        return shape.parse(self.parameters, self.source)


@dataclass(frozen=True)
class FittedRise:
    onset: tuple[float, float, float]  # her age: the 10th, 50th and 90th percentiles
    ages: Floats
    values: Floats


@dataclass(frozen=True)
class MarkerFit:
    """How a model sees one marker in one woman at her last visit, in the marker's own units."""

    log_factor: float  # its evidence of a rise; above 0 is for one
    baseline: Floats  # at each of her visits
    low: Floats  # 95% of her healthy results fall between `low` and `high`
    high: Floats
    is_own: bool  # otherwise the baseline rests mostly on other women of her age
    rise: FittedRise | None


class Model(Protocol):
    @property
    def card(self) -> Card: ...

    @property
    def markers(self) -> tuple[str, ...]: ...

    @property
    def description(self) -> str:
        """The method in a sentence or two, for a report."""

    def score(self, cohort: Cohort, wanted: Mask, progress: Progress = silent, threads: int | None = None) -> Floats:
        """Higher is more suspicious. At each wanted visit, from it and her earlier ones; NaN elsewhere."""

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        """The ln likelihood ratio of cancer that each score stands for, that many years after her visit before.

        An interval is NaN at her first visit. Without any, the visits count as routine.
        """

    def explain(self, woman: Cohort) -> dict[str, MarkerFit]:
        """A fit for each marker that she has results for."""


def gives_risk(model: Model) -> bool:
    """One that was fitted without cases has nothing to calibrate its score on."""
    return not np.isnan(model.log_factor(np.zeros(1))[0])


def gives_category(model: Model) -> bool:
    return gives_risk(model) or model.card.categories is not None
