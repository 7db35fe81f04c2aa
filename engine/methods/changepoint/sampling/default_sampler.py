"""The sampler of the default model: each woman's episodes, noise level, rise and baseline, then the parameters."""

import math

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.changepoint.sampling.case_side import update_cases
from engine.methods.changepoint.sampling.default_state import (
    LEVELS,
    LINE,
    NOISE_WEIGHTS,
    PREMENOPAUSAL_AGE,
    REFERENCE_AGE,
    USUAL_LEVEL,
    Problem,
    State,
    Walk,
    healthy_mean,
    rise_prior,
)
from engine.methods.changepoint.sampling.draws import Random, draw_censored, draw_variance
from engine.methods.changepoint.sampling.episodes import (
    PATHS,
    Workings,
    draw_paths,
    log_likelihood,
    step_taken,
    tabulate_steps,
)
from engine.methods.changepoint.sampling.healthy_side import CELL, gather_cells, update_line, walk
from engine.methods.changepoint.sampling.leaps import leap_baseline, leap_rise
from engine.methods.changepoint.sampling.rises import gained, others_rising
from engine.methods.compiled import inline_kernel, kernel

# The schedule. Each is done once in that many iterations, and only her results and the clock decide when.
LINE_TURN = 4  # the healthy mean, which mixes at once
QUIET_TURN = 5  # the episodes of a series that does not stand out
LEVEL_TURN = 2  # and its noise level
LEAP_TURN = 4  # a leap of the baseline of one that does
RISE_LEAPS = 2  # for each case, at every iteration
HEAD_START = 25  # iterations in which rises form, before episodes can take their place
HIGHEST_EXPONENT = 600.0
TERMS = len(LINE)
TERMS_AFTER_MENOPAUSE = 2


@inline_kernel
def _is_turn(state: State, woman: int, turn: int) -> bool:
    """Women take their turns one after another, so that each iteration costs the same."""
    return bool((state.clock[0] + woman) % turn == 0)


@kernel
def _update_episodes(random: Random, problem: Problem, state: State, marker: int, woman: int, work: Workings) -> None:
    """Given the departures in hand, which it leaves in step with any leap."""
    series, own, shared = problem.series, state.markers[marker], state.shared[0]
    start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
    count, level, is_case = stop - start, state.levels[marker, woman], woman < len(series.anchor)
    leaps = problem.stands_out[marker, woman] and _is_turn(state, woman, LEAP_TURN)
    fit = log_likelihood(problem, work, level, start, count)
    if leaps:
        state.baselines[marker, woman], level, fit = leap_baseline(
            random, problem, work, start, count, level, state.baselines[marker, woman], own.sigma2_theta, fit
        )
    if is_case:
        rise, prior = state.rises[marker, woman], rise_prior(own, shared)
        log_odds = own.mu_I + shared.eta_I * others_rising(state.rises, marker, woman)
        for _ in range(RISE_LEAPS):
            fit = leap_rise(random, problem, work, start, count, level, woman, rise, prior, log_odds, fit)
    if leaps or is_case:
        log_likelihood(problem, work, level, start, count)
    draw_paths(random, work, state.paths[start:stop])


@inline_kernel
def _draw_level(random: Random, problem: Problem, state: State, marker: int, woman: int, work: Workings) -> int:
    """Her noise level given her paths, with her baseline integrated out."""
    series, variance = problem.series, state.markers[marker].sigma2_theta
    start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
    usual, whole, drawn = 0.0, 0.0, USUAL_LEVEL
    for turn in range(LEVELS):
        level = (USUAL_LEVEL + turn) % LEVELS
        precision = pull = fit = last = 0.0
        for visit in range(start, stop):
            carry, shift, weight, log_weight = step_taken(problem, work, level, visit, state.paths[visit])
            value = work.departures[visit - start] + state.baselines[marker, woman]
            off, lever = value - carry * last - shift, (1 - carry) * weight
            precision, pull, last = precision + lever * (1 - carry), pull + lever * off, value
            fit += log_weight - weight * off * off
        shrink = 1 / (1 + variance * precision)
        fit, weight = 0.5 * (fit + variance * shrink * pull * pull), NOISE_WEIGHTS[level] * math.sqrt(shrink)
        if level == USUAL_LEVEL:
            usual, whole = fit, weight
            continue
        weight *= math.exp(min(fit - usual, HIGHEST_EXPONENT))
        whole += weight
        drawn = level if random.random() * whole < weight else drawn
    return drawn


