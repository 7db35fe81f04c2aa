"""Scans, referrals, reviews, contacts, pauses and stops."""

import math

import sqlalchemy as sa

from engine.domain.records import Event, EventKind
from engine.store.arrays import rows_where
from engine.store.changes import Change
from engine.store.permissions import Permission
from engine.store.register import Women
from engine.store.schema import audit, events

IS_CURRENT = events.c.retired_by.is_(None)
_MAY_ANSWER = (Permission.ANSWER_CALLS, "")  # lab format 0001 had no permissions


def read_events(connection: sa.Connection, women: Women) -> dict[str, list[Event]]:
    """Read these women's events in order of time, by the ID that each goes by."""
    query = sa.select(events, audit.c.permission).join(audit, audit.c.id == events.c.added_by).where(IS_CURRENT)
    rows = rows_where(connection, query, women.conditions(events.c.woman_id))
    found: dict[str, list[Event]] = {}
    for row in sorted(rows, key=lambda row: (row.time, row.day, row.added_by)):
        until = math.nan if row.until is None else row.until
        her, may_answer = women.own_id[row.woman_id], row.permission in _MAY_ANSWER
        kind = EventKind(row.kind)
        event = Event(row.added_by, kind, row.day, row.time, until, row.note, her, may_answer, row.puts_off_scan)
        found.setdefault(women.current_id[row.woman_id], []).append(event)
    return found


def add_event(change: Change, woman: int, event: Event) -> None:
    own = {name: getattr(event, name) for name in ("day", "time", "note", "puts_off_scan")}
    own["until"] = None if math.isnan(event.until) else event.until
    change.connection.execute(events.insert().values(added_by=event.key, woman_id=woman, kind=event.kind.value, **own))


def retire_event(change: Change, event: Event) -> None:
    change.connection.execute(
        events.update().where(IS_CURRENT, events.c.added_by == event.key).values(retired_by=change.key)
    )
