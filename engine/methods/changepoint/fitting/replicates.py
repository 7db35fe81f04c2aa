"""Results simulated from a model's parameters, and the posterior predictive check that uses them."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from engine.columns import Floats, Mask
from engine.methods.changepoint.fitting.default_state import (
    EPISODE_HEIGHTS,
    EPISODE_SDS,
    NOISE_WEIGHTS,
    PREMENOPAUSAL_AGE,
    RATES,
    REFERENCE_AGE,
    SHARED_SHARE,
)
from engine.methods.changepoint.fitting.series import Series
from engine.methods.priors import of_marker
from engine.methods.training import Check

Point = Mapping[str, float]  # a value of every parameter, named as in the draws
REPLICATES = 80
MOST_HEALTHY_CHECKED = 1000


def _which_rise(point: Point, markers: Sequence[str], cases: int, random: np.random.Generator) -> Mask:
    states = np.array(list(itertools.product((False, True), repeat=len(markers))))
    log_odds = [point.get(of_marker("mu_I", marker), point.get("mu_I", 0.0)) for marker in markers]
    rising = states.sum(axis=1)
    weights = np.exp(states @ log_odds + point.get("eta_I", 0.0) * rising * (rising - 1) / 2)
    return np.asarray(states[random.choice(len(states), cases, p=weights / weights.sum())])


def _episodes(own: Point, ages: Floats, is_first: Mask, random: np.random.Generator) -> Floats:
    fading = np.exp(-np.abs(np.diff(ages, prepend=0)) / np.exp(own["log_episode_years"]))
    reaches = ~is_first & (random.random(len(ages)) < own["lasting"] + (1 - own["lasting"]) * fading)
    kinds = np.max(
        [np.where(random.random(len(ages)) < own[name], kind, -1) for kind, name in enumerate(RATES)], axis=0
    )
    added, ended = np.zeros(len(ages)), 0
    for first in np.flatnonzero(kinds >= 0).tolist():
        if first >= ended:
            ended = first + 1
            while ended < len(ages) and reaches[ended]:
                ended += 1
            height, sd = own["unit"] * EPISODE_HEIGHTS[kinds[first]], own["unit"] * EPISODE_SDS[kinds[first]]
            shared = random.normal(height, sd * np.sqrt(SHARED_SHARE))
            added[first:ended] = random.normal(shared, sd * np.sqrt(1 - SHARED_SHARE), ended - first)
    return added


def replicate(
    point: Point, series: Series, markers: Sequence[str], longest: float, random: np.random.Generator
) -> Floats:
    """New values for `series`, from the default model if `point` has its parameters and else the published."""
    rises, values = _which_rise(point, markers, series.cases, random), np.empty(len(series.value))
    for index, marker in enumerate(markers):
        own = {name.removesuffix(f"[{marker}]"): value for name, value in point.items()}
        rows, woman = series.of(index)
        ages, before = series.age[rows], series.premenopausal[rows]
        level = own["mu_theta"] + random.normal(0, np.sqrt(own["sigma2_theta"]), series.women)[woman]
        noise = np.full(len(ages), own["sigma2"])
        if "slope" in own:
            level += own["slope"] * (ages - REFERENCE_AGE)
            level += before * (own["pre_shift"] + own["pre_slope"] * (ages - PREMENOPAUSAL_AGE))
            level += _episodes(own, ages, np.diff(woman, prepend=-1) != 0, random)
            hers = random.choice((-1, 0, 1), series.women, p=NOISE_WEIGHTS)[woman]
            noise *= np.exp(hers * own["log_noise_ratio"] + before * own["log_pre_noise"])
            years = random.lognormal(own.get("mu_log_u", 0), np.sqrt(own.get("sigma2_log_u", 1)), series.cases)
        else:
            mean, sd = own["mu_u"], np.sqrt(own["sigma2_u"])
            years = mean + sd * ndtri(random.uniform(ndtr(-mean / sd), ndtr((longest - mean) / sd), series.cases))
        rates = random.lognormal(own.get("mu_gamma", 0), np.sqrt(own.get("sigma2_gamma", 1)), series.cases)
        case = woman[woman < series.cases]
        level[: len(case)] += (rates * rises[:, index])[case] * np.maximum(
            ages[: len(case)] - (series.anchor - years)[case], 0
        )
        values[rows] = random.normal(level, np.sqrt(noise))
    return values


def _statistics(values: Floats, series: Series, markers: Sequence[str], healthy_from: int) -> dict[str, float]:
    found = {}
    for index, marker in enumerate(markers):
        rows, woman = series.of(index)
        own, healthy = values[rows], woman >= healthy_from
        changes = np.abs(np.diff(own))[(np.diff(woman) == 0) & healthy[1:]]
        lasts = own[(np.diff(woman, append=-1) != 0) & ~healthy]
        for name, sample, percentile in (
            ("median", own[healthy], 50),
            ("99th percentile", own[healthy], 99),
            ("median change between visits", changes, 50),
            ("99th percentile of changes", changes, 99),
            ("median last result of cases", lasts, 50),
            ("90th percentile of cases' last results", lasts, 90),
        ):
            if len(sample) >= 5:
                found[f"{marker}: {name}"] = float(np.percentile(sample, percentile))
    return found


def predictive_checks(
    draws: Mapping[str, Floats], fixed: Point, series: Series, markers: Sequence[str], longest: float, seed: int
) -> list[Check]:
    """On the model's scale. With no healthy women, as in the pooled model, everyone counts as one."""
    random = np.random.default_rng(seed)
    healthy_from = series.cases if series.cases < series.women else 0
    series = series.first_women(healthy_from + MOST_HEALTHY_CHECKED)
    simulated = []
    for at in random.integers(next(iter(draws.values())).size, size=REPLICATES):
        point = {**fixed, **{name: float(values.flat[at]) for name, values in draws.items()}}
        simulated.append(_statistics(replicate(point, series, markers, longest, random), series, markers, healthy_from))
    observed = _statistics(series.value, series, markers, healthy_from)
    return [Check(name, value, np.array([each[name] for each in simulated])) for name, value in observed.items()]
