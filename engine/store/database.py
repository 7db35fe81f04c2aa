"""Open a lab's database, bring it up to date, and give out transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from engine.errors import RefusalError
from engine.store import schema

FILE_NAME = "lab.sqlite"
WAIT_SECONDS = 30
_TROUBLES = {
    "SQLITE_BUSY": ("is in use by another copy of OvScreen", "Wait for that to finish, and try again."),
    "SQLITE_FULL": ("is on a disk that is full", "Free some space, and try again."),
    "SQLITE_READONLY": ("is read-only", "Ask for permission to write there."),
    "SQLITE_CANTOPEN": ("cannot be opened", "Check that you may read and write there."),
    "SQLITE_IOERR": ("cannot be read or written", "Check the disk, and try again."),
    "SQLITE_CORRUPT": ("has a damaged database", "Restore the folder from a copy."),
    "SQLITE_NOTADB": ("has a damaged database", "Restore the folder from a copy."),
}


class Database:
    """Nothing is created until the first write, so a refused import leaves no lab behind."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME
        # A connection for each transaction suits worker threads. The journal stays in its default mode,
        # because WAL is unsafe on a network share.
        self._engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool, hide_parameters=True)

    @property
    def exists(self) -> bool:
        with self._explained():
            return self.path.exists() and self.path.stat().st_size > 0

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA temp_store = MEMORY")  # nothing spills outside the private folder
        connection.execute("PRAGMA cache_size = -200000")
        return connection

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent view of the lab."""
        if not self.exists:
            with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
                schema.metadata.create_all(connection)
                yield connection
            return
        with self._explained(), self._engine.connect() as connection:
            if _revision(connection) != schema.REVISION:
                with self.writing():
                    pass
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction: all of it is stored, or none."""
        with self._explained():
            self._create_privately()
            with self._engine.connect() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                if _revision(connection) != schema.REVISION:
                    self._migrate(connection)
                yield connection
                connection.commit()

    def _create_privately(self) -> None:
        if self.path.exists():
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(self.folder.iterdir()):  # a folder with other things in it is not ours to close
            self.folder.chmod(0o700)
        os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))

    def _migrate(self, connection: sa.Connection) -> None:
        # Imported here because it is slow to load and seldom needed.
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
        revision = _revision(connection)
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if revision is not None and revision not in known:
            raise RefusalError(
                f"The lab at {self.folder} was last used by a newer version of OvScreen.",
                "Install that version. Nothing has been changed.",
            )
        if revision is None and sa.inspect(connection).get_table_names():
            raise RefusalError(f"{self.path} is another program's database.", "Choose another folder.")
        command.upgrade(config, "head")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            name = "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
            if name not in _TROUBLES:
                raise
            trouble, advice = _TROUBLES[name]
            raise RefusalError(f"The lab at {self.folder} {trouble}.", f"Nothing has been changed. {advice}") from None
        except OSError as error:
            raise RefusalError(
                f"The lab at {self.folder} cannot be used: {error.strerror}.", "Choose another folder."
            ) from None


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.select(sa.column("version_num", sa.Text)).select_from(sa.table("alembic_version")))
