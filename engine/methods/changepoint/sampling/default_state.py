"""The default model's unknowns, as its sampler holds them."""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask
from engine.methods.changepoint.sampling.rises import RisePrior, Whitened
from engine.methods.changepoint.sampling.series import Series
from engine.methods.changepoint.scoring.course import Course, Curve
from engine.methods.compiled import inline_kernel, kernel, record

# Episodes come in three fixed sizes, in units of the marker's usual noise, and only their rates are fitted. Left
# free, the sizes cannot be told from each other or from noise, and the rare huge ones are missed.
EPISODE_HEIGHTS = (4.5, 9.0, 16.0)
EPISODE_SDS = (2.0, 3.6, 7.5)
KINDS = len(EPISODE_HEIGHTS)
RATES = ("small_rate", "large_rate", "huge_rate")
NOISE_WEIGHTS = (1 / 6, 2 / 3, 1 / 6)  # Gauss-Hermite's, so that three levels stand for a log-normal spread
LEVELS, USUAL_LEVEL = len(NOISE_WEIGHTS), 1
REFERENCE_AGE, PREMENOPAUSAL_AGE = 60.0, 50.0
# Screening cohorts hold too few results days apart to teach these.
NEAR_MEMORY = 0.85  # the rest of her noise is the assay's
ARRIVAL = Curve(near=0.1, far=1.0, years=0.3)  # even a same-day sample can be wrong

LINE = ("mu_theta", "slope", "pre_shift", "pre_slope")
# The parameters that take random-walk steps come first in each record, so that a number names them.
NOISE_AND_RATES = ("sigma2", "log_noise_ratio", "log_pre_noise", *RATES)
COURSE = ("lasting", "log_episode_years", "log_fading_years", "episode_shared", "memory", "log_memory_years")
CASE_SIDE = ("mu_gamma", "sigma2_gamma", "rate_by_years", "mu_I")
SHARED_CASE_SIDE = ("eta_I", "mu_log_u", "sigma2_log_u")
MARKER = record(" ".join((*NOISE_AND_RATES, *LINE, "sigma2_theta", *CASE_SIDE)))
SHARED = record(" ".join(COURSE + SHARED_CASE_SIDE))


class Problem(NamedTuple):
    series: Series  # the chain's own, since it redraws the censored values
    gaps: Floats  # years since her result before, rounded to a few values. The last is infinite
    gap_of: Ints  # for each result, its place among those
    stands_out: Mask  # by marker and woman: her episodes are in enough doubt to be drawn at every iteration
    units: Floats  # of each marker's episodes
    priors: Array  # MARKER, shaped (marker, 2)
    shared_priors: Array


class Walk(NamedTuple):
    """The leading fields of a record of parameters, seen as plain numbers."""

    values: Floats
    priors: Floats  # shaped (2, field)
    families: Ints  # of the priors
    steps: Floats


class State(NamedTuple):
    markers: Array  # MARKER
    shared: Array  # SHARED
    rises: Array  # RISE, by marker and case
    levels: Ints  # of noise, by marker and woman
    baselines: Floats
    paths: Ints  # for each result, how she came to it from the one before
    data: Whitened
    clock: Ints  # iterations so far


@inline_kernel
def healthy_mean(own: Any, series: Series, visit: int) -> float:
    mean = own.mu_theta + own.slope * (series.age[visit] - REFERENCE_AGE)
    if series.premenopausal[visit]:
        mean += own.pre_shift + own.pre_slope * (series.age[visit] - PREMENOPAUSAL_AGE)
    return float(mean)


@inline_kernel
def noise_variance(own: Any, level: int, premenopausal: int) -> float:
    return float(own.sigma2 * math.exp((level - USUAL_LEVEL) * own.log_noise_ratio + premenopausal * own.log_pre_noise))


@kernel
def course_of(own: Any, shared: Any, unit: float, space: Floats) -> Course:
    """`space` is shaped (3, KINDS), and holds the course's arrays."""
    odds, heights, variances = space[0], space[1], space[2]
    for kind, rate in enumerate((own.small_rate, own.large_rate, own.huge_rate)):
        odds[kind] = rate / (1 - rate)
        heights[kind], variances[kind] = unit * EPISODE_HEIGHTS[kind], (unit * EPISODE_SDS[kind]) ** 2
    return Course(
        Curve(NEAR_MEMORY, shared.memory, math.exp(shared.log_memory_years)),
        ARRIVAL,
        Curve(1.0, shared.lasting, math.exp(shared.log_episode_years)),
        Curve(1.0, 0.0, math.exp(shared.log_fading_years)),
        odds,
        heights,
        variances,
        shared.episode_shared,
        False,
    )


@kernel
def rise_prior(own: Any, shared: Any) -> RisePrior:
    return RisePrior(own.mu_gamma, own.sigma2_gamma, own.rate_by_years, shared.mu_log_u, shared.sigma2_log_u, np.inf)
