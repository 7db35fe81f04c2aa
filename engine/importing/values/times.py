"""When each entry was: its dates or her age, and why any cannot be read."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Floats, Objects, distinct, objects, repeated
from engine.core.formatting import long_date, quoted, to_day
from engine.importing.cell_parsers.dates import (
    EARLIEST_SAMPLE,
    Calendar,
    DateColumn,
    check_not_half_converted,
    choose_order,
    is_count_of_days,
    months_of,
    read_date,
)
from engine.importing.cell_parsers.numbers import read_age
from engine.importing.layout.grid import Grid
from engine.importing.options import ImportOptions, QuestionError
from engine.importing.questions import Question, Questions, question_key
from engine.importing.readers.cells import Cell, cell_text

ORIGINS = {"1960": "SAS and Stata", "1970": "R and Unix"}
YOUNGEST_AGE = 12  # settles the century of a two-digit year of birth


@dataclass(frozen=True)
class Times:
    """Each field's values, with a cause wherever a cell could not be read."""

    birth: tuple[Floats, Objects]
    day: tuple[Floats, Objects]
    age: tuple[Floats, Objects]
    diagnosis: tuple[Floats, Objects]
    followed_to: tuple[Floats, Objects]
    first_due: tuple[Floats, Objects]
    date_order: str  # the one that settled doubtful dates, if any did

    @property
    def faults(self) -> dict[str, Objects]:
        own = {"date_of_birth": self.birth, "sample_date": self.day, "age": self.age, "first_due": self.first_due}
        return {role: causes for role, (_, causes) in own.items()}


def _ask_for_origin(grid: Grid, cells: list[Cell], questions: Questions) -> str | None:
    """Ask what the sample dates count from, if they are bare numbers that Excel would put too early. None if not."""
    excel, counts = Calendar(EARLIEST_SAMPLE.year, grid.table.from_1904), list(filter(is_count_of_days, cells))
    early = [cell for cell in counts if (date := read_date(cell, excel).dmy) and date < EARLIEST_SAMPLE]
    if 2 * len(early) <= len(cells):
        return None

    def example(calendar: Calendar) -> str:
        return long_date(to_day(read_date(early[0], calendar).dmy or EARLIEST_SAMPLE))

    choices = {
        year: f"From {year}, as {systems} do: {example(replace(excel, origin=dt.date(int(year), 1, 1)))}"
        for year, systems in ORIGINS.items()
    }
    label = grid.label("sample_date")
    question = Question(
        question_key("origin", label),
        f"{quoted(label)} holds counts of days, such as {cell_text(early[0])}. From when are they counted?",
        choices | {"excel": f"As Excel does: {example(excel)}"},
        ORIGINS,
    )
    return questions.ask(question, np.arange(len(grid)))


def _read_dates(
    grid: Grid, options: ImportOptions, today: dt.date, reads_outcomes: bool, questions: Questions, usual_order: str
) -> tuple[dict[str, tuple[Floats, Objects]], str]:
    latest = {
        "sample_date": today.year + 1,
        "date_of_birth": today.year - YOUNGEST_AGE,
        "diagnosis_date": today.year,
        "followed_to": today.year,
        "first_due": today.year + 10,
    }
    codes, cells = {}, {}
    for role in filter(grid.has, latest):
        codes[role], found = distinct(grid.field(role))
        cells[role] = found.tolist()
    read = dict.fromkeys(latest, (np.full(len(grid), np.nan), repeated("", len(grid))))
    counted_from = _ask_for_origin(grid, cells["sample_date"], questions) if "sample_date" in cells else None
    if counted_from == "":
        cause = "The dates are counts of days, from an origin that is not known."
        return read | {"sample_date": (read["sample_date"][0], repeated(cause, len(grid)))}, options.date_order
    origin = dt.date(int(counted_from), 1, 1) if counted_from in ORIGINS else None
    months, columns = months_of(cell for each in cells.values() for cell in each), {}
    for role, own in cells.items():
        calendar = Calendar(latest[role], grid.table.from_1904, months, origin)
        columns[role] = DateColumn(grid.label(role), own, [read_date(cell, calendar) for cell in own])
    orders = set()
    for role, column in columns.items():
        try:
            order = options.date_order or choose_order(column, list(columns.values()), usual_order)
            if not options.trust_dates:
                check_not_half_converted(column)
        except QuestionError:
            is_wanted = role in ("sample_date", "date_of_birth") or (reads_outcomes and role != "first_due")
            if is_wanted or not grid.table.has_visits.all():
                raise
            read[role] = (read[role][0], repeated("The order of day and month is not clear.", len(grid)))
            continue  # scoring never waits for an outcome
        days, causes = column.days(order)
        read[role] = (np.array(days)[codes[role]], objects(causes)[codes[role]])
        orders.add(order if column.doubtful() else "")
    orders.discard("")
    return read, orders.pop() if len(orders) == 1 else options.date_order


def read_times(
    grid: Grid, options: ImportOptions, today: dt.date, reads_outcomes: bool, questions: Questions, usual_order: str
) -> Times:
    """Read every date and age. `usual_order` is the lab's order of day and month, if it has given one."""
    dates, order = _read_dates(grid, options, today, reads_outcomes, questions, usual_order)
    age = grid.read("age", read_age, float)
    followed, causes = dates["followed_to"]
    if (is_future := followed > to_day(today)).any():
        followed, causes = np.where(is_future, np.nan, followed), np.where(is_future, "It is in the future.", causes)
    birth, day, diagnosis = (dates[role] for role in ("date_of_birth", "sample_date", "diagnosis_date"))
    return Times(birth, day, age, diagnosis, (followed, causes), dates["first_due"], order)
