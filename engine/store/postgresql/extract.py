"""All that a lab holds about one woman, fetched in one statement and then read from memory.

Her page takes some forty small queries, which across a hospital's network would be forty waits. Run against this
extract they are the same queries as in a lab folder. A table that it lacks is absent, so that a query of one fails.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import sqlalchemy as sa

from engine.domain.logged_messages import State
from engine.domain.records import id_key
from engine.store import schema
from engine.store.postgresql.transfer import driver_of

DEFINITIONS_KEPT = 16
LEFT_OUT = ("seals", "people", "troubled_rows", "report_files")
# The keys of whoever has an ID like hers, and any keys that are merged with those.
_HER_KEYS = """her (id) AS (
    SELECT woman_id FROM identifiers WHERE match_key = %(match_key)s AND retired_by IS NULL
    UNION SELECT dropped_id + kept_id - her.id FROM merges JOIN her ON her.id IN (dropped_id, kept_id)
    WHERE retired_by IS NULL
)"""
_NAMES_HER = "string_to_array(patient_id, ', ') && ARRAY(SELECT value::text FROM her_identifiers)"


def _among(column: str, *sources: str) -> str:
    """An array, unlike a join, leaves the planner no choice but the column's index."""
    selects = (f'SELECT "{name}" FROM {table}' for table, name in (source.split(".") for source in sources))
    return f"{column} = ANY (ARRAY({' UNION '.join(selects)}))"


def conditions() -> dict[str, str]:
    """Say which rows of each table are hers. A condition names only her rows of the tables before it."""
    hers = {
        name: _among("woman_id", "her.id") for name, table in schema.metadata.tables.items() if "woman_id" in table.c
    }
    hers |= {
        "women": _among("id", "her.id"),
        "merges": _among("kept_id", "her.id"),
        "worklist": _among("patient_id", "her_identifiers.value"),
        **{name: _among("entry_id", "her_entries.id") for name in ("results", "risks", "particulars")},
        "regrades": _among("risk_id", "her_risks.id"),
        "call_steps": _among("call_id", "her_calls.id"),
        **{name: _among("report_id", "her_reports.id") for name in ("report_changes", "report_data")},
        "imports": _among("id", "her_entries.source"),
        "messages": f"(state = '{State.FAILED}' OR notes IS NOT NULL) AND {_NAMES_HER}",  # for which she waits
        "settings": "retired_by IS NULL",
        "answers": "retired_by IS NULL AND starts_with(question, 'column:')",
    }
    models = "id::text IN (SELECT value FROM her_settings WHERE key IN ('model', 'second_model'))"
    used = _among("id", *(f"her_risks.{role}" for role in ("model_id", "second_model_id", "rules_id")))
    changes = [
        f"her_{name}.{key.parent.name}"
        for name in hers
        for key in schema.metadata.tables[name].foreign_keys
        if key.column.table is schema.audit
    ]
    return hers | {"definitions": f"{used} OR {models}", "audit": _among("id", *sorted(changes))}


def _columns(name: str) -> list[sa.Column[Any]]:
    return [column for column in schema.metadata.tables[name].columns if column is not schema.definitions.c.content]


@cache
def _statement() -> bytes:
    parts, outputs = [_HER_KEYS], []
    for name, condition in conditions().items():
        names = ", ".join(f'"{column.name}"' for column in _columns(name))
        taken = names.replace('"content"', "'' AS content") if name == "messages" else names  # it may be 16 MB
        parts.append(f"her_{name} AS MATERIALIZED (SELECT {taken} FROM {name} WHERE {condition})")
        outputs.append(f"(SELECT json_agg(json_build_array({names})) FROM her_{name}) AS {name}")
    return f"WITH RECURSIVE {', '.join(parts)} SELECT {', '.join(outputs)}".encode()


@cache
def _empty_database() -> bytes:
    with closing(sqlite3.connect(":memory:")) as memory:
        for name in conditions():
            memory.execute(str(sa.schema.CreateTable(schema.metadata.tables[name]).compile(_memory)))
        return memory.serialize()


_memory = sa.create_engine("sqlite://", poolclass=sa.NullPool, hide_parameters=True)


class Extracts:
    def __init__(self) -> None:
        self._definitions: dict[str, bytes] = {}  # by hash: a model is a hundred times the size of a woman's record
        self._lock = threading.Lock()

    def _with_contents(self, connection: sa.Connection, rows: list[list[Any]]) -> list[list[Any]]:
        table, digests = schema.definitions, [digest for _, digest, *_ in rows]
        with self._lock:
            if len(self._definitions) > DEFINITIONS_KEPT:
                self._definitions.clear()
            if absent := [digest for digest in digests if digest not in self._definitions]:
                query = sa.select(table.c.sha256, table.c.content).where(table.c.sha256.in_(absent))
                self._definitions |= {row.sha256: row.content for row in connection.execute(query)}
            return [[*row, self._definitions[digest]] for row, digest in zip(rows, digests, strict=True)]

    @contextmanager
    def of(self, connection: sa.Connection, patient_id: str) -> Iterator[sa.Connection]:
        """`connection` is in a reading, which this ends."""
        cursor = driver_of(connection).execute(_statement(), {"match_key": id_key(patient_id)}, prepare=True)
        found = {
            column.name: rows or [] for column, rows in zip(cursor.description or (), cursor.fetchall()[0], strict=True)
        }
        found["definitions"] = self._with_contents(connection, found["definitions"])
        connection.commit()  # a rollback would have the driver forget the prepared statement
        with _memory.connect() as extract:
            memory = extract.connection.driver_connection
            assert isinstance(memory, sqlite3.Connection)
            memory.deserialize(_empty_database())
            for name, rows in found.items():
                if rows:
                    memory.executemany(
                        f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", _stored(name, rows)
                    )
            yield extract


def _stored(name: str, rows: list[list[Any]]) -> list[list[Any]]:
    """JSON has an infinite number as text, and SQLite would keep it so."""
    for place, column in enumerate(_columns(name)):
        for row in rows if isinstance(column.type, sa.Float) else ():
            row[place] = None if row[place] is None else float(row[place])
    return rows
