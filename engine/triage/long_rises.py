"""Floors under a marker that is well above her lowest, where dips, pauses or slowness keep it from being a climb."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known, previous_row
from engine.domain.climbs import FALL_RATIO, STEP_RATIO
from engine.domain.critical_rules import CriticalRules, LeadRules, SupportingRules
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
LEAP_TIMES = 2  # of her median or her lowest: a supporting marker that reaches this is followed at any level
GRADUAL_HIGHS, GRADUAL_YEARS = 3, 5  # a rise is gradual once it has made so many new highs, or taken so long


@dataclass(frozen=True)
class LongRises:
    """The visits at which a marker is above a level and well above her lowest, by how it came there."""

    marker: str
    level: float
    is_high: Mask  # above the level, whether or not it rose
    is_up: Mask  # and a step above her lowest
    is_far_up: Mask  # or two
    is_level: Mask  # her last few results are alike, and she is not creeping up through them
    is_gradual_high: Mask  # it is a new high in a rise that is gradual, or that was high from the start
    is_near_high: Mask  # it has not fallen by a fifth since such a high
    has_outgrown_review: Mask  # it has made a gradual rise since her last review, which cannot answer for that

    @property
    def is_any(self) -> Mask:
        return self.is_far_up | self.is_gradual_high | self.is_near_high

    def assessed(self, visits: Visits, rules: CriticalRules) -> Mask:
        """Find those of any kind that a review has lifted, at any high result."""
        return self.is_any & ~self.has_outgrown_review & already_assessed(visits, self.marker, self.is_high, rules)


def _last_review(visits: Visits, visit: int) -> float:
    """Give the time of her last review before a visit, or minus infinity."""
    rows = visits.rows
    events = visits.records.context.events.get(rows.patient_id[visit], ())
    return max((e.time for e in events if e.kind in REVIEWS and e.time < rows.time[visit]), default=-np.inf)


def _has_risen_gradually(values: list[float]) -> bool:
    """Say whether the last value is the third or a later new high, and a step above the first."""
    is_new_high = np.diff(np.maximum.accumulate(values)) > 0
    return bool(is_new_high[-1] and is_new_high.sum() >= GRADUAL_HIGHS and reaches(values[-1], STEP_RATIO * values[0]))


def _is_level(values: list[float]) -> bool:
    latest = values[-LEVEL_RESULTS:]
    return max(latest) < LEVEL_RATIO * min(latest) and values[-1] <= median(latest)


def _long_rises_of(visits: Visits, marker: str, level: float, may_be_far_up: Mask) -> LongRises:
    """A rise starts after her last result that is within a step of her lowest and not high, or else at her lowest."""
    is_high, ages, times = is_above(visits, marker, level), visits.rows.age, visits.rows.time
    rises = LongRises(marker, level, is_high, *np.zeros((6, len(visits)), dtype=bool))
    for visit, value, earlier_visits, earlier in earlier_results(visits, marker, is_high, FALL_RATIO * STEP_RATIO):
        lowest, last_review = min(earlier), _last_review(visits, visit)
        rises.is_level[visit] = _is_level([*earlier, value])
        if len(highs := np.flatnonzero(rises.is_gradual_high[earlier_visits])):
            high, since = earlier_visits[highs[-1]], [*earlier[highs[-1] :], value]
            rises.is_near_high[visit] = is_near = not reaches(FALL_RATIO * since[0], min(since))
            rises.has_outgrown_review[visit] = is_near and rises.has_outgrown_review[high] and times[high] > last_review
        if not reaches(value, STEP_RATIO * lowest):
            continue
        rises.is_up[visit] = True
        rises.is_far_up[visit] = may_be_far_up[visit] and reaches(value, FAR_UP * lowest)
        was_low = ~reaches(np.array(earlier), STEP_RATIO * lowest) & ~is_high[earlier_visits]
        start = np.flatnonzero(was_low | (np.array(earlier) == lowest))[-1]
        is_new_high = np.diff(np.maximum.accumulate([*earlier[start:], value])) > 0
        is_slow = rises.is_far_up[visit] and ages[visit] - ages[earlier_visits[start]] > GRADUAL_YEARS
        is_step_from_high = is_high[earlier_visits].all() and reaches(value, STEP_RATIO * median(earlier))
        highs_needed = GRADUAL_HIGHS if may_be_far_up[visit] else GRADUAL_HIGHS + 1
        is_gradual = is_new_high.sum() >= highs_needed or is_slow or is_step_from_high
        reviewed = np.flatnonzero(times[earlier_visits] <= last_review)
        outgrows_review = len(reviewed) > 0 and _has_risen_gradually([*earlier[reviewed[-1] :], value])
        rises.has_outgrown_review[visit] |= outgrows_review
        rises.is_gradual_high[visit] = (is_new_high[-1] and is_gradual) or outgrows_review
    return rises


def _is_far_above(visits: Visits, marker: str, level: float) -> Mask:
    return reaches(concentrations(visits, marker), FAR_UP * level)


def _is_left_to_her_risk(visits: Visits, rules: SupportingRules, young_age: int) -> Mask:
    """A first high result is, unless it is very high, or she is so young that no risk would tell."""
    is_very_high = _is_far_above(visits, rules.marker, rules.rise_level)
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


def kept_until_level(
    visits: Visits, category: Ints, lacks_risk: Mask, rules: CriticalRules, young_age: int
) -> Iterator[Floor]:
    """Flag a new high in a gradual rise, which a model may take for healthy drift, and keep any flag until it falls.

    Being far up is a flag by itself where there is no risk, and for a supporting marker, which a model may give
    little weight. A flag rests while the marker holds one level.
    """
    woman, accepted = visits.rows.woman, visits.rows.accepted
    for rises in find_long_rises(visits, rules, young_age):
        marker = rises.marker
        if not rises.is_any.any():
            continue
        counts = rises.is_any & ~rises.assessed(visits, rules)
        is_gradual_high = counts & rises.is_gradual_high
        last_flag = previous_row(woman, counts & accepted & (is_gradual_high | (category > Category.NORMAL)))
        # A dip does not end a flag while she stays high and a step up or near her high. A review only rests it.
        has_ended = ~(rises.is_up | rises.is_near_high)
        last_calm = previous_row(woman, has_ended & accepted & known(concentrations(visits, marker)))
        is_flagged = (last_flag > last_calm) | lacks_risk | (marker != rules.lead.marker)
        is_kept = counts & ~is_gradual_high & ~rises.is_level & is_flagged
        for applies, how in (
            (is_gradual_high, "is well above her lowest and has risen to a new high"),
            (is_kept & rises.is_far_up, "is well above her lowest and is not level"),
            (is_kept & ~rises.is_far_up, "has not fallen by a fifth since it rose and is not level"),
        ):
            yield Floor(
                Category.INTERMEDIATE,
                applies & (category < Category.INTERMEDIATE),
                f"{marker} is above {with_unit(visits, marker, rises.level)}, {how}, "
                "so this visit is at least Intermediate.",
            )


def up_since_a_leap(visits: Visits, marker: str) -> tuple[Mask, Mask]:
    """Find where a marker has doubled and stayed up, and where it is level.

    It is up at twice her lowest, or while it stays two steps above the median that it doubled from. Her median now
    would not do, since each result of a rise takes it up.
    """
    rows = visits.rows
    is_up, is_level = np.zeros((2, len(visits)), dtype=bool)
    for visit, value, _, earlier in earlier_results(visits, marker, _above_lowest(visits, marker, LEAP_TIMES)[0], 1):
        is_up[visit], is_level[visit] = True, _is_level([*earlier, value])
    leaps = [
        each
        for each in earlier_results(visits, marker, True, LEAP_TIMES)
        if reaches(each.value, LEAP_TIMES * median(each.earlier))
    ]
    if not leaps:
        return is_up, is_level
    values, ends = visits.scorable(marker), visits.starts[1:]
    for leap, _, _, earlier in leaps:
        least = FAR_UP * median(earlier)
        end = ends[np.searchsorted(ends, leap, side="right")] if rows.accepted[leap] else leap + 1
        for visit in (leap + np.flatnonzero(known(values[leap:end]))).tolist():
            if reaches(values[visit], least):
                is_up[visit], is_level[visit] = True, _is_level([*earlier, values[visit]])
            if rows.accepted[visit]:
                if not reaches(values[visit], least):
                    break
                earlier.append(values[visit])
    return is_up, is_level


def kept_after_a_leap(visits: Visits, category: Ints, marker: str, rules: CriticalRules) -> Floor:
    """Keep a flag that came as a supporting marker doubled, at any level, until the marker falls or is level."""
    is_up, is_level = up_since_a_leap(visits, marker)
    applies = is_up & ~is_level & (category < Category.INTERMEDIATE)
    if applies.any():
        applies &= _is_still_flagged(visits, category, marker, is_up, rules)
    return Floor(
        Category.INTERMEDIATE,
        applies,
        f"{marker} has doubled, and has not come down since she was flagged, so this visit is at least Intermediate.",
    )


def _is_still_flagged(visits: Visits, category: Ints, marker: str, is_up: Mask, rules: CriticalRules) -> Mask:
    """Find where she has been flagged since the marker was last not up, and no review answers for it."""
    woman, accepted = visits.rows.woman, visits.rows.accepted
    last_flag = previous_row(woman, is_up & accepted & (category > Category.NORMAL))
    last_calm = previous_row(woman, ~is_up & accepted & known(visits.scorable(marker)))
    return (last_flag > last_calm) & ~already_assessed(visits, marker, is_up, rules)


def newly_far_above(visits: Visits, rules: CriticalRules) -> Iterator[tuple[str, Mask]]:
    """For each marker, find where it is two steps above its level, in too few results running to make a plateau."""
    rows = visits.rows
    levels = {rules.lead.marker: rules.lead.climb_level} | {each.marker: each.rise_level for each in rules.supporting}
    for marker, level in levels.items():
        is_far_above = _is_far_above(visits, marker, level)
        if is_far_above.any():
            counts = is_far_above & rows.accepted
            before: Ints = np.cumsum(counts) - counts
            is_lower = ~is_far_above & rows.accepted & known(visits.scorable(marker))
            start = previous_row(rows.woman, is_lower | (np.diff(rows.woman, prepend=-1) != 0))
            is_far_above &= before - before[start] + 1 < LEVEL_RESULTS
        yield marker, is_far_above


def kept_while_far_above(visits: Visits, category: Ints, rules: CriticalRules) -> Iterator[Floor]:
    """Keep a flag while a marker stays very high. If it always was, a model soon takes that for her baseline."""
    for marker, is_far_above in newly_far_above(visits, rules):
        applies = is_far_above & (category < Category.INTERMEDIATE)
        if applies.any():
            yield Floor(
                Category.INTERMEDIATE,
                applies & _is_still_flagged(visits, category, marker, is_far_above, rules),
                f"{marker} has stayed high since she was flagged, so this visit is at least Intermediate.",
            )


def unrepeated(visits: Visits, rules: SupportingRules) -> tuple[Ints, Mask]:
    """For each visit without the marker, give her last with it if that was raised, or -1; and if a review followed."""
    rows = visits.rows
    is_high = is_above(visits, rules.marker, rules.rise_level) | up_since_a_leap(visits, rules.marker)[0]
    is_high |= reaches(concentrations(visits, rules.marker), rules.elevated_level)  # a disease may have no rise_level
    is_reviewed = np.zeros(len(visits), dtype=bool)
    if not is_high.any():
        return np.full(len(visits), -1), is_reviewed
    is_measured = known(visits.results[rules.marker].value)
    last = previous_row(rows.woman, is_measured & rows.accepted)
    last[is_measured | ~is_high[last]] = -1
    for visit in np.flatnonzero(last >= 0).tolist():
        is_reviewed[visit] = rows.time[last[visit]] <= _last_review(visits, visit)
    return last, is_reviewed


def kept_until_repeated(visits: Visits, category: Ints, rules: SupportingRules) -> Floor:
    """Keep a flag that came with a high supporting marker, which the other markers alone cannot end."""
    last, is_reviewed = unrepeated(visits, rules)
    return Floor(
        Category.INTERMEDIATE,
        (last >= 0) & ~is_reviewed & (category[last] > Category.NORMAL) & (category < Category.INTERMEDIATE),
        f"Her last {rules.marker} was raised and has not been repeated, so this visit is at least Intermediate.",
    )


def _extremes_before(woman: Ints, values: Floats) -> tuple[Floats, Floats]:
    """Give the lowest and the highest of each woman's earlier values, or NaN if she has none."""
    levels, rank = np.unique(values, return_inverse=True)
    lift = woman * len(levels)  # puts each woman's ranks beyond those of the women before her
    lowest = np.minimum.accumulate(rank - lift) + lift
    highest = np.maximum.accumulate(np.where(known(values), rank, 0) + lift) - lift
    has_earlier = np.diff(woman, prepend=-1) == 0
    extremes = np.where(has_earlier, np.roll(levels[np.array([lowest, highest])], 1, axis=1), np.nan)
    return extremes[0], extremes[1]


