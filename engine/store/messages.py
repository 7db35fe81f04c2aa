"""The link's log: each message in or out. Its rows are written without an audit record."""

import datetime as dt
import json
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from engine.domain.logged_messages import BY_HAND, LoggedMessage, State, TubeNote
from engine.store import audit
from engine.store.arrays import among, rows_where
from engine.store.database import Database
from engine.store.permissions import Permission
from engine.store.positions import latest_position
from engine.store.revisions import STORED_REVISION
from engine.store.schema import messages, reports, settings

WRITES_TO_A_CONNECTION = 1000  # it caches every page that it writes, so one that is kept for ever only grows
LONGEST_FIELD = 200  # of a header, which an index must hold
_LINES = sa.select(*(column for column in messages.c if column.name not in ("content", "notes")))
_WITH_THAT_ID = sa.select(messages.c.sha256).where(
    messages.c.control_id == sa.bindparam("control_id"), messages.c.sender == sa.bindparam("sender")
)
_TIMES = ("at", "changed_at")
_ADD = messages.insert().inline()
_IS_INCOMING = messages.c.report_id.is_(None)


class LogWriter:
    """Keeps a connection open, since opening one takes longer than storing a message. One thread may use it."""

    def __init__(self, database: Database) -> None:
        self._database, self._open = database, ExitStack()
        self._connection: sa.Connection | None = None
        self._writes = 0

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Give a transaction, which is on disk once the block has ended."""
        database, backend = self._database, self._database.backend
        database.actor.require(Permission.RECEIVE)
        with backend.explained():
            try:
                connection = self._connection = self._connection or self._open.enter_context(backend.connect())
                backend.begin_writing(connection)
                database.refuse_if_overtaken(connection.scalar(STORED_REVISION))
                yield connection
                connection.commit()
            except BaseException:
                self.close()
                raise
            self._writes += 1
            if self._writes >= WRITES_TO_A_CONNECTION:
                self.close()

    def close(self) -> None:
        self._connection, self._writes = None, 0
        self._open.close()


def _written(moment: dt.datetime) -> str:
    return moment.astimezone(dt.UTC).isoformat(timespec="seconds")


def _line(row: sa.Row[Any]) -> LoggedMessage:
    values: dict[str, Any] = row._asdict() | {"state": State(row.state)}
    values |= {name: dt.datetime.fromisoformat(values[name]).astimezone() for name in _TIMES}
    key, report_key = values.pop("id"), values.pop("report_id")
    return LoggedMessage(key=key, report_key=report_key, **values)


def _add(connection: sa.Connection, **given: object) -> None:
    now = _written(audit.now())
    blanks = dict.fromkeys(("sender", "sha256", "patient_id", "outcome"), "") | {"reuses_id": False, "content": b""}
    connection.execute(_ADD, blanks | {"at": now, "changed_at": now} | given)


def _as_stored(connection: sa.Connection, notes: Collection[TubeNote]) -> str | None:
    return json.dumps([latest_position(connection).key, list(notes)]) if notes else None


def is_logged(connection: sa.Connection, sha256: str, sender: str = "", control_id: str = "") -> bool:
    """Say whether a message has been logged, or a file, which has no sender or ID."""
    sender, control_id = (audit.storable(each[:LONGEST_FIELD]) for each in (sender, control_id))
    return sha256 in connection.scalars(_WITH_THAT_ID, {"control_id": control_id, "sender": sender}).all()


def add_incoming(
    connection: sa.Connection,
    route: str,
    sha256: str,
    content: bytes = b"",
    heading: tuple[str, str, str] = ("", "", ""),
    state: State = State.UNREAD,
    outcome: str = "",
    patient_id: str = "",
    notes: Collection[TubeNote] = (),
) -> bool:
    """Log a message, unless it is a repeat. `heading` is its sender, its ID and its kind. Returns whether it is new."""
    sender, control_id, kind, route = (audit.storable(each[:LONGEST_FIELD]) for each in (*heading, route))
    earlier = connection.scalars(_WITH_THAT_ID, {"control_id": control_id, "sender": sender}).all()
    if sha256 not in earlier:
        own = {"sender": sender, "control_id": control_id, "kind": kind, "reuses_id": bool(earlier and control_id)}
        _add(
            connection,
            route=route,
            sha256=sha256,
            content=content,
            state=state.value,
            outcome=audit.storable(outcome),
            patient_id=audit.storable(patient_id),
            notes=_as_stored(connection, notes),
            **own,
        )
    return sha256 not in earlier


def add_outgoing(connection: sa.Connection, report: sa.Row[Any], route: str, kind: str) -> None:
    own = {"report_id": report.id, "control_id": report.number, "patient_id": report.patient_id}
    _add(connection, route=route, kind=kind, state=State.QUEUED.value, **own)


def mark(connection: sa.Connection, key: int, state: State, outcome: str, patient_id: str | None = None) -> None:
    values = {"state": state.value, "outcome": audit.storable(outcome), "changed_at": _written(audit.now())}
    values |= {} if patient_id is None else {"patient_id": audit.storable(patient_id)}
    connection.execute(messages.update().where(messages.c.id == key), values)


def keep_notes(connection: sa.Connection, key: int, notes: Collection[TubeNote]) -> None:
    """Those of a message that is read again are no newer for that."""
    is_first = sa.and_(messages.c.id == key, messages.c.notes.is_(None))
    connection.execute(messages.update().where(is_first).values(notes=_as_stored(connection, notes)))


class KeptNote(NamedTuple):
    patient_id: str
    note: TubeNote
    at: dt.datetime
    after: int  # the audit record that was then the latest


def kept_notes(connection: sa.Connection, patient_ids: Collection[str]) -> list[KeptNote]:
    """List the notes in the messages that name these women, the oldest first."""
    query = sa.select(*messages.c["id", "at", "patient_id", "notes"]).where(messages.c.notes.is_not(None))
    if not connection.execute(query.limit(1)).first():
        return []
    of_several = connection.execute(query.where(messages.c.patient_id.contains(", ")))
    rows, found = {*of_several, *rows_where(connection, query, among(messages.c.patient_id, patient_ids))}, []
    for row in sorted(rows, key=lambda each: each.id):
        (after, notes), at = json.loads(row.notes), dt.datetime.fromisoformat(row.at)
        named = (her for her in row.patient_id.split(", ") if her in patient_ids)
        found += [KeptNote(her, TubeNote(*note), at, after) for her in named for note in notes]
    return found


def purge(connection: sa.Connection, keys: Collection[int]) -> None:
    """Keep nothing of these that could say whom they were about."""
    for condition in among(messages.c.id, keys):
        connection.execute(messages.update().where(condition).values(content=b"", patient_id="", notes=None))


def in_states(connection: sa.Connection, states: Collection[State], most: int | None = None) -> list[LoggedMessage]:
    """List them, the oldest first."""
    query = _LINES.where(messages.c.state.in_([state.value for state in states])).order_by(messages.c.id).limit(most)
    return list(map(_line, connection.execute(query)))


def with_keys(connection: sa.Connection, keys: Collection[int]) -> list[LoggedMessage]:
    return sorted(map(_line, rows_where(connection, _LINES, among(messages.c.id, keys))), key=lambda each: each.key)


def contents(connection: sa.Connection, keys: Collection[int]) -> dict[int, bytes]:
    rows = rows_where(connection, sa.select(*messages.c["id", "content"]), among(messages.c.id, keys))
    return {row.id: bytes(row.content) for row in rows}


def keys_with_content(connection: sa.Connection, state: State, since_before: dt.datetime | None = None) -> list[int]:
    """List those in a state that have not been purged, or only those that have been in it since before some time."""
    query = sa.select(messages.c.id).where(messages.c.state == state.value, sa.func.length(messages.c.content) > 0)
    query = query.where(messages.c.changed_at < _written(since_before)) if since_before else query
    return list(connection.scalars(query.order_by(messages.c.id)))


def search(
    connection: sa.Connection, text: str = "", most: int | None = None, states: Collection[State] = ()
) -> list[LoggedMessage]:
    """Find the lines with every word of `text` in them, in any of these states, the latest first."""
    query = _LINES.order_by(messages.c.id.desc()).limit(most)
    query = query.where(messages.c.state.in_([state.value for state in states])) if states else query
    searched = messages.c["at", "route", "sender", "control_id", "kind", "state", "patient_id", "outcome"]
    for word in audit.storable(text).split():
        query = query.where(sa.or_(*(column.regexp_match(audit.in_any_case(word)) for column in searched)))
    return list(map(_line, connection.execute(query)))


def about(connection: sa.Connection, patient_ids: Collection[str]) -> list[LoggedMessage]:
    return list(map(_line, rows_where(connection, _LINES, among(messages.c.patient_id, patient_ids))))


def women_with_kept_news(connection: sa.Connection) -> set[str]:
    is_kept = sa.or_(messages.c.state == State.PASSED_OVER.value, messages.c.state == State.READ.value)
    query = sa.select(messages.c.patient_id).distinct().where(is_kept)
    return set(connection.scalars(query)) - {""}


def latest_in(connection: sa.Connection) -> LoggedMessage | None:
    query = (
        _LINES.where(_IS_INCOMING, messages.c.kind != "", messages.c.route != BY_HAND)
        .order_by(messages.c.id.desc())
        .limit(1)
    )
    return next(map(_line, connection.execute(query)), None)


def latest_out(connection: sa.Connection) -> LoggedMessage | None:
    query = _LINES.where(messages.c.state == State.SENT.value).order_by(messages.c.id.desc()).limit(1)
    return next(map(_line, connection.execute(query)), None)


def reports_to_log(connection: sa.Connection, after: int) -> list[sa.Row[Any]]:
    """List the reports that were signed after this audit record, and that the link has yet to take up."""
    logged = connection.scalar(sa.select(sa.func.max(messages.c.report_id)).where(~_IS_INCOMING)) or 0
    query = sa.select(*reports.c["id", "number", "patient_id"]).where(reports.c.id > max(after, logged))
    return list(connection.execute(query.order_by(reports.c.id)))


def set_up_at(connection: sa.Connection) -> dt.datetime:
    """Give the time at which the link's settings were last changed."""
    query = sa.select(settings.c.added_by).where(settings.c.key == "link", settings.c.retired_by.is_(None))
    return audit.read_record(connection, connection.execute(query).scalar_one()).at
