"""Move whole columns into and out of tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.columns import Array, Ints, map_distinct, objects, repeated
from engine.progress import Progress, silent

ROWS_AT_A_TIME = 20_000
KEYS_AT_A_TIME = 5_000  # well under SQLite's limit on parameters


def batches(keys: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (keys[start : start + KEYS_AT_A_TIME] for start in range(0, len(keys), KEYS_AT_A_TIME))


def rows_among(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.ColumnElement[Any],
    keys: Iterable[Any] | None,
) -> list[sa.Row[Any]]:
    """The query's rows whose `column` has one of the `keys`; with None, all of them."""
    queries = [query] if keys is None else [query.where(column.in_(batch)) for batch in batches(sorted(set(keys)))]
    return [row for each in queries for row in connection.execute(each)]


def next_keys(connection: sa.Connection, table: sa.Table, count: int) -> Ints:
    return np.arange(count) + 1 + (connection.scalar(sa.select(sa.func.max(table.c.id))) or 0)


def insert(
    connection: sa.Connection,
    table: sa.Table,
    count: int,
    columns: Mapping[str, Any],
    progress: Progress = silent,
) -> None:
    """Each column is an array, or one value for every row. Those that the table lacks are passed over."""
    names = [column.name for column in table.columns if column.name in columns]
    arrays = [c if isinstance(c := columns[name], np.ndarray) else repeated(c, count) for name in names]
    # Tuples straight to the driver are several times faster than dictionaries. SQLite stores NaN as NULL.
    statement = str(table.insert().compile(connection, column_keys=names))
    for start in range(0, count, ROWS_AT_A_TIME):
        progress(f"Storing {table.name}", start / count)
        chunk = (array[start : start + ROWS_AT_A_TIME].tolist() for array in arrays)
        connection.exec_driver_sql(statement, list(zip(*chunk, strict=True)))


def fetch(
    connection: sa.Connection,
    query: sa.Select[Any],
    within: tuple[sa.ColumnElement[Any], Sequence[Any]] | None = None,
    progress: Progress = silent,
) -> dict[str, Array]:
    """The query's columns by name; with `within`, only rows whose column has one of those values."""
    queries = [query] if within is None else [query.where(within[0].in_(batch)) for batch in batches(within[1])]
    kinds = [column.type.python_type for column in query.selected_columns]
    pieces: list[list[Array]] = [[np.empty(0, object if kind is str else kind)] for kind in kinds]
    for each in queries:
        for rows in connection.execute(each).partitions(ROWS_AT_A_TIME):
            progress("Reading the lab", 0.0)
            for piece, kind, values in zip(pieces, kinds, zip(*rows, strict=True), strict=True):
                # Equal texts come to share one string, which keeps a large lab small in memory.
                piece.append(map_distinct(objects(values), str) if kind is str else np.array(values, dtype=kind))
    return {name: np.concatenate(piece) for name, piece in zip(query.selected_columns.keys(), pieces, strict=True)}
