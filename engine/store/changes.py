"""A change: the unit of work, and the only way to write to a lab. `Database.changing` gives one out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine.store import audit, seals
from engine.store.arrays import insert
from engine.store.permissions import Actor, Permission
from engine.store.schema import audit_women, people


@dataclass
class Change:
    """Each row that it adds or retires names one of its audit records, and is sealed under it at the end."""

    connection: sa.Connection
    actor: Actor
    permission: Permission
    reason: str = ""
    key: int = 0  # of the audit record that rows are now being written under
    seal_from: int = 0  # its first audit record

    def record(self, kind: audit.Kind, summary: str, women: Iterable[int] = (), patient_id: str = "") -> int:
        """Make the audit record of the work that follows, linked to these women. `patient_id` is only for show."""
        self.key = self.note(kind, summary, women, patient_id)
        return self.key

    def note(self, kind: audit.Kind, summary: str, women: Iterable[int] = (), patient_id: str = "") -> int:
        """Make an audit record of something done on the way, such as keeping a model."""
        key = audit.append(self.connection, self.actor, self.permission, kind, summary, self.reason, patient_id)
        self.seal_from, self.key = self.seal_from or key, self.key or key
        self.link(key, women)
        return key

    def link(self, key: int, women: Iterable[int]) -> None:
        keys = np.array(sorted(set(women)), dtype=np.int64)
        insert(self.connection, audit_women, len(keys), {"added_by": key, "woman_id": keys})

    def set_display_name(self, name: str) -> None:
        """Set the name under which the actor signs."""
        account = self.actor.account
        if name != (was := audit.display_name(self.connection, account)):
            self.connection.execute(people.delete().where(people.c.account == account))
            self.connection.execute(people.insert().values(account=account, name=name))
            self.note(audit.Kind.SETTING, f"Display name: {was or 'none'} → {name or 'none'}")

    def seal(self) -> None:
        if self.seal_from:
            seals.seal_changes(self.connection, self.seal_from)
