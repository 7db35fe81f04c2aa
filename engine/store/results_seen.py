"""The results that each answer was given on."""

import json
from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from engine.core.columns import objects
from engine.domain.records import Level, Seen
from engine.store.arrays import insert, rows_where
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.schema import results_seen


def read_seen(connection: sa.Connection, women: Women) -> dict[int, Seen]:
    """Read what was seen of these women, by the change that saw it."""
    levels, reconstructed = defaultdict[int, dict[int, dict[str, Level]]](dict), set[int]()
    for row in rows_where(connection, sa.select(results_seen), women.conditions(results_seen.c.woman_id)):
        for origin, its_own in json.loads(row.levels).items():
            levels[row.seen_by][int(origin)] = {marker: Level(*level) for marker, level in its_own.items()}
        if row.added_by != row.seen_by:
            reconstructed.add(row.seen_by)
    return {key: Seen(each, key in reconstructed) for key, each in levels.items()}


def add_seen(change: Change, made: Sequence[tuple[int, int, Seen]]) -> None:
    """Store each under the key of its woman, and that of the change that saw it."""
    columns = {
        "added_by": change.key,
        "woman_id": objects(woman for woman, _, _ in made),
        "seen_by": objects(key for _, key, _ in made),
        "levels": objects(json.dumps(seen.levels) for _, _, seen in made),
    }
    insert(change.connection, results_seen, len(made), columns)
