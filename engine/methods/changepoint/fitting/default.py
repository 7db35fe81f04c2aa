"""Fit `changepoint`, or adapt the healthy side of one to a lab's own women."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from engine.columns import Ints
from engine.errors import RefusalError
from engine.methods.changepoint.accounts import NO_EPISODE
from engine.methods.changepoint.fitting import default_sampler
from engine.methods.changepoint.fitting.chains import Advance, Draws, run_chains, settings_used
from engine.methods.changepoint.fitting.default_priors import default_priors, episode_units
from engine.methods.changepoint.fitting.default_state import (
    CASE_SIDE,
    EPISODE_HEIGHTS,
    EPISODE_SDS,
    MARKER,
    NOISE_WEIGHTS,
    PREMENOPAUSAL_AGE,
    RATES,
    REFERENCE_AGE,
    SHARED,
    SHARED_SHARE,
    Problem,
    State,
)
from engine.methods.changepoint.fitting.episodes import VISIT, workings_for
from engine.methods.changepoint.fitting.replicates import predictive_checks
from engine.methods.changepoint.fitting.rises import RISE, Weighted
from engine.methods.changepoint.fitting.series import Series, as_series, spread_of
from engine.methods.changepoint.fitting.spill import spill
from engine.methods.changepoint.parameters import DefaultParameters
from engine.methods.priors import InverseGamma, Prior, Priors, of_marker, packed, prior_draws
from engine.methods.training import FitSettings, Fitted, Training
from engine.progress import Progress

FAR_SDS = 2.6


def _windows(series: Series) -> Ints:
    """The visits around any result far above her own mean or her peers'. Only the speed depends on them."""
    windows = np.zeros((len(series.starts), series.women, 2), dtype=np.int64)
    for marker, starts in enumerate(series.starts):
        (rows, woman), spread, counts = series.of(marker), spread_of(series, marker), np.diff(starts)
        values, visit = series.value[rows], np.arange(starts[0], starts[-1]) - starts[woman]
        means = np.bincount(woman, values, series.women) / np.maximum(counts, 1)
        far = values > np.minimum(
            means[woman] + FAR_SDS * (spread.within or spread.total), spread.centre + 3 * spread.total
        )
        first, stop = counts.copy(), np.zeros_like(counts)
        np.minimum.at(first, woman[far], visit[far] - 1)
        np.maximum.at(stop, woman[far], visit[far] + 3)
        windows[marker] = np.column_stack([np.maximum(first, 0), np.minimum(stop, counts)])
    return windows


def sample(
    series: Series,
    markers: Sequence[str],
    priors: Priors,
    settings: FitSettings,
    run_length: tuple[int, int],
    progress: Progress,
    units: Sequence[float],
) -> Draws:
    for name, prior in priors.items():
        if isinstance(prior, InverseGamma) and not (prior.shape and prior.scale):
            raise RefusalError(f"The prior of {name} is improper.", "Give it a shape and a scale above 0.")
    problem = Problem(
        series, _windows(series), np.array(units), packed(priors, MARKER, markers), packed(priors, SHARED, [None])
    )

    def start(random: np.random.Generator) -> Advance:
        """Scattered, so that chains which agree have really met. Scales come from the data, as priors may be vague."""
        own, shared = np.zeros(len(markers), MARKER), np.zeros(1, SHARED)
        for name, prior in priors.items():
            stem, _, marker = name.removesuffix("]").partition("[")
            value = np.median(prior.draw(random, 5))
            (own[markers.index(marker)] if marker else shared[0])[stem] = value
        baselines = np.zeros((len(markers), series.women))
        for index, each in enumerate(own):
            (rows, woman), spread = series.of(index), spread_of(series, index)
            each["mu_theta"], each["slope"] = spread.centre, 0.0
            each["sigma2"], each["sigma2_theta"] = np.square([units[index], spread.total]) * random.lognormal(0, 0.4, 2)
            each["mu_gamma"], each["sigma2_gamma"] = (
                random.normal(math.log(5 * units[index]), 0.5),
                random.uniform(0.3, 1),
            )
            np.add.at(
                baselines[index], woman, (series.value[rows] - each["mu_theta"]) / np.diff(series.starts[index])[woman]
            )
        visits = np.zeros(len(series.value), VISIT)
        visits["kind"] = NO_EPISODE
        rises, levels = np.zeros((len(markers), series.cases), RISE), np.ones(baselines.shape, dtype=np.int64)
        data = Weighted(np.zeros(len(visits)), np.zeros(len(visits)))
        state = State(own, shared, rises, visits, levels, baselines, data, np.zeros(1, dtype=np.int64))
        return partial(default_sampler.advance, random, problem, state, workings_for(int(np.diff(series.starts).max())))

    return run_chains(start, (MARKER, SHARED), markers, [settings.seed], settings, list(priors), run_length, progress)


