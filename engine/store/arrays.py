"""Move whole columns into and out of tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, Ints, map_distinct, objects, repeated
from engine.core.progress import Progress, silent
from engine.store.backend import backend_of

ROWS_AT_A_TIME = 20_000
KEYS_AT_A_TIME = 5_000  # well under any database's limit on parameters
Conditions = Sequence[sa.ColumnElement[bool]]  # a query is run once with each


def among(column: sa.ColumnElement[Any], keys: Iterable[Any]) -> list[sa.ColumnElement[bool]]:
    """Give the conditions that between them select rows whose `column` has one of the `keys`."""
    ordered = sorted(set(keys))
    return [column.in_(ordered[start : start + KEYS_AT_A_TIME]) for start in range(0, len(ordered), KEYS_AT_A_TIME)]


def rows_where(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], conditions: Conditions
) -> list[sa.Row[*tuple[Any, ...]]]:
    return [row for condition in conditions for row in connection.execute(query.where(condition))]


def positions_in(keys: Ints, wanted: Ints) -> Ints:
    """Find where each wanted key first is among `keys`, or -1."""
    order = np.argsort(keys, kind="stable")
    found = np.append(order, -1)[np.searchsorted(keys, wanted, sorter=order)]
    return np.where(np.append(keys, -1)[found] == wanted, found, -1)


def new_keys(connection: sa.Connection, table: sa.Table, count: int) -> Ints:
    """Give rising keys for the rows that are inserted next. Changes take turns, so no sequence is needed."""
    highest = connection.scalar(sa.select(sa.func.max(table.c.id))) if count else None
    return np.arange(count, dtype=np.int64) + 1 + (highest or 0)


def insert(
    connection: sa.Connection,
    table: sa.Table,
    count: int,
    columns: Mapping[str, Any],
    progress: Progress = silent,
) -> None:
    """Insert `count` rows. Each column is an array, or one value for all; any that the table lacks is passed over."""
    names = [column.name for column in table.columns if column.name in columns]
    arrays = [c if isinstance(c := columns[name], np.ndarray) else repeated(c, count) for name in names]
    for start in range(0, count, ROWS_AT_A_TIME):
        progress(f"Storing {table.name}", start / count)
        chunk = (array[start : start + ROWS_AT_A_TIME].tolist() for array in arrays)
        backend_of(connection).insert_rows(connection, table, names, list(zip(*chunk, strict=True)))


def retire(connection: sa.Connection, table: sa.Table, keys: Ints, by: int) -> None:
    for condition in among(table.c.id, keys.tolist()):
        connection.execute(table.update().where(condition).values(retired_by=by))


def fetch(
    connection: sa.Connection,
    query: sa.Select[Any],
    conditions: Conditions,
    progress: Progress = silent,
) -> dict[str, Array]:
    """Read the query's columns, by name."""
    kinds = [column.type.python_type for column in query.selected_columns]
    pieces: list[list[Array]] = [[np.empty(0, object if kind is str else kind)] for kind in kinds]
    for condition in conditions:
        for rows in connection.execute(query.where(condition)).partitions(ROWS_AT_A_TIME):
            progress("Reading the lab", 0.0)
            for piece, kind, values in zip(pieces, kinds, zip(*rows, strict=True), strict=True):
                # Equal texts come to share one string, which keeps a large lab small in memory.
                piece.append(map_distinct(objects(values), str) if kind is str else np.array(values, dtype=kind))
    return {name: np.concatenate(piece) for name, piece in zip(query.selected_columns.keys(), pieces, strict=True)}
