"""From a table and its mapping to records, with a cause and a cell for every row that cannot be trusted."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.catalogue import Catalogue, Marker
from engine.columns import (
    Ints,
    Mask,
    distinct,
    is_among,
    known,
    map_distinct,
    objects,
    repeated,
)
from engine.formatting import counted, listed, quoted, spelling_key
from engine.importing import words
from engine.importing.cells import Cell, Fault, cell_text, tidy
from engine.importing.details import read_details
from engine.importing.furniture import fill_blocks, find_notes
from engine.importing.grid import Grid, Holds
from engine.importing.headers import Vocabulary
from engine.importing.layout import Table
from engine.importing.mapping import ABSENT, Slot
from engine.importing.options import ImportOptions
from engine.importing.result_cells import ReadResults, gather, read_results
from engine.importing.scales import doubt_logarithms, doubt_scales
from engine.importing.times import hold_bad_times, read_times
from engine.importing.unfit import set_aside_unfit
from engine.records import Entries, Records


@dataclass(frozen=True)
class Draft:
    """A file read, and not yet compared with a lab."""

    grid: Grid
    records: Records
    holds: Holds
    result_columns: Ints
    is_note: Mask  # a footnote, a page title or a total
    other_test: Mask
    options: ImportOptions  # with the order of dates and the decimal mark that the file turned out to have
    notices: list[str]


def _as_grid(table: Table, slots: list[Slot], options: ImportOptions) -> Grid:
    cells = np.column_stack([table.cells, repeated("", len(table))])
    for ((sheet, row), label), text in options.fixes.items():
        if label in table.labels:
            cells[(table.rows == row) & (table.sheets == sheet), table.labels.index(label)] = tidy(text)
    used = np.ones((len(table), len(slots)), dtype=bool)
    if len(slots) > 1:
        for number, slot in enumerate(slots):
            own = [
                slot.fields.get("sample_date", slot.fields.get("age", ABSENT)),
                *(r.column for r in slot.results),
            ]
            blank = map_distinct(cells[:, own].ravel(), words.is_blank, bool).reshape(len(table), len(own))
            used[:, number] = ~blank.all(axis=1)
        used[:, 0] |= ~used.any(axis=1)
    return Grid(table, cells, slots, *np.nonzero(used))


def parse(
    table: Table,
    slots: list[Slot],
    vocabulary: Vocabulary,
    catalogue: Catalogue,
    needed: set[str],
    reads_outcomes: bool,
    options: ImportOptions,
    today: dt.date,
) -> Draft:
    """A bad cell holds its row if it is a `needed` marker's. Any other marker's is kept as words, unscored."""
    grid = _as_grid(table, slots, options)
    found = gather(grid, vocabulary, catalogue)
    is_visit = table.has_visits[grid.row]
    notices = list(table.notices)

    times, (ids, id_causes) = read_times(grid, options, today, reads_outcomes), grid.read("patient_id", words.read_id)
    born, timed = known(times.birth[0]), known(times.day[0]) | known(times.age[0])
    has_details = born | known(grid.field("risk_group")) | known(grid.field("outcome"))
    is_note = find_notes(grid, found, ids, np.where(is_visit, timed, has_details), born)
    leaders = fill_blocks(grid, is_note)
    # A row with no time and no result may head a block or, as REDCap exports it, give her details.
    heads = np.union1d(leaders, np.flatnonzero(has_details & ~timed & known(ids) & ~is_note & ~found.other_test))
    if len(heads) and timed.any():
        timeless = map_distinct(grid.field("sample_date")[heads], words.is_blank, bool) & ~known(
            grid.field("age")[heads]
        )
        is_visit[np.setdiff1d(heads[timeless], found.entry)] = False
    if len(leaders):
        notices.append("Each ID is written once, and is taken for the rows beneath it.")
        times, (ids, id_causes) = (
            read_times(grid, options, today, reads_outcomes),
            grid.read("patient_id", words.read_id),
        )
    woman = distinct(ids)[0]

    holds = Holds(len(grid))
    spoilt = _hold_spoilt_rows(grid, holds)
    unclear = grid.read("test", partial(_near_miss, [catalogue[name] for name in sorted(needed)], options))[1]
    holds.found(np.where(found.other_test, unclear, ""), grid.columns("test"))
    other_test = found.other_test & ~known(unclear) & ~spoilt
    holds.found(id_causes, grid.columns("patient_id"))
    holds.where(~known(ids), grid.columns("patient_id"), "There is no patient ID.")
    day, age = hold_bad_times(grid, times, holds, woman, is_visit, today)

    read = read_results(grid, found, catalogue, options)
    set_aside_unfit(read, grid, vocabulary, catalogue)
    doubted = doubt_scales(read, grid, woman, catalogue, options)
    doubt_logarithms(read, catalogue)
    notices += _hold_bad_results(grid, read, holds, needed)
    read.results.value[spoilt[found.entry]] = np.nan
    if grid.has("test"):
        untested = ~known(grid.field("test")) & is_visit & ~np.isin(np.arange(len(grid)), found.entry)
        holds.where(untested, grid.columns("test"), "The test is not named.")

    details = read_details(grid, holds, woman, is_visit, times.diagnosis, is_note, reads_outcomes, notices)
    entries = Entries.of(
        len(grid),
        patient_id=ids,
        birth_day=times.birth[0],
        is_visit=is_visit,
        day=day,
        age=age,
        file_name=repeated(table.name, len(grid)),
        file_hash=repeated(table.digest, len(grid)),
        sheet=table.sheets[grid.row],
        row=table.rows[grid.row],
        **details,
    )
    if other_test.any():
        tests = [quoted(cell_text(cell)) for cell in distinct(grid.field("test")[other_test])[1]]
        notices.append(f"Tests that are not markers, left out: {listed(tests)}.")
    if is_note.any():
        lines = [table.address(row, ABSENT) for row in grid.row[is_note][:9]]
        notices.append(f"Read as notes, not results: {listed(lines + [''] * (int(is_note.sum()) - len(lines)))}.")
    resolved = replace(options, date_order=times.date_order, decimal=read.decimal, doubted=doubted)
    return Draft(
        grid,
        Records(entries, read.results),
        holds,
        found.column,
        is_note,
        other_test,
        resolved,
        notices,
    )


def _hold_bad_results(grid: Grid, read: ReadResults, holds: Holds, needed: set[str]) -> list[str]:
    """Returns a notice of the bad cells that hold nothing, if there are any."""
    entry, faulty = read.results.entry, known(read.causes)
    holding = np.flatnonzero(faulty & is_among(read.results.marker, needed))
    holds.add(entry[holding], read.column[holding], lambda at: read.causes[holding[at]])
    unscored = np.setdiff1d(np.flatnonzero(faulty), holding)
    return [
        f"{counted(len(unscored), 'result')} of markers that the model does not use could not be taken, and will "
        f"stand as written. {grid.table.address(grid.row[entry[first]], read.column[first])}: {read.causes[first]}"
        for first in unscored[:1]
    ]


def _near_miss(needed: list[Marker], options: ImportOptions, test: Cell) -> tuple[str, str]:
    """A test such as "CA125 rerun" must not be passed over as some other test."""
    name = cell_text(test)
    alike = [m.name for m in needed if any(spelling_key(alias) in spelling_key(name) for alias in (m.name, *m.aliases))]
    if cause := words.fault_in(test):
        return "", cause
    if alike and name not in options.roles:
        return "", f"The test {quoted(name)} may be {alike[0]}. Map it to that marker, or ignore it."
    return "", ""


def _hold_spoilt_rows(grid: Grid, holds: Holds) -> Mask:
    spoilt = np.zeros(len(grid), dtype=bool)
    for column in range(len(grid.table.labels)) if grid.table.separator else ():
        if Fault in set(map(type, grid.cells[:, column])):
            causes = objects(
                c.cause if isinstance(c, Fault) and c.spoils_row else "" for c in grid.cells[grid.row, column]
            )
            holds.found(causes, np.full(len(grid), column))
            spoilt |= known(causes)
    return spoilt
