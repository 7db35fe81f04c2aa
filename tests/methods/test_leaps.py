"""The sum over episodes against brute force, and each long move of the default sampler against quadrature."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm
from support import slow_twin

from engine.domain.cohort import LIMIT
from engine.methods.changepoint.sampling.default_state import MARKER, NOISE_WEIGHTS, SHARED, Problem
from engine.methods.changepoint.sampling.default_summary import collapsed
from engine.methods.changepoint.sampling.episodes import log_likelihood, tabulate_steps, workings_for
from engine.methods.changepoint.sampling.leaps import leap_baseline, leap_rise
from engine.methods.changepoint.sampling.rises import RISE, RisePrior
from engine.methods.changepoint.sampling.series import Series

UNIT, MOVES = 0.1, 100_000
OWN = {"sigma2": UNIT**2, "log_noise_ratio": 0.8, "small_rate": 0.03, "large_rate": 0.02, "huge_rate": 0.01}
COURSE = {"lasting": 0.3, "log_episode_years": -0.7, "log_fading_years": -1, "episode_shared": 0.8, "memory": 0.1}


class Woman:
    def __init__(self, ages, values, anchor=0.0):
        count = len(ages)
        series = Series(
            np.array([[0, count]]), ages, values, np.zeros(count, LIMIT), np.zeros(count, bool), np.array([anchor])
        )
        own, shared = np.zeros((1, 2), MARKER), np.zeros((1, 2), SHARED)
        own[list(OWN)], shared[list(COURSE)] = tuple(OWN.values()), tuple(COURSE.values())
        gaps = np.diff(ages, prepend=-np.inf)
        self.problem = Problem(series, gaps, np.arange(count), np.ones((1, 1), bool), np.array([UNIT]), own, shared)
        self.work = workings_for(count, count)
        tabulate_steps(own[0, 0], shared[0, 0], UNIT, gaps, self.work)

    def fit(self, level, departures):
        self.work.departures[:] = departures
        return log_likelihood(self.problem, self.work, level, 0, len(departures))


@pytest.mark.parametrize("departures", [[0.1, -0.1, 0, 0.05], [0, 1.2, 0.7, 0.1], [2.5, 2.4, 0.4, 3.5]])
def test_the_sum_over_episodes_matches_every_pattern_added_up(departures):
    ages, point = np.array([57.0, 58.0, 58.1, 58.35]), dict.fromkeys(MARKER.names + SHARED.names, 0) | OWN | COURSE
    parameters = collapsed({name: np.array([[value]]) for name, value in point.items()}, ["A"], [UNIT])
    patterns = slow_twin.episode_patterns(
        parameters, parameters["markers"]["A"]["episodes"], UNIT**2, ages, settles=False
    )
    exact = logsumexp([np.log(chance) + multivariate_normal.logpdf(departures, *each) for chance, *each in patterns])
    assert Woman(ages, 0 * ages).fit(1, departures) - 2 * np.log(2 * np.pi) == pytest.approx(exact, abs=1e-5)


def test_a_rise_is_steep_gentle_or_absent_as_often_as_its_posterior_says():
    ages, values, anchor = np.array([57.0, 58.0, 59.0, 59.75, 60.0]), np.array([0.05, -0.05, 0.0, 0.15, 0.35]), 59.75
    woman, prior, log_odds = Woman(ages, values, anchor), RisePrior(-0.3, 0.6, -0.5, -0.5, 0.6, np.inf), -3.0

    def left(log_rate, log_years):
        return values - np.exp(log_rate) * np.maximum(ages - anchor + np.exp(log_years), 0)

    grid = np.mgrid[-4:4:200j, -4:2:200j].reshape(2, -1).T
    log_prior = norm.logpdf(grid[:, 0], -0.3 - 0.5 * grid[:, 1], 0.6**0.5) + norm.logpdf(grid[:, 1], -0.5, 0.6**0.5)
    fits = np.array([woman.fit(1, left(*point)) for point in grid]) + log_prior - logsumexp(log_prior)
    posterior, rising = softmax(fits), softmax([woman.fit(1, values), logsumexp(fits) + log_odds])[1]
    steep = posterior @ (grid[:, 0] > -0.7)
    assert 0.2 < steep < 0.8
    assert 0.2 < rising < 0.8

    random, rises, draws = np.random.default_rng(1), np.zeros(1, RISE), np.empty((MOVES, 3))
    rises[["on", "rate", "years"]] = 1, 1.0, 1.0
    fit = woman.fit(1, left(0.0, 0.0))
    for draw in draws:
        fit = leap_rise(random, woman.problem, woman.work, 0, len(ages), 1, 0, rises[0], prior, log_odds, fit)
        draw[:] = rises["on"][0], rises["log_rate"][0], rises["log_years"][0]
    rose = draws[draws[:, 0] > 0, 1:]
    assert len(rose) / len(draws) == pytest.approx(rising, abs=0.04)
    assert np.mean(rose[:, 0] > -0.7) == pytest.approx(steep, abs=0.04)
    assert rose.mean(axis=0) == pytest.approx(posterior @ grid, abs=0.06)
    assert woman.work.departures == pytest.approx(left(*draws[-1, 1:]) if draws[-1, 0] else values)


def test_a_step_is_noise_or_an_episode_as_often_as_its_posterior_says():
    ages, values = np.arange(55.0, 62.0), np.array([0.1, 0.02, 0.0, 0.5, 0.42, 0.55, 0.4])
    woman, baselines = Woman(ages, values), np.linspace(-1, 1.5, 500)
    fits = [[woman.fit(level, values - each) for each in baselines] for level in range(3)]
    posterior = softmax(fits + np.log(NOISE_WEIGHTS)[:, None] + norm.logpdf(baselines, 0, 0.4))

    random, baseline, level, draws = np.random.default_rng(1), 0.0, 1, np.empty((MOVES, 2))
    fit = woman.fit(level, values)
    for draw in draws:
        baseline, level, fit = leap_baseline(
            random, woman.problem, woman.work, 0, len(ages), level, baseline, 0.4**2, fit
        )
        draw[:] = baseline, level
    assert np.bincount(draws[:, 1].astype(int)) / MOVES == pytest.approx(posterior.sum(axis=1), abs=0.03)
    assert draws[:, 0].mean() == pytest.approx(posterior.sum(axis=0) @ baselines, abs=0.02)
