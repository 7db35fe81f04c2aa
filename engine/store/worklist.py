"""Each woman's latest standing: kept up to date by imports, and searched and sorted for the window."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from engine.catalogue import Disease
from engine.columns import Columns, Floats, Ints, Mask, Objects, known, map_distinct, objects
from engine.formatting import fold
from engine.store import reports
from engine.store.arrays import batches, fetch, insert
from engine.store.schema import women
from engine.triage.assessment import Assessments
from engine.triage.earlier_risks import with_critical_rules
from engine.triage.pathway import REPORTED_EVENTS, Need, recalls
from engine.triage.rules import Rules
from engine.triage.standing import Standing, standings
from engine.visits import Visits


class SignOff(IntEnum):
    """Of her report as it would read now."""

    AMENDED = 0  # a draft that replaces an issued report
    DRAFT = 1
    ISSUED = 2

    @property
    def word(self) -> str:
        return ("To amend", "Draft", "Issued")[self]


@dataclass
class Worklist(Columns):
    patient_id: Objects
    name: Objects
    standing: Ints
    waiting: Mask
    birth_day: Floats
    age: Floats
    day: Floats
    risk: Floats
    due_day: Floats
    paused_until: Floats
    need: Ints
    sign_off: Ints
    action: Objects  # of her latest visit
    pathway: Objects  # what takes the place of that
    basis: Objects  # changes whenever her report would

    @property
    def as_shown(self) -> dict[str, str]:
        """What a signer would see of each. A pause or a stop changes a draft, but leaves an issued report alone."""
        return dict(zip(self.patient_id, self.basis + self.pathway, strict=True))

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


def read_worklist(connection: sa.Connection, patient_ids: Sequence[str] | None = None) -> Worklist:
    """The worst first."""
    order = (women.c.urgency.desc(), women.c.standing.desc(), women.c.risk.desc().nulls_first(), women.c.patient_id)
    query = sa.select(*(women.c[field.name] for field in fields(Worklist))).order_by(*order)
    return Worklist(**fetch(connection, query, None if patient_ids is None else (women.c.patient_id, patient_ids)))


def _bases(visits: Visits, added_by: Ints, last: Ints) -> Objects:
    """The latest change to her risks, her latest scan or review, her name, and whether a row of hers is held."""
    rows, events = visits.rows, visits.records.context.events
    scored = np.maximum.reduceat(added_by, visits.starts[:-1]) if len(last) else last
    told = {her: ",".join(str(e.key) for e in own if e.kind in REPORTED_EVENTS) for her, own in events.items()}
    return objects(
        f"{change}/{told.get(her, '')}/{waits:d}/{name}"
        for change, her, waits, name in zip(
            scored.tolist(), rows.patient_id[last], rows.waiting[last].tolist(), rows.name[last], strict=True
        )
    )


def write_standings(
    connection: sa.Connection,
    patient_ids: Sequence[str],
    visits: Visits,
    assessed: Assessments,
    added_by: Ints,
    raised_by: Ints,
    disease: Disease,
    rules: Rules,
) -> None:
    """Replace these women's rows, and those of any others in `visits`, from their visits and events.

    `added_by` and `raised_by` are those of each visit's stored risk.
    """
    assessed, is_raised = with_critical_rules(visits, assessed, added_by, raised_by, disease, rules)
    # The report that she was issued before does not tell of it, so she needs a new one.
    added_by = np.where(is_raised, np.maximum(added_by, visits.records.context.critical_rules_since), added_by)
    last, standing = standings(visits, assessed, rules)
    recall, basis = recalls(visits, assessed, raised_by, rules), _bases(visits, added_by, last)
    rows, latest = visits.rows.take(last), assessed.take(last)
    for batch in batches(sorted({*patient_ids, *rows.patient_id})):
        connection.execute(women.delete().where(women.c.patient_id.in_(batch)))
    issued, wrong = reports.latest_bases(connection, rows.patient_id), reports.women_to_amend(connection)
    # What she needs sets her place: a flag that has been dealt with sinks, and a scan still awaited does not.
    by_need = np.array(
        [0, Standing.NORMAL, Standing.INTERMEDIATE, Standing.UNRESOLVED, Standing.ELEVATED, Standing.SEVERE]
    )
    own = {
        "standing": standing,
        "urgency": np.maximum(by_need[recall.need], np.where(rows.waiting | (recall.need > Need.REPEAT), standing, 0)),
        "risk": np.where(latest.complete & ~rows.waiting, latest.risk, np.nan),
        "basis": basis,
        "sign_off": np.array(
            [
                SignOff.AMENDED if her in wrong else SignOff.ISSUED if issued.get(her) == now else SignOff.DRAFT
                for her, now in zip(rows.patient_id, basis, strict=True)
            ],
            dtype=np.int64,
        ),
    }
    named = known(rows.patient_id)
    columns = rows.arrays() | latest.arrays() | recall.arrays() | own
    insert(connection, women, int(named.sum()), {name: column[named] for name, column in columns.items()})


def mark_issued(connection: sa.Connection, patient_id: str) -> None:
    connection.execute(women.update().where(women.c.patient_id == patient_id).values(sign_off=SignOff.ISSUED))
