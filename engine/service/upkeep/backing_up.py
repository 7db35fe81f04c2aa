"""Back a lab up: on request, each day in its own folder, and on a schedule to another disk."""

import hashlib
import os
import platform
from contextlib import suppress
from pathlib import Path

from engine.core.errors import RefusalError
from engine.core.folders import make_private_folder
from engine.core.outputs import write_bytes
from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.service.upkeep.backup_passphrase import check_passphrase
from engine.service.upkeep.backup_series import DAILY, Series, backups_folder
from engine.service.upkeep.backup_trouble import DAMAGED, is_known_to_be_damaged, note_no_damage, note_trouble
from engine.service.upkeep.checking import check_snapshot
from engine.store import audit, backups
from engine.store.damage import DamageError
from engine.store.lab_settings import BackupKey
from engine.store.permissions import Permission

SUFFIX = backups.SUFFIX
DAILY_BACKUPS_KEPT, SCHEDULED_BACKUPS_KEPT = 7, 14
# Beside the database and not in it: a path is one computer's, and a restored copy must not take the schedule over.
SCHEDULE = "scheduled-backups.txt"


def _record(lab: Lab, kind: audit.Kind, summary: str) -> None:
    with lab.database.changing(Permission.EXPORT) as change:
        change.record(kind, summary)


def check_backup_path(path: Path) -> None:
    if path.suffix.lower() != SUFFIX:  # which also keeps it off the lab's own database
        raise RefusalError(f"{path.name} is not the name of a backup.", f"End it with {SUFFIX}.")


def _write_checked(lab: Lab, path: Path, lock: str | BackupKey, progress: Progress) -> None:
    """Only a copy that has passed the full check is written, so no other takes a good backup's place."""

    def check(copy: Path) -> None:
        check_snapshot(lab, copy, progress)
        lab.refuse_if_absent()  # it may have been shared meanwhile, and must then leave no copy

    try:
        backups.write_backup(lab.database.backend, lab.folder, path, lock, progress, check)
    except DamageError as damage:
        note_trouble(lab, DAMAGED)
        damage.add_to_summary("It was not backed up.")
        raise
    note_no_damage(lab)


def back_up(lab: Lab, path: Path, lock: str | BackupKey, progress: Progress) -> None:
    """Write a backup, encrypted to the lab's key or under a passphrase of its own. An empty one leaves it open."""
    if not lab.database.exists:
        raise RefusalError("The lab is empty, so there is nothing to back up.")
    check_backup_path(path)
    if not lock:
        lab.actor.require(Permission.PLAIN_BACKUP)
    if isinstance(lock, str) and lock:
        check_passphrase(lock)
    whose = "the lab's" if isinstance(lock, BackupKey) else "a" if lock else "no"
    with lab.exporting(f"A backup, with {whose} passphrase, to {path}"), lab.database.backend.explained():
        _write_checked(lab, path, lock, progress)
    _record(lab, audit.Kind.BACKUP, f"Finished the backup {path}")


def record_missed_backup(lab: Lab) -> None:
    """Nobody reads what a scheduled task prints, so its refusal is left where the window will find it."""
    with suppress(RefusalError):
        _record(lab, audit.Kind.MISSED_BACKUP, "An unattended backup was refused, as the lab has no passphrase")


def scheduled_folder(lab: Lab) -> Path | None:
    """Say where this computer sends the lab's scheduled backups, if anywhere."""
    try:
        return Path(os.fsdecode((lab.folder / SCHEDULE).read_bytes()))
    except FileNotFoundError:
        return None


def hand_schedule_on(lab: Lab, shared: Lab) -> None:
    """Keep up this computer's scheduled backups of a lab that has moved to a server."""
    if folder := scheduled_folder(lab):
        write_bytes(shared.folder / SCHEDULE, os.fsencode(folder))


def _labs_key(lab: Lab) -> BackupKey:
    if key := lab.settings().backup_key:
        return key
    raise RefusalError("Scheduled backups are encrypted, and the lab has no passphrase yet.", "Set one first.")


