"""Find a sheet's header, on one row or two, under whatever titles stand above it."""

import re
from collections import Counter
from dataclasses import dataclass

from engine.core.columns import Ints, Objects
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.cell_parsers.headers import Vocabulary, is_unit
from engine.importing.readers.cells import Cell, cell_text, column_letters

ROWS_SEARCHED = 60
LONGEST_HEADER = 200
_LOOKS_LIKE_DATA = re.compile(r"[<>]?\s*[\d\s.,/:-]*\d")


@dataclass(frozen=True)
class Header:
    rows: list[int]  # none if the data start at once
    labels: list[str]  # one for each column, no two alike


def is_data(cell: Cell) -> bool:
    return not isinstance(cell, str) or _LOOKS_LIKE_DATA.fullmatch(cell) is not None


def _texts(row: Objects) -> list[str]:
    return [" ".join(cell_text(cell)[:LONGEST_HEADER].split()) for cell in row]


def _recognised(labels: list[str], vocabulary: Vocabulary) -> int:
    return sum(vocabulary.meaning(label) is not None for label in labels if label and not is_data(label))


def _joined(upper: list[str], lower: list[str], vocabulary: Vocabulary) -> tuple[list[str], bool]:
    """Labels from two rows, and whether any needs both: "CA125" over "U/mL", or "Visit 2" over "Date"."""
    labels, needs_both, above = [], False, ""
    for top, bottom in zip(upper, lower, strict=True):
        above = top or above  # a merged cell has its text at the left only
        both = f"{above} {bottom}".strip()
        if not bottom:
            labels.append(top)
        elif above and vocabulary.meaning(both) and (top or not is_unit(bottom)):
            labels.append(both)
            needs_both = True
        else:
            labels.append(bottom if vocabulary.meaning(bottom) else f"{top} {bottom}".strip())
    return labels, needs_both


def find_header(cells: Objects, filled_rows: Ints, vocabulary: Vocabulary) -> Header:
    """The row, or pair of rows, with the most known names. Failing any, the fullest row of words."""
    rows = filled_rows[:ROWS_SEARCHED].tolist()
    best, best_merit = Header([], [""] * cells.shape[1]), (0.0, 1)
    for row in rows:
        labels = _texts(cells[row])
        known = _recognised(labels, vocabulary)
        words = sum(map(bool, labels)) if known or not any(map(is_data, cells[row])) else 0
        if (known, words) > best_merit:
            best, best_merit = Header([row], labels), (known, words)
    if best.rows:
        position = rows.index(best.rows[0])
        for pair in (rows[position : position + 2], rows[max(position - 1, 0) : position + 1]):
            if len(pair) < 2 or any(map(is_data, cells[pair[1]])) or pair[1] - pair[0] > 1:
                continue
            upper = _texts(cells[pair[0]])
            # A lone cell at the left is a title, and a row with a date beside a number is a sample's.
            values = [cell for cell in cells[pair[0]] if is_data(cell)]
            if any(upper[1:]) and not (len(values) > 1 and any(map(looks_like_a_date, values))):
                labels, needs_both = _joined(upper, _texts(cells[pair[1]]), vocabulary)
                merit = (_recognised(labels, vocabulary) + needs_both / 2, 0)
                if merit[0] > best_merit[0]:
                    best, best_merit = Header(pair, labels), merit
        if not best_merit[0] and any(cells[row, 1:].any() for row in rows[:position] if any(map(is_data, cells[row]))):
            best = Header([], [""] * cells.shape[1])  # words in the midst of the data are no header

    uses = Counter(best.labels)
    labels = [
        (f"{label} (column {column_letters(index)})" if uses[label] > 1 else label)
        if label
        else f"Column {column_letters(index)}"
        for index, label in enumerate(best.labels)
    ]
    return Header(best.rows, labels)
