"""The register's dated statements about each woman."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from engine.core.columns import objects
from engine.domain.details import Detail, Statement
from engine.store.arrays import insert, rows_where
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.schema import details


def read_statements(
    connection: sa.Connection, women: Women, wanted: Collection[Detail] = ()
) -> dict[str, list[Statement]]:
    """Read these women's statements as they reached the lab, by the ID that each goes by."""
    query = sa.select(*details.c["id", "woman_id", "detail", "value", "day", "by_hand"])
    query = query.where(details.c.retired_by.is_(None), details.c.detail.in_([each.value for each in wanted or Detail]))
    found: dict[str, list[Statement]] = {}
    for _, key, detail, value, day, by_hand in sorted(
        rows_where(connection, query, women.conditions(details.c.woman_id))
    ):
        found.setdefault(women.current_id[key], []).append(Statement(Detail(detail), value, day, by_hand))
    return found


def ever_stated(connection: sa.Connection, women: Women, wanted: Collection[Detail]) -> dict[str, list[Statement]]:
    return read_statements(connection, women, wanted) if wanted else {}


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
