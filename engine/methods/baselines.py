"""A marker's healthy level and spread, and the baseline that a woman's earlier results imply (Blyuss 2018)."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from engine.core.columns import Floats, Ints, known
from engine.core.datafiles import Data
from engine.domain.cohort import Cohort
from engine.methods.training import FitSettings, Training

FEWEST_BY_MENOPAUSE = 200  # results


def on_log_scale(results: Floats, transform: str) -> Floats:
    return np.log(results) if transform == "log" else results


class Baseline(Data):
    mu: Annotated[float, Field(ge=-1e6, le=1e6)]
    sigma2: Annotated[float, Field(ge=1e-12, le=1e12)]  # within a woman
    tau2: Annotated[float, Field(ge=0, le=1e12)]  # between women

    @classmethod
    def of(cls, woman: Ints, values: Floats) -> Self:
        """Without serial results all the variance counts as her own, so her history is given no weight."""
        woman, values = woman[known(values)], values[known(values)]
        if len(values) < 2:
            return cls(mu=0, sigma2=1, tau2=0)
        changes = np.diff(values)[np.diff(woman) == 0]
        total = max(float(values.var(ddof=1)), 1e-12)
        within = max(float(changes.var(ddof=1)) / 2, total / 1e4, 1e-12) if len(changes) > 1 else total
        return cls(mu=float(values.mean()), sigma2=within, tau2=max(total - within, 0))

    @property
    def spread(self) -> float:
        return float(np.sqrt(self.sigma2 + self.tau2))

    def expectation(self, count: Floats, total: Floats) -> tuple[Floats, Floats]:
        """The mean and SD of a healthy woman's next result, after `count` that sum to `total`."""
        trust = count * self.tau2 / (self.sigma2 + count * self.tau2)
        mean = (1 - trust) * self.mu + trust * total / np.maximum(count, 1)
        return mean, np.sqrt(self.sigma2 + self.tau2 * (1 - trust))


def _baselines(healthy: Cohort, settings: FitSettings) -> dict[str, Baseline]:
    return {
        marker: Baseline.of(healthy.woman, on_log_scale(healthy.results[marker], settings.transform))
        for marker in settings.markers
    }


def healthy_baselines(training: Training, settings: FitSettings) -> dict[str, Baseline]:
    return _baselines(training.take(training.is_healthy).cohort, settings)


def baselines_by_menopause(training: Training, settings: FitSettings) -> dict[str, dict[str, Baseline]]:
    """Under "markers", and under "premenopausal" too if there are enough results on both sides of it."""
    healthy = training.take(training.is_healthy).cohort
    after, before = healthy.only(~healthy.premenopausal), healthy.only(healthy.premenopausal)
    fewest = min(known(side.results[marker]).sum() for side in (after, before) for marker in settings.markers)
    if not settings.settled_disease.before_menopause or fewest < FEWEST_BY_MENOPAUSE:
        return {"markers": _baselines(healthy, settings)}
    return {"markers": _baselines(after, settings), "premenopausal": _baselines(before, settings)}


def over_earlier(combine: np.ufunc, cohort: Cohort, values: Floats, start: float) -> Floats:
    """Combine her values before each visit. It goes woman by woman, so that no other's can change its rounding."""
    combined, visits = np.full(len(cohort), start), cohort.starts[:-1]
    while len(visits := visits[visits + 1 < cohort.starts[cohort.woman[visits] + 1]] + 1):
        combined[visits] = combine(combined[visits - 1], values[visits - 1])
    return combined


def earlier_sum(cohort: Cohort, values: Floats) -> Floats:
    return over_earlier(np.add, cohort, np.nan_to_num(values), 0.0)


def earlier_count(cohort: Cohort, values: Floats) -> Floats:
    return earlier_sum(cohort, known(values).astype(float))
