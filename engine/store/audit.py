"""The audit trail: who did what to the lab, when and why. It is only ever added to."""

import datetime as dt
import hashlib
import json
import re
from collections.abc import Iterable
from enum import StrEnum

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import to_day, written_moment
from engine.domain.audit_records import AuditRecord
from engine.store.permissions import Actor, Permission
from engine.store.schema import audit, people

SEALED_COLUMNS = ("id", "at", "account", "person", "kind", "patient_id", "summary", "reason")
CLOCK_TOLERANCE = dt.timedelta(minutes=10)  # between computers that share a lab
MOST_AHEAD = dt.timedelta(hours=12)
PUT_IT_RIGHT = "Nothing can be changed or printed from this computer until one of the two is put right."
CLOCK_ADVICE = (
    "Nothing can be changed or printed until the clock is put right. If it is right, and was ahead before, say so in "
    "the window's banner, or with ovscreen accept-clock."
)

_UNSTORABLE = re.compile("[\x00-\x1f\ud800-\udfff]")  # by SQLite or in a workbook, as a path or pasted text may be


class Kind(StrEnum):
    IMPORT = "import"
    UNDO = "undo"
    AMENDMENT = "amendment"
    PATHWAY = "pathway"
    OUTCOME = "outcome"
    REGISTER = "register"
    LETTER = "letter"
    CONVERSION = "conversion"
    REPORT = "report"
    EXPORT = "export"
    MODEL = "model"
    PROTOCOL = "protocol"
    SETTING = "setting"
    SAFE_KEEPING = "safe keeping"
    BACKUP = "backup"  # one that has left the lab, whole
    MISSED_BACKUP = "missed backup"
    RESTORE = "restore"
    CLOCK = "clock"
    PEOPLE = "people"


CHANGES_RECORDS = (
    Kind.IMPORT,
    Kind.UNDO,
    Kind.AMENDMENT,
    Kind.PATHWAY,
    Kind.OUTCOME,
    Kind.REGISTER,
    Kind.CONVERSION,
    Kind.RESTORE,
)
CHANGES_NOTHING = (Kind.EXPORT, Kind.BACKUP, Kind.MISSED_BACKUP)


def display_name(connection: sa.Connection, account: str) -> str:
    return connection.scalar(sa.select(people.c.name).where(people.c.account == account)) or ""


def now() -> dt.datetime:
    return dt.datetime.now().astimezone()


def _server_time(connection: sa.Connection) -> dt.datetime | None:
    backend = connection.info.get("backend")  # the empty stand-in for a lab that is yet to be started has none
    return backend.time(connection) if backend else None


def has_own_clock(connection: sa.Connection) -> bool:
    """Say whether the lab's records are timed by another clock than this computer's."""
    return _server_time(connection) is not None


def ahead_of_the_server(connection: sa.Connection) -> str:
    """Say what is wrong if this computer's clock is hours ahead of a shared lab's, or nothing."""
    if not (theirs := _server_time(connection)) or now() <= theirs + MOST_AHEAD:
        return ""
    here, there = (written_moment(moment, "long") for moment in (now(), theirs.astimezone()))
    return f"This computer's clock says {here}, but the lab's server says {there}."


def days_with_records(connection: sa.Connection) -> list[float]:
    """List the days on which anything was recorded, from the last time that someone accepted the clock."""
    accepted = sa.select(sa.func.coalesce(sa.func.max(audit.c.id), 0)).where(audit.c.kind == Kind.CLOCK.value)
    dates = sa.select(sa.func.substr(audit.c.at, 1, 10)).distinct().where(audit.c.id >= accepted.scalar_subquery())
    return sorted(to_day(dt.date.fromisoformat(date)) for date in connection.scalars(dates))


def clock_warning(connection: sa.Connection) -> str:
    """Say what is wrong if this computer's clock is behind the latest change or ahead of the server, or nothing."""
    if warning := ahead_of_the_server(connection):
        return warning
    # An upgrade or a restore is let through whatever the clock says, so its time proves nothing.
    timed = sa.select(audit.c.at).where(audit.c.permission.not_in((Permission.UPGRADE.value, Permission.RESTORE.value)))
    latest = connection.scalar(timed.order_by(audit.c.id.desc()).limit(1))
    if latest is None or now() >= dt.datetime.fromisoformat(latest) - CLOCK_TOLERANCE:
        return ""
    here, there = (written_moment(moment, "long") for moment in (now(), dt.datetime.fromisoformat(latest).astimezone()))
    return f"This computer's clock says {here}, but the lab was last changed on {there}."


def refuse_if_clock_is_wrong(connection: sa.Connection) -> None:
    if warning := clock_warning(connection):
        raise RefusalError(warning, PUT_IT_RIGHT if ahead_of_the_server(connection) else CLOCK_ADVICE)


def storable(text: str) -> str:
    return _UNSTORABLE.sub(" ", text)


def _seal(previous: str, values: list[object], permission: str) -> str:
    sealed = [previous, *values, permission] if permission else [previous, *values]  # format 0001 had none
    return hashlib.sha256(json.dumps(sealed).encode()).hexdigest()


