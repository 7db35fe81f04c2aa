"""Lines of a text file that are not whole: too long, cut short, or ending in an open quotation."""

import re
from dataclasses import replace

import numpy as np

from engine.core.columns import Ints, Objects, known
from engine.importing.readers.cells import Fault, Sheet, cell_text

ROWS_COMPARED, FEWEST_ROWS_OF_A_HABIT = 200, 3
TOO_LONG = "This row has more cells than the header, so they may have shifted. Look for a stray separator."
CUT_SHORT = (
    "The file ends in the middle of this row, so this cell may be cut short. Export it again, or retype the cell."
)
OPEN_QUOTE = "This cell's quotation mark is never closed, so the file may be cut short. Export it again, or retype it."
MAY_BE_CUT = "The file ends at this cell, which is shorter than those above it and may be cut short"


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


def with_broken_lines_marked(sheet: Sheet, header_rows: list[int]) -> Sheet:
    """Put a fault, which holds its row, in the last cell of each such line."""
    if sheet.lengths is None or not header_rows or (top := header_rows[-1] + 1) == len(sheet.cells):
        return sheet
    lengths = sheet.lengths.astype(np.int64)
    width, last_row, last = int(lengths[header_rows].max()), len(lengths) - 1, int(lengths[-1]) - 1
    too_long = top + np.flatnonzero(known(sheet.cells[top:, width:]).any(axis=1))
    at_the_end = _fault_at_the_end(sheet, lengths, top, width) if known(sheet.cells[-1]).any() else ""
    cells = sheet.cells.copy() if at_the_end or len(too_long) else sheet.cells
    for row in too_long:
        cells[row, width - 1] = Fault(" | ".join(filter(None, cells[row, width - 1 :])), TOO_LONG, spoils_row=True)
        cells[row, width:] = ""
    if at_the_end and last < width and last_row not in too_long:
        cells[-1, last] = Fault(cells[-1, last], at_the_end, spoils_row=True)
    may_be_cut = sheet.lacks_line_end and last == width - 1 and _looks_cut(cells[top:, last])
    is_open = sheet.lacks_line_end and last < width and cells[-1, last] != "" and not (at_the_end or may_be_cut)
    notes = {(last_row, last): MAY_BE_CUT} if may_be_cut else {}
    return replace(sheet, cells=cells, lengths=None, notes=notes, open_column=last if is_open else None)
