"""The Gibbs steps for what is each woman's own in one marker, and for the healthy mean that her baseline hangs on.

`starts` has each woman's first row of `visits`, and `women` has a WOMAN for each. The cases come first.
"""

import math
from typing import Any

import numpy as np

from engine.core.columns import Array, Floats, Ints
from engine.methods.changepoint.default.fitting.paths import (
    draw_backwards,
    sum_forwards,
    weight_of_rises,
)
from engine.methods.changepoint.default.steps import (
    JUMPS,
    LEVELS,
    NOISE_WEIGHTS,
    OPENING_FATES,
    PREMENOPAUSAL_AGE,
    REFERENCE_AGE,
    RISING,
)
from engine.methods.changepoint.sampling.draws import Random, accepts, draw_censored, log_normal, logistic
from engine.methods.compiled import TINY, inline_kernel, kernel, record

# Her steps are drawn once in `turn` iterations. `on` says that she is a case in whom the marker rises.
WOMAN = record("baseline", integers="level turn on")
LEAP_TURN = 3  # of the iterations, for a woman who is drawn at each
NEARNESS = 0.5  # of a proposed baseline to a result, in units of the usual noise
TERMS = 4  # of the healthy mean


@kernel
def _propose_baseline(random: Random, own: Any, visits: Array) -> float:
    """Propose any healthy woman's or, as often, one near a result of hers. Given her steps it could move but little."""
    if random.random() < 0.5:
        return math.sqrt(own.sigma2_theta) * random.standard_normal()
    return float(visits[int(random.random() * len(visits))].residual + NEARNESS * own.unit * random.standard_normal())


@kernel
def _proposal_density(own: Any, visits: Array, baseline: float) -> float:
    density = math.exp(log_normal(baseline, 0.0, own.sigma2_theta)) / math.sqrt(own.sigma2_theta) + TINY
    sd = NEARNESS * own.unit
    for visit in visits:
        density += math.exp(log_normal(baseline, visit.residual, sd * sd)) / (sd * len(visits))
    return density


@kernel
def draw_steps(
    random: Random, own: Any, intervals: Array, visits: Array, her: Any, log_odds: float, leaps: bool, passed: Array
) -> None:
    """Draw her steps, and so whether she rises, which has the prior `log_odds`. Her baseline may first leap."""
    if not len(visits):
        her.on = log_odds > -np.inf and random.random() < logistic(log_odds)
        return
    odds = math.exp(log_odds) / weight_of_rises(intervals, visits) if log_odds > -np.inf else 0.0
    before = sum_forwards(intervals, visits, own.unit, her.baseline, her.level, odds, passed[0])
    kept = 0
    if leaps:
        baseline = _propose_baseline(random, own, visits)
        level = her.level if random.random() < 0.5 else int(random.random() * LEVELS)
        gain = sum_forwards(intervals, visits, own.unit, baseline, level, odds, passed[1]) - before
        gain += log_normal(baseline, 0.0, own.sigma2_theta) - log_normal(her.baseline, 0.0, own.sigma2_theta)
        gain += math.log(_proposal_density(own, visits, her.baseline) / _proposal_density(own, visits, baseline))
        if accepts(random, gain + math.log(NOISE_WEIGHTS[level] / NOISE_WEIGHTS[her.level])):
            her.baseline, her.level, kept = baseline, level, 1
    draw_backwards(random, intervals, visits, passed[kept])
    her.on = visits[-1].state == RISING


@inline_kernel
def draw_level(random: Random, own: Any, intervals: Array, visits: Array, start: int, stop: int) -> int:
    """Draw her noise level given her steps, with her baseline integrated out."""
    best, drawn = -np.inf, 0
    for level in range(LEVELS):
        information = pull = misfit = last = 0.0
        scale = NOISE_WEIGHTS[level]
        for index in range(start, stop):
            visit = visits[index]
            root = intervals[visit.interval].roots[level, OPENING_FATES[visit.opening], visit.rung]
            off, lever = root * (visit.residual - visit.carry * last - visit.jump), root * (1 - visit.carry)
            information, pull, misfit = information + lever * lever, pull + lever * off, misfit + off * off
            scale, last = scale * root * own.unit, visit.residual
            if not 1e-100 < scale < 1e100:
                misfit, scale = misfit - 2 * math.log(scale), 1.0
        shrink = 1 / (1 + own.sigma2_theta * information)
        # The greatest of the ln weights less ln of an exponential draw is a draw by those weights.
        fit = 0.5 * (own.sigma2_theta * shrink * pull * pull - misfit)
        fit += math.log(scale * math.sqrt(shrink) / random.standard_exponential())
        if fit > best:
            best, drawn = fit, level
    return drawn


