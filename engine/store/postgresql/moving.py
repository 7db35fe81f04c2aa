"""Move a lab from its folder to a server, and retire the folder's copy so that the two cannot diverge."""

from collections.abc import Callable
from contextlib import suppress

from engine.core.errors import InDoubtError, LabMovedError, RefusalError
from engine.core.folders import patiently
from engine.core.outputs import write_bytes
from engine.core.progress import Progress
from engine.store import audit, backups
from engine.store.database import Database
from engine.store.permissions import Permission
from engine.store.positions import has_position, latest_position
from engine.store.postgresql.address import parse
from engine.store.postgresql.server import Server
from engine.store.postgresql.transfer import has_lab, refuse_unless_empty
from engine.store.sqlite import SqliteFile

OCCASION = "before-sharing"


def _had_arrived(file: SqliteFile, server: Server, moved: LabMovedError) -> bool:
    """Settle a move that was cut short between writing the forwarding note and retiring the database."""
    if not file.path.exists() or parse(moved.address)[0].folder != server.address.folder:
        raise moved
    with server.explained(), server.sole_use() as sole_use, sole_use.reading() as there:
        if not has_lab(there):
            file.forwarding_note.unlink()
            return False
        with file.explained(), file.connect() as here:
            if not has_position(there, latest_position(here)):
                raise moved
    return True


def _copy_over(
    file: SqliteFile, shared: Database, server: Server, check: Callable[[], object], progress: Progress
) -> None:
    folder, address = file.path.parent, server.address.for_account("")
    with server.explained(), server.connect() as connection:
        refuse_unless_empty(connection)
    check()  # which also upgrades it. Damage must not be passed on to a team
    with file.explained(), file.sole_use() as here, backups.scratch_database(folder) as scratch:
        here.snapshot(scratch, progress)
        kept = backups.automatic_path(folder, OCCASION)
        summary = f"Moved the lab from {file.place} to {address}"
        try:
            backups.write_backup(here, folder, kept, progress=progress)
            with server.explained(), server.sole_use() as there:
                with there.reading() as connection:
                    refuse_unless_empty(connection)
                with shared.replacing(there, scratch, Permission.PEOPLE, audit.Kind.SAFE_KEEPING, summary, progress):
                    write_bytes(file.forwarding_note, f"{address}\n".encode())  # before the server's copy is live
        except InDoubtError as doubt:
            raise InDoubtError(
                doubt.summary, "The folder's copy is closed. Share it again to finish the move."
            ) from None
        except Exception:
            file.forwarding_note.unlink(missing_ok=True)
            kept.unlink(missing_ok=True)
            raise


def move(
    local: Database, shared: Database, check: Callable[[], object], tidy: Callable[[], object], progress: Progress
) -> None:
    """Move a lab into an empty database, or finish a move that was cut short.

    `check` may refuse the lab first. `tidy` runs once it has arrived, and while the move can still be finished again.
    """
    file, server = local.backend, shared.backend
    assert isinstance(server, Server)
    if not isinstance(file, SqliteFile):
        raise RefusalError("That lab is shared already.", "To move it, back it up and restore it at the new address.")
    try:
        local.refuse_if_absent()
    except LabMovedError as moved:
        if not _had_arrived(file, server, moved):
            _copy_over(file, shared, server, check, progress)
    else:
        _copy_over(file, shared, server, check, progress)
    tidy()
    with suppress(OSError):  # Windows keeps a file that another program has open; the note alone retires it
        patiently(file.path.unlink)
