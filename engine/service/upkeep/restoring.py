"""Put a backup in a lab's place, after saying what that takes away."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.service.upkeep.after_a_restore import carry_over
from engine.service.upkeep.backup_trouble import DAMAGED, note_trouble
from engine.service.upkeep.before_a_restore import read_losses
from engine.service.upkeep.checking import check_snapshot
from engine.service.upkeep.restore_losses import Losses
from engine.store import audit, backups
from engine.store.backend import SoleUse
from engine.store.damage import DamageError
from engine.store.lab_settings import BackupKey
from engine.store.permissions import Permission
from engine.store.revisions import check_revision, revision_of
from engine.store.settings import change_settings, read_backup_key


def needs_passphrase(path: Path) -> bool:
    """Say whether a backup is encrypted, or refuse it if it cannot be read."""
    return backups.is_encrypted(path)


def _secret_for_kept_copy(lab: Lab, sole_use: SoleUse, passphrase: str) -> str | BackupKey:
    """A shared lab's copy leaves its server, so it is open only if the backup that replaces it was."""
    if lab.database.may_keep_open_copies:
        return ""
    with sole_use.reading() as connection:
        return read_backup_key(connection) or passphrase


def _damage_in(lab: Lab, path: Path, unpacked: Path, even_if_damaged: bool, progress: Progress) -> str:
    try:
        check_snapshot(lab, unpacked, progress)
    except DamageError as damage:
        found = f"The lab in {path.name} is damaged. {damage.summary.replace(f'The lab at {lab.place}', 'It')}"
        if even_if_damaged:
            return found
        advice = "Restore an earlier backup. If no other will do, use ovscreen restore with --even-if-damaged."
        raise RefusalError(found, f"Nothing has been changed. {advice}") from None
    return ""


@contextmanager
def _taken_over(
    lab: Lab, path: Path, passphrase: str, progress: Progress, even_if_damaged: bool
) -> Iterator[tuple[SoleUse, Path, Losses]]:
    """Take sole use of the lab, with the backup checked and unpacked beside it."""
    backend = lab.database.backend
    lab.actor.require(Permission.RESTORE)
    needs_passphrase(path)  # a file that cannot be read is refused before a folder is made
    with backend.explained():
        backend.create()
        with backend.sole_use() as sole_use, backups.scratch_database(lab.folder) as unpacked:
            backups.read_backup(path, unpacked, passphrase, progress)
            with backups.reading_snapshot(unpacked) as connection:
                check_revision(revision_of(connection), f"The lab in {path.name}")
            damage = _damage_in(lab, path, unpacked, even_if_damaged, progress)
            yield sole_use, unpacked, replace(read_losses(lab, sole_use, unpacked), damage=damage)


def preview_restore(lab: Lab, path: Path, passphrase: str, progress: Progress, even_if_damaged: bool = False) -> Losses:
    """Say what restoring this backup would take away, and change nothing."""
    with _taken_over(lab, path, passphrase, progress, even_if_damaged) as (_, _, losses):
        return losses


def unless_changed(seen: Losses) -> Callable[[Losses], None]:
    """Give a `tell` for `restore` that refuses to take away more than was previewed."""

    def tell(losses: Losses) -> None:
        if repr(losses) != repr(seen):  # an unknown day does not equal itself
            raise RefusalError(
                "The lab has changed since this backup was checked.", "Nothing was restored. Check it again."
            )

    return tell


def restore(
    lab: Lab,
    path: Path,
    passphrase: str,
    progress: Progress,
    tell: Callable[[Losses], None] = lambda losses: None,
    even_if_damaged: bool = False,
) -> Path | None:
    """Put the backup in the lab's place. Returns where what the lab held has been kept, if it held anything.

    Nobody else can use the lab meanwhile. `tell` is first given what will be taken away, and may refuse.
    """
    with _taken_over(lab, path, passphrase, progress, even_if_damaged) as (sole_use, unpacked, losses):
        kept, summary = None, f"Restored the lab from {path}"
        if lab.database.exists:
            tell(losses)
            kept = backups.automatic_path(lab.folder, "before-restore")
            kept = kept.with_suffix(".damaged") if sole_use.is_damaged else kept
            summary += f"; what it held is kept in {kept.name}. {' '.join(losses.lines)}"
        elif losses.later_backup or losses.unread_backup:
            tell(losses)
            summary += f". {' '.join(losses.lines)}"
        if losses.damage:
            summary += f" {losses.damage}"
        if kept and sole_use.is_damaged:
            sole_use.set_aside(kept)
        elif kept:
            backups.write_backup(sole_use, lab.folder, kept, _secret_for_kept_copy(lab, sole_use, passphrase), progress)
        with lab.database.replacing(
            sole_use, unpacked, Permission.RESTORE, audit.Kind.RESTORE, summary, progress
        ) as change:
            change_settings(change, **losses.settings)
            carry_over(change, lab, losses)
    note_trouble(lab, DAMAGED if losses.damage else "")
    return kept
