"""Find which rows are spoken of by a line of words among them, or by a row that only poses as another test."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from engine.core.columns import Ints, Mask, Objects, distinct, group_by, known, map_distinct, previous_row
from engine.importing.cell_parsers.known_words import has_word, is_one_of, listed_phrases, mentions, plain_words
from engine.importing.cell_parsers.numbers import read_dilution_factor, read_result, says_no_result
from engine.importing.cell_parsers.other_tests import speaks_of_the_sample
from engine.importing.cell_parsers.words import is_a_stand_in, is_blank
from engine.importing.incoming import CAPTION, HEADING, NEARBY, NOWHERE, OUT_OF_PLACE, UNEXPLAINED
from engine.importing.layout.captions import Caption, question_about, standing_words, with_its_question
from engine.importing.layout.grid import Grid
from engine.importing.layout.stray_results import MOST_CELLS_OF_A_LINE, Mentions, line_text
from engine.importing.readers.cells import Cell, cell_text
from engine.importing.values.footnotes_and_totals import MOST_PAGES, find_bare_results, is_a_label
from engine.importing.values.result_cells import ResultCells

_PAGE = re.compile(r"\b(?:page|seite|p[aá]gina) \d", re.I)
_FOOTNOTE_MARK = re.compile(r"[*†‡!]+")


def words_in_row(grid: Grid, row: int) -> str:
    return line_text(grid.cells[row])


def _is_furniture(text: str, names: tuple[str, ...]) -> bool:
    """Tell a page number, a total or a count of rows. "Current patients" is none, as it ends the heading before it."""
    words = standing_words(text, names)
    is_a_count = words != text and is_one_of(words, "counted_things")
    return is_a_count or bool(listed_phrases("furniture_words").match(plain_words(words)) or _PAGE.search(text))


def _opens_a_line(cell: Cell) -> bool:
    """Tell a label, or the start of a footnote or a sentence whose commas have spread it over several cells."""
    words = cell_text(cell).split()
    is_a_clause = len(words) > 1 and (bool(_FOOTNOTE_MARK.match(words[0])) or words[-1].islower())
    return is_a_label(cell) or is_a_clause


def _rows_marked(grid: Grid, rows: Ints, mark: str) -> list[int]:
    has_mark = map_distinct(grid.cells[rows].ravel(), lambda cell: mark in cell_text(cell), bool)
    return list(grid.table.rows[rows[has_mark.reshape(len(rows), -1).any(axis=1)]].tolist())


def _for_the_women_named(grid: Grid, text: str, women: Mentions) -> list[Caption]:
    keys, words = map(grid.table.key, women.rows_in(text)), women.without_ids(text)
    return [Caption(NEARBY, "A line about her", words, sheet, row, row) for sheet, row in keys]


def captions_of_titles(grid: Grid, women: Mentions, names: tuple[str, ...]) -> Iterator[Caption]:
    """A title speaks of its whole sheet, unless it names some woman. `names` are the markers'."""
    table = grid.table
    for sheet, row, text in table.titles:
        if hers := _for_the_women_named(grid, text, women):
            yield from hers
        if has_word(words := standing_words(text, names)) and (sheet, row) not in table.strays:
            title = Caption(CAPTION, "The title", words, sheet, 0, int(table.rows.max()))
            yield from [title] if hers else with_its_question(title)


def _is_a_level_or_factor(text: str, ids: Objects) -> bool:
    """Tell a line such as ">5000" or "1:100" from an ID that heads a block.

    `ids` has one for each of the sheet's rows.
    """
    if text.isdecimal() and text in ids:
        return False
    return bool(np.isfinite(read_result(text, ".").value) or read_dilution_factor(text) > 1)


