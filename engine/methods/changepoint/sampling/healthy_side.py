"""The default model's healthy parameters, given everything that is each woman's own."""

import math
from typing import Any

from engine.core.columns import Array, Floats
from engine.methods.changepoint.sampling.default_state import Problem, State, Walk, course_of, noise_variance
from engine.methods.changepoint.sampling.draws import (
    Random,
    accepts,
    log_beta,
    log_inverse_gamma,
    log_normal,
    nudged_share,
)
from engine.methods.changepoint.sampling.episodes import PATH_KINDS, PATH_WAYS, Workings
from engine.methods.changepoint.scoring.course import step_of, timing_of
from engine.methods.compiled import TINY, kernel, record

NORMAL, INVERSE_GAMMA, BETA = range(3)  # families of prior, walked on the plain, ln and logit scales
ATTEMPTS = 2  # for each parameter, in an iteration
TUNING = 100  # iterations in which the steps' sizes settle. After them the chain is Markov
TUNING_FACTOR = 1.15  # a step grows by this when it is taken, and shrinks by it when it is not

# The departures that share a gap, noise level, menopause and path, with the ones before them.
CELL = record("count total squares products last_squares", integers="marker gap level premenopausal path")


@kernel
def update_line(random: Random, own: Any, first: Any, second: Any, gram: Floats, moments: Floats) -> None:
    """The healthy mean's four coefficients, from their normal equations."""
    means = (first.mu_theta, first.slope, first.pre_shift, first.pre_slope)
    variances = (second.mu_theta, second.slope, second.pre_shift, second.pre_slope)
    for term in range(len(means)):
        gram[term, term] += 1 / variances[term]
        moments[term] += means[term] / variances[term]
    # Gaussian elimination integrates each term out of those after it; then they are drawn from the last back.
    for term in range(len(means)):
        for later in range(term + 1, len(means)):
            factor = gram[later, term] / gram[term, term]
            for column in range(len(means)):
                gram[later, column] -= factor * gram[term, column]
            moments[later] -= factor * moments[term]
    line = moments
    for term in range(len(means) - 1, -1, -1):
        for later in range(term + 1, len(means)):
            line[term] -= gram[term, later] * line[later]
        line[term] = line[term] / gram[term, term] + random.standard_normal() / math.sqrt(gram[term, term])
    own.mu_theta, own.slope, own.pre_shift, own.pre_slope = line[0], line[1], line[2], line[3]


@kernel
def gather_cells(sums: Array, marker: int, cells: Array, filled: int) -> int:
    """Move the `sums` that hold anything to `cells`, after those that are `filled`. Returns how many then are."""
    for gap in range(sums.shape[0]):
        for level in range(sums.shape[1]):
            for premenopausal in range(sums.shape[2]):
                for path in range(sums.shape[3]):
                    each = sums[gap, level, premenopausal, path]
                    if each.count:
                        each.marker, each.gap, each.level = marker, gap, level
                        each.premenopausal, each.path = premenopausal, path
                        cells[filled], filled = each, filled + 1
                        each.count = each.total = each.squares = each.products = each.last_squares = 0.0
    return filled


@kernel
def _log_likelihood(problem: Problem, state: State, cells: Array, work: Workings) -> float:
    fit, index = 0.0, 0
    while index < len(cells):
        marker, gap = cells[index].marker, cells[index].gap
        own = state.markers[marker]
        course = course_of(own, state.shared[0], problem.units[marker], work.course_space)
        timing = timing_of(course, problem.gaps[gap])
        while index < len(cells) and cells[index].marker == marker and cells[index].gap == gap:
            cell, index = cells[index], index + 1
            noise = noise_variance(own, cell.level, cell.premenopausal)
            chance, carry, shift, variance, _ = step_of(
                course, timing, noise, PATH_WAYS[cell.path], PATH_KINDS[cell.path]
            )
            # No path has both a carry and a shift.
            squares = cell.squares + carry * (carry * cell.last_squares - 2 * cell.products)
            squares += shift * (shift * cell.count - 2 * cell.total)
            fit += 0.5 * (cell.count * math.log(chance * chance / variance + TINY) - squares / variance)
    return fit


@kernel
def _log_prior(family: int, value: float, first: float, second: float) -> float:
    if family == NORMAL:
        return log_normal(value, first, second)
    return log_beta(value, first, second) if family == BETA else log_inverse_gamma(value, first, second)


@kernel
def walk(random: Random, problem: Problem, state: State, fields: Walk, cells: Array, work: Workings) -> None:
    """Metropolis steps for some parameters, which must bear on no other `cells`."""
    current = _log_likelihood(problem, state, cells, work)
    for _ in range(ATTEMPTS):
        for field, family in enumerate(fields.families):
            old, step = fields.values[field], fields.steps[field]
            if family == BETA:
                new = nudged_share(random, old, step)
            else:
                step *= random.standard_normal()
                new = old + step if family == NORMAL else old * math.exp(step)
            fields.values[field] = new
            fit, (first, second) = _log_likelihood(problem, state, cells, work), fields.priors[:, field]
            change = _log_prior(family, new, first, second) - _log_prior(family, old, first, second)
            taken = accepts(random, fit - current + change)
            fields.values[field], current = (new, fit) if taken else (old, current)
            if state.clock[0] < TUNING:
                fields.steps[field] *= TUNING_FACTOR if taken else 1 / TUNING_FACTOR
