"""Open a lab's database, bring it up to date, and give out readings of it and changes to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.folders import LAB_BACKUPS, LAB_DATABASE, close_lab_folder
from engine.core.progress import Progress, silent
from engine.store import audit, backups, schema
from engine.store.backend import Backend, Replacement, SoleUse
from engine.store.changes import Change
from engine.store.damage import RESTORE_ADVICE
from engine.store.permissions import Actor, Permission
from engine.store.revisions import STORED_REVISION, check_revision, migrate, revision_of
from engine.store.settings import keep_pseudonym_key, read_backup_key
from engine.store.sqlite import SqliteFile


class Database:
    """Nothing is created until the first change, so a refused import leaves no lab behind."""

    def __init__(
        self, backend: Backend | None, folder: Path, actor: Actor, finish_upgrade: Callable[[Change, str], None]
    ) -> None:
        """`folder` takes the backups and, with no `backend`, holds the database.

        `finish_upgrade` is given the former revision, in the migration's transaction.
        """
        self.backend: Backend = backend or SqliteFile(folder / LAB_DATABASE)
        self.folder, self.actor, self._finish_upgrade = folder, actor, finish_upgrade
        self.precondition: Callable[[sa.Connection], None] = lambda connection: None  # of each change, in its turn

    @property
    def may_keep_open_copies(self) -> bool:
        """Whether an unencrypted backup may lie in `folder`, as it may where the lab itself does."""
        return isinstance(self.backend, SqliteFile)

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
                    self.refuse_if_overtaken(connection.scalar(STORED_REVISION))
                    yield connection
                    return
        self.refuse_if_lost()
        with self.backend.scratch_copy() as connection:
            schema.metadata.create_all(connection)
            yield connection

    @contextmanager
    def reading_about(self, patient_id: str) -> Iterator[sa.Connection]:
        """As `reading`, for questions about one woman alone. Other women's rows, and her PDFs, may be missing."""
        with self.reading() as connection, self.backend.narrowed(connection, patient_id) as hers:
            yield hers

    @contextmanager
    def _upgraded_copy(self) -> Iterator[sa.Connection]:
        """An older lab that may not be written can still be read, and under today's rules."""
        with self.backend.scratch_copy() as connection:
            if (revision := revision_of(connection)) and revision != schema.REVISION:
                self._upgrade(connection, revision, "in a copy that is not kept")
            yield connection

    @contextmanager
    def reading_snapshot(self, snapshot: Path) -> Iterator[sa.Connection]:
        """Read an unpacked backup as it would be once restored, and leave it as it is."""
        file = SqliteFile(snapshot)
        with file.explained(), file.connect() as connection:
            if (revision := revision_of(connection)) is None or revision == schema.REVISION:
                yield connection
                return
            with file.migrating(connection):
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
                if (revision := revision_of(connection)) is None:
                    self.backend.make_tables(connection)
                else:
                    self.refuse_if_overtaken(revision)
                if not trust_clock:
                    audit.refuse_if_clock_is_wrong(connection)
                self.precondition(connection)
                change = Change(connection, self.actor, permission, reason)
                yield change
                if keep:
                    if revision is None:
                        keep_pseudonym_key(change)
                    change.seal()
                    self.backend.commit(connection)

    @contextmanager
    def replacing(
        self,
        sole_use: SoleUse,
        snapshot: Path,
        permission: Permission,
        kind: audit.Kind,
        summary: str,
        progress: Progress,
    ) -> Iterator[Change]:
        """Put a snapshot, upgraded if need be, in the lab's place. The block may add to that change."""
        self.actor.require(permission)
        incoming = Database(SqliteFile(snapshot), self.folder, self.actor, self._finish_upgrade)
        with incoming.backend.explained(), incoming.backend.connect() as connection:
            incoming._bring_up_to_date(connection, back_up=self.may_keep_open_copies)
        record = Replacement(self.actor, permission, kind, summary)
        with sole_use.replacing(snapshot, record, progress) as (connection, key):
            change = Change(connection, self.actor, permission, key=key, seal_from=key)
            yield change
            change.seal()

    def refuse_if_overtaken(self, revision: str | None) -> None:
        """A newer version may have upgraded the lab while this one waited for it."""
        if revision != schema.REVISION:
            check_revision(revision, f"The lab at {self.backend.place}")

    def refuse_if_absent(self) -> None:
        self.refuse_if_lost()
        if not self.exists:
            advice = "Check the folder" if isinstance(self.backend, SqliteFile) else "Check the address"
            raise RefusalError(f"There is no lab at {self.backend.place}.", f"{advice}, or import a file to start one.")

    def refuse_if_lost(self) -> None:
        """Refuse to take a lost database for a new lab: women would be scored without their history."""
        is_local = isinstance(self.backend, SqliteFile)
        if is_local and not self.exists and any((self.folder / LAB_BACKUPS).glob(f"*{backups.SUFFIX}")):
            raise RefusalError(
                f"The lab at {self.folder} has backups, but its database is missing or empty.",
                f"{RESTORE_ADVICE} To start afresh, move that folder away.",
            )

    def _bring_up_to_date(self, connection: sa.Connection, back_up: bool = True) -> bool:
        """Back an older lab up, and migrate it in one transaction. False if the database is still empty."""
        revision = revision_of(connection)
        if revision == schema.REVISION:
            return True
        if revision is None and not sa.inspect(connection).get_table_names():
            return False
        check_revision(revision, f"The lab at {self.backend.place}")
        self.backend.refuse_unless_upgradable(connection)
        if Permission.UPGRADE not in self.actor.permissions:
            raise RefusalError(
                f"The lab at {self.backend.place} was last used by an older version of OvScreen.",
                "Only a manager can upgrade it, by opening it with this version. Nothing has been changed.",
            )
        if not isinstance(self.backend, SqliteFile):
            self._upgrade_by_way_of_a_snapshot()
            return True
        with self.backend.migrating(connection) as unmigrated:
            if revision and not back_up:
                self._upgrade(connection, revision, "on its way to the server")
            elif revision and revision_of(connection) == revision:  # or another copy of OvScreen has just done it
                backup = backups.automatic_path(self.folder, f"before-upgrade-from-{revision}")
                with backups.backing_up_meanwhile(unmigrated, self.folder, backup):
                    self._upgrade(connection, revision, f"after the backup {backup.name}")
                # On Windows, release 0.1.0 could leave a lab open to all. One that colleagues use must stay open.
                if audit.accounts(connection) == {self.actor.account}:
                    close_lab_folder(self.folder)
            connection.commit()
        return True

    def _upgrade_by_way_of_a_snapshot(self) -> None:
        """Migrations are written once, for SQLite. A server is given their outcome, as it is given a backup."""
        self.backend.create()
        with self.backend.sole_use() as sole_use, backups.scratch_database(self.folder) as scratch:
            with sole_use.reading() as connection:
                if (revision := revision_of(connection)) == schema.REVISION:  # another manager has just done it
                    return
                key = read_backup_key(connection)
            sole_use.snapshot(scratch, silent)
            backup = backups.automatic_path(self.folder, f"before-upgrade-from-{revision}")
            backups.write_backup(SqliteFile(scratch), self.folder, backup, key or "")
            summary = f"Put the lab of format {schema.REVISION} in place on its server, after the backup {backup.name}"
            with self.replacing(sole_use, scratch, Permission.UPGRADE, audit.Kind.SAFE_KEEPING, summary, silent):
                pass

    def _upgrade(self, connection: sa.Connection, revision: str, how: str) -> None:
        migrate(connection)
        change = Change(connection, self.actor, Permission.UPGRADE)
        change.record(audit.Kind.SAFE_KEEPING, f"Upgraded the lab from format {revision} to {schema.REVISION}, {how}")
        self._finish_upgrade(change, revision)
        keep_pseudonym_key(change)
        change.seal()
