"""How each of a lab's imports read its columns, and whose rows it stored."""

import datetime as dt
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from engine.core.formatting import to_day
from engine.store.arrays import among, rows_where
from engine.store.entries_and_results import IS_CURRENT, ORIGIN
from engine.store.register import Women
from engine.store.schema import audit, entries, imports, particulars


@dataclass(frozen=True)
class ReadFile:
    key: int  # of its import
    name: str
    day: float
    layout: dict[str, Any]  # as `Origin.describe` gave it

    @property
    def labels(self) -> list[str]:
        """A form has none."""
        return list(self.layout.get("labels", ()))

    @property
    def names(self) -> list[str]:
        """Its labels, and those of any words outside its columns that it left unsettled.

        The fixed columns in which messages are laid out are not the lab's to settle.
        """
        return list(dict.fromkeys([*self.labels, *self.meanings]))[self.layout.get("fixed_columns", 0) :]

    def is_in_every_row(self, label: str) -> bool:
        """Words outside the columns speak only of some rows, and so does a field that only some messages have."""
        return label in self.labels and label not in self.layout.get("unread_places", ())

    @property
    def meanings(self) -> dict[str, str]:
        """What each column was taken for. Imports of 0.1.0 and 0.2.0 did not note that."""
        return dict(self.layout.get("meanings", {}))


@dataclass(frozen=True)
class KeptRow:
    """An entry, with the cells that were kept as written."""

    origin: int
    source: int
    woman: int
    is_visit: bool
    cells: dict[str, str]


def read_files(connection: sa.Connection, containing: str = "") -> list[ReadFile]:
    """List the imports of tables that stand, the oldest first; or only those whose layout has some text in it."""
    query = sa.select(*imports.c["id", "file_name", "layout"], audit.c.at).join(audit, audit.c.id == imports.c.id)
    query = query.where(imports.c.undone_by.is_(None), imports.c.layout.contains(containing, autoescape=True))
    query = query.where(~imports.c.layout.contains('"is_fixed": true', autoescape=True))
    return [
        ReadFile(row.id, row.file_name, to_day(dt.datetime.fromisoformat(row.at)), json.loads(row.layout))
        for row in connection.execute(query.order_by(imports.c.id))
    ]


def usual_words(connection: sa.Connection) -> dict[str, set[str]]:
    """Gather what the imports that stand have taught of the words in each column."""
    found: dict[str, set[str]] = {}
    for file in read_files(connection, containing='"usual_words": {"'):
        for column, words in file.layout["usual_words"].items():
            found.setdefault(column, set()).update(words)
    return found


def kept_rows(
    connection: sa.Connection, sources: Collection[int], women: Women | None = None, *, with_held: bool = False
) -> Iterator[KeptRow]:
    """Give the entries that these imports stored, of everyone or of some women. Held ones come only if asked for."""
    query = (
        sa.select(ORIGIN, *entries.c["source", "woman_id", "is_visit"], particulars.c.cells)
        .select_from(entries.outerjoin(particulars, particulars.c.entry_id == ORIGIN))
        .where(IS_CURRENT, sa.true() if with_held else entries.c.held_cause == "")
        .order_by(entries.c.id)
    )
    conditions = women.conditions(entries.c.woman_id) if women else among(entries.c.source, sources)
    for origin, source, woman, is_visit, cells in rows_where(connection, query, conditions if sources else []):
        if source in sources:
            yield KeptRow(origin, source, woman, is_visit, json.loads(cells) if cells else {})
