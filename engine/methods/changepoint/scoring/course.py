"""How a healthy woman's departure from her baseline passes from one visit to the next (docs/earlier-models.md).

There are a few ways for it to do so, and each is linear and Gaussian. Whatever scores or simulates these models
takes them from here.
"""

import math
from typing import NamedTuple

from engine.core.columns import Floats
from engine.methods.compiled import inline_kernel, kernel

NO_EPISODE = -1
WAYS = 6
STAYS_WELL, STARTS, ENDS, STARTS_AGAIN, HOLDS, FADES = range(WAYS)
WAYS_BESIDE_STARTS = 3  # out of an episode: it ends, holds or fades
FADED_SHARE = 0.55  # of a fading episode is left at her next visit,
FADED_SD = 0.2  # give or take this share of its kind's mean height


class Fading(NamedTuple):
    """After a gap of Δ years it is far + (near − far) exp(−Δ / years)."""

    near: float
    far: float
    years: float


class Course(NamedTuple):
    """As in `parameters.EpisodeCourse`. The arrays have one entry for each kind of episode."""

    memory: Fading
    arrival: Fading
    holding: Fading
    fading: Fading
    odds: Floats
    heights: Floats
    variances: Floats
    shared: float
    steady: bool


class Timing(NamedTuple):
    """The course's curves at one gap."""

    memory: float
    arrival: float
    holding: float
    fading: float
    none_starts: float  # the chance


class Transition(NamedTuple):
    """Her new departure is N(carry × the last + shift, variance), and her result has `scatter` besides."""

    chance: float
    carry: float
    shift: float
    variance: float
    scatter: float


@kernel
def _at(curve: Fading, gap: float) -> float:
    return curve.far + (curve.near - curve.far) * math.exp(-gap / curve.years)


@kernel
def timing_of(course: Course, gap: float) -> Timing:
    """Return the course's curves after a `gap` of that many years, which is infinite at her first visit."""
    arrival, odds = _at(course.arrival, gap), 0.0
    for each in course.odds:
        odds += each
    memory = 0.0 if math.isinf(gap) else _at(course.memory, gap)
    return Timing(memory, arrival, _at(course.holding, gap), _at(course.fading, gap), 1 / (1 + arrival * odds))


@inline_kernel
def count_ways(kinds: int, episode: int) -> int:
    """Count the ways that lead on from a visit.

    kinds: how many kinds of episode there are.
    episode: the kind that she is in at that visit, or NO_EPISODE.
    """
    return kinds + (1 if episode == NO_EPISODE else WAYS_BESIDE_STARTS)


@inline_kernel
def nth_way(kinds: int, episode: int, number: int) -> tuple[int, int]:
    """Return the way with that `number`, from 0 up to `count_ways`, and the kind of episode that it leads to."""
    if number == 0:
        return (STAYS_WELL if episode == NO_EPISODE else ENDS), NO_EPISODE
    if number <= kinds:
        return (STARTS if episode == NO_EPISODE else STARTS_AGAIN), number - 1
    return (HOLDS if number == kinds + 1 else FADES), episode


@inline_kernel
def step_of(course: Course, timing: Timing, noise: float, way: int, kind: int) -> Transition:
    """Return one row of the table of ways.

    course: the model of a healthy woman's departures.
    timing: its curves at the gap since her visit before.
    noise: the variance of her noise, σ².
    way: one of the six.
    kind: the kind of episode that the way leads to.
    """
    if way == STAYS_WELL:
        return Transition(timing.none_starts, timing.memory, 0.0, noise * (1 - timing.memory**2), 0.0)
    passing = (1 - timing.holding) * timing.none_starts
    if way == ENDS:
        return Transition(passing * (1 - timing.fading), 0.0, 0.0, noise, 0.0)
    if way == FADES:
        return Transition(
            passing * timing.fading, FADED_SHARE, 0.0, noise + (FADED_SD * course.heights[kind]) ** 2, 0.0
        )

    wobble = (1 - course.shared) * course.variances[kind]
    scatter, walks = (noise + wobble, 0.0) if course.steady else (0.0, 1.0)
    if way == HOLDS:
        # Over days an episode's result moves no more than any other, or flat repeats would count against it.
        # It moves most over weeks. One that holds for a year is of the chronic kind, and steadier.
        variance = 2 * (noise * (1 - timing.memory) + wobble * (1 - timing.holding) ** 2 * timing.fading)
        return Transition(timing.holding, 1.0, 0.0, walks * variance, scatter)
    chance = (timing.none_starts if way == STARTS else passing) * timing.arrival * course.odds[kind]
    variance = course.shared * course.variances[kind] + walks * (noise + wobble)
    return Transition(chance, 0.0, course.heights[kind], variance, scatter)
