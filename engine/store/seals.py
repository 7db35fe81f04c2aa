"""Seals over the rows that each change added and retired, by which an edit or a damaged disk shows.

A migration that rewrites a sealed table must check the seals and then remake them. One that only adds columns at its
end lists their blanks in `_LATER_BLANKS` instead.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.core.columns import objects
from engine.core.progress import Progress, silent
from engine.store import schema
from engine.store.arrays import insert

ROWS_AT_A_TIME = 2000  # encoding them holds up the window's thread
QUICK_ROWS = 50_000
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass(frozen=True)
class _Sealed:
    table: sa.Table
    added_by: str = "added_by"
    on_retiring: tuple[str, ...] = ()  # the columns that are set later; the first names the change that does so


_LASTING = (schema.settings, schema.identifiers, schema.merges, schema.entries, schema.risks, schema.events)
_FOR_GOOD = (schema.women, schema.audit_women, schema.troubled_rows, schema.regrades, schema.amendments)
SEALED = (
    *(_Sealed(table, on_retiring=("retired_by",)) for table in (*_LASTING, schema.report_changes, schema.answers)),
    *(_Sealed(table) for table in (*_FOR_GOOD, schema.calls, schema.call_steps, schema.particulars)),
    _Sealed(schema.details, on_retiring=("retired_by",)),
    _Sealed(schema.letters),
    _Sealed(schema.results_seen),
    _Sealed(schema.report_data),
    _Sealed(schema.results, on_retiring=("retired_by", "amended")),
    _Sealed(schema.imports, "id", ("undone_by",)),
    _Sealed(schema.reports, "id", ("replaced_by",)),
)

# A row that ends in these is sealed without them, as it was before the columns came.
_LATER_BLANKS = {
    schema.entries.name: ("", "", None, None),
    schema.particulars.name: ("", "", "", "", None, None),
    schema.imports.name: (0,),
    schema.troubled_rows.name: (0, 0),
    schema.regrades.name: (0,),
    schema.events.name: (0,),
}


def _added_rows(sealed: _Sealed) -> tuple[str, list[str]]:
    return sealed.added_by, [column.name for column in sealed.table.c if column.name not in sealed.on_retiring]


def _retired_rows(sealed: _Sealed) -> tuple[str, list[str]]:
    return sealed.on_retiring[0], ["id", *sealed.on_retiring[1:]]


def _as_number(truth: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    """Read a truth value alike from any database. A cast would take a damaged one for false."""
    return sa.case((truth == sa.false(), sa.literal_column("0")), (truth == sa.true(), sa.literal_column("1")))


def _query(table: sa.Table, by: str, names: list[str]) -> sa.Select[*tuple[Any, ...]]:
    columns = [_as_number(c) if isinstance(c.type, sa.Boolean) else c for c in table.c[*names]]
    chosen = sa.select(table.c[by].label("change"), *columns).where(table.c[by] >= sa.bindparam("since"))
    return chosen.order_by(table.c[by], *table.primary_key)


_ADDED = {each.table.name: _query(each.table, *_added_rows(each)) for each in SEALED}
_RETIRED = {each.table.name: _query(each.table, *_retired_rows(each)) for each in SEALED if each.on_retiring}


def _digests(
    connection: sa.Connection, queries: dict[str, sa.Select[*tuple[Any, ...]]], since: int, progress: Progress
) -> dict[int, str]:
    """For each change that has any of these rows, a hash of them all."""
    hashes: dict[int, Any] = defaultdict(hashlib.sha256)
    for done, (name, query) in enumerate(sorted(queries.items())):
        with connection.execute(query, {"since": since}) as result:
            latest = None
            while rows := result.cursor.fetchmany(ROWS_AT_A_TIME):  # the driver's own tuples are much the quicker
                progress("Checking the seals", done / len(queries))
                if blanks := _LATER_BLANKS.get(name):
                    rows = [row[: -len(blanks)] if row[-len(blanks) :] == blanks else row for row in rows]
                for change, its_rows in groupby(rows, itemgetter(0)):
                    heading, latest = (name if change != latest else ""), change
                    hashes[change].update(f"{heading},{_encode(list(its_rows))[1:-1]}".encode())
    return {change: digest.hexdigest() for change, digest in hashes.items()}


def seal_changes(connection: sa.Connection, since: int) -> None:
    """Seal every audit record from this one on, with its rows as the database gives them back."""
    keys = connection.scalars(sa.select(schema.audit.c.id).where(schema.audit.c.id >= since)).all()
    added, retired = (_digests(connection, queries, since, silent) for queries in (_ADDED, _RETIRED))
    columns = {
        "id": np.array(keys),
        "added": objects(added.get(key, "") for key in keys),
        "retired": objects(retired.get(key, "") for key in keys),
    }
    insert(connection, schema.seals, len(keys), columns)


def without_rows(connection: sa.Connection, after: int) -> set[int]:
    """Find the later audit records that have no rows. A shared lab keeps those whose rows a restore took away."""
    table = schema.seals
    return set(
        connection.scalars(sa.select(table.c.id).where(table.c.id > after, table.c.added + table.c.retired == ""))
    )


def are_slow_to_check(connection: sa.Connection) -> bool:
    """Say whether checking them takes longer than starting another process."""
    return (connection.scalar(sa.select(sa.func.max(schema.entries.c.id))) or 0) > QUICK_ROWS


def broken_seals(connection: sa.Connection, progress: Progress) -> Iterator[int]:
    """Yield each audit record whose rows are not as it left them."""
    added, retired = (_digests(connection, queries, 0, progress) for queries in (_ADDED, _RETIRED))
    stored = {row.id: (row.added, row.retired) for row in connection.execute(sa.select(schema.seals))}
    imports, merges = schema.imports, schema.merges
    undone = sa.union(
        sa.select(imports.c.id).where(imports.c.undone_by.is_not(None)),
        sa.select(merges.c.added_by).where(merges.c.retired_by.is_not(None)),
    )
    for key in connection.scalars(undone):
        if key in stored:  # what it had retired has come back
            stored[key] = (stored[key][0], "")
    for key in sorted({*connection.scalars(sa.select(schema.audit.c.id)), *added, *retired, *stored}):
        if stored.get(key) != (added.get(key, ""), retired.get(key, "")):
            yield key
