"""Results that stand outside the table: in a title, a footer, or a sheet that is not read.

Each becomes a held row of the woman whom it names, and raises her alarm if it may be critical. On a sheet that is not
read, only one that may be critical does.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.columns import Mask, Objects, group_by, known, map_distinct, objects
from engine.core.formatting import plain_number, quoted, shortened
from engine.importing.advice import is_template_note, sheet_option
from engine.importing.cell_parsers.headers import Meaning, Vocabulary
from engine.importing.cell_parsers.known_words import has_word, plain_words
from engine.importing.cell_parsers.possible_levels import level_in_comment
from engine.importing.incoming import CAPTION, NEARBY, UNEXPLAINED
from engine.importing.layout.captions import Caption, is_plain_title, standing_words
from engine.importing.layout.sheets import Page
from engine.importing.layout.table import Table
from engine.importing.layout.unread_sheets import Critical, critical_results
from engine.importing.options import IGNORE, Customs, RowKey
from engine.importing.readers.cells import Cell, Fault, cell_text

MOST_CELLS_OF_A_LINE = 2  # a fuller one may be another woman's row, which must not be kept with hers
FEWEST_DIGITS_OF_AN_ID = 5  # a shorter number in a sentence is a level, a year or a count
_TOKEN = re.compile(r"\w+(?:[/-]\w+)*")
_OF_A_VISIT = ("patient_id", "name", "date_of_birth", "sample_date", "age")


def _shape(text: str) -> str:
    return re.sub(r"\d+", "9", text.casefold())


def line_text(cells: Objects) -> str:
    return " ".join(" ".join(map(cell_text, cells)).split())


class Mentions:
    """Tells which women a line of words speaks of."""

    def __init__(self, table: Table, meanings: Sequence[Meaning], is_data: Mask | bool = True) -> None:
        self._table, self._meanings, self._is_data = table, meanings, is_data
        self._roles = [meaning.role for meaning in meanings]

    def among(self, is_data: Mask) -> "Mentions":
        """Know only these rows' women. A note that runs into the column of names would otherwise be about itself."""
        return Mentions(self._table, self._meanings, is_data)

    def _last_rows(self, *roles: str) -> dict[str, int]:
        """Give the last row that has each text, as those columns give it between them."""
        if not (columns := [self._roles.index(role) for role in roles if role in self._roles]):
            return {}
        cells, id_column = self._table.cells, self._roles.index("patient_id")
        is_a_row = known(cells[:, id_column]) & (known(cells).sum(axis=1) > 1) & self._is_data
        rows = np.flatnonzero(is_a_row)
        parts = (map_distinct(cells[rows, column], cell_text) for column in columns)
        return dict(zip(map(" ".join, zip(*parts, strict=True)), rows.tolist(), strict=True))

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {
            her.casefold(): row
            for her, row in self._last_rows("patient_id").items()
            if any(map(str.isdigit, her)) and (not her.isdigit() or len(her) >= FEWEST_DIGITS_OF_AN_ID)
        }

    @cached_property
    def _by_name(self) -> dict[frozenset[str], int]:
        names = self._last_rows("name", "given_name", "family_name")
        return {words: row for name, row in names.items() if len(words := frozenset(plain_words(name).split())) > 1}

    @cached_property
    def _shapes(self) -> set[str]:
        """Digits alone may as well be a phone number, so only a shape with letters tells an ID."""
        return {_shape(her) for her in self._by_id if any(map(str.isalpha, her))}

    def rows_in(self, text: str) -> list[int]:
        """Give the last row of each of the table's women whose ID or name is in the text."""
        if "patient_id" not in self._roles:
            return []
        rows = [self._by_id[token] for token in _TOKEN.findall(text.casefold()) if token in self._by_id]
        words = plain_words(text).split()
        names = (frozenset(words[start : start + count]) for count in (2, 3) for start in range(len(words)))
        return list(dict.fromkeys(rows or [self._by_name[name] for name in names if name in self._by_name]))

    def strangers_in(self, text: str) -> list[str]:
        """List what is spelt like the table's IDs, and is none of them."""
        tokens = [token for token in _TOKEN.findall(text) if any(map(str.isdigit, token))]
        tokens = tokens if "patient_id" in self._roles else []
        return [token for token in tokens if _shape(token) in self._shapes and token.casefold() not in self._by_id]

    def without_ids(self, text: str) -> str:
        strangers = self.strangers_in(text)
        rest = _TOKEN.sub(lambda at: "" if at[0].casefold() in self._by_id or at[0] in strangers else at[0], text)
        return " ".join(rest.split()).strip(" :,-")


