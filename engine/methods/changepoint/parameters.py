"""The parameter files of the published models, and of default ones of formats 1 and 2 (docs/formats.md)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from engine.core.columns import Floats
from engine.core.datafiles import Data
from engine.methods.calibration import Calibration
from engine.methods.changepoint.corrections import Corrections
from engine.methods.contract import Card

Moderate = Annotated[float, Field(ge=-1e6, le=1e6)]
Variance = Annotated[float, Field(ge=1e-12, le=1e12)]
RateVariance = Annotated[float, Field(ge=1e-3, le=9)]
Share = Annotated[float, Field(ge=0, le=1)]
Years = Annotated[float, Field(ge=0.05, le=30)]
MOST_MARKERS = 8
HIGHEST_MEMORY = 0.99


class NormalDuration(Data):
    """Years from the onset to the scored visit: normal, cut to [0, max]."""

    mean: Annotated[float, Field(ge=-30, le=30)]
    sd: Years
    max: Years

    @property
    def counted_to(self) -> Literal["visit"]:
        return "visit"

    def log_density(self, years: Floats) -> Floats:
        return -0.5 * ((years - self.mean) / self.sd) ** 2

    @property
    def shortest_scale(self) -> float:
        return self.sd / 3


class LogNormalDuration(Data):
    """Years from the onset to the scored visit, or to the visit that opened its round: log-normal, cut at `max`."""

    log_mean: Annotated[float, Field(ge=-3, le=3)]
    log_sd: Annotated[float, Field(ge=0.2, le=2)]
    max: Years
    counted_to: Literal["visit", "round"] = "visit"

    def log_density(self, years: Floats) -> Floats:
        log_years = np.log(np.maximum(years, 1e-9))
        return np.asarray(-0.5 * ((log_years - self.log_mean) / self.log_sd) ** 2 - log_years)

    @property
    def shortest_scale(self) -> float:
        return float(np.exp(self.log_mean - 2 * self.log_sd) * self.log_sd)


class PublishedMarker(Data):
    mu_theta: Moderate
    sigma2_theta: Variance
    sigma2: Variance
    mu_gamma: Annotated[float, Field(ge=-15, le=15)]
    sigma2_gamma: RateVariance
    tau: NormalDuration | None = None  # if it has its own


class PublishedParameters(Card):
    method: Literal["changepoint-published"]
    mu_I: Moderate  # noqa: N815
    eta_I: Moderate  # noqa: N815
    tau: NormalDuration
    markers: dict[str, PublishedMarker] = Field(min_length=1, max_length=MOST_MARKERS)


class PooledMarker(PublishedMarker):
    pi: Annotated[float, Field(gt=0, lt=1)]  # the share of women in whom it rises


class PooledParameters(Card):
    method: Literal["changepoint-pooled"]
    tau: NormalDuration
    calibration: Calibration | None = None
    markers: dict[str, PooledMarker] = Field(min_length=1, max_length=MOST_MARKERS)


class HealthyLevel(Data):
    mean: Moderate
    at_age: float = 60
    slope: Moderate = 0
    noise_scale: Annotated[float, Field(ge=0.01, le=100)] = 1


class NoiseLevel(Data):
    weight: Annotated[float, Field(gt=0)]
    variance: Variance


class Episode(Data):
    odds: Annotated[float, Field(ge=1e-9, le=1)]
    height: Moderate
    variance: Variance


class EarlierMarker(Data):
    postmenopausal: HealthyLevel
    premenopausal: HealthyLevel
    sigma2_theta: Variance
    noise: list[NoiseLevel] = Field(min_length=1, max_length=8)
    episodes: list[Episode] = Field(max_length=4)
    mu_gamma: Annotated[float, Field(ge=-15, le=15)]
    sigma2_gamma: RateVariance
    rate_by_years: Annotated[float, Field(ge=-3, le=3)] = 0  # the slope of ln rate on ln years since the onset
    mu_I: Moderate  # noqa: N815
    least_climb: Annotated[float, Field(ge=0, le=1e6)] = 0  # of ln Bayes factor, for each unit of a raised result

    @property
    def usual_noise(self) -> float:
        return max(self.noise, key=lambda level: level.weight).variance


class Decay(Data):
    """After a gap of Δ years it is far + (near − far) exp(−Δ / years)."""

    near: Share
    far: Share
    years: Annotated[float, Field(ge=0.001, le=30)] = 1


class EpisodeCourse(Data):
    """An episode holds until a visit Δ years on with probability lasting + (1 − lasting) exp(−Δ / years)."""

    shared: Share = 0.8  # of the height's variance, between the episode's visits
    lasting: Annotated[float, Field(ge=0, lt=1)] = 0.1
    years: Years = 0.5
    steady: bool = True  # its visits scatter about one height. Otherwise each is a step from the one before
    fading: Decay = Decay(near=0, far=0)  # the chance that one which has not held is fading, and not yet over
    arrival: Decay = Decay(near=1, far=1)  # the factor on the odds of a new one


class EarlierParameters(Card):
    """Each default leaves out something that model format 1 did not have."""

    method: Literal["changepoint"]
    eta_I: Moderate  # noqa: N815
    spill: Share = 0  # the chance that a benign condition which lifts one marker lifts another
    duration: LogNormalDuration
    memory: Decay = Decay(near=0, far=0)  # the correlation of her noise with that of her visit before
    episode_course: EpisodeCourse
    corrections: Corrections | None = None
    lead_corrections: Corrections | None = None  # in their place, for a woman who has only the first marker
    markers: dict[str, EarlierMarker] = Field(min_length=1, max_length=MOST_MARKERS)

    @field_validator("memory")
    @classmethod
    def _leaves_some_noise(cls, memory: Decay) -> Decay:
        if max(memory.near, memory.far) > HIGHEST_MEMORY:
            raise ValueError(f"a correlation cannot be above {HIGHEST_MEMORY}")
        return memory

    @property
    def is_format_1(self) -> bool:
        """Whether its rises are those of that format."""
        return self.duration.counted_to == "visit"
