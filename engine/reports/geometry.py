"""A chart as plain geometry, from 0 to 1 on both axes, so that screen and paper draw the same thing."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats

Path = list[tuple[float, float]]
Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Area:
    outline: Path
    tone: str  # a key of the palette
    opacity: float = 1


@dataclass(frozen=True)
class Line:
    path: Path
    tone: str
    dashed: bool = False
    heavy: bool = False


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    shape: str  # with none, it is only a label and a place to hover
    tone: str
    label: str
    detail: str


@dataclass(frozen=True)
class Chart:
    title: str
    key: list[tuple[str, str, str]]  # a sign, its tone and its meaning
    x_ticks: Ticks
    y_ticks: Ticks
    margin_labels: list[tuple[float, str, str]]  # height, text and tone
    areas: list[Area]
    lines: list[Line]
    points: list[Point]
    x_title: str = ""  # a chart with one stands alone, and has its key beneath it
    is_ruled: bool = True


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    logarithmic: bool = False

    def __call__(self, values: Floats | list[float]) -> Floats:
        scaled = np.clip(np.array([self.low, self.high, *values]), self.low, self.high)
        scaled = np.log(scaled) if self.logarithmic else scaled
        return np.asarray((scaled[2:] - scaled[0]) / (scaled[1] - scaled[0]))

    def ticks(self, labels: dict[float, str]) -> Ticks:
        return [(float(self([at])[0]), text) for at, text in labels.items() if self.low <= at <= self.high]


def path_of(x: Floats, y: Floats) -> Path:
    return [(a, b) for a, b in zip(x.tolist(), y.tolist(), strict=True) if not math.isnan(a + b)]


def _corners(path: Path) -> Path:
    """Without the points inside a level stretch, which every stored report would otherwise carry."""
    turns = (
        point
        for before, point, after in zip(path, path[1:], path[2:], strict=False)
        if not before[1] == point[1] == after[1]
    )
    return [path[0], *turns, path[-1]] if len(path) > 2 else path


def area_between(x: Floats, low: Floats, high: Floats, tone: str) -> Area:
    return Area(_corners(path_of(x, low)) + _corners(path_of(x, high))[::-1], tone)


def round_ticks(axis: Axis) -> Ticks:
    """Up to five, at multiples of 1, 2 or 5."""
    decade = 10.0 ** math.floor(math.log10((axis.high - axis.low) / 5))
    step = next(size * decade for size in (1, 2, 5, 10) if (axis.high - axis.low) / (size * decade) <= 5)
    places = (step * count for count in range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1))
    return axis.ticks({at: f"{at:,.10g}" for at in places})


def value_axis(values: Floats, logarithmic: bool, margin: float = 0.2) -> tuple[Axis, Ticks]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if not logarithmic:
        room = margin * max(high - low, 1.0)
        axis = Axis(low - room, high + 2 * room)
        return axis, round_ticks(axis)
    low = max(low, float(np.nanmin(values[values > 0])))
    room = max(high / low, 2.0) ** margin
    axis = Axis(low / room, high * room**2, logarithmic=True)
    decades = [10.0**power for power in range(-9, 11)]
    choices = [(1, 1.5, 2, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)]
    options = [[step * decade for decade in decades for step in steps] for steps in choices] + [decades[1::3]]
    candidates = (axis.ticks({at: f"{at:,.10g}" for at in option}) for option in options)
    return axis, next((ticks for ticks in candidates if len(ticks) <= 5), [])
