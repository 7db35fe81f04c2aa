"""What the link does between messages: it tries again what a change to the lab may have settled, and purges."""

import datetime as dt
from contextlib import closing, suppress

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.domain.logged_messages import THE_LINK, WAITING, State
from engine.service.imports.held_rows import review_held_rows
from engine.service.imports.storing import commit_import
from engine.service.lab import Lab
from engine.service.link.reading import MOST_READ_TOGETHER, read_messages
from engine.store import audit, messages
from engine.store.messages import LogWriter
from engine.store.positions import latest_keys

TESTS_KEPT = dt.timedelta(days=28)


class Upkeep:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._register, self._answers = lab, (-1, -1, -1), -1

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

    def catch_up(self) -> None:
        with self._lab.database.reading() as connection:
            identifiers, settings, answers = latest_keys(connection)
            old_tests = messages.keys_with_content(connection, State.TEST, audit.now() - TESTS_KEPT)
            merge, again = max(messages.keys_with_content(connection, State.MERGE), default=0), {}
            if (identifiers, settings, merge) != self._register:  # a stranger may have been enrolled, or two IDs merged
                again = {state: messages.keys_with_content(connection, state) for state in WAITING}
        for state, keys in again.items():
            self._read_again(state, keys)
        if answers != self._answers:
            self._review_held_rows()
        self._register, self._answers = (identifiers, settings, merge), answers
        if old_tests:
            with closing(LogWriter(self._lab.database)) as writer, writer.writing() as connection:
                messages.purge(connection, old_tests)
