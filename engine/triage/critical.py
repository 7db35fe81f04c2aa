"""Critical results: a protocol's rules that hold under any model, and for a visit with no score."""

from collections.abc import Iterator
from math import isnan
from statistics import median
from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints, Mask, group_minimum, is_among, known, previous_row
from engine.domain.critical_rules import CriticalRules, SupportingRules
from engine.domain.protocol import Category
from engine.domain.records import REVIEWS, Event
from engine.domain.visits import Visits
from engine.triage.worsening import ROUNDING, is_worse, levels_at, levels_seen


class Floor(NamedTuple):
    """The least category that a rule allows at some visits."""

    category: Category  # none for a note alone
    visits: Mask
    note: str


def concentrations(visits: Visits, marker: str) -> Floats:
    """As reported or as converted, whichever is higher, so that no conversion takes a rule away.

    NaN where it was not measured, or is known only to be below a limit.
    """
    if marker not in visits.results or visits.catalogue[marker].log_scale:
        return np.full(len(visits), np.nan)
    results = visits.results[marker]
    return np.where(results.qualifier == "<", np.nan, np.fmax(results.value, visits.assays[marker].value))


def with_unit(visits: Visits, marker: str, level: float) -> str:
    return f"{level:,g} {visits.catalogue[marker].unit}".strip()


def reaches(value: Floats | float, level: Floats | float) -> Mask:
    return np.asarray(value >= level * (1 - ROUNDING))


def _latest_before(woman: Ints, among: Mask) -> Ints:
    """For each visit, her nearest earlier one that is `among` those chosen, or -1."""
    return np.where(np.diff(woman, prepend=-1) == 0, np.roll(previous_row(woman, among), 1), -1)


def is_above(visits: Visits, marker: str, level: float) -> Mask:
    """Find where a marker is above a level. ">35" is above 35."""
    values = concentrations(visits, marker)
    above = values > level
    if (is_level := values == level).any():
        above |= is_level & (visits.results[marker].qualifier == ">")
    return above


def is_high_again(visits: Visits, rules: SupportingRules) -> Mask:
    """Find where a marker is high, and not for the first time. One such result is left to her risk and median."""
    is_high = is_above(visits, rules.marker, rules.rise_level)
    return is_high & (_latest_before(visits.rows.woman, is_high & visits.rows.accepted) >= 0)


def at_most(visits: Visits, marker: str) -> Floats:
    """Give the results that a rise is measured from. "<10" was at most 10, so five times 10 is five times it."""
    return np.where(visits.results[marker].qualifier == "<", visits.assays[marker].value, visits.scorable(marker))


class Earlier(NamedTuple):
    """A visit's result, with her accepted results before it."""

    visit: int
    value: float
    earlier_visits: list[int]
    earlier: list[float]


def earlier_results(visits: Visits, marker: str, among: Mask | bool, times_lowest: float) -> Iterator[Earlier]:
    """Yield each visit, `among` those chosen, whose result is at least that many times her lowest before it."""
    if marker not in visits.results or not np.any(among):
        return
    rows, values = visits.rows, visits.assays[marker].value
    accepted = np.where(rows.accepted, at_most(visits, marker), np.nan)
    # Her lowest of all rules out most visits at once, which leaves few to loop over.
    possible = known(concentrations(visits, marker)) & reaches(
        values, times_lowest * group_minimum(rows.woman, accepted)
    )
    chosen = np.flatnonzero(possible & among)
    for visit, first in zip(chosen.tolist(), np.searchsorted(rows.woman, rows.woman[chosen]).tolist(), strict=True):
        before = {place: each for place, each in enumerate(accepted[first:visit].tolist(), first) if not isnan(each)}
        if before and reaches(values[visit], times_lowest * min(before.values())):
            yield Earlier(visit, values[visit], list(before), list(before.values()))


def _far_risen(visits: Visits, rules: SupportingRules) -> tuple[Mask, Mask]:
    """Find where a marker is far above her median, and where else it is a new high that far above her lowest.

    A long rise takes her median up with it, and so needs the second.
    """
    from_median, from_lowest = np.zeros((2, len(visits)), dtype=bool)
    is_high = is_high_again(visits, rules)
    for visit, value, _, earlier in earlier_results(visits, rules.marker, True, rules.times_median):
        from_median[visit] = reaches(value, rules.times_median * median(earlier))
        from_lowest[visit] = is_high[visit] and value > max(earlier)
    return from_median, from_lowest & ~from_median


def _is_worse_than_seen(visits: Visits, visit: int, marker: str, review: Event) -> bool:
    """What an upgrade worked out does not count here, since the risks of that time were stored without it."""
    seen = visits.records.context.seen.get(review.key)
    if seen is None or seen.is_reconstructed:
        return False
    was = levels_seen(seen, visits.records.entries.origin[visits.of_entry == visit].tolist())
    now = levels_at(visits, visit).get(marker)
    return was is not None and now is not None and is_worse(was.get(marker), now, ())


