"""The answers to the import's questions that a lab remembers. Undoing an import forgets those given with it."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from engine.core.columns import objects
from engine.store.arrays import among, insert
from engine.store.changes import Change
from engine.store.schema import answers

_STANDS = answers.c.retired_by.is_(None)


def read_answers(connection: sa.Connection) -> dict[str, str]:
    query = sa.select(*answers.c["question", "choice"]).where(_STANDS).order_by(answers.c.id)
    return {row.question: row.choice for row in connection.execute(query)}


def forget(change: Change, questions: Iterable[str]) -> None:
    for condition in among(answers.c.question, questions):
        change.connection.execute(answers.update().where(condition, _STANDS).values(retired_by=change.key))


def remember(change: Change, choices: Mapping[str, str]) -> None:
    forget(change, choices)
    columns = {"added_by": change.key, "question": objects(choices), "choice": objects(choices.values())}
    insert(change.connection, answers, len(choices), columns)