@kernel
def _update_women(random: Random, problem: Problem, state: State, marker: int, work: Workings) -> None:
    """Each woman's episodes and noise level. Afterwards her whitened residuals hold her baseline, rise and noise."""
    series, own, data = problem.series, state.markers[marker], state.data
    tabulate_steps(own, state.shared[0], problem.units[marker], problem.gaps, work)
    for woman in range(state.levels.shape[1]):
        start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
        is_case = woman < len(series.anchor)
        for visit in range(start, stop):
            data.residual[visit] = series.value[visit] - healthy_mean(own, series, visit)
            work.departures[visit - start] = data.residual[visit] - state.baselines[marker, woman]
        for visit in range(start, stop if is_case else start):
            work.departures[visit - start] -= gained(series, state.rises[marker, woman], woman, visit)

        is_due = problem.stands_out[marker, woman] or _is_turn(state, woman, QUIET_TURN)
        if stop > start and (state.clock[0] >= HEAD_START if is_case else is_due):
            _update_episodes(random, problem, state, marker, woman, work)
        if is_due or is_case or _is_turn(state, woman, LEVEL_TURN):
            state.levels[marker, woman] = _draw_level(random, problem, state, marker, woman, work)
        level, last = state.levels[marker, woman], 0.0
        for visit in range(start, stop):
            carry, shift, data.precision[visit], _ = step_taken(problem, work, level, visit, state.paths[visit])
            last, data.residual[visit] = data.residual[visit], data.residual[visit] - carry * last - shift
            data.carry[visit] = carry


@kernel
def _take_off_rises(problem: Problem, state: State, marker: int) -> None:
    series, data = problem.series, state.data
    for case in range(len(series.anchor)):
        last = 0.0
        for visit in range(series.starts[marker, case], series.starts[marker, case + 1]):
            added = gained(series, state.rises[marker, case], case, visit)
            data.residual[visit], last = data.residual[visit] - added + data.carry[visit] * last, added


@kernel
def _update_line(random: Random, problem: Problem, state: State, marker: int, space: Floats) -> None:
    """Generalised least squares, with the baselines integrated out. `space` is shaped (TERMS + 4, TERMS)."""
    series, own, data = problem.series, state.markers[marker], state.data
    gram, moments, hers, row, whitened = space[:TERMS], space[TERMS], space[-3], space[-2], space[-1]
    space.fill(0.0)
    for woman in range(state.levels.shape[1]):
        start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
        hers.fill(0.0)
        row.fill(0.0)
        total, last, terms = 0.0, 0.0, TERMS_AFTER_MENOPAUSE
        for visit in range(start, stop):
            mean, carry, weight = healthy_mean(own, series, visit), data.carry[visit], data.precision[visit]
            data.residual[visit], last = data.residual[visit] + mean - carry * last, mean
            before, age = 1.0 * series.premenopausal[visit], series.age[visit]
            x, terms = (
                (1.0, age - REFERENCE_AGE, before, before * (age - PREMENOPAUSAL_AGE)),
                TERMS if before else terms,
            )
            for term in range(terms):
                whitened[term], row[term] = x[term] - carry * row[term], x[term]
            total += weight * whitened[0] * data.residual[visit]
            for term in range(terms):
                hers[term] += weight * whitened[0] * whitened[term]
                moments[term] += weight * whitened[term] * data.residual[visit]
                for other in range(terms):
                    gram[term, other] += weight * whitened[term] * whitened[other]
        shrink = 1 / (hers[0] + 1 / own.sigma2_theta)
        for term in range(terms):
            moments[term] -= shrink * hers[term] * total
            for other in range(terms):
                gram[term, other] -= shrink * hers[term] * hers[other]
    update_line(random, own, problem.priors[marker, 0], problem.priors[marker, 1], gram, moments)
    last = 0.0
    for visit in range(series.starts[marker, 0], series.starts[marker, -1]):
        mean = healthy_mean(own, series, visit)
        data.residual[visit], last = data.residual[visit] - mean + data.carry[visit] * last, mean


