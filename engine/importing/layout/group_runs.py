"""How far the rows under a heading are surely one woman's, since the next woman's heading may be missing.

They are hers for as long as they run on as the report's groups do: in its order of dates, with only its usual lines
between them.
"""

import datetime as dt
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from enum import IntEnum
from itertools import chain, pairwise, product
from typing import NamedTuple

from engine.core.formatting import DAYS_A_YEAR, to_day
from engine.importing.cell_parsers.dates import Calendar, months_of, read_date
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.readers.cells import Cell

FEWEST_DAYS_APART = 7  # two samples of one week are more likely two women's
FEWEST_OF_A_HABIT = 2
SHARE_OUT_OF_ORDER = 1 / 3  # with more groups than this, the report is in no order of date


class Line(IntEnum):
    """What may stand between two rows. The highest says what the gap is."""

    BLANK = 0
    HEADER = 1
    PAGE = 2
    OTHER = 3


class Row(NamedTuple):
    number: int
    when: Cell  # empty if it is the date above
    test: Hashable
    sample: Hashable  # empty if it has no number


Gap = tuple[Line, ...]
Days = Mapping[Cell, float]


def _gap(lines: Mapping[int, Line], above: int, below: int) -> Gap:
    return tuple(lines.get(number, Line.BLANK) for number in range(above + 1, below))


def _is_same_visit(above: Row, below: Row) -> bool:
    return below.when in ("", above.when)


def _ends_by_gaps(runs: Sequence[Sequence[Row]], lines: Mapping[int, Line]) -> list[int]:
    """A gap is understood if the report has it as a rule, or if it is a page break that does not bring a new woman."""
    steps = [
        [(_is_same_visit(*two), _gap(lines, two[0].number, two[1].number)) for two in pairwise(run)] for run in runs
    ]
    counts, totals = Counter(chain(*steps)), Counter(kind for kind, _ in chain(*steps))
    usual = {step for step, count in counts.items() if count >= FEWEST_OF_A_HABIT and 2 * count > totals[step[0]]}
    between = [_gap(lines, one[-1].number, other[0].number) for one, other in pairwise(runs)]
    breaks: set[Line] = set()
    if 2 * sum(Line.HEADER in gap for gap in between) <= len(between):
        breaks.add(Line.HEADER)
    if len(between) < FEWEST_OF_A_HABIT or not all(Line.PAGE in gap for gap in between):
        breaks.add(Line.PAGE)
    return [
        next(
            (at for at, step in enumerate(own, 1) if step[1] and not (step in usual or max(step[1]) in breaks)),
            len(run),
        )
        for run, own in zip(runs, steps, strict=True)
    ]


def _readings(cells: Collection[Cell], are_ages: bool) -> list[Days]:
    """Give the days that the cells may be. The order of day and month has not been settled yet."""
    if are_ages:
        return [{cell: read_result(cell, ".").value * DAYS_A_YEAR for cell in cells}]
    calendar = Calendar(dt.date.today().year + 1, False, months_of(cells))
    written = {cell: read_date(cell, calendar) for cell in cells}
    orders = [
        {cell: to_day(date) for cell, each in written.items() if (date := getattr(each, order))}
        for order in ("dmy", "mdy", "ymd")
    ]
    return [days for at, days in enumerate(orders) if len(days) == max(map(len, orders)) and days not in orders[:at]]


def _end_by_dates(run: Sequence[Row], days: Days, direction: int) -> int:
    """Find the first sample that does not follow on from the last with its test. With no `direction`, a repeat."""
    latest: dict[Hashable, tuple[float, Hashable]] = {}
    seen: set[tuple[Hashable, float]] = set()
    day, start = None, 0
    for at, row in enumerate(run):
        if row.when != "" and days.get(row.when) != day:
            day, start = days.get(row.when), at
        if day is None:
            continue
        if row.test in latest:
            earlier, sample = latest[row.test]
            is_a_rerun = sample != "" and sample == row.sample
            is_out_of_turn = direction != 0 and (day - earlier) * direction < FEWEST_DAYS_APART
            if not is_a_rerun and (is_out_of_turn or (row.test, day) in seen):
                return at if day == earlier else start
        latest[row.test] = day, row.sample
        seen.add((row.test, day))
    return len(run)


def _ends_by_dates(runs: Sequence[Sequence[Row]], are_ages: bool) -> list[int]:
    """Go by the order that fits most groups. Where several fit as well, a row must be hers under each."""
    readings = _readings({row.when for row in chain(*runs)}, are_ages)

    def best(directions: Sequence[int]) -> tuple[int, list[int]]:
        tried = [[_end_by_dates(run, *way) for run in runs] for way in product(readings, directions)]
        broken = [sum(end < len(run) for end, run in zip(ends, runs, strict=True)) for ends in tried]
        fitting = [ends for ends, count in zip(tried, broken, strict=True) if count == min(broken)]
        return min(broken), [min(ends) for ends in zip(*fitting, strict=True)]

    broken, ends = best((1, -1))
    return best((0,))[1] if broken > max(FEWEST_OF_A_HABIT, SHARE_OUT_OF_ORDER * len(runs)) else ends


def rows_in_doubt(runs: Sequence[Sequence[Row]], lines: Mapping[int, Line], are_ages: bool) -> set[int]:
    """Give the numbers of the rows that may be another woman's. Each run has the rows after one mention of an ID."""
    ends = map(min, _ends_by_gaps(runs, lines), _ends_by_dates(runs, are_ages))
    return {row.number for run, end in zip(runs, ends, strict=True) for row in run[end:]}
