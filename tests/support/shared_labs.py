"""Labs on a real PostgreSQL, which the first test that needs it starts.

`team` is a shared lab with an account for each role, named after it: `team.url("clerk")`, `team.lab("clerk")`,
`team.service("scientist")`, `team.sql("clerk", statement)`. Every password is `PASSWORD`, which is also in PGPASSWORD.
`empty_database` is a `Team` whose database has no lab yet, for `OWNER` to share one into.
"""

import itertools
import os
import tempfile
from contextlib import closing, contextmanager

import pytest

from engine.service.sharing.signing_in import sign_in
from engine.store.permissions import Role
from support.service import Service
from throwaway_server import OLDEST, ThrowawayServer, find_programs

OWNER, PASSWORD, TEMPLATE = "it", "seven brave otters", "team_template"
QUICK = {"fsync": "off", "full_page_writes": "off", "autovacuum": "off"}
QUICK |= {"max_connections": "250"}  # a command that is run in this process keeps its own until they are collected
_numbers = itertools.count(1)


class Team:
    def __init__(self, server, database):
        self.server, self.database, self._labs = server, database, []

    def url(self, account=OWNER):
        return self.server.url(account, self.database)

    def lab(self, account=OWNER):
        self._labs.append(sign_in(self.url(account), PASSWORD))
        return self._labs[-1]

    def service(self, account=OWNER):
        return Service.of(self.lab(account))

    def connect(self, account):
        import psycopg

        return psycopg.connect(self.url(account), password=PASSWORD)

    def sql(self, account, statements):
        """Run them as psql would, in one transaction, and give the last one's rows."""
        with self.connect(account) as connection:
            cursor = connection.execute(statements)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else None

    def close(self):
        for lab in self._labs:
            lab.close()


@contextmanager
def running_server(settings=QUICK):
    """With the owner's account."""
    if not (programs := find_programs()):
        reason = f"PostgreSQL {OLDEST} or later is not installed (on Debian: sudo apt-get install postgresql)"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with ThrowawayServer(programs, settings) as server:
        server.make_owner(OWNER, PASSWORD)
        yield server


def make_team(server, database):
    """Start a lab with nothing in it but its people."""
    from engine.service.sharing.people import add_person

    server.make_database(database, OWNER)
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVSCREEN_HOME", home)
        with closing(Team(server, database)) as team:
            lab = team.lab()
            lab.change()
            for role in Role:
                add_person(lab, role.value, role, PASSWORD)
    return team


@contextmanager
def new_database(server, template="template0"):
    name = f"lab_{next(_numbers)}"
    server.make_database(name, OWNER, template)
    if template == TEMPLATE:  # a copy does not take its template's grants on the database itself
        server.as_superuser(
            f"REVOKE ALL ON DATABASE {name} FROM PUBLIC; GRANT CONNECT ON DATABASE {name} TO {', '.join(Role)}"
        )
    with closing(Team(server, name)) as team:
        yield team
    server.as_superuser(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgresql():
    with running_server() as server:
        make_team(server, TEMPLATE)
        yield server


@pytest.fixture
def empty_database(postgresql, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    with new_database(postgresql) as team:
        yield team


@pytest.fixture
def team(postgresql, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    with new_database(postgresql, TEMPLATE) as team:
        yield team
