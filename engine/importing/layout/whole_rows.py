"""Lines of a text file that are not whole: too long, cut short, or ending in an open quotation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from engine.core.columns import Ints, Mask, Objects, known
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.layout.header_rows import is_data
from engine.importing.readers.cells import Fault, Sheet, cell_text

ROWS_COMPARED, FEWEST_ROWS_OF_A_HABIT = 200, 3
TOO_LONG = "This row has more cells than the header, so they may have shifted. Look for a stray separator."
CUT_SHORT = (
    "The file ends in the middle of this row, so this cell may be cut short. Export it again, or retype the cell."
)
TOO_SHORT = (
    "This row has fewer cells than the others, so this one may be cut short. Export it again, or retype the cell."
)
OPEN_QUOTE = "This cell's quotation mark is never closed, so the file may be cut short. Export it again, or retype it."
MAY_BE_CUT = "The file ends at this cell, which is shorter than those above it and may be cut short"
_TIMES = ("sample_date", "age", "date_of_birth")


def _shape(text: str) -> str:
    return re.sub(r"\d", "9", re.sub(r"^\d+", "9", text))


def _looks_cut(column: Objects) -> bool:
    """Tell whether the last cell stops short of the one shape that all the others have, as 14 does of 13.1."""
    *others, last = (_shape(cell_text(cell)) for cell in column[-ROWS_COMPARED:])
    usual = [shape for shape in others if shape]
    is_a_habit = len(usual) >= FEWEST_ROWS_OF_A_HABIT and len(set(usual)) == 1
    return is_a_habit and "9" in last and usual[0] != last and usual[0].startswith(last)


def _fault_at_the_end(sheet: Sheet, lengths: Ints, top: int, width: int) -> str:
    if sheet.ends_in_a_quote:
        return OPEN_QUOTE
    # Some programs leave off the empty cells at the end of any row.
    is_short = lengths[-1] < width and lengths[-1] not in lengths[top:-1]
    return CUT_SHORT if sheet.lacks_line_end and is_short else ""


def _is_a_row(line: Objects, roles: Sequence[str]) -> bool:
    """Tell a row of the table from a title, a heading or a total, which may be of any length."""
    filled = [(role, cell) for role, cell in zip(roles, line, strict=False) if cell != ""]
    has_a_result = "result" not in roles or any(role == "result" and is_data(cell) for role, cell in filled)
    is_placed = any(
        role == "test" or (role in _TIMES and (is_data(cell) or looks_like_a_date(cell))) for role, cell in filled
    )
    return has_a_result and is_placed


def _first_rows(cells: Objects, roles: Sequence[str], among: Mask) -> list[int]:
    """Find as many rows of the table among these lines as it takes to show a habit."""
    rows = (int(row) for row in np.flatnonzero(among) if _is_a_row(cells[row], roles))
    return list(islice(rows, FEWEST_ROWS_OF_A_HABIT))


def _cut_rows(cells: Objects, lengths: Ints, width: int, roles: Sequence[str]) -> Iterator[int]:
    """Find the rows that are shorter than another, unless enough stop at that cell to show that their writer does so.

    A line that ends in an empty cell speaks against such a habit. With none, only a last value is doubted.
    """
    if not len(short := np.unique(lengths[(lengths > 0) & (lengths < width)])):
        return
    few = partial(_first_rows, cells, roles)
    keeps_empty_cells = bool(few((lengths >= width) & ~known(cells[:, width - 1])))
    by_length = {length: rows for length in short.tolist() if (rows := few(lengths == length))}
    if len(by_length) >= FEWEST_ROWS_OF_A_HABIT and not keeps_empty_cells:
        return  # its rows stop anywhere
    for length, rows in by_length.items():
        if len(rows) < FEWEST_ROWS_OF_A_HABIT and (longer := few(lengths > length)):
            ends_in_a_value = roles[length - 1] in ("result", "patient_id", *_TIMES)
            if keeps_empty_cells or (ends_in_a_value and (len(rows) == 1 or len(rows) < len(longer))):
                yield from rows


def with_broken_lines_marked(sheet: Sheet, header_rows: list[int], roles: Sequence[str]) -> Sheet:
    """Put a fault, which holds its row, in the last cell of each such line. Any marker's role is "result"."""
    if sheet.lengths is None or not header_rows or (top := header_rows[-1] + 1) == len(sheet.cells):
        return sheet
    lengths = sheet.lengths.astype(np.int64)
    width, last_row, last = int(lengths[header_rows].max()), len(lengths) - 1, int(lengths[-1]) - 1
    too_long = top + np.flatnonzero(known(sheet.cells[top:, width:]).any(axis=1))
    at_the_end = _fault_at_the_end(sheet, lengths, top, width) if known(sheet.cells[-1]).any() else ""
    cut = {top + row: TOO_SHORT for row in _cut_rows(sheet.cells[top:], lengths[top:], width, roles)}
    if at_the_end and last < width and last_row not in too_long:
        cut[last_row] = at_the_end
    cells = sheet.cells.copy() if cut or len(too_long) else sheet.cells
    for row in too_long.tolist():
        cells[row, width - 1] = Fault(" | ".join(filter(None, cells[row, width - 1 :])), TOO_LONG, spoils_row=True)
        cells[row, width:] = ""
    for row, cause in cut.items():
        cells[row, lengths[row] - 1] = Fault(cells[row, lengths[row] - 1], cause, spoils_row=True)
    may_be_cut = sheet.lacks_line_end and last == width - 1 and _looks_cut(cells[top:, last])
    is_open = sheet.lacks_line_end and last < width and cells[-1, last] != "" and not (last_row in cut or may_be_cut)
    notes = {(last_row, last): MAY_BE_CUT} if may_be_cut else {}
    return replace(sheet, cells=cells, lengths=None, notes=notes, open_column=last if is_open else None)
