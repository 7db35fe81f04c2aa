"""Results that set a floor under the category, whatever a model says and even for a visit with no score."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.catalogue import Disease
from engine.columns import Mask, Objects
from engine.triage.protocol import Category
from engine.visits import Visits

LEAD_MARKER = "CA125"
FLOORS = {Category.INTERMEDIATE: 100, Category.ELEVATED: 200}  # U/mL
LEAP_LEVEL, LEAP_YEARS = 35, 0.25
OVARIAN_ASSAYS = (LEAD_MARKER, "HE4")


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
        results = visits.results[LEAD_MARKER]
        for category, level in sorted(FLOORS.items(), reverse=True):
            reached = (results.value >= level) & (results.qualifier != "<")
            yield category, reached, f"{LEAD_MARKER} is {level} U/mL or more"
        yield (
            Category.INTERMEDIATE,
            _has_leapt(visits),
            f"{LEAD_MARKER} has doubled within three months, to {LEAP_LEVEL} U/mL or more",
        )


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
