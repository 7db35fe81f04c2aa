"""One chain of the default model's sampler: its state, and the order in which that is drawn."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask
from engine.methods.changepoint.default.fitting import walks
from engine.methods.changepoint.default.fitting.paths import (
    INTERVAL,
    PASSED,
    VISIT,
    tabulate_chances,
    tabulate_noise,
)
from engine.methods.changepoint.default.fitting.priors import CONJUGATE, NOISE
from engine.methods.changepoint.default.fitting.women import (
    WOMAN,
    draw_baselines,
    draw_healthy_mean,
    draw_women,
    redraw_censored,
)
from engine.methods.changepoint.default.steps import MARKER, NO_JUMP, USUAL_LEVEL, healthy_mean, softened
from engine.methods.changepoint.sampling.draws import Random, draw_variance
from engine.methods.changepoint.sampling.series import Series, spread_of
from engine.methods.compiled import kernel, record
from engine.methods.priors import Beta, InverseGamma, Normal, Priors, numbers, of_marker, packed

SHARED = record("eta_I")
FAMILIES = {Normal: walks.NORMAL, InverseGamma: walks.INVERSE_GAMMA, Beta: walks.BETA}
FIRST_STEP = 0.1
GAP_ROUNDING = 0.25  # in ln years
LONGEST_GAP = 10.0  # years; longer ones are much the same
FAR_SDS = 2.3  # above her own mean
HIGH_SDS = 2.5  # above her peers'
# Each is drawn once in that many iterations. Only her results and the clock decide when.
MEAN_TURN = 4  # the healthy mean, which mixes at once
QUIET_TURN = 8  # the steps of a healthy woman with no result that stands out


def rounded_gaps(series: Series) -> Floats:
    """Give the years before each result, rounded to a few values so that the sampler can tabulate."""
    gaps = np.diff(series.age, prepend=0).clip(softened(0.0) / 2, LONGEST_GAP)
    gaps = np.exp(GAP_ROUNDING * np.round(np.log(gaps) / GAP_ROUNDING))
    gaps[series.starts[series.starts < len(gaps)]] = np.inf
    return np.asarray(gaps)


def _stands_out(series: Series, marker: int) -> Mask:
    """Find the women with a result far above their own mean or their peers'. Only speed depends on it."""
    (rows, woman), spread = series.of(marker), spread_of(series, marker)
    values = series.value[rows]
    means = np.bincount(woman, values, series.women) / np.maximum(np.diff(series.starts[marker]), 1)
    far = np.minimum(means[woman] + FAR_SDS * (spread.within or spread.total), spread.centre + HIGH_SDS * spread.total)
    return np.asarray(np.bincount(woman, values > far, series.women) > 0)


def _walks(priors: Priors, marker: str) -> Array:
    fields = [
        (field, name in NOISE, FAMILIES[type(prior)], *numbers(prior), min(FIRST_STEP, numbers(prior)[1] ** 0.5))
        for field, name in enumerate(MARKER.names or ())
        if name not in CONJUGATE and (prior := priors.get(of_marker(name, marker)))
    ]
    return np.array(fields, walks.WALK)


@kernel
def _take_off_mean(own: Array, intervals: Array, starts: Ints, visits: Array, ages: Floats, values: Floats) -> None:
    for index in range(starts[0], starts[-1]):
        premenopausal = intervals[visits[index].interval].premenopausal
        visits[index].residual = values[index] - healthy_mean(own, ages[index], premenopausal)


