"""Backup files: the database, gzipped, and with a passphrase also encrypted (scrypt, then AES-256-GCM)."""

import datetime as dt
import hashlib
import os
import secrets
import time
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from engine.core.errors import RefusalError
from engine.core.folders import LAB_BACKUPS, new_private_file
from engine.core.outputs import replacing
from engine.core.progress import Progress, silent
from engine.store.backend import Snapshots, Unmigrated
from engine.store.damage import damaged
from engine.store.sqlite import is_sound_snapshot

SUFFIX = ".ovbackup"
ENCRYPTED = b"OvScreen encrypted backup 1\n"  # then the salt, the nonce, the cipher text and its tag
SALT, NONCE, TAG = 16, 12, 16
SCRYPT_COST = 2**17
GZIP = 31  # zlib's name for that wrapping, which carries a checksum
CHUNK = 2**20
ABANDONED_SECONDS = 3600  # by a process that was killed
_scratch_in_use: set[Path] = set()


def automatic_path(lab_folder: Path, occasion: str) -> Path:
    folder = lab_folder / LAB_BACKUPS
    folder.mkdir(mode=0o700, exist_ok=True)
    # The random part keeps two from one second apart.
    return folder / f"{dt.datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}-{occasion}{SUFFIX}"


@contextmanager
def scratch_database(lab_folder: Path) -> Iterator[Path]:
    """Give a file in the lab's private folder, so that no unencrypted copy touches the disk that a backup is on."""
    for left in (*lab_folder.glob(".ovscreen-*"), *lab_folder.glob(f"{LAB_BACKUPS}/.ovscreen-*")):
        with suppress(FileNotFoundError):
            # After a sleep, or on a share with another clock, a file that is in use looks abandoned too.
            if not _scratch_in_use and time.time() - left.stat().st_mtime > ABANDONED_SECONDS:
                left.unlink()
    _scratch_in_use.add(path := new_private_file(lab_folder, ".sqlite"))
    try:
        yield path
    finally:
        _scratch_in_use.remove(path)
        path.unlink(missing_ok=True)


def _cipher(passphrase: str, header: bytes) -> Cipher[modes.GCM]:
    salt, nonce = header[-SALT - NONCE : -NONCE], header[-NONCE:]
    secret = unicodedata.normalize("NFC", passphrase).encode()  # keyboards differ in how they compose accents
    key = hashlib.scrypt(secret, salt=salt, n=SCRYPT_COST, r=8, p=1, maxmem=2**28, dklen=32)
    return Cipher(algorithms.AES(key), modes.GCM(nonce))


def _chunks(stream: BinaryIO, length: int, stage: str, progress: Progress) -> Iterator[bytes]:
    for start in range(0, length, CHUNK):
        progress(stage, start / length)
        yield stream.read(min(CHUNK, length - start))


def _gzipped(chunks: Iterable[bytes], level: int) -> Iterator[bytes]:
    compressor = zlib.compressobj(level, wbits=GZIP)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def _encrypted(chunks: Iterable[bytes], passphrase: str) -> Iterator[bytes]:
    header = ENCRYPTED + os.urandom(SALT + NONCE)
    encryptor = _cipher(passphrase, header).encryptor()
    yield header
    yield from map(encryptor.update, chunks)
    yield encryptor.finalize() + encryptor.tag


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
    lab: Snapshots, lab_folder: Path, path: Path, passphrase: str = "", progress: Progress = silent
) -> None:
    """Write the lab to a backup file, unless it is damaged."""
    with scratch_database(lab_folder) as copy:
        lab.snapshot(copy, progress)
        _refuse_unless_sound(is_sound_snapshot(copy), lab_folder)
        with copy.open("rb") as source:
            chunks = _gzipped(_chunks(source, copy.stat().st_size, "Writing the backup", progress), zlib.Z_BEST_SPEED)
            _write(path, _encrypted(chunks, passphrase) if passphrase else chunks)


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


def is_encrypted(path: Path) -> bool:
    with _opened(path) as stream:
        return stream.read(len(ENCRYPTED)) == ENCRYPTED


def _decrypted(stream: BinaryIO, length: int, passphrase: str, progress: Progress) -> Iterator[bytes]:
    header = stream.read(len(ENCRYPTED) + SALT + NONCE)
    decryptor = _cipher(passphrase, header).decryptor()
    yield from map(decryptor.update, _chunks(stream, length - len(header) - TAG, "Reading the backup", progress))
    yield decryptor.finalize_with_tag(stream.read(TAG))


def read_backup(path: Path, database: Path, passphrase: str, progress: Progress) -> None:
    """Unpack it to `database`, or refuse it if any byte is wrong."""
    locked, expander = is_encrypted(path), zlib.decompressobj(GZIP)
    if locked and not passphrase:
        raise RefusalError(f"{path.name} has a passphrase.", "Give it, and try again.")
    try:
        with _opened(path) as source, database.open("wb") as target:
            size = path.stat().st_size
            chunks = (
                _decrypted(source, size, passphrase, progress)
                if locked
                else _chunks(source, size, "Reading the backup", progress)
            )
            target.writelines(map(expander.decompress, chunks))
        is_whole = expander.eof and is_sound_snapshot(database)
    except (zlib.error, InvalidTag, ValueError):
        is_whole = False
    if not is_whole:
        cause = (
            "The passphrase is wrong, or the backup is damaged"
            if locked
            else "It is damaged, or is not an OvScreen backup"
        )
        raise RefusalError(f"{path.name} cannot be restored. {cause}.", "Nothing has been changed.")
