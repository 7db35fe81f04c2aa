"""Results that set a floor under the category, whatever a model says and even for a visit with no score."""

from collections.abc import Iterator, Sequence

from engine.catalogue import Disease
from engine.columns import Mask
from engine.triage.protocol import Category
from engine.visits import Visits

LEAD_MARKER = "CA125"
FLOORS = {Category.INTERMEDIATE: 100, Category.ELEVATED: 200}  # U/mL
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
