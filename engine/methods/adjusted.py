"""What any card can ask for around its method: falling markers on the way in, a recalibration on the way out."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Floats, Mask
from engine.core.formatting import listed
from engine.core.progress import Progress, silent
from engine.domain.cohort import Cohort
from engine.methods.contract import Card, MarkerFit, Model
from engine.methods.falling import mirror, mirrored


@dataclass(frozen=True)
class AdjustedModel:
    plain: Model

    @property
    def card(self) -> Card:
        return self.plain.card

    @property
    def markers(self) -> tuple[str, ...]:
        return self.plain.markers

    @property
    def description(self) -> str:
        falling = f" In {listed(list(self.card.falling))} it looks for a fall." * bool(self.card.falling)
        return (
            self.plain.description + falling + " Its risks are set to local outcomes." * bool(self.card.recalibration)
        )

    def score(self, cohort: Cohort, wanted: Mask, progress: Progress = silent, threads: int | None = None) -> Floats:
        return self.plain.score(mirrored(cohort, self.card.falling, self.card.transform), wanted, progress, threads)

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        own, line = self.plain.log_factor(scores, intervals), self.card.recalibration
        return line.intercept + line.slope * own if line else own

    def explain(self, woman: Cohort) -> dict[str, MarkerFit]:
        fits = self.plain.explain(mirrored(woman, self.card.falling, self.card.transform))
        for marker in fits.keys() & self.card.falling.keys():
            fit, centre = fits[marker], self.card.falling[marker]
            baseline, high, low = (
                mirror(each, centre, self.card.transform) for each in (fit.baseline, fit.low, fit.high)
            )
            fits[marker] = replace(fit, baseline=baseline, low=low, high=high, rise=None)
        return fits


def adjusted(model: Model) -> Model:
    return AdjustedModel(model) if model.card.falling or model.card.recalibration else model


def as_fitted(model: Model) -> Model:
    """Without a recalibration, which changes no score."""
    return model.plain if isinstance(model, AdjustedModel) and not model.card.falling else model
