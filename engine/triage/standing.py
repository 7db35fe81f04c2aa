"""Where a woman stands on the worklist."""

from enum import IntEnum

import numpy as np

from engine.columns import Ints, is_among
from engine.triage.assessment import Assessments
from engine.triage.guards import women_with_an_alarming_held_result
from engine.triage.protocol import Category
from engine.visits import Visits


class Standing(IntEnum):
    """Her latest category, in order of urgency. A held or unscored result ranks with the flagged."""

    NORMAL = 1
    INTERMEDIATE = 2
    UNRESOLVED = 3
    ELEVATED = 4
    SEVERE = 5

    @property
    def word(self) -> str:
        return self.name.title()

    @classmethod
    def of(cls, category: int) -> "Standing":
        return cls[Category(category).name] if category else cls.UNRESOLVED


def standings(visits: Visits, assessed: Assessments) -> tuple[Ints, Ints]:
    """Each woman's last visit, and her standing."""
    last = visits.starts[1:] - 1
    standing = np.array([Standing.of(category) for category in Category])[assessed.managed_as[last]]
    unresolved = visits.rows.waiting[last] | ~assessed.complete[last]
    alarming = is_among(visits.rows.patient_id[last], women_with_an_alarming_held_result(visits))
    return last, np.maximum(standing, np.select([alarming, unresolved], [Standing.ELEVATED, Standing.UNRESOLVED]))
