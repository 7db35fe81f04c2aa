"""Figures with 95% intervals. Where a woman gives several samples, she and not the sample is the unit."""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints, Mask

Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float
    lower: float = math.nan
    upper: float = math.nan


def averaged(estimates: Iterable[Estimate]) -> Estimate:
    """Over repeats of the same women, which add no information and so do not narrow the interval."""
    return Estimate(*np.mean(list(estimates), axis=0).tolist())


def variance_of_mean(values: Floats, woman: Ints) -> float:
    """NaN with only one woman."""
    _, woman = np.unique(woman, return_inverse=True)
    sums, women = np.bincount(woman, values - values.mean()), int(woman.max()) + 1
    return float(sums @ sums) / len(values) ** 2 * women / (women - 1) if women > 1 else math.nan


def mean(values: Floats, woman: Ints, least: float = -math.inf, most: float = math.inf) -> Estimate:
    if not len(values):
        return Estimate(math.nan)
    centre, reach = float(values.mean()), Z * math.sqrt(variance_of_mean(values, woman))
    return Estimate(centre, *np.clip([centre - reach, centre + reach], least, most).tolist())


def proportion(flags: Mask, woman: Ints) -> Estimate:
    """Wilson's interval, for the number of independent samples that these are worth."""
    share, women = float(flags.mean()), len(np.unique(woman))
    variance = variance_of_mean(flags.astype(float), woman)
    worth = min(max(share * (1 - share) / variance, women), len(flags)) if variance > 0 else women
    centre = (share + Z**2 / (2 * worth)) / (1 + Z**2 / worth)
    reach = Z * math.sqrt(share * (1 - share) / worth + (Z / (2 * worth)) ** 2) / (1 + Z**2 / worth)
    return Estimate(share, max(centre - reach, 0), min(centre + reach, 1))


def predictive_values(sensitivity: Estimate, specificity: Estimate, prevalence: float) -> tuple[Estimate, Estimate]:
    """Positive and negative. Their limits come from both lower limits and both upper ones, so they err wide."""
    found, cleared = prevalence * np.array(sensitivity), (1 - prevalence) * np.array(specificity)
    with np.errstate(invalid="ignore"):
        positive, negative = found / (found + 1 - prevalence - cleared), cleared / (cleared + prevalence - found)
    return Estimate(*np.minimum(positive, 1).tolist()), Estimate(*np.minimum(negative, 1).tolist())
