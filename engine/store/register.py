"""The women of a lab: each has one key for life, and her identifiers point to it.

A merge says that two keys are one woman. It moves no row, so retiring it parts them again.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, Objects, map_distinct, objects
from engine.domain.audit_records import AuditRecord
from engine.domain.records import id_key
from engine.store.arrays import among, insert, new_keys, rows_where
from engine.store.changes import Change
from engine.store.schema import audit, audit_women, entries, identifiers, merges, women

HOSPITAL_NUMBER = "hospital"
NOBODY = 0  # in place of a key, for a held row that has no ID
_IDENTIFIERS = sa.select(*identifiers.c["value", "woman_id", "is_main"]).where(
    identifiers.c.retired_by.is_(None), identifiers.c.kind == HOSPITAL_NUMBER
)


@dataclass(frozen=True)
class Merge:
    key: int  # of its audit record
    dropped: int
    kept: int


@dataclass(frozen=True)
class Women:
    """Some of the lab's women, or all, with every key and ID that each has had."""

    key_of: dict[str, int]  # by ID
    own_id: dict[int, str]  # the ID that each key goes by when it is not merged into another
    merges: list[Merge]
    is_everyone: bool
    with_unidentified_rows: bool

    @property
    def keys(self) -> Collection[int]:
        return self.own_id.keys()

    @cached_property
    def current_id(self) -> dict[int, str]:
        """The ID that each key goes by now."""
        merged = {key: self.own_id[kept] for key, kept in _kept_keys(self.merges).items()}
        return {NOBODY: ""} | self.own_id | merged

    @cached_property
    def former_ids(self) -> dict[str, str]:
        """Each ID that has been merged away, with the one that she goes by now."""
        return {her: now for her, key in self.key_of.items() if (now := self.current_id[key]) != her}

    @property
    def merged_by(self) -> dict[str, int]:
        return {self.current_id[merge.kept]: merge.key for merge in self.merges}

    @cached_property
    def _ids_by_woman(self) -> dict[str, dict[str, int]]:
        """Each woman's part of `key_of`, by the ID that she goes by."""
        found: dict[str, dict[str, int]] = {}
        for her, key in self.key_of.items():
            found.setdefault(self.current_id[key], {})[her] = key
        return found

    def keys_of(self, patient_ids: Iterable[str]) -> set[int]:
        """Give every key of the women who go by these IDs."""
        return {key for her in patient_ids for key in self._ids_by_woman.get(her, {}).values()}

    def only(self, patient_id: str) -> "Women":
        """Give the one among them who goes by this ID."""
        keys, key_of = self.keys_of([patient_id]), self._ids_by_woman.get(patient_id, {})
        hers = [merge for merge in self.merges if merge.kept in keys]
        return Women(key_of, {key: self.own_id[key] for key in keys}, hers, False, False)

    def current_ids(self, keys: Array) -> Objects:
        return map_distinct(keys, self.current_id.__getitem__)

    def stored_keys(self, patient_ids: Objects) -> Objects:
        """Give the key for each ID as a column takes it: None where there is no ID."""
        return map_distinct(patient_ids, self.key_of.get)

    def conditions(self, column: sa.ColumnElement[Any]) -> list[sa.ColumnElement[bool]]:
        """Give the conditions that between them select these women's rows, by a column of keys."""
        if self.is_everyone:
            return [sa.true()]
        return among(column, self.keys) + ([column.is_(None)] if self.with_unidentified_rows else [])


def _kept_keys(in_force: list[Merge]) -> dict[int, int]:
    """Where each dropped key ends, through any later merges."""
    kept: dict[int, int] = {}
    for merge in reversed(in_force):
        kept[merge.dropped] = kept.get(merge.kept, merge.kept)
    return kept


def _read_merges(connection: sa.Connection) -> list[Merge]:
    query = sa.select(*merges.c["added_by", "dropped_id", "kept_id"]).where(merges.c.retired_by.is_(None))
    return [Merge(*row) for row in connection.execute(query.order_by(merges.c.id))]


def _women(rows: list[sa.Row[*tuple[Any, ...]]], in_force: list[Merge], is_everyone: bool, unidentified: bool) -> Women:
    own_id = {key: value for value, key, is_main in rows if is_main}
    theirs = [merge for merge in in_force if merge.kept in own_id]
    return Women({value: key for value, key, _ in rows}, own_id, theirs, is_everyone, unidentified)


