"""Record what happens to a woman between tests: contacts, scans, referrals, reviews, pauses and stops."""

import math
from collections.abc import Sequence

import numpy as np

from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, listed, long_date, quoted, time_of_day, today
from engine.core.progress import Progress, silent
from engine.domain.details import LONGEST_DEFERRAL_YEARS
from engine.domain.records import REVIEWS, Event, EventKind
from engine.domain.unsampled import is_too_far_off
from engine.domain.visits import Visits
from engine.pathway.calls import CallState
from engine.pathway.clinic import DAYS_TO_A_MEETING
from engine.pathway.events import (
    CLERKS_RECORDS,
    CLINIC_RECORDS,
    CLOSURES,
    CONTACTS,
    EVENT_WORDS,
    PAUSES,
    SCANS,
    STOPS,
    until_in_words,
)
from engine.reports.call_wording import called_for
from engine.service.amendments.editor import Editor, birth_of, id_of, is_dated
from engine.service.follow_up.closures import refuse_unless_closable
from engine.service.lab import Lab
from engine.service.reporting.patients import find_woman
from engine.store import audit, events, reports
from engine.store.calls import read_calls
from engine.store.permissions import Permission
from engine.store.worklist import read_worklist

TAKES_HER_OFF = "This takes her off a list without a result, so it needs a reason."
NEED_A_NOTE = {
    **dict.fromkeys((EventKind.REVIEW, EventKind.PAUSE, EventKind.WITHDRAWAL), TAKES_HER_OFF),
    **dict.fromkeys((EventKind.ASSESSED, EventKind.INVESTIGATING), "An assessment needs its result."),
    EventKind.REFERRED: "A referral needs a reason.",
    **dict.fromkeys(CLOSURES, "This closes her request without a scan or an assessment, so it needs a note."),
    EventKind.TOLD: "That needs the name of whoever was told.",
    EventKind.NOTE: "The note is empty.",
    EventKind.DISCUSS: "The meeting needs to know what it is asked.",
    EventKind.DECISION: "A decision needs its words.",
}
LONGEST_PLAN_YEARS = 30  # a young carrier may mean to have her operation at 50
MEETING_DATES = (EventKind.DISCUSS, EventKind.DECISION)
LONGEST_NOTE = 2000
SET_HER_NEXT_TEST = (*PAUSES, *REVIEWS, EventKind.DECLINED)
_FOR_THE_LIVING = (EventKind.RESUME, EventKind.SURGERY_PLANNED)


def check_day(woman: Visits, day: float) -> None:
    if math.floor(day) > today():
        raise RefusalError(f"{long_date(day)} is in the future.", "Record it once it has happened.")
    if day < birth_of(woman):
        raise RefusalError(f"{long_date(day)} is before the birth of {quoted(id_of(woman))}.")


def _check_event(kind: EventKind, day: float, until: float, note: str) -> None:
    if kind == EventKind.DIAGNOSIS:
        raise RefusalError("A diagnosis is recorded as her outcome.")
    if kind == EventKind.PHONED:
        raise RefusalError(
            "“phoned” does not say whether anyone was reached, so it is no longer recorded.",
            "Record told --whom NAME if someone was told of her result, or not-reached if nobody was.",
        )
    if kind in NEED_A_NOTE and not any(map(str.isalnum, note)):
        raise RefusalError(NEED_A_NOTE[kind], "Enter it." if kind == EventKind.TOLD else "Enter it as the note.")
    if len(note) > LONGEST_NOTE:
        raise RefusalError(f"A note holds up to {LONGEST_NOTE:,} characters.")
    if kind in PAUSES and math.isnan(until):
        raise RefusalError("A pause needs an end.", "Give the date on which she is next due.")
    is_too_far = is_too_far_off(until, today())
    if kind == EventKind.SCAN_BOOKED:
        if not until >= day or is_too_far:
            raise RefusalError(f"A booking needs the date of the scan, from {long_date(day)} on.")
    elif kind == EventKind.SURGERY_PLANNED:
        if not day <= until <= day + LONGEST_PLAN_YEARS * DAYS_A_YEAR:
            raise RefusalError(
                f"A plan needs the date of her operation, from {long_date(day)} on and within {LONGEST_PLAN_YEARS} "
                "years.",
                "If it is not booked yet, give the date by which she means to have it.",
            )
    elif kind in MEETING_DATES:
        earliest = math.floor(day) + 1 if kind == EventKind.DECISION else math.floor(day)
        if until < earliest or is_too_far:
            raise RefusalError(
                f"The meeting must be from {long_date(earliest)} on, and within {LONGEST_DEFERRAL_YEARS} years."
            )
    elif not math.isnan(until) and kind not in SET_HER_NEXT_TEST:
        raise RefusalError("Only a pause, a review or her declining sets the date on which she is next due.")
    elif until <= day or is_too_far:
        raise RefusalError(f"She must next be due after {long_date(day)}, and within {LONGEST_DEFERRAL_YEARS} years.")


def permission_for(kind: EventKind, held: frozenset[Permission], puts_off_scan: bool = False) -> Permission:
    """Someone who may not answer calls can still pause or stop her recall. Her calls then stay open, and due."""
    if kind in (*CONTACTS, *CLERKS_RECORDS):
        return Permission.CONTACT
    if kind in CLOSURES or puts_off_scan:
        return Permission.ANSWER_CALLS
    is_of_recall = kind == EventKind.RESUME or (kind in (*PAUSES, *STOPS) and Permission.ANSWER_CALLS not in held)
    return Permission.RECALL if is_of_recall else Permission.ANSWER_CALLS


