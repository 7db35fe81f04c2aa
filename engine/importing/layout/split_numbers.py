"""Results that their own comma has split, as 4,800 into 4 and 800, in a row that still has no cell too many."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import Ints, Mask, Objects, known, map_distinct
from engine.importing.cell_parsers.headers import Meaning
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.readers.cells import Cell, Fault, Sheet

SPLIT = "These two cells may be one number, split at its comma. Retype the result, and check the cells after it."
FEWEST_ROWS_OF_A_CODE = 3
TIMES_THE_USUAL = 2
_THOUSANDS = re.compile(r"(?:>=? ?)?[1-9]\d{0,2}")  # no lower limit is in the thousands
_UNITS = re.compile(r"\d{3}(?:\.\d+)?(?: ?[^\d\s./:-]\D*)?")
_MAY_BE_NUMBERS = ("patient_id", "sample_id", "age", "dilution", "lot", "house")


def _matching(pattern: re.Pattern[str], cells: Objects) -> Mask:
    return map_distinct(cells, lambda cell: isinstance(cell, str) and bool(pattern.fullmatch(cell)), bool)


def _value(cell: Cell) -> float:
    return read_result(cell, ".").value


def _is_a_result(meaning: Meaning | None) -> bool:
    return meaning is not None and (meaning.is_marker or meaning.role == "result")


def _is_out_of_place(cells: Objects, meaning: Meaning | None, rows: Ints) -> Mask:
    """Tell which of the rows have a number in a column that otherwise has none."""
    if _is_a_result(meaning) or (meaning and meaning.role in _MAY_BE_NUMBERS):
        return np.zeros(len(rows), dtype=bool)
    others = np.delete(cells, rows)
    has_numbers = any(isinstance(cell, str) and cell[:1].isdigit() for cell in set(others))
    is_number = known(map_distinct(cells[rows], _value, float))
    return is_number & (not has_numbers and is_number.sum() <= max(len(others), 1))


def _are_both_extreme(pairs: Objects, rows: Ints) -> Mask:
    """Tell which of the rows have the lowest result of all, and a number after it that is far above the usual."""
    first, second = (map_distinct(cells, _value, float) for cells in pairs.T)
    other_firsts, other_seconds = (each[known(each)] for each in (np.delete(first, rows), np.delete(second, rows)))
    if not (len(other_firsts) and len(other_seconds)):
        return np.zeros(len(rows), dtype=bool)
    is_lowest = first[rows] < min(other_firsts.min(), np.median(other_firsts) / TIMES_THE_USUAL)
    return np.asarray(is_lowest & (second[rows] > TIMES_THE_USUAL * np.median(other_seconds)))


def _split_results(body: Objects, meanings: Sequence[Meaning | None]) -> Iterator[tuple[int, int]]:
    """A CA125 of 35 beside an HE4 of 120 reads as 35,120 too, so something else must show that the row has shifted."""
    for column in (column for column, meaning in enumerate(meanings[:-1]) if _is_a_result(meaning)):
        rows = np.flatnonzero(_matching(_UNITS, body[:, column + 1]))
        rows = rows[_matching(_THOUSANDS, body[rows, column])]
        if not len(rows):
            continue
        # Under two markers, a low result beside a high one is what a lab must be able to send.
        has_shifted = _are_both_extreme(body[:, column : column + 2], rows) & (not _is_a_result(meanings[column + 1]))
        for later in range(column + 1, len(meanings)):
            has_shifted |= _is_out_of_place(body[:, later], meanings[later], rows)
        units = body[rows, column + 1]
        if _is_a_result(meanings[column + 1]):
            has_shifted |= map_distinct(units, lambda cell: cell.startswith("0"), bool)
        else:
            _, which, counts = np.unique(units, return_inverse=True, return_counts=True)
            has_shifted &= counts[which] < FEWEST_ROWS_OF_A_CODE
        yield from ((row, column) for row in rows[has_shifted].tolist())


def with_split_numbers_marked(sheet: Sheet, header_rows: list[int], meanings: Sequence[Meaning | None]) -> Sheet:
    """Put a fault, which holds its row, in each such result of a file that is parted by commas."""
    if sheet.separator != "," or not header_rows:
        return sheet
    top = header_rows[-1] + 1
    if not (places := list(_split_results(sheet.cells[top:], meanings))):
        return sheet
    cells = sheet.cells.copy()
    for row, column in places:
        cells[top + row, column] = Fault(" | ".join(sheet.cells[top + row, column : column + 2]), SPLIT, True)
    return replace(sheet, cells=cells)
