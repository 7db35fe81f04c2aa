"""One woman's baseline and likely rise, read off the filter."""

from typing import Any

import numpy as np

from engine.core.columns import Array, Floats
from engine.domain.cohort import Cohort
from engine.methods.changepoint.default import filter as kalman
from engine.methods.changepoint.default.steps import (
    LEVELS,
    OPENING_STATES,
    OPENINGS,
    RISING,
    RUNGS,
    STATES,
    healthy_mean,
    noise_variance,
)
from engine.methods.changepoint.scale import to_model_scale, to_result_scale
from engine.methods.compiled import TINY
from engine.methods.contract import FittedRise, MarkerFit

BAND_SDS = 1.96
ONSET_SHARES = np.linspace(0.05, 0.95, 19)  # the quantiles of her onset that the curve is averaged over
CURVE_POINTS = 40


def _flows(ways: Array, chances: Floats, result: float) -> Floats:
    """Give the weight that passes from each state to each with this result, by noise level, as the filter has it."""
    exponents = np.maximum(-0.5 * ways["precision"] * (result - ways["mean"]) ** 2, kalman.LOWEST_EXPONENT)
    weights = (ways["weight"] * np.exp(exponents))[:, None] * chances[ways["opening"], ways["rung"]]
    flows = np.zeros((LEVELS, STATES, STATES))
    np.add.at(flows, (ways["level"], OPENING_STATES[ways["opening"]]), weights)
    return np.asarray(flows / flows[..., :RISING].sum())


def follow(own: Any, ages: Floats, premenopausal: Floats, residuals: Floats) -> tuple[Array, Floats]:
    """Give the belief after her last result, and the chance that each result was the first of her rise."""
    belief, forecasts = np.empty((LEVELS, STATES), kalman.BELIEF), np.empty(kalman.MOST_FORECASTS, kalman.FORECAST)
    chances, space, sums = np.zeros((OPENINGS, RUNGS, STATES)), np.empty((2, RUNGS)), np.empty((LEVELS, STATES, 3))
    kalman.begin(own, belief)
    by_first = np.zeros((len(ages), LEVELS, STATES))  # the weights of the rising states, parted by that result
    gaps, lasts = np.diff(ages, prepend=-np.inf), np.append(0.0, residuals[:-1])
    for visit, (gap, chance, result) in enumerate(zip(gaps, premenopausal, residuals, strict=True)):
        kalman.fill_weights(own, gap, chance, chances, space)
        ways = forecasts[: kalman.forecast(own, belief, lasts[visit], gap, chance, chances, forecasts)]
        shares = by_first / np.maximum(by_first.sum(axis=0), TINY)
        shares[..., :RISING] = 0.0
        shares[visit, :, :RISING] = 1.0
        by_first = np.einsum("vls,lst->vlt", shares, _flows(ways, chances, result))
        kalman.update(belief, ways, chances, result, sums)
    weights = by_first[..., RISING].sum(axis=1) + TINY
    return belief, weights / weights.sum()


def _onsets(own: Any, ages: Floats, shares: Floats) -> Floats:
    """Give her age at the onset, at each of ONSET_SHARES. Within a gap, later onsets are likelier, as in the model."""
    reached, years = np.cumsum(shares), own.onset_years
    visit = np.minimum(np.searchsorted(reached, ONSET_SHARES), len(ages) - 1)
    from_its_end, gaps = (reached[visit] - ONSET_SHARES) / shares[visit], np.diff(ages, prepend=-np.inf)[visit]
    return np.asarray(ages[visit] + years * np.log1p(from_its_end.clip(0, 0.999) * np.expm1(-gaps / years)))


def _gained(onsets: Floats, ages: Floats, departures: Floats, at: Floats) -> Floats:
    """Average, over her onsets, a line from her baseline through her results since, made never to fall."""
    rising = np.minimum.accumulate(departures[::-1])[::-1].clip(0)
    lines = [np.interp(at, [onset, *ages[ages > onset]], [0, *rising[ages > onset]]) for onset in onsets]
    return np.asarray(np.mean(lines, axis=0))


def explain_marker(own: Any, woman: Cohort, marker: str, transform: str, log_factor: float) -> MarkerFit:
    results, chance = woman.results[marker], np.array(woman.premenopausal_chance, float)
    values, ages = np.array(to_model_scale(results, transform), float), np.array(woman.age, float)
    mean = np.array([healthy_mean(own, *each) for each in zip(ages, chance, strict=True)])
    measured = np.isfinite(values)
    residuals = (values - mean)[measured]
    belief, shares = follow(own, ages[measured], chance[measured], residuals)

    # A rise and health count alike beforehand, so that a rise does not drag her baseline up with it.
    weights = belief["weight"] / belief["weight"].sum()
    baseline = float((weights * belief["baseline"]).sum())
    noises = np.array([[noise_variance(own, level, each) for level in range(LEVELS)] for each in chance])
    reach = BAND_SDS * np.sqrt(noises @ weights.sum(axis=1) + (weights * belief["variance"]).sum())
    centre, low, high = (to_result_scale(mean + baseline + side * reach, transform) for side in (0, -1, 1))
    is_own = measured.sum() > 1 and np.any(results[measured] <= high[measured])

    rise = None
    if log_factor > 0 and is_own and results[measured][-1] > results[measured][:-1].min():
        onsets = _onsets(own, ages[measured], shares)
        early, likely, late = np.interp((0.1, 0.5, 0.9), ONSET_SHARES, onsets).tolist()
        at = np.linspace(early, ages[measured][-1], CURVE_POINTS)
        curve = np.interp(at, ages, mean) + baseline + _gained(onsets, ages[measured], residuals - baseline, at)
        rise = FittedRise((early, likely, late), at, to_result_scale(curve, transform))
    return MarkerFit(log_factor, centre, low, high, bool(is_own), rise)
