"""The AUC's interval and paired test (DeLong et al. 1988), for one sample a woman or several (Obuchowski 1997)."""

import math

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.methods.roc import placements
from engine.research.evaluation.analyses.estimates import Estimate, Z, variance_of_mean


def _mean_and_error(places: Floats, is_case: Mask, woman: Ints) -> tuple[float, float]:
    variance = sum(variance_of_mean(places[side], woman[side]) for side in (is_case, ~is_case))
    return float(places[is_case].mean()), math.sqrt(variance)


def auc_interval(scores: Floats, is_case: Mask, woman: Ints) -> Estimate:
    area, error = _mean_and_error(placements(scores, is_case), is_case, woman)
    return Estimate(area, *np.clip([area - Z * error, area + Z * error], 0, 1).tolist())


def auc_difference(scores: Floats, others: Floats, is_case: Mask, woman: Ints) -> tuple[Estimate, float]:
    """The difference and its Z, which is 0 for identical curves."""
    gap, error = _mean_and_error(placements(scores, is_case) - placements(others, is_case), is_case, woman)
    return Estimate(gap, gap - Z * error, gap + Z * error), 0.0 if abs(gap) < 1e-12 else gap / max(error, 1e-12)


def two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
