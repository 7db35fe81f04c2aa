"""Record what happens to a woman between tests: scans, reviews, pauses, stops and her outcome."""

import math
from collections.abc import Sequence

import numpy as np

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, listed, long_date, quoted, today
from engine.core.progress import Progress, silent
from engine.domain.facts import CASE, CONTROL
from engine.domain.records import Event, EventKind
from engine.domain.visits import Visits
from engine.pathway.calls import CallState
from engine.pathway.events import EVENT_WORDS, PAUSES, SCANS
from engine.reports.call_wording import called_for
from engine.service.amendments.editor import Editor
from engine.service.lab import Lab
from engine.service.reporting.patients import find_woman
from engine.store import amendments, audit, events, reports
from engine.store.calls import read_calls
from engine.store.permissions import Permission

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
    """Record a scan, a review, a pause, a stop or a resumption for each of these women."""
    note = " ".join(note.split())
    _check_event(kind, day, until, note)
    if len(patient_ids) > 1 and kind in SCANS:
        raise RefusalError("A scan is recorded for one woman at a time.")
    summary = f"{EVENT_WORDS[kind]}, {long_date(day)}" + ("" if math.isnan(until) else f"; next due {long_date(until)}")
    permission = Permission.RECALL if kind in (*PAUSES, EventKind.RESUME) else Permission.ANSWER_CALLS
    with lab.database.changing(permission, note) as change:
        for done, patient_id in enumerate(patient_ids):
            progress("Recording", done / len(patient_ids))
            editor = Editor(change, lab)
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
            key = editor.begin(summary, [patient_id], audit.Kind.PATHWAY)
            events.add_event(change, editor.key_of(patient_id), Event(key, kind, day, time, until, note, patient_id))
            editor.follow_through(silent)


def retract_event(patient_id: str, key: int, editor: Editor) -> None:
    """Retract an event that was entered in error. It is an amendment, and opens any call that the event answered."""
    hers = editor.woman(patient_id).records.context.events.get(patient_id, ())
    event = next((event for event in hers if event.key == key), None)
    if event is None:
        raise RefusalError("She has no such record.", "It may have been retracted already.")
    told = f"The record “{EVENT_WORDS[event.kind]}, {long_date(event.day)}” was retracted"
    editor.begin(told, [patient_id])
    events.retire_event(editor.change, event)
    editor.note(patient_id, "event", event.kind.value, "", f"{told}.")
    issued = reports.reports_of(editor.connection, editor.women())
    reports.mark_wrong(editor.change, [report for report in issued if report.key > key])


def close_calls(lab: Lab, patient_id: str, reason: str) -> int:
    """Close her open calls whose cause has gone, and return how many there were. Any other needs an answer."""
    if not (reason := " ".join(reason.split())):
        raise RefusalError("Closing a call needs a reason.", "Enter one.")
    with lab.database.changing(Permission.ANSWER_CALLS, reason) as change:
        hers = read_calls(change.connection, find_woman(change.connection, patient_id)).get(patient_id, [])
        if not (closing := [call for call in hers if call.state == CallState.CAUSE_GONE]):
            raise RefusalError(
                f"{quoted(patient_id)} has no open call whose cause has gone.",
                "Any other is answered by recording a scan, a review, a stop or a diagnosis.",
            )
        editor, what = Editor(change, lab), listed(list(dict.fromkeys(map(called_for, closing))))
        editor.begin(f"Closed her call for {what}, as its cause had gone", [patient_id], audit.Kind.PATHWAY)
        editor.close(closing)
        editor.follow_through(silent)
    return len(closing)


def record_outcome(lab: Lab, patient_id: str, diagnosed: float | None, note: str = "") -> None:
    """Record her as a case, with the day of her diagnosis; or, with None, as a control."""
    outcome = CONTROL if diagnosed is None else CASE
    told = "Outcome: control" if diagnosed is None else f"Outcome: case, diagnosed {long_date(diagnosed)}"
    with lab.database.changing(Permission.RECORD_OUTCOMES, " ".join(note.split())) as change:
        editor = Editor(change, lab)
        woman = editor.woman(patient_id)
        if diagnosed is not None:
            _check_day(woman, diagnosed)
        was = woman.facts.outcome[0]
        if was == CASE and not change.reason:
            raise RefusalError("She is recorded as a case, so a change needs a reason.", "Enter one.")
        editor.begin(f"{told} (was {was})" if was else told, [patient_id], audit.Kind.OUTCOME)
        amendments.state_facts(change, editor.key_of(patient_id), patient_id, outcome=outcome, diagnosis_day=diagnosed)
        editor.note(patient_id, "outcome", was, outcome, f"{told}.")
        editor.follow_through(silent)
