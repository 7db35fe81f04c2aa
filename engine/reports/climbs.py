"""How long her leading marker has been rising."""

import numpy as np

from engine.core.columns import Ints
from engine.core.formatting import counted
from engine.domain.climbs import FALL_RATIO, STEP_RATIO
from engine.reports.history import History
from engine.reports.repeats import time_span
from engine.triage.steps import Steps


def _moment(history: History, visit: int) -> str:
    rows = history.visits.rows
    return history.date(rows.day[visit]) if np.isfinite(rows.day[visit]) else f"age {rows.age[visit]:.1f}"


def _is_one_rise(steps: Steps, span: Ints) -> bool:
    """Whether climbs that follow straight on from each other go up as a whole.

    They need not: a result on the way down from a spike begins a climb too, if it is still above her median.
    """
    levels = steps.level[span]
    peaks = np.maximum.accumulate(levels)
    halfway = np.sqrt(steps.baseline[span[0]] * peaks)
    stayed_up = (levels >= halfway)[steps.first[span] == span].all()
    return bool(stayed_up and levels[-1] >= max(STEP_RATIO * levels[0], FALL_RATIO * peaks[-1]))


def _steps_up(history: History, latest: int) -> Ints:
    """Give the visits of her steps to a new high, in her latest climb and any that make one rise with it."""
    steps, visits = history.steps, history.visits
    measured = np.flatnonzero((visits.rows.accepted & visits.assays[history.disease.lead].usable)[: latest + 1])
    run = measured[measured > measured[steps.count[measured] == 0].max(initial=-1)]
    firsts = np.unique(steps.first[run])
    start = next((first for first in firsts if _is_one_rise(steps, run[run >= first])), firsts[-1])
    taken = run[(run >= start) & steps.is_step[run]]
    return np.asarray(taken[np.diff(np.maximum.accumulate(steps.level[taken]), prepend=0) > 0])


def _last_rising(history: History, first: int, latest: int) -> int:
    """Give the last visit at which she took a step or made a new high. To equal her peak is not to rise."""
    levels = np.where(history.visits.rows.accepted, history.steps.level, np.nan)[first : latest + 1]
    return max(int(first + np.nanargmax(levels)), int(history.steps.latest[latest]))


def age_at_first_step(history: History) -> float:
    """Give her age at the first step of the rise that `time_rising` tells of, or infinity if there is none."""
    latest = history.latest_in_a_climb
    return np.inf if latest is None else float(history.visits.rows.age[_steps_up(history, latest)[0]])


def time_rising(history: History) -> str:
    """Say how long she has been rising, counted from her first step. Empty unless she has a climb to tell of."""
    if (latest := history.latest_in_a_climb) is None:
        return ""
    lead = history.disease.lead
    steps, ages, unit = history.steps, history.visits.rows.age, history.visits.catalogue[lead].unit
    taken = _steps_up(history, latest)
    first = taken[0]
    # The rules count the steps of one climb alone.
    count = counted(len(taken), "step" if first == steps.first[latest] else "new high")
    # Her baseline is on the scale of her first platform, which may not be today's.
    baseline = steps.baseline[first] * steps.platform_factor[latest]
    allowing = " (allowing for the platform)" if history.visits.assays[lead].restarts.any() else ""
    pause = "" if steps.is_step[latest] else f", and no further step since {_moment(history, steps.latest[latest])}"
    # A climb outlasts a small fall, but she is not rising during one.
    last = _last_rising(history, first, latest)
    span, start = time_span(ages[last] - ages[first]), _moment(history, first)
    rise = (
        f"has been rising for {span}, since {start}"
        if last == latest
        else f"rose for {span}, from {start} to {_moment(history, last)}"
    )
    return f"{lead} {rise}: {count} up from her earlier median of {round(baseline, 1):g} {unit}{allowing}{pause}."