@kernel
def _redraw_censored(random: Random, problem: Problem, state: State, visit: int, stop: int, baseline: float) -> None:
    """Given her results on either side. Her series ends at `stop`."""
    series, data, following = problem.series, state.data, visit + 1
    precision = data.precision[visit]
    pull = -precision * (data.residual[visit] - (1 - data.carry[visit]) * baseline)
    if following < stop:
        lever = data.carry[following] * data.precision[following]
        precision += lever * data.carry[following]
        pull += lever * (data.residual[following] - (1 - data.carry[following]) * baseline)
    mean = series.value[visit] + pull / precision
    change = draw_censored(random, mean, 1 / precision, series.limits[visit]) - series.value[visit]
    series.value[visit] += change
    data.residual[visit] += change
    if following < stop:
        data.residual[following] -= data.carry[following] * change


@kernel
def _update_baselines(random: Random, problem: Problem, state: State, marker: int, cells: Array) -> None:
    """With the censored results. It sums the departures into `cells`, by gap, noise level, menopause and path."""
    series, own, data = problem.series, state.markers[marker], state.data
    between = 0.0
    for woman in range(state.levels.shape[1]):
        start, stop = series.starts[marker, woman], series.starts[marker, woman + 1]
        precision, total = 1 / own.sigma2_theta, 0.0
        for visit in range(start, stop):
            lever = (1 - data.carry[visit]) * data.precision[visit]
            precision, total = precision + lever * (1 - data.carry[visit]), total + lever * data.residual[visit]
        baseline = state.baselines[marker, woman] = total / precision + random.standard_normal() / math.sqrt(precision)
        between += baseline * baseline
        level, last = state.levels[marker, woman], 0.0
        for visit in range(start, stop):
            if series.limits[visit].side:
                _redraw_censored(random, problem, state, visit, stop, baseline)
            departure = series.value[visit] - healthy_mean(own, series, visit) - baseline
            if woman < len(series.anchor):
                departure -= gained(series, state.rises[marker, woman], woman, visit)
            cell = cells[problem.gap_of[visit], level, int(series.premenopausal[visit]), state.paths[visit]]
            cell.count += 1
            cell.total += departure
            cell.squares += departure * departure
            cell.products += departure * last
            cell.last_squares += last * last
            last = departure
    first, second = problem.priors[marker, 0], problem.priors[marker, 1]
    own.sigma2_theta = draw_variance(random, first.sigma2_theta, second.sigma2_theta, between, state.levels.shape[1])


@kernel
def advance(
    random: Random,
    problem: Problem,
    state: State,
    own_walks: Walk,
    shared_walk: Walk,
    work: Workings,
    marker_draws: Array,
    shared_draws: Array,
) -> None:
    """One iteration for each row of the draws. Each array of `own_walks` but the families has a row for each marker."""
    markers = len(state.markers)
    sums, line_space = np.zeros((len(problem.gaps), LEVELS, 2, PATHS), CELL), np.empty((TERMS + 4, TERMS))
    cells, starts = np.empty(markers * sums.size, CELL), np.zeros(markers + 1, np.int64)
    for iteration in range(len(marker_draws)):
        for marker in range(markers):
            _update_women(random, problem, state, marker, work)
        if state.rises.shape[1]:
            update_cases(random, problem, state)
        for marker in range(markers):
            _take_off_rises(problem, state, marker)
            if _is_turn(state, 0, LINE_TURN):
                _update_line(random, problem, state, marker, line_space)
            _update_baselines(random, problem, state, marker, sums)
            starts[marker + 1] = gather_cells(sums, marker, cells, starts[marker])
            hers = Walk(own_walks.values[marker], own_walks.priors[marker], own_walks.families, own_walks.steps[marker])
            walk(random, problem, state, hers, cells[starts[marker] : starts[marker + 1]], work)
            marker_draws[iteration, marker] = state.markers[marker]
        walk(random, problem, state, shared_walk, cells[: starts[markers]], work)
        shared_draws[iteration] = state.shared[0]
        state.clock[0] += 1
