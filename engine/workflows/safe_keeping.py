"""Back a lab up, restore it, and check that it is whole."""

import datetime as dt
import shutil
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from engine.errors import RefusalError
from engine.formatting import counted, listed
from engine.outputs import replacing
from engine.progress import Progress
from engine.store import audit, backups, reports
from engine.store.backups import RESTORE_ADVICE, SUFFIX, needs_passphrase
from engine.store.database import check_revision, revision_of
from engine.workflows.lab import Lab

__all__ = ["SUFFIX", "needs_passphrase"]

DAILY_BACKUPS_KEPT = 7
SHORTEST_PASSPHRASE = 8


def backups_folder(lab: Lab) -> Path:
    return lab.folder / backups.FOLDER


def automatic_backups(lab: Lab, occasion: str = "*") -> list[Path]:
    """The oldest first."""
    return sorted(backups_folder(lab).glob(f"*-{occasion}{SUFFIX}"))


def back_up(lab: Lab, path: Path, passphrase: str, progress: Progress) -> None:
    if not lab.database.exists:
        raise RefusalError("The lab is empty, so there is nothing to back up.")
    if path.suffix.lower() != SUFFIX:  # which also keeps it off the lab's own database
        raise RefusalError(f"{path.name} is not the name of a backup.", f"End it with {SUFFIX}.")
    if 0 < len(passphrase) < SHORTEST_PASSPHRASE:
        raise RefusalError(f"A passphrase needs at least {SHORTEST_PASSPHRASE} characters.", "Several words are best.")
    with lab.exporting(f"A backup, with {'a' if passphrase else 'no'} passphrase, to {path}"), lab.database.explained():
        backups.write_backup(lab.database.path, path, passphrase, progress)


def back_up_daily(lab: Lab, progress: Progress) -> Path | None:
    """Unless there is one from today, or the lab has not changed since the last."""
    with lab.database.explained():
        if not lab.database.exists:
            return None
        today = str(dt.date.today())
        # One that a wrong clock dated ahead neither stands for today's nor pushes others out.
        earlier = [each for each in automatic_backups(lab, "daily") if each.name[: len(today)] <= today]
        for last in earlier[-1:]:
            if last.name.startswith(today) or last.stat().st_mtime > lab.database.path.stat().st_mtime:
                return None
        path = backups.automatic_path(lab.folder, "daily")
        backups.write_backup(lab.database.path, path, progress=progress)
        for old in [*earlier, path][:-DAILY_BACKUPS_KEPT]:
            old.unlink(missing_ok=True)
    return path


def restore(lab: Lab, path: Path, passphrase: str, progress: Progress) -> Path | None:
    """The backup takes the lab's place. Returns where what the lab held has been kept, if it held anything."""
    database, kept = lab.database, None
    needs_passphrase(path)  # a file that cannot be read is refused before a folder is made
    with database.explained():
        database.create_privately()
        is_damaged = database.exists and not backups.is_sound(database.path)
        with backups.scratch_database(lab.folder) as unpacked:
            backups.read_backup(path, unpacked, passphrase, progress)
            with sa.create_engine(
                "sqlite://", creator=lambda: sqlite3.connect(unpacked), poolclass=sa.NullPool
            ).connect() as connection:
                check_revision(revision_of(connection), f"The lab in {path.name}")
            if database.exists:
                kept = backups.automatic_path(lab.folder, "before-restore")
                kept = kept.with_suffix(".damaged") if is_damaged else kept
            summary = f"Restored the lab from {path}" + (f"; what it held is kept in {kept.name}" if kept else "")
            with database.beside(unpacked.name).writing() as connection:
                audit.record(connection, audit.Kind.RESTORE, summary)
            if kept and is_damaged:  # SQLite cannot write into it
                with replacing(kept) as temporary:
                    shutil.copyfile(database.path, temporary)
                unpacked.replace(database.path)
                return kept
            if kept:
                backups.write_backup(database.path, kept, progress=progress)
            backups.copy_database(unpacked, database.path, progress, "Restoring")
    return kept


def check_lab(lab: Lab, progress: Progress) -> str:
    """Refuses a lab whose database, audit trail or issued reports are not as OvScreen left them."""
    progress("Checking the database", 0.0)
    with lab.database.reading() as connection:
        if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
            raise RefusalError(f"The lab at {lab.folder} has a damaged database.", RESTORE_ADVICE)
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise RefusalError("A record in the lab names another that is missing.", RESTORE_ADVICE)
        progress("Checking the audit trail", 0.5)
        if broken := audit.first_broken_seal(connection):
            raise RefusalError(
                f"The audit trail has been altered outside OvScreen, at record {broken:,}.", RESTORE_ADVICE
            )
        progress("Checking the issued reports", 0.7)
        if damaged := list(reports.damaged_reports(connection)):
            raise RefusalError(f"The lab's copy of report {listed(damaged)} is damaged.", RESTORE_ADVICE)
        return f"The database, the audit trail and {counted(reports.count(connection), 'issued report')} are whole."
