"""From a table and its mapping to records, with a cause and a cell for every row that cannot be trusted."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from engine.core.columns import Ints, Mask, Objects, distinct, is_among, known, map_distinct, objects, repeated
from engine.core.formatting import counted, listed, quoted
from engine.domain.catalogue import Catalogue
from engine.domain.details import Detail
from engine.domain.records import Entries, Particulars, Records
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.fields import LOOSELY_NAMED
from engine.importing.cell_parsers.headers import Meaning, Vocabulary
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.layout.column_kinds import KINDS
from engine.importing.layout.grid import Grid, Holds
from engine.importing.layout.mapping import ABSENT, Slot, find_slots, refuse_near_misses, refuse_tables_side_by_side
from engine.importing.layout.sheets import OUTCOME_ROLES
from engine.importing.layout.side_columns import side_columns
from engine.importing.layout.table import Table
from engine.importing.options import IGNORE, Customs, ImportOptions
from engine.importing.questions import Questions
from engine.importing.readers.cells import Cell, Fault, cell_text, tidy
from engine.importing.values.details import read_details
from engine.importing.values.footnotes_and_totals import fill_blocks, find_notes, find_other_forms
from engine.importing.values.placeholders import doubt_codes
from engine.importing.values.register_details import read_register_details
from engine.importing.values.remarks import read_remarks
from engine.importing.values.requests import read_requests
from engine.importing.values.result_cells import ReadResults, ResultCells, gather, read_results
from engine.importing.values.scales import doubt_logarithms, doubt_scales
from engine.importing.values.sexes import ask_about_males
from engine.importing.values.signs import read_signs
from engine.importing.values.statuses_and_comments import Withdrawal, weigh_objections
from engine.importing.values.times import Times, hold_bad_times, read_times

KEPT_AS_WRITTEN = (IGNORE, "test_code", *KINDS, *LOOSELY_NAMED)


class Expectation(Protocol):
    """The markers to look for, and those whose bad cells hold a row back."""

    @property
    def catalogue(self) -> Catalogue: ...

    @property
    def needed(self) -> set[str]: ...

    @property
    def reads_outcomes(self) -> bool: ...


@dataclass(frozen=True)
class Draft:
    """A file read, and not yet compared with a lab."""

    grid: Grid
    records: Records
    particulars: Particulars
    stated: dict[Detail, Objects]  # for the register, by entry
    holds: Holds
    questions: Questions
    result_columns: Ints
    kept_columns: list[int]  # those whose cells are stored only as they are written
    is_note: Mask  # a footnote, a page title, a total, or a row of another form
    other_test: Mask
    skipped: Mask  # left out by an answer
    withdrawals: list[Withdrawal]
    options: ImportOptions  # with the order of dates and the decimal mark that the file turned out to have
    notices: list[str]


@dataclass(frozen=True)
class _Rows:
    """Whose each entry is, when it was, and whether it is a visit at all."""

    ids: Objects
    id_causes: Objects
    times: Times
    is_visit: Mask
    is_note: Mask
    has_blocks: bool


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


def _sort_rows(grid: Grid, found: ResultCells, read_every_time: Callable[[], Times]) -> _Rows:
    is_visit = grid.table.has_visits[grid.row]
    times, (ids, id_causes) = read_every_time(), grid.read("patient_id", words.read_id)
    born, timed = known(times.birth[0]), known(times.day[0]) | known(times.age[0])
    has_details = born.copy()
    for role in filter(grid.has, ("risk_group", "outcome", "histology", "followed_to", "followed_to_age")):
        has_details |= grid.is_filled(role)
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
        times, (ids, id_causes) = read_every_time(), grid.read("patient_id", words.read_id)
    elif (other_forms := find_other_forms(grid, found, ids, timed)).any():
        is_visit &= ~other_forms
        for role in ("menopause", "name", "family_name", "national_id", *OUTCOME_ROLES):
            has_details |= grid.is_filled(role)
        is_note |= other_forms & ~has_details
    return _Rows(ids, id_causes, times, is_visit, is_note, len(leaders) > 0)


def parse(
    table: Table,
    meanings: list[Meaning],
    expected: Expectation,
    options: ImportOptions,
    customs: Customs,
    today: dt.date,
) -> Draft:
    """A bad cell holds its row if it is a needed marker's. Any other marker's is kept as words, unscored."""
    catalogue, needed, reads_outcomes = expected.catalogue, expected.needed, expected.reads_outcomes
    vocabulary, questions = Vocabulary(catalogue, options.roles), Questions(options.answers, customs.answers)
    refuse_tables_side_by_side(table, Vocabulary(catalogue, {}), options.roles)
    grid = _as_grid(table, find_slots(table, meanings, vocabulary), options)
    if not grid.has("test"):
        refuse_near_misses(table, meanings, vocabulary, needed - {meaning.role for meaning in meanings})
    found = gather(grid, vocabulary, catalogue)
    rows = _sort_rows(grid, found, partial(read_times, grid, options, today, reads_outcomes, questions))
    ids, times, is_visit, is_note = rows.ids, rows.times, rows.is_visit, rows.is_note
    woman, notices = distinct(ids)[0], list(table.notices)
    if rows.has_blocks:
        notices.append("Each ID is written once, and is taken for the rows beneath it.")

    holds = Holds(len(grid))
    spoilt, other_test = _hold_spoilt_rows(grid, holds), found.other_test
    if other_test.any():
        unclear = grid.read("test", partial(_near_miss, vocabulary, needed, options))[1]
        holds.found(np.where(other_test, unclear, ""), grid.columns("test"))
        other_test = other_test & ~known(unclear) & ~spoilt
    holds.found(rows.id_causes, grid.columns("patient_id"))
    holds.where(~known(ids), grid.columns("patient_id"), "There is no patient ID.")
    day, age = hold_bad_times(grid, times, holds, woman, is_visit, today, questions)

    read = read_results(grid, found, catalogue, options)
    beside = side_columns(grid, meanings, options.recognised, vocabulary, options)
    read_signs(read, grid, beside, questions)
    skipped, withdrawals = weigh_objections(read, found, grid, holds, beside, catalogue, customs.phrases, questions)
    codes = doubt_codes(read, woman, np.where(known(day), day, age), catalogue, options.codes, questions)
    doubted = doubt_scales(read, grid, woman, catalogue, options)
    doubt_logarithms(read, catalogue)
    notices += _hold_bad_results(grid, read, holds, needed)
    read.results.value[spoilt[found.entry]] = np.nan
    if grid.has("test"):
        untested = ~known(grid.field("test")) & is_visit & ~np.isin(np.arange(len(grid)), found.entry)
        holds.where(untested, grid.columns("test"), "The test is not named.")
    is_sample = is_visit & ~is_note & ~other_test & ~skipped
    if needed and all(catalogue[name].disease == "ovarian" for name in needed):
        skipped |= ask_about_males(grid, holds, beside, ids, is_sample, questions)

    details = read_details(
        grid, holds, woman, is_visit, times, is_note, reads_outcomes, customs.risk_groups, questions, notices
    )
    # A study that names no marker needs any in the catalogue, so it is those of the file that say what it is of.
    markers = [catalogue[name] for name in needed & set(distinct(read.results.marker)[1]) or needed]
    stated = read_register_details(grid, meanings, details, is_visit, times.first_due[0], markers)
    if others := set(ids[known(stated[Detail.OTHER_CANCER])]) if Detail.OTHER_CANCER in stated else ():
        notices.append(f"Women with a cancer of another organ, which is history and makes no case: {len(others):,}.")
    particulars = Particulars(
        grid.read("national_id", words.read_national_id)[0],
        read_remarks(grid, beside, is_sample, questions),
        **read_requests(grid, beside, day, today),
    )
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
    return Draft(
        grid=grid,
        records=Records(entries, read.results),
        particulars=particulars,
        stated=stated,
        holds=holds,
        questions=questions,
        result_columns=found.column,
        kept_columns=[index for index, meaning in enumerate(meanings) if meaning.role in KEPT_AS_WRITTEN],
        is_note=is_note,
        other_test=other_test,
        skipped=skipped & ~is_note,
        withdrawals=withdrawals,
        options=replace(options, date_order=times.date_order, decimal=read.decimal, doubted=doubted, codes=codes),
        notices=notices,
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


def _near_miss(vocabulary: Vocabulary, needed: set[str], options: ImportOptions, test: Cell) -> tuple[str, str]:
    """A test such as "CA125 rerun" must not be passed over as some other test."""
    name = cell_text(test)
    alike = [marker for marker in vocabulary.markers_in(name) if marker in needed]
    if cause := words.fault_in(test):
        return "", cause
    if alike and name not in options.roles and not mentions(name, "other_specimens"):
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