class _LabsWomen(Mentions):
    """Tells which of a lab's women a line speaks of. Each one's row is her place among `ids`."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.ids, self._names, self._roles = list(names), list(names.values()), ["patient_id"]

    def _last_rows(self, *roles: str) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.ids if "patient_id" in roles else self._names)}


class _Stray(NamedTuple):
    sheet: str
    row: int
    fields: dict[str, Cell]  # by role
    marker: str
    result: Fault


def _claim(text: str, mentions: Mentions, vocabulary: Vocabulary, critical: Critical) -> tuple[str, float]:
    """Give the marker that a line speaks of, and the level that it claims if that is critical."""
    marker = next((name for name in vocabulary.markers_in(text) if name in critical), next(iter(critical)))
    level = level_in_comment(mentions.without_ids(text), vocabulary.spellings_of(marker), any_number=False)
    return marker, level if level >= critical[marker] else 0.0


def _in_a_line(
    sheet: str, row: int, text: str, mentions: Mentions, vocabulary: Vocabulary, critical: Critical
) -> Iterator[_Stray]:
    """A line about one of the table's own women is a comment on her row instead."""
    if (strangers := mentions.strangers_in(text)) and not mentions.rows_in(text):
        marker, level = _claim(text, mentions, vocabulary, critical)
        if level:
            written = "above range" if level == math.inf else plain_number(level)
            cause = f"This line is no row of the table, and says “{shortened(text, 300)}”."
            yield _Stray(sheet, row, {"patient_id": strangers[0]}, marker, Fault(written, cause, spoils_row=True))


def _under_its_header(page: Page, vocabulary: Vocabulary, critical: Critical) -> Iterator[_Stray]:
    roles = [(each.role, each.visit) if each else None for each in page.meanings]
    cause = f"The sheet {quoted(page.sheet.name)} is not read. Import it with {sheet_option()}, or dismiss this row."
    found: dict[int, _Stray] = {}
    for marker, level in critical.items():
        for row, column in np.argwhere(critical_results(page, vocabulary, marker, level)).tolist():
            line, visit = page.sheet.cells[row], (roles[column] or ("", None))[1]
            fields = {
                role: line[roles.index((role, number))]
                for role in _OF_A_VISIT
                for number in (None, visit)
                if (role, number) in roles
            }
            if not {"patient_id", "name"}.isdisjoint(fields):  # or it is a table of controls or of totals
                result = Fault(cell_text(line[column]), cause, spoils_row=True)
                found.setdefault(row, _Stray(page.sheet.name, row + 1, fields, marker, result))
    yield from found.values()


def _lines_of(page: Page) -> Iterator[tuple[int, str]]:
    for row in np.flatnonzero(page.filled.any(axis=1)).tolist():
        yield row + 1, line_text(page.sheet.cells[row])


def _as_cells(stray: _Stray, roles: Sequence[str]) -> list[Cell] | None:
    by_result = "test" in roles and "result" in roles
    result: dict[str, Cell] = (
        {"test": stray.marker, "result": stray.result} if by_result else {stray.marker: stray.result}
    )
    if not result.keys() <= set(roles):
        return None
    fields = stray.fields | result
    return [fields.get(role, "") if roles.index(role) == place else "" for place, role in enumerate(roles)]


def _with_rows(table: Table, added: list[tuple[RowKey, list[Cell]]], are_visits: bool) -> Table:
    """Each takes the place of its line, if the table has that."""
    if not added:
        return table
    is_kept, strays = np.ones(len(table), dtype=bool), [key for key, _ in added]
    for sheet, row in strays:
        if sheet in table.letters:
            is_kept &= (table.rows != row) | (table.sheets != sheet)
    sheets = np.concatenate([table.sheets[is_kept], objects(sheet for sheet, _ in strays)])
    rows = np.concatenate([table.rows[is_kept], [row for _, row in strays]])
    order = np.lexsort((rows, group_by(sheets)))
    return replace(
        table,
        cells=np.vstack([table.cells[is_kept], np.array([cells for _, cells in added], dtype=object)])[order],
        sheets=sheets[order],
        rows=rows[order],
        has_visits=np.append(table.has_visits[is_kept], np.full(len(strays), are_visits))[order],
        letters=table.letters | {sheet: [""] * len(table.labels) for sheet, _ in strays if sheet not in table.letters},
        strays={*table.strays, *strays},
    )


def _short_lines(table: Table, meanings: Sequence[Meaning]) -> Iterator[tuple[str, int, str]]:
    results = [place for place, each in enumerate(meanings) if each.is_marker or each.role == "result"]
    rows = np.flatnonzero(~known(table.cells[:, results[0]])) if results else np.arange(0)
    for row in rows[known(table.cells[rows]).sum(axis=1) <= MOST_CELLS_OF_A_LINE].tolist():
        if not known(table.cells[row, results]).any():
            yield *table.key(row), line_text(table.cells[row])


