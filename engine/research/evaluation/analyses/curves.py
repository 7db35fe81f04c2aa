"""ROC curves, with bands from resampling women."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.research.evaluation.analyses.estimates import Estimate

FALSE_ALARMS = np.unique(np.concatenate([np.arange(0, 100, 2.5), np.arange(100, 1001, 10)])) / 1000
RESAMPLES = 300


def sensitivities(cases: Floats, controls: Floats, shares: Floats) -> Floats:
    """At the lowest threshold that no more than each share of the controls pass."""
    descending = np.append(np.sort(controls)[::-1], -np.inf)
    thresholds = descending[np.floor(shares * len(controls) + 1e-9).astype(int)]
    return np.asarray(1 - np.searchsorted(np.sort(cases), thresholds, side="right") / len(cases))


@dataclass(frozen=True)
class Curve:
    """At each of FALSE_ALARMS."""

    sensitivity: Floats
    lower: Floats
    upper: Floats

    def at(self, specificity: int) -> Estimate:
        place = int(np.argmin(np.abs(FALSE_ALARMS - (1 - specificity / 100))))
        return Estimate(*(float(each[place]) for each in (self.sensitivity, self.lower, self.upper)))


def roc_curve(scores: Floats, is_case: Mask, woman: Ints, seed: int) -> Curve:
    """`scores` are by repeat and sample, and the curve is the mean of the repeats'."""
    random, resampled = np.random.default_rng(seed), []
    cases, controls = (np.unique(woman[side], return_inverse=True)[1] for side in (is_case, ~is_case))

    def counts(owner: Ints) -> Ints:
        women = int(owner.max()) + 1
        return np.bincount(random.integers(women, size=women), minlength=women)[owner]

    for repeat in scores:
        order = np.argsort(-repeat[~is_case])
        not_below = np.searchsorted(-repeat[~is_case][order], -repeat[is_case], side="right")
        ranking, owners = np.argsort(not_below), controls[order]
        for _ in range(-(-RESAMPLES // len(scores))):
            passed = np.append(0, np.cumsum(counts(owners)))
            found = np.append(0, np.cumsum(counts(cases)[ranking]))
            reached = np.searchsorted(passed[not_below[ranking]] / passed[-1], FALSE_ALARMS + 1e-12, side="right")
            resampled.append(found[reached] / found[-1])
    curve = np.mean([sensitivities(repeat[is_case], repeat[~is_case], FALSE_ALARMS) for repeat in scores], axis=0)
    lower, upper = np.quantile(resampled, (0.025, 0.975), axis=0)
    # Where all the cases or none are found, every resample agrees. The exact limits for that keep the band open.
    surest = 0.025 ** (1 / (cases.max() + 1))
    return Curve(curve, np.minimum(np.minimum(lower, curve), surest), np.maximum(np.maximum(upper, curve), 1 - surest))