@kernel
def draw_women(
    random: Random,
    own: Any,
    intervals: Array,
    starts: Ints,
    visits: Array,
    women: Array,
    log_odds: Floats,
    clock: int,
    passed: Array,
) -> None:
    """Draw the steps of those whose turn it is, and their noise levels. `log_odds` are each case's of rising."""
    for woman in range(len(women)):
        her, start, stop = women[woman], starts[woman], starts[woman + 1]
        is_due = (clock + woman) % her.turn == 0
        if is_due:
            leaps = her.turn == 1 and (clock + woman) % LEAP_TURN == 0
            her_log_odds = log_odds[woman] if woman < len(log_odds) else -np.inf
            draw_steps(random, own, intervals, visits[start:stop], her, her_log_odds, leaps, passed)
        for index in range(start, stop):
            visit = visits[index]
            visit.carry = intervals[visit.interval].carries[OPENING_FATES[visit.opening]]
            visit.jump = JUMPS[visit.rung] * own.unit
        if is_due or (clock + woman) % 2 == 0:
            her.level = draw_level(random, own, intervals, visits, start, stop)
        for index in range(start, stop):
            visit = visits[index]
            visit.precision = intervals[visit.interval].roots[her.level, OPENING_FATES[visit.opening], visit.rung] ** 2


@kernel
def _draw_coefficients(random: Random, gram: Floats, moments: Floats) -> None:
    """Replace `moments` by a draw from the normal distribution that has these normal equations."""
    # Gaussian elimination integrates each term out of those after it; then they are drawn from the last back.
    for term in range(TERMS):
        for later in range(term + 1, TERMS):
            factor = gram[later, term] / gram[term, term]
            for column in range(TERMS):
                gram[later, column] -= factor * gram[term, column]
            moments[later] -= factor * moments[term]
    for term in range(TERMS - 1, -1, -1):
        for later in range(term + 1, TERMS):
            moments[term] -= gram[term, later] * moments[later]
        moments[term] = moments[term] / gram[term, term] + random.standard_normal() / math.sqrt(gram[term, term])


@kernel
def draw_healthy_mean(
    random: Random, own: Any, priors: Array, intervals: Array, starts: Ints, visits: Array, ages: Floats, values: Floats
) -> None:
    """Draw its four coefficients by generalised least squares, with the baselines integrated out."""
    means = (priors[0].mu_theta, priors[0].slope, priors[0].pre_shift, priors[0].pre_slope)
    variances = (priors[1].mu_theta, priors[1].slope, priors[1].pre_shift, priors[1].pre_slope)
    gram, moments, hers, row = np.zeros((TERMS, TERMS)), np.zeros(TERMS), np.zeros(TERMS), np.zeros(TERMS)
    for woman in range(len(starts) - 1):
        total, last, last_terms = 0.0, 0.0, (0.0, 0.0, 0.0, 0.0)
        for index in range(starts[woman], starts[woman + 1]):
            visit, before = visits[index], intervals[visits[index].interval].premenopausal
            terms = (1.0, ages[index] - REFERENCE_AGE, before, before * (ages[index] - PREMENOPAUSAL_AGE))
            value = values[index] - visit.carry * last - visit.jump
            for term in range(TERMS):
                row[term] = terms[term] - visit.carry * last_terms[term]
            total += visit.precision * row[0] * value
            for term in range(TERMS):
                hers[term] += visit.precision * row[0] * row[term]
                moments[term] += visit.precision * row[term] * value
                for other in range(TERMS):
                    gram[term, other] += visit.precision * row[term] * row[other]
            last, last_terms = values[index], terms
        shrink = 1 / (hers[0] + 1 / own.sigma2_theta)
        for term in range(TERMS):
            moments[term] -= shrink * hers[term] * total
            for other in range(TERMS):
                gram[term, other] -= shrink * hers[term] * hers[other]
        hers.fill(0.0)
    for term in range(TERMS):
        gram[term, term] += 1 / variances[term]
        moments[term] += means[term] / variances[term]
    _draw_coefficients(random, gram, moments)
    own.mu_theta, own.slope, own.pre_shift, own.pre_slope = moments[0], moments[1], moments[2], moments[3]


@kernel
def draw_baselines(random: Random, own: Any, starts: Ints, visits: Array, women: Array) -> float:
    """Draw each woman's baseline given her steps, and give the sum of their squares."""
    squares = 0.0
    for woman in range(len(women)):
        precision, total, last = 1 / own.sigma2_theta, 0.0, 0.0
        for index in range(starts[woman], starts[woman + 1]):
            visit = visits[index]
            lever = (1 - visit.carry) * visit.precision
            precision += lever * (1 - visit.carry)
            total, last = total + lever * (visit.residual - visit.carry * last - visit.jump), visit.residual
        women[woman].baseline = total / precision + random.standard_normal() / math.sqrt(precision)
        squares += women[woman].baseline ** 2
    return squares


@kernel
def redraw_censored(random: Random, starts: Ints, visits: Array, women: Array, values: Floats, limits: Array) -> None:
    """Draw each result that is known only to be beyond a limit, given her results on either side."""
    for woman in range(len(women)):
        baseline, last = women[woman].baseline, 0.0
        for index in range(starts[woman], starts[woman + 1]):
            visit = visits[index]
            if limits[index].side:
                precision, total = visit.precision, visit.precision * (visit.carry * last + visit.jump)
                if index + 1 < starts[woman + 1]:
                    after = visits[index + 1]
                    precision += after.precision * after.carry**2
                    total += after.precision * after.carry * (after.residual - baseline - after.jump)
                mean = values[index] - visit.residual
                values[index] = draw_censored(random, mean + baseline + total / precision, 1 / precision, limits[index])
                visit.residual = values[index] - mean
            last = visit.residual - baseline
