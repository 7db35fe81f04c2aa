"""Rows laid out for a reader: footnotes, totals, and an ID written once for a block of rows."""

import re

import numpy as np

from engine.core.columns import (
    Ints,
    Mask,
    Objects,
    any_in_group,
    distinct,
    group_by,
    is_among,
    known,
    map_distinct,
    previous_row,
)
from engine.core.formatting import spelling_key
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.cell_parsers.possible_levels import level_in_result
from engine.importing.cell_parsers.words import is_blank
from engine.importing.layout.grid import Grid
from engine.importing.readers.cells import Cell, cell_text
from engine.importing.values.result_cells import ResultCells

_SUMMARY = re.compile(r"(grand |sub)?(totals?|mean|median|average|count|sum|min|max|sd)\W*", re.I)
_REDCAP_FORMS = ("redcapeventname", "redcaprepeatinstrument", "eventname", "repeatinstrument")
_DATE = re.compile(r"\b\d{1,4}[-/.](?:\d{1,2}|[^\W\d_]{3})[-/.]\d{2,4}\b(?:[ T]\d\d?:\d\d(?::\d\d)?)?")
MOST_PAGES = 200
_NO_BLOCKS = np.empty(0, dtype=np.int64)


def _could_be_result(cell: Cell) -> bool:
    return not isinstance(cell, str) or (len(cell) < 30 and re.search(r"\d|#", cell) is not None)


def _is_furniture(cell: Cell) -> bool:
    """Such as "Page 2 of 3" or "Printed 02/01/2026", which has digits and yet is no result."""
    text = cell_text(cell)
    return "#" not in text and level_in_result(text) < MOST_PAGES and not np.isfinite(read_result(cell, ".").value)


def is_a_label(cell: Cell) -> bool:
    """Tell words such as "Printed by:", whose value is in the next cell."""
    return isinstance(cell, str) and cell.endswith(":") and not any(map(str.isdigit, cell))


def _is_laid_out_as_a_result(identity: str, texts: list[str], is_timed: bool, has_digits: bool) -> bool:
    """Tell by where its cells stand, since none of them may be readable. It has a cell where a result belongs."""
    is_an_id = " " not in identity and not identity.endswith(":")
    return (
        is_an_id and (is_timed or (bool(identity) and has_digits)) and not mentions(" ".join(texts), "furniture_words")
    )


def find_bare_results(grid: Grid, ids: Objects) -> Mask:
    """Find the rows that have a number for a result, and leave both its woman and its test to the row above."""
    is_bare = ~known(ids) & ~grid.is_filled("test") & grid.has("test")
    for entry in np.flatnonzero(is_bare).tolist():
        cells = (grid.cells[grid.row[entry], source.column] for source in grid.slots[grid.slot[entry]].results)
        is_bare[entry] = any(np.isfinite(read_result(cell, ".").value) for cell in cells)
    return np.asarray(is_bare)


def find_notes(grid: Grid, found: ResultCells, ids: Objects, placed: Mask, born: Mask) -> Mask:
    """Rows of words among the data. `placed` rows have a date or an age, and with an ID are never notes."""
    notes = np.zeros(len(grid), dtype=bool)
    placed = placed & ~map_distinct(ids, is_a_label, bool)
    unsure = np.flatnonzero(~(placed & known(ids)) & ~found.other_test)
    if not len(unsure) or grid.table.is_extract:
        return notes
    has_result = np.zeros(len(grid), dtype=bool)
    has_result[found.entry[map_distinct(found.cells, _could_be_result, bool)]] = True
    has_more_than_furniture = np.zeros(len(grid), dtype=bool)
    doubtful = np.flatnonzero(np.isin(found.entry, unsure))
    has_more_than_furniture[found.entry[doubtful[~map_distinct(found.cells[doubtful], _is_furniture, bool)]]] = True
    has_more_than_furniture |= (is_bare := find_bare_results(grid, ids))
    has_result |= is_bare
    real_ids = set(ids[placed & has_result])
    fills_result = np.bincount(found.entry, minlength=len(grid)) > 0
    fills_time = grid.is_filled("sample_date") | grid.is_filled("age")
    for entry in unsure[~placed[unsure]].tolist():
        texts = [cell_text(cell) for cell in grid.cells[grid.row[entry]] if cell != ""]
        identity = ids[entry]
        if fills_result[entry] and _is_laid_out_as_a_result(identity, texts, fills_time[entry], has_result[entry]):
            continue
        is_prose = identity not in real_ids and (
            (" " in identity and not born[entry]) or not re.search(r"\d", identity)
        )
        is_summary = not texts or _SUMMARY.fullmatch(texts[0])
        is_footer = not (has_more_than_furniture[entry] or born[entry])
        notes[entry] = is_summary or ((is_footer or not has_result[entry]) and (len(texts) == 1 or is_prose))
    return notes


def after_the_dates(text: str) -> str:
    return _DATE.split(text)[-1]


def _is_a_lump(cell: Cell) -> bool:
    """Tell whether a text has something before a date, and a number after its last, as a row of results does."""
    if not isinstance(cell, str) or not (date := _DATE.search(cell)) or mentions(cell, "furniture_words"):
        return False
    following = re.split(r"[\s;|]+|,(?=\D|$)", after_the_dates(cell).strip(" ,;|"))[0]
    has_an_id = any(map(str.isdigit, cell[: date.start()])) or len(_DATE.findall(cell)) > 1
    return has_an_id and bool(np.isfinite(read_result(following, ".").value))


