"""Weighted logistic regression, small enough to run thousands of times in a fit."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Mask


def logistic(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def logit(chance: Floats) -> Floats:
    bounded = np.clip(chance, 1e-15, 1 - 1e-15)
    return np.asarray(np.log(bounded / (1 - bounded)))


def log_loss(log_odds: Floats, is_case: Mask, weight: Floats) -> float:
    return float(weight @ np.logaddexp(0, np.where(is_case, -log_odds, log_odds)))


@dataclass(frozen=True)
class LogisticFit:
    terms: Floats  # the intercept, then one for each feature
    deviance: float
    information: Floats

    @property
    def aic(self) -> float:
        return self.deviance + 2 * len(self.terms)

    def log_odds(self, features: Floats) -> Floats:
        return np.asarray(self.terms[0] + features @ self.terms[1:])


def regress(features: Floats, is_case: Mask, weight: Floats | None = None, ridge: float = 1e-3) -> LogisticFit:
    """By Newton's method. The ridge keeps the slopes finite where cases and controls do not overlap."""
    design = np.column_stack([np.ones(len(is_case)), features])
    weight = np.ones(len(is_case)) if weight is None else weight
    penalty = np.diag([1e-9, *[ridge] * features.shape[1]])

    side = np.where(is_case, -1.0, 1.0)

    def judged(terms: Floats) -> tuple[float, Floats]:
        """The penalised loss, and each example's own."""
        against = side * (design @ terms)
        losses = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))  # np.logaddexp is several times slower
        return float(weight @ losses + terms @ penalty @ terms / 2), losses

    terms = np.zeros(design.shape[1])
    terms[0] = logit(np.asarray(weight @ is_case / weight.sum()))
    loss, losses = judged(terms)
    for _ in range(100):
        wrong = -np.expm1(-losses)  # the chance that it gives the other outcome
        information = (design.T * (weight * wrong * (1 - wrong))) @ design + penalty
        step = np.linalg.solve(information, -(weight * side * wrong) @ design - penalty @ terms)
        while (trial := judged(terms + step))[0] > loss + 1e-9:
            step /= 2
        terms, gain, (loss, losses) = terms + step, loss - trial[0], trial
        if gain < 1e-9:
            break
    return LogisticFit(terms, 2 * float(weight @ losses), information)


def stepwise(features: Floats, is_case: Mask, weight: Floats | None = None, most: int = 30) -> list[int]:
    """The columns that AIC keeps, adding or dropping one at a time. It always keeps at least one."""
    chosen: frozenset[int] = frozenset()
    aic: dict[frozenset[int], float] = {chosen: np.inf}
    while True:
        options = [chosen, *(o for column in range(features.shape[1]) if len(o := chosen ^ {column}) <= most)]
        for option in options:
            if option not in aic:
                aic[option] = regress(features[:, sorted(option)], is_case, weight).aic
        if (best := min(options, key=aic.__getitem__)) == chosen:
            return sorted(chosen)
        chosen = best
