"""Whether a repeat has risen or fallen, and by how much."""

import math

from engine.core.formatting import DAYS_A_YEAR, counted, two_figures
from engine.domain.cohort import SHORTEST_ROUTINE_GAP
from engine.domain.protocol import Category
from engine.reports.history import History
from engine.triage.guards import guarded_markers

MOST_MARKERS_TOLD = 3


def time_span(years: float) -> str:
    days = round(years * DAYS_A_YEAR)
    if days < 14:
        return counted(max(days, 1), "day")
    if days < 120:
        return counted(round(days / 7), "week")
    whole_years, months = divmod(round(years * 12), 12)
    if whole_years < 2:
        return counted(round(years * 12), "month")
    return f"{whole_years} years and {counted(months, 'month')}" if months else f"{whole_years} years"


def _percent(ratio: float) -> str:
    percent = abs(ratio - 1) * 100
    return "under 1%" if percent < 1 else f"{min(round(percent), 99)}%"


def _change(history: History, marker: str) -> str:
    """Empty unless her latest visit repeats a result that it can be compared with."""
    visits = history.visits
    assays, results, about = visits.assays[marker], visits.results[marker], visits.catalogue[marker]
    before = assays.earlier[-1]
    if not assays.usable[-1] or before < 0 or assays.restarts[-1] or about.log_scale or assays.value[before] <= 0:
        return ""
    years = visits.rows.age[-1] - visits.rows.age[before]
    if math.isnan(years):  # it is held back for want of a date
        return ""
    if not (years < SHORTEST_ROUTINE_GAP or history.assessed.category[-2] > Category.NORMAL):
        return ""
    was, now = (
        f"{results.qualifier[visit]}{round(assays.value[visit], 1):g}"
        if assays.converted[visit]
        else results.reported[visit]
        for visit in (before, -1)
    )
    now = f"{now} {about.unit}".strip() + (" after conversion" if assays.converted[[before, -1]].any() else "")
    ratio, limits = assays.value[-1] / assays.value[before], (results.qualifier[before], results.qualifier[-1])
    # A limit shows a change only if her true results are at least as far apart as those written.
    lower, higher = limits if ratio > 1 else limits[::-1]
    if lower == ">" or higher == "<" or (ratio == 1 and any(limits)):
        return f"{marker} has gone from {was} to {now} in {time_span(years)}"
    if ratio == 1:
        return f"{marker} is unchanged at {now} after {time_span(years)}"
    way, bound = "risen" if ratio > 1 else "fallen", "at least " if any(limits) else ""
    amount = f"{bound}{two_figures(ratio)}-fold" if ratio >= 2 else f"by {bound}{_percent(ratio)}"
    return f"{marker} has {way} {amount}, from {was} to {now} in {time_span(years)}"


def change_at_repeat(history: History) -> str:
    """A repeat is a visit that follows a flag, or that comes sooner than a routine one could."""
    markers = [
        name for name in guarded_markers(history.disease, history.model.markers) if name in history.visits.assays
    ]
    changes = [change for marker in markers if (change := _change(history, marker))]
    return f"At this repeat, {'; '.join(changes[:MOST_MARKERS_TOLD])}." if changes else ""
