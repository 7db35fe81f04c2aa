"""One woman's steps, given her baseline and noise level: a hidden Markov chain, summed forwards and drawn backwards."""

import math
from typing import Any

import numpy as np

from engine.core.columns import Array
from engine.methods.changepoint.default.filter import LOWEST_EXPONENT
from engine.methods.changepoint.default.steps import (
    FATES,
    IS_BENIGN_RUNG,
    JUMP_SDS,
    JUMPS,
    KEPT,
    LEVELS,
    NO_JUMP,
    OPENING_FATES,
    OPENING_STATES,
    OPENINGS,
    RISING,
    RUNGS,
    STATES,
    STAYING_WELL,
    STILL_RISING,
    WELL,
    fates,
    fill_chances,
    noise_variance,
    rise_chances,
)
from engine.methods.changepoint.sampling.draws import Random
from engine.methods.compiled import TINY, kernel, record

# An interval is a rounded gap on one side of the menopause. There are few, so the steps are tabulated for each.
INTERVAL = np.dtype(
    [
        ("gap", float),
        ("premenopausal", float),
        ("chances", float, (OPENINGS, RUNGS, STATES)),
        ("carries", float, FATES),
        ("roots", float, (LEVELS, FATES, RUNGS)),  # of the precision of her new departure
        ("begins", float),
        ("goes_on", float),
    ]
)
# A result less the healthy mean, and the step that led to it. That expects carry × her last departure + jump.
VISIT = record("residual carry jump precision", integers="interval opening rung state")
# What the forward pass leaves at a visit: her states' chances before it, how each step fits, and their new weights.
PASSED = np.dtype([("before", float, STATES), ("fits", float, (FATES, RUNGS)), ("arriving", float, STATES)])


@kernel
def tabulate_chances(own: Any, intervals: Array) -> None:
    space = np.empty((2, RUNGS))
    for interval in intervals:
        fill_chances(own, interval.gap, interval.premenopausal, interval.chances, space)
        interval.begins, interval.goes_on = rise_chances(own, interval.gap)


@kernel
def tabulate_noise(own: Any, intervals: Array) -> None:
    for interval in intervals:
        carries, noise_shares = fates(own, interval.gap)
        for level in range(LEVELS):
            noise = noise_variance(own, level, interval.premenopausal)
            for fate in range(FATES):
                interval.carries[fate] = carries[fate]
                for rung in range(RUNGS):
                    variance = noise_shares[fate] * noise + (JUMP_SDS[rung] * own.unit) ** 2
                    interval.roots[level, fate, rung] = 1 / math.sqrt(variance)


@kernel
def weight_of_rises(intervals: Array, visits: Array) -> float:
    """Add up the weights of all the ways to be rising at the last of these visits. A case's are divided by it."""
    weight = 0.0
    for visit in visits:
        weight = intervals[visit.interval].begins + weight * intervals[visit.interval].goes_on
    return weight


@kernel
def sum_forwards(
    intervals: Array, visits: Array, unit: float, baseline: float, level: int, rise_odds: float, passed: Array
) -> float:
    """Give ln likelihood of her results. A path that ends in a rise counts `rise_odds` times, which is 0 in health.

    `passed` gets an entry for each visit, and one more for her states at the last.
    """
    openings, fates_met, states = (OPENINGS, FATES, STATES) if rise_odds else (STILL_RISING, KEPT, RISING)
    for state in range(STATES):
        passed[0].before[state] = 1.0 if state == WELL else 0.0
    log_likelihood = last = 0.0
    for index in range(len(visits)):
        interval, here = intervals[visits[index].interval], passed[index]
        departure = visits[index].residual - baseline
        for fate in range(fates_met):
            moved = departure - interval.carries[fate] * last
            for rung in range(RUNGS):
                root = interval.roots[level, fate, rung]
                exponent = max(-0.5 * (root * (moved - JUMPS[rung] * unit)) ** 2, LOWEST_EXPONENT)
                here.fits[fate, rung] = root * math.exp(exponent) if rise_odds or IS_BENIGN_RUNG[rung] else 0.0
        total = TINY
        for state in range(states):
            arriving = 0.0
            for opening in range(openings):
                fit = 0.0
                for rung in range(RUNGS):
                    fit += here.fits[OPENING_FATES[opening], rung] * interval.chances[opening, rung, state]
                arriving += here.before[OPENING_STATES[opening]] * fit
            here.arriving[state] = arriving
            ends_in_a_rise = state == RISING and index == len(visits) - 1
            passed[index + 1].before[state] = arriving * rise_odds if ends_in_a_rise else arriving
            total += passed[index + 1].before[state]
        for state in range(STATES):
            passed[index + 1].before[state] *= 1 / total if state < states else 0.0
        log_likelihood, last = log_likelihood + math.log(total), departure
    return log_likelihood


@kernel
def _draw_step_into(random: Random, interval: Any, here: Any, state: int) -> tuple[int, int]:
    left = here.arriving[state] * random.random()
    for opening in range(OPENINGS):
        before = here.before[OPENING_STATES[opening]]
        for rung in range(RUNGS):
            left -= before * here.fits[OPENING_FATES[opening], rung] * interval.chances[opening, rung, state]
            if left < 0:
                return opening, rung
    return STAYING_WELL, NO_JUMP  # every step has underflowed


@kernel
def draw_backwards(random: Random, intervals: Array, visits: Array, passed: Array) -> None:
    """Draw the step to each of her visits, from what `sum_forwards` left."""
    left = random.random()
    for state in range(STATES):
        weight = passed[len(visits)].before[state]
        if left >= 0 and weight > 0:
            visits[-1].state, left = state, left - weight
    for index in range(len(visits) - 1, -1, -1):
        visit = visits[index]
        visit.opening, visit.rung = _draw_step_into(random, intervals[visit.interval], passed[index], visit.state)
        if index:
            visits[index - 1].state = OPENING_STATES[visit.opening]
