"""The parameter files of the two change-point models. docs/formats.md describes each key."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from engine.columns import Floats
from engine.datafiles import Data
from engine.methods.calibration import Calibration
from engine.methods.contract import Card

Moderate = Annotated[float, Field(ge=-1e6, le=1e6)]
Variance = Annotated[float, Field(ge=1e-12, le=1e12)]
RateVariance = Annotated[float, Field(ge=1e-3, le=9)]
Share = Annotated[float, Field(ge=0, le=1)]
Years = Annotated[float, Field(ge=0.05, le=30)]
MOST_MARKERS = 8


class NormalDuration(Data):
    """Years from the onset to the scored visit: normal, cut to [0, max]."""

    mean: Annotated[float, Field(ge=-30, le=30)]
    sd: Years
    max: Years

    def log_density(self, years: Floats) -> Floats:
        return -0.5 * ((years - self.mean) / self.sd) ** 2

    @property
    def shortest_scale(self) -> float:
        return self.sd / 3


class LogNormalDuration(Data):
    """Years from the onset to the scored visit: log-normal, cut at `max`."""

    log_mean: Annotated[float, Field(ge=-3, le=3)]
    log_sd: Annotated[float, Field(ge=0.2, le=2)]
    max: Years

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


class DefaultMarker(Data):
    postmenopausal: HealthyLevel
    premenopausal: HealthyLevel
    sigma2_theta: Variance
    noise: list[NoiseLevel] = Field(min_length=1, max_length=8)
    episodes: list[Episode] = Field(max_length=4)
    mu_gamma: Annotated[float, Field(ge=-15, le=15)]
    sigma2_gamma: RateVariance
    mu_I: Moderate  # noqa: N815

    @property
    def usual_noise(self) -> float:
        return max(self.noise, key=lambda level: level.weight).variance


class EpisodeCourse(Data):
    """An episode reaches a visit Δ years on with probability lasting + (1 − lasting) exp(−Δ / years)."""

    shared: Share = 0.8  # of the height's variance, between the episode's visits
    lasting: Annotated[float, Field(ge=0, lt=1)] = 0.1
    years: Years = 0.5


class DefaultParameters(Card):
    method: Literal["changepoint"]
    eta_I: Moderate  # noqa: N815
    spill: Share = 0  # the chance that a benign condition which lifts one marker lifts another
    duration: LogNormalDuration
    episode_course: EpisodeCourse
    markers: dict[str, DefaultMarker] = Field(min_length=1, max_length=MOST_MARKERS)
