"""One series' benign episodes, summed out or drawn exactly.

Given her baseline and any rise, her departures are known and form a hidden Markov chain whose state is the kind of
episode that she is in. So this is the forward algorithm, with sampling backward.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints
from engine.methods.changepoint.sampling.default_state import KINDS, LEVELS, Problem, course_of, noise_variance
from engine.methods.changepoint.sampling.draws import Random
from engine.methods.changepoint.scoring import course as ways
from engine.methods.changepoint.scoring.course import NO_EPISODE, step_of, timing_of
from engine.methods.compiled import TINY, inline_kernel, kernel

# A path is a way together with the kind of episode that it leads to. Path 0 is staying well.
_INTO_HEALTH = (ways.STAYS_WELL, ways.ENDS)
_INTO_AN_EPISODE = (ways.STARTS, ways.STARTS_AGAIN, ways.HOLDS, ways.FADES)
PATH_WAYS = np.array([*_INTO_HEALTH, *np.tile(_INTO_AN_EPISODE, KINDS)])
PATH_KINDS = np.array([NO_EPISODE, NO_EPISODE, *np.repeat(range(KINDS), len(_INTO_AN_EPISODE))])
PATHS = len(PATH_WAYS)
ANY_EPISODE = KINDS  # as the state that a path leaves. NO_EPISODE, being -1, indexes the slot after it
PATH_SOURCES = np.select(
    [np.isin(PATH_WAYS, (ways.STAYS_WELL, ways.STARTS)), np.isin(PATH_WAYS, (ways.HOLDS, ways.FADES))],
    [NO_EPISODE, PATH_KINDS],
    ANY_EPISODE,
)
STATES = KINDS + 2
LANES = 16  # room for the paths, rounded up to what processors work on at once
FURTHEST_SDS, SQUARINGS = 32.0, 10
LEAST_SHARE = 1e-30  # of a state, so that a later result can revive it

# A path's Gaussian step. The weight is its chance times the root of its precision.
STEP_FIELDS = 5
CARRY, SHIFT, PRECISION, LOG_PRECISION, WEIGHT = range(STEP_FIELDS)


class Workings(NamedTuple):
    steps: Floats  # by gap, noise level, menopause, field and path, for the marker in hand
    departures: Floats  # of the series in hand, which the caller fills in
    weights: Floats  # of each path, by visit
    shares: Floats  # of each state, at the visit in hand
    course_space: Floats


def workings_for(visits: int, gaps: int) -> Workings:
    return Workings(
        np.zeros((gaps, LEVELS, 2, STEP_FIELDS, LANES)),
        np.zeros(visits),
        np.zeros((visits, LANES)),
        np.zeros(STATES),
        np.zeros((3, KINDS)),
    )


@kernel
def tabulate_steps(own: Any, shared: Any, unit: float, gaps: Floats, work: Workings) -> None:
    course = course_of(own, shared, unit, work.course_space)
    for gap in range(len(gaps)):
        timing = timing_of(course, gaps[gap])
        for level in range(LEVELS):
            for premenopausal in range(2):
                noise = noise_variance(own, level, premenopausal)
                for path in range(PATHS):
                    step = step_of(course, timing, noise, PATH_WAYS[path], PATH_KINDS[path])
                    each = work.steps[gap, level, premenopausal, :, path]
                    each[CARRY], each[SHIFT], each[PRECISION] = step.carry, step.shift, 1 / step.variance
                    each[LOG_PRECISION], each[WEIGHT] = -math.log(step.variance), step.chance / math.sqrt(step.variance)


@inline_kernel
def step_taken(
    problem: Problem, work: Workings, level: int, visit: int, path: int
) -> tuple[float, float, float, float]:
    """Its carry, shift, precision and ln precision."""
    steps = work.steps[problem.gap_of[visit], level, int(problem.series.premenopausal[visit])]
    return steps[CARRY, path], steps[SHIFT, path], steps[PRECISION, path], steps[LOG_PRECISION, path]


@inline_kernel
def _density(squared_sds: float) -> float:
    """exp(−squared_sds / 2), to six figures as far as 7 SDs.

    The library's exp would take most of a fit's time. This is a short series, squared repeatedly, which the processor
    can do for several paths at once.
    """
    x = min(squared_sds, FURTHEST_SDS**2) * (-0.5 / 2**SQUARINGS)
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(SQUARINGS):
        value *= value
    return float(value)


@kernel
def log_likelihood(problem: Problem, work: Workings, level: int, start: int, count: int) -> float:
    """Of the `count` departures in hand, which belong to the results from `start` on, over all their episodes."""
    shares, total, last = work.shares, 0.0, 0.0
    for state in range(STATES):
        shares[state] = 0.0
    shares[NO_EPISODE] = 1.0
    for visit in range(count):
        steps = work.steps[problem.gap_of[start + visit], level, int(problem.series.premenopausal[start + visit])]
        weights, departure = work.weights[visit], work.departures[visit]
        for path in range(len(weights)):
            off = departure - steps[CARRY, path] * last - steps[SHIFT, path]
            weights[path] = steps[WEIGHT, path] * _density(off * off * steps[PRECISION, path])
        well, ill = shares[NO_EPISODE], shares[ANY_EPISODE]
        weights[0], weights[1] = weights[0] * well, weights[1] * ill
        whole = shares[NO_EPISODE] = weights[0] + weights[1]
        for kind in range(KINDS):
            own, first, into = shares[kind], len(_INTO_HEALTH) + kind * len(_INTO_AN_EPISODE), 0.0
            for way, source in enumerate((well, ill, own, own)):
                weights[first + way] *= source
                into += weights[first + way]
            shares[kind], whole = into, whole + into
        scale, shares[ANY_EPISODE] = 1 / (whole + TINY), 0.0
        shares[NO_EPISODE] = max(shares[NO_EPISODE] * scale, LEAST_SHARE)
        for kind in range(KINDS):
            shares[kind] = max(shares[kind] * scale, LEAST_SHARE)
            shares[ANY_EPISODE] += shares[kind]
        total, last = total + math.log(whole + TINY), departure
    return total


@kernel
def draw_paths(random: Random, work: Workings, paths: Ints) -> None:
    """For the series that `log_likelihood` was last run on."""
    state = NO_EPISODE
    for visit in range(len(paths) - 1, -1, -1):
        first, stop = 0, len(_INTO_HEALTH)  # the paths that lead to the state
        if visit == len(paths) - 1:
            stop = PATHS
        elif state == ANY_EPISODE:
            first, stop = stop, PATHS
        elif state != NO_EPISODE:
            first = stop + state * len(_INTO_AN_EPISODE)
            stop = first + len(_INTO_AN_EPISODE)
        weights, whole = work.weights[visit], 0.0
        for path in range(first, stop):
            whole += weights[path]
        path, left = first, random.random() * whole - weights[first]
        while left >= 0 and path < stop - 1:
            path += 1
            left -= weights[path]
        paths[visit], state = path, PATH_SOURCES[path]
