"""The default model's Bayes factor for one marker, visit by visit (docs/methods.md, "Scoring").

A belief holds, for each noise level and state, a weight and a normal distribution of her baseline. Each step from it
is linear and Gaussian, so it is updated by Kalman's rule, and the steps that reach one state are merged by their
moments (the generalised pseudo-Bayesian filter of order 2; Bar-Shalom and Li 1993).

Start from `log_factors`, at the foot. `steps.py` explains `own`, `gap`, an opening and a rung. A `result` here is on
the model's scale, less the healthy mean. `chances` is by opening, rung and next state, and `space` is scratch.
"""

import math
from typing import Any

import numpy as np

from engine.core.columns import Array, Floats, Ints
from engine.methods.changepoint.default.steps import (
    JUMP_SDS,
    JUMPS,
    LEVELS,
    NO_JUMP,
    NOISE_WEIGHTS,
    OPENING_FATES,
    OPENING_STATES,
    OPENINGS,
    RISING,
    RUNGS,
    STATES,
    STILL_RISING,
    WELL,
    fates,
    fill_chances,
    healthy_mean,
    noise_variance,
    rise_chances,
)
from engine.methods.compiled import TINY, kernel, record

# The benign weights add up to 1, so those of a rise add up to the Bayes factor.
BELIEF = record("weight baseline variance")
# One way to her next result, which it expects to be N(mean, 1 / precision). `chance` is the weight of the belief that
# it came from, and `weight` that over its SD. `benign` and `rising` are the chances that this way leaves her in such a
# state. `gain` is Kalman's. Once the result is in, it has that `density`, and her baseline is N(baseline, narrowed).
FORECAST = record(
    "chance weight mean precision benign rising gain narrowed density baseline", integers="level opening rung"
)
MOST_FORECASTS = LEVELS * OPENINGS * RUNGS

LOWEST_EXPONENT = -300.0  # keeps a weight above 0, however wild the result
HIGHEST_FACTOR = 1e30
# In units of the marker's usual noise: the trial results, and the least that ln Bayes factor gains in one unit.
FIRST_STRIDE, STRIDE_GROWTH = 0.8, 1.12
LEAST_SLOPE = 0.06
UNSEEN_START = 0.5  # the share of its weight that a rise keeps if it begins with no jump


@kernel
def fill_weights(own: Any, gap: float, premenopausal: float, chances: Floats, space: Floats) -> None:
    """Fill in the chances of the steps, and discount a rise that begins too gently to be seen.

    Such rises pile up over frequent tests, and at their full weight they would flag a steady woman of 75.
    """
    fill_chances(own, gap, premenopausal, chances, space)
    for opening in range(STILL_RISING):
        chances[opening, NO_JUMP, RISING] *= UNSEEN_START


@kernel
def begin(own: Any, belief: Array) -> None:
    """Set a `belief`, shaped (LEVELS, STATES), to that about a woman with no result yet."""
    for level in range(LEVELS):
        for state in range(STATES):
            each = belief[level, state]
            each.weight = NOISE_WEIGHTS[level] if state == WELL else 0.0
            each.baseline, each.variance = 0.0, own.sigma2_theta


@kernel
def forecast(
    own: Any, belief: Array, last: float, gap: float, premenopausal: float, chances: Floats, forecasts: Array
) -> int:
    """List the ways to her next result in `forecasts`, and count them. `last` is her last, less the healthy mean."""
    carries, noise_shares = fates(own, gap)
    count = 0
    for level in range(LEVELS):
        noise = noise_variance(own, level, premenopausal)
        for opening in range(OPENINGS):
            before, fate = belief[level, OPENING_STATES[opening]], OPENING_FATES[opening]
            if before.weight == 0:
                continue
            # The result is carry × last + lever × baseline + the jump + noise.
            carry, lever = carries[fate], 1 - carries[fate]
            for rung in range(RUNGS):
                own_variance = noise_shares[fate] * noise + (JUMP_SDS[rung] * own.unit) ** 2
                each, count = forecasts[count], count + 1
                each.level, each.opening, each.rung = level, opening, rung
                each.mean = carry * last + lever * before.baseline + JUMPS[rung] * own.unit
                each.precision = 1 / (own_variance + lever * lever * before.variance)
                each.gain = lever * before.variance * each.precision
                each.narrowed = before.variance * own_variance * each.precision
                each.chance, each.weight = before.weight, before.weight * math.sqrt(each.precision)
                each.benign, each.rising = 0.0, chances[opening, rung, RISING]
                for state in range(RISING):
                    each.benign += chances[opening, rung, state]
    return count


