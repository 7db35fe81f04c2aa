"""The healthy accounts of one marker in one woman, carried from visit to visit.

An account fixes her noise level and the way to each visit (`course.py`). Given that, her results are Gaussian,
and a Kalman filter over (baseline, departure from it) gives their likelihood. A rise that began δ years before
visit m is a ramp from m plus δ times a step at m, so passing that step and ramp through the same filter gives
the rise's a and b for every δ.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.changepoint.scoring.course import (
    HOLDS,
    NO_EPISODE,
    WAYS_BESIDE_STARTS,
    Course,
    Timing,
    count_ways,
    nth_way,
    step_of,
    timing_of,
)
from engine.methods.compiled import SMALL, inline_kernel, kernel, record

SETTLED_YEARS = 0.75  # an episode that has held this long is taken for her level, or she would be flagged for life
KEPT_PER_LEVEL = 16
# An account is dropped once it is this far, in ln likelihood, behind the best of its noise level.
MARGIN = 5.0
MARGIN_IN_EPISODE = 6.5


ACCOUNT = record(
    "log_weight baseline departure baseline_variance covariance departure_variance "
    "predicted precision baseline_gain departure_gain "  # of the result not yet observed
    "rise_bound "  # no rise adds more than this to log_weight, over the results observed
    "held_years "  # for which her episode had held by her visit before; -1 if it does not hold at this one
    "merit",  # scratch
    integers="level episode is_expected",
)
ONSET = record(
    "step_baseline step_departure ramp_baseline ramp_departure a_step a_ramp b_step b_cross b_ramp "
    "a_step_gain a_ramp_gain"  # the change in a for each unit of surprise in the next result
)


class Healthy(NamedTuple):
    baseline_variance: float
    noise_variances: Floats
    noise_weights: Floats
    course: Course


class Accounts(NamedTuple):
    states: Array  # ACCOUNT, those of one noise level together
    onsets: Array  # ONSET, by account and by first visit after the onset


def allocate(healthy: Healthy, visits: int) -> Accounts:
    capacity = len(healthy.noise_variances) * KEPT_PER_LEVEL * (len(healthy.course.odds) + WAYS_BESIDE_STARTS)
    return Accounts(np.zeros(capacity, ACCOUNT), np.zeros((capacity, visits), ONSET))


@kernel
def begin(healthy: Healthy, accounts: Accounts) -> int:
    """The accounts of a woman with no results: one for each noise level."""
    for level in range(len(healthy.noise_weights)):
        state = accounts.states[level]
        state.level, state.episode = level, NO_EPISODE
        state.log_weight = math.log(healthy.noise_weights[level])
        state.baseline = state.departure = state.covariance = state.departure_variance = state.precision = 0.0
        state.baseline_variance, state.rise_bound = healthy.baseline_variance, 0.0
        state.held_years = -1.0
    return len(healthy.noise_weights)


@kernel
def _highest_usual(course: Course) -> float:
    return float(course.heights[-1] + math.sqrt(course.variances[-1]))


@kernel
def branch(
    healthy: Healthy,
    parents: Accounts,
    count: int,
    children: Accounts,
    times: Floats,
    oldest: int,
    visit: int,
    noise_scale: float,
) -> int:
    """Extend each of `count` parents to `visit` in every way, and return the number of children.

    Onsets are carried for her visits from `oldest` on. `noise_scale` multiplies her noise's variance.
    """
    course, kinds = healthy.course, len(healthy.course.odds)
    timing = timing_of(course, times[visit] - times[visit - 1] if visit else np.inf)
    settled = Timing(timing.memory, timing.arrival, timing.holding, 0.0, timing.none_starts)  # so it has no wobble
    made, gap_before = 0, times[visit - 1] - times[visit - 2] if visit > 1 else 0.0
    for index in range(count):
        parent = parents.states[index]
        noise = healthy.noise_variances[parent.level] * noise_scale
        held_years = 0.0 if parent.held_years < 0 else parent.held_years + gap_before
        for number in range(count_ways(kinds, parent.episode)):
            way, kind = nth_way(kinds, parent.episode, number)
            is_settled = way == HOLDS and held_years >= SETTLED_YEARS and not course.steady
            chance, carry, shift, variance, scatter = step_of(
                course, settled if is_settled else timing, noise, way, kind
            )
            if chance == 0:
                continue
            children.states[made] = parent
            child = children.states[made]
            child.episode = kind
            child.held_years = held_years if way == HOLDS else -1.0
            # A level beyond even the largest episodes is never to be expected, however long it has lasted.
            child.is_expected = kind == NO_EPISODE or (is_settled and parent.departure < _highest_usual(course))
            child.departure = carry * child.departure + shift
            child.covariance *= carry
            child.departure_variance = carry * carry * child.departure_variance + variance

            with_baseline = child.baseline_variance + child.covariance
            with_departure = child.departure_variance + child.covariance
            precision = 1 / (with_baseline + with_departure + scatter)
            child.predicted, child.precision = child.baseline + child.departure, precision
            child.baseline_gain, child.departure_gain = with_baseline * precision, with_departure * precision
            child.baseline_variance -= with_baseline * child.baseline_gain
            child.covariance -= with_baseline * child.departure_gain
            child.departure_variance -= with_departure * child.departure_gain
            child.log_weight += 0.5 * math.log(chance * chance * precision)

            for first in range(oldest, visit + 1):
                onset = children.onsets[made, first]
                if first < visit:
                    children.onsets[made, first] = parents.onsets[index, first]
                    onset.step_departure *= carry
                    onset.ramp_departure *= carry
                else:
                    onset.step_baseline = onset.ramp_baseline = onset.step_departure = onset.ramp_departure = 0.0
                    onset.a_step = onset.a_ramp = onset.b_step = onset.b_cross = onset.b_ramp = 0.0
                step = 1 - onset.step_baseline - onset.step_departure
                ramp = times[visit] - times[first] - onset.ramp_baseline - onset.ramp_departure
                onset.step_baseline += child.baseline_gain * step
                onset.step_departure += child.departure_gain * step
                onset.ramp_baseline += child.baseline_gain * ramp
                onset.ramp_departure += child.departure_gain * ramp
                onset.a_step_gain, onset.a_ramp_gain = step * precision, ramp * precision
                onset.b_step += step * onset.a_step_gain
                onset.b_cross += ramp * onset.a_step_gain
                onset.b_ramp += ramp * onset.a_ramp_gain
            made += 1
    return made


@inline_kernel
def largest_z_squared(a_step: float, a_ramp: float, b_step: float, b_cross: float, b_ramp: float, span: float) -> float:
    """The greatest max(a, 0)²/b over onsets up to `span` years before a visit. Half of it bounds ln ratio."""
    a_end, b_end = a_ramp + span * a_step, b_ramp + span * (2 * b_cross + span * b_step)
    if a_ramp <= 0 and a_end <= 0:
        return 0.0
    rising_at_start = a_step * b_ramp - a_ramp * b_cross
    if b_ramp <= 0 or a_step * b_end > a_end * (b_cross + span * b_step):
        return max(a_end, 0.0) ** 2 / b_end
    if rising_at_start <= 0:
        return max(a_ramp, 0.0) ** 2 / b_ramp
    # The peak is inside, where it is the fit of the step and the ramp together.
    return (a_step * rising_at_start + a_ramp * (a_ramp * b_step - a_step * b_cross)) / max(
        b_step * b_ramp - b_cross**2, SMALL
    )


@kernel
def observe(accounts: Accounts, count: int, spans: Floats, oldest: int, visit: int, result: float) -> None:
    """Take in the result that `branch` prepared for."""
    for index in range(count):
        state = accounts.states[index]
        surprise = result - state.predicted
        state.log_weight -= 0.5 * surprise * surprise * state.precision
        state.baseline += state.baseline_gain * surprise
        state.departure += state.departure_gain * surprise
        state.precision = 0.0
        largest = 0.0
        for first in range(oldest, visit + 1):
            onset = accounts.onsets[index, first]
            onset.a_step += onset.a_step_gain * surprise
            onset.a_ramp += onset.a_ramp_gain * surprise
            onset.a_step_gain = onset.a_ramp_gain = 0.0
            z_squared = largest_z_squared(
                onset.a_step, onset.a_ramp, onset.b_step, onset.b_cross, onset.b_ramp, spans[first]
            )
            largest = max(largest, z_squared)
        state.rise_bound = 0.5 * largest


@kernel
def prune(candidates: Accounts, count: int, kept: Accounts, oldest: int, visit: int) -> int:
    """Keep the accounts that are likely as they stand, or would be with a rise added.

    Noise levels do not compete with each other, because one later result can revive any of them.
    """
    states = candidates.states
    made = start = 0
    while start < count:
        stop, best, best_with_rise = start, -np.inf, -np.inf
        while stop < count and states[stop].level == states[start].level:
            best = max(best, states[stop].log_weight)
            best_with_rise = max(best_with_rise, states[stop].log_weight + states[stop].rise_bound)
            stop += 1
        for index in range(start, stop):
            state = states[index]
            margin = MARGIN if state.episode == NO_EPISODE else MARGIN_IN_EPISODE
            state.merit = margin + state.log_weight - min(best, best_with_rise - state.rise_bound)
        for _ in range(KEPT_PER_LEVEL):
            leader = start
            for index in range(start, stop):
                if states[index].merit > states[leader].merit:
                    leader = index
            if states[leader].merit < 0:
                break
            kept.states[made] = states[leader]
            for first in range(oldest, visit + 1):
                kept.onsets[made, first] = candidates.onsets[leader, first]
            states[leader].merit = -np.inf
            made += 1
        start = stop
    return made
