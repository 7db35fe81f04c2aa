"""The rows behind an amendment: what is retired, what takes its place, and the note of old and new."""

from collections.abc import Mapping
from dataclasses import replace

import sqlalchemy as sa

from engine.domain.audit_records import AuditRecord
from engine.domain.records import Entries
from engine.store.arrays import insert, new_keys, rows_where
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.schema import amendments, audit, entries, results

DAY_FIELDS = ("birth_day", "day")
_OF_FOLLOW_UP = ("call", "event", "outcome")


def add_amendment(change: Change, woman: int, field: str, was: object, now: object, told: str) -> None:
    """Keep an old and a new value, with the words in which her report tells of them."""
    own = {"woman_id": woman, "field": field, "was": str(was), "now": str(now), "told": told}
    change.connection.execute(amendments.insert().values(added_by=change.key, **own))


def _copy(change: Change, table: sa.Table, key: int, changes: Mapping[str, object]) -> int:
    connection = change.connection
    row = connection.execute(sa.select(table).where(table.c.id == key)).one()._asdict()
    new = int(new_keys(connection, table, 1)[0])
    retired_by = None if row["retired_by"] is None else change.key
    connection.execute(
        table.insert().values({**row, "id": new, "added_by": change.key, "retired_by": retired_by, **changes})
    )
    return new


def copy_entry(change: Change, key: int, **changes: object) -> int:
    """Add another sample from the same file and row as an entry, with none of its results."""
    return _copy(change, entries, key, {"origin_id": None, **changes})


def copy_result(change: Change, key: int, **changes: object) -> None:
    _copy(change, results, key, {"retired_by": None, "amended": False, **changes})


def retire_result(change: Change, key: int) -> None:
    change.connection.execute(results.update().where(results.c.id == key).values(retired_by=change.key, amended=True))


def reissue_entry(change: Change, key: int, origin: int, **changes: object) -> None:
    """Retire an entry, and add it again with these changes and all its results, the replaced ones too."""
    connection = change.connection
    new = _copy(change, entries, key, {"origin_id": origin, **changes})
    its_results = sa.select(results.c.id).where(results.c.entry_id == key).order_by(results.c.id)
    for result in connection.scalars(its_results).all():
        _copy(change, results, result, {"entry_id": new})
    connection.execute(entries.update().where(entries.c.id == key).values(retired_by=change.key))


def state_facts(change: Change, woman: int, patient_id: str, **facts: object) -> int:
    """Add an entry by hand, which says these things of her, and give its key."""
    key = int(new_keys(change.connection, entries, 1)[0])
    own = {"id": key, "added_by": change.key, "source": None, "woman_id": woman, "filed_under": patient_id}
    insert(change.connection, entries, 1, Entries.of(1).arrays() | own | facts)
    return key


def corrected_days(connection: sa.Connection, women: Women) -> dict[tuple[str, str, float], float]:
    """Give the right day for each of these women's wrong dates of birth or of a sample."""
    corrected: dict[tuple[str, str, float], float] = {}
    query = sa.select(amendments).where(amendments.c.field.in_(DAY_FIELDS)).order_by(amendments.c.id)
    for row in connection.execute(query):
        if row.woman_id in women.keys:
            whose, was, now = (women.current_id[row.woman_id], row.field), float(row.was), float(row.now)
            corrected = {key: now if (key[:2], day) == (whose, was) else day for key, day in corrected.items()}
            corrected[*whose, was] = now
            corrected.pop((*whose, now), None)
    return corrected


def changed_since(connection: sa.Connection, women: Women, key: int) -> list[tuple[str, str]]:
    """List the field and the new value of each amendment to these women after a change."""
    query = sa.select(*amendments.c["field", "now"]).where(amendments.c.added_by > key)
    return [(row.field, row.now) for row in rows_where(connection, query, women.conditions(amendments.c.woman_id))]


def last_corrected(connection: sa.Connection, women: Women, stored_by: int | None = None) -> dict[str, int]:
    """Give, by ID, the latest change that amended her samples, birth or ID, or that replaced a result of hers.

    With `stored_by`, a result that a file replaced counts only if the lab had it by that change.
    """
    by_hand = sa.select(*amendments.c["added_by", "woman_id"]).where(amendments.c.field.not_in(_OF_FOLLOW_UP))
    replaced = sa.select(results.c.retired_by, entries.c.woman_id).join_from(results, entries)
    replaced = replaced.where(results.c.retired_by.is_not(None), entries.c.held_cause == "")
    replaced = replaced.where(entries.c.woman_id.is_not(None))
    if stored_by is not None:
        replaced = replaced.where(results.c.added_by <= stored_by)
    rows = [
        *rows_where(connection, by_hand, women.conditions(amendments.c.woman_id)),
        *rows_where(connection, replaced, women.conditions(entries.c.woman_id)),
    ]
    return {women.current_id[woman]: change for change, woman in sorted(map(tuple, rows))}


def amendments_of(connection: sa.Connection, women: Women) -> list[AuditRecord]:
    """List their amendments, the oldest first, each summed up as these women's reports put it."""
    query = sa.select(audit, amendments.c.told).join(amendments, amendments.c.added_by == audit.c.id)
    told: dict[AuditRecord, dict[str, None]] = {}
    for row in rows_where(connection, query.order_by(amendments.c.id), women.conditions(amendments.c.woman_id)):
        told.setdefault(AuditRecord.of(row), {})[row.told] = None
    return sorted(
        (replace(record, summary=" ".join(words)) for record, words in told.items()), key=lambda record: record.key
    )
