"""The letters that have been sent, each with its words as they were printed."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.core.columns import objects
from engine.store.arrays import insert, rows_where
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.schema import letters


@dataclass(frozen=True)
class SentLetter:
    kind: str
    wording: str  # which of the lab's it used
    occasion: str  # what it was for: a sample, or a date on which she was due
    day: float
    key: int = 0
    sent_by: int = 0  # its audit record
    woman: int = 0  # the key that she had then


def read_letters(connection: sa.Connection, women: Women) -> dict[str, list[SentLetter]]:
    """List each woman's, the oldest first, by the ID that she goes by."""
    query = sa.select(*letters.c["id", "added_by", "woman_id", "kind", "wording", "occasion", "day"])
    found: dict[str, list[SentLetter]] = {}
    for key, sent_by, woman, *own in sorted(rows_where(connection, query, women.conditions(letters.c.woman_id))):
        kind, wording, occasion, day = own
        letter = SentLetter(kind, wording, occasion, day, key, sent_by, woman)
        found.setdefault(women.current_id[woman], []).append(letter)
    return found


def read_content(connection: sa.Connection, key: int) -> str:
    return str(connection.execute(sa.select(letters.c.content).where(letters.c.id == key)).scalar_one())


def add_letters(change: Change, women: Sequence[int], sent: Sequence[SentLetter], contents: Sequence[str]) -> None:
    names = ("kind", "wording", "occasion", "day")
    columns = {name: objects(getattr(each, name) for each in sent) for name in names}
    own = {"added_by": change.key, "woman_id": objects(women), "content": objects(contents)}
    insert(change.connection, letters, len(sent), columns | own)
