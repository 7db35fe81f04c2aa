"""What a report must say of a sample: who asked for it and where, and its times."""

import datetime as dt

import numpy as np

from engine.core.columns import Array, Floats, distinct, known
from engine.core.formatting import MINUTES_A_DAY, to_day
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.dates import Calendar, months_of, read_date
from engine.importing.cell_parsers.times_of_day import are_clock_times, minute_of_day
from engine.importing.layout.grid import Grid
from engine.importing.readers.cells import Moment


def _minutes(grid: Grid, dated: str, alone: str) -> Floats:
    """From the field that gives the time `alone`, or else from beside the date."""
    minutes = np.full(len(grid), np.nan)
    for role in filter(grid.has, (dated, alone)):
        cells = grid.field(role)
        codes, kinds = distinct(cells)
        if role == alone and not are_clock_times(kinds):
            continue
        found = np.array([minute_of_day(cell, role == alone) for cell in kinds], dtype=float)[codes]
        if Moment in set(map(type, cells)):  # which are equal whenever their dates are
            found = np.array([minute_of_day(cell, role == alone) for cell in cells], dtype=float)
        minutes = np.where(known(found), found, minutes)
    return minutes


def _received(grid: Grid, taken: Floats, today: dt.date) -> Floats:
    """Of the ways to read each date, the one that follows her sample soonest: so it needs no question."""
    if not grid.has("received"):
        return np.full(len(grid), np.nan)
    codes, cells = distinct(grid.field("received"))
    calendar = Calendar(today.year, grid.table.from_1904, months_of(cells))
    readings = [vars(read_date(cell, calendar)).values() for cell in cells]
    days = np.array([[to_day(date) if date else np.nan for date in each] for each in readings])[codes]
    waits = days - taken[:, None]
    days[~((waits >= 0) & (days <= to_day(today)))] = np.nan
    return np.asarray(
        np.fmin.reduce(days, axis=1) + np.nan_to_num(_minutes(grid, "received", "received_time")) / MINUTES_A_DAY
    )


def read_requests(grid: Grid, taken: Floats, today: dt.date) -> dict[str, Array]:
    return {
        "requester": grid.read("requester", words.read_label)[0],
        "location": grid.read("location", words.read_label)[0],
        "minute_taken": _minutes(grid, "sample_date", "sample_time"),
        "received": _received(grid, taken, today),
    }
