"""Entries, results and the imports that brought them."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.columns import Ints, known, map_distinct, objects
from engine.importing.reconcile import Holdings, Plan
from engine.importing.saved_rows import SavedRow, describe_layout, encode_cells
from engine.progress import Progress, silent
from engine.records import BY_HAND, Context, Entries, Records, Results, id_key
from engine.store import amendments, audit, schema
from engine.store.arrays import batches, fetch, insert, next_keys
from engine.store.events import read_events
from engine.store.schema import entries, imports, results, risks, troubled_rows
from engine.store.settings import read_settings

STANDING_ENTRY = entries.c.retired_by.is_(None)


@dataclass(frozen=True)
class ImportRecord:
    key: int
    file_name: str
    imported_at: dt.datetime
    imported_by: str
    summary: str
    undone: bool


def keys_of(patient_ids: Sequence[str] | None) -> tuple[sa.ColumnElement[Any], list[str]] | None:
    """Selects these women's entries, and those of any ID that could be mistaken for theirs; or everyone's."""
    return None if patient_ids is None else (entries.c.id_key, sorted(set(map(id_key, patient_ids))))


def read_records(connection: sa.Connection, patient_ids: Sequence[str] | None, progress: Progress = silent) -> Records:
    """The entries that stand, in the order that they came, with their results, replaced ones included."""

    def own(table: sa.Table, kind: type[Entries | Results]) -> list[sa.ColumnElement[Any]]:
        names = [field.name for field in fields(kind) if field.name in table.c and field.name != "source"]
        return [table.c.id.label("key"), *(table.c[name] for name in names)]

    query = sa.select(
        *own(entries, Entries),
        sa.func.coalesce(entries.c.source, entries.c.added_by).label("source"),
        sa.func.coalesce(imports.c.file_name, BY_HAND).label("file_name"),
        sa.func.coalesce(imports.c.file_hash, sa.cast(entries.c.added_by, sa.Text)).label("file_hash"),
    ).select_from(entries.outerjoin(imports, entries.c.source == imports.c.id))
    found = Entries(**fetch(connection, query.where(STANDING_ENTRY), keys_of(patient_ids), progress))
    found = found.take(np.argsort(found.key))

    replaced = results.c.retired_by.is_not(None).label("replaced")
    query = sa.select(*own(results, Results), results.c.entry_id.label("entry"), replaced).join(entries)
    cells = Results(**fetch(connection, query.where(STANDING_ENTRY), keys_of(patient_ids), progress))
    cells.entry = np.searchsorted(found.key, cells.entry)
    events = read_events(connection, None if patient_ids is None else set(found.patient_id))
    settings = read_settings(connection)
    context = Context(settings.conversions, events, settings.upgrade.key if settings.upgrade else 0)
    return Records(found, cells.take(np.argsort(cells.key)), context)


def read_holdings(connection: sa.Connection, patient_ids: Sequence[str]) -> Holdings:
    is_waiting = sa.and_(STANDING_ENTRY, entries.c.held_cause != "")
    query = (
        sa.select(
            troubled_rows,
            entries.c.patient_id,
            is_waiting.label("waits"),
        )
        .join_from(troubled_rows, entries)
        .join(imports, entries.c.added_by == imports.c.id)
        .where(imports.c.undone_by.is_(None))
    )
    rows = connection.execute(query).all()
    waiting = [row for row in rows if row.waits]
    merged = amendments.merged_ids(connection)
    patient_ids = [merged.get(patient_id, patient_id) for patient_id in patient_ids]
    # A correction may give a held row another ID, so every woman who has one is needed.
    return Holdings(
        read_records(connection, [*patient_ids, *(row.patient_id for row in waiting)]),
        {row.signature: row.entry_id for row in waiting},
        frozenset(row.signature for row in rows if row.dismissed),
        frozenset(row.signature for row in rows if row.corrected),
        frozenset(row.signature for row in rows if not row.waits),
        merged,
        amendments.corrected_days(connection, merged),
    )


def retire(connection: sa.Connection, table: sa.Table, keys: Ints, by: int) -> None:
    for batch in batches(keys.tolist()):
        connection.execute(table.update().where(table.c.id.in_(batch)).values(retired_by=by))


def write_plan(connection: sa.Connection, plan: Plan, progress: Progress) -> int:
    """Store what the plan adds, giving its entries and results their keys. Returns the import's key."""
    table = plan.account.table
    summary = f"Imported {table.name}: {plan.account.equation()}"
    key = audit.record(connection, audit.Kind.IMPORT, summary)
    connection.execute(
        imports.insert().values(
            id=key,
            file_name=table.name,
            file_hash=table.digest,
            summary=plan.account.equation(),
            layout=describe_layout(table, plan.options),
        )
    )
    new, cells = plan.added.entries, plan.added.results
    new.key, cells.key = next_keys(connection, entries, len(new)), next_keys(connection, results, len(cells))
    new.source = np.full(len(new), key)
    own = {"id": new.key, "added_by": key, "id_key": map_distinct(new.patient_id, id_key)}
    insert(connection, entries, len(new), new.arrays() | own, progress)
    own = {"id": cells.key, "added_by": key, "entry_id": new.key[cells.entry]}
    insert(connection, results, len(cells), cells.arrays() | own, progress)

    troubled = known(plan.signatures)
    saved = {
        "entry_id": new.key[troubled],
        "signature": plan.signatures[troubled],
        "dismissed": plan.dismissed[troubled],
        "corrected": plan.corrected[troubled],
        "cells": objects(encode_cells(plan.account.cells[row]) for row in plan.table_rows[troubled]),
    }
    insert(connection, troubled_rows, int(troubled.sum()), saved)
    retire(
        connection,
        entries,
        np.concatenate([plan.before.entries.key[plan.settled], new.key[plan.dismissed]]),
        key,
    )
    retire(connection, results, plan.before.results.key[plan.replaced], key)
    return key


