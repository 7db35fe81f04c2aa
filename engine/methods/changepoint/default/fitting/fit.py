"""Fit `changepoint`, or adapt the healthy side of one to a lab's own women."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.methods.changepoint.default.fitting.base import base_to_adapt
from engine.methods.changepoint.default.fitting.chain import SHARED, Chain
from engine.methods.changepoint.default.fitting.priors import default_priors, ladder_units
from engine.methods.changepoint.default.fitting.spill import best_spill
from engine.methods.changepoint.default.model import DefaultModel
from engine.methods.changepoint.default.parameters import NOT_FITTED, DefaultMarker, DefaultParameters
from engine.methods.changepoint.default.simulated import replicate
from engine.methods.changepoint.default.steps import MARKER
from engine.methods.changepoint.sampling.chains import Draws, run_chains, settings_used
from engine.methods.changepoint.sampling.replicates import predictive_checks
from engine.methods.changepoint.sampling.series import Series, as_series
from engine.methods.changepoint.sampling.settings import DefaultSettings, PublishedSettings
from engine.methods.priors import InverseGamma, Prior, Priors, of_marker, prior_draws
from engine.methods.training import Fitted, Training


def sample(
    series: Series,
    markers: Sequence[str],
    priors: Priors,
    settings: DefaultSettings,
    run_length: tuple[int, int],
    progress: Progress,
    fixed: Mapping[str, float],
) -> Draws:
    for name, prior in priors.items():
        if isinstance(prior, InverseGamma) and not (prior.shape and prior.scale):
            raise RefusalError(f"The prior of {name} is improper.", "Give it a shape and a scale above 0.")
    return run_chains(
        lambda random: Chain(series, markers, priors, fixed, random).advance,
        (MARKER, SHARED),
        markers,
        [settings.seed],
        settings,
        list(priors),
        run_length,
        progress,
    )


def collapsed(draws: Draws, fixed: Mapping[str, float], markers: Sequence[str]) -> dict[str, Any]:
    """Give the posterior means, with the doubt about each mean added to the variance around it."""
    point = {**fixed, **{name: float(values.mean()) for name, values in draws.items()}}
    for marker in markers:
        for mean, variance in (("mu_theta", "sigma2_theta"), ("mu_gamma", "sigma2_gamma")):
            point[of_marker(variance, marker)] += float(np.var(draws.get(of_marker(mean, marker), 0.0)))
    own = {marker: {name: point[of_marker(name, marker)] for name in DefaultMarker.model_fields} for marker in markers}
    return {"eta_I": point["eta_I"], "markers": own}


def _prepared(training: Training, settings: DefaultSettings) -> tuple[Series, dict[str, Prior], dict[str, float]]:
    """Give the results, the priors, and the value of each parameter that has no prior."""
    if (set(PublishedSettings.options()) - set(settings.options())) & set(
        PublishedSettings.of(settings).model_dump(exclude_defaults=True)
    ):
        raise RefusalError(
            "The anchor, the longest rise and a learned onset are settings of the published model.",
            "The default model has no straight rise for them to describe.",
        )
    base, markers = base_to_adapt(training.base), settings.markers
    training = training if base else training.labelled()
    series = as_series(training, markers, settings.transform, training.is_case, "sample")
    units = ladder_units(series, markers, base)
    fixed = {of_marker(name, marker): value for marker in markers for name, value in NOT_FITTED.items()}
    if base:
        fixed = {of_marker(name, marker): value for marker in markers for name, value in base.markers[marker]}
        fixed["eta_I"] = base.eta_I
    fixed |= {of_marker("unit", marker): unit for marker, unit in zip(markers, units, strict=True)}
    return series, default_priors(series, units, settings, base), fixed


def priors_of_default(training: Training, settings: DefaultSettings) -> dict[str, Prior]:
    return _prepared(training, settings)[1]


def fit_default(training: Training, settings: DefaultSettings, progress: Progress) -> Fitted:
    (series, priors, fixed), markers = _prepared(training, settings), settings.markers
    # A small cohort is cheap and its parameters wander further, so it gets a longer run.
    run_length = settings.run_length(1300 if len(series.value) > 20_000 else 3000, 1 / 8)
    draws = sample(series, markers, priors, settings, run_length, progress, fixed)
    progress("Checking the fit", 1.0)
    checks = predictive_checks(replicate, draws, fixed, series, markers, settings.seed) if training.examine else []
    parameters = collapsed(draws, fixed, markers)
    if base := base_to_adapt(training.base):
        parameters |= {"spill": base.spill, "markers": base.model_dump()["markers"] | parameters["markers"]}
    elif len(markers) > 1:
        model = DefaultModel(Fitted(parameters).stored(settings).parse(DefaultParameters))
        parameters["spill"] = best_spill(model, training.labelled(), progress)
    used, before = settings_used(draws, run_length, priors), prior_draws(priors, settings.seed)
    return Fitted(parameters, used, draws=draws, prior_draws=before, checks=checks)
