"""Backup files: the database, gzipped, and encrypted if it is to leave the lab."""

import datetime as dt
import os
import secrets
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import BinaryIO

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from engine.core.errors import RefusalError
from engine.core.folders import LAB_BACKUPS, discard, new_private_file
from engine.core.outputs import replacing
from engine.core.progress import Progress, silent
from engine.store import backup_encryption as encryption
from engine.store import schema
from engine.store.backend import Snapshots, SoleUse, Unmigrated
from engine.store.damage import damaged
from engine.store.lab_settings import BackupKey
from engine.store.sqlite import SqliteFile, is_sound_snapshot

SUFFIX = ".ovbackup"
GZIP = 31  # zlib's name for that wrapping, which carries a checksum
CHUNK = 2**20
QUICK_ROWS, QUICK_REPORTS = 5000, 250
SNAPSHOT_ERROR = SqliteFile.error
ABANDONED_SECONDS = 3600  # by a process that was killed
_scratch_in_use: set[Path] = set()


def automatic_path(lab_folder: Path, occasion: str) -> Path:
    folder = lab_folder / LAB_BACKUPS
    folder.mkdir(mode=0o700, exist_ok=True)
    # The random part keeps two from one second apart.
    return folder / f"{dt.datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}-{occasion}{SUFFIX}"


def is_slow_to_back_up(connection: sa.Connection) -> bool:
    """Say whether checking and copying the lab would keep someone waiting for over half a second or so."""
    rows = connection.scalar(sa.select(sa.func.max(schema.entries.c.id))) or 0
    has_many_reports = sa.select(schema.reports.c.id).offset(QUICK_REPORTS).limit(1)
    return rows > QUICK_ROWS or connection.scalar(has_many_reports) is not None


def clear_abandoned(folder: Path) -> None:
    for left in folder.glob(".ovscreen-*"):
        with suppress(OSError):
            # After a sleep, or on a share with another clock, a file that is in use looks abandoned too.
            if not _scratch_in_use and time.time() - left.stat().st_mtime > ABANDONED_SECONDS:
                left.unlink()


@contextmanager
def scratch_database(lab_folder: Path) -> Iterator[Path]:
    """Give a file in the lab's private folder, so that no unencrypted copy touches the disk that a backup is on."""
    clear_abandoned(lab_folder)
    clear_abandoned(lab_folder / LAB_BACKUPS)
    _scratch_in_use.add(path := new_private_file(lab_folder, ".sqlite"))
    try:
        yield path
    finally:
        _scratch_in_use.remove(path)
        discard(path)


def reading_snapshot(path: Path) -> AbstractContextManager[sa.Connection]:
    """Read an unpacked backup as it is, whatever its format."""
    return SqliteFile(path).connect()


def standing_in(path: Path) -> AbstractContextManager[SoleUse]:
    """Use an unpacked backup in place of a lab's database that has lost its work."""
    return SqliteFile(path).sole_use()


def _chunks(stream: BinaryIO, stage: str, progress: Progress) -> Iterator[bytes]:
    length = os.fstat(stream.fileno()).st_size
    for start in range(0, length, CHUNK):
        progress(stage, start / length)
        yield stream.read(CHUNK)


def _gzipped(chunks: Iterable[bytes], level: int) -> Iterator[bytes]:
    compressor = zlib.compressobj(level, wbits=GZIP)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def _refuse_unless_sound(is_sound: bool, lab_folder: Path) -> None:
    """A damaged lab must never take the place of a good backup."""
    if not is_sound:
        raise damaged(f"The lab at {lab_folder} has a damaged database, and was not backed up.")


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as target:
        target.writelines(chunks)
        target.flush()
        os.fsync(target.fileno())


