"""Climbs: runs of results that keep going up (docs/triage.md).

A step is a result a fifth or more above the last step or, at first, above her baseline, which is the median of her
results before it. A climb is her steps so far. It ends when a result falls a fifth below its peak, or after two years
with no step.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, known

STEP_RATIO, FALL_RATIO = 1.2, 0.8
LONGEST_PAUSE = 2.0  # years
ROUNDING = 1e-9  # 15.6 is a fifth above 13, though not in binary


@dataclass
class Climbs(Columns):
    """By visit. One with no result is in no climb."""

    is_step: Mask
    steps: Ints  # of her climb so far; 0 outside one
    first_step: Ints  # the visit at which it began; -1 outside one
    baseline: Floats  # that it began from; NaN outside one


def climbs(starts: Ints, times: Floats, values: Floats) -> Climbs:
    """Find each woman's climbs. Woman i has visits starts[i] to starts[i + 1], and `times` are in years."""
    count, measured = len(values), np.flatnonzero(known(values))
    found = Climbs(np.zeros(count, bool), np.zeros(count, np.int64), np.full(count, -1), np.full(count, np.nan))
    edges = np.searchsorted(measured, starts)
    firsts, lengths = edges[:-1], np.diff(edges)
    last_step, peak = np.zeros(len(firsts), np.int64), np.zeros(len(firsts))

    # Every woman's second result is taken at once, then every woman's third, and so on.
    for place in range(1, lengths.max(initial=0)):
        women = np.flatnonzero(lengths > place)
        visit, before = measured[firsts[women] + place], measured[firsts[women] + place - 1]
        value = values[visit]
        goes_on = (found.steps[before] > 0) & (value > FALL_RATIO * peak[women] * (1 + ROUNDING))
        goes_on &= times[visit] - times[last_step[women]] <= LONGEST_PAUSE + ROUNDING

        baseline = found.baseline[before]
        earlier = np.sort(values[measured[firsts[women[~goes_on], None] + np.arange(place)]], axis=1)
        baseline[~goes_on] = (earlier[:, (place - 1) // 2] + earlier[:, place // 2]) / 2  # np.median is slow on a few
        is_step = value >= STEP_RATIO * np.where(goes_on, values[last_step[women]], baseline) * (1 - ROUNDING)

        found.is_step[visit] = is_step
        found.steps[visit] = np.where(goes_on, found.steps[before], 0) + is_step
        found.first_step[visit] = np.where(goes_on, found.first_step[before], np.where(is_step, visit, -1))
        found.baseline[visit] = np.where(goes_on | is_step, baseline, np.nan)
        last_step[women[is_step]] = visit[is_step]
        peak[women] = np.where(goes_on, np.maximum(peak[women], value), value)
    return found
