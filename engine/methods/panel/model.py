"""Each marker's distance from her baseline, graded against healthy women's, in a logistic model."""

from typing import Self

import numpy as np
from pydantic import model_validator

from engine.core.columns import Floats, Ints, known
from engine.core.datafiles import Data
from engine.domain.cohort import Cohort
from engine.methods.baselines import Baseline, earlier_count, earlier_sum
from engine.methods.calibrated import CalibratedCard, CalibratedModel
from engine.methods.contract import Stored
from engine.methods.logistic import logistic

BASELINE_SAMPLES = 3
# Evaluation can add this column to a cohort: 1 at samples that the paper would take for her baseline, else NaN.
HINDSIGHT = "[long before diagnosis]"
PUBLISHED_INTERCEPT = -3.5270
PUBLISHED = {"CA125": 0.8217, "protein Z": 0.5345, "LCAT": 0.3595, "CRP": 0.3419}  # the paper's Table 1
PUBLISHED_CATEGORIES = {"intermediate": 0.24, "elevated": 0.5, "severe": 0.85}


class Grading(Data):
    """A sample's grade is the number of these distances that it passes."""

    coefficient: float
    steps: list[float]
    first_steps: list[float]  # for a first sample, whose baseline is the healthy mean


class PanelCard(CalibratedCard):
    intercept: float
    gradings: dict[str, Grading]

    @model_validator(mode="after")
    def _one_for_each_marker(self) -> Self:
        if set(self.gradings) != set(self.markers):
            raise ValueError("each marker needs a grading")
        return self


def distances(cohort: Cohort, marker: str, baseline: Baseline) -> tuple[Floats, Floats]:
    """From the mean of up to three earliest earlier results, and for first samples from the healthy mean.

    The mean of fewer results is noisier. Scaling for that keeps a short history from looking dysregulated.
    """
    values = cohort.results[marker]
    earliest = np.where(earlier_count(cohort, values) < BASELINE_SAMPLES, values, np.nan)
    count, total = earlier_count(cohort, earliest), earlier_sum(cohort, earliest)
    if HINDSIGHT in cohort.results:
        early = earliest * cohort.results[HINDSIGHT]
        counts, totals = (
            np.bincount(cohort.woman, each)[cohort.woman] for each in (known(early), np.nan_to_num(early))
        )
        count, total = np.where(counts > 0, counts, count), np.where(counts > 0, totals, total)
    used = np.maximum(count, 1)
    later = np.abs(values - total / used) / np.sqrt(1 + 1 / used)
    return np.where(count > 0, later, np.nan), np.where(count > 0, np.nan, np.abs(values - baseline.mu))


def grades(cohort: Cohort, marker: str, baseline: Baseline, grading: Grading) -> Ints:
    """0 where the marker was not measured."""
    later, first = distances(cohort, marker, baseline)
    return np.asarray((later[:, None] > grading.steps).sum(axis=1) + (first[:, None] > grading.first_steps).sum(axis=1))


class PanelModel(CalibratedModel[PanelCard]):
    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """The paper's probability, which rests on its share of cases and is not a risk."""
        log_odds = np.full(len(visits), self.card.intercept)
        for marker, grading in self.card.gradings.items():
            log_odds += grading.coefficient * grades(cohort, marker, self.card.markers[marker], grading)[visits]
        return logistic(log_odds)


def load_panel(stored: Stored) -> PanelModel:
    description = (
        "The panel of Russell et al. (2019) grades how far each marker has moved, either way, from her baseline."
    )
    return PanelModel(stored.parse(PanelCard), description)
