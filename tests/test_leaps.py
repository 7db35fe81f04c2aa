"""Each long move of the default sampler, run alone on a history with two explanations, against quadrature."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from engine.methods.changepoint.fitting.default_sampler import _describe
from engine.methods.changepoint.fitting.default_state import MARKER, NOISE_WEIGHTS
from engine.methods.changepoint.fitting.episodes import chance_of_lasting, sum_forward, workings_for
from engine.methods.changepoint.fitting.leaps import leap_baseline, leap_rise
from engine.methods.changepoint.fitting.rises import RISE, RisePrior
from engine.methods.changepoint.fitting.series import Series

UNIT, MOVES = 0.1, 100_000


def workings(ages):
    work, own = workings_for(len(ages)), np.zeros(1, MARKER)
    own[["sigma2", "log_noise_ratio", "small_rate", "large_rate", "huge_rate"]] = UNIT**2, 0.8, 0.03, 0.02, 0.01
    _describe(own[0], UNIT, work)
    work.steps["lasts"][1:-1] = [chance_of_lasting(0.1, 2.0, gap) for gap in np.diff(ages)]
    return work


def log_likelihood(work, level, residuals):
    work.steps["residual"][:-1] = residuals
    sum_forward(work, level, 0, len(residuals))
    return work.steps["before"][-1]


def test_a_rise_is_steep_or_gentle_as_often_as_its_posterior_says():
    ages, values = np.array([57.0, 58.0, 59.0, 59.75, 60.0]), np.array([0.05, -0.05, 0.0, 0.7, 1.7])
    series = Series(np.array([[0, 5]]), ages, values, np.zeros(5, bool), ages[-1:])
    work, prior = workings(ages), RisePrior(0.0, 0.6, 0.0, 0.4, np.inf)

    def left(log_rate, log_years):
        return values - np.exp(log_rate) * np.maximum(ages - 60 + np.exp(log_years), 0)

    grid = np.mgrid[-3:3:160j, -3:2:160j].reshape(2, -1).T
    fits = [log_likelihood(work, 1, left(*point)) for point in grid]
    posterior = softmax(fits + norm.logpdf(grid, 0, np.sqrt([0.6, 0.4])).sum(axis=1))
    steep = posterior @ (grid[:, 0] > 0.8)
    assert 0.2 < steep < 0.8

    random, rises, draws = np.random.default_rng(1), np.zeros(1, RISE), np.empty((MOVES, 2))
    rises[["on", "rate", "years"]] = 1, 1.0, 1.0
    work.steps["residual"][:-1] = left(0.0, 0.0)
    for draw in draws:
        leap_rise(random, work, 1, series, 0, 0, rises[0], prior, UNIT)
        draw[:] = rises["log_rate"][0], rises["log_years"][0]
    assert np.mean(draws[:, 0] > 0.8) == pytest.approx(steep, abs=0.04)
    assert draws.mean(axis=0) == pytest.approx(posterior @ grid, abs=0.06)
    assert work.steps["residual"][:-1] == pytest.approx(left(*draws[-1]))


def test_a_step_is_noise_or_an_episode_as_often_as_its_posterior_says():
    ages, values = np.arange(55.0, 62.0), np.array([0.1, 0.02, 0.0, 0.5, 0.42, 0.55, 0.4])
    work, baselines = workings(ages), np.linspace(-1, 1.5, 500)
    fits = [[log_likelihood(work, level, values - each) for each in baselines] for level in range(3)]
    posterior = softmax(fits + np.log(NOISE_WEIGHTS)[:, None] + norm.logpdf(baselines, 0, 0.4))

    random, baseline, level, draws = np.random.default_rng(1), 0.0, 1, np.empty((MOVES, 2))
    work.steps["residual"][:-1] = values
    for draw in draws:
        draw[:] = baseline, level = leap_baseline(random, work, level, len(ages), baseline, 0.4**2)
    assert np.bincount(draws[:, 1].astype(int)) / MOVES == pytest.approx(posterior.sum(axis=1), abs=0.03)
    assert draws[:, 0].mean() == pytest.approx(posterior.sum(axis=0) @ baselines, abs=0.02)
