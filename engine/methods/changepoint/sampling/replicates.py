"""Results simulated from a model's parameters, and the posterior predictive check that uses them."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist

import numpy as np

from engine.core.columns import Floats, Mask
from engine.methods.blurring import blurred_quantiles
from engine.methods.changepoint.sampling.series import Series
from engine.methods.compiled import SMALL
from engine.methods.priors import of_marker
from engine.methods.training import Check

Point = Mapping[str, float]  # a value of every parameter, named as in the draws
Replicate = Callable[[Point, Series, Sequence[str], np.random.Generator], Floats]
REPLICATES = 80
MOST_HEALTHY_CHECKED = 1000


def which_rise(point: Point, markers: Sequence[str], cases: int, random: np.random.Generator) -> Mask:
    states = np.array(list(itertools.product((False, True), repeat=len(markers))))
    log_odds = [point.get(of_marker("mu_I", marker), point.get("mu_I", 0.0)) for marker in markers]
    rising = states.sum(axis=1)
    weights = np.exp(states @ log_odds + point.get("eta_I", 0.0) * rising * (rising - 1) / 2)
    return np.asarray(states[random.choice(len(states), cases, p=weights / weights.sum())])


def published_replicate(point: Point, series: Series, markers: Sequence[str], random: np.random.Generator) -> Floats:
    """Draw new values for `series` from the published model. `point` has the `longest` rise too."""
    rises, values = which_rise(point, markers, series.cases, random), np.empty(len(series.value))
    for index, marker in enumerate(markers):
        own = {name.removesuffix(f"[{marker}]"): value for name, value in point.items()}
        rows, woman = series.of(index)
        ages, case = series.age[rows], woman[woman < series.cases]
        level = own["mu_theta"] + random.normal(0, np.sqrt(own["sigma2_theta"]), series.women)[woman]
        level += random.normal(0, np.sqrt(own["sigma2"]), len(ages))
        onset = NormalDist(own["mu_u"], math.sqrt(own["sigma2_u"]))  # SciPy's is slow to load
        shares = random.uniform(onset.cdf(0), onset.cdf(own["longest"]), series.cases).clip(SMALL, 1 - SMALL)
        years = np.fromiter(map(onset.inv_cdf, shares.tolist()), float).clip(0, own["longest"])
        rates = random.lognormal(own["mu_gamma"], np.sqrt(own["sigma2_gamma"]), series.cases) * rises[:, index]
        level[: len(case)] += rates[case] * np.maximum(ages[: len(case)] - (series.anchor - years)[case], 0)
        values[rows] = level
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
                found[f"{marker}: {name}"] = float(blurred_quantiles(sample, percentile / 100))
    return found


def predictive_checks(
    replicate: Replicate, draws: Mapping[str, Floats], fixed: Point, series: Series, markers: Sequence[str], seed: int
) -> list[Check]:
    """On the model's scale. With no healthy women, as in the pooled model, everyone counts as one."""
    random = np.random.default_rng(seed)
    healthy_from = series.cases if series.cases < series.women else 0
    # Those with a censored result come first and are not typical, so some cannot stand for all.
    series = series.first_women(series.women if series.limits["side"].any() else healthy_from + MOST_HEALTHY_CHECKED)
    simulated = []
    for at in random.integers(next(iter(draws.values())).size, size=REPLICATES):
        point = {**fixed, **{name: float(values.flat[at]) for name, values in draws.items()}}
        simulated.append(_statistics(replicate(point, series, markers, random), series, markers, healthy_from))
    observed = _statistics(series.value, series, markers, healthy_from)
    return [Check(name, value, np.array([each[name] for each in simulated])) for name, value in observed.items()]
