"""What any card can ask for around its method: results rescaled on the way in, a recalibration on the way out."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Floats, Mask
from engine.core.formatting import listed
from engine.core.progress import Progress, silent
from engine.domain.cohort import Cohort
from engine.methods.contract import Allowance, Card, MarkerFit, Model
from engine.methods.falling import mirror, mirrored
from engine.methods.menopause import drawn_in, let_out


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
        falling = f" In {listed(list(self.card.falling))} it looks for a fall." if self.card.falling else ""
        return (
            self.plain.description
            + falling
            + (" Its risks are set to local outcomes." if self.card.recalibration else "")
        )

    @property
    def _allowed(self) -> dict[str, Allowance]:
        return {} if self.card.makes_own_allowance else self.card.before_menopause

    def _as_shown(self, cohort: Cohort) -> Cohort:
        return mirrored(drawn_in(cohort, self._allowed), self.card.falling, self.card.transform)

    def score(self, cohort: Cohort, wanted: Mask, progress: Progress = silent, threads: int | None = None) -> Floats:
        return self.plain.score(self._as_shown(cohort), wanted, progress, threads)

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        own, line = self.plain.log_factor(scores, intervals), self.card.recalibration
        return line.intercept + line.slope * own if line else own

    def explain(self, woman: Cohort) -> dict[str, MarkerFit]:
        fits = self.plain.explain(self._as_shown(woman))
        for marker in fits.keys() & self.card.falling.keys():
            fit, centre = fits[marker], self.card.falling[marker]
            baseline, high, low = (
                mirror(each, centre, self.card.transform) for each in (fit.baseline, fit.low, fit.high)
            )
            fits[marker] = replace(fit, baseline=baseline, low=low, high=high, rise=None)
        for marker in fits.keys() & self._allowed.keys() if woman.premenopausal.any() else ():
            fit, own = fits[marker], self.card.before_menopause[marker]
            baseline, low, high = (
                let_out(each, woman.premenopausal, own) for each in (fit.baseline, fit.low, fit.high)
            )
            rise = fit.rise and replace(fit.rise, values=let_out(fit.rise.values, woman.premenopausal[-1:], own))
            fits[marker] = replace(fit, baseline=baseline, low=low, high=high, rise=rise)
        return fits


def adjusted(model: Model) -> Model:
    card = model.card
    return AdjustedModel(model) if card.falling or card.before_menopause or card.recalibration else model


def as_fitted(model: Model) -> Model:
    """The method's own model, where that scores postmenopausal women just the same."""
    return model.plain if isinstance(model, AdjustedModel) and not model.card.falling else model