@kernel
def _advance(
    random: Random,
    series: Series,
    own: Array,
    own_numbers: Floats,
    priors: Array,
    marker_walks: Array,
    field: Floats,
    intervals: Array,
    visits: Array,
    women: Array,
    passed: Array,
    clock: int,
    marker_draws: Array,
    shared_draws: Array,
) -> None:
    """Make one iteration for each row of the draws. The arguments are those that `Chain` describes."""
    cases, ages, values = len(series.anchor), series.age, series.value
    log_odds = np.empty(cases)
    for iteration in range(len(marker_draws)):
        now = clock + iteration
        for marker in range(len(own)):
            its, starts = own[marker], series.starts[marker]
            for case in range(cases):
                log_odds[case] = its.mu_I
                for other in range(len(own)):
                    if other != marker and women[other, case].on:
                        log_odds[case] += field[0, -1]
            tabulate_chances(its, intervals)
            tabulate_noise(its, intervals)
            draw_women(random, its, intervals, starts, visits, women[marker], log_odds, now, passed)
            if now % MEAN_TURN == 0:
                draw_healthy_mean(random, its, priors[marker], intervals, starts, visits, ages, values)
                _take_off_mean(its, intervals, starts, visits, ages, values)
            squares = draw_baselines(random, its, starts, visits, women[marker])
            shape, scale = priors[marker, 0].sigma2_theta, priors[marker, 1].sigma2_theta
            its.sigma2_theta = draw_variance(random, shape, scale, squares, women.shape[1])
            redraw_censored(random, starts, visits, women[marker], values, series.limits)
            state = (intervals, starts, visits, women[marker])
            walks.walk_marker(random, its, own_numbers[marker], marker_walks[marker], *state, now < walks.TUNING)
        if cases:
            walks.walk_field(random, women[:, :cases], field[0], field[1], field[2])
        for marker in range(len(own)):
            own[marker].mu_I = field[0, marker]
            marker_draws[iteration, marker] = own[marker]
        shared_draws[iteration].eta_I = field[0, -1]


class Chain:
    """It starts at random, so that chains which agree have really met.

    `fixed` has the value of each parameter that has no prior, such as `unit[CA125]`.
    """

    def __init__(
        self, series: Series, markers: Sequence[str], priors: Priors, fixed: Mapping[str, float], random: Random
    ) -> None:
        self.random, self.clock = random, 0
        self.series = series._replace(value=series.value.copy())  # since it redraws the censored values
        self.priors = packed(priors, MARKER, markers)
        self.walks = np.stack([_walks(priors, marker) for marker in markers])

        start = {**fixed, **{name: float(np.median(prior.draw(random, 5))) for name, prior in priors.items()}}
        self.own = np.array([tuple(start[of_marker(name, m)] for name in MARKER.names or ()) for m in markers], MARKER)
        # Each marker's log odds of rising and then their coupling, above their priors' means and variances.
        terms = [*(of_marker("mu_I", marker) for marker in markers), "eta_I"]
        self.field = np.array([(start[name], *(numbers(priors[name]) if name in priors else (0, 1))) for name in terms])
        self.field = np.ascontiguousarray(self.field.T)

        kinds, kind = np.unique([rounded_gaps(series), series.premenopausal], axis=1, return_inverse=True)
        self.intervals, self.visits = np.zeros(kinds.shape[1], INTERVAL), np.zeros(len(series.value), VISIT)
        self.intervals["gap"], self.intervals["premenopausal"] = kinds
        self.visits["interval"], self.visits["rung"] = kind, NO_JUMP
        self.women = np.zeros((len(markers), series.women), WOMAN)
        self.women["level"] = USUAL_LEVEL
        self.passed = np.zeros((2, np.diff(series.starts).max() + 1), PASSED)
        for marker in range(len(markers)):
            self._start_from_the_data(marker)

    def _start_from_the_data(self, marker: int) -> None:
        """Set whatever has a scale, since its prior may be vague."""
        series, own, women, random = self.series, self.own[marker], self.women[marker], self.random
        (rows, woman), spread = series.of(marker), spread_of(series, marker)
        own["mu_theta"], own["slope"], own["pre_shift"], own["pre_slope"] = spread.centre, 0.0, 0.0, 0.0
        own["sigma2"], own["sigma2_theta"] = np.square([own["unit"], spread.total]) * random.lognormal(0, 0.4, 2)
        own["mu_gamma"], own["sigma2_gamma"] = random.normal(math.log(6 * own["unit"]), 0.5), random.uniform(0.3, 1)
        self.visits["residual"][rows] = series.value[rows] - spread.centre
        counts = np.maximum(np.diff(series.starts[marker]), 1)
        women["baseline"] = np.bincount(woman, self.visits["residual"][rows], series.women) / counts
        women["baseline"][: series.cases] = 0.0
        women["turn"] = np.where(_stands_out(series, marker), 1, QUIET_TURN)
        women["turn"][: series.cases] = 1

    def advance(self, marker_draws: Array, shared_draws: Array) -> None:
        own_numbers = self.own.view(float).reshape(len(self.own), -1)
        parameters = (self.own, own_numbers, self.priors, self.walks, self.field)
        state = (self.intervals, self.visits, self.women, self.passed, self.clock)
        _advance(self.random, self.series, *parameters, *state, marker_draws, shared_draws)
        self.clock += len(marker_draws)
