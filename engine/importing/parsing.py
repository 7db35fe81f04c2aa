"""From a table and its mapping to records, with a cause and a cell for every row that cannot be trusted."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.catalogue import Catalogue, Marker
from engine.columns import (
    Floats,
    Ints,
    Mask,
    Objects,
    any_in_group,
    distinct,
    is_among,
    known,
    map_distinct,
    objects,
    repeated,
)
from engine.formatting import counted, listed, long_date, quoted, spelling_key, to_day
from engine.importing import words
from engine.importing.cells import Cell, Fault, cell_text, tidy
from engine.importing.dates import Calendar, DateColumn, check_not_half_converted, choose_order, read_date
from engine.importing.furniture import fill_blocks, find_notes
from engine.importing.grid import Grid, Holds
from engine.importing.headers import Vocabulary
from engine.importing.layout import Table
from engine.importing.mapping import ABSENT, Slot
from engine.importing.numbers import read_age
from engine.importing.options import ImportOptions, QuestionError
from engine.importing.result_cells import gather, read_results
from engine.importing.scales import doubt_scales
from engine.records import Entries, Records

YOUNGEST_AGE = 12  # settles the century of a two-digit year of birth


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


def _read_dates(grid: Grid, options: ImportOptions, today: dt.date) -> tuple[dict[str, tuple[Floats, Objects]], str]:
    latest = {
        "sample_date": today.year + 1,
        "date_of_birth": today.year - YOUNGEST_AGE,
        "diagnosis_date": today.year,
    }
    codes, columns = {}, {}
    for role in filter(grid.has, latest):
        codes[role], cells = distinct(grid.field(role))
        calendar = Calendar(latest[role], grid.table.from_1904)
        columns[role] = DateColumn(grid.label(role), cells.tolist(), [read_date(cell, calendar) for cell in cells])
    read = dict.fromkeys(latest, (np.full(len(grid), np.nan), repeated("", len(grid))))
    orders = set()
    for role, column in columns.items():
        try:
            order = options.date_order or choose_order(column, list(columns.values()))
            if not options.trust_dates:
                check_not_half_converted(column)
        except QuestionError:
            if role != "diagnosis_date" or not grid.table.has_visits.all():
                raise
            read[role] = (read[role][0], repeated("The order of day and month is not clear.", len(grid)))
            continue  # scoring never waits for an outcome
        days, causes = column.days(order)
        read[role] = (np.array(days)[codes[role]], objects(causes)[codes[role]])
        orders.add(order if column.doubtful() else "")
    orders.discard("")
    return read, orders.pop() if len(orders) == 1 else options.date_order


def parse(
    table: Table,
    slots: list[Slot],
    vocabulary: Vocabulary,
    catalogue: Catalogue,
    needed: set[str],
    options: ImportOptions,
    today: dt.date,
) -> Draft:
    """A bad cell holds its row if it is a `needed` marker's. Any other marker's is kept as words, unscored."""
    grid = _as_grid(table, slots, options)
    found = gather(grid, vocabulary, catalogue)
    is_visit = table.has_visits[grid.row]
    notices = list(table.notices)

    dates, date_order = _read_dates(grid, options, today)
    ids, id_causes = grid.read("patient_id", words.read_id)
    age, age_causes = grid.read("age", read_age, float)
    says = known(dates["date_of_birth"][0]) | known(grid.field("risk_group")) | known(grid.field("outcome"))
    is_note = find_notes(
        grid,
        found,
        ids,
        np.where(is_visit, known(dates["sample_date"][0]) | known(age), says),
        known(dates["date_of_birth"][0]),
    )
    if len(leaders := fill_blocks(grid, is_note)):
        timeless = ~known(grid.field("sample_date")) & ~known(grid.field("age"))
        is_visit[np.setdiff1d(leaders[timeless[leaders]], found.entry)] = False
        notices.append("Each ID is written once, and is taken for the rows beneath it.")
        dates, date_order = _read_dates(grid, options, today)
        ids, id_causes = grid.read("patient_id", words.read_id)
        age, age_causes = grid.read("age", read_age, float)
    (birth, birth_causes), (day, day_causes) = dates["date_of_birth"], dates["sample_date"]
    woman = distinct(ids)[0]

    holds = Holds(len(grid))
    spoilt = _hold_spoilt_rows(grid, holds)
    unclear = grid.read("test", partial(_near_miss, [catalogue[name] for name in sorted(needed)], options))[1]
    holds.found(np.where(found.other_test, unclear, ""), grid.columns("test"))
    other_test = found.other_test & ~known(unclear) & ~spoilt
    holds.found(id_causes, grid.columns("patient_id"))
    holds.where(~known(ids), grid.columns("patient_id"), "There is no patient ID.")
    holds.found(birth_causes, grid.columns("date_of_birth"))
    holds.found(np.where(is_visit, day_causes, ""), grid.columns("sample_date"))
    has_dates = known(day).any() or not grid.has("age")
    if has_dates:
        holds.where(is_visit & ~known(day), grid.columns("sample_date"), "There is no sample date.")
        holds.where(
            day > to_day(today),
            grid.columns("sample_date"),
            lambda e: f"The sample date, {long_date(day[e])}, is in the future.",
        )
        day = np.where(day > to_day(today), np.nan, day)
    else:
        holds.where(is_visit & ~known(age) & ~known(age_causes), grid.columns("age"), "There is no age.")
    ageless = is_visit & ~(known(day) & any_in_group(woman, known(birth)))
    holds.found(np.where(ageless, age_causes, ""), grid.columns("age"))

    read = read_results(grid, found, catalogue, options)
    doubted = doubt_scales(read, grid, woman, catalogue, options)
    faulty = known(read.causes)
    holding = np.flatnonzero(faulty & is_among(read.results.marker, needed))
    holds.add(found.entry[holding], found.column[holding], lambda at: read.causes[holding[at]])
    if len(unscored := np.setdiff1d(np.flatnonzero(faulty), holding)):
        first = unscored[0]
        notices.append(
            f"{counted(len(unscored), 'result')} of markers that the model does not use could not be read, and are "
            f"kept as written. {table.address(grid.row[found.entry[first]], found.column[first])}: {read.causes[first]}"
        )
    read.results.value[spoilt[found.entry]] = np.nan
    if grid.has("test"):
        untested = ~known(grid.field("test")) & is_visit & ~np.isin(np.arange(len(grid)), found.entry)
        holds.where(untested, grid.columns("test"), "The test is not named.")

    details = _read_details(grid, holds, woman, is_visit, dates["diagnosis_date"], is_note, notices)
    entries = Entries.of(
        len(grid),
        patient_id=ids,
        birth_day=birth,
        is_visit=is_visit,
        day=np.where(is_visit, day, np.nan),
        age=np.where(is_visit & (known(day) | (not has_dates)), age, np.nan),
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
    resolved = replace(options, date_order=date_order, decimal=read.decimal, doubted=doubted)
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


def _read_details(
    grid: Grid,
    holds: Holds,
    woman: Ints,
    is_visit: Mask,
    diagnosis: tuple[Floats, Objects],
    is_note: Mask,
    notices: list[str],
) -> dict[str, Objects | Floats]:
    details = {role: grid.read(role, words.read_text)[0] for role in ("name", "sample_id", "platform", "lot", "site")}
    if grid.has("given_name") or grid.has("family_name"):
        given, family = (grid.read(role, words.read_text)[0] for role in ("given_name", "family_name"))
        joined = map_distinct(given + " " + np.where(known(family), family, details["name"]), str.strip)
        details["name"] = np.where(known(details["name"]) & known(family), details["name"], joined)

    details["menopause"], causes = grid.read(
        "menopause", partial(words.read_word, words.MENOPAUSE_WORDS, "menopausal status")
    )
    holds.found(causes, grid.columns("menopause"))
    details["risk_group"], causes = grid.read(
        "risk_group", partial(words.read_word, words.RISK_GROUP_WORDS, "risk group")
    )
    holds.found(causes, grid.columns("risk_group"))
    # The group is the woman's, so every one of her risks would rest on it.
    holds.where(
        any_in_group(woman, known(causes) & ~is_note),
        grid.columns("risk_group"),
        "Another of her rows has an unknown risk group.",
    )

    details["outcome"], outcome_causes = grid.read("outcome", partial(words.read_word, words.OUTCOME_WORDS, "outcome"))
    details["diagnosis_age"], age_causes = grid.read("diagnosis_age", read_age, float)
    details["diagnosis_day"] = diagnosis[0]
    only_details = not is_visit.any()
    for role, causes in (
        ("outcome", outcome_causes),
        ("diagnosis_date", diagnosis[1]),
        ("diagnosis_age", age_causes),
    ):
        if only_details:
            holds.found(causes, grid.columns(role))
        elif len(unread := np.flatnonzero(known(causes) & ~is_note)):
            cell = grid.table.address(grid.row[unread[0]], grid.columns(role)[unread[0]])
            notices.append(
                f"{quoted(grid.label(role))} is left out on {counted(len(unread), 'row')}; no score depends on it. "
                f"{cell}: {causes[unread[0]]}"
            )
    return details
