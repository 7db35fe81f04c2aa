"""The columns that a lab has met, and which of them still have no meaning."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.domain.catalogue import Catalogue
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.words import is_blank
from engine.importing.layout.unsettled_columns import suggested_meaning, weighty_meaning
from engine.importing.options import COLUMN_ANSWER, IGNORE, MET, SET_ASIDE, UNSETTLED, column_answer
from engine.store import audit, import_answers
from engine.store.changes import Change
from engine.store.met_columns import ReadFile, kept_rows, read_files

MOST_TEXTS_JUDGED = 200


@dataclass(frozen=True)
class MetColumn:
    label: str
    meaning: str  # a field, a marker, SET_ASIDE or UNSETTLED
    texts: Sequence[str] = ()  # of one that is unsettled, the commonest first
    suggestion: str = IGNORE


def _is_unsettled(label: str, file: ReadFile, said: Mapping[str, str]) -> bool:
    answer, meaning = said.get(column_answer(label, file.labels)), file.meanings.get(label, UNSETTLED)
    if answer is None:
        return label in file.meanings and meaning == UNSETTLED
    return answer == UNSETTLED and meaning in (UNSETTLED, SET_ASIDE)


def unsettled_files(connection: sa.Connection) -> list[tuple[ReadFile, list[str]]]:
    """List the imports that have unsettled columns, each with the labels of those."""
    said = import_answers.read_answers(connection)
    files = read_files(connection, containing="" if UNSETTLED in said.values() else f'"{UNSETTLED}"')
    found = ((file, [label for label in file.names if _is_unsettled(label, file, said)]) for file in files)
    return [(file, labels) for file, labels in found if labels]


def _kept_texts(connection: sa.Connection, files: Sequence[ReadFile]) -> dict[str, list[str]]:
    """List by label the texts that these imports kept as written, held or not, the commonest first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in kept_rows(connection, {file.key for file in files}, with_held=True):
        for label, text in row.cells.items():
            counts[label][text] += 1
    return {
        label: [text for text, _ in own.most_common(MOST_TEXTS_JUDGED) if not is_blank(text)]
        for label, own in counts.items()
    }


def meaning_in(file: ReadFile, label: str, vocabulary: Vocabulary) -> str:
    """Give what an import took a column for, or what its header says where that was not noted."""
    named = vocabulary.meaning(label)
    noted = {**file.layout.get("recognised", {}), **file.layout["roles"], **file.meanings}
    return str(noted.get(label, named.role if named else IGNORE) or SET_ASIDE)


def met_columns(connection: sa.Connection, catalogue: Catalogue) -> list[MetColumn]:
    """List each column once, in the order in which the lab met them, and then the tests that it has named."""
    said, vocabulary = import_answers.read_answers(connection), Vocabulary(catalogue, {})
    found: dict[str, MetColumn] = {}
    for file in (file for file in read_files(connection) if not file.layout.get("restates_the_lab")):
        for label in file.names:
            key = column_answer(label, file.labels)
            meaning = said.get(key, MET)
            found[key] = MetColumn(label, meaning_in(file, label, vocabulary) if meaning == MET else meaning)
    unsettled = unsettled_files(connection)
    texts = _kept_texts(connection, [file for file, _ in unsettled])
    for file, labels in unsettled:
        for label in labels:
            own = texts.get(label, [])
            suggestion = file.layout.get("suggestions", {}).get(label)
            suggestion = suggested_meaning(label, own, vocabulary, False) if suggestion is None else suggestion
            found[column_answer(label, file.labels)] = MetColumn(label, UNSETTLED, own, suggestion)
    for key in (key for key in said if key.startswith(COLUMN_ANSWER) and key not in found and said[key] != MET):
        found[key] = MetColumn(key.removeprefix(COLUMN_ANSWER), said[key])
    return list(found.values())


def set_aside_earlier_columns(change: Change, catalogue: Catalogue) -> None:
    """In an upgrade, spare a lab questions about the columns that it has met, but for any that look weighty."""
    connection, vocabulary = change.connection, Vocabulary(catalogue, {})
    files = [file for file in read_files(connection) if not file.meanings]
    texts, choices, asked = _kept_texts(connection, files), dict[str, str](), dict[str, None]()
    for file in files:
        kept_no_cells = "recognised" not in file.layout  # as 0.1.0 did not
        for label in (label for label in file.labels if label not in file.layout["roles"]):
            was_checked = file.layout.get("recognised", {}).get(label, "comment") != "comment"
            was_unread = not vocabulary.was_read_by_first_release(label) if kept_no_cells else bool(texts.get(label))
            key = column_answer(label, file.labels)
            if was_unread and not was_checked and weighty_meaning(label, texts.get(label, [])):
                choices[key], asked[label] = UNSETTLED, None
            choices.setdefault(key, MET)
    if choices:
        unless = f", but for {', '.join(asked)}, which must be settled" if asked else ""
        change.record(audit.Kind.SETTING, f"The columns that the lab has met are read as before{unless}")
        import_answers.remember(change, choices)
