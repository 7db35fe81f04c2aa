"""Cells that would be results if their test, their row or their column were understood. They can raise an alarm."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, distinct, known, map_distinct, objects, repeated
from engine.core.formatting import fold, listed, to_day
from engine.importing.cell_parsers.dates import EARLIEST_SAMPLE
from engine.importing.cell_parsers.headers import Meaning
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.cell_parsers.possible_levels import any_name, calls_something_else_high, level_in_result
from engine.importing.incoming import NOWHERE, POSSIBLE_RESULT, Aside, Unsettled
from engine.importing.layout.grid import Grid
from engine.importing.layout.side_columns import as_aside
from engine.importing.layout.table import Table
from engine.importing.readers.cells import Cell, cell_text
from engine.importing.values.footnotes_and_totals import after_the_dates
from engine.importing.values.lines_among_rows import words_in_row

_THREE_DECIMALS = re.compile(r"\d+\.\d{3}")
MOST_STRAYS_OF_AN_EXTRACT = 5
_YEARS, _SERIAL_OF_EARLIEST_SAMPLE = range(1900, 2100), 29_221


def _run_together(cells: Objects) -> str:
    """A result with a comma in it, such as 4,100, falls into two cells."""
    return ",".join(cell_text(cell).replace(" | ", ",") for cell in cells)


def _as_its_column_writes_numbers(aside: Aside) -> Aside:
    """8.147 may be eight thousand, but not where most of the column has three decimals."""
    has_three = [bool(_THREE_DECIMALS.fullmatch(text)) for text in aside.texts]
    if 2 * sum(has_three) <= len(has_three):
        return aside
    return replace(
        aside, texts=[text + "0" if does else text for text, does in zip(aside.texts, has_three, strict=True)]
    )


def _are_reports(grid: Grid, entries: Ints, column: int, unit_column: int, marker: str) -> Mask:
    """A hospital also sends histology and imaging, in words and with no unit. Such a test is still asked about."""
    cells, name = grid.cells[grid.row[entries]], any_name((marker,))
    is_named = map_distinct(grid.field("test")[entries], lambda cell: bool(name.search(fold(cell_text(cell)))), bool)
    has_unit = map_distinct(cells[:, unit_column], bool, bool)
    is_prose = map_distinct(cells[:, column], lambda cell: calls_something_else_high(cell_text(cell)), bool)
    return is_prose & ~is_named & ~has_unit


def possible_results(
    grid: Grid, likely: Objects, tested: Objects, spoilt: Mask, unsettled: Sequence[Unsettled], markers: set[str]
) -> Iterator[Aside]:
    """`likely` is the marker that each entry's unclear test is likely to be, and `spoilt` rows may have shifted."""
    for number, slot in enumerate(grid.slots) if known(likely).any() or spoilt.any() else ():
        for source in slot.results:
            for marker in set(likely) - {""}:
                among = (likely == marker) & (grid.slot == number)
                if grid.table.is_of_messages:
                    among[among] = ~_are_reports(grid, np.flatnonzero(among), source.column, source.unit_column, marker)
                yield as_aside(grid, source.column, POSSIBLE_RESULT, [marker], among)
            shifted = np.flatnonzero(spoilt & (grid.slot == number) & (known(tested) | bool(source.marker)))
            texts = repeated("", len(grid))
            texts[shifted] = objects(
                map(_run_together, grid.cells[grid.row[shifted], source.column : source.column + 2])
            )
            codes, kinds = distinct(texts)
            own = [source.marker] if source.marker else []
            yield Aside(grid.table.labels[source.column], POSSIBLE_RESULT, source.column, list(kinds), codes, own)
    for each in (each for each in unsettled if each.suggestion in markers):
        yield _as_its_column_writes_numbers(as_aside(grid, each.place, POSSIBLE_RESULT, [each.suggestion]))


def results_in_lumps(grid: Grid, is_lump: Mask) -> Iterator[Aside]:
    """In a row that is all in one cell, or is broken in two, the result is somewhere after the dates."""
    if is_lump.any():
        texts = repeated("", len(grid))
        texts[is_lump] = objects(after_the_dates(words_in_row(grid, row)) for row in grid.row[is_lump])
        codes, kinds = distinct(texts)
        yield Aside("The row", POSSIBLE_RESULT, NOWHERE, list(kinds), codes)


def _is_a_number_and_no_date(cell: Cell) -> bool:
    value = read_result(cell, ".").value
    return bool(value < _SERIAL_OF_EARLIEST_SAMPLE) and value not in _YEARS


def results_among_dates(grid: Grid, days: Floats, other_test: Mask) -> Iterator[Aside]:
    """Where a cell is missing or two are swapped, a result can stand in the column of the sample's date."""
    is_dated = days >= to_day(EARLIEST_SAMPLE)
    odd = np.flatnonzero(grid.is_filled("sample_date") & ~is_dated & ~other_test)
    is_stray = np.zeros(len(grid), dtype=bool)
    if len(odd):
        is_stray[odd] = map_distinct(grid.field("sample_date")[odd], _is_a_number_and_no_date, bool)
    # Any more would be counts of days. Held rows are read again without the dated ones that stood beside them.
    most = max(int(is_dated.sum()), MOST_STRAYS_OF_AN_EXTRACT if grid.table.is_extract else 0)
    if 0 < np.count_nonzero(is_stray) <= most:
        columns = grid.columns("sample_date")
        for column in np.unique(columns[is_stray]).tolist():
            yield as_aside(grid, column, POSSIBLE_RESULT, among=is_stray & (columns == column))


def results_among_units(grid: Grid, measured: Ints, tested: Objects, other_test: Mask) -> Iterator[Aside]:
    """Where an entry is not among those `measured`, its result may have been typed one cell along, under the unit."""
    is_lacking = ~other_test & (known(tested) | (not grid.has("test")))
    is_lacking[measured] = False
    for number, slot in enumerate(grid.slots) if is_lacking.any() else ():
        for source in (source for source in slot.results if source.unit_column != NOWHERE):
            units = grid.cells[grid.row, source.unit_column]
            is_a_number = map_distinct(units, lambda cell: np.isfinite(read_result(cell, ".").value), bool)
            is_stray = is_a_number & is_lacking & (grid.slot == number)
            if is_stray.any() and not is_a_number[measured].any():  # as they would be if units were coded
                own = [source.marker] if source.marker else []
                yield as_aside(grid, source.unit_column, POSSIBLE_RESULT, own, is_stray)


def warning_of_critical_cells(
    table: Table, meanings: Sequence[Meaning], tests: Mapping[str, str], marker: str, level: float
) -> str:
    """Name the cells that may be critical, in a table that cannot be read yet. `tests` has the marker of each test."""
    is_its_test = np.zeros(len(table), dtype=bool)
    for column in (column for column, meaning in enumerate(meanings) if meaning.role == "test"):
        is_its_test |= map_distinct(table.cells[:, column], lambda cell: tests.get(cell_text(cell)) == marker, bool)
    cells = []
    for column, meaning in enumerate(meanings):
        if meaning.role in (marker, "result"):
            is_high = map_distinct(table.cells[:, column], lambda cell: level_in_result(cell_text(cell)) >= level, bool)
            rows = np.flatnonzero(is_high & (is_its_test | meaning.is_marker)).tolist()
            cells += [table.address(row, column) for row in rows]
    return f"This cannot wait: {listed(cells, 5)} may be a critical {marker}." if cells else ""
