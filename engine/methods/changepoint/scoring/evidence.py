"""One marker's Bayes factor for a rise, at each visit (Abrego et al. 2024, equation 13, without sampling)."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask
from engine.methods.changepoint.scoring.onsets import (
    HEADROOM,
    SPAN,
    Rise,
    ScaledSum,
    add_span,
    at_duration,
    onset_spans,
)
from engine.methods.changepoint.scoring.scenarios import (
    Healthy,
    Scenarios,
    begin,
    branch,
    log_weight_given,
    observe,
    prune,
)
from engine.methods.compiled import kernel

# A marker need not rise in a case, so its Bayes factor matters little once it is far below one.
LOG_SMALLEST_FACTOR = -2.0
LEAST_TOTAL = 1e-30
# The walk from her expected result to her actual one, in SDs. Upward it is finest where the cut-offs fall.
FIRST_STEP, STEP_SHRINKAGE, FINEST_STEP, STEP_GROWTH = 0.8, 0.2, 0.5, 0.06
STEP_DOWN = 1.5
RAISED_SDS = 3.0  # from here on, the factor climbs by at least the marker's `least_climb`


class MarkerHistories(NamedTuple):
    """One marker at every visit of some women. Woman i has visits starts[i] to starts[i + 1]."""

    starts: Ints
    ages: Floats
    round_starts: Floats  # the age that the years since an onset are counted to
    residuals: Floats  # results less the healthy mean; NaN where it was not measured
    noise_scales: Floats


class Scored(NamedTuple):
    log_factors: Floats  # by visit
    scenarios: Scenarios  # of the last woman, after her last visit
    spans: Array  # SPAN, likewise


@kernel
def _log_factor(rise: Rise, scenarios: Scenarios, spans: Array, result: float) -> float:
    """Return ln(Σ L R / Σ L), where L is a scenario's likelihood and R its mean likelihood ratio of a rise.

    rise: the prior of a rise.
    scenarios: her healthy scenarios.
    spans: the SPANs in which a rise may have begun, latest first. There is at least one.
    result: the one to suppose, if the scenarios are waiting for a result. Otherwise any number will do.
    """
    best, healthy = -np.inf, 0.0
    for state in scenarios.states:
        best = max(best, log_weight_given(state, result))
    for state in scenarios.states:
        behind = best - log_weight_given(state, result)
        if behind < rise.negligible + HEADROOM:
            healthy += math.exp(-behind)
    log_healthy = best + math.log(healthy)

    # The sum starts with onsets after her last result, which no result can show, so that their ratio is 1.
    unseen = at_duration(rise.cumulative, rise.longest, spans[0].elapsed)
    factor = ScaledSum(LOG_SMALLEST_FACTOR, unseen * math.exp(-LOG_SMALLEST_FACTOR))
    for index, state in enumerate(scenarios.states):
        surprise, log_share = result - state.predicted, log_weight_given(state, result) - log_healthy
        # No rise in this scenario adds more than this, in ln, even if it had all of the prior's mass.
        ceiling = log_share + state.rise_bound + 0.5 * max(surprise, 0.0) ** 2 * state.precision
        if ceiling < factor.scale - rise.negligible:
            continue
        for span in range(len(spans)):
            if ceiling + spans[span].log_mass >= factor.scale - rise.negligible:
                factor = add_span(factor, rise, spans[span], scenarios.fits[index, span], surprise, log_share)
    return factor.scale + math.log(max(factor.total, LEAST_TOTAL))


@kernel
def _climbing_log_factor(rise: Rise, scenarios: Scenarios, spans: Array, result: float) -> float:
    """Return `_log_factor`, made to climb with the awaited result. The arguments are the same.

    In a mixture, a higher result can fit an episode better than a rise. So walk from her expected result to
    the actual one over points that her past alone fixes, never turning back, and interpolate the last step.
    """
    expected, sd, best = 0.0, 1.0, -np.inf
    for state in scenarios.states:
        if state.log_weight + state.preference > best:
            expected, sd, best = state.predicted, 1 / math.sqrt(state.precision), state.log_weight + state.preference
    distance, reached = abs(result - expected) / sd, 0.0
    value = _log_factor(rise, scenarios, spans, expected)
    while True:
        if result >= expected:
            step = max(FINEST_STEP, STEP_GROWTH * reached, FIRST_STEP - STEP_SHRINKAGE * reached)
            climb = rise.least_climb * step * sd if reached >= RAISED_SDS else 0.0
            following = max(_log_factor(rise, scenarios, spans, expected + (reached + step) * sd), value + climb)
        else:
            step = rise.stride_down * max(STEP_DOWN, reached)
            following = min(_log_factor(rise, scenarios, spans, expected - (reached + step) * sd), value)
        if not reached + step < distance:
            return float(value + (following - value) * (distance - reached) / step)
        reached, value = reached + step, following


@kernel
def score_women(healthy: Healthy, rise: Rise, results: MarkerHistories, wanted: Mask) -> Scored:
    """Filter each woman's results in turn, and work out the ln Bayes factor at the visits wanted.

    healthy: the model of a healthy woman.
    rise: the prior of a rise.
    results: the marker's, at every visit of each woman.
    wanted: by visit. The others get 0, as does a visit with no result recent enough to show a rise.
    """
    is_mixture = len(healthy.noise_variances) > 1 or len(healthy.course.odds) > 0
    log_factors, times = np.zeros(len(wanted)), np.empty(len(wanted))
    scenarios, spans = begin(healthy), np.zeros(0, SPAN)
    for woman in range(len(results.starts) - 1):
        scenarios, measured = begin(healthy), 0
        for visit in range(results.starts[woman], results.starts[woman + 1]):
            now, result = results.ages[visit], results.residuals[visit]
            has_result = not math.isnan(result)
            if has_result:
                times[measured] = now
                measured += 1
            spans = onset_spans(rise, times[:measured], now, results.round_starts[visit])
            must_climb = is_mixture and has_result
            if has_result:
                scenarios = branch(healthy, scenarios, times[:measured], len(spans), results.noise_scales[visit])
                if wanted[visit] and must_climb:
                    log_factors[visit] = _climbing_log_factor(rise, scenarios, spans, result)
                    if visit + 1 == results.starts[woman + 1] < len(wanted):
                        break  # only the last woman's scenarios are read after her last visit
                observe(scenarios, spans, result)
                scenarios = prune(scenarios)
            if wanted[visit] and not must_climb and len(spans) > 0:
                log_factors[visit] = _log_factor(rise, scenarios, spans, 0.0)
    return Scored(log_factors, scenarios, spans)
