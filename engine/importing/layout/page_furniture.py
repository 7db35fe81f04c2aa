"""Rows under a header that are no part of its table: the header again, a page's banner, or a second table."""

import re
from functools import partial

import numpy as np

from engine.core.columns import Ints, Mask, Objects, known, map_distinct
from engine.core.errors import RefusalError
from engine.core.formatting import quoted, spelling_key
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.known_words import has_word
from engine.importing.cell_parsers.numbers import read_result, says_no_result
from engine.importing.cell_parsers.words import is_blank
from engine.importing.layout.header_rows import is_data
from engine.importing.layout.sheets import Page
from engine.importing.readers.cells import Cell, cell_text

TIMES = ("sample_date", "date_of_birth", "age")
FEWEST_UNKNOWN_HEADERS = FEWEST_VALUES_OF_A_ROW = 3


def _is_no_time(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell[:1].isdigit()


def _may_be_a_header(names: set[str], is_a_time: bool, cell: Cell) -> bool:
    if not isinstance(cell, str) or cell[:1].isdigit() or cell[-2:].isdigit():  # most cells, without the slow part
        return False
    return has_word(cell) if is_a_time else spelling_key(cell) in names


def _vital_columns(page: Page) -> list[int]:
    return [
        column
        for column, meaning in enumerate(page.meanings)
        if meaning and (meaning.is_marker or meaning.role in ("result", *TIMES))
    ]


def _is_another_header(page: Page, row: int, vocabulary: Vocabulary) -> bool:
    """It has known names and no data. Or, in any language, it has other words wherever a date or a result belongs."""
    line, vital = page.sheet.cells[row], _vital_columns(page)
    texts = [cell_text(cell) for cell in line[known(line)]]
    if any(map(is_data, line[known(line)])) or any(says_no_result(text) or is_blank(text) for text in texts):
        return False
    is_all_words = len(set(texts)) == len(texts) >= FEWEST_UNKNOWN_HEADERS and bool(known(line[vital]).all())
    has_own_names = sum(vocabulary.meaning(text) is not None for text in texts) > 1
    return has_own_names or (
        is_all_words and len(vital) > 1 and len(texts) >= page.filled[page.header.rows].sum(1).max()
    )


def _means_the_same(page: Page, row: int, vocabulary: Vocabulary) -> bool:
    def identity(label: str) -> object:
        meaning = vocabulary.meaning(label)
        return vocabulary.identity(meaning) if meaning else spelling_key(label)

    header, line = (map(cell_text, page.sheet.cells[each]) for each in (page.header.rows[-1], row))
    return list(map(identity, header)) == list(map(identity, line))


def _second_table(page: Page, row: int) -> RefusalError:
    where = f" of {quoted(page.sheet.name)}" if page.sheet.name else ""
    return RefusalError(
        f"Row {row + 1}{where} starts a second table with different columns.", "Put each table on a sheet of its own."
    )


def refuse_results_above(page: Page) -> None:
    """The header that is best known may be a second one. The results above it must not pass for titles."""
    vital, width = _vital_columns(page), page.filled[page.header.rows[-1]].sum()
    for line in page.sheet.cells[: page.header.rows[0]] if page.has_results else ():
        cells = line[known(line)]
        values = [cell for cell in cells if looks_like_a_date(cell) or np.isfinite(read_result(cell, ".").value)]
        has_a_result = not all(map(looks_like_a_date, values))
        is_in_place = len(vital) > 1 and all(cell in values for cell in line[vital])
        is_as_full = len(values) >= max(FEWEST_VALUES_OF_A_ROW, len(vital) - 1) and 4 * len(cells) >= 3 * width
        if has_a_result and (is_in_place or (is_as_full and any(map(looks_like_a_date, values)))):
            raise _second_table(page, page.header.rows[0])


def find_headers(page: Page, rows: Ints, vocabulary: Vocabulary) -> Mask:
    """Find the rows that repeat the header, in any spelling. One that heads other columns is refused."""
    cells, repeats = page.sheet.cells, np.zeros(len(rows), dtype=bool)
    for row in page.header.rows:
        names = [spelling_key(cell_text(cell)) for cell in cells[row]]
        named = {column: meaning for column, meaning in enumerate(page.meanings) if meaning and names[column]}
        times = [column for column, meaning in named.items() if meaning.role in TIMES]
        alike = np.zeros(len(rows), dtype=bool)
        undated = np.flatnonzero(map_distinct(cells[rows, times[0]], _is_no_time, bool) if times else ~alike)
        for column in {*list(named)[:1], *times[:1]}:
            test = partial(_may_be_a_header, {names[each] for each in named}, column in times)
            alike[undated] |= map_distinct(cells[rows[undated], column], test, bool)
        for position in np.flatnonzero(alike & ~repeats).tolist():
            found = [spelling_key(cell_text(cell)) for cell in cells[rows[position]]]
            is_another = position + 1 < len(rows) and _is_another_header(page, rows[position], vocabulary)
            if found == names or (is_another and _means_the_same(page, rows[position], vocabulary)):
                repeats[position] = True
            elif len(set(found) & set(names) - {""}) > 1 or (is_another and len(page.header.rows) == 1):
                raise _second_table(page, rows[position])
    return repeats


def _masked(line: Objects) -> list[str]:
    """Give what stays the same when a line is printed on each page."""
    return [re.sub(r"\d+", "9", cell_text(cell)) for cell in line]


def find_banners(page: Page, rows: Ints) -> Mask:
    """Find the rows that repeat a title from above the header, but for their dates and page numbers."""
    cells, repeats = page.sheet.cells, np.zeros(len(rows), dtype=bool)
    results = [
        column for column, each in enumerate(page.meanings) if each and (each.is_marker or each.role == "result")
    ]
    for title in cells[: page.header.rows[0]][page.filled[: page.header.rows[0]].any(axis=1)]:
        if not any(np.isfinite(read_result(cell, ".").value) for cell in title[results]):
            first = int(np.argmax(known(title)))
            for position in np.flatnonzero(cells[rows, first] == title[first]).tolist():
                repeats[position] |= _masked(cells[rows[position]]) == _masked(title)
    return repeats
