"""What the clinic has open for a woman outlasts a restore, and so does her objection to research."""

import math
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from engine.core.columns import known
from engine.core.progress import silent
from engine.domain.records import Event, EventKind
from engine.pathway.clinic import clinic_dates, last_recorded, objection_to_research, questions_for_the_meeting
from engine.pathway.events import event_and_date
from engine.service.amendments.editor import Editor
from engine.service.lab import Lab
from engine.store import audit, register
from engine.store.changes import Change
from engine.store.events import add_event, read_events
from engine.store.worklist import read_worklist


def _still_open(events: Sequence[Event], awaits_histology: bool) -> list[Event]:
    dates = clinic_dates(events)
    is_open = {
        (EventKind.TUBES_REMOVED,): awaits_histology,
        (EventKind.SURGERY_PLANNED,): not math.isnan(dates.surgery_day),
    }
    found = [objection_to_research(events), *(last_recorded(events, kinds) for kinds in is_open if is_open[kinds])]
    return sorted(filter(None, [*found, *questions_for_the_meeting(events)]), key=lambda event: event.key)


def lasting_records(connection: sa.Connection, since: int) -> list[tuple[str, Event]]:
    """List those that were recorded after a change, each with her ID."""
    women = read_worklist(connection)
    awaiting = set(women.patient_id[known(women.histology_due_day)])
    return [
        (her, event)
        for her, events in sorted(read_events(connection, register.everyone(connection)).items())
        for event in _still_open(events, her in awaiting)
        if event.key > since
    ]


def record_again(change: Change, lab: Lab, patient_id: str, event: Event) -> None:
    editor = Editor(change, lab)
    key = editor.begin(f"Kept through a restore: {event_and_date(event)}", [patient_id], audit.Kind.PATHWAY)
    add_event(change, editor.key_of(patient_id), replace(event, key=key))
    editor.follow_through(silent)
