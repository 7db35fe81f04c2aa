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


Metrics = dict[tuple[str, str], Estimate]  # by analysis and metric


def averaged(estimates: Iterable[Estimate]) -> Estimate:
    """Over repeats of the same women, which add no information and so do not narrow the interval."""
    return Estimate(*np.mean(list(estimates), axis=0).tolist())


def variance_of_mean(values: Floats, woman: Ints, weight: Floats | None = None) -> float:
    """NaN with only one woman."""
    weight, women = np.ones(len(values)) if weight is None else weight, np.count_nonzero(np.bincount(woman))
    sums = np.bincount(woman, weight * (values - np.average(values, weights=weight)))
    return float(sums @ sums / weight.sum() ** 2 * women / (women - 1)) if women > 1 else math.nan


def mean(
    values: Floats, woman: Ints, least: float = -math.inf, most: float = math.inf, weight: Floats | None = None
) -> Estimate:
    if not len(values):
        return Estimate(math.nan)
    centre, reach = float(np.average(values, weights=weight)), Z * math.sqrt(variance_of_mean(values, woman, weight))
    return Estimate(centre, *np.clip([centre - reach, centre + reach], least, most).tolist())


def _independent(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def proportion(flags: Mask, woman: Ints, weight: Floats | None = None) -> Estimate:
    """Wilson's interval, for the number of independent samples that these are worth."""
    if not len(flags):
        return Estimate(math.nan)
    weight = np.ones(len(flags)) if weight is None else weight
    share, samples = float(np.average(flags, weights=weight)), np.bincount(woman)
    women = _independent(np.bincount(woman, weight) / np.maximum(samples, 1))
    variance = variance_of_mean(flags.astype(float), woman, weight)
    worth = min(max(share * (1 - share) / variance, women), _independent(weight)) if variance > 1e-30 else women
    centre = (share + Z**2 / (2 * worth)) / (1 + Z**2 / worth)
    reach = Z * math.sqrt(max(share * (1 - share), 0) / worth + (Z / (2 * worth)) ** 2) / (1 + Z**2 / worth)
    return Estimate(share, min(max(centre - reach, 0), share), max(min(centre + reach, 1), share))


def predictive_values(sensitivity: Estimate, specificity: Estimate, prevalence: float) -> dict[str, Estimate]:
    """Their limits come from both lower limits and both upper ones, so they err wide.

    With no false alarm to weight, there is no PPV: a few controls would make it 100%.
    """
    found, cleared = prevalence * np.array(sensitivity), (1 - prevalence) * np.array(specificity)
    with np.errstate(invalid="ignore"):
        values = {"ppv": found / (found + 1 - prevalence - cleared), "npv": cleared / (cleared + prevalence - found)}
    if specificity.value > 1 - 1e-12:
        del values["ppv"]
    return {name: Estimate(*np.minimum(each, 1).tolist()) for name, each in values.items()}


def counted_values(flagged: Mask, occurs: Mask, woman: Ints, weight: Floats) -> dict[str, Estimate]:
    """Predictive values where cancers are as common as they really are. `flagged` is by repeat and sample."""
    return {
        name: averaged(proportion(truth[said], woman[said], weight[said]) for said in verdicts)
        for name, truth, verdicts in (("ppv", occurs, flagged), ("npv", ~occurs, ~flagged))
    }
