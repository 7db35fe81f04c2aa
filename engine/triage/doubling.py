"""Where a marker has doubled from her own earlier results, however low they were."""

from statistics import median

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.domain.visits import Visits
from engine.triage.critical import at_most, earlier_results, reaches
from engine.triage.long_rises import FAR_UP, is_level

DOUBLE = 2


def _extremes_before(woman: Ints, values: Floats) -> tuple[Floats, Floats]:
    """Give the lowest and the highest of each woman's earlier values, or NaN if she has none."""
    levels, rank = np.unique(values, return_inverse=True)
    lift = woman * len(levels)  # puts each woman's ranks beyond those of the women before her
    lowest = np.minimum.accumulate(rank - lift) + lift
    highest = np.maximum.accumulate(np.where(known(values), rank, 0) + lift) - lift
    has_earlier = np.diff(woman, prepend=-1) == 0
    extremes = np.where(has_earlier, np.roll(levels[np.array([lowest, highest])], 1, axis=1), np.nan)
    return extremes[0], extremes[1]


def _confirmed(visits: Visits, values: Floats) -> Floats:
    """One low result after a higher one may be a fault of the sample, so it counts only once it is repeated."""
    accepted = np.where(visits.rows.accepted, values, np.nan)
    return np.where(np.diff(visits.rows.woman, prepend=-1) == 0, np.fmax(accepted, np.roll(accepted, 1)), accepted)


def above_lowest(visits: Visits, marker: str, times: float) -> tuple[Mask, Mask]:
    """Find where a marker is at least so many times her lowest so far, and where that is also her highest."""
    if marker not in visits.results or visits.catalogue[marker].log_scale or not len(visits):
        return np.zeros(len(visits), dtype=bool), np.zeros(len(visits), dtype=bool)
    woman, values, limits = visits.rows.woman, visits.scorable(marker), at_most(visits, marker)
    lowest, highest = _extremes_before(woman, _confirmed(visits, values))
    if (known(limits) & ~known(values)).any():  # a limit that is not scored may be her lowest, but never her highest
        lowest = np.fmin(lowest, _extremes_before(woman, _confirmed(visits, limits))[0])
    is_up = reaches(values, times * lowest)
    return is_up, is_up & (values > highest)


def up_since_a_leap(visits: Visits, marker: str) -> tuple[Mask, Mask]:
    """Find where a marker has doubled and stayed up, and where it is level.

    It is up at twice her lowest, or while it stays two steps above the median that it doubled from. Her median now
    would not do, since each result of a rise takes it up.
    """
    rows = visits.rows
    is_up, has_settled = np.zeros((2, len(visits)), dtype=bool)
    for visit, value, _, earlier in earlier_results(visits, marker, above_lowest(visits, marker, DOUBLE)[0], 1):
        is_up[visit], has_settled[visit] = True, is_level([*earlier, value])
    leaps = [
        each
        for each in earlier_results(visits, marker, True, DOUBLE)
        if reaches(each.value, DOUBLE * median(each.earlier))
    ]
    if not leaps:
        return is_up, has_settled
    values, ends = visits.scorable(marker), visits.starts[1:]
    for leap, _, _, earlier in leaps:
        least = FAR_UP * median(earlier)
        end = ends[np.searchsorted(ends, leap, side="right")] if rows.accepted[leap] else leap + 1
        for visit in (leap + np.flatnonzero(known(values[leap:end]))).tolist():
            if reaches(values[visit], least):
                is_up[visit], has_settled[visit] = True, is_level([*earlier, values[visit]])
            if rows.accepted[visit]:
                if not reaches(values[visit], least):
                    break
                earlier.append(values[visit])
    return is_up, has_settled
