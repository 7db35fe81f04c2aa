"""The default model's parameters, given everything that is each woman's own."""

import math
from typing import Any

import numpy as np

from engine.columns import Array, Floats
from engine.methods.changepoint.fitting.default_state import EPISODE_SDS, SHARED_SHARE, Problem, State, Sums
from engine.methods.changepoint.fitting.draws import (
    Random,
    accepts,
    draw_mean,
    draw_variance,
    log_beta,
    log_inverse_gamma,
    log_normal,
    nudged_share,
)
from engine.methods.changepoint.fitting.episodes import KINDS, chance_of_lasting
from engine.methods.changepoint.fitting.rises import log_field, tally
from engine.methods.compiled import allocating_kernel, kernel

ATTEMPTS = 4  # these moves cost nothing beside a pass over the women


@kernel
def result_variance(own: Any, unit: float, level: int, premenopausal: int, kind: int) -> float:
    """About her baseline and, in an episode, its shared height."""
    noise = own.sigma2 * math.exp((level - 1) * own.log_noise_ratio + premenopausal * own.log_pre_noise)
    return float(noise + ((1 - SHARED_SHARE) * (unit * EPISODE_SDS[kind]) ** 2 if kind < KINDS else 0.0))


@kernel
def update_line(random: Random, own: Any, first: Any, second: Any, gram: Floats, moments: Floats) -> None:
    """The healthy mean's four coefficients, from their normal equations."""
    means = (first.mu_theta, first.slope, first.pre_shift, first.pre_slope)
    variances = (second.mu_theta, second.slope, second.pre_shift, second.pre_slope)
    for term in range(4):
        gram[term, term] += 1 / variances[term]
        moments[term] += means[term] / variances[term]
    # Gaussian elimination integrates each term out of those after it; then they are drawn from the last back.
    for term in range(4):
        for later in range(term + 1, 4):
            factor = gram[later, term] / gram[term, term]
            for column in range(4):
                gram[later, column] -= factor * gram[term, column]
            moments[later] -= factor * moments[term]
    line = moments
    for term in range(3, -1, -1):
        for later in range(term + 1, 4):
            line[term] -= gram[term, later] * line[later]
        line[term] = line[term] / gram[term, term] + random.standard_normal() / math.sqrt(gram[term, term])
    own.mu_theta, own.slope, own.pre_shift, own.pre_slope = line[0], line[1], line[2], line[3]


@kernel
def _log_noise_posterior(own: Any, problem: Problem, sums: Sums, marker: int) -> float:
    first, second = problem.priors[marker, 0], problem.priors[marker, 1]
    fit = log_inverse_gamma(own.sigma2, first.sigma2, second.sigma2)
    fit += log_normal(own.log_noise_ratio, first.log_noise_ratio, second.log_noise_ratio)
    fit += log_normal(own.log_pre_noise, first.log_pre_noise, second.log_pre_noise)
    for level in range(3):
        for premenopausal in range(2):
            for kind in range(KINDS + 1):
                count = sums.counts[marker, level, premenopausal, kind]
                if count:
                    variance = result_variance(own, problem.units[marker], level, premenopausal, kind)
                    fit -= 0.5 * (
                        count * math.log(variance) + sums.squares[marker, level, premenopausal, kind] / variance
                    )
    return float(fit)


@kernel
def _total(counts: Floats) -> float:
    total = 0.0
    for count in counts.flat:
        total += count
    return total


@kernel
def update_noise(random: Random, problem: Problem, state: State, sums: Sums, marker: int) -> None:
    own, first, second = state.markers[marker], problem.priors[marker, 0], problem.priors[marker, 1]
    results, premenopausal = _total(sums.counts[marker]), _total(sums.counts[marker, :, 1])
    information = (
        1 + first.sigma2 + results / 2,
        1 / second.log_noise_ratio + results / 6,
        1 / second.log_pre_noise + premenopausal / 2,
    )
    current = _log_noise_posterior(own, problem, sums, marker)
    for attempt in range(3 * ATTEMPTS):
        before = (own.sigma2, own.log_noise_ratio, own.log_pre_noise)
        step = 2.4 * random.standard_normal() / math.sqrt(information[attempt % 3])
        own.sigma2 *= math.exp(step * (attempt % 3 == 0))
        own.log_noise_ratio += step * (attempt % 3 == 1)
        own.log_pre_noise += step * (attempt % 3 == 2)
        fit = _log_noise_posterior(own, problem, sums, marker)
        if accepts(random, fit - current):
            current = fit
        else:
            own.sigma2, own.log_noise_ratio, own.log_pre_noise = before


@kernel
def _draw_rate(random: Random, alpha: float, beta: float, begun: float, passed: float) -> float:
    return min(max(random.beta(alpha + begun, beta + passed), 1e-12), 0.999)


@kernel
def update_rates(random: Random, problem: Problem, state: State, sums: Sums, marker: int) -> None:
    own, first, second = state.markers[marker], problem.priors[marker, 0], problem.priors[marker, 1]
    none, (small, large, huge) = _total(sums.counts[marker, :, :, KINDS]), sums.begun[marker]
    own.small_rate = _draw_rate(random, first.small_rate, second.small_rate, small, none)
    own.large_rate = _draw_rate(random, first.large_rate, second.large_rate, large, none + small)
    own.huge_rate = _draw_rate(random, first.huge_rate, second.huge_rate, huge, none + small + large)


@kernel
def update_course(random: Random, problem: Problem, state: State, gaps: Floats) -> None:
    """How long episodes last, pooled over the markers."""
    first, second = problem.shared_priors[0, 0], problem.shared_priors[0, 1]
    shared, current = state.shared[0], -np.inf
    for attempt in range(2 * ATTEMPTS + 1):  # the first only scores where the chain stands
        lasting, log_years = shared.lasting, shared.log_episode_years
        if attempt % 2:
            lasting = nudged_share(random, lasting, 2.4 / math.sqrt(1 + first.lasting + len(gaps) / 20))
        elif attempt:
            log_years += 2.4 * random.standard_normal() / math.sqrt(1 / second.log_episode_years + len(gaps) / 6)
        fit = log_beta(lasting, first.lasting, second.lasting)
        fit += log_normal(log_years, first.log_episode_years, second.log_episode_years)
        pace = math.exp(-log_years)
        for gap in gaps:
            lasts = chance_of_lasting(lasting, pace, abs(gap))
            fit += math.log(lasts if gap > 0 else 1 - lasts)
        if accepts(random, fit - current):
            shared.lasting, shared.log_episode_years, current = lasting, log_years, fit


@kernel
def update_onset_prior(random: Random, rises: Array, shared: Any, first: Any, second: Any) -> None:
    count = total = squares = 0.0
    for rise in rises.flat:
        if rise.on:
            count, total, squares = count + 1, total + rise.log_years, squares + rise.log_years**2
    precision = 1 / shared.sigma2_log_u
    mean = shared.mu_log_u = draw_mean(random, first.mu_log_u, second.mu_log_u, total * precision, count * precision)
    squares += mean * (count * mean - 2 * total)
    shared.sigma2_log_u = draw_variance(random, first.sigma2_log_u, second.sigma2_log_u, squares, count)


@allocating_kernel
def update_field(random: Random, problem: Problem, state: State) -> None:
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
            2.4 * random.standard_normal() / math.sqrt(1 / variances[term] + 0.15 * cases * (markers > 1 or term == 0))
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
