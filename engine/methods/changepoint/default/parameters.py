"""The parameter file of the default model. Its keys are the names of the priors and draws (docs/fitting.md)."""

from typing import Annotated, Literal

from pydantic import Field

from engine.core.datafiles import Data
from engine.methods.changepoint.parameters import MOST_MARKERS, Moderate, Share, Variance, Years
from engine.methods.contract import Card

Logarithm = Annotated[float, Field(ge=-30, le=30)]
Chance = Annotated[float, Field(gt=0, lt=1)]


class DefaultMarker(Data):
    # Her noise
    sigma2: Variance
    log_noise_ratio: Logarithm
    log_pre_noise: Logarithm
    memory: Chance
    log_memory_years: Logarithm
    # Benign episodes
    small_rate: Chance
    large_rate: Chance
    huge_rate: Chance
    log_pre_episodes: Logarithm
    log_episode_years: Logarithm
    # A rise
    mu_gamma: Logarithm
    sigma2_gamma: Variance
    mu_growth: Logarithm
    mu_I: Moderate  # noqa: N815
    # Her baseline
    mu_theta: Moderate
    slope: Moderate
    pre_shift: Moderate
    pre_slope: Moderate
    sigma2_theta: Variance
    unit: Annotated[float, Field(ge=1e-6, le=1e6)]  # of the ladder of jumps: the marker's usual noise, as an SD
    # A fit cannot tell results this little astray from her noise, and a cohort has too few long episodes to count.
    low_rate: Chance = 0.0005
    slight_rate: Chance = 0.002
    lasting: Chance = 0.1
    # How long rises last. A fit cannot learn this, because screening itself cuts its cases' rises short.
    onset_years: Years = 0.8
    prevalence: Annotated[float, Field(gt=0, le=30)] = 1.4  # of rises at a first visit, in years of incidence
    rise_years: Years = 1.0


NOT_FITTED = {name: field.default for name, field in DefaultMarker.model_fields.items() if not field.is_required()}


class DefaultParameters(Card):
    method: Literal["changepoint"]
    eta_I: Moderate  # noqa: N815
    spill: Share = 0  # the chance that a benign condition which lifts one marker lifts another
    markers: dict[str, DefaultMarker] = Field(min_length=1, max_length=MOST_MARKERS)
