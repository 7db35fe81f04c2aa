"""Give columns their meanings, or set them aside, after their rows have been stored."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, spelling_key
from engine.core.progress import Progress
from engine.importing.cell_parsers.fields import FIELDS
from engine.importing.options import COLUMN_ANSWER, IGNORE, SET_ASIDE, UNSETTLED, ImportOptions, column_answer
from engine.importing.tally import RowTally
from engine.pathway.worklist import Worklist
from engine.service.imports.known_columns import MetColumn, met_columns
from engine.service.imports.reading import role_named
from engine.service.imports.storing import apply_meanings
from engine.service.lab import Lab
from engine.store import audit, import_answers
from engine.store.met_columns import read_files
from engine.store.permissions import Permission
from engine.store.settings import change_settings, read_settings

__all__ = ["SET_ASIDE", "UNSETTLED", "MetColumn"]


@dataclass(frozen=True)
class Settled:
    tallies: list[RowTally]  # of the stored rows that were read again
    flagged: Worklist


def columns_of(lab: Lab) -> list[MetColumn]:
    with lab.database.reading() as connection:
        return met_columns(connection, lab.scorer(connection).catalogue)


def unsettled_columns(lab: Lab) -> list[MetColumn]:
    return [column for column in columns_of(lab) if column.meaning == UNSETTLED]


def _keys_of(name: str, meaning: str, met: Mapping[str, str]) -> list[str]:
    """Find the columns that a typed name means. `met` has their labels by key. A test may be named in advance."""
    keys = [key for key, label in met.items() if column_answer(label) == column_answer(name)]
    keys = keys or [key for key, label in met.items() if spelling_key(label) == spelling_key(name)]
    if keys or meaning not in (*FIELDS, SET_ASIDE, UNSETTLED):
        return keys or [column_answer(name)]
    raise RefusalError(f"The lab has met no column {quoted(name)}.", "See ovscreen columns.")


def settle_columns(
    lab: Lab, given: Mapping[str, str], progress: Progress, options: ImportOptions | None = None
) -> Settled:
    """Remember a meaning for each column, and apply it to the cells that are stored. All is done, or nothing.

    A meaning is a field, a marker, SET_ASIDE or UNSETTLED. `options` answer any question about those cells.
    """
    with lab.database.changing(Permission.IMPORT) as change:
        connection = change.connection
        catalogue = lab.scorer(connection).catalogue
        met = {
            key: key.removeprefix(COLUMN_ANSWER)
            for key in import_answers.read_answers(connection)
            if COLUMN_ANSWER in key
        }
        met |= {column_answer(label, file.labels): label for file in read_files(connection) for label in file.names}
        choices, told = dict[str, str](), []
        for name, typed in given.items():
            is_no_role = typed.casefold() in (IGNORE, SET_ASIDE, UNSETTLED)
            meaning = (typed.casefold() or SET_ASIDE) if is_no_role else role_named(typed, catalogue)
            choices |= dict.fromkeys(_keys_of(name, meaning, met), meaning)
            told.append(f"{quoted(name)} is {meaning}")
        change.record(audit.Kind.SETTING, f"Columns: {listed(told, len(told))}")
        # What the lab chose for a whole set of headers would otherwise outrank this.
        names = {column_answer(met.get(key, "")) for key in choices}
        mappings = {
            headers: {label: role for label, role in roles.items() if column_answer(label) not in names}
            for headers, roles in read_settings(connection).mappings.items()
        }
        change_settings(change, mappings=mappings)
        return Settled(*apply_meanings(change, lab, choices, options or ImportOptions(), progress))
