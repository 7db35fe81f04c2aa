"""A chart's axes: their ranges, how their values are written, and where their ticks fall."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from engine.core.columns import Floats
from engine.core.formatting import long_date, month_and_year, to_date, to_day, two_figures

MOST_TICKS = 5
MOST_LONG_TICKS = 7
DAYS_A_MONTH = 30.44


class Notation(StrEnum):
    NUMBER = "number"
    WHOLE = "whole"  # a count, which has no ticks at fractions
    PERCENT = "percent"  # of a share, from 0 to 1
    ONE_IN = "one in"  # a risk
    BEFORE = "before"  # a time below 0, written without its sign
    AGE = "age"
    DATE = "date"  # days since 1970
    NAMED = "named"  # only the places that have names are ticked

    def write(self, value: float) -> str:
        match self:
            case Notation.PERCENT:
                return f"{100 * value:.6g}%"
            case Notation.ONE_IN:
                return f"1 in {two_figures(1 / value)}" if value < 1 else ""
            case Notation.AGE:
                return f"Age {value:.6g}"
            case Notation.DATE:
                return long_date(value)
            case Notation.WHOLE if not math.isclose(value, round(value), abs_tol=1e-9):
                return ""
            case Notation.BEFORE:
                value = abs(value)
        return f"{round(value, 12) + 0.0:,.10g}"  # adding 0 turns "-0" into "0"


SHORTEST_TIMES = {Notation.DATE: 3 * DAYS_A_MONTH, Notation.AGE: 0.25}


@dataclass(frozen=True)
class Axis:
    """`low` is drawn at the left or the bottom. The window finds its own ticks as it zooms, unless they are named."""

    low: float
    high: float
    ticks: list[tuple[float, str]]
    notation: Notation = Notation.NUMBER
    logarithmic: bool = False
    title: str = ""

    @property
    def is_time(self) -> bool:
        return self.notation in SHORTEST_TIMES

    @property
    def least_span(self) -> float:
        """How far it can be zoomed into and still have ticks."""
        return SHORTEST_TIMES.get(self.notation, 0)

    def read(self, value: float) -> str:
        """Write a value to the precision at which it is read off a chart. Between names there is nothing to read."""
        if self.notation == Notation.NAMED:
            return dict(self.ticks).get(value, "")
        is_whole = self.notation in (Notation.WHOLE, Notation.DATE)
        return self.notation.write(round(value) if is_whole else float(f"{value:.3g}"))

    def share(self, values: Floats) -> Floats:
        """Say how far along it each value lies, from 0 to 1."""
        scaled = np.clip(np.array([self.low, self.high, *values]), self.low, self.high)
        scaled = np.log(scaled) if self.logarithmic else scaled
        return np.asarray((scaled[2:] - scaled[0]) / (scaled[1] - scaled[0]))


def _round_places(low: float, high: float, most: int) -> list[float]:
    decade = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(size * decade for size in (1, 2, 5, 10) if (high - low) / (size * decade) <= most)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _logarithmic_places(low: float, high: float, most: int) -> list[float]:
    """Choose up to `most` round values that are spread evenly on a log scale."""
    if high < 2 * low:
        return _round_places(low, high, most)
    decades = [10.0**power for power in range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)]
    steps = [(1, 1.5, 2, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)]
    choices = [[step * decade for decade in decades for step in each] for each in steps]
    choices += [decades[1::every] for every in (2, 3, 5)]
    within = ([at for at in choice if low <= at <= high] for choice in choices)
    return next((places for places in within if len(places) <= most), [])


def _month_starts(first_day: float, last_day: float, most: int) -> list[float]:
    months = (last_day - first_day) / DAYS_A_MONTH
    step = next((each for each in (1, 2, 3, 6, 12, 24, 60, 120) if months / each <= most), 600)
    first, last = (12 * to_date(day).year for day in (first_day, last_day))
    starts = [to_day(dt.date(at // 12, at % 12 + 1, 1)) for at in range(first, last + 12) if at % step == 0]
    return [day for day in starts if first_day <= day <= last_day]


def ticks_between(axis: Axis, low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Choose about `most` ticks for a stretch of an axis. A named one keeps all of its own."""
    if axis.notation == Notation.NAMED:
        return axis.ticks
    if axis.notation == Notation.DATE:
        return [(day, month_and_year(day)) for day in _month_starts(low, high, most)]
    places = (_logarithmic_places if axis.logarithmic else _round_places)(low, high, most)
    return [(at, text) for at in places if (text := axis.notation.write(at))]


def number_axis(
    low: float, high: float, notation: Notation = Notation.NUMBER, logarithmic: bool = False, title: str = ""
) -> Axis:
    axis = Axis(float(low), float(high), [], notation, logarithmic, title)
    is_long = axis.is_time or (notation == Notation.ONE_IN and high > 1e4 * low)
    return replace(axis, ticks=ticks_between(axis, axis.low, axis.high, MOST_LONG_TICKS if is_long else MOST_TICKS))


def date_axis(first_day: float, last_day: float, title: str = "") -> Axis:
    return number_axis(first_day, last_day, Notation.DATE, title=title)


def named_axis(low: float, high: float, names: Mapping[float, str], title: str = "") -> Axis:
    """Make an axis of rows or groups, or with no names, one that only gives a diagram its room."""
    return Axis(float(low), float(high), [(float(at), name) for at, name in names.items()], Notation.NAMED, title=title)


def axis_around(values: Floats, logarithmic: bool, margin: float = 0.2, title: str = "") -> Axis:
    """Make an axis that holds these values, with twice the margin above them for their labels."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if not logarithmic or high <= 0:
        room = margin * max(high - low, 1.0)
        return number_axis(low - room, high + 2 * room, title=title)
    low = float(np.nanmin(values[values > 0]))
    room = max(high / low, 2.0) ** margin
    return number_axis(low / room, high * room**2, logarithmic=True, title=title)
