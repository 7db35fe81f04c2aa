"""The sampler of the default model: each woman's noise level, episodes, rise and baseline, then the parameters."""

import math
from typing import Any

import numpy as np

from engine.columns import Array
from engine.methods.changepoint.accounts import NO_EPISODE
from engine.methods.changepoint.fitting.default_state import (
    EPISODE_HEIGHTS,
    EPISODE_SDS,
    NOISE_WEIGHTS,
    PREMENOPAUSAL_AGE,
    REFERENCE_AGE,
    SHARED_SHARE,
    Problem,
    State,
    Sums,
)
from engine.methods.changepoint.fitting.default_updates import (
    result_variance,
    update_course,
    update_field,
    update_line,
    update_noise,
    update_onset_prior,
    update_rates,
)
from engine.methods.changepoint.fitting.draws import Random, draw_variance
from engine.methods.changepoint.fitting.episodes import KINDS, Workings, chance_of_lasting, draw_episodes
from engine.methods.changepoint.fitting.leaps import leap_baseline, leap_rise
from engine.methods.changepoint.fitting.rises import (
    RisePrior,
    Weighted,
    gained,
    others_rising,
    refresh,
    update_rate_prior,
    update_rise,
)
from engine.methods.changepoint.fitting.series import Series
from engine.methods.compiled import allocating_kernel, kernel

LINE_TURN = 4  # the healthy mean mixes at once, so it is drawn once in this many iterations
QUIET_TURN = 12  # outside her window, a woman's episodes are drawn once in this many iterations
LEVEL_TURN = 3  # and the noise level of a woman who has no window
LEAP_TURN = 4
STEEP = 15  # times the usual noise
HEAD_START = 25  # iterations in which rises form, before episodes can take their place
MOST_CASE_SWEEPS = 7


@kernel
def _healthy_mean(own: Any, series: Series, visit: int) -> float:
    mean = own.mu_theta + own.slope * (series.age[visit] - REFERENCE_AGE)
    if series.premenopausal[visit]:
        mean += own.pre_shift + own.pre_slope * (series.age[visit] - PREMENOPAUSAL_AGE)
    return float(mean)


@kernel
def _rise_prior(own: Any, shared: Any) -> RisePrior:
    return RisePrior(own.mu_gamma, own.sigma2_gamma, shared.mu_log_u, shared.sigma2_log_u, np.inf)


@kernel
def _describe(own: Any, unit: float, work: Workings) -> None:
    """Fill in a marker's kinds of episode, and a result's precision by noise level, menopause and kind."""
    rates, left = (own.small_rate, own.large_rate, own.huge_rate), 1.0
    for index in range(KINDS - 1, -1, -1):
        kind = work.kinds[index]
        kind.chance, kind.height = left * rates[index], unit * EPISODE_HEIGHTS[index]
        kind.shared = SHARED_SHARE * (unit * EPISODE_SDS[index]) ** 2
        left -= kind.chance
    for kind in range(KINDS + 1):
        for level in range(3):
            for premenopausal in range(2):
                each = work.noise[level, premenopausal, kind]
                each.precision = 1 / result_variance(own, unit, level, premenopausal, kind)
                each.root, each.log = math.sqrt(each.precision), math.log(each.precision)


@kernel
def _draw_level(random: Random, work: Workings, visits: Array, baseline_variance: float) -> int:
    """Her noise level, with her baseline integrated out. Most results are plain, and enter only through sums."""
    count = total = squares = 0.0
    for visit in range(len(visits)):
        step = work.steps[visit]
        if visits[visit].kind == NO_EPISODE and not step.premenopausal:
            count, total, squares = count + 1, total + step.residual, squares + step.residual**2
    top, whole, drawn = -np.inf, 0.0, 1
    for level in (1, 0, 2):
        each = work.noise[level, 0, NO_EPISODE]
        precision, pull, fit = (
            count * each.precision,
            total * each.precision,
            count * each.log - squares * each.precision,
        )
        for visit in range(len(visits) if count < len(visits) else 0):
            step = work.steps[visit]
            if visits[visit].kind != NO_EPISODE or step.premenopausal:
                each, off = (
                    work.noise[level, step.premenopausal, visits[visit].kind],
                    step.residual - visits[visit].height,
                )
                precision, pull = precision + each.precision, pull + each.precision * off
                fit += each.log - each.precision * off * off
        shrink = 1 / (1 + baseline_variance * precision)
        fit, weight = 0.5 * (fit + baseline_variance * shrink * pull * pull), NOISE_WEIGHTS[level] * math.sqrt(shrink)
        if level == 1:
            top, whole = fit, weight
            continue
        weight *= math.exp(min(fit - top, 600.0))
        whole += weight
        drawn = level if random.random() * whole < weight else drawn
    return drawn


