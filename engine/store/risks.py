"""Stored risks, each with the model, rules and software that made it, and a fingerprint of what it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Floats, Ints, Mask, Objects, append_text, known
from engine.core.progress import Progress, silent
from engine.domain.records import Blankable
from engine.domain.visits import Visits
from engine.store.arrays import fetch, insert, new_keys, positions_in
from engine.store.changes import Change
from engine.store.damage import damaged
from engine.store.register import Women
from engine.store.schema import entries, regrades, risks
from engine.triage.assessment import Assessments

IS_CURRENT = risks.c.retired_by.is_(None)
REGRADED = ("category", "managed_as", "action", "due_day", "notes", "flagged_as")


@dataclass
class StoredRisks(Assessments, Blankable):
    id: Ints
    entry_id: Ints
    added_by: Ints
    raised_by: Ints  # the change with which the visit reached its category
    fingerprint: Ints
    tells_of_held_row: Mask  # its notes do
    model_id: Ints
    rules_id: Ints
    protocol: Objects
    software: Objects
    second_risk: Floats  # of the model that gives a second opinion, which decides nothing
    second_category: Ints
    second_model_id: Ints


def read_risks(
    connection: sa.Connection, women: Women, progress: Progress = silent, only: Sequence[str] = ()
) -> StoredRisks:
    """Read the risks that have not been retired, the oldest first.

    If `only` names some columns, the others are left unknown, apart from those that say whose risk each is.
    """
    names = ["id", "entry_id", *only] if only else [field.name for field in fields(StoredRisks)]
    query = sa.select(*risks.c[*names]).join(entries).where(IS_CURRENT)
    columns = fetch(connection, query, women.conditions(entries.c.woman_id), progress)
    stored = StoredRisks.of(len(columns["id"]), **columns)
    return stored.take(np.argsort(stored.id))


def add_risks(change: Change, made: StoredRisks, progress: Progress) -> None:
    """Store them, giving them their keys."""
    made.id = new_keys(change.connection, risks, len(made))
    insert(change.connection, risks, len(made), made.arrays(), progress)


def definitions_in_use(connection: sa.Connection, role: str = "model_id") -> list[tuple[int, int]]:
    """List the key of each model behind a current risk, with that of some rules that it was used under."""
    query = sa.select(risks.c[role], sa.func.max(risks.c.rules_id)).where(IS_CURRENT)
    return [(model, rules) for model, rules in connection.execute(query.group_by(risks.c[role]))]


def stored_for(visits: Visits, stored: StoredRisks) -> StoredRisks:
    """Give the stored risk of each visit, in the visits' order."""
    positions = positions_in(stored.entry_id, visits.records.entries.key[visits.rows.entry])
    if np.any(positions < 0):
        raise damaged("The lab's database is damaged: a visit has no stored risk.")
    stored = stored.take(positions)
    # A row held back later leaves the stored risk as it was, but whoever reads that risk must know of the row.
    untold = known(visits.rows.held) & ~stored.tells_of_held_row
    append_text(stored.notes, untold, "Held back. " + visits.rows.held[untold])
    return stored


def stored_categories(connection: sa.Connection, visits: Visits, progress: Progress) -> Ints:
    """Read only the category of each of the whole lab's visits."""
    stored = fetch(connection, sa.select(*risks.c["entry_id", "category"]), [IS_CURRENT], progress)
    positions = positions_in(stored["entry_id"], visits.records.entries.key[visits.rows.entry])
    return np.asarray(np.append(stored["category"], 0)[positions])


def add_regrades(change: Change, regraded: StoredRisks) -> None:
    own = {"risk_id": regraded.id, "added_by": change.key}
    insert(change.connection, regrades, len(regraded), own | {name: getattr(regraded, name) for name in REGRADED})


def with_regrades(connection: sa.Connection, women: Women, stored: StoredRisks) -> StoredRisks:
    """Give the risks as her page and the lists show them: with any category that the lab's upgrades raised."""
    query = sa.select(regrades).join_from(regrades, risks).join(entries)
    found = fetch(connection, query, women.conditions(entries.c.woman_id))
    positions = positions_in(stored.id, found["risk_id"])
    if (positions < 0).all():
        return stored
    shown = replace(stored, **{name: getattr(stored, name).copy() for name in (*REGRADED, "added_by")})
    for upgrade in np.unique(found["added_by"]).tolist():
        own = np.flatnonzero((positions >= 0) & (found["added_by"] == upgrade))
        flagged_as = np.maximum(shown.flagged_as[positions[own]], found["flagged_as"][own])
        # Its `added_by` is then the upgrade, since a report from before that does not tell of it.
        raised = own[found["category"][own] > shown.category[positions[own]]]
        for name in (*REGRADED, "added_by"):
            getattr(shown, name)[positions[raised]] = found[name][raised]
        shown.flagged_as[positions[own]] = flagged_as
    return shown


def has_any_risk(connection: sa.Connection) -> bool:
    """Say whether any visit has a current risk, rather than only a score or a note."""
    return bool(connection.scalar(sa.select(sa.exists().where(IS_CURRENT, risks.c.risk.is_not(None)))))
