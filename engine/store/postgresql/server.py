"""A signed-in account's connections to a shared lab."""

import datetime as dt
import sys
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import psycopg
import sqlalchemy as sa
from psycopg.abc import Buffer
from psycopg.types.numeric import FloatDumper

from engine.core.errors import ConnectionLostError, InDoubtError, RefusalError, SignInError
from engine.core.progress import Progress
from engine.domain.audit_records import Position
from engine.store import schema
from engine.store.arrays import new_keys
from engine.store.backend import Replacement
from engine.store.permissions import Actor, Role
from engine.store.positions import has_position, latest_position
from engine.store.postgresql import failures, functions, rights, transfer
from engine.store.postgresql.address import Address
from engine.store.postgresql.extract import Extracts
from engine.store.postgresql.layout import is_counted

WAIT_SECONDS = 30  # for someone else's change to end
RETURN_SECONDS = 20  # for a server that went away during a commit to say what became of it
CONNECTIONS_KEPT = 3
FIRST_LOCK = 1333154659  # release 0.2.0 takes turns on this, as does whoever starts a lab
# Only a lab with today's functions has `take_turn`. It may come by them while this waits.
_TAKE_TURN = f"""
DO $$ BEGIN
    IF to_regclass('ovscreen.turns') IS NULL THEN
        PERFORM pg_advisory_xact_lock({FIRST_LOCK});
        IF NOT EXISTS (
            SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = 'ovscreen' AND relname = 'turns'
        ) THEN
            RETURN;
        END IF;
    END IF;
    PERFORM ovscreen.take_turn();
END $$
"""
# Either end notices within half a minute that the other has gone, so a pulled cable does not hold everyone up.
# Windows always sends ten probes, whatever it is asked.
_KEEP_ALIVE = {"keepalives_idle": 10, "keepalives_interval": 2, "keepalives_count": 10, "tcp_user_timeout": 25_000}
_SESSION = {
    **{name if name.startswith("tcp_") else f"tcp_{name}": value for name, value in _KEEP_ALIVE.items()},
    "search_path": "public",
    "synchronous_commit": "on",  # what is confirmed is on the disk
    "extra_float_digits": 1,  # a seal needs every digit
    "jit": "off",
    "idle_in_transaction_session_timeout": "30min",  # a program that has frozen does not hold the lab for ever
}
_UNGUARDED = """
SELECT EXISTS (
    SELECT FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname = ANY (:tables) AND (
        NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = pg_class.oid AND tgname = 'guard_added')
        OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = pg_class.oid AND tgenabled = 'D')
        OR EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND NOT indisvalid)
    )
)
"""


class _FloatAsInSqlite(FloatDumper):
    """NaN is NULL, and zero has no sign, so that a row has one seal in either kind of database."""

    def dump(self, obj: Any) -> Buffer | None:
        return None if obj != obj else repr(float(obj) + 0.0).encode()


def open_connection(address: Address, password: str) -> psycopg.Connection[Any]:
    """Sign in. With no password, libpq looks for one in its usual places."""
    session = _SESSION | {"lock_timeout": round(1000 * WAIT_SECONDS)}
    settings: dict[str, Any] = address.settings() | _KEEP_ALIVE
    settings |= {"application_name": "OvScreen", "client_encoding": "UTF8", "password": password or None}
    try:
        # Transactions are begun by hand, as in SQLite, so that each starts in one round trip. A statement is
        # prepared only when asked: a general plan is a bad one for “the rows since this change”.
        connection = psycopg.connect(autocommit=True, prepare_threshold=sys.maxsize, **settings)
    except psycopg.OperationalError as error:
        raise failures.refusal_to_connect(error, address) from None
    try:  # not as options at start-up, which a pooler refuses
        connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in session.items()).encode())
    except psycopg.Error as error:
        connection.close()
        raise failures.refusal_for(error, address) or failures.lost(address) from None
    connection.adapters.register_dumper(float, _FloatAsInSqlite)
    connection.adapters.register_dumper(np.float64, _FloatAsInSqlite)
    return connection


