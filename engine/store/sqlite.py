"""The back end of a lab that is one SQLite file in a private folder."""

import errno
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import sqlalchemy as sa

from engine.core.errors import LabMovedError, RefusalError
from engine.core.folders import close_if_empty, make_private_folder
from engine.core.outputs import replacing
from engine.core.progress import Progress
from engine.store import audit, schema
from engine.store.backend import Replacement
from engine.store.damage import RESTORE_ADVICE, DamageError, damaged
from engine.store.revisions import migrate

PAGES_AT_A_TIME = 4096
ROWS_TO_A_STATEMENT = 200  # SQLite takes 32,766 values in one
CHUNK = 2**22
LOCK_BYTES = range(2**30, 2**30 + 512)  # where SQLite takes its locks
WAIT_SECONDS = 30  # for another copy of OvScreen to let go of the lab
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_TROUBLES = {
    "SQLITE_BUSY": ("is in use by another copy of OvScreen", "Wait for that to finish, and try again."),
    "SQLITE_FULL": ("is on a disk that is full", "Free some space, and try again."),
    "SQLITE_READONLY": ("is read-only", "Ask for permission to write there."),
    "SQLITE_CANTOPEN": ("cannot be opened", "Check that you may read and write there."),
    "SQLITE_IOERR": ("cannot be read or written", "Check the disk, and try again."),
    **dict.fromkeys(_DAMAGE, ("has a damaged database", RESTORE_ADVICE)),
}
_SYSTEM_TROUBLES = {errno.ENOSPC: "SQLITE_FULL", errno.EACCES: "SQLITE_READONLY", errno.EROFS: "SQLITE_READONLY"}

# One engine serves every file, so that a statement is compiled once. A connection for each transaction suits worker
# threads. The journal stays in its default mode, because WAL is unsafe on a network share.
_opener: ContextVar[Callable[[], sqlite3.Connection]] = ContextVar("opener")
_ENGINE = sa.create_engine(
    "sqlite://", creator=lambda: _opener.get()(), poolclass=sa.NullPool, hide_parameters=True, query_cache_size=2000
)


@cache
def _empty_lab() -> bytes:
    with closing(sqlite3.connect(":memory:")) as memory:
        for table in schema.metadata.tables.values():
            memory.execute(str(sa.schema.CreateTable(table).compile(_ENGINE)))
        return memory.serialize()