def everyone(connection: sa.Connection) -> Women:
    return _women(list(connection.execute(_IDENTIFIERS)), _read_merges(connection), True, True)


def with_keys(connection: sa.Connection, keys: Iterable[int], unidentified: bool = False) -> Women:
    """Find the women who have these keys, with any keys that are merged with them."""
    in_force = _read_merges(connection)
    kept = _kept_keys(in_force)
    wanted = {kept.get(key, key) for key in keys}
    wanted |= {dropped for dropped, key in kept.items() if key in wanted}
    rows = rows_where(connection, _IDENTIFIERS, among(identifiers.c.woman_id, wanted))
    return _women(rows, in_force, False, unidentified)


def find(connection: sa.Connection, patient_ids: Iterable[str], with_lookalikes: bool = False) -> Women:
    """Find the women who have or have had these IDs and, if asked, those whose IDs could be mistaken for them."""
    wanted = set(patient_ids)
    rows = rows_where(connection, _IDENTIFIERS, among(identifiers.c.match_key, set(map(id_key, wanted))))
    return with_keys(connection, (key for her, key, _ in rows if with_lookalikes or her in wanted), "" in wanted)


def enrol(change: Change, patient_ids: Iterable[str]) -> Women:
    """Find the women with these IDs, adding any that the lab does not have."""
    connection, wanted = change.connection, set(patient_ids)
    found = find(connection, wanted)
    new = objects(sorted(wanted - found.key_of.keys() - {""}))
    keys = new_keys(connection, women, len(new))
    insert(connection, women, len(new), {"id": keys, "added_by": change.key})
    own = {
        "kind": HOSPITAL_NUMBER,
        "value": new,
        "match_key": map_distinct(new, id_key),
        "is_main": np.ones(len(new), bool),
    }
    insert(connection, identifiers, len(new), own | {"woman_id": keys, "added_by": change.key})
    added = dict(zip(new.tolist(), keys.tolist(), strict=True))
    own_id = found.own_id | {key: her for her, key in added.items()}
    return Women(found.key_of | added, own_id, found.merges, False, "" in wanted)


def change_id(change: Change, woman: int, old: str, new: str) -> None:
    """Make `new` the ID that she goes by. Files may go on using the old one."""
    connection = change.connection
    hers = identifiers.update().where(identifiers.c.retired_by.is_(None), identifiers.c.kind == HOSPITAL_NUMBER)
    connection.execute(hers.where(identifiers.c.value.in_([old, new])).values(retired_by=change.key))
    values = objects([old, new])
    own = {
        "kind": HOSPITAL_NUMBER,
        "value": values,
        "match_key": map_distinct(values, id_key),
        "is_main": values == new,
    }
    insert(connection, identifiers, 2, own | {"woman_id": woman, "added_by": change.key})


def audit_records(connection: sa.Connection, women: Women) -> dict[int, AuditRecord]:
    """Read, by key, every audit record that touched these women."""
    query = sa.select(audit).join(audit_women, audit_women.c.added_by == audit.c.id)
    rows = rows_where(connection, query, women.conditions(audit_women.c.woman_id))
    return {row.id: AuditRecord.of(row) for row in sorted(rows, key=lambda row: row.id)}


def merge(change: Change, dropped: int, kept: int) -> None:
    change.connection.execute(merges.insert().values(added_by=change.key, dropped_id=dropped, kept_id=kept))


def records_shared_with_others(connection: sa.Connection, her: Women) -> set[int]:
    """Give the keys of her audit records that touched another woman too."""
    hers = sa.select(audit_women.c.added_by).where(audit_women.c.woman_id.in_(her.keys))
    query = sa.select(audit_women.c.added_by).where(audit_women.c.woman_id.not_in(her.keys)).distinct()
    return set(connection.scalars(query.where(audit_women.c.added_by.in_(hers))))


def names_ever_given(connection: sa.Connection) -> list[tuple[int | None, str, bool]]:
    """List every name that a row has had, with the key that it came under and whether it was held or dismissed."""
    was_dismissed = entries.c.retired_by == entries.c.added_by
    query = sa.select(entries.c.woman_id, entries.c.name, sa.or_(entries.c.held_cause != "", was_dismissed))
    rows = connection.execute(query.where(entries.c.name != "").distinct())
    return [(key, name, bool(is_held)) for key, name, is_held in rows]
