"""Who was under surveillance and what became of them: by risk group, and against the year before."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core.formatting import DAYS_A_YEAR, to_date, to_day
from engine.domain.records import POPULATION, Event, EventKind
from engine.pathway.calls import Call, Cause, Finding
from engine.pathway.events import DEPARTURES, OPERATIONS, SIGNS_OF_HER, STOPS
from engine.reports import service_charts
from engine.service.figures.activity import Activity
from engine.service.figures.follow_up import answered_on, real_calls
from engine.service.figures.tables import Figure, Figures

JOINED, CAME_BACK, FALSE_ALARM = "joined", "came back", "false alarm"
_LEFT = {
    EventKind.SURGERY: "both ovaries removed",
    EventKind.DIAGNOSIS: "diagnosed",
    EventKind.DEATH: "died",
    EventKind.WITHDRAWAL: "withdrew",
    EventKind.TRANSFERRED: "transferred",
    EventKind.LOST: "lost to follow-up",
}
_ARRIVALS, _EXITS = (JOINED, CAME_BACK), tuple(f"left: {why}" for why in _LEFT.values())
# What each column adds up.
MEASURES: dict[str, tuple[str, ...]] = {
    "Joined": _ARRIVALS,
    "Left": _EXITS,
    "Operations": OPERATIONS,
    "Cancers": (EventKind.DIAGNOSIS,),
    "Deaths": (EventKind.DEATH,),
    "False alarms": (FALSE_ALARM,),
}
_IN_DETAIL: dict[str, tuple[str, ...]] = {
    "Joined": (JOINED,),
    "Came back after leaving": (CAME_BACK,),
    **{why.capitalize(): (why,) for why in _EXITS},
    "Operations to remove both ovaries": (EventKind.SURGERY,),
    "Operations to remove the tubes alone": (EventKind.TUBES_REMOVED,),
    **{name: MEASURES[name] for name in ("Cancers", "Deaths", "False alarms")},
    "Yearly reviews": (EventKind.YEARLY_REVIEW,),
    "Decisions at a meeting": (EventKind.DECISION,),
}
_OF_SURGERY = (*OPERATIONS, f"left: {_LEFT[EventKind.SURGERY]}")
_COUNTED_EVENTS = (*OPERATIONS, EventKind.DEATH, EventKind.YEARLY_REVIEW, EventKind.DECISION)
_ONCE_IN_A_LIFE = (EventKind.SURGERY, EventKind.DEATH)


class _Happening(NamedTuple):
    day: float
    what: str


def _comings_and_goings(
    events: Sequence[Event], diagnosed: float, sample_days: Sequence[float], is_stopped: bool
) -> list[_Happening]:
    """List when she left and came back, so that she ends as the worklist has her today."""
    steps = [(event.day, event.kind) for event in events if event.kind in (*STOPS, EventKind.RESUME)]
    found_days = sorted([*sample_days, *(event.day for event in events if event.kind in SIGNS_OF_HER)])
    for day, kind in list(steps):
        if kind == EventKind.LOST or (kind in DEPARTURES and not is_stopped):
            days = found_days if kind == EventKind.LOST else sample_days
            steps += [(later, EventKind.RESUME) for later in days if later > day][:1]
    if not math.isnan(diagnosed):
        steps.append((diagnosed, EventKind.DIAGNOSIS))
    moves: list[_Happening] = []
    for day, kind in sorted(steps, key=lambda step: step[0]):
        if (kind == EventKind.RESUME) == (len(moves) % 2 == 1):
            moves.append(_Happening(day, CAME_BACK if kind == EventKind.RESUME else f"left: {_LEFT[kind]}"))
    return moves if (len(moves) % 2 == 1) == is_stopped else moves[:-1]


def _false_alarms(lab: Activity, her: str, diagnosed: float) -> Iterator[_Happening]:
    """A run of calls that overlap is one alarm, which counts on the day of its last answer."""
    runs: list[list[tuple[float, Call]]] = []
    for call in sorted(real_calls(lab.calls[her]), key=lambda call: call.time):
        if not runs or call.time > max(day for day, _ in runs[-1]):
            runs.append([])
        runs[-1].append((answered_on(lab, her, call, {her: diagnosed}), call))
    operations = {event.key for event in lab.events.get(her, ()) if event.kind == EventKind.SURGERY}
    for run in runs:
        day, last = max(reversed(run), key=lambda answered: answered[0])
        was_benign = last.answered_by in operations and her not in lab.awaiting_histology
        is_all_clear = last.answer in (Finding.CLEAR, Finding.REVIEW) or was_benign
        has_cancer = her in lab.cases and not diagnosed > day + DAYS_A_YEAR
        if is_all_clear and not has_cancer and any(call.cause == Cause.RESULT for _, call in run):
            yield _Happening(day, FALSE_ALARM)


def _counted_events(events: Sequence[Event]) -> list[_Happening]:
    """What was entered twice counts once: on one day or, if it cannot happen again, on the earliest."""
    counted = sorted({_Happening(event.day, event.kind.value) for event in events if event.kind in _COUNTED_EVENTS})
    first = {each.what: each for each in reversed(counted)}
    if both := first.get(EventKind.SURGERY):  # her tubes go with her ovaries, in one operation
        counted = [each for each in counted if each.what != EventKind.TUBES_REMOVED or each.day < both.day]
    return [each for each in counted if each.what not in _ONCE_IN_A_LIFE or each == first[each.what]]


def _happenings(lab: Activity) -> pd.DataFrame:
    """Give all that is counted here, over the lab's whole history: whose it is, its day, and what it was."""
    starts = pd.concat([lab.visits[["her", "day"]], lab.enrolments[["her", "day"]]]).groupby("her")["day"].min()
    joined, diagnosed = starts.to_dict(), lab.cancers.set_index("her")["day"].to_dict()
    eventful = {*lab.events, *diagnosed}
    sample_days = lab.visits[lab.visits["her"].isin(eventful)].groupby("her")["day"].agg(list).to_dict()
    rows = [(her, day, JOINED) for her, day in joined.items()]
    rows += [(her, day, EventKind.DIAGNOSIS.value) for her, day in diagnosed.items()]
    for her in eventful:
        events, diagnosis = lab.events.get(her, ()), diagnosed.get(her, math.nan)
        rows += [(her, *each) for each in _counted_events(events)]
        if her in joined:
            moves = _comings_and_goings(events, diagnosis, sample_days.get(her, ()), her in lab.stopped)
            rows += [(her, max(day, joined[her]), what) for day, what in moves]
        if her in lab.calls:
            rows += [(her, *alarm) for alarm in _false_alarms(lab, her, diagnosis)]
    found = pd.DataFrame(rows, columns=["her", "day", "what"]).astype({"her": object, "day": float, "what": object})
    change = found["what"].isin(_ARRIVALS).astype(int) - found["what"].isin(_EXITS).astype(int)
    return found.assign(group=found["her"].map(lab.risk_groups), change=change)


