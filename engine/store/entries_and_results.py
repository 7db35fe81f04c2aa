"""Entries, results and the imports that brought them."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, Columns, Floats, Ints, Mask, distinct, known, objects
from engine.core.progress import Progress, silent
from engine.domain.audit_records import ImportRecord
from engine.domain.details import BEAR_ON_HER_NEEDS, Detail, in_force
from engine.domain.logged_messages import THE_LINK
from engine.domain.records import BY_HAND, Context, Entries, Records, Results
from engine.importing.incoming import HeldFor
from engine.importing.plan import Holdings, Plan
from engine.importing.saved_rows import SavedRow
from engine.store import amendments, register, schema
from engine.store.arrays import among, fetch, insert, new_keys, positions_in, retire, rows_where
from engine.store.changes import Change
from engine.store.details import add_statements, ever_stated, read_statements
from engine.store.events import read_events
from engine.store.register import NOBODY, Women
from engine.store.results_seen import read_seen
from engine.store.schema import entries, imports, results, troubled_rows
from engine.store.settings import read_settings

IS_CURRENT = entries.c.retired_by.is_(None)
ORIGIN = sa.func.coalesce(entries.c.origin_id, entries.c.id)
WOMAN = sa.func.coalesce(entries.c.woman_id, NOBODY)


@dataclass
class Samples(Columns):
    """Enough of some entries to tell whose they were, and when they were taken."""

    origin: Ints
    woman: Ints
    time: Floats
    is_accepted: Mask


def _sources(connection: sa.Connection, changes: Ints) -> dict[str, Array]:
    """Say where entries came from, given the change that brought each, with a minus sign if it was made by hand."""
    places, keys = distinct(changes)
    query = sa.select(*imports.c["id", "file_name", "file_hash", "is_history"])
    found = {row.id: row[1:] for row in rows_where(connection, query, among(imports.c.id, keys.tolist()))}
    files = [found.get(key, (BY_HAND, str(-key), False)) for key in keys.tolist()]
    names, hashes, are_history = (objects(each[part] for each in files)[places] for part in range(3))
    return {"source": np.abs(changes), "file_name": names, "file_hash": hashes, "is_history": are_history.astype(bool)}


def read_records(
    connection: sa.Connection, women: Women, progress: Progress = silent, without: Collection[str] = ()
) -> Records:
    """Read these women's current entries in the order that they came, with their results, replaced ones included.

    The columns named in `without` are left unknown.
    """

    def read(query: sa.Select[Any]) -> dict[str, Array]:
        wanted = [column for name, column in query.selected_columns.items() if name not in without]
        return fetch(connection, query.with_only_columns(*wanted).where(IS_CURRENT), theirs, progress)

    def own(table: sa.Table, kind: type[Entries | Results]) -> list[sa.ColumnElement[Any]]:
        names = [field.name for field in fields(kind) if field.name in table.c and field.name != "source"]
        return [table.c.id.label("key"), *(table.c[name] for name in names)]

    theirs = women.conditions(entries.c.woman_id)
    query = sa.select(
        *own(entries, Entries),
        ORIGIN.label("origin"),
        WOMAN.label("woman"),
        sa.func.coalesce(entries.c.source, -entries.c.added_by).label("source"),
    )
    columns = read(query)
    columns |= _sources(connection, columns["source"]) if "source" in columns else {}
    found = Entries.of(len(columns["key"]), patient_id=women.current_ids(columns.pop("woman")), **columns)
    found = found.take(np.argsort(found.key))

    replaced = results.c.retired_by.is_not(None).label("replaced")
    query = sa.select(*own(results, Results), results.c.entry_id.label("entry"), replaced).join_from(results, entries)
    columns = read(query)
    cells = Results.of(len(columns["key"]), **columns)
    cells.entry = np.searchsorted(found.key, cells.entry)
    stated = read_statements(connection, women, BEAR_ON_HER_NEEDS)
    details = {her: in_force(hers) for her, hers in stated.items()}
    settings, events = read_settings(connection), read_events(connection, women)
    context = Context(settings.conversions, events, details, read_seen(connection, women), settings.first_operations)
    return Records(found, cells.take(np.argsort(cells.key)), context)


def read_samples(connection: sa.Connection, keys: Ints) -> Samples:
    """Read these entries in this order, whether or not they have been retired."""
    query = sa.select(*entries.c["id", "day", "age", "held_cause"], ORIGIN.label("origin"), WOMAN.label("woman"))
    found = fetch(connection, query, among(entries.c.id, keys.tolist()))
    times = Entries.of(len(found["id"]), day=found["day"], age=found["age"]).time
    samples = Samples(found["origin"], found["woman"], times, ~known(found["held_cause"]))
    return samples.take(positions_in(found["id"], keys))


def read_all_records(connection: sa.Connection, progress: Progress) -> Records:
    return read_records(connection, register.everyone(connection), progress)


def read_holdings(connection: sa.Connection, patient_ids: Sequence[str], details: Collection[Detail]) -> Holdings:
    """Read what a file with these IDs, and columns for these details, is to be compared with."""
    is_waiting = sa.and_(IS_CURRENT, entries.c.held_cause != "")
    query = (
        sa.select(troubled_rows, entries.c.filed_under, is_waiting.label("waits"))
        .join_from(troubled_rows, entries)
        .join(imports, entries.c.added_by == imports.c.id)
        .where(imports.c.undone_by.is_(None))
    )
    rows = connection.execute(query).all()
    waiting = [row for row in rows if row.waits]
    # A correction may give a held row another ID, so every woman who has one is needed.
    women = register.find(connection, [*patient_ids, *(row.filed_under for row in waiting)], with_lookalikes=True)
    return Holdings(
        read_records(connection, women),
        {row.signature: row.entry_id for row in waiting},
        frozenset(row.signature for row in rows if row.dismissed),
        frozenset(row.signature for row in rows if row.corrected),
        frozenset(row.signature for row in rows if not row.waits),
        women.former_ids,
        amendments.corrected_days(connection, women),
        ever_stated(connection, women, details),
        held_for={row.entry_id: HeldFor(row.held_for) for row in waiting},
        alarming=frozenset(row.entry_id for row in waiting if row.has_alarm),
    )


def write_plan(change: Change, plan: Plan, progress: Progress) -> Women:
    """Store what the plan adds under the change's audit record, giving its entries and results their keys.

    Returns the women whose rows it changed.
    """
    connection, origin, key = change.connection, plan.origin, change.key
    connection.execute(
        imports.insert().values(
            id=key,
            file_name=origin.name,
            file_hash=origin.digest,
            summary=plan.tally.equation(),
            layout=origin.describe(plan.options),
            is_history=plan.options.is_history,
        )
    )
    new, cells = plan.added.entries, plan.added.results
    women = register.enrol(change, {*new.patient_id, *plan.before.entries.patient_id[plan.settled], *plan.joined})
    # It rests on the rows that it only repeats, too: they must not be undone from under it.
    repeated = register.find(connection, set(plan.patient_ids) - women.key_of.keys())
    change.link(key, [*women.keys, *repeated.keys])

    new.key, cells.key = new_keys(connection, entries, len(new)), new_keys(connection, results, len(cells))
    new.origin, new.source = new.key, np.full(len(new), key)
    new.is_history = np.full(len(new), plan.options.is_history)
    new.filed_under = np.where(known(new.filed_under), new.filed_under, new.patient_id)
    own = {"id": new.key, "added_by": key, "woman_id": women.stored_keys(new.filed_under)}
    insert(connection, entries, len(new), new.arrays() | own, progress)
    own = {"id": cells.key, "added_by": key, "entry_id": new.key[cells.entry]}
    insert(connection, results, len(cells), cells.arrays() | own, progress)

    add_statements(change, ((women.key_of[new.filed_under[entry]], each) for entry, each in plan.statements))

    troubled = known(plan.signatures)
    saved = {
        "entry_id": new.key[troubled],
        "added_by": key,
        "signature": plan.signatures[troubled],
        "dismissed": plan.dismissed[troubled],
        "corrected": plan.corrected[troubled],
        "held_for": plan.held_for[troubled],
        "has_alarm": plan.has_alarm[troubled],
        "cells": objects(map(origin.as_received, plan.sources[troubled].tolist())),
    }
    insert(connection, troubled_rows, int(troubled.sum()), saved)
    retire(connection, entries, np.concatenate([plan.before.entries.key[plan.settled], new.key[plan.dismissed]]), key)
    retire(connection, results, plan.before.results.key[plan.replaced], key)
    return women


def read_imports(connection: sa.Connection) -> list[ImportRecord]:
    """List the lab's imports, the latest first. The link's messages are none: they would never be sent again."""
    trail = schema.audit
    query = sa.select(imports, trail.c.at, trail.c.account, trail.c.person).join(trail, trail.c.id == imports.c.id)
    return [
        ImportRecord(
            row.id,
            row.file_name,
            dt.datetime.fromisoformat(row.at),
            row.person or row.account,
            row.summary,
            bool(row.undone_by),
        )
        for row in connection.execute(query.where(imports.c.file_name != THE_LINK).order_by(imports.c.id.desc()))
    ]


def women_of_latest_visits(connection: sa.Connection, visits: int) -> Women:
    """Find the women of the lab's latest visits, by date of sample."""
    query = sa.select(*entries.c["woman_id", "day", "age"]).where(
        IS_CURRENT, entries.c.is_visit, entries.c.held_cause == ""
    )
    seen: set[tuple[Any, ...]] = set()
    query = query.order_by(entries.c.day.desc().nulls_last(), entries.c.id.desc())
    with connection.execute(query.execution_options(yield_per=visits)) as rows:
        for row in rows:
            seen.add(tuple(row))
            if len(seen) == visits:
                break
    return register.with_keys(connection, (woman for woman, _, _ in seen))


