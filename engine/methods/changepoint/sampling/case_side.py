"""The default model's rises and their parameters, given each case's episodes."""

import math
from typing import Any

import numpy as np

from engine.core.columns import Array
from engine.methods.changepoint.sampling.default_state import Problem, State, rise_prior
from engine.methods.changepoint.sampling.draws import BEST_STEP, Random, accepts, draw_mean, draw_variance, log_normal
from engine.methods.changepoint.sampling.rises import (
    INFORMATION_OF_A_RISE,
    log_field,
    others_rising,
    refresh,
    tally,
    update_rise,
)
from engine.methods.compiled import kernel

ATTEMPTS = 2  # for each term of the field, in a sweep
# Cases are few and their parameters mix slowly, so they get several sweeps for each one over all women.
FEWEST_SWEEPS, MOST_SWEEPS = 2, 10
WOMEN_A_SWEEP = 2  # one more sweep for each that many women to a case


@kernel
def _update_rate_line(random: Random, rises: Array, own: Any, first: Any, second: Any) -> None:
    """The regression of one marker's ln rates on the ln years since their onsets."""
    count = years = rates = years_squared = products = rates_squared = 0.0
    for case in range(len(rises)):
        if rises[case].on:
            x, y = rises[case].log_years, rises[case].log_rate
            count, years, rates = count + 1, years + x, rates + y
            years_squared, products, rates_squared = years_squared + x * x, products + x * y, rates_squared + y * y
    # The slope is drawn with the intercept integrated out.
    noise = own.sigma2_gamma
    shrink = 1 / (count + noise / second.mu_gamma)
    pull = products - years * first.mu_gamma - shrink * years * (rates - count * first.mu_gamma)
    information = years_squared - shrink * years * years
    slope = draw_mean(random, first.rate_by_years, second.rate_by_years, pull / noise, information / noise)
    mean = draw_mean(random, first.mu_gamma, second.mu_gamma, (rates - slope * years) / noise, count / noise)
    squares = rates_squared + slope * (slope * years_squared - 2 * products)
    squares += mean * (count * mean - 2 * (rates - slope * years))
    own.rate_by_years, own.mu_gamma = slope, mean
    own.sigma2_gamma = draw_variance(random, first.sigma2_gamma, second.sigma2_gamma, squares, count)


@kernel
def _update_onset_prior(random: Random, rises: Array, shared: Any, first: Any, second: Any) -> None:
    count = total = squares = 0.0
    for rise in rises.flat:
        if rise.on:
            count, total, squares = count + 1, total + rise.log_years, squares + rise.log_years**2
    precision = 1 / shared.sigma2_log_u
    mean = shared.mu_log_u = draw_mean(random, first.mu_log_u, second.mu_log_u, total * precision, count * precision)
    squares += mean * (count * mean - 2 * total)
    shared.sigma2_log_u = draw_variance(random, first.sigma2_log_u, second.sigma2_log_u, squares, count)


@kernel
def _update_field(random: Random, problem: Problem, state: State) -> None:
    """Each marker's odds of rising, and their coupling."""
    markers, cases = state.rises.shape
    counts, ways, terms = np.empty(markers + 1), np.empty(markers + 1), np.empty(markers + 1)
    means, variances = np.empty(markers + 1), np.empty(markers + 1)
    tally(state.rises, counts)
    for marker in range(markers):
        terms[marker] = state.markers[marker].mu_I
        means[marker], variances[marker] = problem.priors[marker, 0].mu_I, problem.priors[marker, 1].mu_I
    terms[-1], means[-1], variances[-1] = (
        state.shared[0].eta_I,
        problem.shared_priors[0, 0].eta_I,
        problem.shared_priors[0, 1].eta_I,
    )
    current = log_field(counts, cases, terms[:-1], terms[-1], ways)
    for attempt in range(ATTEMPTS * (markers + 1)):
        term = attempt % (markers + 1)
        old = terms[term]
        terms[term] += (
            BEST_STEP
            * random.standard_normal()
            / math.sqrt(1 / variances[term] + INFORMATION_OF_A_RISE * cases * (markers > 1 or term == 0))
        )
        fit = log_field(counts, cases, terms[:-1], terms[-1], ways)
        prior = log_normal(terms[term], means[term], variances[term]) - log_normal(old, means[term], variances[term])
        if accepts(random, fit - current + prior):
            current = fit
        else:
            terms[term] = old
    for marker in range(markers):
        state.markers[marker].mu_I = terms[marker]
    state.shared[0].eta_I = terms[-1]


@kernel
def update_cases(random: Random, problem: Problem, state: State) -> None:
    series, rises, shared = problem.series, state.rises, state.shared[0]
    markers, cases = rises.shape
    for sweep in range(min(FEWEST_SWEEPS + state.levels.shape[1] // (WOMEN_A_SWEEP * cases), MOST_SWEEPS)):
        for marker in range(markers):
            own = state.markers[marker]
            prior = rise_prior(own, shared)
            for case in range(cases):
                if sweep == 0:
                    refresh(series, state.data, marker, case, rises[marker, case], own.sigma2_theta)
                log_odds = own.mu_I + shared.eta_I * others_rising(rises, marker, case)
                update_rise(random, series, state.data, marker, case, rises[marker, case], prior, log_odds)
            _update_rate_line(random, rises[marker], own, problem.priors[marker, 0], problem.priors[marker, 1])
        _update_onset_prior(random, rises, shared, problem.shared_priors[0, 0], problem.shared_priors[0, 1])
        _update_field(random, problem, state)
