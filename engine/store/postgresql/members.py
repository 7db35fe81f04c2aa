"""The people of a shared lab. The server checks who asks, and audits it (resources/server/members.sql)."""

from dataclasses import dataclass

import sqlalchemy as sa
from psycopg import sql

from engine.store import audit
from engine.store.permissions import Role
from engine.store.postgresql.transfer import driver_of

_MEMBERS = """
SELECT account, coalesce(name, ''), role::text, account = ovscreen.owner()
FROM (SELECT account, role FROM ovscreen.members UNION SELECT ovscreen.owner(), 'manager') AS everyone
LEFT JOIN people USING (account) ORDER BY lower(account)
"""


@dataclass(frozen=True)
class Member:
    account: str
    name: str  # under which she signs, once she has given one
    role: Role
    is_owner: bool  # of the database: the IT department's account, which cannot be changed or removed here


def read_members(connection: sa.Connection) -> list[Member]:
    rows = connection.execute(sa.text(_MEMBERS))
    return [Member(account, name, Role(role), is_owner) for account, name, role, is_owner in rows]


def has_account(connection: sa.Connection, account: str) -> bool:
    return bool(
        connection.scalar(sa.text("SELECT count(*) FROM pg_roles WHERE rolname::text = :name"), {"name": account})
    )


def _verifier(connection: sa.Connection, account: str, password: str) -> str:
    """The password itself is never sent, so it cannot reach the server's log."""
    return driver_of(connection).pgconn.encrypt_password(password.encode(), account.encode(), b"scram-sha-256").decode()


def _call(connection: sa.Connection, function: str, *arguments: str | None) -> None:
    given = (*arguments, audit.now().isoformat())
    places = sql.SQL(", ").join(sql.Placeholder() * len(given))
    driver_of(connection).execute(sql.SQL("SELECT ovscreen.{}({})").format(sql.Identifier(function), places), given)


def add(connection: sa.Connection, account: str, role: Role, password: str) -> None:
    _call(connection, "add_member", account, role.value, _verifier(connection, account, password) if password else None)


def set_role(connection: sa.Connection, account: str, role: Role) -> None:
    _call(connection, "set_role", account, role.value)


def remove(connection: sa.Connection, account: str) -> None:
    _call(connection, "remove_member", account)


def reset_password(connection: sa.Connection, account: str, password: str) -> None:
    _call(connection, "reset_password", account, _verifier(connection, account, password))


def set_own_password(connection: sa.Connection, account: str, password: str) -> None:
    statement = sql.SQL("ALTER ROLE SESSION_USER PASSWORD {}").format(_verifier(connection, account, password))
    driver_of(connection).execute(statement)
