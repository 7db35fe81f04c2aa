"""Move a lab from its folder to a server, and retire the folder's copy so that the two cannot diverge."""

from contextlib import suppress
from pathlib import Path

from engine.core.errors import InDoubtError, LabMovedError, RefusalError
from engine.core.folders import patiently
from engine.core.outputs import write_bytes
from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.service.sharing.signing_in import SharedLab, read_address
from engine.service.upkeep.backing_up import automatic_backups, backups_folder, hand_schedule_on
from engine.service.upkeep.checking import check_lab
from engine.store import audit, backups
from engine.store.permissions import Permission
from engine.store.positions import has_position, latest_position
from engine.store.postgresql.transfer import has_lab, refuse_unless_empty
from engine.store.sqlite import SqliteFile

OCCASION = "before-sharing"


def _had_arrived(file: SqliteFile, shared: SharedLab, moved: LabMovedError) -> bool:
    """Settle a move that was cut short between writing the forwarding note and retiring the database."""
    if not file.path.exists() or read_address(moved.address).folder != shared.folder:
        raise moved
    with shared.server.explained(), shared.server.hold() as held, held.reading() as there:
        if not has_lab(there):
            file.forwarding_note.unlink()
            return False
        with file.explained(), file.connect() as here:
            if not has_position(there, latest_position(here)):
                raise moved
    return True


def _move(lab: Lab, file: SqliteFile, shared: SharedLab, progress: Progress) -> None:
    address = shared.server.address.for_account("")
    with shared.server.explained(), shared.server.connect() as connection:
        refuse_unless_empty(connection)
    check_lab(lab, progress)  # which also upgrades it. Damage must not be passed on to a team
    with file.explained(), file.hold() as here, backups.scratch_database(lab.folder) as scratch:
        here.snapshot(scratch, progress)
        kept = backups.automatic_path(lab.folder, OCCASION)
        summary = f"Moved the lab from {lab.place} to {address}"
        try:
            backups.write_backup(here, lab.folder, kept, progress=progress)
            with shared.server.explained(), shared.server.hold() as there:
                with there.reading() as connection:
                    refuse_unless_empty(connection)
                with shared.database.replacing(
                    there, SqliteFile(scratch), Permission.PEOPLE, audit.Kind.SAFE_KEEPING, summary, progress
                ):
                    write_bytes(file.forwarding_note, f"{address}\n".encode())  # before the server's copy is live
        except InDoubtError as doubt:
            raise InDoubtError(
                doubt.summary, "The folder's copy is closed. Share it again to finish the move."
            ) from None
        except Exception:
            file.forwarding_note.unlink(missing_ok=True)
            kept.unlink(missing_ok=True)
            raise


def share(lab: Lab, shared: SharedLab, progress: Progress) -> Path:
    """Move a folder's lab, whole, into an empty database: `shared` is `sign_in` to that, as its owner.

    From then on `shared` is the lab, and opening the folder raises `LabMovedError` with its address. Returns the backup
    of the folder's copy. If it is cut short, the lab is live in at most one place, and calling it again finishes.
    """
    file = lab.database.backend
    if not isinstance(file, SqliteFile):
        raise RefusalError("That lab is shared already.", "To move it, back it up and restore it at the new address.")
    try:
        lab.refuse_if_absent()
    except LabMovedError as moved:
        if not _had_arrived(file, shared, moved):
            _move(lab, file, shared, progress)
    else:
        _move(lab, file, shared, progress)
    with suppress(OSError):  # Windows keeps a file that another program has open; the note alone retires it
        patiently(file.path.unlink)
    hand_schedule_on(lab, shared)
    shared.refresh_actor()
    return max(automatic_backups(lab, OCCASION), default=backups_folder(lab))
