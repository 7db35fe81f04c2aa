"""Results drawn from the default model, for checking a fit and for comparing a lab with its model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.methods.changepoint.default.steps import (
    JUMP_SDS,
    JUMPS,
    LEVELS,
    MARKER,
    NOISE_WEIGHTS,
    OPENING_FATES,
    OPENING_STATES,
    OPENINGS,
    RISING,
    RUNGS,
    STATES,
    WELL,
    fates,
    fill_chances,
    healthy_mean,
    noise_variance,
)
from engine.methods.changepoint.sampling.draws import Random
from engine.methods.changepoint.sampling.replicates import Point, which_rise
from engine.methods.changepoint.sampling.series import Series
from engine.methods.compiled import kernel
from engine.methods.priors import of_marker


@kernel
def _weigh_prospects(own: Any, gaps: Floats, premenopausal: Floats, prospects: Floats) -> None:
    """Write, for each of her visits and states, the weight of the ways on from it that end in a rise."""
    chances, space = np.zeros((OPENINGS, RUNGS, STATES)), np.empty((2, RUNGS))
    prospects[:] = 0.0
    prospects[-1, RISING] = 1.0
    for visit in range(len(gaps) - 1, 0, -1):
        fill_chances(own, gaps[visit], premenopausal[visit], chances, space)
        for opening, rung, state in np.ndindex(chances.shape):
            prospects[visit - 1, OPENING_STATES[opening]] += chances[opening, rung, state] * prospects[visit, state]


@kernel
def _draw_step(random: Random, chances: Floats, prospects: Floats, state: int) -> tuple[int, int, int]:
    """Draw an opening of `state`, a rung and her next state, by their chance times that state's prospects."""
    total, stop = 0.0, np.inf
    for _ in range(2):  # the first turn adds them up, and the second stops at a random share of the sum
        for opening in range(OPENINGS):
            for rung in range(RUNGS if OPENING_STATES[opening] == state else 0):
                for after in range(STATES):
                    total += chances[opening, rung, after] * prospects[after]
                    if total > stop:
                        return opening, rung, after
        total, stop = 0.0, total * random.random()
    raise ValueError("The model allows no step.")


@kernel
def _draw_departures(
    random: Random, own: Any, starts: Ints, gaps: Floats, premenopausal: Floats, levels: Ints, rises: Mask
) -> Floats:
    departures, prospects = np.empty(len(gaps)), np.zeros((len(gaps), STATES))
    chances, space = np.zeros((OPENINGS, RUNGS, STATES)), np.empty((2, RUNGS))
    prospects[:, :RISING] = 1.0
    for woman in range(len(levels)):
        start, stop = starts[woman], starts[woman + 1]
        if rises[woman] and start < stop:
            _weigh_prospects(own, gaps[start:stop], premenopausal[start:stop], prospects[start:stop])
        state, departure = WELL, 0.0
        for visit in range(start, stop):
            fill_chances(own, gaps[visit], premenopausal[visit], chances, space)
            opening, rung, state = _draw_step(random, chances, prospects[visit], state)
            (carries, noise_shares), fate = fates(own, gaps[visit]), OPENING_FATES[opening]
            noise = noise_shares[fate] * noise_variance(own, levels[woman], premenopausal[visit])
            sd = math.sqrt(noise + (JUMP_SDS[rung] * own.unit) ** 2)
            departures[visit] = departure = random.normal(carries[fate] * departure + JUMPS[rung] * own.unit, sd)
    return departures


def draw_values(random: Random, own: Any, starts: Ints, ages: Floats, premenopausal: Floats, rises: Mask) -> Floats:
    """Draw one marker on the model's scale. `rises` says which of the women are rising at their last visits."""
    woman = np.repeat(np.arange(len(rises)), np.diff(starts))
    gaps = np.where(np.diff(woman, prepend=-1) != 0, np.inf, np.diff(ages, prepend=0))
    levels, baselines = random.choice(LEVELS, len(rises), p=NOISE_WEIGHTS), random.normal(0, 1, len(rises))
    departures = _draw_departures(random, own, starts, gaps, premenopausal, levels, rises)
    return np.asarray(
        healthy_mean(own, ages, premenopausal) + math.sqrt(own.sigma2_theta) * baselines[woman] + departures
    )


def replicate(point: Point, series: Series, markers: Sequence[str], random: Random) -> Floats:
    """Draw new values for `series`."""
    rises, values = np.zeros((len(markers), series.women), dtype=bool), np.empty(len(series.value))
    rises[:, : series.cases] = which_rise(point, markers, series.cases, random).T
    for index, marker in enumerate(markers):
        own = np.rec.array([tuple(point[of_marker(name, marker)] for name in MARKER.names or ())], MARKER)[0]
        rows, starts = series.of(index)[0], series.starts[index] - series.starts[index, 0]
        premenopausal = series.premenopausal[rows].astype(float)
        values[rows] = draw_values(random, own, starts, series.age[rows], premenopausal, rises[index])
    return values
