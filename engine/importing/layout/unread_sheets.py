"""Critical levels on the sheets that would not be read. Hiding a sheet hides no alarm."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from engine.core.columns import Mask, map_distinct
from engine.core.formatting import listed, spelling_key
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.cell_parsers.possible_levels import level_in_comment, level_in_result
from engine.importing.layout.sheets import SHAPE_ROLES, Page
from engine.importing.readers.cells import cell_text, column_letters

Critical = Mapping[str, float]  # each marker's lowest critical level, the leading marker's first
_OF_A_VISIT = ("patient_id", "national_id", "sample_date", "age")


def _result_cells(page: Page, vocabulary: Vocabulary, marker: str) -> Mask:
    """Find the cells under the marker's header, or beside its name where a row is one result."""
    cells = page.sheet.cells
    is_its_test = np.zeros(len(cells), dtype=bool)
    roles = [meaning.role if meaning else "" for meaning in page.meanings]
    for column in (column for column, role in enumerate(roles) if role in ("test", "test_code")):
        is_its_test |= map_distinct(
            cells[:, column], lambda cell: vocabulary.marker(cell_text(cell))[0] == marker, bool
        )
    found = np.zeros(cells.shape, dtype=bool)
    for column, role in enumerate(roles):
        found[:, column] = is_its_test if role == "result" else role == marker
    found[: max(page.header.rows, default=-1) + 1] = False
    return np.asarray(found & page.filled)


def critical_results(page: Page, vocabulary: Vocabulary, marker: str, level: float) -> Mask:
    found = _result_cells(page, vocabulary, marker)
    levels = map_distinct(page.sheet.cells[found], lambda cell: level_in_result(cell_text(cell)), float)
    found[found.copy()] = levels >= level
    return found


def _visits(page: Page, rows: Mask) -> list[tuple[str, ...]]:
    columns = {each.role: column for column, each in enumerate(page.meanings) if each and each.visit is None}
    own = [columns[role] for role in _OF_A_VISIT if role in columns]
    return [tuple(map(cell_text, line)) for line in page.sheet.cells[rows][:, own]]


def _measured_visits(page: Page, vocabulary: Vocabulary, marker: str) -> list[tuple[str, ...]]:
    found = _result_cells(page, vocabulary, marker)
    values = map_distinct(page.sheet.cells[found], lambda cell: read_result(cell, ".").value, float)
    found[found.copy()] = np.isfinite(values)
    return _visits(page, np.asarray(found.any(axis=1)))


def _shape(page: Page) -> tuple[set[str], bool]:
    return page.roles & (SHAPE_ROLES | {"patient_id"}), any(each and each.visit for each in page.meanings)


def is_hidden_twin(page: Page, visits: list[Page]) -> bool:
    return page.sheet.hidden and bool(visits) and _shape(page) == _shape(visits[0])


def critical_hidden_rows(
    unread: list[Page], visits: list[Page], vocabulary: Vocabulary, critical: Critical
) -> Iterator[Page]:
    """Give hidden sheets of results with only their rows that may be critical, each as a hidden row.

    A visit has been replaced if a visible sheet gives it a number, for that marker or the leading one.
    """
    for page in (page for page in unread if is_hidden_twin(page, visits)):
        is_kept = np.zeros(len(page.filled), dtype=bool)
        for marker, level in critical.items():
            if (is_high := np.asarray(critical_results(page, vocabulary, marker, level).any(axis=1))).any():
                names = {marker, next(iter(critical))}
                shown = {
                    visit for each in visits for name in names for visit in _measured_visits(each, vocabulary, name)
                }
                is_kept[is_high] |= np.array(
                    [_shape(page)[1] or visit not in shown for visit in _visits(page, is_high)]
                )
        if is_kept.any():
            sheet = replace(page.sheet, hidden_rows=np.flatnonzero(is_kept).tolist())
            is_kept[page.header.rows] = True
            yield replace(page, sheet=sheet, filled=page.filled & is_kept[:, None])


def warnings_of_unread_cells(unread: list[Page], vocabulary: Vocabulary, critical: Critical) -> Iterator[str]:
    """Name the cells that may be critical, by their column or by their own words."""
    for marker, level in critical.items():
        places, key = [], spelling_key(marker)
        for page in unread:
            found = critical_results(page, vocabulary, marker, level)
            is_of_a_table = page.filled.sum(axis=1) > 1  # a sentence by itself is guidance
            for text in {cell for cell in page.sheet.cells[page.filled] if isinstance(cell, str)}:
                if key in spelling_key(text) and level_in_comment(text, (marker,), any_number=False) >= level:
                    found |= (page.sheet.cells == text) & is_of_a_table[:, None]
            places += [
                f"{page.sheet.name}!{column_letters(column)}{row + 1}" for row, column in np.argwhere(found).tolist()
            ]
        if places:
            yield f"Not read, and may be a critical {marker}: {listed(places, 5)}. Look at it now."
