"""Metropolis steps for the parameters that no conjugate draw reaches, given every woman's steps and baseline."""

import math
from typing import Any

import numpy as np

from engine.core.columns import Array, Floats, Ints
from engine.methods.changepoint.default.fitting.paths import tabulate_chances, tabulate_noise
from engine.methods.changepoint.default.steps import FATES, LEVELS, OPENING_FATES, OPENINGS, RUNGS, STATES
from engine.methods.changepoint.sampling.draws import (
    BEST_STEP,
    Random,
    accepts,
    log_beta,
    log_inverse_gamma,
    log_normal,
    nudged_share,
)
from engine.methods.changepoint.sampling.field import INFORMATION_OF_A_RISE, log_field, tally
from engine.methods.compiled import TINY, kernel, record

NORMAL, INVERSE_GAMMA, BETA = range(3)  # families of prior, walked on the plain, ln and logit scales
ATTEMPTS = 4  # for each parameter in an iteration, which brings it near to a draw from its conditional
FIELD_ATTEMPTS = 20  # for each term, since they lie along a ridge, and are cheap
TUNING = 50  # iterations in which the steps' sizes settle. After them the chain is Markov
TUNING_FACTOR = 1.15  # a step grows by this when it is taken, and shrinks by it when it is not

# One parameter: its place in a MARKER, whether it bears on the noise or else on the chances, and its prior's numbers.
WALK = record("first second step", integers="field is_noise family")
# The departures that share an interval, noise level, fate and rung, less their jumps, with the ones before them.
SUMS = record("count squares products last_squares")


@kernel
def add_up(starts: Ints, visits: Array, women: Array, counts: Floats, sums: Array) -> None:
    """Count the steps by interval, opening, rung and state, and fill `sums` by interval, level, fate and rung."""
    for woman in range(len(women)):
        her, last = women[woman], 0.0
        for index in range(starts[woman], starts[woman + 1]):
            visit = visits[index]
            departure = visit.residual - her.baseline
            counts[visit.interval, visit.opening, visit.rung, visit.state] += 1
            cell, off = (
                sums[visit.interval, her.level, OPENING_FATES[visit.opening], visit.rung],
                departure - visit.jump,
            )
            cell.count += 1
            cell.squares += off * off
            cell.products += off * last
            cell.last_squares += last * last
            last = departure


@kernel
def _fit_of_noise(own: Any, intervals: Array, sums: Array, used: Ints) -> float:
    """Give ln likelihood of the departures. `used` has a row for each of the `sums` that holds any."""
    tabulate_noise(own, intervals)
    fit = 0.0
    for row in range(len(used)):
        index, level, fate, rung = used[row, 0], used[row, 1], used[row, 2], used[row, 3]
        cell, interval = sums[index, level, fate, rung], intervals[index]
        carry, root = interval.carries[fate], interval.roots[level, fate, rung]
        squares = cell.squares - 2 * carry * cell.products + carry * carry * cell.last_squares
        fit += cell.count * math.log(root) - 0.5 * squares * root * root
    return fit


@kernel
def _fit_of_chances(own: Any, intervals: Array, counts: Floats, used: Ints) -> float:
    """Give ln likelihood of the steps. `used` has a row for each of the `counts` that is not 0."""
    tabulate_chances(own, intervals)
    fit = 0.0
    for row in range(len(used)):
        index, opening, rung, state = used[row, 0], used[row, 1], used[row, 2], used[row, 3]
        fit += counts[index, opening, rung, state] * math.log(intervals[index].chances[opening, rung, state] + TINY)
    return fit


@kernel
def _log_prior(walk: Any, value: float) -> float:
    if walk.family == NORMAL:
        return log_normal(value, walk.first, walk.second)
    if walk.family == BETA:
        return log_beta(value, walk.first, walk.second)
    return log_inverse_gamma(value, walk.first, walk.second)


@kernel
def _nudged(random: Random, walk: Any, value: float) -> float:
    if walk.family == BETA:
        return nudged_share(random, value, walk.step)
    step = walk.step * random.standard_normal()
    return float(value + step if walk.family == NORMAL else value * math.exp(step))


@kernel
def walk_marker(
    random: Random,
    own: Any,
    numbers: Floats,
    walks: Array,
    intervals: Array,
    starts: Ints,
    visits: Array,
    women: Array,
    is_tuning: bool,
) -> None:
    """Try some steps for each of `walks`. `numbers` are the fields of `own`, as an array that shares their memory."""
    counts = np.zeros((len(intervals), OPENINGS, RUNGS, STATES))
    sums = np.zeros((len(intervals), LEVELS, FATES, RUNGS), SUMS)
    add_up(starts, visits, women, counts, sums)
    used_counts, used_sums = np.argwhere(counts), np.argwhere(sums["count"])
    noise_fit = _fit_of_noise(own, intervals, sums, used_sums)
    chances_fit = _fit_of_chances(own, intervals, counts, used_counts)
    for attempt in range(ATTEMPTS * len(walks)):
        walk = walks[attempt % len(walks)]
        old = numbers[walk.field]
        new = numbers[walk.field] = _nudged(random, walk, old)
        prior_gain = _log_prior(walk, new) - _log_prior(walk, old)
        if walk.is_noise:
            fit = _fit_of_noise(own, intervals, sums, used_sums)
            is_taken = accepts(random, fit - noise_fit + prior_gain)
            noise_fit = fit if is_taken else noise_fit
        else:
            fit = _fit_of_chances(own, intervals, counts, used_counts)
            is_taken = accepts(random, fit - chances_fit + prior_gain)
            chances_fit = fit if is_taken else chances_fit
        numbers[walk.field] = new if is_taken else old
        if is_tuning:
            walk.step *= TUNING_FACTOR if is_taken else 1 / TUNING_FACTOR


@kernel
def walk_field(random: Random, cases: Array, terms: Floats, means: Floats, variances: Floats) -> None:
    """Move `terms`, which are each marker's log odds of rising and then their coupling. `cases` are by marker."""
    markers, count = cases.shape
    counts, ways = np.empty(markers + 1), np.empty(markers + 1)
    tally(cases, counts)
    current = log_field(counts, count, terms[:-1], terms[-1], ways)
    for attempt in range(FIELD_ATTEMPTS * len(terms)):
        term = attempt % len(terms)
        old, information = terms[term], INFORMATION_OF_A_RISE * count if markers > 1 or term == 0 else 0.0
        terms[term] += BEST_STEP * random.standard_normal() / math.sqrt(1 / variances[term] + information)
        fit = log_field(counts, count, terms[:-1], terms[-1], ways)
        prior = log_normal(terms[term], means[term], variances[term]) - log_normal(old, means[term], variances[term])
        if accepts(random, fit - current + prior):
            current = fit
        else:
            terms[term] = old
