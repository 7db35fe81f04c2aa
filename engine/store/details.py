"""The register's dated statements about each woman."""

import datetime as dt
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from engine.core.columns import objects
from engine.core.formatting import to_day
from engine.domain.details import OF_A_RESTORE, REPORTS, Detail, Statement
from engine.store.arrays import insert, rows_where
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.schema import audit, details

_STANDS = details.c.retired_by.is_(None)


def read_statements(
    connection: sa.Connection, women: Women, wanted: Collection[Detail] = (), stored_by: int | None = None
) -> dict[str, list[Statement]]:
    """Read these women's statements as they reached the lab, by the ID that each goes by.

    With `stored_by`, only those that the lab had by that change are read.
    """
    query = sa.select(*details.c["id", "woman_id", "detail", "value", "day", "by_hand"])
    query = query.where(_STANDS, details.c.detail.in_([each.value for each in wanted or Detail]))
    if stored_by is not None:
        query = query.where(details.c.added_by <= stored_by)
    found: dict[str, list[Statement]] = {}
    for _, key, detail, value, day, by_hand in sorted(
        rows_where(connection, query, women.conditions(details.c.woman_id))
    ):
        found.setdefault(women.current_id[key], []).append(Statement(Detail(detail), value, day, by_hand))
    return found


def ever_stated(connection: sa.Connection, women: Women, wanted: Collection[Detail]) -> dict[str, list[Statement]]:
    return read_statements(connection, women, wanted) if wanted else {}


def last_stated(connection: sa.Connection, women: Women, detail: Detail) -> dict[str, int]:
    """Give, by ID, the latest change that stated this detail of her."""
    query = sa.select(*details.c["added_by", "woman_id"]).where(_STANDS, details.c.detail == detail.value)
    rows = sorted(rows_where(connection, query, women.conditions(details.c.woman_id)))
    return {women.current_id[key]: change for change, key in rows}


def last_checked(connection: sa.Connection, women: Women) -> dict[str, int]:
    """Give, by ID, the latest change by which a person said that she had looked into all that was said of her."""
    return last_stated(connection, women, Detail.CHECKED)


def unchecked_news(connection: sa.Connection, women: Women) -> list[tuple[str, int, float, Statement]]:
    """List what a source or a restore has said of her, each with her ID, its change and that change's day."""
    query = sa.select(details, audit.c.at).join(audit, audit.c.id == details.c.added_by).order_by(details.c.id)
    query = query.where(_STANDS, details.c.detail.in_([each.value for each in (*REPORTS, *OF_A_RESTORE)]))
    rows = rows_where(connection, query, women.conditions(details.c.woman_id))
    checked = last_checked(connection, women) if rows else {}
    return [
        (
            her,
            row.added_by,
            to_day(dt.datetime.fromisoformat(row.at)),
            Statement(Detail(row.detail), row.value, row.day),
        )
        for row in rows
        if row.added_by > checked.get(her := women.current_id[row.woman_id], 0)
    ]


def add_statements(change: Change, made: Iterable[tuple[int, Statement]]) -> None:
    """Store each under the key of the woman whom it is about."""
    made = list(made)
    columns = {
        "added_by": change.key,
        "woman_id": objects(key for key, _ in made),
        "detail": objects(each.detail.value for _, each in made),
        **{name: objects(getattr(each, name) for _, each in made) for name in ("value", "day", "by_hand")},
    }
    insert(change.connection, details, len(made), columns)
