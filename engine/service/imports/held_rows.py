"""Correct, dismiss or answer for the rows that a lab holds back, without their file or a window."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from engine.core.columns import objects
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, spelling_key
from engine.core.outputs import Column
from engine.core.people import People
from engine.core.progress import silent
from engine.importing.saved_rows import SavedRow
from engine.service.imports.reading import Preview, Table
from engine.service.imports.storing import preview_import, reopen_held_rows
from engine.service.lab import Lab
from engine.store import entries_and_results


def held_rows(lab: Lab) -> list[SavedRow]:
    with lab.database.reading() as connection:
        return entries_and_results.held_rows(connection)


def held_table(rows: Sequence[SavedRow], people: People) -> dict[str, Column]:
    return {
        "number": objects(str(row.key) for row in rows),
        "patient_id": objects(row.patient_id for row in rows),
        "file": objects(row.file_name for row in rows),
        "cell": objects(row.cell for row in rows),
        "cause": objects(people.reworded(row.cause) for row in rows),
    }


def _label(table: Table, column: str) -> str:
    for label in sorted(table.labels, key=lambda label: label != column):
        if spelling_key(label) == spelling_key(column):
            return label
    raise RefusalError(
        f"{table.name} has no column {quoted(column)}.", f"It has {listed(list(map(quoted, table.labels)), 30)}."
    )


def review_held_rows(
    lab: Lab,
    keys: Sequence[int] = (),
    corrections: Mapping[str, str] | None = None,
    answers: Mapping[str, str] | None = None,
    accept_changes: bool = False,
    why_dismissed: str = "",
    of_file: str = "",
) -> Iterator[Preview]:
    """Read each file's held rows again. Those with these `keys` get the `corrections` or, with none, are dismissed.

    Each preview is made only when it is asked for, so that the one before can first be stored.
    """
    waiting = [row for row in held_rows(lab) if of_file in ("", row.file_name)]
    if absent := sorted(set(keys) - {row.key for row in waiting}):
        raise RefusalError(f"No row numbered {absent[0]} is held back.", "See ovscreen held list.")
    for _, group in groupby(waiting, lambda row: row.file_hash):
        rows = list(group)
        chosen = frozenset((row.sheet, row.row) for row in rows if row.key in keys)
        if keys and not chosen:
            continue
        upload = reopen_held_rows(rows)
        table, options = upload.content, upload.options
        assert isinstance(table, Table)
        options = replace(
            options,
            fixes={
                (row, _label(table, column)): text for row in chosen for column, text in (corrections or {}).items()
            },
            dismissed=frozenset() if corrections else chosen,
            why_dismissed=dict.fromkeys(chosen, why_dismissed),
            answers={**options.answers, **(answers or {})},
            accept_changes=accept_changes or options.accept_changes,
        )
        yield preview_import(lab, upload, options, silent)
