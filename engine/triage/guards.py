"""OvScreen's fixed floors under the category, for results that are doubtful or high but short of critical."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.columns import Mask, is_among
from engine.domain.catalogue import Disease
from engine.domain.records import REVIEWS, EventKind
from engine.domain.visits import Visits
from engine.triage.critical import CA125, HE4, concentrations
from engine.triage.platforms import rises_across_a_change
from engine.triage.protocol import Category

LEAD_MARKER = CA125
HIGH_LEVEL = 100  # U/mL
LEAP_LEVEL, LEAP_YEARS = 25, 0.25
OVARIAN_ASSAYS = (CA125, HE4)
CLEARANCES = (EventKind.SCAN_NORMAL, *REVIEWS)


def guarded_markers(disease: Disease, scored: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*scored, *(OVARIAN_ASSAYS if disease == "ovarian" else ())]))


def floors(visits: Visits, disease: Disease, scored: Sequence[str]) -> Iterator[tuple[Category, Mask, str]]:
    """Each guard's category, the visits that it applies to, and its reason; the most serious first."""
    present = [marker for marker in guarded_markers(disease, scored) if marker in visits.results]
    for marker in present:
        yield (
            Category.ELEVATED,
            visits.results[marker].qualifier == ">",
            f"{marker} is above the measuring range",
        )
    if disease == "ovarian" and LEAD_MARKER in present:
        yield (
            Category.INTERMEDIATE,
            is_high(visits) & ~high_level_is_explained(visits),
            f"{LEAD_MARKER} is {HIGH_LEVEL} U/mL or more",
        )
        yield (
            Category.INTERMEDIATE,
            _has_leapt(visits),
            f"{LEAD_MARKER} has doubled within three months, to {LEAP_LEVEL} U/mL or more",
        )
    for marker in scored:
        yield (
            Category.INTERMEDIATE,
            rises_across_a_change(visits, marker),
            f"{marker} may have truly risen across the change of platform",
        )


def is_high(visits: Visits) -> Mask:
    return concentrations(visits, LEAD_MARKER) >= HIGH_LEVEL


def high_level_is_explained(visits: Visits) -> Mask:
    """Visits that follow a normal scan or a review, which itself followed a CA125 of 100 or more."""
    rows, events = visits.rows, visits.records.context.events
    explained = np.zeros(len(visits), dtype=bool)
    if not events:
        return explained
    high = is_high(visits) & rows.accepted & is_among(rows.patient_id, events)
    starts = visits.starts
    for visit in np.flatnonzero(high).tolist():
        times = [e.time for e in events[rows.patient_id[visit]] if e.kind in CLEARANCES and e.time >= rows.time[visit]]
        later = slice(visit, starts[np.searchsorted(starts, visit, side="right")])
        explained[later] |= rows.time[later] > min(times, default=np.inf)
    return explained


def _has_leapt(visits: Visits) -> Mask:
    """A model may call so quick a rise benign, but it may be a fast tumour, or one sample may not be hers."""
    rows, values = visits.rows, visits.scorable(LEAD_MARKER)
    leapt = np.zeros(len(visits), dtype=bool)
    later = np.flatnonzero(values >= LEAP_LEVEL)
    earlier = later - 1
    while len(later):
        recent = (earlier >= 0) & (rows.woman[earlier] == rows.woman[later])
        recent &= rows.age[later] - rows.age[earlier] <= LEAP_YEARS
        later, earlier = later[recent], earlier[recent]
        leapt[later] |= values[later] >= 2 * values[earlier]
        earlier = earlier - 1
    return leapt
