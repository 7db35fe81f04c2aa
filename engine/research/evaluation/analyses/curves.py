"""ROC curves, with bands from resampling women."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.research.evaluation.analyses.estimates import Estimate, Z

FALSE_ALARMS = np.unique(np.concatenate([np.arange(0, 100, 2.5), np.arange(100, 1001, 10)])) / 1000
RESAMPLES = 300


def thresholds(controls: Floats, weight: Floats, shares: Floats) -> Floats:
    """The lowest that no more than each share of the controls pass."""
    order = np.argsort(-controls, kind="stable")
    passing = np.searchsorted(np.cumsum(weight[order]), (shares + 1e-9) * weight.sum(), side="right")
    return np.asarray(np.append(controls[order], -np.inf if len(controls) else np.inf)[passing])


def sensitivities(scores: Floats, is_case: Mask, weight: Floats, shares: Floats) -> Floats:
    """Where each share of the controls is a false alarm."""
    limits = thresholds(scores[~is_case], weight[~is_case], shares)
    return np.asarray(1 - np.searchsorted(np.sort(scores[is_case]), limits, side="right") / is_case.sum())


@dataclass(frozen=True)
class Curve:
    false_alarms: Floats
    sensitivity: Floats
    lower: Floats
    upper: Floats

    def at(self, specificity: float) -> Estimate:
        place = int(np.argmin(np.abs(self.false_alarms - (1 - specificity / 100))))
        return Estimate(*(float(each[place]) for each in (self.sensitivity, self.lower, self.upper)))


def mean_curve(curves: Floats) -> Curve:
    """Average several curves, each given at FALSE_ALARMS. The band is from their spread."""
    mean, reach = curves.mean(axis=0), Z * curves.std(axis=0, ddof=1) / np.sqrt(len(curves))
    return Curve(FALSE_ALARMS, mean, np.maximum(mean - reach, 0), np.minimum(mean + reach, 1))


def roc_curve(
    scores: Floats,
    is_case: Mask,
    woman: Ints,
    seed: int,
    weight: Floats | None = None,
    specificities: Sequence[float] = (),
) -> Curve:
    """`scores` are by repeat and sample, and the curve is the mean of the repeats'."""
    random, resampled = np.random.default_rng(seed), []
    weight = np.ones(len(woman)) if weight is None else weight
    scores, is_case, woman, weight = scores[:, weight > 0], is_case[weight > 0], woman[weight > 0], weight[weight > 0]
    shares = np.union1d(FALSE_ALARMS, (1 - np.array(specificities) / 100).round(12))
    cases, controls = (np.unique(woman[side], return_inverse=True)[1] for side in (is_case, ~is_case))

    def counts(owner: Ints) -> Ints:
        women = int(owner.max()) + 1
        return np.bincount(random.integers(women, size=women), minlength=women)[owner]

    for repeat in scores:
        order = np.argsort(-repeat[~is_case])
        not_below = np.searchsorted(-repeat[~is_case][order], -repeat[is_case], side="right")
        ranking, owners, weights = np.argsort(not_below), controls[order], weight[~is_case][order]
        for _ in range(-(-RESAMPLES // len(scores))):
            passed = np.append(0, np.cumsum(counts(owners) * weights))
            found = np.append(0, np.cumsum(counts(cases)[ranking]))
            reached = np.searchsorted(passed[not_below[ranking]] / passed[-1], shares + 1e-9, side="right")
            resampled.append(found[reached] / found[-1])
    curve = np.mean([sensitivities(repeat, is_case, weight, shares) for repeat in scores], axis=0)
    lower, upper = np.quantile(resampled, (0.025, 0.975), axis=0)
    # Where all the cases or none are found, every resample agrees. The exact limits for that keep the band open.
    surest = 0.025 ** (1 / (cases.max() + 1))
    return Curve(
        shares, curve, np.minimum(np.minimum(lower, curve), surest), np.maximum(np.maximum(upper, curve), 1 - surest)
    )