@kernel
def _update_episodes(
    random: Random, problem: Problem, state: State, marker: int, woman: int, work: Workings, pace: float
) -> None:
    """Within her window or, now and then, over her whole series. Only her results and the clock decide which."""
    series, own, turn = problem.series, state.markers[marker], state.clock[0] + woman
    start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
    visits, (first, end), is_case = state.visits[start:stop], problem.windows[marker, woman], woman < len(series.anchor)
    leaps = first < end and turn % (LEAP_TURN if end - first >= min(5, len(visits)) else QUIET_TURN) == 0
    is_steep = is_case and first < end and series.value[stop - 1] - series.value[start] > STEEP * problem.units[marker]
    if leaps or is_steep or turn % QUIET_TURN == 0:
        first, end = 0, len(visits)
    if first >= end or visits[first].goes_on or (end < len(visits) and visits[end].goes_on):
        return
    if is_case and state.clock[0] < HEAD_START:
        return

    baseline, level = state.baselines[marker, woman], state.levels[marker, woman]
    for visit in range(first, end):
        work.steps[visit].residual -= baseline
        work.steps[visit + 1].lasts = 0.0
        if visit + 1 < len(visits):
            gap = series.age[start + visit + 1] - series.age[start + visit]
            work.steps[visit + 1].lasts = chance_of_lasting(state.shared[0].lasting, pace, gap)
    if leaps:
        baseline, level = leap_baseline(random, work, level, end, baseline, own.sigma2_theta)
    if is_case and (is_steep or leaps) and state.rises[marker, woman].on:
        prior = _rise_prior(own, state.shared[0])
        leap_rise(random, work, level, series, marker, woman, state.rises[marker, woman], prior, problem.units[marker])
    draw_episodes(random, work, level, visits, first, end)
    for visit in range(first, end):
        work.steps[visit].residual += baseline


@kernel
def _weigh(series: Series, state: State, marker: int, woman: int, work: Workings, data: Weighted) -> None:
    noise = work.noise[state.levels[marker, woman]]
    for visit in range(series.starts[marker, woman], series.starts[marker, woman + 1]):
        data.precision[visit] = noise[int(series.premenopausal[visit]), state.visits[visit].kind].precision


@kernel
def _update_women(random: Random, problem: Problem, state: State, marker: int, work: Workings, data: Weighted) -> None:
    """Each woman's episodes and noise level. Afterwards a residual is her baseline, rise and noise."""
    series, own, shared = problem.series, state.markers[marker], state.shared[0]
    _describe(own, problem.units[marker], work)
    pace = math.exp(-shared.log_episode_years)
    for woman in range(state.levels.shape[1]):
        start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
        first, end = problem.windows[marker, woman]
        if first >= end and woman >= len(series.anchor) and state.clock[0] and (state.clock[0] + woman) % LEVEL_TURN:
            _weigh(series, state, marker, woman, work, data)
            continue
        visits = state.visits[start:stop]
        for visit in range(start, stop):
            step = work.steps[visit - start]
            data.residual[visit] = series.value[visit] - _healthy_mean(own, series, visit)
            step.residual, step.premenopausal = data.residual[visit], series.premenopausal[visit]
        for visit in range(start, stop if woman < len(series.anchor) else start):
            work.steps[visit - start].residual -= gained(series, state.rises[marker, woman], woman, visit)

        _update_episodes(random, problem, state, marker, woman, work, pace)
        state.levels[marker, woman] = _draw_level(random, work, visits, own.sigma2_theta)
        for visit in range(start, stop):
            data.residual[visit] -= state.visits[visit].height
        _weigh(series, state, marker, woman, work, data)


