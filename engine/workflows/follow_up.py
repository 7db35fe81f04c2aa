"""Record what happens to a woman between tests: scans, reviews, pauses, stops and her outcome."""

import math
from collections.abc import Sequence

import numpy as np

from engine.columns import known
from engine.errors import RefusalError
from engine.formatting import DAYS_A_YEAR, long_date, quoted, today
from engine.progress import Progress, silent
from engine.records import Event, EventKind
from engine.store import amendments, audit, events, reports
from engine.triage.pathway import EVENT_WORDS, PAUSES, SCANS
from engine.visits import Visits
from engine.workflows.amending import Editor
from engine.workflows.lab import Lab

NEED_A_REASON = (EventKind.REVIEW, EventKind.PAUSE, EventKind.WITHDRAWAL)
LONGEST_DEFERRAL_YEARS = 2


def _check_day(woman: Visits, day: float) -> None:
    rows = woman.rows
    if day > today():
        raise RefusalError(f"{long_date(day)} is in the future.", "Record it once it has happened.")
    if day < np.fmax.reduce(rows.day - rows.age * DAYS_A_YEAR):
        raise RefusalError(f"{long_date(day)} is before the birth of {quoted(rows.patient_id[0])}.")


def _check_event(kind: EventKind, day: float, until: float, note: str) -> None:
    if kind == EventKind.DIAGNOSIS:
        raise RefusalError("A diagnosis is recorded as her outcome.")
    if kind in NEED_A_REASON and not note:
        raise RefusalError("This takes her off a list without a result, so it needs a reason.", "Enter one.")
    if kind in PAUSES and math.isnan(until):
        raise RefusalError("A pause needs an end.", "Give the date on which she is next due.")
    if not math.isnan(until) and kind not in (*PAUSES, EventKind.REVIEW):
        raise RefusalError("Only a pause or a review sets the date on which she is next due.")
    if until <= day or until > today() + LONGEST_DEFERRAL_YEARS * DAYS_A_YEAR:
        raise RefusalError(f"She must next be due after {long_date(day)}, and within {LONGEST_DEFERRAL_YEARS} years.")


def record_event(
    lab: Lab,
    patient_ids: Sequence[str],
    kind: EventKind,
    day: float,
    progress: Progress,
    until: float = math.nan,
    note: str = "",
) -> None:
    note = " ".join(note.split())
    _check_event(kind, day, until, note)
    if len(patient_ids) > 1 and kind in SCANS:
        raise RefusalError("A scan is recorded for one woman at a time.")
    summary = f"{EVENT_WORDS[kind]}, {long_date(day)}" + ("" if math.isnan(until) else f"; next due {long_date(until)}")
    with lab.database.writing() as connection:
        for done, patient_id in enumerate(patient_ids):
            progress("Recording", done / len(patient_ids))
            editor = Editor(connection, lab, note)
            woman = editor.woman(patient_id)
            _check_day(woman, day)
            earlier = woman.records.context.events.get(patient_id, ())
            if kind == EventKind.RESUME and any(event.kind == EventKind.DEATH for event in earlier):
                raise RefusalError(
                    f"{quoted(patient_id)} is recorded as having died.", "If that is wrong, retract it on her page."
                )
            time = day if known(woman.rows.day).any() else float(np.fmax.reduce(woman.rows.time, initial=0))
            # Entered twice, one scan would count as her second and send her for assessment.
            if kind in SCANS and any(event.kind in SCANS and event.day == day for event in earlier):
                raise RefusalError(
                    f"She already has a scan of {long_date(day)}.", "If it is wrong, retract it on her page."
                )
            change = editor.begin(summary, [patient_id], audit.Kind.PATHWAY)
            events.add_event(connection, patient_id, Event(change, kind, day, time, until, note))
            editor.follow_through(silent)


def retract_event(patient_id: str, key: int, editor: Editor) -> None:
    """An amendment, for an event that was entered in error."""
    hers = editor.woman(patient_id).records.context.events.get(patient_id, ())
    event = next((event for event in hers if event.key == key), None)
    if event is None:
        raise RefusalError("She has no such record.", "It may have been retracted already.")
    told = f"The record “{EVENT_WORDS[event.kind]}, {long_date(event.day)}” was retracted"
    connection, change = editor.connection, editor.begin(told, [patient_id])
    events.retire_event(connection, patient_id, event, change)
    amendments.note(connection, change, patient_id, "event", event.kind.value, "", f"{told}.")
    issued = reports.reports_of(connection, [patient_id])
    reports.mark_changed(connection, [report for report in issued if report.key > key], change)


def record_outcome(lab: Lab, patient_id: str, diagnosed: float | None, note: str = "") -> None:
    """A case with the day of her diagnosis or, with None, a control."""
    outcome = "control" if diagnosed is None else "case"
    told = "Outcome: control" if diagnosed is None else f"Outcome: case, diagnosed {long_date(diagnosed)}"
    with lab.database.writing() as connection:
        editor = Editor(connection, lab, " ".join(note.split()))
        woman = editor.woman(patient_id)
        if diagnosed is not None:
            _check_day(woman, diagnosed)
        entries = woman.records.entries
        was = ["", *entries.outcome[known(entries.outcome) & ~entries.held]][-1]
        if was == "case" and not editor.reason:
            raise RefusalError("She is recorded as a case, so a change needs a reason.", "Enter one.")
        change = editor.begin(told + f" (was {was})" * bool(was), [patient_id], audit.Kind.OUTCOME)
        amendments.add_details(connection, change, patient_id, outcome=outcome, diagnosis_day=diagnosed)
        amendments.note(connection, change, patient_id, "outcome", was, outcome, f"{told}.")
        editor.follow_through(silent)