def already_assessed(
    visits: Visits, marker: str, at_level: Mask, rules: CriticalRules, since: Ints | None = None
) -> Mask:
    """Of the visits `at_level`, those not far enough above the result that she was reviewed at, or her lowest since.

    `since` gives for each visit the first whose review counts. By default any of hers does.
    """
    rows, events = visits.rows, visits.records.context.events
    assessed = np.zeros(len(visits), dtype=bool)
    if not events or not at_level.any():
        return assessed
    results, values = visits.results[marker], visits.assays[marker].value
    accepted = np.where(rows.accepted, visits.scorable(marker), np.nan)
    arrival, is_off_scale = visits.records.entries.arrival[results.entry], results.qualifier == ">"
    for visit in np.flatnonzero(at_level & is_among(rows.patient_id, events)).tolist():
        first = np.searchsorted(rows.woman, rows.woman[visit]) if since is None else since[visit]
        earlier = np.arange(first, visit)
        high = earlier[at_level[earlier] & known(accepted[earlier])]
        reviews = (e for e in events[rows.patient_id[visit]] if e.kind in REVIEWS)
        # A review says nothing of a result that reached the lab after it was recorded.
        seen = [
            int(result)
            for review in reviews
            if review.time < rows.time[visit]
            for result in high[(rows.time[high] <= review.time) & (arrival[high] < review.key)]
            if not _is_worse_than_seen(visits, int(result), marker, review)
        ]
        if not seen:
            continue
        later = slice(max(seen), visit)
        # Once past the measuring range, she may have risen by any amount.
        has_left_the_scale = is_off_scale[visit] and (known(accepted[later]) & ~is_off_scale[later]).any()
        has_risen = reaches(values[visit], (1 + rules.rise_after_assessment_percent / 100) * np.nanmin(accepted[later]))
        assessed[visit] = not (has_risen or has_left_the_scale)
    return assessed


def _supporting_levels(visits: Visits, own: SupportingRules) -> list[tuple[Mask, str]]:
    """Give each way in which a supporting marker is critical: the visits, and what it has reached."""
    is_high = reaches(concentrations(visits, own.marker), own.elevated_level)
    from_median, from_lowest = (risen & ~is_high for risen in _far_risen(visits, own))
    times = f"at least {own.times_median:g} times"
    return [
        (is_high, f"{with_unit(visits, own.marker, own.elevated_level)} or more"),
        (from_median, f"{times} the median of her earlier results"),
        (from_lowest, f"at a new high, above {with_unit(visits, own.marker, own.rise_level)} and {times} her lowest"),
    ]


def _assessed_in_any_way(visits: Visits, marker: str, ways: list[tuple[Mask, str]], rules: CriticalRules) -> Mask:
    return already_assessed(visits, marker, np.logical_or.reduce([reached for reached, _ in ways]), rules)


def assessed_at_level(visits: Visits, own: SupportingRules, rules: CriticalRules) -> Mask:
    """Find where a review answers for a supporting marker's critical level. One of a lesser rise does not."""
    is_high = reaches(concentrations(visits, own.marker), own.elevated_level)
    return already_assessed(visits, own.marker, is_high, rules)


def critical_levels(visits: Visits, rules: CriticalRules) -> Iterator[Floor]:
    """Yield the rules that go by her results alone."""
    lead = rules.lead.marker
    is_high = reaches(concentrations(visits, lead), rules.lead.severe_level)
    assessed = {lead: already_assessed(visits, lead, is_high, rules)}
    is_severe = is_high & ~assessed[lead]
    level = with_unit(visits, lead, rules.lead.severe_level)
    yield Floor(Category.SEVERE, is_severe, f"Critical result: {lead} is {level} or more, so this visit is Severe.")
    for own in rules.supporting:
        marker, ways, caveat = own.marker, _supporting_levels(visits, own), visits.catalogue[own.marker].caveat
        is_below_level = ~reaches(concentrations(visits, marker), own.elevated_level)
        assessed[marker] = _assessed_in_any_way(visits, marker, ways, rules)
        assessed[marker] &= is_below_level | assessed_at_level(visits, own, rules)
        for reached, level in ways:
            for applies, note in (
                (~is_severe, f"Critical result: {marker} is {level}, so this visit is at least Elevated."),
                (is_severe, f"{marker} is critical too: it is {level}."),
            ):
                yield Floor(Category.ELEVATED, reached & ~assessed[marker] & applies, f"{note} {caveat}".strip())
    for marker, is_assessed in assessed.items():
        note = f"{marker} is high, but she has been assessed at such a level, so the rule does not call her again."
        yield Floor(Category.NONE, is_assessed, note)


def was_assessed(visits: Visits, rules: CriticalRules) -> Ints:
    """At each visit, how many markers a review bears on. Stored fingerprints hold this count, so it must not change."""
    if not visits.records.context.events:
        return np.zeros(len(visits), dtype=np.int64)
    lead = rules.lead
    is_high = reaches(concentrations(visits, lead.marker), lead.severe_level)
    assessed = [already_assessed(visits, lead.marker, is_high, rules)]
    assessed += [
        _assessed_in_any_way(visits, own.marker, _supporting_levels(visits, own), rules) for own in rules.supporting
    ]
    return np.asarray(np.sum(assessed, axis=0), np.int64)


def rising_repeats(visits: Visits, category: Ints, complete: Mask, rules: CriticalRules) -> Floor:
    """Find each repeat of an Elevated that is well up, however late it is. One with no full risk stays Elevated."""
    lead, rising = rules.lead.marker, np.zeros(len(visits), dtype=bool)
    if lead in visits.results:
        woman, values = visits.rows.woman, visits.assays[lead].value
        is_measured = known(concentrations(visits, lead))
        before = _latest_before(woman, visits.rows.accepted & (visits.assays[lead].usable | is_measured))
        is_elevated = category >= Category.ELEVATED
        was_elevated = _latest_before(woman, is_elevated) >= np.maximum(_latest_before(woman, complete), 0)
        rising = was_elevated & (is_elevated | ~complete) & (before >= 0) & is_measured
        rising &= reaches(values, (1 + rules.lead.repeat_rise_percent / 100) * values[before])
    return Floor(
        Category.SEVERE,
        rising & (category < Category.SEVERE),
        f"Critical result: she is Elevated again with {lead} up by {rules.lead.repeat_rise_percent:g}% or more, "
        "so this visit is Severe.",
    )