def find_lumps(grid: Grid, untimed: Mask) -> Mask:
    """Find the rows that were pasted whole into one cell, and would pass for notes."""
    lumps = np.zeros(len(grid), dtype=bool)
    for entry in np.flatnonzero(untimed).tolist():
        cells = [cell for cell in grid.cells[grid.row[entry]] if cell != ""]
        lumps[entry] = len(cells) == 1 and _is_a_lump(cells[0])
    return lumps


def find_broken_rows(grid: Grid, is_note: Mask) -> Mask:
    """Find the notes that have a date and then a number in cells of their own, as the rest of a broken row has."""
    broken = np.zeros(len(grid), dtype=bool)
    for entry in np.flatnonzero(is_note & grid.table.has_visits[grid.row]).tolist():
        cells = [cell for cell in grid.cells[grid.row[entry]] if cell != ""]
        texts = list(map(cell_text, cells))
        dated = [at for at, text in enumerate(texts) if _DATE.fullmatch(text)]
        if dated and not (
            _SUMMARY.fullmatch(texts[0]) or any(map(is_a_label, cells)) or mentions(" ".join(texts), "furniture_words")
        ):
            broken[entry] = any(np.isfinite(read_result(cell, ".").value) for cell in cells[dated[-1] + 1 :])
    return broken


def fill_blocks(grid: Grid, is_note: Mask) -> Ints:
    """Copy down each ID that is written once for a block of rows, and return the entries that head a block.

    A wrong guess would give one woman another's result, so the table as a whole must show the habit.
    """
    fields, cells = grid.slots[0].fields, grid.cells
    ids = cells[:, fields["patient_id"]]
    is_by_woman = len(grid.slots) > 1 and "test" not in fields
    is_note = np.bincount(grid.row[~is_note], minlength=len(ids)) == 0  # of each row, however many visits it holds
    if is_by_woman or grid.table.is_extract or known(ids[~is_note]).all():
        return _NO_BLOCKS
    # An ID on a line of its own heads a block, though it looked like a note.
    heads = known(ids) & (~is_note | map_distinct(ids, lambda cell: " " not in cell_text(cell), bool))
    # Any other words in the ID's column end the block: they may name the next woman.
    head = previous_row(distinct(grid.table.sheets)[0], known(ids))
    follows = ~known(ids) & ~is_note & (head >= 0) & heads[head] & grid.table.has_visits
    follows &= ~is_among(grid.table.sheets, grid.table.grouped_sheets)
    of_woman = [
        fields[role] for role in ("date_of_birth", "name", "family_name", "given_name", "national_id") if role in fields
    ]
    # So does a row with another woman's details: the rows beneath it are hers.
    is_anothers = np.zeros(len(ids), dtype=bool)
    for column in of_woman:
        is_anothers |= (cells[:, column] != "") & (cells[:, column] != cells[head, column])
    others_so_far = np.cumsum(is_anothers)
    follows &= others_so_far == others_so_far[head]

    leaders = np.unique(head[follows])
    written = ids[heads & ~is_note & grid.table.has_visits]
    repeats = len(written) - len(set(written))  # in a real listing, only where a block runs over a page
    usual = len(leaders) > 1 and 2 * len(leaders) >= len(written) and 4 * repeats <= follows.sum()
    details_stand_once = not repeats and (cells[leaders][:, of_woman] != "").any(axis=1).all()
    corroborated = details_stand_once and len(leaders) >= max(3, len(written) / 5)
    if not (usual or corroborated or len(written) <= len(leaders) < follows.sum()):
        return _NO_BLOCKS

    for column in (fields["patient_id"], *of_woman):
        cells[follows, column] = cells[head[follows], column]
    if "test" in fields and len(grid.slots) == 1:  # one date stands for the several tests of a sample
        of_visit = [fields[role] for role in ("sample_date", "age", "sample_id") if role in fields]
        above = previous_row(head, known(cells[:, of_visit[0]]))
        gaps = follows & (above >= 0) & (cells[:, of_visit] == "").all(axis=1)
        for column in of_visit:
            cells[gaps, column] = cells[above[gaps], column]
    return np.flatnonzero(np.isin(grid.row, leaders))


def find_other_forms(grid: Grid, found: ResultCells, ids: Objects, timed: Mask) -> Mask:
    """Find the rows that REDCap and its like export for forms and events at which no blood is taken.

    In a grouped report, the heading of a woman with no results is such a row too.
    """
    has_result = np.bincount(found.entry, minlength=len(grid)) > 0
    idle = ~has_result & ~found.other_test & known(ids) & grid.table.has_visits[grid.row]
    if not idle.any():
        return idle
    is_timeless = map_distinct(grid.field("sample_date"), is_blank, bool) & ~known(grid.field("age"))
    forms = [index for index, label in enumerate(grid.table.labels) if spelling_key(label) in _REDCAP_FORMS]
    if not forms:
        is_grouped = is_among(grid.table.sheets[grid.row], grid.table.grouped_sheets)
        return np.asarray(idle & is_timeless & (is_grouped | any_in_group(distinct(ids)[0], timed)))
    form = group_by(*(grid.cells[grid.row, index] for index in forms))
    return np.asarray(idle & (is_timeless | ~any_in_group(form, has_result)))