def _under_surveillance(happenings: pd.DataFrame, day: float) -> int:
    """Count them at the end of that day."""
    return int(happenings["change"][happenings["day"] < day + 1].sum())


def _counts(happenings: pd.DataFrame, period: Activity, measures: dict[str, tuple[str, ...]]) -> list[int]:
    counts = Counter(happenings["what"][period.within(happenings["day"])])
    return [sum(counts[what] for what in kinds) for kinds in measures.values()]


def _line(name: str, happenings: pd.DataFrame, period: Activity) -> tuple[Figure, ...]:
    at_start, at_end = (_under_surveillance(happenings, day) for day in (period.first - 1, period.last))
    return name, at_start, at_end, *_counts(happenings, period, MEASURES)


def _a_year_before(day: float) -> float:
    date = to_date(day)
    is_leap_day = (date.month, date.day) == (2, 29)
    return to_day(date.replace(year=max(date.year - 1, dt.MINYEAR), day=28 if is_leap_day else date.day))


def _by_group(happenings: pd.DataFrame, lab: Activity, before: Activity) -> Figures:
    groups = sorted(set(happenings["group"].dropna()), key=lambda group: (group == POPULATION, group))
    lines = [
        _line("Population" if group == POPULATION else group, happenings[happenings["group"] == group], lab)
        for group in groups
    ]
    whole = [_line("All", happenings, lab), _line("All, a year before", happenings, before)]
    about = (
        "Women under surveillance at the period's start and end, each in the group that she is in today. A false alarm "
        "is a result that led to a scan or an assessment which found no cancer, with none diagnosed in the year after."
    )
    days = np.unique(
        np.linspace(before.first, min(lab.last, max(lab.today, lab.first)), service_charts.DAYS_DRAWN).round()
    )
    counts = [_under_surveillance(happenings, day) for day in days.tolist()]
    chart = service_charts.women_over_time(days.tolist(), counts, lab.first)
    return Figures("By risk group", about, ("Group", "At the start", "At the end", *MEASURES), lines + whole, [chart])


def _against_the_year_before(happenings: pd.DataFrame, lab: Activity, before: Activity) -> Figures:
    operates = lab.disease.records(EventKind.SURGERY)
    measures = {name: kinds for name, kinds in _IN_DETAIL.items() if operates or kinds[0] not in _OF_SURGERY}

    def column(period: Activity) -> list[int]:
        samples = int(period.within(period.visits["day"]).sum())
        return [_under_surveillance(happenings, period.last), samples, *_counts(happenings, period, measures)]

    names = ("Under surveillance at the end", "Samples", *measures)
    rows: list[tuple[Figure, ...]] = [
        (name, now, then, now - then) for name, now, then in zip(names, column(lab), column(before), strict=True)
    ]
    about = (
        "The same dates, a year earlier. A woman joins at her enrolment or her first sample. An operation or a death "
        "counts even if she had left before it."
    )
    chart = service_charts.two_periods(list(MEASURES), *(_counts(happenings, each, MEASURES) for each in (lab, before)))
    return Figures("Against the year before", about, ("What", "This period", "A year before", "Change"), rows, [chart])


def surveillance(lab: Activity) -> list[Figures]:
    happenings = _happenings(lab)
    before = replace(lab, first=_a_year_before(lab.first), last=_a_year_before(lab.last))
    return [_by_group(happenings, lab, before), _against_the_year_before(happenings, lab, before)]
