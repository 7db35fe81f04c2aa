"""Share a lab that has been in a folder, and leave no copy there that anyone could read."""

from contextlib import suppress
from pathlib import Path

from engine.core.errors import RefusalError
from engine.core.folders import LAB_DATABASE, discard
from engine.core.formatting import listed
from engine.core.progress import Progress, silent
from engine.service.lab import Lab
from engine.service.sharing.signing_in import SharedLab
from engine.service.upkeep.backing_up import daily_with_lost_work, hand_schedule_on
from engine.service.upkeep.backup_series import backups_folder
from engine.service.upkeep.checking import check_lab
from engine.store import backups
from engine.store.lab_settings import BackupKey
from engine.store.postgresql.moving import OCCASION, move

# The lab made these of itself on its way to what it now is. One from before a restore has work that it has lost.
_EARLIER_STATES = tuple(f"*-{each}{backups.SUFFIX}" for each in ("daily", "before-upgrade*", OCCASION))


def _plain_backups(lab: Lab) -> list[Path]:
    found = (path for path in sorted(backups_folder(lab).glob("[!.]*")) if path.is_file())
    return [path for path in found if not backups.is_encrypted(path)]


def _can_put_away(path: Path, key: BackupKey | None) -> bool:
    return path.suffix == backups.SUFFIX if key else any(map(path.match, _EARLIER_STATES))


def _refuse_to_lose_work(lab: Lab) -> None:
    key = lab.settings().backup_key
    lost = None if key else daily_with_lost_work(lab)
    if names := [path.name for path in _plain_backups(lab) if path == lost or not _can_put_away(path, key)]:
        raise RefusalError(
            f"Sharing leaves no unencrypted copy, but {listed(names)} in {backups_folder(lab)} may hold work that "
            "the lab does not.",
            f"Move or delete that, {'' if key else 'give the lab a passphrase to encrypt it with, '}or choose to "
            "keep the backups as they are (--keep-backups). Nothing has been changed.",
        )


def _put_away(lab: Lab, key: BackupKey | None) -> None:
    """Encrypt the folder's backups or, with no key, delete them."""
    for path in (path for path in _plain_backups(lab) if _can_put_away(path, key)):
        with suppress(RefusalError):  # the lab has moved, and what is left is named
            if key:
                backups.encrypt_backup(path, path.with_stem(f"{path.stem}-encrypted"), key, silent)
            discard(path)
    for scratch in (*lab.folder.glob(".ovscreen-*"), *backups_folder(lab).glob(".ovscreen-*")):
        discard(scratch)


def _what_is_left(lab: Lab, key: BackupKey | None) -> str:
    if left := [path.name for path in (*lab.folder.glob(f"{LAB_DATABASE}*"), *_plain_backups(lab))]:
        return f"Still in {lab.folder}, and not encrypted: {listed(left)}. Delete that once the server is backed up."
    if key:
        return f"Its backups, in {backups_folder(lab)}, are now encrypted with the lab's passphrase."
    return "Its unencrypted backups are deleted, so see that the server is backed up."


def share(lab: Lab, shared: SharedLab, progress: Progress, keeps_backups: bool = False) -> str:
    """Move a folder's lab, whole, into an empty database: `shared` is `sign_in` to that, as its owner.

    From then on `shared` is the lab, and opening the folder raises `LabMovedError` with its address. Says what became
    of the folder's backups. If it is cut short, the lab is live in at most one place, and calling it again finishes.
    """

    def check() -> None:
        check_lab(lab, progress)
        if not keeps_backups:
            _refuse_to_lose_work(lab)

    def tidy() -> None:
        if not keeps_backups:
            _put_away(lab, shared.settings().backup_key)

    move(lab.database, shared.database, check, tidy, progress)
    hand_schedule_on(lab, shared)
    shared.refresh_actor()
    return _what_is_left(lab, shared.settings().backup_key)
