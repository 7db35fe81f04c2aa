"""Work that is the same in every test is done once. A test that starts another process still does all of it."""

import gc
import re
import sqlite3
from contextlib import closing, suppress
from functools import lru_cache

import pytest
import sqlalchemy as sa
import typer.main

from engine.service.upkeep import backing_up
from engine.store import backups, schema
from engine.store.postgresql import transfer
from engine.store.revisions import migrate
from engine.store.sqlite import SqliteFile


@lru_cache
def _statements(revision):
    """What the real migrations leave in an empty database."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as memory:
        with sa.create_engine("sqlite://", creator=lambda: memory, poolclass=sa.StaticPool).begin() as connection:
            migrate(connection, revision)
        return [statement for statement in memory.iterdump() if statement not in ("BEGIN TRANSACTION;", "COMMIT;")]


def _make_tables(connection, revision=schema.REVISION):
    for statement in _statements(revision):
        connection.exec_driver_sql(statement)


def _without_flushing(open_file):
    """No test cuts the power, so none need wait for the disk."""

    def opened(self):
        connection = open_file(self)
        with suppress(sqlite3.Error):  # a damaged or locked lab must fail where it otherwise would
            connection.execute("PRAGMA synchronous = OFF")
        return connection

    return opened


@pytest.fixture(scope="session", autouse=True)
def done_once():
    gc.set_threshold(50_000)  # as the program does
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SqliteFile, "open", _without_flushing(SqliteFile.open))
        patch.setattr(SqliteFile, "make_tables", staticmethod(_make_tables))
        patch.setattr(transfer, "migrate", _make_tables)
        patch.setattr(typer.main, "get_command", lru_cache(maxsize=4)(typer.main.get_command))
        patch.setattr(backups, "QUICK_ROWS", 10**9)  # no process is left running unless a test asks for one
        patch.setattr(backups, "QUICK_REPORTS", 10**9)
        yield


@pytest.fixture(scope="module", autouse=True)
def survivors_are_not_searched_again():
    """Otherwise each full collection goes through every library and every earlier test's leftovers."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def only_tests_of_safe_keeping_check_each_backup(request, monkeypatch):
    """Every command backs a small lab up, and checking that copy takes as long as the command."""
    if not re.search("back|damag|restor|keep|check|upgrad|format|week|seal|stateful|shar", request.node.nodeid):
        monkeypatch.setattr(backing_up, "check_snapshot", lambda *_: None)
        if request.path.parent.name in ("importing", "link"):
            monkeypatch.setattr(backing_up, "back_up_daily", lambda *_: None)
