"""Join the learners' log odds into one."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat

from engine.core.columns import Floats, Mask
from engine.core.datafiles import Data
from engine.methods.logistic import logistic, logit, regress

Stack = Literal["bma", "mean", "geometric", "maximum"]
STACK_NAMES: dict[Stack, str] = {
    "bma": "model averaging",
    "mean": "mean",
    "geometric": "geometric mean",
    "maximum": "maximum",
}
WINDOW = 2 * np.log(20)  # in BIC: odds of 20 to 1
MOST_MODELS_TRIED = 600
FURTHEST_LOG_ODDS = 6  # naive Bayes claims far more


class Averaging(Data):
    """Logistic models over subsets of the inputs, each weighted by its BIC."""

    weights: list[PositiveFloat] = Field(min_length=1)
    terms: list[list[float]]  # of each: the intercept, then a slope for every input

    @classmethod
    def fit(cls, inputs: Floats, is_case: Mask) -> Self:
        """It searches outward from the best so far. A negative slope is taken for chance, and barred."""
        fits: dict[frozenset[int], tuple[float, Floats]] = {}
        waiting, expanded = [frozenset[int]()], set()
        while waiting and len(fits) < MOST_MODELS_TRIED:
            expanded.add(subset := waiting[0])
            for option in (subset, *(subset ^ {column} for column in range(inputs.shape[1]))):
                if option not in fits:
                    fit, terms = regress(inputs[:, sorted(option)], is_case, ridge=0.1), np.zeros(inputs.shape[1] + 1)
                    terms[[0, *(column + 1 for column in sorted(option))]] = fit.terms
                    bic = fit.deviance + len(option) * np.log(len(is_case))
                    fits[option] = (bic if terms[1:].min() >= 0 else np.inf, terms)
            best = min(bic for bic, _ in fits.values())
            near = (each for each in fits if each not in expanded and fits[each][0] <= best + 2 * WINDOW)
            waiting = sorted(near, key=lambda each: fits[each][0])
        kept = [(np.exp((best - bic) / 2), terms) for bic, terms in fits.values() if bic <= best + WINDOW]
        return cls(weights=[weight for weight, _ in kept], terms=[terms.tolist() for _, terms in kept])

    def log_odds(self, inputs: Floats) -> Floats:
        terms = np.array(self.terms)
        return logit(np.average(logistic(terms[:, 0] + inputs @ terms[:, 1:].T), axis=1, weights=self.weights))


class Stacking(Data):
    """With three layers, each time group's learners are averaged first."""

    groups: list[tuple[list[int], Averaging]]  # the inputs of each
    top: Averaging

    @classmethod
    def fit(cls, inputs: Floats, is_case: Mask, groups: list[list[int]]) -> Self:
        inputs = np.clip(inputs, -FURTHEST_LOG_ODDS, FURTHEST_LOG_ODDS)
        lower = [(group, Averaging.fit(inputs[:, group], is_case)) for group in groups]
        return cls(groups=lower, top=Averaging.fit(_top_inputs(inputs, lower), is_case))

    def log_odds(self, inputs: Floats, stack: Stack) -> Floats:
        inputs = _top_inputs(np.clip(inputs, -FURTHEST_LOG_ODDS, FURTHEST_LOG_ODDS), self.groups)
        if stack == "bma":
            return self.top.log_odds(inputs)
        chances = logistic(inputs)
        joined = {
            "mean": chances.mean(axis=1),
            "geometric": np.exp(np.log(chances).mean(axis=1)),
            "maximum": chances.max(axis=1),
        }
        return logit(joined[stack])


def _top_inputs(inputs: Floats, groups: list[tuple[list[int], Averaging]]) -> Floats:
    loose = sorted(set(range(inputs.shape[1])).difference(*(group for group, _ in groups)))
    return np.column_stack([*(averaging.log_odds(inputs[:, group]) for group, averaging in groups), inputs[:, loose]])
