"""Turn any score into a likelihood ratio, from women whose outcomes the score has not seen."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from engine.core.columns import Floats, Mask, known
from engine.core.datafiles import Data
from engine.methods.blurring import blurred_quantiles
from engine.methods.examples import Examples, effective_count
from engine.methods.logistic import log_loss, logistic

STIFFNESS = 0.5
MOST_KNOTS = 10
TOP_SHARES, FEWEST_ABOVE = (0.96, 0.985), 10  # further knots, where enough cases score higher
SHIFT_SD, SHIFT_STEP_SD = 0.4, 0.25  # of the prior of a shift, and of its change from one knot to the next
FEWEST_TO_SHIFT = 10  # cases' visits, and controls'. With fewer, their ratio may be an accident of the study
LEAST_SLOPE = 0.7  # of a shifted ln likelihood ratio on the one that it came from
SHIFTED_AT = np.array([-2.0, -0.5, 1.0, 3.0, 6.0])  # ln likelihood ratios, closest where the first cut-off falls
NO_SHIFTS = np.zeros(len(SHIFTED_AT))
# For a method that cannot tell a repeat from a routine visit. peb, mmt, panel and cutoff all give about this on a
# simulated programme.
USUAL_REPEAT_SHIFTS = np.array([1.9, 1.7, 1.35, 0.85, 0.4])
# A first screen finds about half as many cancers again as later ones, all of them old enough to show. The weights
# that keep a study's design from giving the label away also hide that, so it is added.
PREVALENCE = np.array([0.0, 0.0, 0.35, 0.4, 0.4])


class BrokenLine(Data):
    """Straight lines between knots, and level beyond them, where the cohort gave no evidence."""

    scores: list[float] = Field(min_length=1)
    log_factors: list[Annotated[float, Field(ge=-100, le=100)]]

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if len(self.scores) != len(self.log_factors) or np.diff([self.scores, self.log_factors]).min(initial=0) < 0:
            raise ValueError("scores and log_factors must be lists of one length that never fall")
        return self

    def at(self, scores: Floats) -> Floats:
        return np.where(known(scores), np.interp(scores, self.scores, self.log_factors), np.nan)

    def shifted(self, shifts: Floats) -> "BrokenLine":
        log_factors = self.log_factors + np.interp(self.log_factors, SHIFTED_AT, shifts)
        return BrokenLine(scores=self.scores, log_factors=log_factors.tolist())


class RepeatLine(BrokenLine):
    within_years: PositiveFloat  # of her visit before


class Calibration(BrokenLine):
    """A repeat was called by a high result, so the same score means more there than at a routine visit."""

    repeats: RepeatLine | None = None
    first_visits: BrokenLine | None = None

    def log_factor(self, scores: Floats, intervals: Floats | float) -> Floats:
        log_factors = self.at(scores)
        if self.repeats:
            log_factors = np.where(intervals < self.repeats.within_years, self.repeats.at(scores), log_factors)
        if self.first_visits:
            log_factors = np.where(np.isnan(intervals), self.first_visits.at(scores), log_factors)
        return log_factors


def calibrate(scores: Floats, examples: Examples) -> BrokenLine:
    """Logistic regression on a line that never falls, less the log odds of being a case in this sample.

    One imagined control at the top and one case at the bottom keep a small cohort from claiming a huge ratio.
    """
    from scipy.optimize import minimize  # slow to load, and scoring never needs it

    is_case, weight = examples.is_case, examples.weight
    cases, controls = (effective_count(weight[side]) / weight[side].sum() for side in (is_case, ~is_case))
    count = int(np.clip(np.sqrt(cases) / 2, 2, MOST_KNOTS))
    knots = np.unique(
        [
            *blurred_quantiles(scores[~is_case], (0.02, 0.5, 0.85, 0.96)),
            *blurred_quantiles(scores[is_case], np.linspace(0.25, 0.92, count)),
            *blurred_quantiles(scores[is_case], [share for share in TOP_SHARES if cases * (1 - share) >= FEWEST_ABOVE]),
        ]
    )
    ramps = np.clip((np.append(scores, knots[[0, -1]])[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    design = np.column_stack([np.ones(len(ramps)), ramps])
    weight = np.append(weight * np.where(is_case, cases, controls), (1, 1))
    is_case, offset = np.append(is_case, (True, False)), np.log(cases / controls)
    bends = np.diff(np.eye(len(knots))[1:], axis=0)
    penalty = STIFFNESS * bends.T @ bends

    def objective(terms: Floats) -> tuple[float, Floats]:
        log_odds = design @ terms + offset
        loss = log_loss(log_odds, is_case, weight) + float(terms @ penalty @ terms) / 2
        return loss, design.T @ (weight * (logistic(log_odds) - is_case)) + penalty @ terms

    bounds = [(-20, 20), *[(0, 8)] * (len(knots) - 1)]
    terms = minimize(objective, np.zeros(len(knots)), jac=True, bounds=bounds, tol=1e-12).x
    return BrokenLine(scores=knots.tolist(), log_factors=np.cumsum(terms).tolist())


def in_counts(examples: Examples) -> tuple[Floats, float]:
    """Their weights as the numbers of visits that they are worth, and the ln odds of a case among the routine ones."""
    sides = (examples.is_case & examples.is_routine, ~examples.is_case & examples.is_routine)
    cases, controls = (effective_count(examples.weight[side]) / examples.weight[side].sum() for side in sides)
    return examples.weight * np.where(examples.is_case, cases, controls), float(np.log(cases / controls))


def shrunk_shifts(log_factors: Floats, examples: Examples, chosen: Mask, usual: Floats = NO_SHIFTS) -> Floats:
    """What to add at each of SHIFTED_AT to make the `chosen` examples' ln likelihood ratios come true.

    It is a logistic regression that starts from the `usual` shifts, and keeps them where the cohort has no evidence.
    """
    from scipy.optimize import minimize  # slow to load, and scoring never needs it

    if np.bincount(examples.is_case[chosen], minlength=2).min() < FEWEST_TO_SHIFT:
        return usual
    (weight, log_odds_of_a_case), is_case = in_counts(examples), examples.is_case[chosen]
    weight, log_factors = weight[chosen], log_factors[chosen]
    offset = log_factors + log_odds_of_a_case
    # The terms are the first shift and each step after it.
    design = np.column_stack(
        [np.ones(len(is_case)), np.clip((log_factors[:, None] - SHIFTED_AT[:-1]) / np.diff(SHIFTED_AT), 0, 1)]
    )
    prior = np.diff(usual, prepend=0)
    precisions = np.array([SHIFT_SD, *[SHIFT_STEP_SD] * (len(SHIFTED_AT) - 1)]) ** -2

    def objective(terms: Floats) -> tuple[float, Floats]:
        log_odds, off = design @ terms + offset, terms - prior
        loss = log_loss(log_odds, is_case, weight) + float(precisions @ off**2) / 2
        return loss, design.T @ (weight * (logistic(log_odds) - is_case)) + precisions * off

    bounds = [(None, None), *(((LEAST_SLOPE - 1) * width, None) for width in np.diff(SHIFTED_AT))]
    return np.asarray(np.cumsum(minimize(objective, prior, jac=True, bounds=bounds, tol=1e-12).x))