def append(
    connection: sa.Connection,
    actor: Actor,
    permission: Permission,
    kind: Kind,
    summary: str,
    reason: str,
    patient_id: str,
) -> int:
    """Add a record for a `Change`, and return its key. A server puts its own account, time and seal on it."""
    last = connection.execute(sa.select(audit.c.id, audit.c.seal).order_by(audit.c.id.desc()).limit(1)).first()
    key, previous = (last.id + 1, last.seal) if last else (1, "")
    texts = (actor.account, display_name(connection, actor.account), kind.value, patient_id, summary, reason)
    values = [key, now().isoformat(timespec="seconds"), *map(storable, texts)]
    own = {"permission": permission.value, "seal": _seal(previous, values, permission.value)}
    connection.execute(audit.insert().values(**dict(zip(SEALED_COLUMNS, values, strict=True)), **own))
    return int(key)


def read_record(connection: sa.Connection, key: int) -> AuditRecord:
    return AuditRecord.of(connection.execute(sa.select(audit).where(audit.c.id == key)).one())


def days_of(connection: sa.Connection, keys: Iterable[int]) -> dict[int, float]:
    """Give the day of each of these records, where it was made."""
    rows = connection.execute(sa.select(*audit.c["id", "at"]).where(audit.c.id.in_(keys)))
    return {key: to_day(dt.datetime.fromisoformat(at)) for key, at in rows}


def made_with(connection: sa.Connection, keys: Iterable[int], permission: Permission) -> set[int]:
    """Pick out those of these records whose change used that permission."""
    query = sa.select(audit.c.id).where(audit.c.permission == permission.value)
    return set(connection.scalars(query.where(audit.c.id.in_(keys))))


def in_any_case(word: str) -> str:
    """A pattern, because the databases' own comparisons ignore the case of English letters only."""
    spellings = (dict.fromkeys([letter, letter.lower(), letter.upper()]) for letter in word)
    return "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in spellings)


def search(connection: sa.Connection, text: str = "", kind: str = "", most: int | None = None) -> list[AuditRecord]:
    """Find records of that kind with every word of `text` in them, the latest first."""
    query = sa.select(audit).order_by(audit.c.id.desc()).limit(most)
    searched = [audit.c[name] for name in ("at", "account", "person", "patient_id", "summary", "reason")]
    for word in storable(text).split():
        query = query.where(sa.or_(*(column.regexp_match(in_any_case(word)) for column in searched)))
    return list(map(AuditRecord.of, connection.execute(query.where(audit.c.kind == kind) if kind else query)))


def since_parting(connection: sa.Connection, other: sa.Connection) -> tuple[int, list[AuditRecord]]:
    """Find the last record that two copies of a lab share, in any format, and list this one's records after it."""
    theirs = set(other.scalars(sa.select(audit.c.seal)))
    later: list[AuditRecord] = []
    for row in connection.execute(sa.select(*audit.c[*SEALED_COLUMNS, "seal"]).order_by(audit.c.id.desc())).all():
        if row.seal in theirs:
            return row.id, later[::-1]
        later.append(AuditRecord.of(row))
    return 0, later[::-1]


def records_stamp(connection: sa.Connection) -> str:
    """Give a text that changes whenever the records do. It is a seal, since a restore uses a record's number again."""
    changes = sa.select(audit.c.seal).where(audit.c.kind.in_(CHANGES_RECORDS))
    return connection.scalar(changes.order_by(audit.c.id.desc()).limit(1)) or ""


def latest(connection: sa.Connection, kind: Kind) -> AuditRecord | None:
    return next(iter(search(connection, kind=kind, most=1)), None)


def earliest(connection: sa.Connection) -> AuditRecord | None:
    row = connection.execute(sa.select(audit).order_by(audit.c.id).limit(1)).first()
    return AuditRecord.of(row) if row else None


def accounts(connection: sa.Connection) -> set[str]:
    """List every account that has done anything in the lab."""
    return set(connection.scalars(sa.select(audit.c.account).distinct()))


def latest_work(connection: sa.Connection) -> str:
    """Give the seal of the last record that did more than take something out of the lab."""
    work = sa.select(audit.c.seal).where(audit.c.kind.not_in([kind.value for kind in CHANGES_NOTHING]))
    return connection.scalar(work.order_by(audit.c.id.desc()).limit(1)) or ""


def key_of_seal(connection: sa.Connection, start: str) -> int | None:
    """Find the record whose seal starts in this way."""
    found = sa.select(audit.c.id).where(audit.c.seal.startswith(start))
    key: int | None = connection.scalar(found.order_by(audit.c.id.desc()).limit(1))
    return key


def first_broken_seal(connection: sa.Connection) -> int | None:
    """Find the first record that was altered outside OvScreen, or that follows a missing one."""
    previous = ""
    for row in connection.execute(sa.select(audit).order_by(audit.c.id)):
        if row.seal != _seal(previous, [getattr(row, name) for name in SEALED_COLUMNS], row.permission):
            return int(row.id)
        previous = row.seal
    return None
