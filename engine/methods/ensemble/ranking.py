"""Rank features by Firth's logistic regression, one at a time, as the paper does with R's logistf."""

from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.core.datafiles import Finding
from engine.core.formatting import p_value

MOST_LISTED = 100


def firth(features: Floats, is_case: Mask) -> Any:
    from firthmodels import FirthLogisticRegression  # with scikit-learn, it takes a second to load

    return FirthLogisticRegression(backend="numpy", max_iter=100).fit(features, is_case)


def _p_value(fit: Any) -> float:
    """Of the penalised likelihood ratio or, where that cannot be had, Wald's."""
    return float(np.nan_to_num(fit.lrt(0).lrt_pvalues_[0], nan=fit.pvalues_[0]))


def rank(features: Floats, is_case: Mask) -> Ints:
    """By p-value. A column that is constant here comes last."""
    p_values = [_p_value(firth(column[:, None], is_case)) if np.ptp(column) else 2 for column in features.T]
    return np.argsort(p_values, kind="stable")


class OddsRatio(NamedTuple):
    feature: str
    unit: str
    ratio: float
    low: float
    high: float
    p_value: float


def odds_ratios(names: list[str], features: Floats, is_case: Mask, order: Ints) -> list[OddsRatio]:
    """Of the strongest features, each on its own, with intervals from the profile of the penalised likelihood."""
    found = []
    for column in (column for column in order[:MOST_LISTED] if np.ptp(features[:, column])):
        fit, levels = firth(features[:, [column]], is_case), np.unique(features[:, column])
        step, unit = (np.ptp(levels), "1 (yes, male) against 0") if len(levels) == 2 else (1, "one SD")
        ratio, low, high = np.exp(step * np.array([fit.coef_[0], *fit.conf_int(method="pl", features=0)[0]]))
        found.append(OddsRatio(names[column], unit, ratio, low, high, _p_value(fit)))
    return found


def ranking_table(ratios: list[OddsRatio]) -> Finding:
    rows = [[r.feature, r.unit, f"{r.ratio:.3g} ({r.low:.3g} to {r.high:.3g})", p_value(r.p_value)] for r in ratios]
    headers = ["Feature", "For", "Odds ratio (95% profile interval)", "p"]
    return Finding(title="Features, by Firth’s logistic regression", headers=headers, rows=rows)
