"""Each woman's latest standing: kept up to date by imports, and searched and sorted for the window."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from engine.columns import Columns, Floats, Ints, Mask, Objects, known, map_distinct
from engine.formatting import fold
from engine.store.arrays import batches, fetch, insert
from engine.store.schema import women
from engine.triage.assessment import Assessments
from engine.triage.standing import standings
from engine.visits import Visits


@dataclass
class Worklist(Columns):
    patient_id: Objects
    name: Objects
    standing: Ints
    waiting: Mask
    age: Floats
    day: Floats
    risk: Floats
    due_day: Floats

    @cached_property
    def has_names(self) -> bool:
        return bool(known(self.name).any())

    @cached_property
    def has_dates(self) -> bool:
        return bool(known(self.day).any())

    @cached_property
    def _searchable(self) -> list[str]:
        return [fold(f"{patient_id} {name}") for patient_id, name in zip(self.patient_id, self.name, strict=True)]

    def find(self, text: str, standings: Sequence[int], sort_by: str = "standing", reverse: bool = False) -> Ints:
        """Women with every word of `text` in their ID or name, in any of `standings` if some are given."""
        found = np.flatnonzero(np.isin(self.standing, standings)) if standings else np.arange(len(self))
        for word in fold(text).split():
            found = found[np.array([word in self._searchable[her] for her in found.tolist()], dtype=bool)]
        if sort_by != "standing":  # which is the order that they are already in
            keys = getattr(self, sort_by)[found]
            keys = map_distinct(keys, _natural_order) if keys.dtype == object else -keys if sort_by == "risk" else keys
            found = found[np.argsort(keys, kind="stable")]
        return found[::-1] if reverse else found


def _natural_order(text: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), fold(text))


def read_worklist(connection: sa.Connection) -> Worklist:
    """The worst first."""
    order = (women.c.standing.desc(), women.c.risk.desc().nulls_first(), women.c.patient_id)
    return Worklist(**fetch(connection, sa.select(women).order_by(*order)))


def write_standings(
    connection: sa.Connection, patient_ids: Sequence[str], visits: Visits, assessed: Assessments
) -> None:
    """Replace these women's rows, and those of any others in `visits`, from their latest visits."""
    last, standing = standings(visits, assessed)
    named = known(visits.rows.patient_id[last])
    rows, latest = visits.rows.take(last[named]), assessed.take(last[named])
    for batch in batches(sorted({*patient_ids, *rows.patient_id})):
        connection.execute(women.delete().where(women.c.patient_id.in_(batch)))
    own = {
        "standing": standing[named],
        "risk": np.where(latest.complete & ~rows.waiting, latest.risk, np.nan),
    }
    insert(connection, women, len(rows), rows.arrays() | latest.arrays() | own)
