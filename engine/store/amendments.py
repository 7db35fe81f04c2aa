"""The rows behind an amendment: what is retired, what takes its place, and the note of old and new."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import sqlalchemy as sa

from engine.records import Entries, id_key
from engine.store.arrays import insert, rows_among
from engine.store.audit import AuditRecord
from engine.store.schema import amendments, audit, entries, results

DAY_FIELDS = ("birth_day", "day")


def note(connection: sa.Connection, by: int, patient_id: str, field: str, was: object, now: object, told: str) -> None:
    own = {"patient_id": patient_id, "field": field, "was": str(was), "now": str(now), "told": told}
    connection.execute(amendments.insert().values(added_by=by, **own))


def _copy(connection: sa.Connection, table: sa.Table, key: int, changes: Mapping[str, object]) -> int:
    row = connection.execute(sa.select(table).where(table.c.id == key)).one()._asdict()
    return int(connection.execute(table.insert().values({**row, "id": None, **changes})).lastrowid)


def copy_entry(connection: sa.Connection, key: int, by: int, **changes: object) -> int:
    """The copy has no results, and still names the file and row that it came from."""
    if "patient_id" in changes:
        changes["id_key"] = id_key(str(changes["patient_id"]))
    return _copy(connection, entries, key, {"added_by": by, **changes})


def copy_result(connection: sa.Connection, key: int, by: int, **changes: object) -> None:
    _copy(connection, results, key, {"added_by": by, "retired_by": None, "amended": False, **changes})


def retire_result(connection: sa.Connection, key: int, by: int) -> None:
    connection.execute(results.update().where(results.c.id == key).values(retired_by=by, amended=True))


def reissue_entry(connection: sa.Connection, key: int, by: int, **changes: object) -> None:
    """Retire an entry, and add it again with these changes and all its results, the replaced ones too."""
    new = copy_entry(connection, key, by, **changes)
    for result in connection.scalars(
        sa.select(results.c.id).where(results.c.entry_id == key).order_by(results.c.id)
    ).all():
        _copy(connection, results, result, {"added_by": by, "entry_id": new})
    connection.execute(entries.update().where(entries.c.id == key).values(retired_by=by))


def add_details(connection: sa.Connection, by: int, patient_id: str, **details: object) -> None:
    """An entry made by hand. Her latest entry is the one that speaks for her."""
    own = {"added_by": by, "source": None, "patient_id": patient_id, "id_key": id_key(patient_id)}
    insert(connection, entries, 1, Entries.of(1).arrays() | own | details)


def merged_ids(connection: sa.Connection) -> dict[str, str]:
    """Each ID that has been merged away, with the one that she has now."""
    merged: dict[str, str] = {}
    query = sa.select(amendments.c.was, amendments.c.now).where(amendments.c.field == "patient_id")
    for was, now in connection.execute(query.order_by(amendments.c.id)):
        merged = {old: now if kept == was else kept for old, kept in merged.items()} | {was: now}
    return merged


def with_former_ids(connection: sa.Connection, patient_ids: Iterable[str]) -> set[str]:
    wanted = set(patient_ids)
    return wanted | {old for old, kept in merged_ids(connection).items() if kept in wanted}


def corrected_days(connection: sa.Connection, merged: Mapping[str, str]) -> dict[tuple[str, str, float], float]:
    """The right day for each woman's wrong date of birth or of a sample."""
    corrected: dict[tuple[str, str, float], float] = {}
    for row in connection.execute(
        sa.select(amendments).where(amendments.c.field.in_(DAY_FIELDS)).order_by(amendments.c.id)
    ):
        whose, was, now = (merged.get(row.patient_id, row.patient_id), row.field), float(row.was), float(row.now)
        corrected = {key: now if (key[:2], day) == (whose, was) else day for key, day in corrected.items()}
        corrected[*whose, was] = now
        corrected.pop((*whose, now), None)
    return corrected


def amendments_of(connection: sa.Connection, patient_ids: Iterable[str]) -> list[AuditRecord]:
    """The oldest first, each summed up as these women's reports put it."""
    query = sa.select(audit, amendments.c.told).join(amendments, amendments.c.added_by == audit.c.id)
    rows = rows_among(
        connection, query.order_by(amendments.c.id), amendments.c.patient_id, with_former_ids(connection, patient_ids)
    )
    told: dict[AuditRecord, dict[str, None]] = {}
    for row in rows:
        told.setdefault(AuditRecord.of(row), {})[row.told] = None
    return sorted(
        (replace(record, summary=" ".join(words)) for record, words in told.items()), key=lambda record: record.key
    )
