"""The lab's tables and their grants, as the data from which the server makes them (resources/server/tables.sql)."""

import re
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from engine.store import schema, seals
from engine.store.postgresql.grants import ANSWERING, LIMITS, WRITERS

VERSION = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.Text, primary_key=True))
_TYPES = {int: "integer", float: "number", str: "text", bool: "truth", bytes: "bytes"}
# For the tables that `seals.SEALED` does not describe.
_ADDED_BY = {schema.seals.name: "id", schema.report_files.name: "report_id"}
_UPDATED = {
    schema.worklist.name: ("sign_off",),
    schema.messages.name: ("changed_at", "state", "patient_id", "outcome", "content", "notes"),
}


def tables() -> list[sa.Table]:
    return [*schema.metadata.tables.values(), VERSION]


def is_counted(table: sa.Table) -> bool:
    """Whether a row that is given no key takes the next."""
    return table.autoincrement_column is not None


def _column(column: sa.Column[Any]) -> dict[str, Any]:
    default = column.server_default
    return {
        "name": column.name,
        "type": _TYPES[column.type.python_type],
        "nullable": bool(column.nullable),
        "is_counted": column is column.table.autoincrement_column,
        "default": str(default.arg) if isinstance(default, sa.DefaultClause) else None,
    }


def _index(index: sa.Index) -> dict[str, Any]:
    shape = {
        "columns": [column.name for column in index.columns],
        "is_unique": bool(index.unique),
        "is_by_date": any(isinstance(column.type, sa.Float) for column in index.columns),  # the unknown sort first
    }
    if (where := index.dialect_options["sqlite"]["where"]) is None:
        return shape
    condition = re.fullmatch(r"(?:\w+\.)?(\w+) IS (NOT )?NULL", str(where))
    assert condition, f"A shared lab cannot have the condition of {index.name}"
    return shape | {"with" if condition[2] else "without": condition[1]}


def _table(table: sa.Table) -> dict[str, Any]:
    sealed = next((each for each in seals.SEALED if each.table is table), None)
    unique = [each.columns.keys() for each in table.constraints if isinstance(each, sa.UniqueConstraint)]
    return {
        "name": table.name,
        "columns": [_column(column) for column in table.columns],
        "key": table.primary_key.columns.keys(),
        "references": [{"column": key.parent.name, "table": key.column.table.name} for key in table.foreign_keys],
        "indexes": [*map(_index, table.indexes), *({"columns": names, "is_unique": True} for names in unique)],
        "added_by": sealed.added_by if sealed else _ADDED_BY.get(table.name),
        "updated": sealed.on_retiring if sealed else _UPDATED.get(table.name, ()),
        "is_audited": table is not schema.messages,
        **WRITERS[table.name]._asdict(),
        "limits": [asdict(limit) for limit in LIMITS if limit.table == table.name],
        "answering": ANSWERING if table is schema.call_steps else None,
    }


def layout() -> list[dict[str, Any]]:
    return [_table(table) for table in tables()]