class SqliteFile:
    error: type[Exception] = sqlite3.Error

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def place(self) -> str:
        return str(self.path.parent)

    @property
    def forwarding_note(self) -> Path:
        """It gives the address of a lab that has been shared. While it is there, nothing opens this copy."""
        return self.path.with_suffix(".moved")

    def _refuse_if_moved(self) -> None:
        if self.forwarding_note.exists():
            raise LabMovedError(self.place, self.forwarding_note.read_text(encoding="utf-8", errors="replace").strip())

    @property
    def exists(self) -> bool:
        with self.explained():
            self._refuse_if_moved()
            return self.path.exists() and self.path.stat().st_size > 0

    def create(self) -> None:
        self._refuse_if_moved()
        if self.path.exists():
            return
        make_private_folder(self.path.parent)
        close_if_empty(self.path.parent)
        os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))

    def make_tables(self, connection: sa.Connection) -> None:
        migrate(connection)

    def open(self) -> sqlite3.Connection:
        connection = _existing(self.path)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA temp_store = MEMORY")  # nothing spills outside the private folder
        connection.execute("PRAGMA secure_delete = ON")  # so that a stranger's message is gone once it is purged
        try:
            connection.execute("PRAGMA cache_size = -200000")  # the first to read the tables' definitions
        except UnicodeDecodeError:  # SQLite's complaint quotes the damage
            connection.close()
            raise damaged(f"The lab at {self.place} has a damaged database.") from None
        return connection

    @contextmanager
    def _opened_by(self, opener: Callable[[], sqlite3.Connection]) -> Iterator[sa.Connection]:
        _opener.set(opener)
        with _ENGINE.connect() as connection:
            connection.info["backend"] = self
            yield connection

    def connect(self) -> AbstractContextManager[sa.Connection]:
        return self._opened_by(self.open)

    @contextmanager
    def through(self, opened: sqlite3.Connection) -> Iterator[sa.Connection]:
        """Use a connection that is open already, and leave it open."""
        engine = sa.create_engine("sqlite://", creator=lambda: opened, poolclass=sa.StaticPool, hide_parameters=True)
        with engine.connect() as connection:
            connection.info["backend"] = self
            yield connection

    def _open_copy(self) -> sqlite3.Connection:
        memory = sqlite3.connect(":memory:", isolation_level=None)
        if self.exists:
            with closing(self.open()) as source:
                source.backup(memory)
        else:
            memory.deserialize(_empty_lab())
        return memory

    def scratch_copy(self) -> AbstractContextManager[sa.Connection]:
        return self._opened_by(self._open_copy)

    def begin_reading(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def narrowed(self, connection: sa.Connection, patient_id: str) -> AbstractContextManager[sa.Connection]:
        return nullcontext(connection)

    def begin_writing(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        self._refuse_if_moved()  # while it waited its turn

    def commit(self, connection: sa.Connection) -> None:
        connection.commit()

    @contextmanager
    def migrating(self, connection: sa.Connection) -> Iterator["_UnmigratedFile"]:
        """Start a transaction that may rebuild tables. It is rolled back unless the block commits it."""
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")  # SQLite alters a table by dropping it
        connection.exec_driver_sql("PRAGMA cache_spill = OFF")  # so that the file is not touched before the commit
        self.begin_writing(connection)
        stream = self.path.open("rb", buffering=0)
        try:
            yield _UnmigratedFile(self.path, stream)
        finally:
            connection.rollback()
            # Closing a file drops every lock that the process has on it, so no other thread may hold one just then.
            with stream, suppress(sa.exc.DBAPIError):
                connection.exec_driver_sql("BEGIN EXCLUSIVE")
            connection.rollback()
        connection.exec_driver_sql("PRAGMA cache_spill = ON")
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")

    def snapshot(self, path: Path, progress: Progress) -> None:
        with closing(_existing(self.path)) as source:
            _snapshot(source, path, progress)

    @contextmanager
    def sole_use(self) -> Iterator["_SoleUseOfFile"]:
        with closing(_existing(self.path)) as connection:
            sole_use = _SoleUseOfFile(self, connection)
            self._refuse_if_moved()
            yield sole_use

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
            lab = f"The lab at {self.path.parent}"
            if (name := _trouble(error)) in _TROUBLES:
                trouble, advice = _TROUBLES[name]
                refusal = DamageError if name in _DAMAGE else RefusalError
                raise refusal(f"{lab} {trouble}.", f"Nothing has been changed. {advice}") from None
            if not isinstance(error, OSError):
                raise
            raise RefusalError(f"{lab} cannot be used: {error.strerror}.", "Choose another folder.") from None

    @contextmanager
    def sending_letters(self) -> Iterator[None]:
        """The lock is that of an empty database beside the lab's, which the system lets go if its holder dies."""
        path = self.path.with_name("letters.lock")
        with ExitStack() as stack:
            with self.explained():
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
                    shutil.copymode(self.path, path)
                lock = stack.enter_context(closing(_existing(path)))
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            yield

    def time(self, connection: sa.Connection) -> None:
        """A file has no clock."""

    def refuse_unless_upgradable(self, connection: sa.Connection) -> None:
        """Whoever may write to the file may upgrade it."""

    def is_read_only(self, error: Exception) -> bool:
        return _trouble(error) == "SQLITE_READONLY"

    def is_sound(self, connection: sa.Connection) -> bool:
        return bool(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok")

    def check_rights(self) -> None:
        """A folder's rights are the system's."""

    def has_missing_rows(self, connection: sa.Connection) -> bool:
        return connection.exec_driver_sql("PRAGMA foreign_key_check").first() is not None

    def insert_rows(
        self, connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Sequence[tuple[Any, ...]]
    ) -> None:
        # Tuples straight to the driver are several times faster than dictionaries, and many to a statement twice again.
        first_row = str(table.insert().compile(connection, column_keys=list(names)))
        further_row = f", ({', '.join('?' * len(names))})"
        for start in range(0, len(rows), ROWS_TO_A_STATEMENT):
            some = rows[start : start + ROWS_TO_A_STATEMENT]
            connection.exec_driver_sql(first_row + further_row * (len(some) - 1), tuple(chain.from_iterable(some)))


class _UnmigratedFile:
    """Read where it lies: a scratch copy of a large lab would take as long as its migration."""

    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self._path, self._stream = path, stream

    def is_sound(self) -> bool:
        return is_sound_snapshot(self._path)

    def chunks(self) -> Iterator[bytes]:
        position = 0
        while True:
            if position == LOCK_BYTES.start:  # they hold no data, and Windows refuses to read them
                position = self._stream.seek(LOCK_BYTES.stop)
                yield bytes(len(LOCK_BYTES))
            most = CHUNK if position > LOCK_BYTES.start else min(CHUNK, LOCK_BYTES.start - position)
            if not (chunk := self._stream.read(most)):
                return
            position += len(chunk)
            yield chunk


class _SoleUseOfFile:
    """In exclusive mode, SQLite keeps the lock of a transaction until its connection is closed."""

    def __init__(self, file: SqliteFile, connection: sqlite3.Connection) -> None:
        self._file, self._connection = file, connection
        self.is_damaged = not _is_sound(connection, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._file.through(self._connection)

    def snapshot(self, path: Path, progress: Progress) -> None:
        _snapshot(self._connection, path, progress)

    def set_aside(self, path: Path) -> None:
        with replacing(path) as temporary:
            shutil.copyfile(self._file.path, temporary)

    @contextmanager
    def replacing(self, snapshot: Path, record: Replacement, progress: Progress) -> Iterator[tuple[sa.Connection, int]]:
        incoming = SqliteFile(snapshot)
        with incoming.connect() as connection:
            incoming.begin_writing(connection)
            yield connection, audit.append(connection, *record, reason="", patient_id="")
            connection.commit()
        if self.is_damaged:  # SQLite cannot write into it
            self._connection.close()
            snapshot.replace(self._file.path)
            return
        with closing(_existing(snapshot)) as source:
            _copy(source, self._connection, progress, "Restoring")


def is_sound_snapshot(path: Path) -> bool:
    with closing(_existing(path)) as connection:
        return _is_sound(connection)


def _existing(path: Path) -> sqlite3.Connection:
    path.stat()  # SQLite would make an empty one, which would then pass for the lab
    connection = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)
    connection.execute("PRAGMA fullfsync = ON")  # without it, macOS may lose a commit in a power cut
    return connection


def _is_sound(connection: sqlite3.Connection, first: str = "") -> bool:
    try:
        connection.executescript(first)
        return connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
    except UnicodeDecodeError:  # its complaint quotes the damage
        return False
    except sqlite3.DatabaseError as error:
        if _trouble(error) in _DAMAGE:
            return False
        raise


def _snapshot(source: sqlite3.Connection, path: Path, progress: Progress) -> None:
    with closing(_existing(path)) as target:
        target.execute("PRAGMA synchronous = OFF")  # it is scratch, and need not outlast a power cut
        _copy(source, target, progress, "Copying the lab")


def _copy(source: sqlite3.Connection, target: sqlite3.Connection, progress: Progress, stage: str) -> None:
    """One consistent state, in one transaction on the target.

    Others may write between its steps, and it then starts again. After that they wait, or it might never end.
    """
    copied = 0

    def step(status: int, left: int, pages: int) -> None:
        nonlocal copied
        if status == sqlite3.SQLITE_BUSY:  # SQLite has waited already, and Python would try for ever
            trouble, advice = _TROUBLES["SQLITE_BUSY"]
            raise RefusalError(f"The lab {trouble}.", advice)
        if status != sqlite3.SQLITE_DONE:
            if pages - left <= copied and not source.in_transaction:
                source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            copied = pages - left
            progress(stage, 1 - left / max(pages, 1))

    source.backup(target, pages=PAGES_AT_A_TIME, progress=step)


def _trouble(error: Exception) -> str:
    """SQLite's name for it, or nothing."""
    if isinstance(error, OSError):
        return _SYSTEM_TROUBLES.get(error.errno or 0, "")
    return "_".join(getattr(getattr(error, "orig", error), "sqlite_errorname", "").split("_")[:2])
