"""The healthy scenarios of one marker in one woman, carried from visit to visit (docs/earlier-models.md, Scoring).

A scenario fixes her noise level and the way to each visit (`course.py`). Given one, her results are Gaussian, and a
Kalman filter over (baseline, departure from it) gives their likelihood. The published model has a single scenario.

A rise at the rate γ multiplies that likelihood by exp(γa − γ²b/2). One that began δ years before a visit is a ramp
from that visit plus δ times a step at it, so passing the step and the ramp through the same filter gives, for every δ,

    a = a_ramp + δ a_step    and    b = b_ramp + 2δ b_cross + δ² b_step.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.changepoint.scoring.course import (
    HOLDS,
    NO_EPISODE,
    Course,
    Timing,
    Transition,
    count_ways,
    nth_way,
    step_of,
    timing_of,
)
from engine.methods.compiled import SMALL, kernel, record

SETTLED_YEARS = 0.75  # an episode that has held this long is taken for her level, or she would be flagged for life
SETTLED_PREFERENCE = 3.0  # in ln: more than makes up for the odds against an episode's holding a year
KEPT_PER_LEVEL = 16
# A scenario is dropped once it is this far, in ln likelihood, behind the best of its noise level.
MARGIN = 5.0
MARGIN_IN_EPISODE = 6.5

STATE = record(
    "log_weight "  # ln of its prior probability times the likelihood of the results observed
    "baseline departure baseline_variance covariance departure_variance "  # the filter's estimates
    "predicted precision "  # of the result that it is waiting for. The precision is 0 if there is none
    "baseline_gain departure_gain "  # the change in each estimate for a unit of surprise in that result
    "rise_bound "  # no rise adds more than this to log_weight
    "held_years "  # for which her episode had held by her visit before; -1 if it does not hold at this one
    "preference",  # in ln, as the scenario that says what result to expect of her
    integers="level episode",
)
RISE_FIT = record(
    "step_baseline step_departure ramp_baseline ramp_departure "  # what the filter would estimate from each alone
    "a_step a_ramp b_step b_cross b_ramp "
    "a_step_gain a_ramp_gain"  # the change in each a for a unit of surprise in the result that it is waiting for
)


class Healthy(NamedTuple):
    baseline_variance: float
    noise_variances: Floats
    noise_weights: Floats
    course: Course


class Scenarios(NamedTuple):
    states: Array  # STATE, with those of one noise level together
    fits: Array  # RISE_FIT, by scenario and by the span in which the rise began (`onsets.py`), latest first


@kernel
def begin(healthy: Healthy) -> Scenarios:
    """Return the scenarios of a woman with no results: one for each noise level."""
    levels = len(healthy.noise_weights)
    states = np.zeros(levels, STATE)
    for level in range(levels):
        state = states[level]
        state.level, state.episode, state.held_years = level, NO_EPISODE, -1.0
        state.log_weight, state.baseline_variance = math.log(healthy.noise_weights[level]), healthy.baseline_variance
    return Scenarios(states, np.zeros((levels, 0), RISE_FIT))


@kernel
def _predict_result(parent: Any, child: Any, step: Transition) -> None:
    """Do the part of a Kalman update that needs no result.

    parent: the STATE after her visit before.
    child: the STATE to fill in for this visit.
    step: how her departure passes from the one to the other.
    """
    departure, covariance = step.carry * parent.departure + step.shift, step.carry * parent.covariance
    departure_variance = step.carry**2 * parent.departure_variance + step.variance
    # The covariances of the result with her baseline and with her departure.
    with_baseline, with_departure = parent.baseline_variance + covariance, departure_variance + covariance
    child.baseline, child.departure = parent.baseline, departure
    child.predicted, child.precision = parent.baseline + departure, 1 / (with_baseline + with_departure + step.scatter)
    child.baseline_gain, child.departure_gain = with_baseline * child.precision, with_departure * child.precision
    child.baseline_variance = parent.baseline_variance - with_baseline * child.baseline_gain
    child.covariance = covariance - with_baseline * child.departure_gain
    child.departure_variance = departure_variance - with_departure * child.departure_gain
    child.log_weight = parent.log_weight + math.log(step.chance * math.sqrt(child.precision))
    child.level, child.rise_bound = parent.level, parent.rise_bound


@kernel
def _filter_rise(fit: Any, state: Any, carry: float, years: float) -> None:
    """Pass a step and a ramp through one more visit, as if they were her results.

    fit: their RISE_FIT, which is changed in place.
    state: the scenario's STATE at this visit.
    carry: the share of her departure that the scenario carries over from her visit before.
    years: since the visit at which the step and the ramp began, which is the ramp's height.
    """
    step_departure, ramp_departure = carry * fit.step_departure, carry * fit.ramp_departure
    step, ramp = 1 - fit.step_baseline - step_departure, years - fit.ramp_baseline - ramp_departure  # the surprises
    fit.step_baseline += state.baseline_gain * step
    fit.ramp_baseline += state.baseline_gain * ramp
    fit.step_departure = step_departure + state.departure_gain * step
    fit.ramp_departure = ramp_departure + state.departure_gain * ramp
    fit.a_step_gain, fit.a_ramp_gain = step * state.precision, ramp * state.precision
    fit.b_step += step * fit.a_step_gain
    fit.b_cross += ramp * fit.a_step_gain
    fit.b_ramp += ramp * fit.a_ramp_gain


@kernel
def branch(healthy: Healthy, parents: Scenarios, times: Floats, spans: int, noise_scale: float) -> Scenarios:
    """Extend each scenario to her next visit in every way. Those returned are waiting for its result.

    healthy: the model of a healthy woman.
    parents: the scenarios after her visit before.
    times: her ages at the marker's results, ending with this visit.
    spans: how many of the latest spans a rise may have begun in.
    noise_scale: multiplies her noise's variance at this visit.
    """
    course, kinds = healthy.course, len(healthy.course.odds)
    timing = timing_of(course, times[-1] - times[-2] if len(times) > 1 else np.inf)
    settled = Timing(timing.memory, timing.arrival, timing.holding, 0.0, timing.none_starts)  # so it has no wobble
    gap_before = times[-2] - times[-3] if len(times) > 2 else 0.0
    # A level beyond even the largest episodes is never to be expected, however long it has lasted.
    highest_expected = course.heights[-1] + math.sqrt(course.variances[-1]) if kinds else 0.0

    most, made = 0, 0
    for parent in parents.states:
        most += count_ways(kinds, parent.episode)
    states, fits = np.zeros(most, STATE), np.zeros((most, spans), RISE_FIT)
    for index, parent in enumerate(parents.states):
        noise = healthy.noise_variances[parent.level] * noise_scale
        held_years = 0.0 if parent.held_years < 0 else parent.held_years + gap_before
        for number in range(count_ways(kinds, parent.episode)):
            way, kind = nth_way(kinds, parent.episode, number)
            is_settled = way == HOLDS and held_years >= SETTLED_YEARS and not course.steady
            step = step_of(course, settled if is_settled else timing, noise, way, kind)
            if step.chance <= 0:
                continue
            child = states[made]
            _predict_result(parent, child, step)
            child.episode, child.held_years = kind, held_years if way == HOLDS else -1.0
            if kind != NO_EPISODE:
                child.preference = SETTLED_PREFERENCE if is_settled and parent.departure < highest_expected else -np.inf
            for span in range(spans):
                if span > 0:  # the span that ends at this visit is new, and starts from nothing
                    fits[made, span] = parents.fits[index, span - 1]
                _filter_rise(fits[made, span], child, step.carry, times[-1] - times[-1 - span])
            made += 1
    return Scenarios(states[:made], fits[:made])


@kernel
def a_given(fit: Any, surprise: float) -> tuple[float, float]:
    """Return a RISE_FIT's a_step and a_ramp, were the awaited result `surprise` above its prediction."""
    return fit.a_step + fit.a_step_gain * surprise, fit.a_ramp + fit.a_ramp_gain * surprise


