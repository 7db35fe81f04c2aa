"""A climb never calms: the floor that the default models keep under a woman who goes on rising (docs/methods.md)."""

import math

import numpy as np

from engine.core.columns import Floats, Ints
from engine.domain.climbs import LONGEST_PAUSE, STEP_RATIO
from engine.domain.cohort import Cohort
from engine.methods.compiled import kernel

TIMES_HER_LOWEST = 2.0  # no baseline is below her lowest result
# The floor falls away, in ln odds, as a result comes short of a step, so that it makes no cliff.
FALL_PER_LOG_SHORT, FALL_PER_YEAR_LATE = 40.0, 3.0


def never_calmer(log_factors: Floats, cohort: Cohort, marker: str) -> Floats:
    """Raise the ln likelihood ratio at each step of a climb in `marker` to the highest that the climb has had.

    `log_factors` are those of all the cohort's visits, or NaN where a visit has none. Results must be concentrations.
    """
    raised, carried = log_factors.copy(), log_factors.copy()
    _raise_steps(cohort.starts, cohort.age, np.ascontiguousarray(cohort.results[marker]), carried, raised)
    return raised


@kernel
def _shortfall(result: float, needed: float) -> float:
    return FALL_PER_LOG_SHORT * math.log(needed / result) if result < needed else 0.0


@kernel
def _raise_steps(starts: Ints, ages: Floats, results: Floats, carried: Floats, raised: Floats) -> None:
    """Take any earlier result for the last step, so that the floor holds wherever a climb is taken to begin.

    `carried` has each visit's peak so far, even while she is too low for `raised` to be given it.
    """
    for woman in range(len(starts) - 1):
        lowest = np.inf
        for visit in range(starts[woman], starts[woman + 1]):
            result = results[visit]
            if not result > 0 or math.isnan(raised[visit]):
                continue
            peak, highest_since = -np.inf, 0.0
            for earlier in range(visit - 1, starts[woman] - 1, -1):
                if carried[earlier] > peak:
                    peak = carried[earlier]
                if results[earlier] > 0 and peak > carried[visit]:
                    short = _shortfall(result, max(STEP_RATIO * results[earlier], highest_since))
                    late = FALL_PER_YEAR_LATE * max(ages[visit] - ages[earlier] - LONGEST_PAUSE, 0.0)
                    carried[visit] = max(carried[visit], peak - short - late)
                if results[earlier] > highest_since:
                    highest_since = results[earlier]
            raised[visit] = max(raised[visit], carried[visit] - _shortfall(result, TIMES_HER_LOWEST * lowest))
            lowest = min(lowest, result)
