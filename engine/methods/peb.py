"""Parametric empirical Bayes (Blyuss 2018): how many SDs a result is above what her earlier ones predict."""

import numpy as np

from engine.core.columns import Floats, Ints
from engine.core.datafiles import ReadableTable
from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.baselines import earlier_count, earlier_sum, healthy_baselines
from engine.methods.calibrated import CalibratedCard, CalibratedModel, fit_and_calibrate
from engine.methods.contract import Stored
from engine.methods.training import FitSettings, Fitted, Training


class PebSettings(FitSettings):
    @property
    def needs_outcomes(self) -> bool:
        return False


class PebModel(CalibratedModel[CalibratedCard]):
    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """With several markers, the highest z."""
        each = []
        for marker, baseline in self.card.markers.items():
            values = cohort.results[marker]
            mean, sd = baseline.expectation(earlier_count(cohort, values), earlier_sum(cohort, values))
            each.append(((values - mean) / sd)[visits])
        return np.asarray(np.fmax.reduce(each))


def load_peb(stored: Stored) -> PebModel:
    description = "Parametric empirical Bayes measures how far a result is above what her earlier ones predict."
    return PebModel(stored.parse(CalibratedCard), description)


def _learn(training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    markers = {marker: baseline.model_dump() for marker, baseline in healthy_baselines(training, settings).items()}
    rows = [[marker, *(f"{value:.4g}" for value in baseline.values())] for marker, baseline in markers.items()]
    headers = ["Marker", "Mean", "Variance within a woman", "Variance between women"]
    return Fitted(
        {"markers": markers},
        findings=[ReadableTable(title="Healthy women, on the log scale", headers=headers, rows=rows)],
    )


def fit_peb(training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    return fit_and_calibrate(_learn, load_peb, training, settings, progress)