@kernel
def _update_cases(random: Random, problem: Problem, state: State, data: Weighted) -> None:
    """Cases are few and their parameters mix slowly, so they get several sweeps for each one over all women."""
    series, rises, shared = problem.series, state.rises, state.shared[0]
    markers, cases = rises.shape
    for sweep in range(min(2 + state.levels.shape[1] // (2 * cases), MOST_CASE_SWEEPS)):
        for marker in range(markers):
            own = state.markers[marker]
            prior = _rise_prior(own, shared)
            for case in range(cases):
                if sweep == 0:
                    refresh(series, data, marker, case, rises[marker, case], own.sigma2_theta)
                log_odds = own.mu_I + shared.eta_I * others_rising(rises, marker, case)
                update_rise(random, series, data, marker, case, rises[marker, case], prior, log_odds)
            update_rate_prior(random, rises[marker], own, problem.priors[marker, 0], problem.priors[marker, 1])
        update_onset_prior(random, rises, shared, problem.shared_priors[0, 0], problem.shared_priors[0, 1])
        update_field(random, problem, state)


@kernel
def _update_line(random: Random, problem: Problem, state: State, marker: int, data: Weighted, work: Workings) -> None:
    """Generalised least squares, with the baselines integrated out."""
    series, own = problem.series, state.markers[marker]
    gram, moments, hers = work.normal[:4], work.normal[4], work.normal[5]
    work.normal.fill(0.0)
    for woman in range(state.levels.shape[1]):
        start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
        hers[0] = hers[1] = hers[2] = hers[3] = total = 0.0
        terms = 2  # until a result before the menopause needs the other two
        for visit in range(start, stop):
            value = data.residual[visit] + _healthy_mean(own, series, visit)
            data.residual[visit], weight, before = value, data.precision[visit], 1.0 * series.premenopausal[visit]
            x = (1.0, series.age[visit] - REFERENCE_AGE, before, before * (series.age[visit] - PREMENOPAUSAL_AGE))
            total, terms = total + weight * value, 4 if before else terms
            for term in range(terms):
                hers[term] += weight * x[term]
                moments[term] += weight * x[term] * value
                for other in range(terms):
                    gram[term, other] += weight * x[term] * x[other]
        shrink = 1 / (hers[0] + 1 / own.sigma2_theta)
        for term in range(terms):
            moments[term] -= shrink * hers[term] * total
            for other in range(terms):
                gram[term, other] -= shrink * hers[term] * hers[other]
    update_line(random, own, problem.priors[marker, 0], problem.priors[marker, 1], gram, moments)
    for visit in range(series.starts[marker, 0], series.starts[marker, -1]):
        data.residual[visit] -= _healthy_mean(own, series, visit)


@kernel
def _update_baselines(
    random: Random, problem: Problem, state: State, marker: int, data: Weighted, sums: Sums, gaps: int
) -> int:
    """Also gathers the marker's sums, adding to the first `gaps` gaps. Returns how many there then are."""
    series, own = problem.series, state.markers[marker]
    counts, squares, begun = sums.counts[marker], sums.squares[marker], sums.begun[marker]
    counts.fill(0.0)
    squares.fill(0.0)
    begun.fill(0.0)
    between = 0.0
    for woman in range(state.levels.shape[1]):
        start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
        precision, total = 1 / own.sigma2_theta, 0.0
        for visit in range(start, stop):
            precision, total = precision + data.precision[visit], total + data.precision[visit] * data.residual[visit]
        baseline = state.baselines[marker, woman] = total / precision + random.standard_normal() / math.sqrt(precision)
        between += baseline * baseline
        for visit in range(start, stop):
            hers, level, premenopausal = (
                state.visits[visit],
                state.levels[marker, woman],
                int(series.premenopausal[visit]),
            )
            counts[level, premenopausal, hers.kind] += 1
            squares[level, premenopausal, hers.kind] += (data.residual[visit] - baseline) ** 2
            if hers.kind != NO_EPISODE and not hers.goes_on:
                begun[hers.kind] += 1
            if hers.kind != NO_EPISODE and visit + 1 < stop:
                gap = max(series.age[visit + 1] - series.age[visit], 1e-6)
                sums.gaps[gaps] = gap if state.visits[visit + 1].goes_on else -gap
                gaps += 1
    first, second = problem.priors[marker, 0], problem.priors[marker, 1]
    own.sigma2_theta = draw_variance(random, first.sigma2_theta, second.sigma2_theta, between, state.levels.shape[1])
    return gaps


@allocating_kernel
def advance(
    random: Random, problem: Problem, state: State, work: Workings, marker_draws: Array, shared_draws: Array
) -> None:
    """One iteration for each row of the draws."""
    series = problem.series
    markers, results = len(state.markers), len(series.value)
    data = state.data
    cells = (markers, 3, 2, KINDS + 1)
    sums = Sums(np.empty(cells), np.empty(cells), np.empty((markers, KINDS)), np.empty(results))
    for iteration in range(len(marker_draws)):
        for marker in range(markers):
            _update_women(random, problem, state, marker, work, data)
        if state.rises.shape[1]:
            _update_cases(random, problem, state, data)
        gaps = 0
        for marker in range(markers):
            for case in range(len(series.anchor)):
                for visit in range(series.starts[marker, case], series.starts[marker, case + 1]):
                    data.residual[visit] -= gained(series, state.rises[marker, case], case, visit)
            if state.clock[0] % LINE_TURN == 0:
                _update_line(random, problem, state, marker, data, work)
            gaps = _update_baselines(random, problem, state, marker, data, sums, gaps)
            update_noise(random, problem, state, sums, marker)
            update_rates(random, problem, state, sums, marker)
            marker_draws[iteration, marker] = state.markers[marker]
        update_course(random, problem, state, sums.gaps[:gaps])
        shared_draws[iteration] = state.shared[0]
        state.clock[0] += 1
