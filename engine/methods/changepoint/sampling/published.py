"""Fit `changepoint-published` (Abrego 2024) and `changepoint-pooled` (Vázquez 2018)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.methods.calibrated import with_calibration
from engine.methods.changepoint.model import load_pooled
from engine.methods.changepoint.sampling import published_sampler as sampler
from engine.methods.changepoint.sampling.chains import Advance, Draws, run_chains, settings_used
from engine.methods.changepoint.sampling.published_rises import RISE
from engine.methods.changepoint.sampling.replicates import predictive_checks, published_replicate
from engine.methods.changepoint.sampling.series import Series, as_series, spread_of
from engine.methods.changepoint.sampling.settings import PublishedSettings
from engine.methods.priors import Beta, InverseGamma, Normal, Prior, Priors, of_marker, overridden, packed, prior_draws
from engine.methods.training import Check, Fitted, Training

ONSET = {"mu_u": 2.0, "sigma2_u": 0.75**2}
MARKER_PRIORS: Priors = {
    "mu_theta": Normal(mean=2.75, variance=1),
    "sigma2_theta": InverseGamma(shape=2.04, scale=0.065),
    "sigma2": InverseGamma(shape=2.05, scale=0.1),
    "mu_gamma": Normal(mean=1.1, variance=0.1),
    "sigma2_gamma": InverseGamma(shape=2.2, scale=0.12),
}
ONSET_PRIORS: Priors = {"mu_u": Normal(mean=1, variance=0.1), "sigma2_u": InverseGamma(shape=10, scale=6.1875)}
FIELD_PRIORS: Priors = {"mu_I": Beta(alpha=42.5, beta=7.5), "eta_I": Beta(alpha=5, beta=45)}  # of logistic(mu_I)
POOLED_PRIORS: Priors = {"pi": Beta(alpha=1, beta=1)}


def published_priors(settings: PublishedSettings) -> dict[str, Prior]:
    own = {**MARKER_PRIORS, **(ONSET_PRIORS if settings.learn_onset else {})}
    is_pooled = settings.learns_from_everyone
    own |= POOLED_PRIORS if is_pooled else {}
    defaults = {of_marker(name, marker): prior for marker in settings.markers for name, prior in own.items()}
    return overridden(defaults if is_pooled else {**FIELD_PRIORS, **defaults}, settings.priors)


def priors_of_published(training: Training, settings: PublishedSettings) -> dict[str, Prior]:
    return published_priors(settings)  # they owe nothing to the data


def sample(
    series: Series,
    markers: Sequence[str],
    priors: Priors,
    settings: PublishedSettings,
    run_length: tuple[int, int],
    progress: Progress,
) -> Draws:
    for name, prior in priors.items():
        if isinstance(prior, InverseGamma) and not (prior.shape and prior.scale) and not name.startswith("sigma2["):
            raise RefusalError(f"The prior of {name} is improper.", "Only sigma2 can have a shape or scale of 0.")
    followed = series.first_women(series.followed)
    problem = sampler.Problem(
        followed,
        sampler.healthy_groups(series, followed.women),
        packed(priors, sampler.MARKER, markers),
        packed(priors, sampler.SHARED, [None]),
        settings.longest_rise,
        settings.learn_onset,
        bool(series.limits["side"].any()),
    )
    spreads = [spread_of(series, index) for index in range(len(markers))]

    def start(random: np.random.Generator) -> Advance:
        """Scattered about rough estimates, so that chains which agree have really met."""
        own, shared = np.zeros(len(markers), sampler.MARKER), np.zeros(1, sampler.SHARED)
        for state, spread, prior in zip(own, spreads, problem.priors, strict=True):
            state["mu_theta"] = random.normal(spread.centre, spread.total / 2)
            state["sigma2_theta"] = spread.total**2 * random.lognormal(0, 0.7)
            state["sigma2"] = (spread.within or spread.total / 2) ** 2 * random.lognormal(0.5, 0.5)
            state["mu_gamma"], state["sigma2_gamma"] = (
                random.normal(prior[0]["mu_gamma"] - 0.5, 0.5),
                random.uniform(0.5, 1.5),
            )
            state["mu_u"] = random.uniform(0.3, 0.7) * settings.longest_rise if settings.learn_onset else ONSET["mu_u"]
            state["sigma2_u"] = ONSET["sigma2_u"]
        shared["mu_I"], shared["eta_I"] = random.normal(0, 1), random.uniform(0.02, 0.3)
        rises = np.zeros((len(markers), series.cases), RISE)
        own_problem = problem._replace(followed=followed._replace(value=followed.value.copy()))
        return partial(sampler.advance, random, own_problem, sampler.State(own, shared, rises))

    seed = [settings.seed, settings.markers.index(markers[0])]
    wanted = [name for name in priors if name in FIELD_PRIORS or name.endswith(tuple(f"[{m}]" for m in markers))]
    return run_chains(start, (sampler.MARKER, sampler.SHARED), markers, seed, settings, wanted, run_length, progress)


def _collapsed(draws: Draws, marker: str, settings: PublishedSettings) -> dict[str, Any]:
    """Posterior means, with the doubt about each mean added to the variance around it."""
    own = {name.removesuffix(f"[{marker}]"): values for name, values in draws.items()}
    parameters: dict[str, Any] = {name: float(own[name].mean()) for name in MARKER_PRIORS}
    parameters["sigma2_theta"] += float(own["mu_theta"].var())
    parameters["sigma2_gamma"] = float(np.clip(parameters["sigma2_gamma"] + own["mu_gamma"].var(), 1e-3, 9))
    if settings.learn_onset:
        sd = np.sqrt(own["sigma2_u"].mean() + own["mu_u"].var())
        parameters["tau"] = {
            "mean": float(own["mu_u"].mean()),
            "sd": max(float(sd), 0.05),
            "max": settings.longest_rise,
        }
    return parameters


def _fixed_onset(settings: PublishedSettings) -> dict[str, float]:
    return {"mean": ONSET["mu_u"], "sd": ONSET["sigma2_u"] ** 0.5, "max": settings.longest_rise}


def _checks(draws: Draws, series: Series, markers: Sequence[str], settings: PublishedSettings) -> list[Check]:
    fixed = ONSET | {"longest": settings.longest_rise}
    return predictive_checks(published_replicate, draws, fixed, series, markers, settings.seed)


def fit_published(training: Training, settings: PublishedSettings, progress: Progress) -> Fitted:
    training, markers, run_length = training.labelled(), settings.markers, settings.run_length(40_000, 1 / 8)
    series, priors = (
        as_series(training, markers, settings.transform, training.is_case, settings.anchor),
        published_priors(settings),
    )
    draws = sample(series, markers, priors, settings, run_length, progress)
    parameters = {name: float(draws[name].mean()) for name in FIELD_PRIORS} | {
        "tau": _fixed_onset(settings),
        "markers": {marker: _collapsed(draws, marker, settings) for marker in markers},
    }
    before = prior_draws(priors, settings.seed)
    before["mu_I"] = np.log(before["mu_I"] + 1e-12) - np.log(1 - before["mu_I"] + 1e-12)
    progress("Checking the fit", 1.0)
    checks = _checks(draws, series, markers, settings) if training.examine else []
    return Fitted(parameters, settings_used(draws, run_length, priors), draws=draws, prior_draws=before, checks=checks)


def fit_pooled(training: Training, settings: PublishedSettings, progress: Progress) -> Fitted:
    """Each marker alone, with every woman free to have a rise. It is the joint sampler on one marker."""
    priors, run_length = published_priors(settings), settings.run_length(10_000, 1 / 2)
    everyone, markers = np.ones(len(training.is_case), dtype=bool), settings.markers
    draws: Draws = {}
    checks, parameters = [], {}
    for done, marker in enumerate(markers):
        series = as_series(training, [marker], settings.transform, everyone, settings.anchor)

        def part(stage: str, share: float, done: int = done) -> None:
            progress(f"{markers[done]}. {stage}", (done + share) / len(markers))

        alone = {name: prior for name, prior in priors.items() if not name.startswith("pi[")}
        alone |= {**FIELD_PRIORS, "mu_I": priors[of_marker("pi", marker)]}
        own = sample(
            series, [marker], alone, settings.model_copy(update={"iterations": run_length[0]}), run_length, part
        )
        del own["eta_I"]
        if training.examine:
            checks += _checks(own, series, [marker], settings)
        share = 1 / (1 + np.exp(-own.pop("mu_I")))
        draws |= own | {of_marker("pi", marker): share}
        parameters[marker] = _collapsed(draws, marker, settings) | {"pi": float(share.mean())}
    pooled, used = {"tau": _fixed_onset(settings), "markers": parameters}, settings_used(draws, run_length, priors)
    fitted = Fitted(pooled, used, draws=draws, prior_draws=prior_draws(priors, settings.seed), checks=checks)
    if not training.has_outcomes:
        return fitted
    # The fit saw no outcomes, so its own scores serve.
    scores = load_pooled(fitted.stored(settings)).score(
        training.cohort, np.ones(len(training.cohort), dtype=bool), progress
    )
    return with_calibration(fitted, scores, training, settings, sees_repeats=True)
