"""The default model's parameters, given everything that is each woman's own."""

import math
from typing import Any

import numpy as np

from engine.columns import Array, Floats
from engine.methods.changepoint.fitting.default_state import SHARED_SHARE, Problem, State, Sums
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
def noise_variance(own: Any, level: int, premenopausal: int) -> float:
    return float(own.sigma2 * math.exp((level - 1) * own.log_noise_ratio + premenopausal * own.log_pre_noise))


@allocating_kernel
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
            gram[later] -= factor * gram[term]
            moments[later] -= factor * moments[term]
    line = np.zeros(4)
    for term in range(3, -1, -1):
        rest = moments[term] - (gram[term] * line).sum()
        line[term] = rest / gram[term, term] + random.standard_normal() / math.sqrt(gram[term, term])
    own.mu_theta, own.slope, own.pre_shift, own.pre_slope = line[0], line[1], line[2], line[3]


@kernel
def _log_variances(own: Any, first: Any, second: Any, sums: Sums, marker: int) -> float:
    """ln posterior of one marker's variances."""
    fit = log_inverse_gamma(own.sigma2, first.sigma2, second.sigma2)
    fit += log_normal(own.log_noise_ratio, first.log_noise_ratio, second.log_noise_ratio)
    fit += log_normal(own.log_pre_noise, first.log_pre_noise, second.log_pre_noise)
    fit += log_inverse_gamma(own.small_variance, first.small_variance, second.small_variance)
    fit += log_inverse_gamma(own.large_variance, first.large_variance, second.large_variance)
    means, variances = (own.small_height, own.large_height), (own.small_variance, own.large_variance, 0.0)
    for kind in range(KINDS + 1):
        for level in range(3):
            for premenopausal in range(2):
                if sums.counts[marker, level, premenopausal, kind]:
                    variance = noise_variance(own, level, premenopausal) + (1 - SHARED_SHARE) * variances[kind]
                    fit -= 0.5 * sums.counts[marker, level, premenopausal, kind] * math.log(variance)
                    fit -= 0.5 * sums.squares[marker, level, premenopausal, kind] / variance
        if kind < KINDS:
            count, total, squares = sums.heights[marker, kind]
            variance = SHARED_SHARE * variances[kind]
            fit -= 0.5 * (
                count * math.log(variance) + (squares + means[kind] * (count * means[kind] - 2 * total)) / variance
            )
    return float(fit)


@allocating_kernel
def update_variances(random: Random, problem: Problem, state: State, sums: Sums, marker: int) -> None:
    own, first, second = state.markers[marker], problem.priors[marker, 0], problem.priors[marker, 1]
    counts, heights = sums.counts[marker], sums.heights[marker]
    small, large = heights[0, 0], heights[1, 0]
    chances = counts[:, :, KINDS].sum() + small + large  # visits at which an episode could have begun
    own.large_rate = min(max(random.beta(first.large_rate + large, second.large_rate + chances - large), 1e-9), 0.999)
    own.small_rate = min(
        max(random.beta(first.small_rate + small, second.small_rate + chances - large - small), 1e-9), 0.999
    )
    precision = 1 / (SHARED_SHARE * own.small_variance)
    own.small_height = draw_mean(
        random, first.small_height, second.small_height, heights[0, 1] * precision, small * precision
    )
    precision = 1 / (SHARED_SHARE * own.large_variance)
    own.large_height = draw_mean(
        random, first.large_height, second.large_height, heights[1, 1] * precision, large * precision
    )

    information = (
        first.sigma2 + counts.sum() / 2,
        1 / second.log_noise_ratio + counts.sum() / 6,
        1 / second.log_pre_noise + counts[:, 1].sum() / 2,
        first.small_variance + small,
        first.large_variance + large,
    )
    trial = state.markers[marker : marker + 1].copy()
    current = _log_variances(own, first, second, sums, marker)
    for attempt in range(5 * ATTEMPTS):
        trial[0] = own
        moved, step = trial[0], 2.4 * random.standard_normal() / math.sqrt(1 + information[attempt % 5])
        moved.sigma2 *= math.exp(step * (attempt % 5 == 0))
        moved.log_noise_ratio += step * (attempt % 5 == 1)
        moved.log_pre_noise += step * (attempt % 5 == 2)
        moved.small_variance *= math.exp(step * (attempt % 5 == 3))
        moved.large_variance *= math.exp(step * (attempt % 5 == 4))
        fit = _log_variances(moved, first, second, sums, marker)
        if accepts(random, fit - current):
            state.markers[marker], current = moved, fit


@allocating_kernel
def update_course(random: Random, problem: Problem, state: State, gaps: Floats) -> None:
    """How long episodes last, pooled over the markers."""
    first, second = problem.shared_priors[0, 0], problem.shared_priors[0, 1]
    trial, current = state.shared.copy(), -np.inf
    moved = trial[0]
    for attempt in range(2 * ATTEMPTS + 1):  # the first only scores where the chain stands
        if attempt % 2:
            moved.lasting = nudged_share(random, moved.lasting, 2.4 / math.sqrt(1 + first.lasting + len(gaps) / 20))
        elif attempt:
            moved.log_episode_years += (
                2.4 * random.standard_normal() / math.sqrt(1 / second.log_episode_years + len(gaps) / 6)
            )
        fit = log_beta(moved.lasting, first.lasting, second.lasting)
        fit += log_normal(moved.log_episode_years, first.log_episode_years, second.log_episode_years)
        pace = math.exp(-moved.log_episode_years)
        for gap in gaps:
            lasts = chance_of_lasting(moved.lasting, pace, abs(gap))
            fit += math.log(lasts if gap > 0 else 1 - lasts)
        if accepts(random, fit - current):
            state.shared[0], current = moved, fit
        trial[0] = state.shared[0]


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
