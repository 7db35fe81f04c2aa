"""Locks between processes. Each is that of an empty database, which the system lets go if its holder dies."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path


@contextmanager
def holding(path: Path, wait_seconds: float) -> Iterator[bool]:
    """Hold a lock for the block, which is told whether it came free in time."""
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    try:
        lock = sqlite3.connect(path, timeout=wait_seconds, isolation_level=None)
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from None
    with closing(lock):
        with suppress(sqlite3.OperationalError):
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        yield lock.in_transaction
