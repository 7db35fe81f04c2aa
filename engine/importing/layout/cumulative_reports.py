"""A cumulative report, with dates across the top, rewritten as rows that each hold several numbered visits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core.columns import Objects, known, objects
from engine.core.errors import RefusalError
from engine.core.formatting import quoted
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.layout.header_rows import ROWS_SEARCHED
from engine.importing.layout.whole_rows import with_broken_lines_marked
from engine.importing.readers.cells import Cell, Sheet, cell_text

LEADING_COLUMNS = 12  # the ID or the test's name is among them
OF_THE_WOMAN = ("patient_id", "national_id", "name", "date_of_birth", "risk_group", "menopause")


def _role(cell: Cell, vocabulary: Vocabulary) -> str:
    meaning = vocabulary.meaning(cell) if isinstance(cell, str) and cell and not cell[0].isdigit() else None
    return "" if meaning is None else "marker" if meaning.is_marker else meaning.role


def _date_columns(cells: Objects, row: int, vocabulary: Vocabulary) -> list[int]:
    """Those that the row heads with a date, if it is the header of a cumulative report."""
    roles = {_role(cell, vocabulary) for cell in cells[row, :LEADING_COLUMNS]}
    below = cells[row + 1 : row + ROWS_SEARCHED]
    if "marker" in roles or not (roles & {"patient_id", "national_id", "test"} or cells[row, 0] == ""):
        return []
    dated = [column for column, cell in enumerate(cells[row]) if cell != "" and looks_like_a_date(cell)]
    filled = [cell for cell in below[:, dated].ravel() if cell != ""]
    numbers = sum(np.isfinite(read_result(cell, ".").value) and not looks_like_a_date(cell) for cell in filled)
    return dated if len(dated) > 1 and 2 * numbers > len(filled) else []


def _stated(cells: Objects, vocabulary: Vocabulary) -> Iterator[tuple[int, str, Cell]]:
    """Her details as a banner gives them, "Name: Ada" or in two cells: each with its row and its field."""
    for row, line in enumerate(cells):
        filled = [cell for cell in line if cell != ""]
        for cell, following in zip(filled, [*filled[1:], ""], strict=False):
            label, _, value = cell_text(cell).partition(":")
            if (role := _role(label, vocabulary)) in OF_THE_WOMAN and (value.strip() or following != ""):
                yield row, role, value.strip() or following


def _second_table(sheet: Sheet, row: int) -> RefusalError:
    where = f" of {quoted(sheet.name)}" if sheet.name else ""
    return RefusalError(
        f"Row {row + 1}{where} starts a second cumulative report, with its own dates or its own woman.",
        "Put each on a sheet of its own.",
    )


def _what_is_measured(sheet: Sheet, top: int, vocabulary: Vocabulary) -> str:
    titles = [sheet.name, *map(cell_text, sheet.cells[:top].ravel())]
    markers = [title for title in titles if _role(title, vocabulary) == "marker"]
    if len({vocabulary.marker(title)[0] for title in markers}) != 1:
        raise RefusalError(
            f"Row {top + 1} has dates across the top, and nothing says which test the results are of.",
            "Add a column headed “Test”, or a title that is just the marker's name.",
        )
    return markers[-1]


def with_dates_in_columns(sheet: Sheet, vocabulary: Vocabulary) -> Sheet:
    """Give any other sheet back as it is. Columns are only added at the right, so each result keeps its address."""
    found = ((row, _date_columns(sheet.cells, row, vocabulary)) for row in range(min(len(sheet.cells), ROWS_SEARCHED)))
    top, dated = next(((row, dated) for row, dated in found if dated), (0, []))
    if not dated or (sheet.lengths is not None and known(sheet.cells[top:, sheet.lengths[top] :]).any()):
        return sheet
    kinds = ["result" if column in dated else "test" for column in range(sheet.cells.shape[1])]
    cells = with_broken_lines_marked(sheet, [top], kinds).cells.copy()
    body, header = cells[top + 1 :], cells[top]
    for row, line in enumerate(body, top + 1):
        if (line == sheet.cells[top]).all():
            line[:] = ""
        elif any(cell != "" and looks_like_a_date(cell) for cell in line[dated]):
            raise _second_table(sheet, row)
    if header[0] == "" and any(_role(cell, vocabulary) == "marker" for cell in body[:ROWS_SEARCHED, 0]):
        header[0] = "Test"
    roles = {_role(cell, vocabulary) for cell in header}
    measured = "Result" if "test" in roles else _what_is_measured(sheet, top, vocabulary)

    added: dict[str, Objects] = {}
    if not roles & {"patient_id", "national_id"}:
        has_results = np.count_nonzero(known(body[:, dated]), axis=1)
        for row, role, value in _stated(sheet.cells, vocabulary):
            if row > top or role in added:
                raise _second_table(sheet, row)
            added[role] = objects(value if has else "" for has in has_results)
    for number, column in enumerate(dated, 1):
        added[f"Sample date {number}"] = objects("" if cell == "" else header[column] for cell in body[:, column])
        header[column] = f"{measured} {number}"
    right = np.full((len(cells), len(added)), "", dtype=object)
    right[top], right[top + 1 :] = list(added), np.column_stack(list(added.values()))
    return replace(sheet, cells=np.hstack([cells, right]), lengths=None)