@kernel
def b_at(fit: Any, lead: float) -> float:
    """Return a RISE_FIT's b, for an onset `lead` years before the visit that ends its span."""
    return float(fit.b_ramp + lead * (2 * fit.b_cross + lead * fit.b_step))


@kernel
def log_weight_given(state: Any, result: float) -> float:
    """Return a STATE's log_weight, were that the awaited result."""
    return float(state.log_weight - 0.5 * (result - state.predicted) ** 2 * state.precision)


@kernel
def largest_z_squared(fit: Any, surprise: float, years: float) -> float:
    """Return the greatest max(a, 0)²/b over the onsets in a span. No rise there has a ln ratio above half of it.

    fit: the RISE_FIT of that span.
    surprise: the awaited result less its prediction.
    years: the length of the span.
    """
    a_step, a_ramp = a_given(fit, surprise)
    a_end, b_end = a_ramp + years * a_step, b_at(fit, years)
    if a_ramp <= 0 and a_end <= 0:
        return 0.0
    if fit.b_ramp <= 0 or a_step * b_end > a_end * (fit.b_cross + years * fit.b_step):  # still growing at the far end
        return float(max(a_end, 0.0) ** 2 / b_end)
    growth_at_start = a_step * fit.b_ramp - a_ramp * fit.b_cross
    if growth_at_start <= 0:
        return float(max(a_ramp, 0.0) ** 2 / fit.b_ramp)
    # A peak inside is the fit of the step and the ramp together.
    together = a_step * growth_at_start + a_ramp * (a_ramp * fit.b_step - a_step * fit.b_cross)
    return float(together / max(fit.b_step * fit.b_ramp - fit.b_cross**2, SMALL))


