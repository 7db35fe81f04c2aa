"""A table of the service report. Its numbers stay numbers, so that a workbook can add them up."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.reports.chart import Chart

Figure = str | int | float
WAIT_HEADERS = ("Number", "Median days", "9 in 10 within", "Longest")


@dataclass(frozen=True)
class Figures:
    title: str
    about: str  # how they are counted
    headers: tuple[str, ...]
    rows: list[tuple[Figure, ...]]
    charts: Sequence[Chart] = ()

    @property
    def written(self) -> list[list[str]]:
        return [list(map(_written, row)) for row in self.rows]

    @property
    def figures_from(self) -> int:
        """The first of its columns of numbers."""
        return sum(isinstance(each, str) for each in self.rows[0]) if self.rows else 1


def _written(figure: Figure) -> str:
    if isinstance(figure, float):
        return "–" if math.isnan(figure) else f"{figure:,.1f}"
    return figure if isinstance(figure, str) else f"{figure:,}"


def percent(count: int, of: int) -> float:
    return round(100 * count / of, 1) if of else math.nan


def waits(what: str, days: Iterable[float]) -> tuple[Figure, ...]:
    """Give a row under the `WAIT_HEADERS`. A wait that is not known is left out."""
    known = np.maximum([each for each in days if each == each], 0)
    if not len(known):
        return what, 0, math.nan, math.nan, math.nan
    figures = (np.median(known), np.quantile(known, 0.9, method="inverted_cdf"), known.max())
    return what, len(known), *(round(float(each), 1) for each in figures)
