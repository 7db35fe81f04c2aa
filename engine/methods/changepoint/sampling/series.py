"""A cohort as the samplers read it: one series of results for each marker and woman, with the gaps closed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask
from engine.domain.cohort import LIMIT
from engine.methods.changepoint.scale import to_model_scale
from engine.methods.training import Training


class Series(NamedTuple):
    """Woman i's series of marker k runs from starts[k, i] to starts[k, i + 1].

    The cases come first, and then the other women who have a censored result.
    """

    starts: Ints
    age: Floats
    value: Floats  # on the model's scale. Where it is censored, some value beyond the limit
    limits: Array  # LIMIT, on that scale too
    premenopausal: Mask
    anchor: Floats  # for each case, the age that the years since a rise's onset are counted up to

    @property
    def cases(self) -> int:
        return len(self.anchor)

    @property
    def women(self) -> int:
        return int(self.starts.shape[1]) - 1

    @property
    def followed(self) -> int:
        """How many women there are up to the last case or the last with a censored result."""
        censored = [woman[self.limits["side"][rows] != 0] for rows, woman in map(self.of, range(len(self.starts)))]
        return max(self.cases, int(np.concatenate(censored).max(initial=-1)) + 1)

    def of(self, marker: int) -> tuple[slice, Ints]:
        """Where a marker's results are, and whose each is."""
        starts = self.starts[marker]
        return slice(starts[0], starts[-1]), np.repeat(np.arange(self.women), np.diff(starts))

    def first_women(self, count: int) -> "Series":
        kept = np.concatenate([np.arange(row[0], row[min(count, self.women)]) for row in self.starts])
        starts = np.searchsorted(kept, self.starts[:, : count + 1])
        age, value, limits, before = (each[kept] for each in (self.age, self.value, self.limits, self.premenopausal))
        return Series(starts, age, value, limits, before, self.anchor[:count])


def as_series(
    training: Training,
    markers: Sequence[str],
    transform: str,
    may_rise: Mask,
    counted_to: Literal["sample", "diagnosis"],
) -> Series:
    """A case's anchor is her last sample, or her diagnosis."""
    whole = training.cohort
    is_censored = np.logical_or.reduceat(whole.has_limit(markers), whole.starts[:-1])
    order = np.lexsort((~is_censored & ~may_rise, ~may_rise))
    cohort = whole.take(order)
    values = np.stack([to_model_scale(cohort.results[name], transform) for name in markers])
    limits = np.stack([cohort.limits.get(name, np.zeros(len(cohort), LIMIT)) for name in markers])
    limits["value"] = to_model_scale(limits["value"], transform)
    measured = np.flatnonzero(~np.isnan(values))
    starts = np.searchsorted(measured, cohort.starts + len(cohort) * np.arange(len(markers))[:, None])
    anchor = whole.age[whole.last_visits[order]]
    if counted_to == "diagnosis":
        anchor = np.fmax(anchor, training.diagnosis_age[order])
    visits = measured % len(cohort)
    return Series(
        starts,
        cohort.age[visits],
        values.ravel()[measured],
        limits.ravel()[measured],
        cohort.premenopausal[visits],
        anchor[: may_rise.sum()],
    )


class Spread(NamedTuple):
    """Rough figures for a marker in healthy women, to scale priors and start chains from."""

    centre: float
    total: float
    within: float | None  # none if too few women have two results


def spread_of(series: Series, marker: int) -> Spread:
    rows, woman = series.of(marker)
    healthy = woman >= (series.cases if (woman >= series.cases).sum() >= 10 else 0)
    values, woman = series.value[rows][healthy], woman[healthy]
    changes = np.diff(values)[np.diff(woman) == 0]
    total = _robust_sd(values) or _robust_sd(series.value[rows])
    within = _robust_sd(changes) / np.sqrt(2) if len(changes) >= 10 else 0.0
    return Spread(float(np.median(values)), total, within or None)


def _robust_sd(values: Floats) -> float:
    return float(1.4826 * np.median(np.abs(values - np.median(values))) or values.std())
