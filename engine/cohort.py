"""What every method reads: visits as arrays, sorted by woman and then by age."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.columns import Floats, Ints, Mask

SHORTEST_ROUTINE_GAP = 0.3  # years; a sooner test was called by a flag, and is high by selection


@dataclass(frozen=True)
class Cohort:
    starts: Ints  # woman i has visits starts[i] to starts[i + 1]
    age: Floats
    premenopausal: Mask
    results: dict[str, Floats]  # in the catalogue's units; NaN where there is nothing to score

    def __len__(self) -> int:
        return len(self.age)

    @cached_property
    def woman(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def lengths(self) -> Ints:
        """Her visits so far, this one included."""
        return np.arange(len(self)) - self.starts[self.woman] + 1

    @cached_property
    def intervals(self) -> Floats:
        """Years since her visit before; NaN at her first."""
        return np.where(self.lengths > 1, np.diff(self.age, prepend=np.nan), np.nan)

    @property
    def last_visits(self) -> Ints:
        return self.starts[1:] - 1

    @property
    def is_last(self) -> Mask:
        return np.asarray(np.diff(self.woman, append=-1) != 0)

    def blocks(self, visits: int) -> list[tuple[int, int]]:
        """Runs of women with about that many visits, to share among threads."""
        edges = np.searchsorted(self.starts, np.arange(0, len(self), visits))
        return list(itertools.pairwise(sorted({*edges.tolist(), len(self.starts) - 1})))

    def women(self, first: int, stop: int) -> "Cohort":
        visits = slice(self.starts[first], self.starts[stop])
        return Cohort(
            self.starts[first : stop + 1] - self.starts[first],
            self.age[visits],
            self.premenopausal[visits],
            {marker: values[visits] for marker, values in self.results.items()},
        )

    def take(self, women: Ints) -> "Cohort":
        lengths = np.diff(self.starts)[women]
        starts = np.append(0, np.cumsum(lengths))
        visits = np.arange(starts[-1]) + np.repeat(self.starts[women] - starts[:-1], lengths)
        results = {marker: values[visits] for marker, values in self.results.items()}
        return Cohort(starts, self.age[visits], self.premenopausal[visits], results)

    def only(self, visits: Mask) -> "Cohort":
        """A woman with none of them drops out."""
        starts = np.append(np.flatnonzero(np.diff(self.woman[visits], prepend=-1)), visits.sum())
        results = {marker: values[visits] for marker, values in self.results.items()}
        return Cohort(starts, self.age[visits], self.premenopausal[visits], results)

    def first_visits(self, count: int) -> "Cohort":
        """Of a cohort of one woman."""
        results = {marker: values[:count] for marker, values in self.results.items()}
        return Cohort(np.array([0, count]), self.age[:count], self.premenopausal[:count], results)

    def with_visit(self, age: float, premenopausal: bool, results: dict[str, float]) -> "Cohort":
        """With one more visit for the last woman."""
        return Cohort(
            np.append(self.starts[:-1], len(self) + 1),
            np.append(self.age, age),
            np.append(self.premenopausal, premenopausal),
            {marker: np.append(values, results.get(marker, np.nan)) for marker, values in self.results.items()},
        )
