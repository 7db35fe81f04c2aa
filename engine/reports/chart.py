"""A chart, described once and in the data's own units. pyqtgraph draws it in the window, and Typst on paper."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.core.columns import Floats
from engine.reports.axes import Axis

Path = list[tuple[float, float]]


class KeyEntry(NamedTuple):
    sign: str
    tone: str  # here and below, a key of the palette
    meaning: str


class MarginLabel(NamedTuple):
    """Words beside the chart, level with `y`."""

    y: float
    text: str
    tone: str


@dataclass(frozen=True)
class Area:
    outline: Path
    tone: str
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
    shape: str  # one of ○ ● ■ ▲ ▼ ◆ · ☆. With none, it is only a label and a place to read
    tone: str
    label: str = ""  # written above it
    detail: str = ""  # what the cursor reads there
    visit: int | None = None  # its place among her visits, the earliest first


@dataclass(frozen=True)
class Mark:
    """Something that happened at `x`, such as a scan."""

    x: float
    sign: str  # a letter or two, which the key explains
    tone: str
    detail: str
    is_ruled: bool = True  # with a line up the whole chart
    event: int | None = None  # its key, if it is one of her events
    row: int = 0  # how many signs stand beneath its own


@dataclass(frozen=True)
class Span:
    """A stretch of the x axis, shaded from top to bottom."""

    start: float
    end: float
    tone: str
    detail: str


@dataclass(frozen=True)
class Chart:
    """Whatever lies beyond an axis is cut off, except that a point is drawn at the edge."""

    title: str
    x: Axis  # if it has a title, the chart stands alone and has its key beneath it
    y: Axis
    key: Sequence[KeyEntry] = ()
    areas: Sequence[Area] = ()
    lines: Sequence[Line] = ()
    points: Sequence[Point] = ()
    spans: Sequence[Span] = ()
    marks: Sequence[Mark] = ()
    margin_labels: Sequence[MarginLabel] = ()
    is_ruled: bool = True


def path_of(x: Floats, y: Floats) -> Path:
    """Pair the coordinates, leaving out any pair with an unknown."""
    return [(a, b) for a, b in zip(x.tolist(), y.tolist(), strict=True) if math.isfinite(a + b)]


def _corners(path: Path) -> Path:
    """Leave out the points inside a level stretch, which every stored report would otherwise carry."""
    turns = (
        point
        for before, point, after in zip(path, path[1:], path[2:], strict=False)
        if not before[1] == point[1] == after[1]
    )
    return [path[0], *turns, path[-1]] if len(path) > 2 else path


def area_between(x: Floats, low: Floats, high: Floats, tone: str, opacity: float = 1) -> Area:
    return Area(_corners(path_of(x, low)) + _corners(path_of(x, high))[::-1], tone, opacity)


def rectangle(left: float, right: float, bottom: float, top: float, tone: str, opacity: float = 1) -> Area:
    return Area([(left, bottom), (right, bottom), (right, top), (left, top)], tone, opacity)


def level_line(across: Axis, y: float, tone: str, dashed: bool = True) -> Line:
    return Line([(across.low, y), (across.high, y)], tone, dashed)
