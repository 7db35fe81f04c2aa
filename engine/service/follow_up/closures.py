"""What must have happened before a call is closed as declined or as lost."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import counted, quoted
from engine.domain.records import Event, EventKind
from engine.pathway.calls import Call, Need
from engine.reports.letters import LetterKind
from engine.store import register
from engine.store.calls import read_calls
from engine.store.events import read_events
from engine.store.letters import read_letters
from engine.store.worklist import read_worklist

LEAST_ATTEMPTS = 2


def sought_since(calls: Iterable[Call], events: Iterable[Event]) -> int:
    """Give the change from which attempts to reach her count: her latest open call's, or her last being given up."""
    lost = (event.key for event in events if event.kind == EventKind.LOST)
    return max([0, *lost, *(call.raised_by for call in calls if call.is_open)])


def attempts(events: Sequence[Event], since: int) -> list[Event]:
    """List the attempts to reach her that were recorded after a change."""
    return [event for event in events if event.kind == EventKind.NOT_REACHED and event.key > since]


def refuse_unless_closable(connection: sa.Connection, patient_id: str, kind: EventKind) -> None:
    """Refuse to close a call that she does not have, or to give her up before the lab has tried to find her."""
    if kind == EventKind.TRANSFERRED:  # which also suits a woman in routine screening
        return
    if read_worklist(connection, [patient_id]).need[0] < Need.SCAN:
        raise RefusalError(
            f"{quoted(patient_id)} awaits no scan or assessment, so there is no request to close.",
            "If she no longer takes part in screening, record a withdrawal.",
        )
    if kind != EventKind.LOST:
        return
    her = register.find(connection, [patient_id])
    events = read_events(connection, her).get(patient_id, ())
    since = sought_since(read_calls(connection, her).get(patient_id, ()), events)
    if (made := len(attempts(events, since))) < LEAST_ATTEMPTS:
        raise RefusalError(
            f"She is lost only after {LEAST_ATTEMPTS} attempts to reach her and a letter to her GP. Since her request, "
            f"her record has {counted(made, 'attempt')}.",
            "Record each as not-reached.",
        )
    letters = read_letters(connection, her).get(patient_id, ())
    if not any(letter.kind == LetterKind.NOT_REACHED and letter.sent_by > since for letter in letters):
        raise RefusalError(
            "She is lost only once her GP has been told that she cannot be reached.",
            f"Send it from Letters → Not reached, or with ovscreen letters not-reached --patient {patient_id}.",
        )
