"""Open a lab's database, bring it up to date, and give out transactions."""

import errno
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from engine.errors import RefusalError
from engine.store import audit, backups, schema
from engine.store.backups import RESTORE_ADVICE

if TYPE_CHECKING:
    from alembic.config import Config

FILE_NAME = "lab.sqlite"
MIGRATIONS = Path(__file__).parent / "migrations"
_TROUBLES = {
    "SQLITE_BUSY": ("is in use by another copy of OvScreen", "Wait for that to finish, and try again."),
    "SQLITE_FULL": ("is on a disk that is full", "Free some space, and try again."),
    "SQLITE_READONLY": ("is read-only", "Ask for permission to write there."),
    "SQLITE_CANTOPEN": ("cannot be opened", "Check that you may read and write there."),
    "SQLITE_IOERR": ("cannot be read or written", "Check the disk, and try again."),
    "SQLITE_CORRUPT": ("has a damaged database", RESTORE_ADVICE),
    "SQLITE_NOTADB": ("has a damaged database", RESTORE_ADVICE),
}
_SYSTEM_TROUBLES = {errno.ENOSPC: "SQLITE_FULL", errno.EACCES: "SQLITE_READONLY", errno.EROFS: "SQLITE_READONLY"}


class Database:
    """Nothing is created until the first write, so a refused import leaves no lab behind."""

    def __init__(
        self, folder: Path, follow_migration: Callable[[sa.Connection, str], None], name: str = FILE_NAME
    ) -> None:
        """`follow_migration` is given the former revision, and finishes an upgrade in the same transaction."""
        self.folder, self._follow_migration = folder, follow_migration
        self.path = folder / name
        # A connection for each transaction suits worker threads. The journal stays in its default mode,
        # because WAL is unsafe on a network share.
        self._engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool, hide_parameters=True)

    def beside(self, name: str) -> "Database":
        """Another file in the same folder, such as an unpacked backup."""
        return Database(self.folder, self._follow_migration, name)

    @property
    def exists(self) -> bool:
        with self.explained():
            return self.path.exists() and self.path.stat().st_size > 0

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=backups.WAIT_SECONDS, isolation_level=None)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA fullfsync = ON")  # without it, macOS may lose a commit in a power cut
        connection.execute("PRAGMA temp_store = MEMORY")  # nothing spills outside the private folder
        connection.execute("PRAGMA cache_size = -200000")
        return connection

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent view of the lab."""
        if self.exists:
            with self.explained(), self._engine.connect() as connection:
                try:
                    has_tables = self._bring_up_to_date(connection)
                except (sa.exc.DBAPIError, OSError) as error:
                    if _trouble(error) != "SQLITE_READONLY":
                        raise
                    connection.rollback()
                    with self._upgraded_in_memory() as copy:
                        yield copy
                    return
                if has_tables:
                    connection.exec_driver_sql("BEGIN")
                    yield connection
                    return
        self.refuse_if_lost()
        with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
            schema.metadata.create_all(connection)
            yield connection

    @contextmanager
    def _upgraded_in_memory(self) -> Iterator[sa.Connection]:
        """An older lab that may not be written can still be read, and under today's rules."""
        memory = sqlite3.connect(":memory:", isolation_level=None)
        with closing(self._connect()) as source:
            source.backup(memory)
        with sa.create_engine("sqlite://", creator=lambda: memory, poolclass=sa.NullPool).connect() as connection:
            if (revision := revision_of(connection)) and revision != schema.REVISION:
                _upgrade(connection)
                self._follow_migration(connection, revision)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction: all of it is stored, or none."""
        self.refuse_if_lost()
        with self.explained():
            self.create_privately()
            with self._engine.connect() as connection:
                self._bring_up_to_date(connection)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                if revision_of(connection) is None:
                    _upgrade(connection)
                yield connection
                connection.commit()

    def refuse_if_lost(self) -> None:
        """It must not pass for a new lab: women would be scored without their history, and the backups replaced."""
        if not self.exists and any((self.folder / backups.FOLDER).glob(f"*{backups.SUFFIX}")):
            raise RefusalError(
                f"The lab at {self.folder} has backups, but its database is missing or empty.",
                f"{RESTORE_ADVICE} To start afresh, move that folder away.",
            )

    def _bring_up_to_date(self, connection: sa.Connection) -> bool:
        """Back an older lab up, and migrate it in one transaction. False if the database is still empty."""
        revision = revision_of(connection)
        if revision == schema.REVISION:
            return True
        if revision is None and not sa.inspect(connection).get_table_names():
            return False
        check_revision(revision, f"The lab at {self.folder}")
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")  # SQLite alters a table by dropping it
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        if revision and revision_of(connection) == revision:  # or another copy of OvScreen has just done it
            backup = backups.automatic_path(self.folder, f"before-upgrade-from-{revision}")
            backups.write_backup(self.path, backup)
            _upgrade(connection)
            summary = f"Upgraded the lab from format {revision} to {schema.REVISION}, after the backup {backup.name}"
            audit.record(connection, audit.Kind.SAFE_KEEPING, summary)
            self._follow_migration(connection, revision)
        connection.commit()
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        return True

    def create_privately(self) -> None:
        if self.path.exists():
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(self.folder.iterdir()):  # a folder with other things in it is not ours to close
            self.folder.chmod(0o700)
        os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
            if (name := _trouble(error)) in _TROUBLES:
                raise self._refusal(name) from None
            if not isinstance(error, OSError):
                raise
            raise RefusalError(
                f"The lab at {self.folder} cannot be used: {error.strerror}.", "Choose another folder."
            ) from None

    def _refusal(self, name: str) -> RefusalError:
        trouble, advice = _TROUBLES[name]
        return RefusalError(f"The lab at {self.folder} {trouble}.", f"Nothing has been changed. {advice}")


def _trouble(error: Exception) -> str:
    """SQLite's name for it, or nothing."""
    if isinstance(error, OSError):
        return _SYSTEM_TROUBLES.get(error.errno or 0, "")
    return "_".join(getattr(getattr(error, "orig", error), "sqlite_errorname", "").split("_")[:2])


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.select(sa.column("version_num", sa.Text)).select_from(sa.table("alembic_version")))


def _config(connection: sa.Connection | None = None) -> "Config":
    from alembic.config import Config  # imported only here and below: it is slow to load, and seldom needed

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command

    command.upgrade(_config(connection), schema.REVISION)


def check_revision(revision: str | None, what: str) -> None:
    from alembic.script import ScriptDirectory

    if revision is None:
        raise RefusalError(f"{what} holds another program's database.", "Nothing has been changed.")
    if revision not in {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}:
        raise RefusalError(
            f"{what} was last used by a newer version of OvScreen.", "Install that version. Nothing has been changed."
        )
