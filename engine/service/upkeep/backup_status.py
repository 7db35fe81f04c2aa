"""How long ago a backup last left the lab, and whether to warn of that."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

from engine.core.formatting import counted
from engine.service.lab import Lab
from engine.service.upkeep.background_backup import is_under_way
from engine.service.upkeep.backing_up import scheduled_folder
from engine.service.upkeep.backup_series import warning_of_going_back
from engine.service.upkeep.backup_trouble import noted_trouble
from engine.store import audit
from engine.store.settings import read_settings

OLD_AFTER_DAYS = 7


@dataclass(frozen=True)
class BackupStatus:
    """The daily backups do not count here, as they would be lost with the lab's disk."""

    age_days: int | None = None  # of the last backup, if there has been one
    lab_age_days: int = 0
    has_passphrase: bool = False
    was_missed: bool = False  # an unattended backup has been refused for want of one
    folder: Path | None = None  # of this computer's scheduled backups
    trouble: str = ""  # with the latest automatic backup, whatever made it
    is_under_way: bool = False  # in the background
    gone_back: str = ""  # that the lab lacks the work of a daily backup

    @property
    def age(self) -> str:
        if self.age_days is None:
            return "none recorded"
        return {0: "today", 1: "yesterday"}.get(self.age_days, f"{counted(self.age_days, 'day')} ago")

    @property
    def warning(self) -> str:
        if self.gone_back:
            return self.gone_back
        if self.was_missed:
            return "An unattended backup was refused, because the lab has no passphrase to encrypt it with."
        if self.age_days is None:
            return "No backup to another disk is recorded." if self.lab_age_days > OLD_AFTER_DAYS else ""
        return f"The last backup to another disk was {self.age}." if self.age_days > OLD_AFTER_DAYS else ""


def _days_since(moment: dt.datetime) -> int:
    return max((audit.now().date() - moment.astimezone().date()).days, 0)


def backup_status(lab: Lab) -> BackupStatus:
    with lab.database.reading() as connection:
        has_passphrase = read_settings(connection).backup_key is not None
        last, missed = (audit.latest(connection, kind) for kind in (audit.Kind.BACKUP, audit.Kind.MISSED_BACKUP))
        first = audit.earliest(connection)
    is_running = is_under_way(lab)  # before its outcome is read
    return BackupStatus(
        _days_since(last.at) if last else None,
        _days_since(first.at) if first else 0,
        has_passphrase,
        not has_passphrase and missed is not None and (last is None or missed.key > last.key),
        scheduled_folder(lab),
        noted_trouble(lab),
        is_running,
        warning_of_going_back(lab),
    )
