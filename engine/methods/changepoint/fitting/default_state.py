"""The default model's unknowns, as its sampler holds them."""

from typing import NamedTuple

from engine.columns import Array, Floats, Ints
from engine.methods.changepoint.fitting.series import Series
from engine.methods.compiled import record

LINE = ("mu_theta", "slope", "pre_shift", "pre_slope")
HEALTHY_SIDE = (
    *LINE,
    *("log_pre_noise", "sigma2_theta", "sigma2", "log_noise_ratio"),
    *("small_rate", "small_height", "small_variance", "large_rate", "large_height", "large_variance"),
)
CASE_SIDE = ("mu_gamma", "sigma2_gamma", "mu_I")
COURSE = ("lasting", "log_episode_years")
SHARED_CASE_SIDE = ("eta_I", "mu_log_u", "sigma2_log_u")
MARKER = record(" ".join(HEALTHY_SIDE + CASE_SIDE))
SHARED = record(" ".join(COURSE + SHARED_CASE_SIDE))

NOISE_WEIGHTS = (1 / 6, 2 / 3, 1 / 6)  # Gauss-Hermite's, so that three levels stand for a log-normal spread
SHARED_SHARE = 0.8  # of an episode's variance, between its visits
REFERENCE_AGE, PREMENOPAUSAL_AGE = 60.0, 50.0


class Problem(NamedTuple):
    series: Series
    windows: Ints  # by marker and woman: the first and stop of the visits whose episodes are drawn at every iteration
    priors: Array  # MARKER, shaped (marker, 2)
    shared_priors: Array


class State(NamedTuple):
    markers: Array
    shared: Array
    rises: Array
    visits: Array  # VISIT
    levels: Ints  # of noise, by marker and woman
    baselines: Floats
    clock: Ints  # iterations so far


class Sums(NamedTuple):
    """What the parameters of noise and episodes depend on, for each marker."""

    counts: Floats  # of results, by noise level, menopause and kind of episode (none last)
    squares: Floats
    heights: Floats  # by kind of episode: their number, sum and squares
    gaps: Floats  # years from a visit in an episode to the next; negative if the episode ended
