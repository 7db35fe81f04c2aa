"""What a kind of database must do for the store. Nothing outside a back end knows which kind it is."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import sqlalchemy as sa

from engine.core.progress import Progress
from engine.store.audit import Kind
from engine.store.permissions import Actor, Permission


class Snapshots(Protocol):
    def snapshot(self, path: Path, progress: Progress) -> None:
        """Write one consistent state of the lab to `path`, as the SQLite file that a backup holds."""


class Replacement(NamedTuple):
    """The audit record of putting a snapshot in a lab's place."""

    actor: Actor
    permission: Permission
    kind: Kind
    summary: str


class SoleUse(Snapshots, Protocol):
    """Sole use of a lab: nobody else can change it meanwhile."""

    @property
    def is_damaged(self) -> bool: ...

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Read the lab as it is, whatever its format."""

    def set_aside(self, path: Path) -> None:
        """Keep a damaged lab at `path`, byte for byte."""

    def replacing(
        self, snapshot: Path, record: Replacement, progress: Progress
    ) -> AbstractContextManager[tuple[sa.Connection, int]]:
        """Put a snapshot in today's format in the lab's place, with what the block writes: all of it, or none.

        The block is given the key of the record, and must seal it.
        """


class Unmigrated(Protocol):
    """A lab as it was before a migration that is under way. Another thread may read it until that commits."""

    def is_sound(self) -> bool: ...

    def chunks(self) -> Iterator[bytes]:
        """Yield the bytes of a snapshot."""


class Backend(Snapshots, Protocol):
    error: type[Exception]  # the base of its driver's

    @property
    def place(self) -> str:
        """Its folder or its address, for a message."""

    @property
    def exists(self) -> bool: ...

    def create(self) -> None:
        """Make an empty, private database, unless there is one."""

    def make_tables(self, connection: sa.Connection) -> None:
        """Give an empty database today's tables."""

    def connect(self) -> AbstractContextManager[sa.Connection]:
        """Give a connection on which `backend_of` finds this back end."""

    def scratch_copy(self) -> AbstractContextManager[sa.Connection]:
        """Give a connection to a copy of the lab that is thrown away. It is empty if the lab does not exist."""

    def begin_reading(self, connection: sa.Connection) -> None:
        """Start a transaction that sees one state of the lab."""

    def narrowed(self, connection: sa.Connection, patient_id: str) -> AbstractContextManager[sa.Connection]:
        """Give the quickest way to go on with a reading that asks only about this woman."""

    def begin_writing(self, connection: sa.Connection) -> None:
        """Start a transaction, once no other is writing."""

    def commit(self, connection: sa.Connection) -> None: ...

    def sole_use(self) -> AbstractContextManager[SoleUse]: ...

    def sending_letters(self) -> AbstractContextManager[None]:
        """Wait for whoever else is sending letters, and keep others waiting. Any other work goes on meanwhile."""

    def time(self, connection: sa.Connection) -> dt.datetime | None:
        """Give the time by the database's own clock, if it has one."""

    def explained(self) -> AbstractContextManager[None]:
        """Turn a failure of the database or its disk into a refusal."""

    def refuse_unless_upgradable(self, connection: sa.Connection) -> None:
        """Refuse if the database itself needs a change that this account may not make, and say who may."""

    def is_read_only(self, error: Exception) -> bool: ...

    def is_sound(self, connection: sa.Connection) -> bool:
        """Check the database's own structure."""

    def check_rights(self) -> None:
        """Refuse if it lets in the wrong people. That is no damage, and no restore is called for."""

    def has_missing_rows(self, connection: sa.Connection) -> bool:
        """Say whether any row names another that is not there."""

    def insert_rows(
        self, connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Sequence[tuple[Any, ...]]
    ) -> None:
        """Insert many rows quickly, storing NaN as NULL. `names` are in the table's order."""


def backend_of(connection: sa.Connection) -> Backend:
    return cast(Backend, connection.info["backend"])
