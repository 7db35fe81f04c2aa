"""A flag raised while a marker is up is kept until the marker comes down or settles, or she is reviewed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.core.columns import Ints, Mask, known, previous_row
from engine.domain.critical_rules import CriticalRules, SupportingRules
from engine.domain.protocol import Category
from engine.domain.visits import Visits
from engine.triage.critical import Floor, already_assessed, concentrations, is_above, reaches
from engine.triage.doubling import DOUBLE, above_lowest, up_since_a_leap
from engine.triage.long_rises import LEVEL_RESULTS, LongRises, is_far_above, last_review_before


class Up(NamedTuple):
    """One way in which a marker is up, by visit."""

    marker: str
    is_up: Mask
    is_unsettled: Mask  # only where it is up
    is_reviewed: Mask  # a review of one way does not answer for another
    how: str


def _in_a_long_rise(visits: Visits, rises: LongRises, rules: CriticalRules) -> Up:
    is_up, is_unsettled = rises.is_up | rises.is_near_high, rises.is_any & ~rises.is_level
    return Up(rises.marker, is_up, is_unsettled, rises.assessed(visits, rules), "is still high and is not level")


def _doubled(visits: Visits, marker: str, rules: CriticalRules) -> Up:
    """A model weighs the leading marker well, so there only a new high is unsettled."""
    if marker == rules.lead.marker:
        is_up, is_unsettled = above_lowest(visits, marker, max(DOUBLE, rules.lead.climb_keeps_times_baseline))
        how = "has gone on to a new high of at least twice her lowest"
    else:
        is_up, is_level = up_since_a_leap(visits, marker)
        is_unsettled, how = is_up & ~is_level, "is still up after doubling"
    return Up(marker, is_up, is_unsettled, already_assessed(visits, marker, is_up, rules), how)


def _very_high(visits: Visits, marker: str, level: float, rules: CriticalRules) -> Up:
    """If it always was, a model soon takes that for her baseline. Enough such results running make a plateau."""
    rows, is_up = visits.rows, is_far_above(visits, marker, level)
    if is_up.any():
        counts = is_up & rows.accepted
        before: Ints = np.cumsum(counts) - counts
        is_lower = ~is_up & rows.accepted & known(visits.scorable(marker))
        start = previous_row(rows.woman, is_lower | (np.diff(rows.woman, prepend=-1) != 0))
        is_up &= before - before[start] + 1 < LEVEL_RESULTS
    return Up(marker, is_up, is_up, already_assessed(visits, marker, is_up, rules), "is still high")


def ways_up(visits: Visits, long_rises: list[LongRises], rules: CriticalRules) -> list[Up]:
    """Give the three ways in which each marker that has rules may be up."""
    return [
        way
        for rises in long_rises
        for way in (
            _in_a_long_rise(visits, rises, rules),
            _doubled(visits, rises.marker, rules),
            _very_high(visits, rises.marker, rises.level, rules),
        )
    ]


def _flagged_while_up(visits: Visits, category: Ints, way: Up) -> Mask:
    """Find where she has been flagged since the marker was last measured and was not up."""
    woman, accepted = visits.rows.woman, visits.rows.accepted
    is_down = ~way.is_up & known(visits.scorable(way.marker)) & known(concentrations(visits, way.marker))
    last_flag = previous_row(woman, way.is_up & accepted & (category > Category.NORMAL))
    return last_flag > previous_row(woman, is_down & accepted)


def kept_while_up(visits: Visits, category: Ints, ways: list[Up]) -> Iterator[Floor]:
    """A flag that is kept in one way is a flag in the others too, so this goes round until it keeps no more."""
    category, is_done = category.copy(), False
    while not is_done:
        is_done = True
        for way in ways:
            is_kept = way.is_unsettled & ~way.is_reviewed & (category < Category.INTERMEDIATE)
            if is_kept.any():
                is_kept &= _flagged_while_up(visits, category, way)
            if is_kept.any():
                category[is_kept], is_done = Category.INTERMEDIATE, False
                why = f"She was flagged while {way.marker} was up, and it {way.how}"
                yield Floor(Category.INTERMEDIATE, is_kept, f"{why}, so this visit is at least Intermediate.")


def unrepeated(visits: Visits, rules: SupportingRules) -> tuple[Ints, Mask]:
    """For each visit without the marker, give her last with it if that was raised, or -1; and if a review followed."""
    rows, is_reviewed = visits.rows, np.zeros(len(visits), dtype=bool)
    if rules.marker not in visits.results:
        return np.full(len(visits), -1), is_reviewed
    is_measured = known(visits.results[rules.marker].value)
    last = np.where(is_measured, -1, previous_row(rows.woman, is_measured & rows.accepted))
    if (last < 0).all():
        return last, is_reviewed
    is_high = is_above(visits, rules.marker, rules.rise_level) | up_since_a_leap(visits, rules.marker)[0]
    is_high |= reaches(concentrations(visits, rules.marker), rules.elevated_level)  # a disease may have no rise_level
    last[~is_high[last]] = -1
    for visit in np.flatnonzero(last >= 0).tolist():
        is_reviewed[visit] = rows.time[last[visit]] <= last_review_before(visits, visit)
    return last, is_reviewed


def kept_until_repeated(visits: Visits, category: Ints, rules: SupportingRules) -> Floor:
    """Keep a flag that came with a high supporting marker, which the other markers alone cannot end."""
    last, is_reviewed = unrepeated(visits, rules)
    return Floor(
        Category.INTERMEDIATE,
        (last >= 0) & ~is_reviewed & (category[last] > Category.NORMAL) & (category < Category.INTERMEDIATE),
        f"Her last {rules.marker} was raised and has not been repeated, so this visit is at least Intermediate.",
    )
