"""Passing and Bablok's regression (1983), which allows for error in both methods and is not moved by outliers."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats
from engine.core.errors import RefusalError

FEWEST_PAIRS, MOST_PAIRS = 20, 3000
Z_95 = 1.959964
CUSUM_LIMIT = 1.36  # Kolmogorov-Smirnov's, at 5%
LEAST_RANK_AGREEMENT = 0.5


@dataclass(frozen=True)
class Regression:
    """y = intercept + slope × x, with 95% intervals."""

    slope: float
    intercept: float
    slope_interval: tuple[float, float]
    intercept_interval: tuple[float, float]
    is_linear: bool  # by the cusum test


def _is_linear(x: Floats, y: Floats, slope: float, intercept: float) -> bool:
    side = np.sign((y - intercept - slope * x).round(9))
    above, below = int((side > 0).sum()), int((side < 0).sum())
    if not above or not below:
        return True
    scores = np.select([side > 0, side < 0], [math.sqrt(below / above), -math.sqrt(above / below)])
    along_the_line = np.argsort(y + x / slope, kind="stable")
    return bool(np.abs(np.cumsum(scores[along_the_line])).max() < CUSUM_LIMIT * math.sqrt(above + below))


def passing_bablok(x: Floats, y: Floats) -> Regression:
    count = len(x)
    if not FEWEST_PAIRS <= count <= MOST_PAIRS:
        raise RefusalError(
            f"There are {count:,} pairs, and a conversion needs from {FEWEST_PAIRS} to {MOST_PAIRS:,}.",
            "Forty or more, across the whole range, are usual.",
        )
    first, second = np.triu_indices(count, 1)
    # Rounded so that 12.3 − 12.1 and 5.4 − 5.2 are equal, as they are on paper.
    across, up = (x[second] - x[first]).round(9), (y[second] - y[first]).round(9)
    counted = across != -up  # which drops identical pairs, and slopes of exactly −1
    with np.errstate(divide="ignore"):
        slopes = np.sort(up[counted] / across[counted])
    offset, total = int((slopes < -1).sum()), len(slopes)
    lower = round((total - Z_95 * math.sqrt(count * (count - 1) * (2 * count + 5) / 18)) / 2)
    ranks = np.array([(total + 1) // 2, total // 2 + 1, lower, total - lower + 1]) + offset - 1
    agree = np.sign(across * up).mean() >= LEAST_RANK_AGREEMENT
    if not agree or ranks.min() < 0 or ranks.max() >= total or not np.isfinite(slopes[ranks]).all():
        raise RefusalError(
            "The two platforms agree too poorly on these samples for a conversion.",
            "Check that each row is one sample, and that the samples span a wide range.",
        )
    *middle, low, high = slopes[ranks].tolist()
    slope = sum(middle) / 2
    intercept, least, most = (float(np.median(y - each * x)) for each in (slope, high, low))
    return Regression(slope, intercept, (low, high), (least, most), _is_linear(x, y, slope, intercept))
