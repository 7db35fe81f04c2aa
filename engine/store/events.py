"""Scans, reviews, pauses and stops."""

import math
from collections.abc import Iterable

import sqlalchemy as sa

from engine.records import Event, EventKind
from engine.store.arrays import rows_among
from engine.store.schema import events

STANDING = events.c.retired_by.is_(None)


def read_events(connection: sa.Connection, patient_ids: Iterable[str] | None) -> dict[str, list[Event]]:
    query = sa.select(events).where(STANDING).order_by(*events.c["time", "day", "added_by"])
    found: dict[str, list[Event]] = {}
    for row in rows_among(connection, query, events.c.patient_id, patient_ids):
        until = math.nan if row.until is None else row.until
        found.setdefault(row.patient_id, []).append(
            Event(row.added_by, EventKind(row.kind), row.day, row.time, until, row.note)
        )
    return found


def add_event(connection: sa.Connection, patient_id: str, event: Event) -> None:
    own = {name: getattr(event, name) for name in ("day", "time", "until", "note")}
    connection.execute(events.insert().values(added_by=event.key, patient_id=patient_id, kind=event.kind.value, **own))


def retire_event(connection: sa.Connection, patient_id: str, event: Event, by: int) -> None:
    hers = events.update().where(STANDING, events.c.patient_id == patient_id, events.c.added_by == event.key)
    connection.execute(hers.values(retired_by=by))