def write_backup(
    lab: Snapshots,
    lab_folder: Path,
    path: Path,
    secret: str | BackupKey = "",
    progress: Progress = silent,
    check: Callable[[Path], None] | None = None,
) -> None:
    """Write the lab to a backup file, unless it is damaged. `secret` is the lab's key, a passphrase or nothing.

    `check` is given the very copy that is written, and may refuse it. With none, only its structure is checked.
    """

    def check_structure(copy: Path) -> None:
        _refuse_unless_sound(is_sound_snapshot(copy), lab_folder)

    with scratch_database(lab_folder) as copy:
        lab.snapshot(copy, progress)
        (check or check_structure)(copy)
        with copy.open("rb") as source:
            packed = _gzipped(_chunks(source, "Writing the backup", progress), zlib.Z_BEST_SPEED)
            _write(path, encryption.encrypted(packed, secret) if secret else packed)


def encrypt_backup(unencrypted: Path, path: Path, key: BackupKey, progress: Progress) -> None:
    with _opened(unencrypted) as source:
        _write(path, encryption.encrypted(_chunks(source, "Writing the backup", progress), key))


@contextmanager
def backing_up_meanwhile(lab: Unmigrated, lab_folder: Path, path: Path) -> Iterator[None]:
    """Back a lab up while the block migrates it. The backup is on the disk when the block is left.

    It is not compressed: someone is waiting, and the reports that make a lab large cannot be made smaller.
    """

    def back_up() -> None:
        _refuse_unless_sound(lab.is_sound(), lab_folder)
        _write(path, _gzipped(lab.chunks(), zlib.Z_NO_COMPRESSION))

    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(back_up)
        try:
            yield
        finally:
            written.result()  # if the lab is damaged, this says so better than the block would


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        stream = path.open("rb")
    except OSError as error:
        raise RefusalError(f"{path} cannot be read: {error.strerror}.", "Check the name and the folder.") from None
    with stream:
        yield stream


def _header(path: Path) -> bytes:
    with _opened(path) as stream:
        return stream.read(encryption.HEADER)


def is_encrypted(path: Path) -> bool:
    return _header(path).startswith((encryption.UNDER_PASSPHRASE, encryption.TO_LABS_KEY))


def fails_its_checksum(unencrypted: Path, given_up: Event) -> bool:
    """Say whether a backup has changed since it was written, without unpacking it to the disk."""
    expander = zlib.decompressobj(GZIP)
    try:
        with unencrypted.open("rb") as source:
            while chunk := source.read(CHUNK):
                if given_up.is_set():
                    return False
                expander.decompress(chunk)
    except (FileNotFoundError, PermissionError):  # a newer one has just replaced it, or it is another account's
        return False
    except (zlib.error, OSError):
        return True
    return not expander.eof


def read_backup(path: Path, database: Path, passphrase: str, progress: Progress) -> None:
    """Unpack it to `database`, or refuse it if any byte is wrong. A recovery code does for the lab's passphrase."""
    has_passphrase, expander = is_encrypted(path), zlib.decompressobj(GZIP)
    if has_passphrase and not passphrase:
        raise RefusalError(f"{path.name} has a passphrase.", "Give it, and try again.")
    try:
        with _opened(path) as source, database.open("wb") as target:
            chunks = _chunks(source, "Reading the backup", progress)
            target.writelines(
                map(expander.decompress, encryption.decrypted(chunks, passphrase) if has_passphrase else chunks)
            )
        is_whole = expander.eof and is_sound_snapshot(database)
    except (zlib.error, InvalidTag, ValueError):
        is_whole = False
    if is_whole:
        return
    cause, advice = "It is damaged, or is not an OvScreen backup", "Nothing has been changed."
    if has_passphrase:
        cause = "The passphrase is wrong, or the backup is damaged"
    if (header := _header(path)).startswith(encryption.TO_LABS_KEY):
        number = encryption.sheet_number(header[encryption.FIRST_LINE :])
        advice += f" The code on recovery sheet {number} can be typed in place of the passphrase."
    raise RefusalError(f"{path.name} cannot be restored. {cause}.", advice)
