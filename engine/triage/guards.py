"""OvScreen's fixed floors under the category, for results that are doubtful or high but short of critical."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.columns import Mask, is_among, known
from engine.domain.climbs import STEP_RATIO
from engine.domain.disease import Disease
from engine.domain.protocol import Category
from engine.domain.records import REVIEWS, EventKind
from engine.domain.visits import Visits
from engine.triage.critical import concentrations, earlier_results, reaches, with_unit
from engine.triage.platforms import rises_across_a_change

DOUBLING_YEARS = 0.25
CLEARANCES = (EventKind.SCAN_NORMAL, *REVIEWS)


def guarded_markers(disease: Disease, scored: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*scored, *disease.critical_rules.markers]))


def guard_floors(visits: Visits, disease: Disease, scored: Sequence[str]) -> Iterator[tuple[Category, Mask, str]]:
    """Yield each guard's category, the visits that it applies to, and its reason; the most serious first."""
    present = [marker for marker in guarded_markers(disease, scored) if marker in visits.results]
    for marker in present:
        yield (
            Category.ELEVATED,
            visits.results[marker].qualifier == ">",
            f"{marker} is above the measuring range",
        )
    if (lead := disease.lead) in present:
        guards, age = disease.guards, visits.rows.age
        is_explained = high_level_is_explained(visits, disease)
        is_unexplained = is_high(visits, disease) & (~is_explained | _is_rising_again(visits, disease, is_explained))
        high = f"{lead} is {with_unit(visits, lead, guards.high_level)} or more"
        has_no_risk = known(age) & ~disease.eligible.covers(age)
        yield Category.ELEVATED, is_unexplained & has_no_risk, f"{high} at an age that has no risk"
        yield Category.INTERMEDIATE, is_unexplained, high
        yield (
            Category.INTERMEDIATE,
            _has_just_doubled(visits, lead, guards.doubled_level),
            f"{lead} has doubled within three months, to {with_unit(visits, lead, guards.doubled_level)} or more",
        )
    for marker in scored:
        yield (
            Category.INTERMEDIATE,
            rises_across_a_change(visits, marker),
            f"{marker} may have truly risen across the change of platform",
        )


def is_high(visits: Visits, disease: Disease) -> Mask:
    return concentrations(visits, disease.lead) >= disease.guards.high_level


def high_level_is_explained(visits: Visits, disease: Disease) -> Mask:
    """Find the visits that follow a normal scan or a review, which itself followed a high result."""
    rows, events = visits.rows, visits.records.context.events
    explained = np.zeros(len(visits), dtype=bool)
    if not events:
        return explained
    high = is_high(visits, disease) & rows.accepted & is_among(rows.patient_id, events)
    starts = visits.starts
    for visit in np.flatnonzero(high).tolist():
        times = [e.time for e in events[rows.patient_id[visit]] if e.kind in CLEARANCES and e.time >= rows.time[visit]]
        later = slice(visit, starts[np.searchsorted(starts, visit, side="right")])
        explained[later] |= rows.time[later] > min(times, default=np.inf)
    return explained


def _is_rising_again(visits: Visits, disease: Disease, is_explained: Mask) -> Mask:
    """Find where she has gone on rising, by a step, over three results that all followed the scan or the review."""
    among, is_rising = is_explained & is_high(visits, disease), np.zeros(len(visits), dtype=bool)
    for visit, value, earlier_visits, earlier in earlier_results(visits, disease.lead, among, STEP_RATIO):
        if is_explained[earlier_visits].sum() >= 2:
            is_rising[visit] = value > earlier[-1] and reaches(value, STEP_RATIO * min(earlier[-2:]))
    return is_rising


def _has_just_doubled(visits: Visits, marker: str, level: float) -> Mask:
    """A model may call so quick a rise benign, but it may be a fast tumour, or one sample may not be hers."""
    rows, values = visits.rows, visits.scorable(marker)
    leapt = np.zeros(len(visits), dtype=bool)
    later = np.flatnonzero(values >= level)
    earlier = later - 1
    while len(later):
        recent = (earlier >= 0) & (rows.woman[earlier] == rows.woman[later])
        recent &= rows.age[later] - rows.age[earlier] <= DOUBLING_YEARS
        later, earlier = later[recent], earlier[recent]
        leapt[later] |= values[later] >= 2 * values[earlier]
        earlier = earlier - 1
    return leapt
