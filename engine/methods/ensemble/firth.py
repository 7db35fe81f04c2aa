"""Firth's logistic regression, for many small models of the same outcomes at once.

Tests and intervals come from the profile of the penalised likelihood (Heinze and Schemper 2002).
"""

from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats, Mask

MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 200, 5.0, 1e-7
Z_95 = 1.959963984540054


class Firth(NamedTuple):
    """Each field is by model."""

    terms: Floats  # the intercept, then one for each feature
    log_likelihood: Floats  # with the penalty
    gradient: Floats
    information: Floats  # with each sample's leverage added to its weight, which steers better near separation


def designs_of(features: Floats) -> Floats:
    """From features shaped (model, feature, sample)."""
    return np.concatenate([np.ones_like(features[:, :1]), features], axis=1)


def _at(terms: Floats, designs: Floats, is_case: Mask) -> Firth:
    log_odds = (terms[:, None] @ designs)[:, 0]
    odds = np.exp(-np.abs(log_odds))  # of the less likely outcome
    chance, weight = np.where(log_odds > 0, 1, odds) / (1 + odds), odds / (1 + odds) ** 2
    information = (designs * weight[:, None]) @ designs.mT
    leverage = weight * (np.linalg.pinv(information, hermitian=True) @ designs * designs).sum(axis=1)
    losses = np.maximum(np.where(is_case, -log_odds, log_odds), 0) + np.log1p(odds)
    return Firth(
        terms,
        np.linalg.slogdet(information)[1] / 2 - losses.sum(axis=1),
        np.matvec(designs, is_case - chance + leverage * (0.5 - chance)),
        (designs * (weight * (1 + leverage))[:, None]) @ designs.mT,
    )


def _maximised(start: Floats, free: int, designs: Floats, is_case: Mask) -> Firth:
    """Over the first `free` terms, by Newton's method. A step that loses is tried again at half the length."""
    fit = _at(start.copy(), designs, is_case)
    moving, reach = np.arange(len(start)), np.ones(len(start))
    for _ in range(MOST_STEPS):
        step = np.zeros_like(fit.terms[moving])
        inverse = np.linalg.pinv(fit.information[moving, :free, :free], hermitian=True)
        step[:, :free] = np.matvec(inverse, fit.gradient[moving, :free])
        length = np.abs(step).max(axis=1)
        scale = reach[moving] * LONGEST_STEP / np.maximum(length, LONGEST_STEP)
        goes_on = scale * length > CLOSE_ENOUGH
        if not goes_on.any():
            break
        moving, step = moving[goes_on], (step * scale[:, None])[goes_on]
        trial = _at(fit.terms[moving] + step, designs[moving], is_case)
        gains = trial.log_likelihood >= fit.log_likelihood[moving] - 1e-11
        for kept, tried in zip(fit, trial, strict=True):
            kept[moving[gains]] = tried[gains]
        reach[moving] = np.where(gains, 1, reach[moving] / 2)
    return fit


def firth(designs: Floats, is_case: Mask) -> Firth:
    return _maximised(np.zeros(designs.shape[:2]), designs.shape[1], designs, is_case)


def likelihood_ratios(fit: Firth, designs: Floats, is_case: Mask) -> Floats:
    """The chi-squared statistic of each model of one feature. With no slope, the best chance has a closed form."""
    null = np.zeros_like(fit.terms)
    null[:, 0] = np.log((is_case.sum() + 1) / ((~is_case).sum() + 1))
    return np.maximum(2 * (fit.log_likelihood - _at(null, designs, is_case).log_likelihood), 0)


def profile_limit(fit: Firth, side: int, designs: Floats, is_case: Mask) -> Floats:
    """The lower (-1) or upper (1) end of the last term's 95% interval.

    The root of the likelihood ratio is nearly straight in the term, so Newton's method finds where it reaches Z_95.
    """
    covariance = np.linalg.inv(fit.information)[:, -1]
    distance, terms = Z_95 * np.sqrt(covariance[:, -1]), fit.terms
    along = covariance / covariance[:, -1:]  # how the other terms follow the last
    inside, outside = np.zeros(len(terms)), np.full(len(terms), np.inf)
    for _ in range(MOST_STEPS):
        start = terms + along * (fit.terms[:, -1] + side * distance - terms[:, -1])[:, None]
        profile = _maximised(start, designs.shape[1] - 1, designs, is_case)
        terms, root = profile.terms, np.sqrt(2 * np.maximum(fit.log_likelihood - profile.log_likelihood, 0))
        is_found = np.abs(root - Z_95) < 10 * CLOSE_ENOUGH
        if is_found.all():
            break
        inside, outside = np.where(root < Z_95, distance, inside), np.where(root < Z_95, outside, distance)
        with np.errstate(all="ignore"):
            newton = distance + (root - Z_95) * root / (side * profile.gradient[:, -1])
        furthest = np.minimum(outside, 4 * distance)
        guess = np.where((inside < newton) & (newton < furthest), newton, (inside + furthest) / 2)
        distance = np.where(is_found, distance, guess)
    return terms[:, -1]
