"""How a fit uses results such as <10 and >5000. For how they are scored, see `domain/detection_limits.py`.

Dropping them, or taking the limit as the value, would narrow and shift a fitted healthy range. So each is given a
value drawn beyond its limit. The change-point samplers start from these and go on redrawing them under their own model.
"""

from dataclasses import replace

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask
from engine.methods.training import FitSettings, Training

SWEEPS = 150
LEAST_VARIANCE = 1e-8


def _beyond(random: np.random.Generator, mean: Floats, sd: float, limit: Floats, side: Ints) -> Floats:
    from scipy.special import log_ndtr, ndtri_exp  # slow to load, and scoring never needs it

    log_tail = log_ndtr(side * (mean - limit) / sd)
    return np.asarray(mean - side * sd * ndtri_exp(log_tail - random.standard_exponential(len(mean))))


def _filled(values: Floats, side: Ints, woman: Ints, is_healthy: Mask, random: np.random.Generator) -> Floats:
    """By stochastic EM, where each woman has a normal level of her own and normal noise about it.

    `values` hold the limit where `side` is not 0. The means and variances are those of the results that are healthy.
    """
    woman, censored = np.unique(woman, return_inverse=True)[1], np.flatnonzero(side)
    counts, limit, values = np.bincount(woman), values[censored], values.copy()
    healthy_women = np.bincount(woman, is_healthy) > 0
    centre = float(values[is_healthy].mean())
    within = between = max(float(values[is_healthy].var()) / 2, LEAST_VARIANCE)
    for _ in range(SWEEPS):
        precision = counts / within + 1 / between
        levels = random.normal((np.bincount(woman, values) / within + centre / between) / precision, precision**-0.5)
        values[censored] = _beyond(random, levels[woman[censored]], np.sqrt(within), limit, side[censored])
        centre, between = float(levels[healthy_women].mean()), max(float(levels[healthy_women].var()), LEAST_VARIANCE)
        within = max(float(np.mean((values - levels[woman])[is_healthy] ** 2)), LEAST_VARIANCE)
    return values


def _marker_filled(training: Training, marker: str, limits: Array, settings: FitSettings) -> Floats:
    cohort, random = training.cohort, np.random.default_rng([settings.seed, 3])
    values = np.where(limits["side"], limits["value"], cohort.results[marker])
    rows = np.flatnonzero(np.isfinite(values))
    is_healthy, censored = training.is_healthy[cohort.woman[rows]], limits["side"][rows] != 0
    if not (is_healthy.any() and censored.any()):
        return values
    is_logged = settings.transform == "log" and bool((values[rows] > 0).all())
    scaled = np.log(values[rows]) if is_logged else values[rows]
    drawn = _filled(scaled, limits["side"][rows], cohort.woman[rows], is_healthy, random)[censored]
    values[rows[censored]] = np.exp(drawn) if is_logged else drawn
    return values


def with_limits_filled(training: Training, settings: FitSettings) -> Training:
    cohort = training.cohort
    filled = {
        marker: _marker_filled(training, marker, cohort.limits[marker], settings)
        for marker in settings.markers
        if marker in cohort.limits
    }
    return replace(training, cohort=replace(cohort, results=cohort.results | filled)) if filled else training
