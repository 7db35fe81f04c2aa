"""One marker's Bayes factor for a rise, at each visit (Abrego 2024, equation 13, without sampling)."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints
from engine.methods.changepoint.scoring.accounts import (
    Accounts,
    Healthy,
    begin,
    branch,
    largest_z_squared,
    observe,
    prune,
)
from engine.methods.changepoint.scoring.course import NO_EPISODE
from engine.methods.changepoint.scoring.onsets import (
    HEADROOM,
    History,
    LogSum,
    Rise,
    add_span,
    at_duration,
    place_onsets,
)
from engine.methods.compiled import kernel

# A marker need not rise in a case, so its Bayes factor matters little once it is far below one.
LOG_SMALLEST_FACTOR = -2.0
LEAST_TOTAL = 1e-30
# The walk from her expected result to her actual one, in SDs. Upward it is finest where the cut-offs fall.
FIRST_STEP, STEP_SHRINKAGE, FINEST_STEP, STEP_GROWTH = 0.8, 0.2, 0.5, 0.06
STEP_DOWN = 1.5
SETTLED_PREFERENCE = 3.0  # in ln: more than makes up for the odds against an episode's holding a year
RAISED_SDS = 3.0  # from here on, the factor climbs by at least the marker's `least_climb`


class Results(NamedTuple):
    """One marker at every visit of some women. Woman i has visits starts[i] to starts[i + 1]."""

    starts: Ints
    ages: Floats
    round_starts: Floats  # the age that the years since an onset are counted to
    residuals: Floats  # results less the healthy mean; NaN where it was not measured
    noise_scales: Floats


@kernel
def _log_factor(
    rise: Rise, accounts: Accounts, count: int, history: History, oldest: int, last: int, result: float
) -> float:
    """ln Bayes factor, were `result` observed at the visit that the first `count` accounts are waiting for."""
    states = accounts.states
    best = -np.inf
    for index in range(count):
        state = states[index]
        state.merit = state.log_weight - 0.5 * (result - state.predicted) ** 2 * state.precision
        best = max(best, state.merit)
    healthy = 0.0
    for index in range(count):
        if states[index].merit > best - rise.negligible - HEADROOM:
            healthy += math.exp(states[index].merit - best)
    log_healthy = best + math.log(healthy)

    # The sum starts with onsets after her last result, which no result can show.
    unseen = at_duration(rise.cumulative, rise.longest, history.elapsed[last])
    factor = LogSum(LOG_SMALLEST_FACTOR, unseen * math.exp(-LOG_SMALLEST_FACTOR))
    for index in range(count):
        surprise = result - states[index].predicted
        log_share = states[index].merit - log_healthy
        ceiling = log_share + states[index].rise_bound + 0.5 * max(surprise, 0.0) ** 2 * states[index].precision
        for first in range(last, oldest - 1, -1):
            if factor.scale - ceiling - history.log_masses[first] > rise.negligible:
                continue
            onset = accounts.onsets[index, first]
            a_step, a_ramp = onset.a_step + onset.a_step_gain * surprise, onset.a_ramp + onset.a_ramp_gain * surprise
            z_squared = largest_z_squared(
                a_step, a_ramp, onset.b_step, onset.b_cross, onset.b_ramp, history.spans[first]
            )
            factor = add_span(rise, history, first, onset, surprise, z_squared, log_share, factor)
    return factor.scale + math.log(max(factor.total, LEAST_TOTAL))


@kernel
def _climbing_log_factor(
    rise: Rise, accounts: Accounts, count: int, history: History, oldest: int, last: int, result: float
) -> float:
    """ln Bayes factor, made to climb with the latest result.

    In a mixture, a higher result can fit an episode better than a rise. So walk from her expected result to
    the actual one over points that her past alone fixes, never turning back, and interpolate the last step.
    """
    expected, deviation, best = 0.0, 1.0, -np.inf
    for index in range(count):
        state = accounts.states[index]
        weight = state.log_weight + (0.0 if state.episode == NO_EPISODE else SETTLED_PREFERENCE)
        if state.is_expected and weight > best:
            expected, deviation, best = state.predicted, 1 / math.sqrt(state.precision), weight
    upward = result >= expected
    distance = abs(result - expected) / deviation
    reached = 0.0
    value = _log_factor(rise, accounts, count, history, oldest, last, expected)
    while True:
        step = rise.stride_down * max(STEP_DOWN, reached)
        if upward:
            step = max(FINEST_STEP, STEP_GROWTH * reached, FIRST_STEP - STEP_SHRINKAGE * reached)
        point = expected + (reached + step) * (deviation if upward else -deviation)
        following = _log_factor(rise, accounts, count, history, oldest, last, point)
        climb = rise.least_climb * step * deviation if reached >= RAISED_SDS else 0.0
        following = max(following, value + climb) if upward else min(following, value)
        if not reached + step < distance:
            return float(value + (following - value) * (distance - reached) / step)
        reached, value = reached + step, following


@kernel
def score_women(
    healthy: Healthy,
    rise: Rise,
    results: Results,
    wanted: Floats,
    kept: Accounts,
    candidates: Accounts,
    history: History,
) -> int:
    """Replace each NaN in `wanted` with the visit's ln Bayes factor.

    The last three are working space. The last woman's accounts stay in `kept`, and their number is returned.
    """
    is_mixture = len(healthy.noise_variances) > 1 or len(healthy.course.odds) > 0
    count = 0
    for woman in range(len(results.starts) - 1):
        count = begin(healthy, kept)
        oldest, last = 0, -1
        for visit in range(results.starts[woman], results.starts[woman + 1]):
            now, result = results.ages[visit], results.residuals[visit]
            measured = not math.isnan(result)
            needed = math.isnan(wanted[visit])
            if measured:
                last += 1
                history.times[last] = now
            while oldest <= last and now - history.times[oldest] >= rise.longest:
                oldest += 1
            place_onsets(rise, history, oldest, last, now, results.round_starts[visit])
            if measured:
                noise_scale = results.noise_scales[visit]
                made = branch(healthy, kept, count, candidates, history.times, oldest, last, noise_scale)
                if needed and is_mixture:
                    wanted[visit] = _climbing_log_factor(rise, candidates, made, history, oldest, last, result)
                    needed = False
                    if visit + 1 == results.starts[woman + 1] < results.starts[-1]:
                        break  # nothing will read her accounts again
                observe(candidates, made, history.spans, oldest, last, result)
                count = prune(candidates, made, kept, oldest, last)
            if needed:
                wanted[visit] = _log_factor(rise, kept, count, history, oldest, last, 0.0) if oldest <= last else 0.0
    return count
