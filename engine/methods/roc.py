"""ROC curves and the area under them. A higher score is always the more suspicious, and a tie counts as half."""

import numpy as np

from engine.core.columns import Floats, Mask


def placements(scores: Floats, is_case: Mask, weight: Floats | None = None) -> Floats:
    """For a case, the share of controls below her. For a control, the share of cases above her."""
    weight = np.ones(len(scores)) if weight is None else weight
    _, level = np.unique(scores, return_inverse=True)
    cases, controls = (np.bincount(level, weight * side) / weight[side].sum() for side in (is_case, ~is_case))
    below, above = np.cumsum(controls) - controls / 2, 1 - np.cumsum(cases) + cases / 2
    return np.asarray(np.where(is_case, below[level], above[level]))


def auc(scores: Floats, is_case: Mask, weight: Floats | None = None) -> float:
    return float(
        np.average(placements(scores, is_case, weight)[is_case], weights=None if weight is None else weight[is_case])
    )
