"""The stored worklist, which each change keeps up to date so that it opens at once."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields

import numpy as np
import sqlalchemy as sa

from engine.core.columns import is_among
from engine.core.formatting import today
from engine.pathway.worklist import SignOff, Worklist
from engine.store.arrays import among, fetch, insert
from engine.store.changes import Change
from engine.store.schema import worklist


def read_worklist(connection: sa.Connection, patient_ids: Iterable[str] | None = None) -> Worklist:
    """Read these women's rows, or everyone's, the worst first."""
    columns = worklist.c
    order = (
        columns.is_urgent.desc(),
        columns.urgency.desc(),
        columns.standing.desc(),
        columns.risk.desc().nulls_first(),
        columns.patient_id,
    )
    query = sa.select(*(columns[field.name] for field in fields(Worklist))).order_by(*order)
    conditions = [sa.true()] if patient_ids is None else among(columns.patient_id, patient_ids)
    return Worklist(**fetch(connection, query, conditions)).with_old_calls_lower(today())


def with_fresh_rows(connection: sa.Connection, earlier: Worklist, patient_ids: Collection[str]) -> Worklist:
    """Give what `read_worklist` would, where only the rows under these IDs can have changed."""
    if not patient_ids:
        return earlier
    rows = Worklist.join(
        [earlier.take(~is_among(earlier.patient_id, patient_ids)), read_worklist(connection, patient_ids)]
    )
    risk = np.nan_to_num(rows.risk, nan=np.inf)
    order = np.lexsort((rows.patient_id.astype(str), -risk, -rows.standing, -rows.urgency, ~rows.is_urgent))
    return rows.take(order).with_old_calls_lower(today())


def names_and_numbers(connection: sa.Connection) -> Sequence[sa.Row[str, str]]:
    return connection.execute(sa.select(worklist.c.name, worklist.c.national_id)).all()


def urgent_ids(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(worklist.c.patient_id).where(worklist.c.is_urgent)))


def is_listed(connection: sa.Connection, patient_id: str) -> bool:
    return connection.scalar(sa.select(worklist.c.need).where(worklist.c.patient_id == patient_id)) is not None


def write_worklist(change: Change, former_ids: Iterable[str], rows: Worklist) -> None:
    """Put these rows in the place of those with the former IDs."""
    for condition in among(worklist.c.patient_id, former_ids):
        change.connection.execute(worklist.delete().where(condition))
    insert(change.connection, worklist, len(rows), rows.arrays())


def mark_issued(change: Change, patient_id: str) -> None:
    change.connection.execute(
        worklist.update().where(worklist.c.patient_id == patient_id).values(sign_off=SignOff.ISSUED)
    )
