"""A record of the audit trail, and an import as the lab remembers it."""

import datetime as dt
from dataclasses import dataclass, fields
from typing import Any, NamedTuple


class Position(NamedTuple):
    """How far the audit trail had got."""

    key: int = 0  # of its last record
    seal: str = ""  # a restore can give that number to another


@dataclass(frozen=True)
class AuditRecord:
    key: int
    at: dt.datetime
    account: str
    person: str
    kind: str
    patient_id: str
    summary: str
    reason: str

    @classmethod
    def of(cls, row: Any) -> "AuditRecord":
        return cls(row.id, dt.datetime.fromisoformat(row.at), *(getattr(row, field.name) for field in fields(cls)[2:]))

    @property
    def who(self) -> str:
        return f"{self.person} ({self.account})" if self.person else self.account


@dataclass(frozen=True)
class ImportRecord:
    key: int
    file_name: str
    imported_at: dt.datetime
    imported_by: str
    summary: str
    undone: bool
