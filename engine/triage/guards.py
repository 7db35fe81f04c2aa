"""Results that set a floor under the category, whatever a model says and even for a visit with no score."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.catalogue import Disease
from engine.columns import Mask, Objects, is_among
from engine.records import EventKind
from engine.triage.platforms import rises_across_a_change
from engine.triage.protocol import Category
from engine.visits import Visits

LEAD_MARKER = "CA125"
FLOORS = {Category.INTERMEDIATE: 100, Category.ELEVATED: 200}  # U/mL
LEAP_LEVEL, LEAP_YEARS = 25, 0.25
OVARIAN_ASSAYS = (LEAD_MARKER, "HE4")
CLEARANCES = (EventKind.SCAN_NORMAL, EventKind.REVIEW)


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
        for category, level in sorted(FLOORS.items(), reverse=True):
            reached = _lead_reaches(visits, level)
            if category == Category.INTERMEDIATE:
                reached &= ~high_level_is_explained(visits)
            yield category, reached, f"{LEAD_MARKER} is {level} U/mL or more"
        yield (
            Category.INTERMEDIATE,
            _has_leapt(visits),
            f"{LEAD_MARKER} has doubled within three months, to {LEAP_LEVEL} U/mL or more",
        )
    for marker in scored:
        yield Category.INTERMEDIATE, rises_across_a_change(visits, marker), f"{marker} may have truly risen"


def _lead_reaches(visits: Visits, level: float) -> Mask:
    """As reported or as converted, so that no conversion takes a guard away."""
    results = visits.results[LEAD_MARKER]
    return np.asarray((np.fmax(results.value, visits.assays[LEAD_MARKER].value) >= level) & (results.qualifier != "<"))


def is_high(visits: Visits) -> Mask:
    if LEAD_MARKER not in visits.results:
        return np.zeros(len(visits), dtype=bool)
    return _lead_reaches(visits, FLOORS[Category.INTERMEDIATE])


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
    """No tumour grows that fast, so a model calls it benign. But one of the two samples may not be hers."""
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


def women_with_an_alarming_held_result(visits: Visits) -> Objects:
    """Their IDs. A change that waits for confirmation is in no visit's results, yet must not go unseen."""
    entries, results = visits.records.entries, visits.records.results
    held = results.take(entries.held[results.entry] & (results.marker == LEAD_MARKER))
    alarming = (held.qualifier == ">") | ((held.value >= FLOORS[Category.ELEVATED]) & (held.qualifier != "<"))
    return np.asarray(entries.patient_id[held.entry[alarming]])
