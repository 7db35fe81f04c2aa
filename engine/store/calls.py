"""Stored calls. A call is never edited: each thing that becomes of it is a step, and its latest step is its state."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from engine.core.columns import objects
from engine.domain.records import UNSTORED
from engine.pathway.calls import Call, CallFor, CallState, Cause, Finding
from engine.store.arrays import insert, new_keys, rows_where
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.schema import call_steps, calls, entries

_STEPS = (
    sa.select(calls, *call_steps.c["time", "due_day", "state", "answer", "answered_by"])
    .add_columns(call_steps.c.added_by.label("step_by"))
    .join_from(calls, call_steps)
    .order_by(calls.c.id, call_steps.c.id)
)


def _call(row: sa.Row[Any], women: Women) -> Call:
    return Call(
        filed_under=women.own_id[row.woman_id],
        call_for=CallFor(row.call_for),
        cause=Cause(row.cause),
        raised_by=row.raised_by,
        sample=row.sample_id,
        scan=row.scan_id,
        time=math.nan if row.time is None else row.time,
        due_day=math.nan if row.due_day is None else row.due_day,
        state=CallState(row.state),
        answer=Finding(row.answer) if row.answer else None,
        answered_by=row.answered_by,
        key=row.id,
    )


def read_calls(connection: sa.Connection, women: Women) -> dict[str, list[Call]]:
    """Read every call that these women have had, as it is now, by the ID that each goes by. The oldest is first."""
    latest = {row.id: row for row in rows_where(connection, _STEPS, women.conditions(calls.c.woman_id))}
    found: dict[str, list[Call]] = {}
    for _, row in sorted(latest.items()):
        found.setdefault(women.current_id[row.woman_id], []).append(_call(row, women))
    return found


def _state(call: Call) -> tuple[object, ...]:
    return repr(call.time), repr(call.due_day), call.state, call.answer, call.answered_by  # NaN does not equal itself


def changed(before: Sequence[Call], after: Sequence[Call]) -> list[Call]:
    """Pick out the calls that are new, or are not as they were."""
    was = {call.key: _state(call) for call in before}
    return [call for call in after if was.get(call.key) != _state(call)]


def write_calls(change: Change, women: Women, written: Iterable[Call]) -> None:
    """Store each call's state as a new step, and the call itself if it is new."""
    connection, written = change.connection, list(written)
    new = [call for call in written if call.key == UNSTORED]
    keys = new_keys(connection, calls, len(new))
    columns = {
        "id": keys,
        "added_by": change.key,
        "woman_id": objects(women.key_of[call.filed_under] for call in new),
        "call_for": objects(call.call_for.value for call in new),
        "cause": objects(call.cause.value for call in new),
        "raised_by": objects(call.raised_by for call in new),
        "sample_id": objects(call.sample for call in new),
        "scan_id": objects(call.scan for call in new),
    }
    insert(connection, calls, len(new), columns)
    stepping = [call for call in written if call.key != UNSTORED]
    stepping += [replace(call, key=key) for call, key in zip(new, keys.tolist(), strict=True)]
    columns = {
        "added_by": change.key,
        "call_id": objects(call.key for call in stepping),
        "state": objects(call.state.value for call in stepping),
        "answer": objects(call.answer.value if call.answer else "" for call in stepping),
        **{name: objects(getattr(call, name) for call in stepping) for name in ("time", "due_day", "answered_by")},
    }
    insert(connection, call_steps, len(stepping), columns)


def withdraw_import(change: Change, women: Women, import_key: int) -> list[Call]:
    """Withdraw the calls that an import raised, and put back those that it moved on. Returns those that were open."""
    connection = change.connection
    steps: dict[int, list[sa.Row[Any]]] = {}
    for row in rows_where(connection, _STEPS, women.conditions(calls.c.woman_id)):
        steps.setdefault(row.id, []).append(row)
    its_samples = sa.select(calls.c.id).join(entries, entries.c.id == calls.c.sample_id)
    of_its_rows = set(
        connection.scalars(its_samples.where(entries.c.added_by == import_key, calls.c.scan_id.is_(None)))
    )
    withdrawn, put_back = [], []
    for key, rows in steps.items():
        call = _call(rows[-1], women)
        if call.state == CallState.WITHDRAWN:
            continue
        if key in of_its_rows or import_key in (rows[0].added_by, call.raised_by):
            withdrawn.append(call)
        elif rows[-1].step_by == import_key:
            put_back.append(_call(rows[-2], women))
    gone = [replace(call, state=CallState.WITHDRAWN, answer=None, answered_by=change.key) for call in withdrawn]
    write_calls(change, women, [*gone, *put_back])
    return [call for call in withdrawn if call.is_open]


def women_called_since(connection: sa.Connection, key: int) -> list[int]:
    """Give the woman of each call that was opened after this change, and has not been withdrawn."""
    withdrawn = sa.select(call_steps.c.call_id).where(call_steps.c.state == CallState.WITHDRAWN.value)
    return list(
        connection.scalars(sa.select(calls.c.woman_id).where(calls.c.added_by > key, calls.c.id.not_in(withdrawn)))
    )
