"""Rank features by Firth's logistic regression, one at a time, as the paper does with R's logistf."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.core.datafiles import ReadableTable
from engine.core.formatting import p_value
from engine.methods.ensemble.firth import designs_of, firth, likelihood_ratios, profile_limit

MOST_LISTED = 100
FITTED_TOGETHER = 32  # columns; more would only take more memory


def _batches(features: Floats, columns: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Those of the columns that vary, a few at a time, with the design of each on its own."""
    varied = columns[np.ptp(features, axis=0)[columns] > 0]
    for start in range(0, len(varied), FITTED_TOGETHER):
        batch = varied[start : start + FITTED_TOGETHER]
        own = features.T[batch]
        yield batch, designs_of((own - own.mean(axis=1, keepdims=True))[:, None])  # centring leaves a slope as it is


def rank(features: Floats, is_case: Mask) -> Ints:
    """By the p-value of the penalised likelihood ratio. A column that is constant here comes last."""
    statistics = np.full(features.shape[1], -1.0)
    for batch, designs in _batches(features, np.arange(features.shape[1])):
        statistics[batch] = likelihood_ratios(firth(designs, is_case), designs, is_case)
    return np.argsort(-statistics, kind="stable")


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
    for batch, designs in _batches(features, order[:MOST_LISTED]):
        fit = firth(designs, is_case)
        slopes = np.column_stack([fit.terms[:, 1], *(profile_limit(fit, side, designs, is_case) for side in (-1, 1))])
        for column, slope, statistic in zip(batch, slopes, likelihood_ratios(fit, designs, is_case), strict=True):
            levels = np.unique(features[:, column])
            step, unit = (np.ptp(levels), "1 (yes, male) against 0") if len(levels) == 2 else (1, "one SD")
            ratio, low, high = np.exp(step * slope)
            found.append(OddsRatio(names[column], unit, ratio, low, high, math.erfc(math.sqrt(statistic / 2))))
    return found


def ranking_table(ratios: list[OddsRatio]) -> ReadableTable:
    rows = [[r.feature, r.unit, f"{r.ratio:.3g} ({r.low:.3g} to {r.high:.3g})", p_value(r.p_value)] for r in ratios]
    headers = ["Feature", "For", "Odds ratio (95% profile interval)", "p"]
    return ReadableTable(title="Features, by Firth’s logistic regression", headers=headers, rows=rows)
