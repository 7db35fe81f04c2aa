"""What every method reads: visits as arrays, sorted by woman and then by age."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask

SHORTEST_ROUTINE_GAP = 0.3  # years; a sooner test was called by a flag, and is high by selection
LONGEST_ROUND = 0.55  # years from a routine visit to the last of its repeats
BELOW, ABOVE = -1, 1
LIMIT = np.dtype([("side", np.int64), ("value", np.float64)])  # the side is 0 for a result that is no limit


@dataclass(frozen=True)
class Cohort:
    starts: Ints  # woman i has visits starts[i] to starts[i + 1]
    age: Floats
    premenopausal: Mask  # as she is stated to be, or else is taken to be
    results: dict[str, Floats]  # in the catalogue's units; NaN where there is nothing to score
    limits: dict[str, Array] = field(default_factory=dict)  # LIMIT, for fits: of the markers with any such as <10
    chance_premenopausal: Floats | None = None  # where it may be in doubt; read it as `premenopausal_chance`

    def __len__(self) -> int:
        return len(self.age)

    @cached_property
    def premenopausal_chance(self) -> Floats:
        return self.premenopausal.astype(float) if self.chance_premenopausal is None else self.chance_premenopausal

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

    def round_starts(self, is_repeat: Mask) -> Floats:
        """At each visit, her age at the visit that opened its round: itself, unless it is a repeat."""
        first, visits = np.arange(len(self)), np.flatnonzero(is_repeat)
        while len(visits := visits[self.age[visits] - self.age[first[visits] - 1] <= LONGEST_ROUND]):
            first[visits] -= 1
            visits = visits[is_repeat[first[visits]]]
        return self.age[first]

    def has_limit(self, markers: Iterable[str]) -> Mask:
        sides = [self.limits[marker]["side"] != 0 for marker in markers if marker in self.limits]
        return np.asarray(np.logical_or.reduce([np.zeros(len(self), dtype=bool), *sides]))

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

    def _part(self, starts: Ints, visits: Array | slice) -> "Cohort":
        results, limits = ({name: own[visits] for name, own in each.items()} for each in (self.results, self.limits))
        return Cohort(
            starts, self.age[visits], self.premenopausal[visits], results, limits, self.premenopausal_chance[visits]
        )

    def women(self, first: int, stop: int) -> "Cohort":
        starts = self.starts[first : stop + 1]
        return self._part(starts - starts[0], slice(starts[0], starts[-1]))

    def take(self, women: Ints) -> "Cohort":
        lengths = np.diff(self.starts)[women]
        starts = np.append(0, np.cumsum(lengths))
        return self._part(starts, np.arange(starts[-1]) + np.repeat(self.starts[women] - starts[:-1], lengths))

    def only(self, visits: Mask) -> "Cohort":
        """A woman with none of them drops out."""
        return self._part(np.append(np.flatnonzero(np.diff(self.woman[visits], prepend=-1)), visits.sum()), visits)

    def first_visits(self, count: int) -> "Cohort":
        """Of a cohort of one woman."""
        return self._part(np.array([0, count]), slice(count))