def _label_of(page: Page, vocabulary: Vocabulary) -> str:
    return f"Sheet: {standing_words(page.sheet.name, vocabulary.spellings) or page.sheet.name}"


def _with_absent_women(
    table: Table, pages: list[Page], mentions: Mentions, roles: list[str], customs: Customs, vocabulary: Vocabulary
) -> Table:
    """Add a row, as of a list, for each woman of the lab who is named on these sheets and is not in the table."""
    pages = [
        page
        for page in pages
        if not page.sheet.hidden and customs.meaning_of(_label_of(page, vocabulary), ()) != IGNORE
    ]
    if not pages or "patient_id" not in roles:
        return table
    lab, place = _LabsWomen(customs.women()), roles.index("patient_id")
    present, added, said = set(map(cell_text, table.cells[:, place])), [], []
    for page in pages:
        for row, text in _lines_of(page):
            for her in (lab.ids[each] for each in lab.rows_in(text) if lab.ids[each] not in present):
                cells: list[Cell] = [her if index == place else "" for index in range(len(roles))]
                added.append(((page.sheet.name, row), cells))
                words = lab.without_ids(mentions.without_ids(text)) or text
                said.append(Caption(UNEXPLAINED, _label_of(page, vocabulary), words, page.sheet.name, row, row))
    return _with_rows(replace(table, captions=[*table.captions, *said]), added, are_visits=False)


def _said_on(page: Page, table: Table, mentions: Mentions, vocabulary: Vocabulary) -> Iterator[Caption]:
    """A line that names a marker is weighed like a comment. What the others are is for a person to say."""
    for _, text in _lines_of(page):
        for sheet, row in map(table.key, mentions.rows_in(text)):
            kind = NEARBY if vocabulary.markers_in(text) else UNEXPLAINED
            yield Caption(kind, _label_of(page, vocabulary), mentions.without_ids(text) or text, sheet, row, row)


def _said_of_all(page: Page, table: Table, mentions: Mentions, vocabulary: Vocabulary) -> Iterator[Caption]:
    """A sheet that has words about none of the table's women may speak of any. Its sentences are heard as a title is.

    Those words may be about other women, so they are not what is kept with each row.
    """
    lines = [(row, text) for row, text in _lines_of(page) if has_word(text) and not is_template_note(text)]
    lines = [(row, text) for row, text in lines if not is_plain_title(standing_words(text, vocabulary.spellings))]
    of_nobody = [(row, text) for row, text in lines if not mentions.rows_in(text)]
    is_only_a_header = len(lines) > 1 and of_nobody == lines[:1] and page.filled[lines[0][0] - 1].sum() > 1
    if page.sheet.hidden or not of_nobody or is_only_a_header:
        return
    name = standing_words(page.sheet.name, vocabulary.spellings) or page.sheet.name
    sentences = [text for row, text in of_nobody if page.filled[row - 1].sum() == 1 and not mentions.strangers_in(text)]
    for sheet in table.letters:
        rows = sheet, 0, int(table.rows.max())
        yield Caption(UNEXPLAINED, f"Unread sheet: {name}", "Look at it", *rows)
        if sentences:
            yield Caption(
                CAPTION, f"The sheet {name}", standing_words(" ".join(sentences), vocabulary.spellings), *rows
            )


def with_stray_results(
    table: Table, meanings: Sequence[Meaning], vocabulary: Vocabulary, critical: Critical, customs: Customs
) -> Table:
    """Add a held row for each such result, and give the table's women what the other sheets say of them."""
    if table.is_extract or not critical:
        return table
    mentions, roles = Mentions(table, meanings), [meaning.role for meaning in meanings]
    of_words = [page for page in table.unread_pages if not page.has_results]
    lines = [*table.titles, *_short_lines(table, meanings)]
    any_level = dict.fromkeys(critical, 0.0)
    strays = [stray for line in lines for stray in _in_a_line(*line, mentions, vocabulary, any_level)]
    unread = [(page.sheet.name, row, text) for page in of_words for row, text in _lines_of(page)]
    strays += [stray for line in unread for stray in _in_a_line(*line, mentions, vocabulary, critical)]
    strays += [stray for page in table.unread_pages for stray in _under_its_header(page, vocabulary, critical)]
    said = [caption for page in of_words for caption in _said_on(page, table, mentions, vocabulary)]
    of_nobody = [page for page in table.unread_pages if not (page.has_results and "patient_id" in page.roles)]
    said += [caption for page in of_nobody for caption in _said_of_all(page, table, mentions, vocabulary)]
    table = replace(table, captions=[*table.captions, *said])
    rows = {(stray.sheet, stray.row): cells for stray in strays if (cells := _as_cells(stray, roles))}
    return _with_absent_women(
        _with_rows(table, list(rows.items()), are_visits=True), of_words, mentions, roles, customs, vocabulary
    )