def _pages_and_counts(texts: dict[int, str], data: Ints) -> set[int]:
    """Find the lines whose bare number counts the rows or the pages. Any other may be the rest of a broken result."""
    numbers = {row: float(text) for row, text in texts.items() if text.isdecimal()}
    counts = {row for row, number in numbers.items() if number == len(data) and not data[0] < row < data[-1]}
    pages = {row: number for row, number in numbers.items() if number < MOST_PAGES and row not in counts}
    if len(pages) == 1:
        are_pages = all(number == 1 and row > data[-1] for row, number in pages.items())
    else:
        are_pages = all(later == earlier + 1 for earlier, later in pairwise(pages.values()))
    return counts | set(pages if are_pages else ())


def _lines_among(grid: Grid, notes: Ints, data: Ints) -> dict[int, str]:
    """Give the text of each of a sheet's `notes` that says something."""
    if not len(data):
        return {}
    ids = map_distinct(grid.cells[data, grid.slots[0].fields["patient_id"]], cell_text)
    is_a_line = map_distinct(grid.cells[notes, 0], _opens_a_line, bool)
    notes = notes[is_a_line | (known(grid.cells[notes]).sum(axis=1) <= MOST_CELLS_OF_A_LINE)]
    texts = {row: words_in_row(grid, row) for row in notes.tolist()}
    idle = _pages_and_counts(texts, data)
    return {
        row: text
        for row, text in texts.items()
        if has_word(text) or (row not in idle and _is_a_level_or_factor(text, ids))
    }


def _last_of_her_rows(grid: Grid, above: Ints) -> Ints:
    """Give the last of these rows and, where each has one test, those of the same sample that lead up to it."""
    fields, count = grid.slots[0].fields, 1
    if "test" in fields:
        columns = [fields[role] for role in ("patient_id", "sample_date", "age", "sample_id") if role in fields]
        while count < len(above) and (grid.cells[above[-count - 1], columns] == grid.cells[above[-1], columns]).all():
            count += 1
    return above[-count:]


def captions_of_notes(grid: Grid, is_note: Mask, women: Mentions, names: tuple[str, ...]) -> Iterator[Caption]:
    """A line may head the rows beneath it, or carry on the one above. A footer speaks of its whole sheet."""
    table = grid.table
    is_data = np.bincount(grid.row[~is_note], minlength=len(table)) > 0
    women = women.among(is_data)
    for sheet in dict.fromkeys(table.sheets[~is_data]):
        data, notes = (np.flatnonzero((table.sheets == sheet) & each) for each in (is_data, ~is_data))
        lines = _lines_among(grid, notes, data)
        headings = np.array([row for row, text in lines.items() if not _is_furniture(text, names)], dtype=int)
        # Where even the first rows have a heading, a later line in its column is as likely to be the next one.
        in_the_margin = headings[known(grid.cells[headings, 0])]
        has_sections = bool(lines) and bool((in_the_margin < data[0]).any())
        for row, text in lines.items():
            if hers_by_name := _for_the_women_named(grid, text, women):
                yield from hers_by_name
                continue
            above, below = np.split(data, [np.searchsorted(data, row)])
            is_furniture, words = row not in headings, standing_words(text, names) if has_word(text) else text
            mark = None if len(below) else _FOOTNOTE_MARK.match(text)
            if mark and not text.endswith(mark[0]) and (marked := _rows_marked(grid, data, mark[0])):
                yield from (Caption(NEARBY, "A footnote", text, sheet, each, each) for each in marked)
                continue
            follows_a_row = len(above) and table.rows[row] - table.rows[above[-1]] == row - above[-1]
            if follows_a_row and not is_furniture:
                sample = table.rows[_last_of_her_rows(grid, above)].tolist()
                yield Caption(NEARBY, "The line beneath", text, sheet, sample[0], sample[-1])
            elif len(below) and table.has_visits[row] and not is_furniture:
                hers = int(table.rows[below[0]])
                yield Caption(NEARBY, "The line above", text, sheet, hers, hers)
            if not len(below):
                footer = Caption(CAPTION, "The footer", words, sheet, 0, int(table.rows[row]))
                yield from with_its_question(footer)
                continue
            later = headings[headings > below[0]]
            last = int(table.rows[later[0] if len(later) else below[-1]])
            kind = CAPTION if is_furniture or table.has_visits[row] else HEADING
            heading = Caption(kind, "A heading", words, sheet, int(table.rows[row]), last)
            yield heading
            if follows_a_row and not is_furniture and not (has_sections and row in in_the_margin):
                # It may be her comment, or head the rows beneath, or close those above. So may the next such line.
                heading = heading._replace(first=0, last=int(table.rows[data[-1]]))
            yield from question_about(heading)


