"""The healthy accounts of one marker in one woman, carried from visit to visit.

An account fixes her noise level and the way to each visit (`course.py`). Given that, her results are Gaussian,
and a Kalman filter over (baseline, departure from it) gives their likelihood. A rise that began δ years before
visit m is a ramp from m plus δ times a step at m, so passing that step and ramp through the same filter gives
the rise's a and b for every δ.

The ways on from one account are worked out together, each in a lane.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Array, Floats, Ints
from engine.methods.changepoint.scoring import lanes
from engine.methods.changepoint.scoring.course import (
    HOLDS,
    NO_EPISODE,
    Course,
    Timing,
    count_ways,
    nth_way,
    step_of,
    timing_of,
)
from engine.methods.changepoint.scoring.lanes import WIDTH, Lanes, lanes_record, load, store
from engine.methods.compiled import SMALL, inline_kernel, kernel, record

SETTLED_YEARS = 0.75  # an episode that has held this long is taken for her level, or she would be flagged for life
SETTLED_PREFERENCE = 3.0  # in ln: more than makes up for the odds against an episode's holding a year
KEPT_PER_LEVEL = 16
# An account is dropped once it is this far, in ln likelihood, behind the best of its noise level.
MARGIN = 5.0
MARGIN_IN_EPISODE = 6.5

ACCOUNT = record(
    "log_weight baseline departure baseline_variance covariance departure_variance "
    "rise_bound "  # no rise adds more than this to log_weight, over the results observed
    "held_years",  # for which her episode had held by her visit before; -1 if it does not hold at this one
    integers="level episode",
)
ONSET = record("step_baseline step_departure ramp_baseline ramp_departure a_step a_ramp b_step b_cross b_ramp")
# A lane that stands for no way has a log_weight of −∞.
BRANCHES = lanes_record(
    "log_weight baseline departure baseline_variance covariance departure_variance rise_bound held_years level episode "
    "predicted precision baseline_gain departure_gain "  # of the result not yet observed
    "preference "  # in ln, as the account that says what to expect of her
    "merit log_share surprise"  # scratch
)
BRANCH_ONSETS = lanes_record(
    "step_baseline step_departure ramp_baseline ramp_departure a_step a_ramp b_step b_cross b_ramp "
    "a_step_gain a_ramp_gain "  # the change in a for each unit of surprise in the next result
    "z_squared most bound"  # scratch
)


class Healthy(NamedTuple):
    baseline_variance: float
    noise_variances: Floats
    noise_weights: Floats
    course: Course


class Accounts(NamedTuple):
    states: Array  # ACCOUNT, those of one noise level together
    onsets: Array  # ONSET, by account and by first visit after the onset


class Candidates(NamedTuple):
    """What each kept account may become at her next visit."""

    states: Array  # BRANCHES, by that account
    onsets: Array  # BRANCH_ONSETS, by that account and by first visit after the onset
    listed: Ints  # scratch, with room for every lane of the onsets


def allocate(healthy: Healthy, visits: int) -> tuple[Accounts, Candidates]:
    capacity = len(healthy.noise_variances) * KEPT_PER_LEVEL
    listed = np.zeros(capacity * visits * WIDTH + 1, np.int64)
    return (
        Accounts(np.zeros(capacity, ACCOUNT), np.zeros((capacity, visits), ONSET)),
        Candidates(lanes.zeros((capacity,), BRANCHES), lanes.zeros((capacity, visits), BRANCH_ONSETS), listed),
    )


@kernel
def begin(healthy: Healthy, accounts: Accounts) -> int:
    """The accounts of a woman with no results: one for each noise level."""
    for level in range(len(healthy.noise_weights)):
        state = accounts.states[level]
        state.level, state.episode = level, NO_EPISODE
        state.log_weight = math.log(healthy.noise_weights[level])
        state.baseline = state.departure = state.covariance = state.departure_variance = 0.0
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
    children: Candidates,
    times: Floats,
    oldest: int,
    visit: int,
    noise_scale: float,
) -> None:
    """Extend each of `count` parents to `visit` in every way.

    Onsets are carried for her visits from `oldest` on. `noise_scale` multiplies her noise's variance.
    """
    course, kinds = healthy.course, len(healthy.course.odds)
    timing = timing_of(course, times[visit] - times[visit - 1] if visit else np.inf)
    settled = Timing(timing.memory, timing.arrival, timing.holding, 0.0, timing.none_starts)  # so it has no wobble
    gap_before = times[visit - 1] - times[visit - 2] if visit > 1 else 0.0
    for index in range(count):
        parent, child = parents.states[index], children.states[index]
        noise = healthy.noise_variances[parent.level] * noise_scale
        held_years = 0.0 if parent.held_years < 0 else parent.held_years + gap_before
        chance = carry = shift = variance = lanes.spread(0)
        scatter, preference = lanes.spread(1), lanes.spread(-np.inf)
        for number in range(count_ways(kinds, parent.episode)):
            way, kind = nth_way(kinds, parent.episode, number)
            is_settled = way == HOLDS and held_years >= SETTLED_YEARS and not course.steady
            taken, here = step_of(course, settled if is_settled else timing, noise, way, kind), lanes.only(number)
            chance, carry = lanes.where(here, taken.chance, chance), lanes.where(here, taken.carry, carry)
            shift, variance = lanes.where(here, taken.shift, shift), lanes.where(here, taken.variance, variance)
            scatter = lanes.where(here, taken.scatter, scatter)
            child.episode[number] = kind
            child.held_years[number] = held_years if way == HOLDS else -1.0
            # A level beyond even the largest episodes is never to be expected, however long it has lasted.
            if kind == NO_EPISODE or (is_settled and parent.departure < _highest_usual(course)):
                preference = lanes.where(here, 0.0 if kind == NO_EPISODE else SETTLED_PREFERENCE, preference)

        departure, covariance = carry * parent.departure + shift, carry * parent.covariance
        departure_variance = carry * carry * parent.departure_variance + variance
        with_baseline, with_departure = parent.baseline_variance + covariance, departure_variance + covariance
        precision = 1 / (with_baseline + with_departure + scatter)
        baseline_gain, departure_gain = with_baseline * precision, with_departure * precision
        log_weight = parent.log_weight + 0.5 * lanes.log(chance * chance * precision)
        store(child.log_weight, lanes.where(chance > 0, log_weight, -np.inf))
        store(child.level, parent.level)
        store(child.rise_bound, parent.rise_bound)
        store(child.preference, preference)
        store(child.baseline, parent.baseline)
        store(child.departure, departure)
        store(child.predicted, parent.baseline + departure)
        store(child.precision, precision)
        store(child.baseline_gain, baseline_gain)
        store(child.departure_gain, departure_gain)
        store(child.baseline_variance, parent.baseline_variance - with_baseline * baseline_gain)
        store(child.covariance, covariance - with_baseline * departure_gain)
        store(child.departure_variance, departure_variance - with_departure * departure_gain)

        new = parents.onsets[index, visit]
        new.step_baseline = new.ramp_baseline = new.step_departure = new.ramp_departure = 0.0
        new.a_step = new.a_ramp = new.b_step = new.b_cross = new.b_ramp = 0.0
        for first in range(oldest, visit + 1):
            before, onset = parents.onsets[index, first], children.onsets[index, first]
            step_departure, ramp_departure = carry * before.step_departure, carry * before.ramp_departure
            step = 1 - before.step_baseline - step_departure
            ramp = times[visit] - times[first] - before.ramp_baseline - ramp_departure
            store(onset.step_baseline, before.step_baseline + baseline_gain * step)
            store(onset.step_departure, step_departure + departure_gain * step)
            store(onset.ramp_baseline, before.ramp_baseline + baseline_gain * ramp)
            store(onset.ramp_departure, ramp_departure + departure_gain * ramp)
            store(onset.a_step, before.a_step)
            store(onset.a_ramp, before.a_ramp)
            store(onset.a_step_gain, step * precision)
            store(onset.a_ramp_gain, ramp * precision)
            store(onset.b_step, before.b_step + step * (step * precision))
            store(onset.b_cross, before.b_cross + ramp * (step * precision))
            store(onset.b_ramp, before.b_ramp + ramp * (ramp * precision))


@kernel
def stay(parents: Accounts, count: int, children: Candidates, oldest: int, last: int) -> None:
    """Offer the accounts to be scored as they stand, with no result to come."""
    for index in range(count):
        parent, child = parents.states[index], children.states[index]
        store(child.log_weight, lanes.where(lanes.only(0), parent.log_weight, -np.inf))
        store(child.rise_bound, parent.rise_bound)
        store(child.predicted, 0)
        store(child.precision, 0)
        for first in range(oldest, last + 1):
            before, onset = parents.onsets[index, first], children.onsets[index, first]
            store(onset.a_step, before.a_step)
            store(onset.a_ramp, before.a_ramp)
            store(onset.a_step_gain, 0)
            store(onset.a_ramp_gain, 0)
            store(onset.b_step, before.b_step)
            store(onset.b_cross, before.b_cross)
            store(onset.b_ramp, before.b_ramp)


@inline_kernel
def largest_z_squared(onset: Any, surprise: Lanes, span: float) -> Lanes:
    """The greatest max(a, 0)²/b over onsets up to `span` years before a visit. Half of it bounds ln ratio."""
    a_step = load(onset.a_step) + load(onset.a_step_gain) * surprise
    a_ramp = load(onset.a_ramp) + load(onset.a_ramp_gain) * surprise
    b_step, b_cross, b_ramp = load(onset.b_step), load(onset.b_cross), load(onset.b_ramp)
    a_end, b_end = a_ramp + span * a_step, b_ramp + span * (2 * b_cross + span * b_step)
    rising_at_start = a_step * b_ramp - a_ramp * b_cross
    at_end = (b_ramp <= 0) | (a_step * b_end > a_end * (b_cross + span * b_step))
    at_an_edge = at_end | (rising_at_start <= 0)
    a_edge, b_edge = lanes.maximum(lanes.where(at_end, a_end, a_ramp), 0), lanes.where(at_end, b_end, b_ramp)
    # A peak inside is the fit of the step and the ramp together.
    fit = a_step * rising_at_start + a_ramp * (a_ramp * b_step - a_step * b_cross)
    determinant = lanes.maximum(b_step * b_ramp - b_cross * b_cross, SMALL)
    largest = lanes.where(at_an_edge, a_edge * a_edge, fit) / lanes.where(at_an_edge, b_edge, determinant)
    return lanes.where((a_ramp <= 0) & (a_end <= 0), 0, largest)


@kernel
def observe(candidates: Candidates, count: int, spans: Floats, oldest: int, visit: int, result: float) -> None:
    """Weigh the result that `branch` prepared for. `prune` moves the estimates of the accounts that it keeps."""
    for index in range(count):
        state = candidates.states[index]
        surprise, largest = result - load(state.predicted), lanes.spread(0)
        for first in range(oldest, visit + 1):
            largest = lanes.maximum(largest_z_squared(candidates.onsets[index, first], surprise, spans[first]), largest)
        store(state.surprise, surprise)
        store(state.log_weight, load(state.log_weight) - 0.5 * surprise * surprise * load(state.precision))
        store(state.rise_bound, 0.5 * largest)


@inline_kernel
def _keep(candidates: Candidates, index: int, way: int, kept: Accounts, place: int, oldest: int, visit: int) -> None:
    child, state = candidates.states[index], kept.states[place]
    surprise = child.surprise[way]
    state.level, state.episode = int(child.level[way]), int(child.episode[way])
    state.log_weight, state.rise_bound = child.log_weight[way], child.rise_bound[way]
    state.held_years, state.covariance = child.held_years[way], child.covariance[way]
    state.baseline = child.baseline[way] + child.baseline_gain[way] * surprise
    state.departure = child.departure[way] + child.departure_gain[way] * surprise
    state.baseline_variance, state.departure_variance = child.baseline_variance[way], child.departure_variance[way]
    for first in range(oldest, visit + 1):
        made, onset = candidates.onsets[index, first], kept.onsets[place, first]
        onset.step_baseline, onset.step_departure = made.step_baseline[way], made.step_departure[way]
        onset.ramp_baseline, onset.ramp_departure = made.ramp_baseline[way], made.ramp_departure[way]
        onset.a_step = made.a_step[way] + made.a_step_gain[way] * surprise
        onset.a_ramp = made.a_ramp[way] + made.a_ramp_gain[way] * surprise
        onset.b_step, onset.b_cross, onset.b_ramp = made.b_step[way], made.b_cross[way], made.b_ramp[way]


@kernel
def prune(candidates: Candidates, count: int, kept: Accounts, oldest: int, visit: int) -> int:
    """Keep the accounts that are likely as they stand, or would be with a rise added, and return their number.

    Noise levels do not compete with each other, because one later result can revive any of them.
    """
    states = candidates.states
    made = start = 0
    while start < count:
        stop, bests, bests_with_rise = start, lanes.spread(-np.inf), lanes.spread(-np.inf)
        while stop < count and states[stop].level[0] == states[start].level[0]:
            log_weight = load(states[stop].log_weight)
            bests = lanes.maximum(log_weight, bests)
            bests_with_rise = lanes.maximum(log_weight + load(states[stop].rise_bound), bests_with_rise)
            stop += 1
        best, best_with_rise = lanes.highest(bests), lanes.highest(bests_with_rise)
        for index in range(start, stop):
            state = states[index]
            margin = lanes.where(load(state.episode) > NO_EPISODE, MARGIN_IN_EPISODE, MARGIN)
            to_match = lanes.minimum(best_with_rise - load(state.rise_bound), best)
            store(state.merit, margin + load(state.log_weight) - to_match)
        for _ in range(KEPT_PER_LEVEL):
            merits = lanes.spread(-np.inf)
            for index in range(start, stop):
                merits = lanes.maximum(load(states[index].merit), merits)
            leading, leader = lanes.highest(merits), start
            if leading < 0:
                break
            while not lanes.bits(load(states[leader].merit) >= leading):
                leader += 1
            merits = load(states[leader].merit)
            way = lanes.first_of(lanes.bits(merits >= leading))
            store(states[leader].merit, lanes.where(lanes.only(way), -np.inf, merits))
            _keep(candidates, leader, way, kept, made, oldest, visit)
            made += 1
        start = stop
    return made
