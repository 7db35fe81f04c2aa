"""The default model's unknowns, as its sampler holds them."""

from typing import NamedTuple

from engine.columns import Array, Floats, Ints
from engine.methods.changepoint.fitting.rises import Weighted
from engine.methods.changepoint.fitting.series import Series
from engine.methods.compiled import record

LINE = ("mu_theta", "slope", "pre_shift", "pre_slope")
# Episodes come in three fixed sizes, in units of the marker's usual noise, and only their rates are fitted. Left
# free, the sizes cannot be told from each other or from noise, and the rare huge ones are missed.
EPISODE_HEIGHTS = (5.0, 11.0, 25.0)
EPISODE_SDS = (2.8, 5.0, 12.0)
RATES = ("small_rate", "large_rate", "huge_rate")  # each is the chance at a visit where no larger one starts
HEALTHY_SIDE = (
    *LINE,
    *("log_pre_noise", "sigma2_theta", "sigma2", "log_noise_ratio"),
    *RATES,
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
    units: Floats  # of each marker's episodes
    priors: Array  # MARKER, shaped (marker, 2)
    shared_priors: Array


class State(NamedTuple):
    markers: Array
    shared: Array
    rises: Array
    visits: Array  # VISIT
    levels: Ints  # of noise, by marker and woman
    baselines: Floats
    data: Weighted
    clock: Ints  # iterations so far


class Sums(NamedTuple):
    """What the parameters of noise and episodes depend on, for each marker."""

    counts: Floats  # of results, by noise level, menopause and kind of episode (none last)
    squares: Floats
    begun: Floats  # episodes of each kind
    gaps: Floats  # years from a visit in an episode to the next; negative if the episode ended
