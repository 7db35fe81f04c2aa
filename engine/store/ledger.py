"""Entries, results and the imports that brought them."""

import datetime as dt
import getpass
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.columns import Ints, known, map_distinct, objects
from engine.importing.reconcile import Holdings, Plan
from engine.importing.saved_rows import SavedRow, describe_layout, encode_cells
from engine.progress import Progress
from engine.records import Entries, Records, Results, id_key
from engine.store.arrays import batches, fetch, insert, next_keys
from engine.store.schema import entries, imports, results, risks, troubled_rows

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


def read_records(connection: sa.Connection, patient_ids: Sequence[str] | None) -> Records:
    """The entries that stand, in the order that they came, with their results, replaced ones included."""

    def own(table: sa.Table, kind: type[Entries | Results]) -> list[sa.ColumnElement[Any]]:
        return [table.c.id.label("key"), *(table.c[f.name] for f in fields(kind) if f.name in table.c)]

    sourced = entries.join(imports, entries.c.added_by == imports.c.id)
    query = sa.select(*own(entries, Entries), imports.c.file_name, imports.c.file_hash).select_from(sourced)
    found = Entries(**fetch(connection, query.where(STANDING_ENTRY), keys_of(patient_ids)))
    found = found.take(np.argsort(found.key))

    replaced = results.c.retired_by.is_not(None).label("replaced")
    query = sa.select(*own(results, Results), results.c.entry_id.label("entry"), replaced).join(entries)
    cells = Results(**fetch(connection, query.where(STANDING_ENTRY), keys_of(patient_ids)))
    cells.entry = np.searchsorted(found.key, cells.entry)
    return Records(found, cells.take(np.argsort(cells.key)))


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
        .where(imports.c.undone_at.is_(None))
    )
    rows = connection.execute(query).all()
    waiting = [row for row in rows if row.waits]
    # A correction may give a held row another ID, so every woman who has one is needed.
    return Holdings(
        read_records(connection, [*patient_ids, *(row.patient_id for row in waiting)]),
        {row.signature: row.entry_id for row in waiting},
        frozenset(row.signature for row in rows if row.dismissed),
        frozenset(row.signature for row in rows if row.corrected),
        frozenset(row.signature for row in rows if not row.waits),
    )


def retire(connection: sa.Connection, table: sa.Table, keys: Ints, by: int) -> None:
    for batch in batches(keys.tolist()):
        connection.execute(table.update().where(table.c.id.in_(batch)).values(retired_by=by))


def _now() -> str:
    return dt.datetime.now().astimezone().isoformat(timespec="seconds")


def write_plan(connection: sa.Connection, plan: Plan, progress: Progress) -> int:
    """Store what the plan adds, giving its entries and results their keys. Returns the import's key."""
    table = plan.account.table
    key = int(next_keys(connection, imports, 1)[0])
    connection.execute(
        imports.insert().values(
            id=key,
            file_name=table.name,
            file_hash=table.digest,
            imported_at=_now(),
            imported_by=getpass.getuser(),
            summary=plan.account.equation(),
            layout=describe_layout(table, plan.options),
        )
    )
    new, cells = plan.added.entries, plan.added.results
    new.key, cells.key = next_keys(connection, entries, len(new)), next_keys(connection, results, len(cells))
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
    return [
        ImportRecord(
            row.id,
            row.file_name,
            dt.datetime.fromisoformat(row.imported_at),
            row.imported_by,
            row.summary,
            bool(row.undone_at),
        )
        for row in connection.execute(sa.select(imports).order_by(imports.c.id.desc()))
    ]


def revision(connection: sa.Connection) -> tuple[int, int]:
    """Changes whenever the records do."""
    made, undone = connection.execute(sa.select(sa.func.count(), sa.func.count(imports.c.undone_at))).one()
    return made, undone


def undo(connection: sa.Connection, key: int) -> list[str]:
    """Reverse the latest import that stands. Returns the IDs of the women that it touched."""
    touched = sa.select(entries.c.patient_id).where(sa.or_(entries.c.added_by == key, entries.c.retired_by == key))
    patient_ids = list(connection.scalars(touched.distinct()))
    for table in (entries, results, risks):
        connection.execute(table.update().where(table.c.retired_by == key).values(retired_by=None))
        connection.execute(table.update().where(table.c.added_by == key).values(retired_by=key))
    connection.execute(imports.update().where(imports.c.id == key).values(undone_at=_now()))
    return patient_ids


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