def captions_of_nameless_rows(grid: Grid, found: ResultCells, ids: Objects, is_note: Mask) -> Iterator[Caption]:
    """A result in a row with no ID may be a second one of the woman above, unless it has another woman's details."""
    has_result = ~is_note & ((np.bincount(found.entry, minlength=len(grid)) > 0) | find_bare_results(grid, ids))
    is_nameless = has_result & ~known(ids)
    if not is_nameless.any():
        return
    above = previous_row(distinct(grid.table.sheets[grid.row])[0], known(ids) & has_result)
    for role in filter(grid.has, ("name", "family_name", "national_id", "date_of_birth")):
        cells = grid.field(role)
        is_nameless &= map_distinct(cells, is_a_stand_in, bool) | (cells == cells[above])
    for entry in np.unique(above[is_nameless & (above >= 0)]).tolist():
        sheet, row = grid.table.key(grid.row[entry])
        yield Caption(OUT_OF_PLACE, "The row beneath", "It has a result and no ID, and may be hers", sheet, row, row)


def _is_unknown_and_has_no_number(test: str, result: str, is_an_assay: bool) -> bool:
    """With no result, its name may be all that it says, unless it `is_an_assay` whose result is still to come."""
    if is_blank(result):
        names = ("other_tests", "comment_headers", "spoilt_headers", "gene_words", "dilution_words")
        return not (is_an_assay or mentions(test, *names))
    is_plain = says_no_result(result) or is_one_of(result, "no", "unticked", "no_comment", "undiluted", "usual_indices")
    return not (is_plain or np.isfinite(read_result(result, ".").value) or mentions(test, "other_tests"))


def _assays(grid: Grid, others: Ints, tests: Objects, results: Objects) -> set[Cell]:
    """Find the tests that have a unit or a result somewhere in the file."""
    columns = np.array([slot.results[0].unit_column if slot.results else NOWHERE for slot in grid.slots])
    columns = columns[grid.slot[others]]
    has_unit = (columns != NOWHERE) & known(grid.cells[grid.row[others], columns])
    return set(tests[has_unit | ~map_distinct(results, is_blank, bool)])


def captions_of_other_tests(grid: Grid, found: ResultCells, ids: Objects) -> Iterator[Caption]:
    """Many lab systems send a sample's comment, its dilution or its haemolysis as the result of a test of its own."""
    if not len(others := np.flatnonzero(found.other_test)):
        return
    columns = np.array([slot.results[0].column if slot.results else -1 for slot in grid.slots])[grid.slot[others]]
    tests, results = grid.field("test")[others], grid.cells[grid.row[others], columns]
    pairs = distinct(group_by(tests, results))[0]
    said, assays = {}, _assays(grid, others, tests, results)
    for pair, at in zip(*np.unique(pairs, return_index=True), strict=True):
        if speaks_of_the_sample(test := cell_text(tests[at]), result := cell_text(results[at])):
            said[pair] = NEARBY, "Another row of the sample", f"{test}: {result}" if result else test
        elif _is_unknown_and_has_no_number(test, result, tests[at] in assays):
            said[pair] = UNEXPLAINED, f"Test: {test}", result or test
    if not said:
        return
    sample = group_by(ids, *(map_distinct(grid.field(role), cell_text) for role in ("sample_date", "age")))
    rows = defaultdict(list)
    for entry in np.flatnonzero(known(found.tested)).tolist():
        rows[sample[entry]].append(grid.table.key(grid.row[entry]))
    for entry, pair in zip(others.tolist(), pairs.tolist(), strict=True):
        for sheet, row in rows[sample[entry]] if pair in said else ():
            yield Caption(*said[pair], sheet, row, row)