class _Credentials:
    """Kept in memory alone, to connect again after a loss."""

    def __init__(self, address: Address, password: str) -> None:
        self.address, self.password = address, password

    def connect(self) -> psycopg.Connection[Any]:
        return open_connection(self.address, self.password)


class Server:
    error: type[Exception] = psycopg.Error

    def __init__(self, address: Address, password: str = "") -> None:
        self.address, self._credentials, self._is_known_to_exist = address, _Credentials(address, password), False
        self.uses_password = True  # the server need not ask for one, with a client certificate or Kerberos
        self._extracts = Extracts()
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=self._credentials.connect,
            pool_size=CONNECTIONS_KEPT,
            max_overflow=-1,  # a signer's threads read while her change waits for them
            pool_pre_ping=True,  # which is how it recovers from a lost connection
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        weakref.finalize(self, self._engine.dispose)

    def close(self) -> None:
        self._engine.dispose()

    @property
    def password(self) -> str:
        return self._credentials.password

    @property
    def place(self) -> str:
        return str(self.address)

    @property
    def exists(self) -> bool:
        if not self._is_known_to_exist:
            with self.explained(), self.connect() as connection:
                self._is_known_to_exist = transfer.has_lab(connection)
        return self._is_known_to_exist

    def actor(self) -> Actor:
        """Ask the server who is signed in, and in which role. Whoever starts a lab will own it."""
        role_query = "ovscreen.my_role()::text" if self.exists else f"'{Role.MANAGER}'"
        with self.explained(), self.connect() as connection:
            account, role = connection.execute(sa.text(f"SELECT session_user, {role_query}")).one()
            self.uses_password = transfer.driver_of(connection).pgconn.used_password
        if role is None:
            raise SignInError(f"{account} is not one of the people of the lab at {self.address}.", "Ask a manager.")
        return Actor.in_role(account, Role(role))

    def check_password(self, password: str) -> None:
        """Have the server check it, by signing in afresh. It is then the one used to connect again."""
        if not password or "\0" in password:  # libpq would look for one elsewhere
            raise SignInError("Enter your password.", needs_password=True)
        open_connection(self.address, password).close()
        self._credentials.password = password

    def create(self) -> None:
        """The database is the IT department's to make."""
        self.address.make_folder()

    def make_tables(self, connection: sa.Connection) -> None:
        transfer.start_lab(connection)

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        with self._engine.connect() as connection:
            connection.info["backend"] = self
            yield connection

    @contextmanager
    def scratch_copy(self) -> Iterator[sa.Connection]:
        """A shared lab is never read as it would be after an upgrade, so this is needed only where there is none."""
        with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
            yield connection

    def begin_reading(self, connection: sa.Connection) -> None:
        # The lock comes before the snapshot, so a reading waits for a restore and then sees all of it.
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK audit IN ACCESS SHARE MODE")

    def narrowed(self, connection: sa.Connection, patient_id: str) -> AbstractContextManager[sa.Connection]:
        return self._extracts.of(connection, patient_id) if self.exists else nullcontext(connection)

    def begin_writing(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_TAKE_TURN}")

    def commit(self, connection: sa.Connection) -> None:
        """If the answer is lost, ask what happened: to repeat a change that was stored would double it."""
        position = latest_position(connection)
        try:
            with self.explained():
                connection.commit()
        except ConnectionLostError:
            deadline = time.monotonic() + RETURN_SECONDS
            while (is_stored := self._has_stored(position)) is None and time.monotonic() < deadline:
                time.sleep(0.25)
            if is_stored is None:
                raise InDoubtError(
                    f"The lab's server, {self.address.host}, went away while it was storing this change.",
                    "It has stored all of it or none. When it is back, look before you make the change again.",
                ) from None
            if not is_stored:
                raise

    def _has_stored(self, position: Position) -> bool | None:
        with suppress(RefusalError), self.explained(), self.connect() as connection:
            self.begin_writing(connection)  # so that the lost transaction has ended, one way or the other
            return transfer.has_lab(connection) and has_position(connection, position)
        return None

    def snapshot(self, path: Path, progress: Progress) -> None:
        with self.connect() as connection:
            self.begin_reading(connection)
            transfer.write_snapshot(connection, path, progress)

    @contextmanager
    def sole_use(self) -> Iterator["_SoleUseOfServer"]:
        with self.connect() as connection:
            self.begin_writing(connection)
            self.refuse_unless_upgradable(connection)
            yield _SoleUseOfServer(self, connection)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            if isinstance(cause, psycopg.Error) and (refusal := failures.refusal_for(cause, self.address)):
                raise refusal from None
            raise
        except OSError as error:
            raise RefusalError(f"{self.address.folder} cannot be used: {error.strerror}.", "Check the disk.") from None

    @contextmanager
    def sending_letters(self) -> Iterator[None]:
        """The lock is a connection's of its own, so the server lets it go however that ends."""
        with closing(self._credentials.connect()) as lock:
            with self.explained():
                lock.execute("SET idle_in_transaction_session_timeout = 0; BEGIN; SELECT ovscreen.take_turn('letters')")
            yield

    def time(self, connection: sa.Connection) -> dt.datetime:
        return cast(dt.datetime, connection.scalar(sa.text("SELECT clock_timestamp()")))

    def refuse_unless_upgradable(self, connection: sa.Connection) -> None:
        if transfer.has_lab(connection):
            functions.refuse_unless_renewable(transfer.driver_of(connection), self.place)

    def is_read_only(self, error: Exception) -> bool:
        return False

    def is_sound(self, connection: sa.Connection) -> bool:
        """The server looks after its own files. This finds whether its owner has taken off any of the lab's guards."""
        return not connection.scalar(sa.text(_UNGUARDED), {"tables": list(schema.metadata.tables)})

    def check_rights(self) -> None:
        if self.exists:
            with self.explained(), self.connect() as connection:
                rights.refuse_if_wrong(transfer.driver_of(connection))

    def has_missing_rows(self, connection: sa.Connection) -> bool:
        def is_broken(key: sa.ForeignKey) -> bool:
            named = key.column.table.alias().c[key.column.name]
            orphans = sa.exists().where(key.parent.is_not(None), ~sa.exists().where(named == key.parent))
            return bool(connection.scalar(sa.select(orphans)))

        return any(is_broken(key) for table in schema.metadata.tables.values() for key in table.foreign_keys)

    def insert_rows(
        self, connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Sequence[tuple[Any, ...]]
    ) -> None:
        if is_counted(table) and "id" not in names and len(rows) > 1:  # the table's default asks once for each row
            keys = new_keys(connection, table, len(rows)).tolist()
            names, rows = ["id", *names], [(key, *row) for key, row in zip(keys, rows, strict=True)]
        transfer.copy_in(connection, table.name, names, rows)


class _SoleUseOfServer:
    """Nobody else can change the lab. They go on reading it until it is replaced."""

    is_damaged = False

    def __init__(self, server: Server, connection: sa.Connection) -> None:
        self._server, self._connection = server, connection

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)

    def snapshot(self, path: Path, progress: Progress) -> None:
        transfer.write_snapshot(self._connection, path, progress)

    def set_aside(self, path: Path) -> None:
        raise NotImplementedError("A damaged server is for its administrator to recover")

    @contextmanager
    def replacing(self, snapshot: Path, record: Replacement, progress: Progress) -> Iterator[tuple[sa.Connection, int]]:
        transfer.replace_lab(self._connection, snapshot, record, progress)
        yield self._connection, latest_position(self._connection).key
        self._server.commit(self._connection)
