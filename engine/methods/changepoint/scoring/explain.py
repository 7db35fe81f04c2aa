"""One woman's baseline and likely rise, read off the filter after her last visit."""

import math

import numpy as np

from engine.core.columns import Floats
from engine.domain.cohort import Cohort
from engine.methods.changepoint.scoring.accounts import Accounts
from engine.methods.changepoint.scoring.marker import MarkerModel
from engine.methods.changepoint.scoring.onsets import History, Rise, at_duration
from engine.methods.changepoint.scoring.rate_table import log_mean_ratio
from engine.methods.compiled import SMALL, TINY, kernel
from engine.methods.contract import FittedRise, MarkerFit

ONSET_POINTS = 500
BAND_SDS = 1.96
NUDGE_SDS = 0.25  # of a, for the slope of ln ratio
CURVE_POINTS = 40


@kernel
def _given_onset(rise: Rise, accounts: Accounts, history: History, onsets: Floats, firsts: Floats, out: Floats) -> None:
    """For each account and onset: ln posterior weight, the mean rate and the mean baseline."""
    for index in range(len(accounts.states)):
        state = accounts.states[index]
        for point in range(len(onsets)):
            onset = accounts.onsets[index, firsts[point]]
            lead = history.times[firsts[point]] - onsets[point]
            a = onset.a_ramp + lead * onset.a_step
            b = max(onset.b_ramp + lead * (2 * onset.b_cross + lead * onset.b_step), SMALL)
            years = history.elapsed[firsts[point]] + lead
            log_rate = at_duration(rise.log_rates, rise.longest, years)
            nudge = NUDGE_SDS * math.sqrt(b)  # the mean of γ is the slope of ln ratio in a
            above = log_mean_ratio(rise.rates, a + nudge, b, log_rate)
            rate = max((above - log_mean_ratio(rise.rates, a - nudge, b, log_rate)) / (2 * nudge), 0.0)
            prior = max(at_duration(rise.density, rise.longest, years), TINY)
            out[0, index, point] = state.log_weight + math.log(prior) + log_mean_ratio(rise.rates, a, b, log_rate)
            out[1, index, point] = rate
            out[2, index, point] = state.baseline - rate * (onset.ramp_baseline + lead * onset.step_baseline)


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def explain_marker(marker: MarkerModel, woman: Cohort) -> MarkerFit:
    state = marker.run(woman, np.array([len(woman) - 1]))
    accounts, log_factor = state.accounts.states, float(state.log_factors[-1])
    mean, noise_scales = marker.healthy_level(woman)
    weights = _normalised(accounts["log_weight"])
    baseline = float(weights @ accounts["baseline"])

    rise = None
    if log_factor > 0:
        times = woman.age[~np.isnan(woman.results[marker.name])]
        now = float(woman.age[-1])
        onsets = np.linspace(now - marker.rise.longest, times[-1], ONSET_POINTS + 2)[1:-1]
        table = np.empty((3, len(accounts), ONSET_POINTS))
        firsts = np.searchsorted(times, onsets, side="right").astype(np.int64)
        _given_onset(marker.rise, state.accounts, state.history, onsets, firsts, table)  # type: ignore[arg-type]
        posterior, rates, baselines = _normalised(table[0]), table[1], table[2]

        # A rise would drag a healthy baseline up with it, so lean on the fit with a rise as evidence grows.
        belief = 1 / (1 + math.exp(-log_factor))
        baseline += belief * (float((posterior * baselines).sum()) - baseline)
        weights += belief * (posterior.sum(axis=1) - weights)

        early, likely, late = onsets[np.searchsorted(np.cumsum(posterior.sum(axis=0)), (0.1, 0.5, 0.9))]
        ages = np.linspace(early, times[-1], CURVE_POINTS)
        gained = np.maximum(ages[:, None] - onsets, 0) @ (posterior * rates).sum(axis=0)
        values = marker.to_result_scale(np.interp(ages, woman.age, mean) + baseline + gained)
        rise = FittedRise((float(early), float(likely), float(late)), ages, values)

    noise = float(weights @ marker.healthy.noise_variances[accounts["level"]]) * noise_scales
    reach = BAND_SDS * np.sqrt(noise + float(weights @ accounts["baseline_variance"]))
    centre, low, high = (marker.to_result_scale(mean + baseline + side * reach) for side in (0, -1, 1))
    results = woman.results[marker.name]
    measured = np.flatnonzero(~np.isnan(results))
    is_own = len(measured) > 1 and bool(np.any(results[measured] <= high[measured]))
    was_seen_to_rise = len(measured) > 1 and results[measured[-1]] > results[measured[:-1]].min()
    return MarkerFit(log_factor, centre, low, high, is_own, rise if is_own and was_seen_to_rise else None)