def _healthy_side(own: Draws, unit: float) -> dict[str, Any]:
    """Posterior means, with the doubt about each mean added to the variance around it."""
    mean = {name: float(values.mean()) for name, values in own.items()}
    rates = np.stack([own[name] for name in RATES])
    odds = (rates / np.cumprod(1 - rates, axis=0)).mean(axis=(1, 2))  # against no episode
    return {
        "postmenopausal": {"mean": mean["mu_theta"], "at_age": REFERENCE_AGE, "slope": mean["slope"]},
        "premenopausal": {
            "mean": mean["mu_theta"] + mean["slope"] * (PREMENOPAUSAL_AGE - REFERENCE_AGE) + mean["pre_shift"],
            "at_age": PREMENOPAUSAL_AGE,
            "slope": mean["slope"] + mean["pre_slope"],
            "noise_scale": math.exp(mean["log_pre_noise"]),
        },
        "sigma2_theta": mean["sigma2_theta"] + float(own["mu_theta"].var()),
        "noise": [
            {"weight": weight, "variance": float(np.mean(own["sigma2"] * np.exp(step * own["log_noise_ratio"])))}
            for step, weight in enumerate(NOISE_WEIGHTS, -1)
        ],
        "episodes": [
            {"odds": float(np.clip(each, 1e-9, 1)), "height": unit * height, "variance": (unit * sd) ** 2}
            for each, height, sd in zip(odds, EPISODE_HEIGHTS, EPISODE_SDS, strict=True)
        ],
    }


def collapsed(
    draws: Draws, markers: Sequence[str], units: Sequence[float], base: DefaultParameters | None = None
) -> dict[str, Any]:
    parameters: dict[str, Any] = (
        base.model_dump(include={"eta_I", "spill", "duration", "markers"}) if base else {"markers": {}}
    )
    parameters["episode_course"] = {
        "shared": SHARED_SHARE,
        "lasting": float(draws["lasting"].mean()),
        "years": float(np.clip(np.exp(draws["log_episode_years"].mean()), 0.05, 30)),
    }
    for marker, unit in zip(markers, units, strict=True):
        own = {name.removesuffix(f"[{marker}]"): values for name, values in draws.items()}
        fitted = parameters["markers"].setdefault(marker, {})
        fitted |= _healthy_side(own, unit)
        if base is None:
            fitted |= {name: float(own[name].mean()) for name in CASE_SIDE}
            fitted["sigma2_gamma"] = float(np.clip(fitted["sigma2_gamma"] + own["mu_gamma"].var(), 1e-3, 9))
    if base is None:
        centre = float(np.clip(draws["mu_log_u"].mean(), -3, 3))
        spread = float(np.clip(np.sqrt(draws["sigma2_log_u"].mean() + draws["mu_log_u"].var()), 0.2, 2))
        parameters["eta_I"] = float(draws["eta_I"].mean())
        parameters["duration"] = {
            "log_mean": centre,
            "log_sd": spread,
            "max": float(np.clip(np.exp(centre + 3 * spread), 5, 30)),
        }
    return parameters


def _prepared(
    training: Training, settings: FitSettings
) -> tuple[Series, list[float], dict[str, Prior], DefaultParameters | None]:
    if settings.anchor != "sample" or settings.learn_onset or settings.longest_rise != FitSettings().longest_rise:
        raise RefusalError(
            "The anchor, the longest rise and a learned onset are settings of the published model.",
            "The default always learns the onset, from each case's last sample.",
        )
    base = DefaultParameters.parse(training.base, "The base model") if training.base else None
    training = training if base else training.labelled()
    series = as_series(training, settings.markers, settings, training.is_case)
    units = episode_units(series, settings.markers, base)
    return series, units, default_priors(series, units, settings, base), base


def priors_of_default(training: Training, settings: FitSettings) -> dict[str, Prior]:
    return _prepared(training, settings)[2]


def fit_default(training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    series, units, priors, base = _prepared(training, settings)
    # A small cohort is cheap and its parameters wander further, so it gets a longer run.
    run_length = settings.run_length(1600 if len(series.value) > 20_000 else 8000, 1 / 8)
    draws = sample(series, settings.markers, priors, settings, run_length, progress, units)
    progress("Checking the fit", 1.0)
    fixed = {of_marker("unit", marker): unit for marker, unit in zip(settings.markers, units, strict=True)}
    checks = (
        predictive_checks(draws, fixed, series, settings.markers, np.inf, settings.seed) if training.examine else []
    )
    parameters = collapsed(draws, settings.markers, units, base)
    if base is None and len(settings.markers) > 1:
        parameters["spill"] = spill(parameters, training.labelled(), settings, progress)
    used, before = settings_used(draws, run_length, priors), prior_draws(priors, settings.seed)
    return Fitted(parameters, used, draws=draws, prior_draws=before, checks=checks)