def history(connection: sa.Connection) -> list[ImportRecord]:
    """The latest first."""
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
        for row in connection.execute(query.order_by(imports.c.id.desc()))
    ]


def women_of_import(connection: sa.Connection, key: int) -> list[str]:
    touched = sa.select(entries.c.patient_id).where(sa.or_(entries.c.added_by == key, entries.c.retired_by == key))
    return list(connection.scalars(touched.distinct()))


def has_rescored_since(connection: sa.Connection, key: int) -> bool:
    """Whether anything but an import has made risks after this one, or would have made its own differ."""
    trail = schema.audit
    later = sa.select(trail.c.id).where(trail.c.id > key, trail.c.kind != audit.Kind.IMPORT)
    queries = (
        later.where(trail.c.kind == audit.Kind.CONVERSION),
        sa.select(risks.c.id).where(risks.c.added_by.in_(later)),
    )
    return any(connection.scalar(query.limit(1)) is not None for query in queries)


def women_entered_since(connection: sa.Connection, key: int) -> set[str]:
    """Those with an amendment, an outcome, an event or an issued report from after this import."""
    tables = (schema.amendments, schema.events, schema.reports)
    noted, happened, issued = (sa.select(table.c.patient_id) for table in tables)
    queries = (
        noted.where(schema.amendments.c.added_by > key),
        happened.where(schema.events.c.added_by > key, schema.events.c.retired_by.is_(None)),
        issued.where(schema.reports.c.id > key),
    )
    return set(connection.scalars(sa.union(*queries)))


def undo(connection: sa.Connection, key: int, by: int, with_risks: bool) -> None:
    """Reverse the latest import that stands."""
    for table in (entries, results, *((risks, schema.report_changes) if with_risks else ())):
        connection.execute(table.update().where(table.c.retired_by == key).values(retired_by=None))
        connection.execute(table.update().where(table.c.added_by == key).values(retired_by=key))
    connection.execute(imports.update().where(imports.c.id == key).values(undone_by=by))


def latest_women(connection: sa.Connection, visits: int) -> list[str]:
    """The IDs of the lab's latest visits, by date of sample."""
    query = sa.select(*entries.c["patient_id", "day", "age"]).distinct()
    query = query.where(STANDING_ENTRY, entries.c.is_visit, entries.c.held_cause == "")
    return sorted(set(connection.scalars(query.order_by(entries.c.day.desc(), entries.c.id.desc()).limit(visits))))


def women_by_platform(connection: sa.Connection) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    query = sa.select(entries.c.platform, entries.c.patient_id).where(STANDING_ENTRY, entries.c.platform != "")
    for platform, patient_id in connection.execute(query.distinct()):
        found.setdefault(platform, set()).add(patient_id)
    return found


def held_rows(connection: sa.Connection) -> list[SavedRow]:
    """Every row that is waiting, once, in the order of its file."""
    query = (
        sa.select(entries, troubled_rows.c.cells, imports.c.file_name, imports.c.file_hash, imports.c.layout)
        .join_from(troubled_rows, entries)
        .join(imports, entries.c.added_by == imports.c.id)
        .where(STANDING_ENTRY, entries.c.held_cause != "")
        .order_by(entries.c.id)
    )
    rows = {
        (row.file_hash, row.sheet, row.row): SavedRow(
            row.file_name,
            row.file_hash,
            row.layout,
            row.sheet,
            row.row,
            row.is_visit,
            row.cells,
            row.patient_id,
            row.held_cell,
            row.held_cause,
        )
        for row in connection.execute(query)
    }
    return sorted(rows.values(), key=lambda row: (row.file_name, row.file_hash, row.sheet, row.row))
