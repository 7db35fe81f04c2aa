"""What a Bayes factor leaves out at each kind of visit.

The model takes a diagnosis within the year as given. In a programme it follows from the flags: a rise too faint to
flag is found a round later, a first visit meets older tumours, a scan clears some repeats, and nobody
operates on a falling result.
"""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.columns import Floats, Mask, previous_row
from engine.core.datafiles import Data
from engine.domain.cohort import LONGEST_ROUND, SHORTEST_ROUTINE_GAP, Cohort

SOONEST_SCAN = 4 / 52  # years into a round. A woman who is tested again after such a repeat may have had a clear scan
Shifts = list[Annotated[float, Field(ge=-10, le=10)]]


def kinds_of_visit(cohort: Cohort) -> dict[str, Mask]:
    """A run of prompt visits that outlasts a round is frequent surveillance, and so routine."""
    first, is_prompt = cohort.lengths == 1, cohort.intervals < SHORTEST_ROUTINE_GAP
    into_round = cohort.age - cohort.age[previous_row(cohort.woman, ~is_prompt)]
    repeat = is_prompt & (into_round <= LONGEST_ROUND)
    later = repeat & (into_round - cohort.intervals >= SOONEST_SCAN)
    return {"first": first, "routine": ~first & ~repeat, "repeat": repeat & ~later, "later_repeat": later}


class Corrections(Data):
    """What is added to each of some ln Bayes factors. It is interpolated between them, and constant beyond."""

    at: list[float] = Field(min_length=1)
    first: Shifts
    routine: Shifts
    repeat: Shifts
    later_repeat: Shifts
    fallen: Annotated[float, Field(ge=-10, le=0)] = 0  # is added besides at a repeat that has clearly fallen

    @model_validator(mode="after")
    def _keep_the_order(self) -> Self:
        for shifts in (self.first, self.routine, self.repeat, self.later_repeat):
            if len(shifts) != len(self.at) or np.diff([self.at, np.add(self.at, shifts)]).min(initial=1) <= 0:
                raise ValueError("each list must be as long as at, and leave the corrected factors rising")
        return self

    def applied(self, log_factors: Floats, cohort: Cohort, falls: Floats) -> Floats:
        """`falls` run from 0 to 1, as each visit is more clearly such a repeat."""
        kinds = kinds_of_visit(cohort)
        shifts = [np.interp(log_factors, self.at, getattr(self, kind)) for kind in kinds]
        return np.asarray(log_factors + np.select(list(kinds.values()), shifts) + self.fallen * falls)
