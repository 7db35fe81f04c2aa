"""Back a lab up: on request, and once a day."""

import datetime as dt
from pathlib import Path

from engine.core.errors import RefusalError
from engine.core.folders import LAB_BACKUPS
from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.store import backups

SUFFIX = backups.SUFFIX
DAILY_BACKUPS_KEPT = 7
SHORTEST_PASSPHRASE = 8


def backups_folder(lab: Lab) -> Path:
    return lab.folder / LAB_BACKUPS


def automatic_backups(lab: Lab, occasion: str = "*") -> list[Path]:
    """List the backups that the lab made by itself, the oldest first."""
    return sorted(backups_folder(lab).glob(f"*-{occasion}{SUFFIX}"))


def back_up(lab: Lab, path: Path, passphrase: str, progress: Progress) -> None:
    """Write a backup of the lab, encrypted if there is a passphrase."""
    if not lab.database.exists:
        raise RefusalError("The lab is empty, so there is nothing to back up.")
    if path.suffix.lower() != SUFFIX:  # which also keeps it off the lab's own database
        raise RefusalError(f"{path.name} is not the name of a backup.", f"End it with {SUFFIX}.")
    if 0 < len(passphrase) < SHORTEST_PASSPHRASE:
        raise RefusalError(f"A passphrase needs at least {SHORTEST_PASSPHRASE} characters.", "Several words are best.")
    with (
        lab.exporting(f"A backup, with {'a' if passphrase else 'no'} passphrase, to {path}"),
        lab.database.backend.explained(),
    ):
        backups.write_backup(lab.database.backend, lab.folder, path, passphrase, progress)


def back_up_daily(lab: Lab, progress: Progress) -> Path | None:
    """Make the daily backup, unless there is one from today, or the lab has not changed since the last."""
    with lab.database.backend.explained():
        if not lab.database.exists:
            return None
        today = str(dt.date.today())
        # One that a wrong clock dated ahead neither stands for today's nor pushes others out.
        earlier = [each for each in automatic_backups(lab, "daily") if each.name[: len(today)] <= today]
        for last in earlier[-1:]:
            if last.name.startswith(today) or last.stat().st_mtime > lab.database.backend.changed_at:
                return None
        path = backups.automatic_path(lab.folder, "daily")
        backups.write_backup(lab.database.backend, lab.folder, path, progress=progress)
        for old in [*earlier, path][:-DAILY_BACKUPS_KEPT]:
            old.unlink(missing_ok=True)
    return path
