"""From a table and its mapping to incoming results."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.core.columns import Mask, Objects, distinct, known, map_distinct, objects, repeated
from engine.core.formatting import listed, quoted
from engine.domain.details import Detail
from engine.domain.disease import screened_sites
from engine.domain.records import Entries, Particulars
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.fields import LOOSELY_NAMED
from engine.importing.cell_parsers.headers import Meaning, Vocabulary
from engine.importing.incoming import NOWHERE, TEST_CODE, UNEXPLAINED, Expectation, Holds, Incoming, Unsettled
from engine.importing.layout.column_kinds import KINDS
from engine.importing.layout.grid import Grid
from engine.importing.layout.mapping import Slot, find_slots, refuse_near_misses, refuse_tables_side_by_side
from engine.importing.layout.sheets import OUTCOME_ROLES
from engine.importing.layout.side_columns import (
    as_aside,
    captions_as_asides,
    concealment,
    contact_columns,
    identifier_columns,
    side_columns,
)
from engine.importing.layout.stray_results import Mentions
from engine.importing.layout.table import Table
from engine.importing.options import IGNORE, Customs, ImportOptions
from engine.importing.questions import Questions
from engine.importing.readers.cells import Fault, cell_text, tidy
from engine.importing.values.details import read_details
from engine.importing.values.footnotes_and_totals import (
    fill_blocks,
    find_broken_rows,
    find_lumps,
    find_notes,
    find_other_forms,
)
from engine.importing.values.lines_among_rows import (
    captions_of_nameless_rows,
    captions_of_notes,
    captions_of_other_tests,
    captions_of_titles,
)
from engine.importing.values.possible_results import (
    possible_results,
    results_among_dates,
    results_among_units,
    results_in_lumps,
)
from engine.importing.values.register_details import read_fragments, read_register_details
from engine.importing.values.requests import read_requests
from engine.importing.values.result_cells import ResultCells, gather, read_results
from engine.importing.values.sheet_origin import SheetOrigin
from engine.importing.values.signs import read_signs
from engine.importing.values.stated_lengths import warnings_of_missing_rows
from engine.importing.values.times import Times, read_times
from engine.importing.values.unclear_tests import find_unclear_tests, note_unnamed_tests
from engine.importing.values.unexplained_words import (
    as_unsettled,
    with_given_meanings,
    words_among_contacts,
    words_among_outcomes,
)

_DETAILS_OF_A_WOMAN = (
    *("risk_group", "outcome", "histology", "followed_to", "followed_to_age"),
    *("death", "withdrawal", "cancer_site", "phone", "email"),
)
BROKEN = "This may be the rest of the row above. Look for a line break inside a cell."
LUMP = "This row is all in one cell. Part it into its columns."
KEPT_AS_WRITTEN = (IGNORE, "test_code", *KINDS, *LOOSELY_NAMED)


@dataclass(frozen=True)
class _Rows:
    """Whose each entry is, when it was, and whether it is a visit at all."""

    ids: Objects
    id_causes: Objects
    times: Times
    is_visit: Mask
    is_note: Mask
    has_blocks: bool
    is_lump: Mask  # a whole row in one cell
    is_broken: Mask  # the rest of a row that a line break has cut in two


def _as_grid(table: Table, slots: list[Slot], options: ImportOptions) -> Grid:
    cells = np.column_stack([table.cells, repeated("", len(table))])
    for ((sheet, row), label), text in options.fixes.items():
        if label in table.labels:
            cells[(table.rows == row) & (table.sheets == sheet), table.labels.index(label)] = tidy(text)
    used = np.ones((len(table), len(slots)), dtype=bool)
    if len(slots) > 1:
        for number, slot in enumerate(slots):
            own = [
                slot.fields.get("sample_date", slot.fields.get("age", NOWHERE)),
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
    for role in filter(grid.has, _DETAILS_OF_A_WOMAN):
        has_details |= grid.is_filled(role)
    is_note = find_notes(grid, found, ids, np.where(is_visit, timed, has_details), born)
    is_lump = find_lumps(grid, ~timed & is_visit)
    is_broken = find_broken_rows(grid, is_note)
    is_note &= ~is_lump & ~is_broken
    if strays := grid.table.strays:  # such a row may have nothing but her ID
        is_note[is_note] = [grid.table.key(row) not in strays for row in grid.row[is_note]]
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
    return _Rows(ids, id_causes, times, is_visit, is_note, len(leaders) > 0, is_lump, is_broken)


def _notices(grid: Grid, rows: _Rows, other_test: Mask, stated: dict[Detail, Objects]) -> list[str]:
    notices = []
    if rows.has_blocks:
        notices.append("Each ID is written once, and is taken for the rows beneath it.")
    if others := set(rows.ids[known(stated[Detail.OTHER_CANCER])]) if Detail.OTHER_CANCER in stated else ():
        notices.append(f"Women with a cancer of another organ, which is history and makes no case: {len(others):,}.")
    if other_test.any():
        tests = [quoted(cell_text(cell)) for cell in distinct(grid.field("test")[other_test])[1]]
        notices.append(f"Tests that are not markers, left out: {listed(tests)}.")
    if rows.is_note.any():
        lines = [grid.table.address(row, NOWHERE) for row in grid.row[rows.is_note][:9]]
        notices.append(f"Read as notes, not results: {listed(lines + [''] * (int(rows.is_note.sum()) - len(lines)))}.")
    return notices


def read_table(
    table: Table,
    meanings: list[Meaning],
    expected: Expectation,
    options: ImportOptions,
    customs: Customs,
    today: dt.date,
    unsettled: Sequence[Unsettled] = (),
) -> Incoming:
    """Type a table's cells by the meanings of its columns."""
    catalogue, needed, reads_outcomes = expected.catalogue, expected.needed, expected.reads_outcomes
    vocabulary, questions = Vocabulary(catalogue, options.roles), Questions(options.answers, customs.answers)
    unaided = Vocabulary(catalogue, {})
    refuse_tables_side_by_side(table, unaided, options.roles)
    grid = _as_grid(table, find_slots(table, meanings, vocabulary), options)
    if not grid.has("test"):
        refuse_near_misses(table, meanings, vocabulary, needed - {meaning.role for meaning in meanings})
    found = gather(grid, vocabulary, catalogue)
    rows = _sort_rows(
        grid, found, partial(read_times, grid, options, today, reads_outcomes, questions, customs.date_order)
    )
    times, is_visit, notices = rows.times, rows.is_visit, list(table.notices)

    holds = Holds(len(grid))
    spoilt = _hold_spoilt_rows(grid, holds)
    holds.where(rows.is_lump, np.full(len(grid), NOWHERE), LUMP)
    holds.where(rows.is_broken, np.full(len(grid), NOWHERE), BROKEN)
    sought = [marker for marker in catalogue.markers if marker.name in needed]
    unclear = find_unclear_tests(grid, found, rows.ids, vocabulary, sought, customs.is_a_lab, questions)
    if unclear.answered:
        found = gather(grid, Vocabulary(catalogue, {**options.roles, **unclear.answered}), catalogue)
    if grid.has("test"):
        has_result = np.bincount(found.entry, minlength=len(grid)) > 0
        note_unnamed_tests(unclear, grid, is_visit & ~has_result, sought)
    other_test = found.other_test & ~known(unclear.causes) & ~spoilt

    read, decimal = read_results(grid, found, catalogue, options)
    asides = side_columns(grid, meanings, options.recognised, vocabulary, options)
    read_signs(read, grid, asides, questions)
    read.results.value[spoilt[found.entry]] = np.nan
    asides += possible_results(grid, unclear.likely, found.tested, spoilt, unsettled, needed)
    asides += [
        *results_in_lumps(grid, rows.is_lump | rows.is_broken),
        *results_among_dates(grid, times.day[0], other_test),
    ]
    asides += results_among_units(grid, found.entry[known(read.results.value)], found.tested, other_test)
    notices += warnings_of_missing_rows(grid, rows.is_note, len(found.entry))
    if not table.is_extract:  # which keeps those that its whole file had
        women, names = Mentions(table, meanings), vocabulary.spellings
        among_rows = [*captions_of_titles(grid, women, names), *captions_of_notes(grid, rows.is_note, women, names)]
        among_rows += captions_of_other_tests(grid, found, rows.ids)
        among_rows += captions_of_nameless_rows(grid, found, rows.ids, rows.is_note)
        grid = replace(grid, table=replace(table, captions=[*table.captions, *among_rows]))
    captions, unexplained = with_given_meanings(captions_as_asides(grid), options, customs)
    asides += [*captions, *contact_columns(grid, meanings), *identifier_columns(grid, meanings)]
    asides = [each if each.place == NOWHERE else replace(each, role=meanings[each.place].role) for each in asides]
    if table.concealed:
        asides.insert(0, concealment(grid))
    if grid.has(TEST_CODE):
        asides.append(as_aside(grid, grid.slots[0].fields[TEST_CODE], TEST_CODE, among=known(found.tested)))

    woman = distinct(rows.ids)[0]
    details, faults = read_details(
        grid, meanings, woman, is_visit, times, rows.is_note, reads_outcomes, questions, notices
    )
    # A study that names no marker needs any in the catalogue, so it is those of the file that say what it is of.
    markers = [catalogue[name] for name in needed & set(distinct(read.results.marker)[1]) or needed]
    sites = screened_sites(expected.disease, markers)
    asides += words_among_outcomes(grid, details, is_visit) if customs.is_a_lab else ()
    stated = read_register_details(grid, meanings, details, is_visit, times.first_due[0], sites)
    asides += words_among_contacts(grid, meanings, stated) if customs.is_a_lab else ()
    entries = Entries.of(
        len(grid),
        patient_id=rows.ids,
        birth_day=times.birth[0],
        is_visit=is_visit,
        day=times.day[0],
        age=times.age[0],
        file_name=repeated(table.name, len(grid)),
        file_hash=repeated(table.digest, len(grid)),
        sheet=table.sheets[grid.row],
        row=table.rows[grid.row],
        **details,
    )
    national_ids = grid.read("national_id", words.read_national_id)[0]
    roles = [options.recognised.get(label, each.role) for label, each in zip(table.labels, meanings, strict=True)]
    kept_columns = [index for index, meaning in enumerate(meanings) if meaning.role in KEPT_AS_WRITTEN]
    id_header = unaided.meaning(grid.label("patient_id"))
    return Incoming(
        origin=SheetOrigin(
            grid, kept_columns, bool(options.fixes), roles, [*unsettled, *as_unsettled(unexplained)], unexplained
        ),
        entries=entries,
        read=read,
        particulars=Particulars.of(len(grid), national_id=national_ids, **read_requests(grid, entries.day, today)),
        stated=stated,
        fragments=read_fragments(grid, meanings, stated),
        asides=asides,
        faults={"patient_id": rows.id_causes, "test": unclear.causes, **times.faults, **faults},
        tested=found.tested,
        result_markers=list(dict.fromkeys(each.role for each in meanings if each.is_marker)),
        unsettled=unsettled,
        unexplained=unexplained,
        captions=list(dict.fromkeys(each.label for each in grid.table.captions if each.kind == UNEXPLAINED)),
        strays=[entry for entry, row in enumerate(grid.row) if table.key(row) in table.strays] if table.strays else (),
        is_id_national=id_header is not None and id_header.role == "national_id",
        is_note=rows.is_note,
        other_test=other_test,
        skipped=np.zeros(len(grid), dtype=bool),
        holds=holds,
        questions=questions,
        options=replace(options, date_order=times.date_order, decimal=decimal),
        notices=[*notices, *_notices(grid, rows, other_test, stated)],
    )


def _hold_spoilt_rows(grid: Grid, holds: Holds) -> Mask:
    spoilt = np.zeros(len(grid), dtype=bool)
    table = grid.table
    for column in range(len(table.labels)) if table.separator or table.strays or table.is_extract else ():
        if Fault in set(map(type, grid.cells[:, column])):
            causes = objects(
                c.cause if isinstance(c, Fault) and c.spoils_row else "" for c in grid.cells[grid.row, column]
            )
            holds.where(known(causes), np.full(len(grid), column), causes.__getitem__)
            spoilt |= known(causes)
    return spoilt
