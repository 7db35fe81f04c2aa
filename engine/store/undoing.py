"""Reverse an import or a merge, and find what has come to rest on one."""

import sqlalchemy as sa

from engine.store import audit, register, schema
from engine.store.arrays import rows_where
from engine.store.changes import Change
from engine.store.permissions import Permission
from engine.store.register import Women
from engine.store.schema import audit_women, entries, imports

BUILD_ON_AN_IMPORT = (
    audit.Kind.IMPORT,
    audit.Kind.AMENDMENT,
    audit.Kind.PATHWAY,
    audit.Kind.OUTCOME,
    audit.Kind.REPORT,
    audit.Kind.REGISTER,
    audit.Kind.LETTER,
)
_REVERSIBLE = (
    schema.merges,
    entries,
    schema.results,
    schema.risks,
    schema.report_changes,
    schema.answers,
    schema.details,
)


def women_of_import(connection: sa.Connection, key: int) -> Women:
    """Find the women whose rows an import added or retired."""
    query = sa.select(entries.c.woman_id).distinct()
    keys = {
        *connection.scalars(query.where(entries.c.added_by == key)),
        *connection.scalars(query.where(entries.c.retired_by == key)),
    }
    return register.with_keys(connection, keys - {None}, unidentified=None in keys)


def women_of_merge(connection: sa.Connection, key: int) -> Women:
    """Find the women whom a merge rescored. Some may since have been parted from the rest."""
    query = sa.select(audit_women.c.woman_id).where(audit_women.c.added_by == key)
    return register.with_keys(connection, set(connection.scalars(query)))


def women_built_on(connection: sa.Connection, women: Women, key: int) -> list[str]:
    """List those of an import's women who are in a later one, or have had something recorded or issued since."""
    trail = schema.audit
    undone = sa.select(imports.c.id).where(imports.c.undone_by.is_not(None))
    query = sa.select(audit_women.c.woman_id).join_from(audit_women, trail).distinct()
    query = query.where(trail.c.id > key, trail.c.kind.in_(BUILD_ON_AN_IMPORT), trail.c.id.not_in(undone))
    query = query.where(trail.c.permission != Permission.UPGRADE.value)
    rows = rows_where(connection, query, women.conditions(audit_women.c.woman_id))
    return sorted({women.current_id[row.woman_id] for row in rows})


def import_in_the_way(connection: sa.Connection, key: int) -> str | None:
    """Name a later import that rests on this one, though no woman links the two.

    It may have settled a row with no ID. Or it is from lab format 0001, which did not note whose rows a file repeated.
    """
    settling = sa.select(entries.c.retired_by).where(entries.c.added_by == key, entries.c.woman_id.is_(None))
    query: sa.Select[str] = sa.select(imports.c.file_name).join(schema.audit, schema.audit.c.id == imports.c.id)
    query = query.where(imports.c.id > key, imports.c.undone_by.is_(None))
    return connection.scalar(query.where(sa.or_(schema.audit.c.permission == "", imports.c.id.in_(settling))).limit(1))


def reverse(change: Change, key: int) -> None:
    """Bring back the rows that an import or a merge retired, and retire those that it added."""
    connection = change.connection
    for table in _REVERSIBLE:
        connection.execute(table.update().where(table.c.retired_by == key).values(retired_by=None))
        added = table.update().where(table.c.added_by == key, table.c.retired_by.is_(None))
        connection.execute(added.values(retired_by=change.key))
    connection.execute(imports.update().where(imports.c.id == key).values(undone_by=change.key))
