"""Whether a fit has converged, and whether the model resembles the cohort that it was fitted to."""

import numpy as np

from engine.core.columns import Floats
from engine.core.datafiles import Data, ReadableTable
from engine.core.formatting import listed
from engine.methods.contract import Model
from engine.methods.convergence import rhat_and_sizes
from engine.methods.roc import auc, placements
from engine.methods.training import Check, Fitted, Training

HIGHEST_RHAT = 1.05
LOWEST_ESS = 100
LOWEST_AUC, LOWEST_AUC_LIMIT = 0.6, 0.55  # in a small cohort, chance alone can pass the first
MOST_DRAWS_EXAMINED = 5000  # of a chain; thinning beyond it can only understate the ESS


class Mixing(Data):
    rhat: float | None  # none for a chain that never moved
    ess_bulk: float
    ess_tail: float

    @property
    def converged(self) -> bool:
        return self.rhat is not None and self.rhat <= HIGHEST_RHAT and min(self.ess_bulk, self.ess_tail) >= LOWEST_ESS


class PosteriorSummary(Mixing):
    mean: float
    sd: float
    low: float  # the 95% interval
    high: float
    prior_low: float | None
    prior_high: float | None


class PredictiveCheck(Data):
    name: str
    observed: float
    low: float  # the middle 95% of simulated cohorts
    high: float

    @property
    def passed(self) -> bool:
        return self.low <= self.observed <= self.high


class Diagnostics(Data):
    parameters: dict[str, PosteriorSummary]
    checks: list[PredictiveCheck]
    auc: float | None = None  # of the last visits, where they have outcomes; out of fold if it has no chains
    auc_interval: tuple[float, float] | None = None  # DeLong's, at 95%
    findings: list[ReadableTable] = []
    losses: list[float] = []

    @property
    def converged(self) -> bool:
        return all(estimate.converged for estimate in self.parameters.values())

    @property
    def is_poor(self) -> bool:
        may_be_chance = self.auc_interval is not None and self.auc_interval[0] < LOWEST_AUC_LIMIT
        return self.auc is not None and (self.auc < LOWEST_AUC or may_be_chance)

    @property
    def is_sound(self) -> bool:
        return self.converged and not self.is_poor

    @property
    def _auc_in_words(self) -> str:
        interval = ", 95% interval {:.3f} to {:.3f}".format(*self.auc_interval) if self.auc_interval else ""
        return f"{self.auc:.3f}{interval}"

    @property
    def verdict(self) -> str:
        if self.is_poor:
            return (
                f"The fit is poor: it barely tells cases from controls (AUC {self._auc_in_words}), so it cannot "
                f"become a lab's active model. Check that the outcomes are not reversed; 1 is a case. "
                + (self._convergence if self.parameters else "")
            ).strip()
        if self.parameters:
            return self._convergence
        if self.auc is None:
            return "It was fitted to healthy women alone: there are too few cases to test it on."
        return f"On people held out from the fit, the AUC of the last visit is {self._auc_in_words}."

    @property
    def _convergence(self) -> str:
        estimates = self.parameters.values()
        rhat = max((estimate.rhat or np.inf for estimate in estimates), default=1.0)
        ess = min((min(estimate.ess_bulk, estimate.ess_tail) for estimate in estimates), default=0.0)
        figures = f"largest R-hat {rhat:.3f}, smallest effective sample size {ess:,.0f}"
        if self.converged:
            return f"The fit has converged ({figures})."
        unsettled = listed([name for name, estimate in self.parameters.items() if not estimate.converged], most=4)
        return (
            f"The fit has not converged in {unsettled} ({figures}; {HIGHEST_RHAT} and {LOWEST_ESS} are needed). "
            "It cannot become a lab's active model. Fit again with more iterations."
        )


def mixing(draws: Floats) -> Mixing:
    examined = draws[:, :: -(-draws.shape[1] // MOST_DRAWS_EXAMINED)]
    if len(examined) == 1:
        examined = examined[0, : examined.shape[1] // 2 * 2].reshape(2, -1)
    # The formula gives a stuck chain its full length as ESS.
    if not (np.ptp(examined, axis=1) > 0).all():
        return Mixing(rhat=None, ess_bulk=0, ess_tail=0)
    with np.errstate(all="ignore"):
        rhat, bulk, tail = rhat_and_sizes(examined)
    return Mixing(rhat=rhat if np.isfinite(rhat) else None, ess_bulk=bulk, ess_tail=tail)


def _estimate(draws: Floats, prior: Floats) -> PosteriorSummary:
    low, high = np.percentile(draws, (2.5, 97.5))
    prior_low, prior_high = np.percentile(prior, (2.5, 97.5)) if np.isfinite(prior).all() else (None, None)
    summary = {"mean": draws.mean(), "sd": draws.std(), "low": low, "high": high}
    return PosteriorSummary(**summary, **mixing(draws).model_dump(), prior_low=prior_low, prior_high=prior_high)


def _summarised(check: Check) -> PredictiveCheck:
    low, high = np.percentile(check.simulated, (2.5, 97.5))
    return PredictiveCheck(name=check.name, observed=check.observed, low=low, high=high)


def _last_visit_auc(fitted: Fitted, model: Model, training: Training) -> tuple[float, tuple[float, float]] | None:
    if training.base or not training.has_outcomes:
        return None
    cohort, used = training.cohort, training.is_case | training.is_control
    scores = model.score(cohort, cohort.is_last) if fitted.held_out is None else fitted.held_out
    scores, is_case = scores[cohort.last_visits[used]], training.is_case[used]
    area, placed = auc(scores, is_case), placements(scores, is_case)
    reach = 1.96 * sum(placed[side].var(ddof=1) / side.sum() for side in (is_case, ~is_case)) ** 0.5
    return area, (max(area - reach, 0), min(area + reach, 1))


def diagnose(fitted: Fitted, model: Model, training: Training) -> Diagnostics:
    area, interval = _last_visit_auc(fitted, model, training) or (None, None)
    return Diagnostics(
        auc=area,
        auc_interval=interval,
        findings=fitted.findings,
        losses=fitted.losses,
        parameters={name: _estimate(draws, fitted.prior_draws[name]) for name, draws in fitted.draws.items()},
        checks=list(map(_summarised, fitted.checks)),
    )
