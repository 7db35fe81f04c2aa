"""What the link does between messages: it tries again what a change to the lab may have settled, and purges."""

import datetime as dt
from contextlib import closing, suppress

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.domain.audit_records import Position
from engine.domain.logged_messages import THE_LINK, WAITING, State
from engine.service.imports.held_rows import review_held_rows
from engine.service.imports.storing import commit_import
from engine.service.lab import Lab
from engine.service.link.reading import MOST_READ_TOGETHER, read_messages
from engine.store import audit, messages, register, schema
from engine.store.messages import LogWriter
from engine.store.positions import latest_position, since

TESTS_KEPT = dt.timedelta(days=28)
_MAY_UNDO_A_DIAGNOSIS = (audit.Kind.OUTCOME, audit.Kind.PATHWAY, audit.Kind.AMENDMENT, audit.Kind.UNDO)


def _latest(connection: sa.Connection, table: sa.Table) -> int:
    return connection.scalar(sa.select(sa.func.max(table.c.id))) or 0


class Upkeep:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._register, self._answers = lab, (-1, -1, -1), -1
        self._position = Position()

    def _read_again(self, state: State, keys: list[int]) -> None:
        for start in range(0, len(keys), MOST_READ_TOGETHER):
            left = keys[start : start + MOST_READ_TOGETHER]
            while left:
                left = read_messages(self._lab, state, left)

    def _review_held_rows(self) -> None:
        """An answer that was given for one message's row holds for the others that waited for it."""
        for seen in review_held_rows(self._lab, of_file=THE_LINK):
            with suppress(RefusalError):  # a person is at work on it, or must be
                commit_import(self._lab, seen, silent, is_the_links=True)

    def _filed_of_changed_women(self, connection: sa.Connection) -> list[int]:
        """Her diagnosis may have been taken back."""
        changed = since(connection, self._position, _MAY_UNDO_A_DIAGNOSIS)
        hers = messages.about(connection, register.with_keys(connection, changed.women).key_of) if changed.women else []
        return sorted(each.key for each in hers if each.state == State.FILED)

    def catch_up(self) -> None:
        with self._lab.database.reading() as connection:
            tables = (schema.identifiers, schema.settings, schema.answers)
            identifiers, settings, answers = (_latest(connection, table) for table in tables)
            old_tests = messages.keys_with_content(connection, State.TEST, audit.now() - TESTS_KEPT)
            again, position = {State.FILED: self._filed_of_changed_women(connection)}, latest_position(connection)
            merge = max(messages.keys_with_content(connection, State.MERGE), default=0)
            if (identifiers, settings, merge) != self._register:  # a stranger may have been enrolled, or two IDs merged
                again |= {state: messages.keys_with_content(connection, state) for state in WAITING}
        for state, keys in again.items():
            self._read_again(state, keys)
        if answers != self._answers:
            self._review_held_rows()
        self._register, self._answers, self._position = (identifiers, settings, merge), answers, position
        if old_tests:
            with closing(LogWriter(self._lab.database)) as writer, writer.writing() as connection:
                messages.purge(connection, old_tests)