def _summary(kind: EventKind, day: float, until: float) -> str:
    when = ", ".join(filter(None, [long_date(day), time_of_day(day)]))
    then = "" if math.isnan(until) else until_in_words(kind, long_date(until))
    return f"{EVENT_WORDS[kind]}, {when}{then}"


def record_event(
    lab: Lab,
    patient_ids: Sequence[str],
    kind: EventKind,
    day: float,
    progress: Progress,
    until: float = math.nan,
    note: str = "",
    puts_off_scan: bool = False,
) -> None:
    """Record one thing for each of these women. The `day` of a phone call has its time as a fraction.

    `puts_off_scan` is a clinician's choice that a pause holds for a scan that is awaited, as well as for blood tests.
    """
    note = " ".join(note.split())
    if kind == EventKind.DISCUSS and math.isnan(until):
        until = day + DAYS_TO_A_MEETING
    if not (disease := lab.disease()).records(kind):
        raise RefusalError(
            f"{quoted(EVENT_WORDS[kind])} is not recorded in a lab that screens for {disease.illness}.",
            "Record a note, a pause, a withdrawal or an outcome instead.",
        )
    _check_event(kind, day, until, note)
    if len(patient_ids) > 1 and kind in (*SCANS, *CLOSURES, EventKind.TOLD, EventKind.DECISION):
        raise RefusalError("That is recorded for one woman at a time.")
    if puts_off_scan and kind not in PAUSES:
        raise RefusalError("Only a pause or a pregnancy puts off a scan.")
    with lab.database.changing(permission_for(kind, lab.actor.permissions, puts_off_scan), note) as change:
        for done, patient_id in enumerate(patient_ids):
            progress("Recording", done / len(patient_ids))
            editor = Editor(change, lab)
            woman = editor.woman(patient_id)
            check_day(woman, day)
            earlier = woman.records.context.events.get(patient_id, ())
            if kind in _FOR_THE_LIVING and any(event.kind == EventKind.DEATH for event in earlier):
                raise RefusalError(
                    f"{quoted(patient_id)} is recorded as having died.", "If that is wrong, retract it on her page."
                )
            if kind == EventKind.SURGERY_PLANNED and any(event.kind == EventKind.SURGERY for event in earlier):
                raise RefusalError(
                    f"{quoted(patient_id)} has had both ovaries removed.", "If that is wrong, retract it on her page."
                )
            time = day if is_dated(woman) else float(np.fmax.reduce(woman.rows.time, initial=0))
            # Entered twice, one scan would count as her second and send her for assessment.
            if kind in SCANS and any(event.kind in SCANS and event.day == day for event in earlier):
                raise RefusalError(
                    f"She already has a scan of {long_date(day)}.", "If it is wrong, retract it on her page."
                )
            if kind in CLOSURES:
                refuse_unless_closable(change.connection, patient_id, kind)
            summary = _summary(kind, day, until) + ("; any scan is put off too" if puts_off_scan else "")
            key = editor.begin(summary, [patient_id], audit.Kind.PATHWAY)
            event = Event(key, kind, day, time, until, note, patient_id, puts_off_scan=puts_off_scan)
            events.add_event(change, editor.key_of(patient_id), event)
            editor.follow_through(silent)
            if kind == EventKind.SURGERY_PLANNED:
                _refuse_unless_plan_is_listed(editor, patient_id)


def _refuse_unless_plan_is_listed(editor: Editor, patient_id: str) -> None:
    """Only her diagnosis keeps a new plan off the surgery list, where nobody would then follow it up."""
    if math.isnan(read_worklist(editor.connection, [patient_id]).surgery_day[0]):
        raise RefusalError(
            f"{quoted(patient_id)} has a diagnosis of cancer, so her operation would not be risk-reducing.",
            "Record its date in a note, and record the operation once she has had it.",
        )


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
    if event.kind not in (*CONTACTS, *CLINIC_RECORDS):  # which no report shows
        issued = reports.reports_of(editor.connection, editor.women())
        reports.mark_wrong(editor.change, [report for report in issued if report.key > key])


def close_calls(lab: Lab, patient_id: str, reason: str) -> int:
    """Close her open calls whose cause has gone, and return how many there were. Any other needs an answer."""
    if not (reason := " ".join(reason.split())):
        raise RefusalError("Closing a request needs a reason.", "Enter one.")
    with lab.database.changing(Permission.ANSWER_CALLS, reason) as change:
        hers = read_calls(change.connection, find_woman(change.connection, patient_id)).get(patient_id, [])
        if not (closing := [call for call in hers if call.state == CallState.CAUSE_GONE]):
            raise RefusalError(
                f"{quoted(patient_id)} has no request that a correction has left without a reason.",
                "Any other is answered by recording a scan, an assessment or a review, or that she has declined, is "
                "transferred or is lost.",
            )
        editor, what = Editor(change, lab), listed(list(dict.fromkeys(map(called_for, closing))))
        editor.begin(f"Closed her request for {what}, as what raised it had changed", [patient_id], audit.Kind.PATHWAY)
        editor.close(closing)
        editor.follow_through(silent)
    return len(closing)
