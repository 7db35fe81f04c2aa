"""Queries that only the upgrade of a lab from release 0.1.0 or 0.2.0 needs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

import sqlalchemy as sa

from engine.domain.records import Level, Seen
from engine.store import audit, schema
from engine.store.arrays import ROWS_AT_A_TIME, rows_where
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.risks import StoredRisks
from engine.store.schema import entries, results, risks
from engine.store.settings import name_of


def complete_first_format(change: Change, stored: StoredRisks) -> None:
    """Fill in the columns that lab format 0001 lacked, before the rows are sealed."""
    update = risks.update().where(risks.c.id == sa.bindparam("key"))
    for start in range(0, len(stored), ROWS_AT_A_TIME):
        columns = (
            column[start : start + ROWS_AT_A_TIME].tolist()
            for column in (stored.id, stored.flagged_as, stored.fingerprint)
        )
        rows = [
            {"key": key, "flagged_as": level, "fingerprint": mark} for key, level, mark in zip(*columns, strict=True)
        ]
        change.connection.execute(update, rows)


def changes_to(connection: sa.Connection, key: Literal["model", "second_model"]) -> list[int]:
    """List the audit record of each change to one of the lab's models."""
    table, trail = schema.settings, schema.audit
    of_models = sa.select(trail.c.id).where(trail.c.kind == audit.Kind.MODEL.value)
    kept = of_models.join(table, table.c.added_by == trail.c.id).where(table.c.key == key)
    # Lab format 0001 kept no earlier settings, and opened each such record with the setting's name.
    of_first_format = of_models.where(trail.c.permission == "", trail.c.summary.startswith(f"{name_of(key)}: "))
    return list(connection.scalars(sa.union(kept, of_first_format)))


def _stood_at(row: sa.Row[Any], key: int) -> bool:
    return bool(row.added_by < key) and all(by is None or by > key for by in (row.retired_by, row.entry_retired_by))


def reconstruct_seen(connection: sa.Connection, her: Women, keys: Iterable[int]) -> dict[int, Seen]:
    """Work out how her results stood at each of these changes, from when each was added and retired."""
    query = sa.select(
        *results.c["added_by", "retired_by", "marker", "value", "qualifier"],
        sa.func.coalesce(entries.c.origin_id, entries.c.id).label("origin"),
        entries.c.retired_by.label("entry_retired_by"),
    )
    query = query.join_from(results, entries).where(entries.c.held_cause == "", results.c.value.is_not(None))
    rows, found = rows_where(connection, query, her.conditions(entries.c.woman_id)), {}
    for key in keys:
        levels = defaultdict[int, dict[str, Level]](dict)
        for row in (row for row in rows if _stood_at(row, key)):
            levels[row.origin][row.marker] = Level(row.value, row.qualifier == ">")
        found[key] = Seen(levels, is_reconstructed=True)
    return found
