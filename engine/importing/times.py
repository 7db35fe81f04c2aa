"""When each entry was: its dates or her age, and the causes for which they cannot be trusted."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from engine.columns import (
    Floats,
    Ints,
    Mask,
    Objects,
    any_in_group,
    distinct,
    known,
    objects,
    repeated,
)
from engine.formatting import long_date, to_day
from engine.importing.dates import Calendar, DateColumn, check_not_half_converted, choose_order, read_date
from engine.importing.grid import Grid, Holds
from engine.importing.numbers import read_age
from engine.importing.options import ImportOptions, QuestionError

YOUNGEST_AGE = 12  # settles the century of a two-digit year of birth


@dataclass(frozen=True)
class Times:
    """Each field's values, with a cause wherever a cell could not be read."""

    birth: tuple[Floats, Objects]
    day: tuple[Floats, Objects]
    age: tuple[Floats, Objects]
    diagnosis: tuple[Floats, Objects]
    date_order: str  # the one that settled doubtful dates, if any did


def _read_dates(
    grid: Grid, options: ImportOptions, today: dt.date, reads_outcomes: bool
) -> tuple[dict[str, tuple[Floats, Objects]], str]:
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
            if role != "diagnosis_date" or reads_outcomes or not grid.table.has_visits.all():
                raise
            read[role] = (read[role][0], repeated("The order of day and month is not clear.", len(grid)))
            continue  # scoring never waits for an outcome
        days, causes = column.days(order)
        read[role] = (np.array(days)[codes[role]], objects(causes)[codes[role]])
        orders.add(order if column.doubtful() else "")
    orders.discard("")
    return read, orders.pop() if len(orders) == 1 else options.date_order


def read_times(grid: Grid, options: ImportOptions, today: dt.date, reads_outcomes: bool) -> Times:
    dates, order = _read_dates(grid, options, today, reads_outcomes)
    age = grid.read("age", read_age, float)
    return Times(dates["date_of_birth"], dates["sample_date"], age, dates["diagnosis_date"], order)


def hold_bad_times(
    grid: Grid, times: Times, holds: Holds, woman: Ints, is_visit: Mask, today: dt.date
) -> tuple[Floats, Floats]:
    """Returns each visit's day and stated age, where they can stand."""
    (birth, birth_causes), (day, day_causes), (age, age_causes) = times.birth, times.day, times.age
    date_column, is_future = grid.columns("sample_date"), day > to_day(today)
    holds.found(birth_causes, grid.columns("date_of_birth"))
    holds.found(np.where(is_visit, day_causes, ""), date_column)
    has_dates = known(day).any() or not grid.has("age")
    if has_dates:
        holds.where(is_visit & ~known(day), date_column, "There is no sample date.")
        holds.where(is_future, date_column, lambda e: f"The sample date, {long_date(day[e])}, is in the future.")
    else:
        holds.where(is_visit & ~known(age) & ~known(age_causes), grid.columns("age"), "There is no age.")
    is_dated = is_visit & known(day) & ~is_future
    needs_age = is_visit & ~(is_dated & any_in_group(woman, known(birth)))
    holds.found(np.where(needs_age, age_causes, ""), grid.columns("age"))
    return np.where(is_dated, day, np.nan), np.where(is_dated if has_dates else is_visit, age, np.nan)
