"""Move a whole lab between a server and a snapshot, which is the SQLite file that a backup holds."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from psycopg import sql
from psycopg.types.json import Jsonb

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.domain.protocol import Category
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.store import audit, schema
from engine.store.backend import Replacement
from engine.store.postgresql import functions, rights
from engine.store.postgresql.layout import VERSION, layout, tables
from engine.store.revisions import check_revision, migrate, revision_of
from engine.store.sqlite import SqliteFile
from engine.triage.standing import Standing

ROWS_AT_A_TIME = 1000  # of reports, that is 40 MB
OLDEST_SERVER = 15
_FITNESS = """
SELECT current_setting('server_version_num')::int / 10000, pg_encoding_to_char(encoding), pg_has_role(datdba, 'USAGE'),
    EXISTS (
        SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname !~ '^(pg_|information_schema$)' AND relkind IN ('r', 'p')
    )
FROM pg_database WHERE datname = current_database()
"""


def driver_of(connection: sa.Connection) -> psycopg.Connection[Any]:
    return cast("psycopg.Connection[Any]", connection.connection.driver_connection)


def has_lab(connection: sa.Connection) -> bool:
    return connection.scalar(sa.text("SELECT to_regclass('ovscreen.layout')")) is not None


def refuse_unless_empty(connection: sa.Connection) -> None:
    """Refuse a database in which a lab cannot be started."""
    driver = driver_of(connection)
    version, encoding, is_owner, has_tables = connection.execute(sa.text(_FITNESS)).one()
    name, account = driver.info.dbname, driver.info.user
    if has_tables:
        what = "a lab" if has_lab(connection) else "another program's tables"
        raise RefusalError(f"The database {name} holds {what} already.", "Ask your IT department for an empty one.")
    if version < OLDEST_SERVER:
        raise RefusalError(f"The server runs PostgreSQL {version}, and a lab needs {OLDEST_SERVER} or later.")
    if encoding != "UTF8":
        raise RefusalError(
            f"The database {name} is in {encoding}, which cannot hold every name.", "Make it with ENCODING 'UTF8'."
        )
    if not is_owner:
        raise RefusalError(
            f"The account {account} does not own the database {name}.",
            "Only its owner can start a lab there. Use that account, or have your IT department change the owner.",
        )
    rights.refuse_unless_schema_is_owned(driver)


def copy_in(connection: sa.Connection, table: str, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    columns = sql.SQL(", ").join(map(sql.Identifier, names))
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table), columns)
    with driver_of(connection).cursor() as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(row)


def _clear_tables(
    connection: sa.Connection, shared: int, brought: list[dict[str, Any]], own_record: Mapping[str, Any] | None
) -> None:
    driver = driver_of(connection)
    if has_lab(connection):
        functions.renew(driver)
    else:
        refuse_unless_empty(connection)
        functions.install(driver)
    arguments = (Jsonb(layout()), shared, Jsonb(brought), own_record and Jsonb(own_record))
    driver.execute("SELECT ovscreen.clear_tables(%s, %s, %s, %s)", arguments)


def _guard_tables(connection: sa.Connection) -> None:
    codes = [code.value for code in (Standing.SEVERE, Category.SEVERE, SignOff.ISSUED, Need.SCAN)]
    driver_of(connection).execute("SELECT ovscreen.guard_tables(%s, %s, %s, %s)", codes)


def start_lab(connection: sa.Connection) -> None:
    """Make a lab's tables, with nothing in them."""
    _clear_tables(connection, 0, [], None)
    connection.execute(VERSION.insert().values(version_num=schema.REVISION))
    _guard_tables(connection)


def _select_all(table: str, names: Sequence[str]) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*map(sa.column, names)).select_from(sa.table(table))


def replace_lab(connection: sa.Connection, snapshot: Path, record: Replacement, progress: Progress) -> None:
    """Put a snapshot in today's format in the lab's place, keeping the lab's audit trail and its people."""
    summary = audit.storable(record.summary)
    own_record = {
        "kind": record.kind,
        "permission": record.permission,
        "summary": summary,
        "at": audit.now().isoformat(),
    }
    is_new = not has_lab(connection)
    ours = set() if is_new else set(connection.scalars(sa.select(schema.audit.c.seal)))
    with SqliteFile(snapshot).connect() as source:
        trail = source.execute(sa.select(schema.audit).order_by(schema.audit.c.id)).all()
        shared = max((row.id for row in trail if row.seal in ours), default=0)
        _clear_tables(connection, shared, [row._asdict() for row in trail if row.id > shared], own_record)
        copied = [table for table in tables() if table is not schema.audit and (is_new or table is not schema.people)]
        for done, table in enumerate(copied):
            names = table.columns.keys()
            with source.execute(_select_all(table.name, names)) as result:
                while rows := result.cursor.fetchmany(ROWS_AT_A_TIME * (1 if table is schema.report_files else 20)):
                    progress("Copying the lab to its server", done / len(copied))
                    copy_in(connection, table.name, names, rows)
    progress("Indexing the lab", 1.0)
    _guard_tables(connection)


def write_snapshot(connection: sa.Connection, path: Path, progress: Progress) -> None:
    """Write the lab as this transaction sees it to an empty file, in the format that it has."""
    revision = revision_of(connection)
    check_revision(revision, "The shared lab")
    with SqliteFile(path).connect() as target:
        target.exec_driver_sql("PRAGMA synchronous = OFF")  # it is scratch, and need not outlast a power cut
        target.exec_driver_sql("BEGIN")
        migrate(target, revision)
        about = sa.inspect(target)
        shapes = {name: [column["name"] for column in about.get_columns(name)] for name in about.get_table_names()}
        target.commit()
    del shapes[VERSION.name]
    with closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA synchronous = OFF")
        file.execute("PRAGMA cache_size = -200000")
        for done, (name, names) in enumerate(shapes.items()):
            insert = f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(names))})'
            with connection.execute(_select_all(name, names).execution_options(yield_per=ROWS_AT_A_TIME)) as result:
                for rows in result.partitions():
                    progress("Copying the lab", done / len(shapes))
                    file.executemany(insert, map(tuple, rows))
        file.commit()