def unidentified_rows_changed_since(connection: sa.Connection, key: int) -> bool:
    """Say whether any row with no ID has been added or retired after this change. An undoing may bring one back."""
    is_later = sa.or_(entries.c.added_by > key, entries.c.retired_by > key)
    undone = sa.exists().where(imports.c.undone_by > key)
    return bool(connection.scalar(sa.select(sa.exists().where(entries.c.woman_id.is_(None), is_later) | undone)))


def measured_markers(connection: sa.Connection) -> list[str]:
    """Name the markers of which the lab holds a number."""
    query = sa.select(results.c.marker).join(entries).where(IS_CURRENT, results.c.value.is_not(None))
    return sorted(connection.scalars(query.distinct()))


def women_by_platform(connection: sa.Connection) -> dict[str, set[str]]:
    """Give the IDs under which each platform's results were filed."""
    found: dict[str, set[str]] = {}
    query = sa.select(entries.c.platform, entries.c.filed_under).where(IS_CURRENT, entries.c.platform != "")
    for platform, patient_id in connection.execute(query.distinct()):
        found.setdefault(platform, set()).add(patient_id)
    return found


def held_rows(connection: sa.Connection) -> list[SavedRow]:
    """List every row that is waiting, once, in the order of its file."""
    query = (
        sa.select(entries, troubled_rows.c.cells, imports.c.file_name, imports.c.file_hash, imports.c.layout)
        .join_from(troubled_rows, entries)
        .join(imports, entries.c.added_by == imports.c.id)
        .where(IS_CURRENT, entries.c.held_cause != "")
        .order_by(entries.c.id)
    )
    rows = {
        (row.file_hash, row.sheet, row.row): SavedRow(
            row.id,
            row.file_name,
            row.file_hash,
            row.layout,
            row.sheet,
            row.row,
            row.is_visit,
            row.cells,
            row.filed_under,
            row.held_cell,
            row.held_cause,
        )
        for row in connection.execute(query)
    }
    return sorted(rows.values(), key=lambda row: (row.file_name, row.file_hash, row.sheet, row.row))


def layouts(connection: sa.Connection, keys: Collection[int]) -> dict[int, str]:
    """Give how the file of each of these changes was read, for those that are imports."""
    rows = rows_where(connection, sa.select(*imports.c["id", "layout"]), among(imports.c.id, keys))
    return {row.id: row.layout for row in rows}


def latest_sample_day(connection: sa.Connection) -> float:
    """Give the day of the lab's latest accepted sample, or 0 if none has a date."""
    query = sa.select(sa.func.max(entries.c.day)).where(IS_CURRENT, entries.c.is_visit, entries.c.held_cause == "")
    return float(connection.scalar(query) or 0)
