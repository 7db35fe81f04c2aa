"""Stored risks, each with the model, rules and software that made it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import sqlalchemy as sa

from engine.columns import Floats, Ints, Objects, append_text, known
from engine.errors import RefusalError
from engine.progress import Progress, silent
from engine.store.arrays import fetch, insert
from engine.store.backups import RESTORE_ADVICE
from engine.store.ledger import keys_of
from engine.store.schema import entries, risks
from engine.triage.assessment import Assessments
from engine.visits import Visits


@dataclass
class StoredRisks(Assessments):
    id: Ints
    entry_id: Ints
    added_by: Ints
    raised_by: Ints  # the change with which the visit reached its category
    model_id: Ints
    rules_id: Ints
    protocol: Objects
    software: Objects
    second_risk: Floats  # of the model that gives a second opinion, which decides nothing
    second_category: Ints
    second_model_id: Ints

    def positions(self, entry_keys: Ints) -> Ints:
        """Where each entry's risk is among these, or -1."""
        order = np.argsort(self.entry_id)
        nearest = np.searchsorted(self.entry_id, entry_keys, sorter=order)
        found = np.append(order, -1)[nearest]
        return np.where(np.append(self.entry_id, -1)[found] == entry_keys, found, -1)


def read_risks(
    connection: sa.Connection, patient_ids: Sequence[str] | None, progress: Progress = silent
) -> StoredRisks:
    query = sa.select(*(risks.c[field.name] for field in fields(StoredRisks))).join(entries)
    return StoredRisks(**fetch(connection, query.where(risks.c.retired_by.is_(None)), keys_of(patient_ids), progress))


def add_risks(connection: sa.Connection, made: Assessments, progress: Progress, **provenance: object) -> None:
    insert(connection, risks, len(made), made.arrays() | provenance, progress)


def definitions_in_use(connection: sa.Connection, role: str = "model_id") -> list[tuple[int, int]]:
    """The key of each model behind a risk that stands, with that of some rules that it was used under."""
    query = sa.select(risks.c[role], sa.func.max(risks.c.rules_id)).where(risks.c.retired_by.is_(None))
    return [(model, rules) for model, rules in connection.execute(query.group_by(risks.c[role]))]


def stored_for(visits: Visits, stored: StoredRisks) -> StoredRisks:
    """The stored risk of each visit, in the visits' order."""
    positions = stored.positions(visits.records.entries.key[visits.rows.entry])
    if np.any(positions < 0):
        raise RefusalError("The lab's database is damaged: a visit has no stored risk.", RESTORE_ADVICE)
    stored = stored.take(positions)
    # A row held back later leaves the stored risk as it was, but whoever reads that risk must know of the row.
    untold = [visit for visit in np.flatnonzero(known(visits.rows.held)) if "Held back" not in stored.notes[visit]]
    append_text(stored.notes, np.array(untold, dtype=int), "Held back. " + visits.rows.held[untold])
    return stored
