"""How long her CA125 has been rising."""

import numpy as np

from engine.core.formatting import counted
from engine.reports.history import History
from engine.reports.repeats import time_span
from engine.triage.critical import CA125


def _moment(history: History, visit: int) -> str:
    rows = history.visits.rows
    return history.date(rows.day[visit]) if np.isfinite(rows.day[visit]) else f"age {rows.age[visit]:.1f}"


def time_rising(history: History) -> str:
    """Say how long she has been rising, counted from her climb's first step. Empty unless she has one to tell of."""
    if (latest := history.latest_in_a_climb) is None:
        return ""
    steps, ages, unit = history.steps, history.visits.rows.age, history.visits.catalogue[CA125].unit
    first, last = steps.first[latest], steps.latest[latest]
    count = counted(steps.count[latest], "step")
    # Her baseline is on the scale of her first platform, which may not be today's.
    baseline = steps.baseline[latest] * steps.platform_factor[latest]
    allowing = " (allowing for the platform)" if history.visits.assays[CA125].restarts.any() else ""
    pause = "" if last == latest else f", and none since {_moment(history, last)}"
    return (
        f"{CA125} has been rising for {time_span(ages[latest] - ages[first])}, since {_moment(history, first)}: "
        f"{count} up from her earlier median of {round(baseline, 1):g} {unit}{allowing}{pause}."
    )
