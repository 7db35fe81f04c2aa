"""Turn any score into a likelihood ratio, from women whose outcomes the score has not seen."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from engine.columns import Floats, known
from engine.datafiles import Data
from engine.methods.examples import Examples, effective_count
from engine.methods.logistic import log_loss, logistic

STIFFNESS = 0.5
MOST_KNOTS = 10


class Line(Data):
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


class RepeatLine(Line):
    within_years: PositiveFloat  # of her visit before


class Calibration(Line):
    """A repeat was called by a high result, so the same score means more there than at a routine visit."""

    repeats: RepeatLine | None = None

    def log_factor(self, scores: Floats, intervals: Floats | float) -> Floats:
        if self.repeats is None:
            return self.at(scores)
        return np.where(intervals < self.repeats.within_years, self.repeats.at(scores), self.at(scores))


def calibrate(scores: Floats, examples: Examples) -> Line:
    """Logistic regression on a line that never falls, less the log odds of being a case in this sample.

    One imagined control at the top and one case at the bottom keep a small cohort from claiming a huge ratio.
    """
    from scipy.optimize import minimize  # slow to load, and scoring never needs it

    is_case, weight = examples.is_case, examples.weight
    cases, controls = (effective_count(weight[side]) / weight[side].sum() for side in (is_case, ~is_case))
    count = int(np.clip(np.sqrt(cases) / 2, 2, MOST_KNOTS))
    knots = np.unique(
        [
            *np.quantile(scores[~is_case], (0.02, 0.5, 0.85, 0.96)),
            *np.quantile(scores[is_case], np.linspace(0.25, 0.92, count)),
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
    return Line(scores=knots.tolist(), log_factors=np.cumsum(terms).tolist())
