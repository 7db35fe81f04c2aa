"""What her charts mark besides results: scans, surgery, pregnancy, the menopause, and changes of lot or platform."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engine.core.columns import Floats, Objects, known
from engine.core.formatting import spelling_key
from engine.domain.details import Detail
from engine.domain.facts import CASE
from engine.domain.records import EventKind
from engine.pathway.events import EVENT_WORDS
from engine.reports.axes import Axis
from engine.reports.chart import KeyEntry, Mark, Span
from engine.reports.history import History
from engine.reports.pregnancy import pregnancies
from engine.reports.wording import when

MEANINGS = {
    "S": "scan",
    "S?": "unsatisfactory scan",
    "S!": "abnormal scan",
    "R": "referred",
    "Op": "surgery",
    "Dx": "diagnosis",
    "M": "menopause",
    "L": "new lot",
    "P": "new platform",
}
EVENT_SIGNS = {  # the sign, its tone, and whether it is ruled
    EventKind.SCAN_NORMAL: ("S", "text", False),
    EventKind.SCAN_UNSATISFACTORY: ("S?", "elevated", False),
    EventKind.SCAN_ABNORMAL: ("S!", "severe", False),
    EventKind.REFERRED: ("R", "text", False),
    EventKind.SURGERY: ("Op", "text", True),
    EventKind.TUBES_REMOVED: ("Op", "text", True),
}
LETTER_WIDTH = 0.02  # as a share of the whole time axis, on paper or on a small screen


def stacked(marks: Iterable[Mark], across: Axis) -> list[Mark]:
    """Put each sign in the lowest row where it hides no other."""
    half_a_letter, placed = LETTER_WIDTH * (across.high - across.low) / 2, list[Mark]()
    for mark in marks:
        taken = {
            other.row
            for other in placed
            if mark.sign and other.sign and abs(other.x - mark.x) < half_a_letter * len(other.sign + mark.sign)
        }
        placed.append(replace(mark, row=next(row for row in itertools.count() if row not in taken)))
    return placed


def key_of(marks: list[Mark]) -> list[KeyEntry]:
    return list(dict.fromkeys(KeyEntry(mark.sign, mark.tone, MEANINGS[mark.sign]) for mark in marks if mark.sign))


def _menopause(history: History, places: Floats) -> list[Mark]:
    """Mark when she was first said to be past it, if that stands and she had a sample before."""
    visits = history.visits
    is_past = visits.facts.stated_menopause == "post"
    days = places[np.flatnonzero(~is_past).max(initial=-1) + 1 :][:1].tolist()
    told = visits.records.context.details.get(visits.rows.patient_id[0], {}).get(Detail.MENOPAUSE, ())
    if history.is_dated:
        days += [each.day for each in itertools.takewhile(lambda each: each.value == "post", reversed(told))]
    first = float(np.fmin.reduce(days, initial=np.nan))
    if not first > np.nanmin(places):
        return []
    moment = history.date(first) if history.is_dated else f"Age {first:.1f}"
    return [Mark(first, "M", "unresolved", f"{moment}: first recorded as past the menopause")]


def life_marks(history: History, places: Floats) -> list[Mark]:
    """Mark what has happened to her. `places` are those of her visits on the time axis."""
    marks = _menopause(history, places)
    if not history.is_dated:
        return marks
    for event in (each for each in history.events if each.kind in EVENT_SIGNS):
        sign, tone, is_ruled = EVENT_SIGNS[event.kind]
        detail = f"{history.date(event.day)}: {EVENT_WORDS[event.kind]}"
        marks.append(Mark(event.day, sign, tone, detail, is_ruled, event.key))
    facts = history.visits.facts
    if facts.outcome[-1] == CASE and known(facts.diagnosis_day)[-1]:
        day = float(facts.diagnosis_day[-1])
        marks.append(Mark(day, "Dx", "severe", f"{history.date(day)}: {EVENT_WORDS[EventKind.DIAGNOSIS]}"))
    return sorted(marks, key=lambda mark: mark.x)


def pregnancy_spans(history: History) -> list[Span]:
    return [
        Span(first, last, "series4", f"Recorded as pregnant on {history.date(first)}")
        for first, last in (pregnancies(history) if history.is_dated else ())
        if last > first
    ]


def _changes(names: Objects, drawn: list[int]) -> list[tuple[int, int]]:
    pairs = itertools.pairwise(visit for visit in drawn if names[visit])
    return [(before, after) for before, after in pairs if spelling_key(names[before]) != spelling_key(names[after])]


def assay_marks(history: History, marker: str, drawn: list[int], places: Floats) -> list[Mark]:
    """Mark each change of platform or lot, halfway between the results on either side."""
    assays = history.visits.assays[marker]
    platforms = _changes(assays.platform, drawn)
    lots = [pair for pair in _changes(assays.lot, drawn) if pair not in platforms]

    def mark(sign: str, tone: str, names: Objects, before: int, after: int) -> Mark:
        detail = f"{MEANINGS[sign].capitalize()} by {when(history, after)}: {names[before]}, then {names[after]}"
        return Mark(float(places[before] + places[after]) / 2, sign, tone, detail, is_ruled=sign == "P")

    return [
        *(mark("L", "muted", assays.lot, *pair) for pair in lots),
        *(mark("P", "unresolved", assays.platform, *pair) for pair in platforms),
    ]