def _above_lowest(visits: Visits, marker: str, times: float) -> tuple[Mask, Mask]:
    """Find where a marker is at least so many times her lowest so far, and where that is also her highest."""
    if marker not in visits.results or visits.catalogue[marker].log_scale or not len(visits):
        return np.zeros(len(visits), dtype=bool), np.zeros(len(visits), dtype=bool)
    values = visits.scorable(marker)
    woman, accepted = visits.rows.woman, np.where(visits.rows.accepted, values, np.nan)
    # One low result after a higher one may be a fault of the sample, so it counts only once it is repeated.
    confirmed = np.where(np.diff(woman, prepend=-1) == 0, np.fmax(accepted, np.roll(accepted, 1)), accepted)
    lowest, highest = _extremes_before(woman, confirmed)
    is_up = reaches(values, times * lowest)
    return is_up, is_up & (values > highest)


def doubled(visits: Visits, rules: LeadRules) -> tuple[Mask, Mask]:
    """Find where the leading marker is at least twice her lowest, at any level, and where that is also her highest."""
    return _above_lowest(visits, rules.marker, max(2, rules.climb_keeps_times_baseline))


def kept_at_a_new_high(visits: Visits, category: Ints, rules: CriticalRules) -> Floor:
    """Keep a flag that came as the leading marker doubled at each new high, however small the rise to it."""
    lead = rules.lead.marker
    is_doubled, is_new_high = doubled(visits, rules.lead)
    applies = is_new_high & (category < Category.INTERMEDIATE)
    if applies.any():
        applies &= _is_still_flagged(visits, category, lead, is_doubled, rules)
    return Floor(
        Category.INTERMEDIATE,
        applies,
        f"{lead} has gone on to a new high since she was flagged, and is at least twice her lowest, so this visit is "
        "at least Intermediate.",
    )
