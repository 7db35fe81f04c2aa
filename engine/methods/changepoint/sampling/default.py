"""Fit `changepoint`, or adapt the healthy side of one to a lab's own women."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask
from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.methods.changepoint.parameters import DefaultParameters
from engine.methods.changepoint.sampling import default_sampler, healthy_side
from engine.methods.changepoint.sampling.chains import Advance, Draws, run_chains, settings_used
from engine.methods.changepoint.sampling.default_priors import default_priors, episode_units
from engine.methods.changepoint.sampling.default_state import (
    COURSE,
    MARKER,
    NOISE_AND_RATES,
    SHARED,
    USUAL_LEVEL,
    Problem,
    State,
    Walk,
)
from engine.methods.changepoint.sampling.default_summary import collapsed
from engine.methods.changepoint.sampling.episodes import workings_for
from engine.methods.changepoint.sampling.from_scores import learned_from_scores
from engine.methods.changepoint.sampling.replicates import predictive_checks
from engine.methods.changepoint.sampling.rises import RISE, Whitened
from engine.methods.changepoint.sampling.series import Series, as_series, spread_of
from engine.methods.changepoint.sampling.settings import DefaultSettings, PublishedSettings
from engine.methods.examples import SAME_DAY
from engine.methods.priors import Beta, InverseGamma, Normal, Prior, Priors, of_marker, packed, prior_draws
from engine.methods.training import Fitted, Training

FAR_SDS = 2.3  # above her own mean
HIGH_SDS = 2.5  # above her peers'
GAP_ROUNDING = 0.2  # in ln years
FIRST_STEP = 0.1
FAMILIES = {Normal: healthy_side.NORMAL, InverseGamma: healthy_side.INVERSE_GAMMA, Beta: healthy_side.BETA}


def _stands_out(series: Series) -> Mask:
    """By marker and woman: whether she has a result far above her own mean or her peers'. Only speed depends on it."""
    found = np.zeros((len(series.starts), series.women), dtype=bool)
    for marker, starts in enumerate(series.starts):
        (rows, woman), spread = series.of(marker), spread_of(series, marker)
        values = series.value[rows]
        means = np.bincount(woman, values, series.women) / np.maximum(np.diff(starts), 1)
        far = means[woman] + FAR_SDS * (spread.within or spread.total)
        found[marker, woman[values > np.minimum(far, spread.centre + HIGH_SDS * spread.total)]] = True
    return found


def rounded_gaps(series: Series) -> tuple[Floats, Ints]:
    """The years between results, rounded to a few values so that the sampler can tabulate, and each result's."""
    gaps = np.maximum(np.diff(series.age, prepend=0), SAME_DAY)
    gaps = np.exp(GAP_ROUNDING * np.round(np.log(gaps) / GAP_ROUNDING))
    gaps[series.starts[series.starts < len(gaps)]] = np.inf
    return np.unique(gaps, return_inverse=True)


def _walk(values: Array, packed_priors: Array, priors: Sequence[Prior]) -> Walk:
    """Over the leading fields of some records, which have those `priors`."""
    numbers, prior_numbers = (each.view(float).reshape(*each.shape, -1) for each in (values, packed_priors))
    families = np.array([FAMILIES[type(prior)] for prior in priors])
    return Walk(numbers, prior_numbers, families, np.full((len(values), len(priors)), FIRST_STEP))


def sample(
    series: Series,
    markers: Sequence[str],
    priors: Priors,
    settings: DefaultSettings,
    run_length: tuple[int, int],
    progress: Progress,
    units: Sequence[float],
) -> Draws:
    for name, prior in priors.items():
        if isinstance(prior, InverseGamma) and not (prior.shape and prior.scale):
            raise RefusalError(f"The prior of {name} is improper.", "Give it a shape and a scale above 0.")
    own_priors, shared_priors = packed(priors, MARKER, markers), packed(priors, SHARED, [None])
    problem = Problem(series, *rounded_gaps(series), _stands_out(series), np.array(units), own_priors, shared_priors)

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
        state = State(
            markers=own,
            shared=shared,
            rises=np.zeros((len(markers), series.cases), RISE),
            levels=np.full(baselines.shape, USUAL_LEVEL),
            baselines=baselines,
            paths=np.zeros(len(series.value), dtype=np.int64),
            data=Whitened(*np.zeros((len(Whitened._fields), len(series.value)))),
            clock=np.zeros(1, dtype=np.int64),
        )
        own_walks = _walk(own, own_priors, [priors[of_marker(name, markers[0])] for name in NOISE_AND_RATES])
        values, firsts_and_seconds, families, steps = _walk(shared, shared_priors, [priors[name] for name in COURSE])
        return partial(
            default_sampler.advance,
            random,
            problem._replace(series=series._replace(value=series.value.copy())),
            state,
            own_walks,
            Walk(values[0], firsts_and_seconds[0], families, steps[0]),
            workings_for(int(np.diff(series.starts).max()), len(problem.gaps)),
        )

    return run_chains(start, (MARKER, SHARED), markers, [settings.seed], settings, list(priors), run_length, progress)


def _prepared(
    training: Training, settings: DefaultSettings
) -> tuple[Series, list[float], dict[str, Prior], DefaultParameters | None]:
    if (set(PublishedSettings.options()) - set(settings.options())) & set(
        PublishedSettings.of(settings).model_dump(exclude_defaults=True)
    ):
        raise RefusalError(
            "The anchor, the longest rise and a learned onset are settings of the published model.",
            "The default always learns the onset, from each case's last routine sample.",
        )
    base = DefaultParameters.parse(training.base, "The base model") if training.base else None
    training = training if base else training.labelled()
    series = as_series(training, settings.markers, settings.transform, training.is_case, "round")
    units = episode_units(series, settings.markers, base)
    return series, units, default_priors(series, units, settings, base), base


def priors_of_default(training: Training, settings: DefaultSettings) -> dict[str, Prior]:
    return _prepared(training, settings)[2]


def fit_default(training: Training, settings: DefaultSettings, progress: Progress) -> Fitted:
    series, units, priors, base = _prepared(training, settings)
    # A small cohort is cheap and its parameters wander further, so it gets a longer run.
    run_length = settings.run_length(1800 if len(series.value) > 20_000 else 5000, 1 / 8)
    draws = sample(series, settings.markers, priors, settings, run_length, progress, units)
    progress("Checking the fit", 1.0)
    fixed = {of_marker("unit", marker): unit for marker, unit in zip(settings.markers, units, strict=True)}
    checks = (
        predictive_checks(draws, fixed, series, settings.markers, np.inf, settings.seed) if training.examine else []
    )
    parameters = collapsed(draws, settings.markers, units, base)
    if base is None:
        parameters |= learned_from_scores(parameters, training.labelled(), settings, progress)
    used, before = settings_used(draws, run_length, priors), prior_draws(priors, settings.seed)
    return Fitted(parameters, used, draws=draws, prior_draws=before, checks=checks)
