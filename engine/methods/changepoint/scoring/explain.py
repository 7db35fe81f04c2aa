"""One woman's baseline and likely rise, read off the filter after her last visit."""

import math

import numpy as np

from engine.core.columns import Array, Floats, Ints
from engine.domain.cohort import Cohort
from engine.methods.changepoint.scale import to_result_scale
from engine.methods.changepoint.scoring.marker import MarkerModel
from engine.methods.changepoint.scoring.onsets import Rise, at_duration
from engine.methods.changepoint.scoring.rate_table import log_mean_ratio
from engine.methods.changepoint.scoring.scenarios import Scenarios, b_at
from engine.methods.compiled import SMALL, TINY, kernel
from engine.methods.contract import FittedRise, MarkerFit

ONSET_POINTS = 500
BAND_SDS = 1.96
NUDGE_SDS = 0.25  # of a, for the slope of ln ratio
CURVE_POINTS = 40


@kernel
def _given_onset(
    rise: Rise, scenarios: Scenarios, spans: Array, in_span: Ints, leads: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the ln posterior weight, the mean rate and the mean baseline, each by scenario and by onset.

    rise: the prior of a rise.
    scenarios: hers, after her last result.
    spans: the SPANs in which a rise may have begun, latest first.
    in_span: which of those each onset lies in.
    leads: the years from each onset to the end of its span.
    """
    shape = (len(scenarios.states), len(leads))
    log_weights, rates, baselines = np.empty(shape), np.empty(shape), np.empty(shape)
    for index, state in enumerate(scenarios.states):
        for onset, lead in enumerate(leads):
            fit, years = scenarios.fits[index, in_span[onset]], spans[in_span[onset]].elapsed + lead
            a, b = fit.a_ramp + lead * fit.a_step, max(b_at(fit, lead), SMALL)
            log_rate = at_duration(rise.log_rates, rise.longest, years)
            nudge = NUDGE_SDS * math.sqrt(b)  # the mean of γ is the slope of ln ratio in a
            above = log_mean_ratio(rise.rates, a + nudge, b, log_rate)
            rate = max((above - log_mean_ratio(rise.rates, a - nudge, b, log_rate)) / (2 * nudge), 0.0)
            prior = max(at_duration(rise.density, rise.longest, years), TINY)
            log_weights[index, onset] = state.log_weight + math.log(prior) + log_mean_ratio(rise.rates, a, b, log_rate)
            rates[index, onset] = rate
            baselines[index, onset] = state.baseline - rate * (fit.ramp_baseline + lead * fit.step_baseline)
    return log_weights, rates, baselines


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def explain_marker(marker: MarkerModel, woman: Cohort) -> MarkerFit:
    """Estimate her baseline and its band and, if the evidence favours a rise, when it began and its course."""
    log_factors, scenarios, spans = marker.run(woman, np.array([len(woman) - 1]))
    states, log_factor = scenarios.states, float(log_factors[-1])
    mean, noise_scales = marker.healthy_level(woman)
    weights = _normalised(states["log_weight"])
    baseline = float(weights @ states["baseline"])

    rise = None
    if log_factor > 0:
        times = woman.age[~np.isnan(woman.results[marker.name])]
        now = float(woman.age[-1])
        onsets = np.linspace(now - marker.rise.longest, times[-1], ONSET_POINTS + 2)[1:-1]
        following = np.searchsorted(times, onsets, side="right")  # the first result after each onset
        in_span, leads = len(times) - 1 - following, times[following] - onsets
        log_weights, rates, baselines = _given_onset(marker.rise, scenarios, spans, in_span, leads)
        posterior = _normalised(log_weights)

        # A rise would drag a healthy baseline up with it, so lean on the fit with a rise as evidence grows.
        belief = 1 / (1 + math.exp(-log_factor))
        baseline += belief * (float((posterior * baselines).sum()) - baseline)
        weights += belief * (posterior.sum(axis=1) - weights)

        early, likely, late = onsets[np.searchsorted(np.cumsum(posterior.sum(axis=0)), (0.1, 0.5, 0.9))]
        ages = np.linspace(early, times[-1], CURVE_POINTS)
        gained = np.maximum(ages[:, None] - onsets, 0) @ (posterior * rates).sum(axis=0)
        values = to_result_scale(np.interp(ages, woman.age, mean) + baseline + gained, marker.transform)
        rise = FittedRise((float(early), float(likely), float(late)), ages, values)

    noise = float(weights @ marker.healthy.noise_variances[states["level"]]) * noise_scales
    reach = BAND_SDS * np.sqrt(noise + float(weights @ states["baseline_variance"]))
    centre, low, high = (to_result_scale(mean + baseline + side * reach, marker.transform) for side in (0, -1, 1))
    results = woman.results[marker.name]
    measured = np.flatnonzero(~np.isnan(results))
    is_own = len(measured) > 1 and bool(np.any(results[measured] <= high[measured]))
    was_seen_to_rise = len(measured) > 1 and results[measured[-1]] > results[measured[:-1]].min()
    return MarkerFit(log_factor, centre, low, high, is_own, rise if is_own and was_seen_to_rise else None)
