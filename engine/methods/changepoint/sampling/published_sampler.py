"""The sampler of the published model. Healthy women enter as sums by number of visits, so they cost nothing each."""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.changepoint.sampling.draws import (
    BEST_STEP,
    Random,
    accepts,
    draw_censored,
    draw_mean,
    draw_variance,
    log_beta,
    log_inverse_gamma,
    log_normal,
    logistic,
    nudged_share,
)
from engine.methods.changepoint.sampling.field import INFORMATION_OF_A_RISE, log_field, tally
from engine.methods.changepoint.sampling.published_rises import (
    RisePrior,
    gained,
    refresh_rises,
    update_rises,
    visits_of,
)
from engine.methods.changepoint.sampling.series import Series
from engine.methods.compiled import TINY, inline_kernel, kernel, record

MARKER = record("mu_theta sigma2_theta sigma2 mu_gamma sigma2_gamma mu_u sigma2_u")
SHARED = record("mu_I eta_I")
# Of the women with one number of visits: their means' sum and squares, and the squares about those means.
GROUP = record("women total squares scatter")
ONSET_ATTEMPTS, FIELD_ATTEMPTS = 6, 4  # Metropolis steps in an iteration, shared between two parameters
MEAN_INFORMATION, VARIANCE_INFORMATION = 0.5, 0.2  # roughly, in one onset. The cuts make them less than a normal's


class Problem(NamedTuple):
    followed: Series  # the cases, then any healthy women with a censored result. It is the chain's own
    healthy: Array  # GROUP, by marker and number of visits
    priors: Array  # MARKER, shaped (marker, 2)
    shared_priors: Array
    longest: float
    learn_onset: bool
    is_censored: bool  # some result is


class State(NamedTuple):
    markers: Array
    shared: Array
    rises: Array


def healthy_groups(series: Series, first: int) -> Array:
    """Of the women from `first` on."""
    groups = np.zeros((len(series.starts), np.diff(series.starts).max() + 1), GROUP)
    for marker, table in enumerate(groups):
        rows, woman = series.of(marker)
        visits = np.diff(series.starts[marker])
        means = np.bincount(woman, series.value[rows], series.women) / np.maximum(visits, 1)
        scatter = np.bincount(woman, (series.value[rows] - means[woman]) ** 2, series.women)
        for name, values in (("women", visits > 0), ("total", means), ("squares", means**2), ("scatter", scatter)):
            table[name] = np.bincount(visits[first:], values[first:], len(table))
    return groups


@inline_kernel
def _added(series: Series, rises: Array, woman: int, visit: int) -> float:
    return gained(series, rises[woman], woman, visit) if woman < len(rises) else 0.0


@kernel
def _redraw_censored(random: Random, series: Series, marker: int, rises: Array, own: Any) -> None:
    """Each such woman's baseline is drawn for the purpose, and then forgotten."""
    for woman in range(series.starts.shape[1] - 1):
        start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
        baseline = np.nan
        for visit in range(start, stop):
            if not series.limits[visit].side:
                continue
            if math.isnan(baseline):
                total = 0.0
                for each in range(start, stop):
                    total += series.value[each] - _added(series, rises, woman, each)
                baseline = draw_mean(
                    random, own.mu_theta, own.sigma2_theta, total / own.sigma2, (stop - start) / own.sigma2
                )
            mean = baseline + _added(series, rises, woman, visit)
            series.value[visit] = draw_censored(random, mean, own.sigma2, series.limits[visit])


@kernel
def _add_followed(series: Series, marker: int, rises: Array, groups: Array) -> None:
    """With her rise taken off, a case is one more healthy woman."""
    for woman in range(series.starts.shape[1] - 1):
        count = series.starts[marker, woman + 1] - series.starts[marker, woman]
        if count:
            total = squares = rate = onset = 0.0
            if woman < len(rises):  # a product in place of a test, which the processor could not guess
                rate, onset = rises[woman].on * rises[woman].rate, series.anchor[woman] - rises[woman].years
            for visit in visits_of(series, marker, woman):
                value = series.value[visit] - rate * max(series.age[visit] - onset, 0.0)
                total, squares = total + value, squares + value * value
            group, mean = groups[count], total / count
            group.women += 1
            group.total += mean
            group.squares += mean * mean
            group.scatter += squares - total * mean


@kernel
def _update_healthy(random: Random, groups: Array, state: Any, first: Any, second: Any) -> None:
    weighted = precision = 0.0
    for visits in range(1, len(groups)):
        each = 1 / (state.sigma2_theta + state.sigma2 / visits)
        weighted, precision = weighted + each * groups[visits].total, precision + each * groups[visits].women
    centre = state.mu_theta = draw_mean(random, first.mu_theta, second.mu_theta, weighted, precision)

    # The variances need only sums of squares of the baselines, and those can be drawn without the baselines.
    between = within = women = results = 0.0
    for visits in range(1, len(groups)):
        group = groups[visits]
        if group.women:
            trust = state.sigma2_theta / (state.sigma2_theta + state.sigma2 / visits)
            doubt = math.sqrt(trust * state.sigma2 / visits)
            reach = math.sqrt(max(group.squares + centre * (group.women * centre - 2 * group.total), 0.0))
            along = doubt * random.standard_normal()
            across = 2 * doubt * doubt * random.standard_gamma((group.women - 1) / 2) if group.women > 1 else 0.0
            between += (trust * reach + along) ** 2 + across
            within += group.scatter + visits * (((1 - trust) * reach - along) ** 2 + across)
            women, results = women + group.women, results + visits * group.women
    state.sigma2_theta = draw_variance(random, first.sigma2_theta, second.sigma2_theta, between, women)
    state.sigma2 = draw_variance(random, first.sigma2, second.sigma2, within, results)


