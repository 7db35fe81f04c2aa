"""The AUC's interval and paired test (DeLong et al. 1988), for one sample a woman or several (Obuchowski 1997).

Controls may be weighted to the cases' mix of strata. With one stratum, all here is DeLong's own.
"""

import math

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.methods.roc import placements
from engine.research.evaluation.analyses.estimates import Estimate, Z, variance_of_mean


def influences(places: Floats, is_case: Mask, weight: Floats, stratum: Ints) -> Floats:
    """Give each sample's pull on the AUC. A case also pulls by drawing the controls' weight to her stratum."""
    usual = (np.bincount(stratum, places * ~is_case) / np.maximum(np.bincount(stratum, ~is_case), 1))[stratum]
    return np.where(is_case, places + usual, weight * (places - usual))


def _mean_and_error(
    places: Floats, is_case: Mask, woman: Ints, weight: Floats | None, stratum: Ints | None
) -> tuple[float, float]:
    weight = np.ones(len(places)) if weight is None else weight
    stratum = np.zeros(len(places), dtype=np.int64) if stratum is None else stratum
    influence = influences(places, is_case, weight, stratum)
    variance = sum(variance_of_mean(influence[side], woman[side]) for side in (is_case, ~is_case))
    return float(places[is_case].mean()), math.sqrt(variance)


def auc_interval(
    scores: Floats, is_case: Mask, woman: Ints, weight: Floats | None = None, stratum: Ints | None = None
) -> Estimate:
    area, error = _mean_and_error(placements(scores, is_case, weight), is_case, woman, weight, stratum)
    return Estimate(area, *np.clip([area - Z * error, area + Z * error], 0, 1).tolist())


def auc_difference(
    scores: Floats,
    others: Floats,
    is_case: Mask,
    woman: Ints,
    weight: Floats | None = None,
    stratum: Ints | None = None,
) -> tuple[Estimate, float]:
    """The difference and its Z, which is 0 for identical curves."""
    gaps = placements(scores, is_case, weight) - placements(others, is_case, weight)
    gap, error = _mean_and_error(gaps, is_case, woman, weight, stratum)
    return Estimate(gap, gap - Z * error, gap + Z * error), 0.0 if abs(gap) < 1e-12 else gap / max(error, 1e-12)


def two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
