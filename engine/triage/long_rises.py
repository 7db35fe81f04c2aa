"""Floors under a CA125 that is far above her lowest, where dips, pauses or slowness keep it from being a climb."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Ints, Mask, known, previous_row
from engine.domain.climbs import STEP_RATIO
from engine.domain.visits import Visits
from engine.triage.critical import CA125, Floor, already_assessed, concentrations, earlier_results, is_above, reaches
from engine.triage.protocol import Category, CriticalRules

FAR_UP = STEP_RATIO**2  # two steps above her lowest
LEVEL_RESULTS = 4  # running, within a step of each other, make a level
GRADUAL_HIGHS, GRADUAL_YEARS = 3, 5  # a rise is gradual once it has made so many new highs, or taken so long


@dataclass(frozen=True)
class LongRises:
    """The visits whose CA125 is high and far above her lowest, by how it came there."""

    is_moving: Mask  # it has not yet held one level
    is_gradual_high: Mask  # it is a new high in a gradual rise

    @property
    def is_either(self) -> Mask:
        return self.is_moving | self.is_gradual_high


def find_long_rises(visits: Visits, rules: CriticalRules) -> LongRises:
    """Find the long rises. One starts after her last result that is within a step of her lowest."""
    rises, ages = LongRises(*np.zeros((2, len(visits)), dtype=bool)), visits.rows.age
    for visit, value, earlier_visits, earlier in earlier_results(
        visits, CA125, is_above(visits, rules.climb_ca125), FAR_UP
    ):
        latest = [*earlier, value][-LEVEL_RESULTS:]
        rises.is_moving[visit] = max(latest) >= STEP_RATIO * min(latest)
        start = np.flatnonzero(~reaches(np.array(earlier), STEP_RATIO * min(earlier)))[-1]
        highs = np.maximum.accumulate([*earlier[start:], value])
        is_new_high = np.diff(highs) > 0
        is_gradual = is_new_high.sum() >= GRADUAL_HIGHS or ages[visit] - ages[earlier_visits[start]] > GRADUAL_YEARS
        rises.is_gradual_high[visit] = is_new_high[-1] and is_gradual
    return rises


def kept_until_level(visits: Visits, category: Ints, lacks_risk: Mask, rules: CriticalRules) -> Iterator[Floor]:
    """Flag a new high in a gradual rise, which a model may take for healthy drift, and keep any flag while it moves.

    Where there is no risk, moving is a flag by itself.
    """
    woman, accepted, rises = visits.rows.woman, visits.rows.accepted, find_long_rises(visits, rules)
    counts = rises.is_either & ~already_assessed(visits, CA125, rises.is_either, rules)
    is_gradual_high = counts & rises.is_gradual_high
    last_flag = previous_row(woman, counts & accepted & (is_gradual_high | (category > Category.NORMAL)))
    last_calm = previous_row(woman, ~counts & accepted & known(concentrations(visits, CA125)))
    is_kept = counts & ~is_gradual_high & ((last_flag > last_calm) | lacks_risk)
    for applies, how in (
        (is_gradual_high, "has risen gradually to a new high"),
        (is_kept, "is not yet level"),
    ):
        yield Floor(
            Category.INTERMEDIATE,
            applies & (category < Category.INTERMEDIATE),
            f"CA125 is above {rules.climb_ca125:,g} U/mL, is well above her lowest and {how}, "
            "so this visit is at least Intermediate.",
        )