def schedule_backups(lab: Lab, folder: Path | None, progress: Progress) -> Path | None:
    """Send this computer's scheduled backups to a folder, starting now, or stop them. Returns the first one."""
    lab.actor.require(Permission.CONFIGURE)
    first = None
    if folder:
        folder, key = folder.resolve(), _labs_key(lab)
        if folder.is_relative_to(lab.folder.resolve()):
            raise RefusalError(f"{folder} is inside the lab's own folder.", "Choose one on another disk.")
        with suppress(OSError):  # writing there says what is wrong
            make_private_folder(folder)
        first = _back_up_elsewhere(lab, folder, key, progress)
    with lab.database.changing(Permission.CONFIGURE) as change:
        was, now = scheduled_folder(lab) or "none", folder or "none"
        change.record(audit.Kind.SETTING, f"Scheduled backups from {platform.node()}: {was} → {now}")
        if folder:
            write_bytes(lab.folder / SCHEDULE, os.fsencode(folder))
        else:
            (lab.folder / SCHEDULE).unlink(missing_ok=True)
    return first


def _daily_series(lab: Lab) -> Series:
    return Series(lab, backups_folder(lab), DAILY, DAILY_BACKUPS_KEPT)


def daily_with_lost_work(lab: Lab) -> Path | None:
    return _daily_series(lab).with_lost_work()


def _scheduled_series(lab: Lab, folder: Path) -> Series:
    # Labs and computers that use one folder must not clear away each other's backups.
    source = hashlib.sha256(os.fsencode(f"{platform.node()} {lab.folder.resolve()}")).hexdigest()[:8]
    return Series(lab, folder, f"ovscreen-{source}", SCHEDULED_BACKUPS_KEPT)


def is_behind(lab: Lab) -> bool:
    """Say whether the daily or the scheduled backup is to be made again."""
    if lab.database.may_keep_open_copies and not _daily_series(lab).up_to_date():
        return True
    folder = scheduled_folder(lab)
    return folder is not None and not _scheduled_series(lab, folder).up_to_date(from_today=True)


def back_up_daily(lab: Lab, progress: Progress) -> Path | None:
    """Make today's backup, or make it again, unless the last one holds all that has been done.

    A shared lab has none: it would leave the whole lab, unencrypted, on every user's computer.
    """
    if not (lab.database.may_keep_open_copies and lab.database.exists):
        return None
    if (series := _daily_series(lab)).up_to_date():
        return None
    with lab.database.backend.explained():
        return series.renew(lambda path: _write_checked(lab, path, "", progress))


def _back_up_elsewhere(lab: Lab, folder: Path, key: BackupKey, progress: Progress, daily: Path | None = None) -> Path:
    """`daily` is a backup that has only just been made, which saves copying the lab again."""
    lab.actor.require(Permission.EXPORT)

    def write(path: Path) -> None:
        if daily and series.latest_work in daily.name:
            backups.encrypt_backup(daily, path, key, progress)
        else:
            _write_checked(lab, path, key, progress)
        _record(lab, audit.Kind.BACKUP, f"Finished the scheduled backup {path}")

    try:
        # Making it afresh would put it on this computer's disk, where the other one is usually mounted.
        if not folder.is_dir():
            raise RefusalError(f"The folder {folder} is not there.", "Connect its disk, or choose another folder.")
        backups.clear_abandoned(folder)
        series = _scheduled_series(lab, folder)
    except OSError as error:
        raise RefusalError(f"The folder {folder} cannot be used: {error.strerror}.", "Choose another.") from None
    with lab.database.backend.explained():
        return series.up_to_date(from_today=True) or series.renew(write)


def _back_up_both(lab: Lab, progress: Progress) -> str:
    troubles, daily = [], None
    backups.clear_abandoned(lab.folder)  # a shared lab may make no backup here that would
    try:
        daily = back_up_daily(lab, progress)
    except DamageError:
        return DAMAGED
    except RefusalError as refusal:
        troubles.append(f"Today's automatic backup was not made. {refusal.summary}")
    try:
        if lab.database.exists and (folder := scheduled_folder(lab)):
            _back_up_elsewhere(lab, folder, _labs_key(lab), progress, daily)
    except DamageError:
        return DAMAGED
    except RefusalError as refusal:
        troubles.append(f"The scheduled backup was not made. {refusal}")
    return " ".join(troubles)


def back_up_automatically(lab: Lab, progress: Progress) -> str:
    """Bring the daily and the scheduled backup up to date. Notes and returns what is wrong, if anything is."""
    trouble = _back_up_both(lab, progress)
    if is_known_to_be_damaged(lab):  # which only a check that it passes, or a restore, takes back
        return DAMAGED
    note_trouble(lab, trouble)
    return trouble