@kernel
def _weighted_density(way: Any, result: float) -> float:
    """Give the density of the result under one forecast, times the weight of the belief that it came from."""
    return float(way.weight * math.exp(max(-0.5 * way.precision * (result - way.mean) ** 2, LOWEST_EXPONENT)))


@kernel
def _log_factor_at(forecasts: Array, result: float) -> float:
    """Give ln Bayes factor at a result: its density with a rise over that without."""
    benign = rising = TINY
    for index in range(len(forecasts)):
        way = forecasts[index]
        density = _weighted_density(way, result)
        benign, rising = benign + density * way.benign, rising + density * way.rising
    return math.log(rising / benign)


@kernel
def _rising_log_factor(forecasts: Array, result: float, unit: float) -> float:
    """Give ln Bayes factor, made to rise with the result.

    In a mixture a higher result can fit a benign episode better than a rise. So this walks to her result from the one
    that she would have in health, and lets the factor move only the same way.
    """
    total = expected = 0.0
    for index in range(len(forecasts)):
        way = forecasts[index]
        chance = way.chance * way.benign
        total, expected = total + chance, expected + chance * way.mean
    here = expected / total
    side, stride = math.copysign(1.0, result - here), FIRST_STRIDE
    factor = _log_factor_at(forecasts, here)
    while True:
        there = here + side * stride * unit
        gained = max(side * (_log_factor_at(forecasts, there) - factor), LEAST_SLOPE * stride)
        if side * (result - there) <= 0:
            return factor + side * gained * (result - here) / (there - here)
        here, factor, stride = there, factor + side * gained, stride * STRIDE_GROWTH


@kernel
def update(belief: Array, forecasts: Array, chances: Floats, result: float, sums: Floats) -> None:
    """Take her result into the `belief`. `sums` is shaped (LEVELS, STATES, 3), and is scratch."""
    sums.fill(0.0)
    for first in range(0, len(forecasts), RUNGS):  # the rungs of one opening are listed together
        level, opening = forecasts[first].level, forecasts[first].opening
        before = belief[level, OPENING_STATES[opening]].baseline
        for rung in range(RUNGS):
            way = forecasts[first + rung]
            way.density, way.baseline = _weighted_density(way, result), before + way.gain * (result - way.mean)
        for state in range(STATES):
            total = baseline = square = 0.0
            for rung in range(RUNGS):
                way = forecasts[first + rung]
                weight = way.density * chances[opening, rung, state]
                total, baseline = total + weight, baseline + weight * way.baseline
                square += weight * (way.baseline**2 + way.narrowed)
            sums[level, state, 0] += total
            sums[level, state, 1] += baseline
            sums[level, state, 2] += square
    benign = 0.0
    for level in range(LEVELS):
        for state in range(RISING):
            benign += sums[level, state, 0]
    for level in range(LEVELS):
        for state in range(STATES):
            each, weight = belief[level, state], sums[level, state, 0]
            each.weight = min(weight / benign, HIGHEST_FACTOR) if weight > TINY else 0.0
            if each.weight:
                each.baseline = sums[level, state, 1] / weight
                each.variance = max(sums[level, state, 2] / weight - each.baseline**2, 0.0)


@kernel
def log_factors(own: Any, starts: Ints, ages: Floats, premenopausal: Floats, values: Floats) -> Floats:
    """Score each visit from it and her earlier ones. Woman i has visits starts[i] to starts[i + 1].

    `values` are on the model's scale. Before her first of them, ln Bayes factor is 0.
    """
    scores = np.zeros(len(values))
    belief, forecasts = np.empty((LEVELS, STATES), BELIEF), np.empty(MOST_FORECASTS, FORECAST)
    chances, space, sums = np.zeros((OPENINGS, RUNGS, STATES)), np.empty((2, RUNGS)), np.empty((LEVELS, STATES, 3))
    for woman in range(len(starts) - 1):
        begin(own, belief)
        last, last_age, score = 0.0, -np.inf, 0.0
        for visit in range(starts[woman], starts[woman + 1]):
            gap, before_menopause = ages[visit] - last_age, premenopausal[visit]
            if math.isfinite(values[visit]):
                result = values[visit] - healthy_mean(own, ages[visit], before_menopause)
                fill_weights(own, gap, before_menopause, chances, space)
                ways = forecasts[: forecast(own, belief, last, gap, before_menopause, chances, forecasts)]
                scores[visit] = score = _rising_log_factor(ways, result, own.unit)
                update(belief, ways, chances, result, sums)
                last, last_age = result, ages[visit]
            elif math.isfinite(gap):
                # With no result, a rise may have begun or gone on unseen.
                begins, goes_on = rise_chances(own, gap)
                scores[visit] = math.log(begins + goes_on * math.exp(score))
    return scores
