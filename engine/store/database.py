"""Open a lab's database, bring it up to date, and give out readings of it and changes to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.folders import LAB_BACKUPS
from engine.store import audit, backups, schema
from engine.store.backend import Backend
from engine.store.changes import Change
from engine.store.damage import RESTORE_ADVICE
from engine.store.permissions import Actor, Permission
from engine.store.settings import keep_pseudonym_key

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent / "migrations"


class Database:
    """Nothing is created until the first change, so a refused import leaves no lab behind."""

    def __init__(
        self, backend: Backend, folder: Path, actor: Actor, finish_upgrade: Callable[[Change, str], None]
    ) -> None:
        """`folder` takes the backups. `finish_upgrade` is given the former revision, in the migration's transaction."""
        self.backend, self.folder, self.actor, self._finish_upgrade = backend, folder, actor, finish_upgrade

    def through(self, backend: Backend) -> "Database":
        """Treat another database, such as an unpacked backup, as this lab."""
        return Database(backend, self.folder, self.actor, self._finish_upgrade)

    @property
    def exists(self) -> bool:
        return self.backend.exists

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Give one consistent view of the lab."""
        if self.exists:
            with self.backend.explained(), self.backend.connect() as connection:
                try:
                    has_tables = self._bring_up_to_date(connection)
                except (sa.exc.DBAPIError, OSError) as error:
                    if not self.backend.is_read_only(error):
                        raise
                    connection.rollback()
                    with self._upgraded_copy() as copy:
                        yield copy
                    return
                if has_tables:
                    self.backend.begin_reading(connection)
                    yield connection
                    return
        self.refuse_if_lost()
        with self.backend.scratch_copy() as connection:
            schema.metadata.create_all(connection)
            yield connection

    @contextmanager
    def _upgraded_copy(self) -> Iterator[sa.Connection]:
        """An older lab that may not be written can still be read, and under today's rules."""
        with self.backend.scratch_copy() as connection:
            if (revision := revision_of(connection)) and revision != schema.REVISION:
                self._upgrade(connection, revision, "in a copy that is not kept")
            yield connection

    @contextmanager
    def changing(
        self, permission: Permission, reason: str = "", *, keep: bool = True, trust_clock: bool = False
    ) -> Iterator[Change]:
        """Give a unit of work: all of it is stored and sealed, or none. Without `keep`, it is only tried."""
        self.actor.require(permission)
        self.refuse_if_lost()
        with self.backend.explained():
            self.backend.create()
            with self.backend.connect() as connection:
                self._bring_up_to_date(connection)
                self.backend.begin_writing(connection)
                if is_new := revision_of(connection) is None:
                    _migrate(connection)
                if not trust_clock:
                    audit.refuse_if_clock_is_behind(connection)
                change = Change(connection, self.actor, permission, reason)
                yield change
                if keep:
                    if is_new:
                        keep_pseudonym_key(change)
                    change.seal()
                    connection.commit()

    def refuse_if_lost(self) -> None:
        """Refuse to take a lost database for a new lab: women would be scored without their history."""
        if not self.exists and any((self.folder / LAB_BACKUPS).glob(f"*{backups.SUFFIX}")):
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
        self.actor.require(Permission.UPGRADE)
        with self.backend.migrating(connection) as unmigrated:
            if revision and revision_of(connection) == revision:  # or another copy of OvScreen has just done it
                backup = backups.automatic_path(self.folder, f"before-upgrade-from-{revision}")
                with backups.backing_up_meanwhile(unmigrated, self.folder, backup):
                    self._upgrade(connection, revision, f"after the backup {backup.name}")
            connection.commit()
        return True

    def _upgrade(self, connection: sa.Connection, revision: str, how: str) -> None:
        _migrate(connection)
        change = Change(connection, self.actor, Permission.UPGRADE)
        change.record(audit.Kind.SAFE_KEEPING, f"Upgraded the lab from format {revision} to {schema.REVISION}, {how}")
        self._finish_upgrade(change, revision)
        keep_pseudonym_key(change)
        change.seal()


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.select(sa.column("version_num", sa.Text)).select_from(sa.table("alembic_version")))


def _config(connection: sa.Connection | None = None) -> "Config":
    from alembic.config import Config  # imported only here and below: it is slow to load, and seldom needed

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _migrate(connection: sa.Connection) -> None:
    from alembic import command

    command.upgrade(_config(connection), schema.REVISION)


def check_revision(revision: str | None, what: str) -> None:
    """Refuse a database that is another program's, or a newer version's."""
    from alembic.script import ScriptDirectory

    if revision is None:
        raise RefusalError(f"{what} holds another program's database.", "Nothing has been changed.")
    if revision not in {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}:
        raise RefusalError(
            f"{what} was last used by a newer version of OvScreen.", "Install that version. Nothing has been changed."
        )