@kernel
def observe(scenarios: Scenarios, spans: Array, result: float) -> None:
    """Finish the Kalman update that `branch` began, in place.

    scenarios: those that are waiting for the result.
    spans: the SPANs in which a rise may have begun, latest first.
    result: on the model's scale, less the healthy mean.
    """
    for index, state in enumerate(scenarios.states):
        surprise = result - state.predicted
        state.log_weight = log_weight_given(state, result)
        state.baseline += state.baseline_gain * surprise
        state.departure += state.departure_gain * surprise
        state.precision = state.rise_bound = 0.0
        for span in range(len(spans)):
            fit = scenarios.fits[index, span]
            state.rise_bound = max(state.rise_bound, 0.5 * largest_z_squared(fit, surprise, spans[span].years))
            fit.a_step, fit.a_ramp = a_given(fit, surprise)
            fit.a_step_gain = fit.a_ramp_gain = 0.0


@kernel
def prune(scenarios: Scenarios) -> Scenarios:
    """Return the scenarios that are likely as they stand, or would be with a rise added, best first in each level.

    Noise levels do not compete with each other, because one later result can revive any of them.
    """
    states, fits = scenarios
    kept_states, kept_fits, made = np.empty(len(states), STATE), np.empty(fits.shape, RISE_FIT), 0
    merits = np.empty(len(states))  # how far each is from being dropped, in ln
    start = 0
    while start < len(states):
        stop, best, best_with_rise = start, -np.inf, -np.inf
        while stop < len(states) and states[stop].level == states[start].level:
            best = max(best, states[stop].log_weight)
            best_with_rise = max(best_with_rise, states[stop].log_weight + states[stop].rise_bound)
            stop += 1
        for index in range(start, stop):
            state = states[index]
            margin = MARGIN if state.episode == NO_EPISODE else MARGIN_IN_EPISODE
            merits[index] = margin + state.log_weight - min(best, best_with_rise - state.rise_bound)
        for _ in range(KEPT_PER_LEVEL):
            leader = start
            for index in range(start, stop):
                if merits[index] > merits[leader]:
                    leader = index
            if merits[leader] < 0:
                break
            kept_states[made], merits[leader] = states[leader], -np.inf
            for span in range(fits.shape[1]):
                kept_fits[made, span] = fits[leader, span]
            made += 1
        start = stop
    return Scenarios(kept_states[:made], kept_fits[:made])