@kernel
def _update_rate_prior(random: Random, rises: Array, state: Any, first: Any, second: Any) -> None:
    """Gibbs draws of one marker's mu_gamma and sigma2_gamma."""
    count = total = squares = 0.0
    for case in range(len(rises)):
        if rises[case].on:
            count, total, squares = count + 1, total + rises[case].log_rate, squares + rises[case].log_rate ** 2
    mean = draw_mean(random, first.mu_gamma, second.mu_gamma, total / state.sigma2_gamma, count / state.sigma2_gamma)
    squares += mean * (count * mean - 2 * total)
    state.mu_gamma = mean
    state.sigma2_gamma = draw_variance(random, first.sigma2_gamma, second.sigma2_gamma, squares, count)


@kernel
def _log_mass(mean: float, variance: float, longest: float) -> float:
    """ln of the share of a normal distribution between 0 and `longest`."""
    width = math.sqrt(2 * variance)
    return math.log(max(0.5 * (math.erf((longest - mean) / width) + math.erf(mean / width)), TINY))


@kernel
def _update_onset_prior(random: Random, rises: Array, state: Any, first: Any, second: Any, longest: float) -> None:
    count = total = squares = 0.0
    for case in range(len(rises)):
        if rises[case].on:
            count, total, squares = count + 1, total + rises[case].years, squares + rises[case].years ** 2
    mean, variance, current = state.mu_u, state.sigma2_u, -np.inf
    for attempt in range(1 + ONSET_ATTEMPTS):  # the first only scores where the chain stands
        if attempt % 2:
            mean += (
                BEST_STEP * random.standard_normal() / math.sqrt(1 / second.mu_u + MEAN_INFORMATION * count / variance)
            )
        elif attempt:
            variance *= math.exp(
                BEST_STEP * random.standard_normal() / math.sqrt(1 + first.sigma2_u + VARIANCE_INFORMATION * count)
            )
        fit = -0.5 * (squares + mean * (count * mean - 2 * total)) / variance
        fit -= count * (0.5 * math.log(variance) + _log_mass(mean, variance, longest))
        fit += log_normal(mean, first.mu_u, second.mu_u) + log_inverse_gamma(variance, first.sigma2_u, second.sigma2_u)
        if accepts(random, fit - current):
            state.mu_u, state.sigma2_u, current = mean, variance, fit
        mean, variance = state.mu_u, state.sigma2_u


@kernel
def _update_field(random: Random, rises: Array, shared: Any, first: Any, second: Any, scratch: Floats) -> None:
    markers, cases = rises.shape
    counts, ways, log_odds = scratch[0], scratch[1], scratch[2, :markers]
    tally(rises, counts)
    mu, eta, current = shared.mu_I, shared.eta_I, -np.inf
    for attempt in range(1 + FIELD_ATTEMPTS):
        if attempt % 2:
            mu += (
                BEST_STEP
                * random.standard_normal()
                / math.sqrt(INFORMATION_OF_A_RISE * (cases * markers + first.mu_I + second.mu_I))
            )
        elif attempt:
            eta = nudged_share(random, eta, BEST_STEP / math.sqrt(1 + first.eta_I))
        log_odds[:] = mu
        fit = log_field(counts, cases, log_odds, eta, ways)
        fit += log_beta(logistic(mu), first.mu_I, second.mu_I) + log_beta(eta, first.eta_I, second.eta_I)
        if accepts(random, fit - current):
            shared.mu_I, shared.eta_I, current = mu, eta, fit
        mu, eta = shared.mu_I, shared.eta_I


@kernel
def advance(random: Random, problem: Problem, state: State, marker_draws: Array, shared_draws: Array) -> None:
    """One iteration for each row of the draws."""
    series, rises, shared = problem.followed, state.rises, state.shared[0]
    groups, scratch = problem.healthy[0].copy(), np.empty((3, len(rises) + 1))
    for iteration in range(len(marker_draws)):
        for marker in range(len(rises)):
            own, first, second = state.markers[marker], problem.priors[marker, 0], problem.priors[marker, 1]
            prior = RisePrior(own.mu_gamma, own.sigma2_gamma, own.mu_u, own.sigma2_u, problem.longest)
            alone = shared.mu_I - _log_mass(own.mu_u, own.sigma2_u, problem.longest)
            refresh_rises(series, marker, rises[marker], own)
            update_rises(random, series, marker, rises, own, prior, alone, shared.eta_I)
            _update_rate_prior(random, rises[marker], own, first, second)
            if problem.learn_onset:
                _update_onset_prior(random, rises[marker], own, first, second, problem.longest)
            if problem.is_censored:
                _redraw_censored(random, series, marker, rises[marker], own)
            for visits in range(len(groups)):
                groups[visits] = problem.healthy[marker, visits]
            _add_followed(series, marker, rises[marker], groups)
            _update_healthy(random, groups, own, first, second)
            marker_draws[iteration, marker] = own
        _update_field(random, rises, shared, problem.shared_priors[0, 0], problem.shared_priors[0, 1], scratch)
        shared_draws[iteration] = shared
