"""Results simulated from a model's parameters, and the posterior predictive check that uses them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any, cast

import numpy as np

from engine.core.columns import Floats, Mask
from engine.methods.changepoint.sampling.default_state import (
    KINDS,
    LEVELS,
    MARKER,
    NOISE_WEIGHTS,
    PREMENOPAUSAL_AGE,
    REFERENCE_AGE,
    SHARED,
    USUAL_LEVEL,
    course_of,
)
from engine.methods.changepoint.sampling.draws import Random
from engine.methods.changepoint.sampling.series import Series
from engine.methods.changepoint.scoring.course import NO_EPISODE, Course, count_ways, nth_way, step_of, timing_of
from engine.methods.compiled import SMALL, kernel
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


@kernel
def draw_departures(random: Random, course: Course, gaps: Floats, noise: Floats) -> Floats:
    """Healthy women's, from their baselines. `noise` is each visit's variance, and an infinite gap starts a woman."""
    departures, kinds = np.empty(len(gaps)), len(course.odds)
    episode, departure = NO_EPISODE, 0.0
    for visit, gap in enumerate(gaps):
        episode = NO_EPISODE if math.isinf(gap) else episode
        timing, left = timing_of(course, gap), random.random()
        for number in range(count_ways(kinds, episode)):
            way, kind = nth_way(kinds, episode, number)
            step = step_of(course, timing, noise[visit], way, kind)
            left -= step.chance
            if left < 0:
                break
        episode, departure = kind, random.normal(step.carry * departure + step.shift, math.sqrt(step.variance))
        departures[visit] = random.normal(departure, math.sqrt(step.scatter))
    return departures


def _course(point: Point) -> Course:
    own, shared = (
        np.rec.array([tuple(point.get(name, 0.0) for name in layout.names or ())], layout)[0]
        for layout in (MARKER, SHARED)
    )
    # Compiled, it could not hand its arrays back to Python.
    return cast(Course, cast(Any, course_of).py_func(own, shared, point["unit"], np.empty((3, KINDS))))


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
            hers = random.choice(LEVELS, series.women, p=NOISE_WEIGHTS)[woman] - USUAL_LEVEL
            noise *= np.exp(hers * own["log_noise_ratio"] + before * own["log_pre_noise"])
            gaps = np.where(np.diff(woman, prepend=-1) != 0, np.inf, np.diff(ages, prepend=0))
            level += draw_departures(random, _course(own), gaps, noise)
            years = random.lognormal(own.get("mu_log_u", 0), np.sqrt(own.get("sigma2_log_u", 1)), series.cases)
        else:
            level += random.normal(0, np.sqrt(noise))
            onset = NormalDist(own["mu_u"], math.sqrt(own["sigma2_u"]))  # SciPy's is slow to load
            shares = random.uniform(onset.cdf(0), onset.cdf(longest), series.cases).clip(SMALL, 1 - SMALL)
            years = np.fromiter(map(onset.inv_cdf, shares.tolist()), float).clip(0, longest)
        rates = random.lognormal(own.get("mu_gamma", 0), np.sqrt(own.get("sigma2_gamma", 1)), series.cases)
        rates *= years ** own.get("rate_by_years", 0)
        case = woman[woman < series.cases]
        level[: len(case)] += (rates * rises[:, index])[case] * np.maximum(
            ages[: len(case)] - (series.anchor - years)[case], 0
        )
        values[rows] = level
    return values


def _percentile(sample: Floats, percent: int) -> float:
    """As np.percentile, which spends ten times as long on its arguments as on a small sample."""
    below, beyond = divmod((len(sample) - 1) * percent, 100)
    low, high = np.sort(sample)[below : below + 2]
    return float(low + (high - low) * beyond / 100)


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
                found[f"{marker}: {name}"] = _percentile(sample, percentile)
    return found


def predictive_checks(
    draws: Mapping[str, Floats], fixed: Point, series: Series, markers: Sequence[str], longest: float, seed: int
) -> list[Check]:
    """On the model's scale. With no healthy women, as in the pooled model, everyone counts as one."""
    random = np.random.default_rng(seed)
    healthy_from = series.cases if series.cases < series.women else 0
    # Those with a censored result come first and are not typical, so some cannot stand for all.
    series = series.first_women(series.women if series.limits["side"].any() else healthy_from + MOST_HEALTHY_CHECKED)
    simulated = []
    for at in random.integers(next(iter(draws.values())).size, size=REPLICATES):
        point = {**fixed, **{name: float(values.flat[at]) for name, values in draws.items()}}
        simulated.append(_statistics(replicate(point, series, markers, longest, random), series, markers, healthy_from))
    observed = _statistics(series.value, series, markers, healthy_from)
    return [Check(name, value, np.array([each[name] for each in simulated])) for name, value in observed.items()]
