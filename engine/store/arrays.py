"""Move whole columns into and out of tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, Ints, Objects, map_distinct, objects, repeated
from engine.core.progress import Progress, silent
from engine.store.backend import backend_of
from engine.store.damage import damaged

ROWS_AT_A_TIME = 20_000
ROWS_TO_A_CALL = 5_000  # the window waits while one call converts them, and while they are searched for garbage
ROWS_SAMPLED = 100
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
    for start in range(0, count, ROWS_TO_A_CALL):
        progress(f"Storing {table.name}", start / count)
        chunk = (array[start : start + ROWS_TO_A_CALL].tolist() for array in arrays)
        backend_of(connection).insert_rows(connection, table, names, list(zip(*chunk, strict=True)))


def retire(connection: sa.Connection, table: sa.Table, keys: Ints, by: int) -> None:
    for condition in among(table.c.id, keys.tolist()):
        connection.execute(table.update().where(condition).values(retired_by=by))


def _the_same_throughout(connection: sa.Connection, query: sa.Select[Any]) -> dict[str, object]:
    """Find the columns of a long table that have one value. Most labs leave many empty, and asking is quick."""
    if not (sample := connection.execute(query.offset(ROWS_AT_A_TIME).limit(ROWS_SAMPLED)).mappings().all()):
        return {}
    values = sample[0]
    columns = {
        name: column
        for name, column in query.selected_columns.items()[1:]  # one is always read, to count the rows
        if all(row[name] == values[name] for row in sample)
    }
    others = (sa.func.count().filter(column.is_distinct_from(values[name])) for name, column in columns.items())
    counts = connection.execute(query.with_only_columns(sa.func.count(), *others, maintain_column_froms=True)).one()
    return {name: values[name] for name, count in zip(columns, counts[1:], strict=True) if not count}


def _typed(cells: Objects, kind: type) -> Array:
    if kind is bool and not {*cells.tolist()} <= {0, 1, None}:
        raise damaged("The lab's database is damaged.")
    # Equal texts come to share one string, which keeps a large lab small in memory.
    return map_distinct(cells, str) if kind is str else cells.astype(kind)


def _as_grid(rows: Sequence[Sequence[Any]]) -> Objects:
    grid = np.empty((len(rows), len(rows[0])), dtype=object)
    for start in range(0, len(rows), ROWS_TO_A_CALL):
        grid[start : start + ROWS_TO_A_CALL] = rows[start : start + ROWS_TO_A_CALL]
    return grid


def fetch(
    connection: sa.Connection,
    query: sa.Select[Any],
    conditions: Conditions,
    progress: Progress = silent,
) -> dict[str, Array]:
    """Read the query's columns, by name."""
    kinds = {name: column.type.python_type for name, column in query.selected_columns.items()}
    same = _the_same_throughout(connection, query) if any(each is sa.true() for each in conditions) else {}
    pieces = {name: [_typed(objects(()), kind)] for name, kind in kinds.items() if name not in same}
    query = query.with_only_columns(*query.selected_columns[*pieces], maintain_column_froms=True) if same else query
    count = 0
    for condition in conditions:
        with connection.execute(query.where(condition)) as result:
            while rows := result.cursor.fetchmany(ROWS_AT_A_TIME):  # the driver's own tuples are much the quicker
                progress("Reading the lab", 0.0)
                count += len(rows)
                for (name, piece), cells in zip(pieces.items(), _as_grid(rows).T, strict=True):
                    piece.append(_typed(cells, kinds[name]))
    return {
        name: _typed(objects([same[name]]), kind).repeat(count) if name in same else np.concatenate(pieces[name])
        for name, kind in kinds.items()
    }
