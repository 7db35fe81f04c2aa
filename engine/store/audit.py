"""The audit trail: who did what to the lab, when and why. It is only ever added to."""

import datetime as dt
import getpass
import hashlib
import json
import os
import re
import sys
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from engine.store.schema import audit, people

SEALED = ("id", "at", "account", "person", "kind", "patient_id", "summary", "reason")

_UNSTORABLE = re.compile("[\x00-\x1f\ud800-\udfff]")  # by SQLite or in a workbook, as a path or pasted text may be


class Kind(StrEnum):
    IMPORT = "import"
    UNDO = "undo"
    AMENDMENT = "amendment"
    PATHWAY = "pathway"
    OUTCOME = "outcome"
    CONVERSION = "conversion"
    REPORT = "report"
    EXPORT = "export"
    MODEL = "model"
    PROTOCOL = "protocol"
    SETTING = "setting"
    SAFE_KEEPING = "safe keeping"
    RESTORE = "restore"


CHANGES_RECORDS = (Kind.IMPORT, Kind.UNDO, Kind.AMENDMENT, Kind.PATHWAY, Kind.OUTCOME, Kind.CONVERSION, Kind.RESTORE)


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
    def of(cls, row: sa.Row[Any]) -> "AuditRecord":
        return cls(row.id, dt.datetime.fromisoformat(row.at), *(getattr(row, name) for name in SEALED[2:]))

    @property
    def who(self) -> str:
        return f"{self.person} ({self.account})" if self.person else self.account


def account() -> str:
    """The operating system's own answer comes first, because anyone can set the variables that getpass reads."""
    try:
        if sys.platform == "win32":
            return os.getlogin()
        import pwd

        return pwd.getpwuid(os.getuid()).pw_name
    except (KeyError, OSError):
        return getpass.getuser()


def display_name(connection: sa.Connection) -> str:
    return connection.scalar(sa.select(people.c.name).where(people.c.account == account())) or ""


def set_display_name(connection: sa.Connection, name: str) -> None:
    if name != (was := display_name(connection)):
        connection.execute(people.delete().where(people.c.account == account()))
        connection.execute(people.insert().values(account=account(), name=name))
        record(connection, Kind.SETTING, f"Display name: {was or 'none'} → {name or 'none'}")


def _seal(previous: str, values: list[object]) -> str:
    return hashlib.sha256(json.dumps([previous, *values]).encode()).hexdigest()


def record(connection: sa.Connection, kind: Kind, summary: str, reason: str = "", patient_id: str = "") -> int:
    """Returns the record's key, by which the rows that the change adds or retires name it."""
    last = connection.execute(sa.select(audit.c.id, audit.c.seal).order_by(audit.c.id.desc()).limit(1)).first()
    key, previous = (last.id + 1, last.seal) if last else (1, "")
    now = dt.datetime.now().astimezone().isoformat(timespec="seconds")
    texts = (account(), display_name(connection), kind.value, patient_id, summary, reason)
    values = [key, now, *(_UNSTORABLE.sub(" ", text) for text in texts)]
    connection.execute(audit.insert().values(**dict(zip(SEALED, values, strict=True)), seal=_seal(previous, values)))
    return int(key)


def read_record(connection: sa.Connection, key: int) -> AuditRecord:
    return AuditRecord.of(connection.execute(sa.select(audit).where(audit.c.id == key)).one())


def search(connection: sa.Connection, text: str = "", kind: str = "", most: int | None = None) -> list[AuditRecord]:
    """The latest first: records of that kind with every word of `text` in them."""
    query = sa.select(audit).order_by(audit.c.id.desc()).limit(most)
    searched = [audit.c[name] for name in ("at", "account", "person", "patient_id", "summary", "reason")]
    for word in text.split():
        query = query.where(sa.or_(*(column.icontains(word, autoescape=True) for column in searched)))
    return list(map(AuditRecord.of, connection.execute(query.where(audit.c.kind == kind) if kind else query)))


def revision(connection: sa.Connection) -> str:
    """Changes whenever the records do. It is a seal, since a restore uses a record's number again."""
    changes = sa.select(audit.c.seal).where(audit.c.kind.in_(CHANGES_RECORDS))
    return connection.scalar(changes.order_by(audit.c.id.desc()).limit(1)) or ""


def first_broken_seal(connection: sa.Connection) -> int | None:
    """The first record that was altered outside OvScreen, or that follows a missing one."""
    previous = ""
    for row in connection.execute(sa.select(audit).order_by(audit.c.id)):
        if row.seal != _seal(previous, [getattr(row, name) for name in SEALED]):
            return int(row.id)
        previous = row.seal
    return None
