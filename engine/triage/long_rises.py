"""Floors under a marker that is well above her lowest, where dips, pauses or slowness keep it from being a climb."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import median

import numpy as np

from engine.core.columns import Ints, Mask
from engine.domain.climbs import FALL_RATIO, STEP_RATIO
from engine.domain.critical_rules import CriticalRules, SupportingRules
from engine.domain.protocol import Category
from engine.domain.records import REVIEWS
from engine.domain.visits import Visits
from engine.triage.critical import (
    Floor,
    already_assessed,
    concentrations,
    earlier_results,
    is_above,
    is_high_again,
    reaches,
    with_unit,
)

FAR_UP = STEP_RATIO**2  # two steps above her lowest
LEVEL_RESULTS, LEVEL_RATIO = 5, 1.1  # so many running, within a tenth of each other, make a level
GRADUAL_HIGHS, GRADUAL_YEARS = 3, 5  # a rise is gradual once it has made so many new highs, or taken so long


@dataclass(frozen=True)
class LongRises:
    """The visits at which a marker is above a level and well above her lowest, by how it came there."""

    marker: str
    level: float
    is_high: Mask  # above the level, whether or not it rose
    is_up: Mask  # and a step above her lowest
    is_far_up: Mask  # or two
    is_level: Mask
    is_gradual_high: Mask  # it is a new high in a rise that is gradual, or that was high from the start
    is_near_high: Mask  # it has not fallen by a fifth since such a high
    has_outgrown_review: Mask  # it has made a gradual rise since her last review, which cannot answer for that

    @property
    def is_any(self) -> Mask:
        return self.is_far_up | self.is_gradual_high | self.is_near_high

    def assessed(self, visits: Visits, rules: CriticalRules) -> Mask:
        """Find those of any kind that a review has lifted, at any high result."""
        return self.is_any & ~self.has_outgrown_review & already_assessed(visits, self.marker, self.is_high, rules)


def last_review_before(visits: Visits, visit: int) -> float:
    """Give the time of her last review before a visit, or minus infinity."""
    rows = visits.rows
    events = visits.records.context.events.get(rows.patient_id[visit], ())
    return max((e.time for e in events if e.kind in REVIEWS and e.time < rows.time[visit]), default=-np.inf)


def _new_highs(values: list[float]) -> list[bool]:
    """Say of each value after the first whether it is above all before it."""
    return [high > before for before, high in pairwise(accumulate(values, max))]


def _has_risen_gradually(values: list[float]) -> bool:
    """Say whether the last value is the third or a later new high, and a step above the first."""
    is_new_high = _new_highs(values)
    return bool(is_new_high[-1] and sum(is_new_high) >= GRADUAL_HIGHS and reaches(values[-1], STEP_RATIO * values[0]))


def is_level(values: list[float]) -> bool:
    """Say whether her last few results are alike, and she is not creeping up through them."""
    latest = values[-LEVEL_RESULTS:]
    return max(latest) < LEVEL_RATIO * min(latest) and values[-1] <= median(latest)


def _long_rises_of(visits: Visits, marker: str, level: float, may_be_far_up: Mask) -> LongRises:
    """A rise starts after her last result that is within a step of her lowest and not high, or else at her lowest."""
    is_high, ages, times = is_above(visits, marker, level), visits.rows.age, visits.rows.time
    rises = LongRises(marker, level, is_high, *np.zeros((6, len(visits)), dtype=bool))
    for visit, value, earlier_visits, earlier in earlier_results(visits, marker, is_high, FALL_RATIO * STEP_RATIO):
        lowest, last_review = min(earlier), last_review_before(visits, visit)
        rises.is_level[visit] = is_level([*earlier, value])
        if highs := [place for place, each in enumerate(earlier_visits) if rises.is_gradual_high[each]]:
            high, since = earlier_visits[highs[-1]], [*earlier[highs[-1] :], value]
            rises.is_near_high[visit] = is_near = not reaches(FALL_RATIO * since[0], min(since))
            rises.has_outgrown_review[visit] = is_near and rises.has_outgrown_review[high] and times[high] > last_review
        if not reaches(value, STEP_RATIO * lowest):
            continue
        rises.is_up[visit] = True
        rises.is_far_up[visit] = may_be_far_up[visit] and reaches(value, FAR_UP * lowest)
        start = next(
            place
            for place in reversed(range(len(earlier)))
            if earlier[place] == lowest
            or not (is_high[earlier_visits[place]] or reaches(earlier[place], STEP_RATIO * lowest))
        )
        is_new_high = _new_highs([*earlier[start:], value])
        is_slow = rises.is_far_up[visit] and ages[visit] - ages[earlier_visits[start]] > GRADUAL_YEARS
        is_step_from_high = all(is_high[each] for each in earlier_visits) and reaches(
            value, STEP_RATIO * median(earlier)
        )
        highs_needed = GRADUAL_HIGHS if may_be_far_up[visit] else GRADUAL_HIGHS + 1
        is_gradual = sum(is_new_high) >= highs_needed or is_slow or is_step_from_high
        reviewed = [place for place, each in enumerate(earlier_visits) if times[each] <= last_review]
        outgrows_review = len(reviewed) > 0 and _has_risen_gradually([*earlier[reviewed[-1] :], value])
        rises.has_outgrown_review[visit] |= outgrows_review
        rises.is_gradual_high[visit] = (is_new_high[-1] and is_gradual) or outgrows_review
    return rises


def is_far_above(visits: Visits, marker: str, level: float) -> Mask:
    """Find where a marker is two steps above a level."""
    return reaches(concentrations(visits, marker), FAR_UP * level)


def _is_left_to_her_risk(visits: Visits, rules: SupportingRules, young_age: int) -> Mask:
    """A first high result is, unless it is very high, or she is so young that no risk would tell."""
    is_very_high = is_far_above(visits, rules.marker, rules.rise_level)
    return ~(is_high_again(visits, rules) | is_very_high | (visits.rows.age < young_age))


def find_long_rises(visits: Visits, rules: CriticalRules, young_age: int) -> list[LongRises]:
    lead, level = rules.lead.marker, rules.lead.climb_level
    return [
        _long_rises_of(visits, lead, level, is_above(visits, lead, level)),
        *(
            _long_rises_of(visits, each.marker, each.rise_level, ~_is_left_to_her_risk(visits, each, young_age))
            for each in rules.supporting
        ),
    ]


def long_rise_floors(
    visits: Visits, long_rises: list[LongRises], category: Ints, lacks_risk: Mask, rules: CriticalRules
) -> Iterator[Floor]:
    """Flag a new high in a gradual rise, which a model may take for healthy drift.

    Staying up is a flag by itself where there is no risk, and for a supporting marker, which a model may give little
    weight. That rests while the marker holds one level.
    """
    for rises in (each for each in long_rises if each.is_any.any()):
        counts = rises.is_any & ~rises.assessed(visits, rules) & (category < Category.INTERMEDIATE)
        stays_up = ~rises.is_gradual_high & ~rises.is_level & (lacks_risk | (rises.marker != rules.lead.marker))
        for applies, how in (
            (rises.is_gradual_high, "is well above her lowest and has risen to a new high"),
            (stays_up & rises.is_far_up, "is well above her lowest and is not level"),
            (stays_up & ~rises.is_far_up, "has not fallen by a fifth since it rose and is not level"),
        ):
            yield Floor(
                Category.INTERMEDIATE,
                counts & applies,
                f"{rises.marker} is above {with_unit(visits, rises.marker, rises.level)}, {how}, "
                "so this visit is at least Intermediate.",
            )
