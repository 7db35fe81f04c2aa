"""A series of automatic backups in a folder: how each is named, which are kept, and which hold work that is lost."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from engine.core.folders import LAB_BACKUPS
from engine.service.lab import Lab
from engine.store import audit
from engine.store.backups import SUFFIX

DAILY = "daily"
_MOMENT = "%Y-%m-%d-%H%M%S"
_MISDATED = "0000-misdated-"  # which sorts before any date
_NAMED_FOR_WORK = re.compile(r"(?P<moment>\d{4}-\d\d-\d\d-\d{6})-(?P<seal>[0-9a-f]{8})-")


def backups_folder(lab: Lab) -> Path:
    return lab.folder / LAB_BACKUPS


def automatic_backups(lab: Lab, occasion: str = "*") -> list[Path]:
    """List the backups that the lab made by itself in its own folder, the oldest first."""
    return sorted(backups_folder(lab).glob(f"*-{occasion}{SUFFIX}"))


def lacks_work_of(connection: sa.Connection, backup: Path) -> bool:
    """Say whether a lab's trail lacks the last change that an automatic backup is named for."""
    named = _NAMED_FOR_WORK.search(backup.name)
    return named is not None and audit.key_of_seal(connection, named["seal"]) is None


def _has_lost_work(lab: Lab, backup: Path) -> bool:
    with lab.database.reading() as connection:
        if lacks_work_of(connection, backup):
            return True
        # A shared lab keeps its whole trail, so there any later restore may have taken the work away.
        if not (lab.is_shared and (named := _NAMED_FOR_WORK.search(backup.name))):
            return False
        restored = audit.latest(connection, audit.Kind.RESTORE)
        return restored is not None and restored.key > (audit.key_of_seal(connection, named["seal"]) or 0)


def gone_back_from(lab: Lab, connection: sa.Connection) -> Path | None:
    """Find the daily backup with work that the lab lacks and no restore took away. Such a lab passes its check."""
    restored = audit.latest(connection, audit.Kind.RESTORE)
    since = restored.at.astimezone().strftime(_MOMENT) if restored else ""
    for backup in reversed(automatic_backups(lab, f"{DAILY}*")):
        named = _NAMED_FOR_WORK.match(backup.name)
        if named and named["moment"] > since and lacks_work_of(connection, backup):
            return backup
    return None


def warning_of_going_back(lab: Lab) -> str:
    if not (automatic_backups(lab, f"{DAILY}*") and lab.database.exists):
        return ""
    with lab.database.reading() as connection:
        if not (backup := gone_back_from(lab, connection)):
            return ""
    return (
        f"The lab lacks work that is in its backup {backup}, as it would if an older copy had been put in "
        "place of its database. A flagged woman may be on no list. Restore that backup or, if its work is "
        "not wanted, move it out of that folder."
    )


class Series:
    """One backup a day in a folder. Each is named for the last change that it holds, and today's is replaced."""

    def __init__(self, lab: Lab, folder: Path, occasion: str, days_kept: int) -> None:
        self._lab, self._folder, self._days_kept, self._today = lab, folder, days_kept, str(dt.date.today())
        with lab.database.reading() as connection:
            self.latest_work = audit.latest_work(connection)[:8]
            trusts_the_clock = not audit.clock_warning(connection)
        self._ending = f"-{self.latest_work}-{occasion}{SUFFIX}"
        # One that a wrong clock dated ahead neither stands for today's nor pushes others out.
        made = sorted(folder.glob(f"*-{occasion}{SUFFIX}"))
        self._made = [each for each in made if each.name[: len(self._today)] <= self._today]
        self._misdated = made[len(self._made) :] if trusts_the_clock else []

    def up_to_date(self, from_today: bool = False) -> Path | None:
        """Find the backup that holds all of the lab's work."""
        start = self._today if from_today else ""
        found = (each for each in self._made if each.name.endswith(self._ending) and each.name.startswith(start))
        return next(found, None)

    def with_lost_work(self) -> Path | None:
        """Give the latest backup if the lab lacks some of its work, as it does after going back to an earlier one."""
        return self._made[-1] if self._made and _has_lost_work(self._lab, self._made[-1]) else None

    def renew(self, write: Callable[[Path], None]) -> Path:
        if lost := self.with_lost_work():  # it may be the only copy, so it leaves the series and stays
            lost.replace(lost.with_stem(f"{lost.stem}-lost-work"))
            self._made.remove(lost)
        path = self._folder / f"{dt.datetime.now():{_MOMENT}}{self._ending}"
        write(path)
        kept = [each for each in self._made if not each.name.startswith(self._today)][1 - self._days_kept :]
        for old in set(self._made) - {*kept, path}:
            with suppress(OSError):  # it may be open in another program, and goes next time
                old.unlink()
        for ahead in self._misdated:  # or it would be taken for the latest
            ending = "-lost-work" if _has_lost_work(self._lab, ahead) else ""
            with suppress(OSError):
                ahead.replace(ahead.with_stem(f"{_MISDATED}{ahead.stem}{ending}"))
        return path
