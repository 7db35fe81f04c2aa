"""Long moves with the episodes summed out, which must be drawn afresh afterwards.

Without them a long episode can stand in for a high baseline or a long rise, or a huge one for a steep rise, for
thousands of iterations. Each is given the ln likelihood of the departures in hand, keeps those in step with what it
changes, and returns the new one.
"""

import math
from typing import Any

from engine.methods.changepoint.sampling.default_state import LEVELS, NOISE_WEIGHTS, Problem
from engine.methods.changepoint.sampling.draws import Random, accepts, log_normal
from engine.methods.changepoint.sampling.episodes import Workings, log_likelihood
from engine.methods.changepoint.sampling.rises import RisePrior, draw_log_rate, gained, log_rise_prior
from engine.methods.changepoint.sampling.series import Series
from engine.methods.compiled import kernel

BETWEEN_RESULTS = 0.4  # the share of a baseline's leaps that span the gap between two results
KEEPS_LEVEL = 0.4
# A rise's moves, each taken with the chance between its bound and the one before. The rest are drawn from the prior.
NEW_RATE, NEW_ONSET, PIVOT = 0.15, 0.3, 0.6
LOG_RATE_STEP, LOG_YEARS_STEP = 0.6, 0.8
PIVOTS = 3  # her latest visits, about any of which a rise may turn


@kernel
def leap_baseline(
    random: Random,
    problem: Problem,
    work: Workings,
    start: int,
    count: int,
    level: int,
    baseline: float,
    variance: float,
    fit: float,
) -> tuple[float, int, float]:
    """By the gap between two of her results, or between one and the population's mean, in either direction.

    Her noise level moves with it, as a step in her results passes either for noise or for a lasting episode.
    Returns her baseline, her level and the fit.
    """
    departures = work.departures
    one, other = departures[int(random.random() * count)], departures[int(random.random() * count)]
    shift = one - (other if random.random() < BETWEEN_RESULTS else -baseline)
    shift = math.copysign(shift, random.standard_normal())
    new_level = level if random.random() < KEEPS_LEVEL else int(LEVELS * random.random())
    change = math.log(NOISE_WEIGHTS[new_level] / NOISE_WEIGHTS[level])
    change += log_normal(baseline + shift, 0.0, variance) - log_normal(baseline, 0.0, variance)
    for visit in range(count):
        departures[visit] -= shift
    new_fit = log_likelihood(problem, work, new_level, start, count)
    if accepts(random, change + new_fit - fit):
        return float(baseline + shift), new_level, new_fit
    for visit in range(count):
        departures[visit] += shift
    return baseline, level, fit


@kernel
def leap_rise(
    random: Random,
    problem: Problem,
    work: Workings,
    start: int,
    count: int,
    level: int,
    case: int,
    rise: Any,
    prior: RisePrior,
    log_odds: float,
    fit: float,
) -> float:
    """A new rate, a new onset, a turn about one visit, or a rise or none drawn from the prior.

    `log_odds` are those of this marker's rising, given which of her others do.
    """
    series, move = problem.series, random.random()
    on, log_rate, log_years, change = rise.on, rise.log_rate, rise.log_years, 0.0
    if move >= PIVOT:
        on = int(random.logistic() < log_odds)
        log_years = prior.onset_centre + math.sqrt(prior.onset_variance) * random.standard_normal()
        log_rate = draw_log_rate(random, prior, log_years)
    elif not on:
        return fit
    elif move < NEW_RATE:
        log_rate += LOG_RATE_STEP * random.standard_normal()
    elif move < NEW_ONSET:
        log_years += LOG_YEARS_STEP * random.standard_normal()
    else:
        before = series.anchor[case] - series.age[start + count - 1 - int(random.random() * min(PIVOTS, count))]
        step = LOG_RATE_STEP * random.standard_normal()
        years = before + (rise.years - before) * math.exp(-step)
        if rise.years <= before or years <= 0:
            return fit
        log_rate, log_years = log_rate + step, math.log(years)
        change = rise.log_years - log_years - step  # the Jacobian
    if move < PIVOT:
        change += log_rise_prior(prior, log_rate, log_years, math.exp(log_years))
        change -= log_rise_prior(prior, rise.log_rate, rise.log_years, rise.years)

    old = rise.on, rise.log_rate, rise.log_years
    _replace_rise(series, work, start, count, case, rise, (on, log_rate, log_years))
    new_fit = log_likelihood(problem, work, level, start, count)
    if accepts(random, change + new_fit - fit):
        return new_fit
    _replace_rise(series, work, start, count, case, rise, old)
    return fit


@kernel
def _replace_rise(
    series: Series, work: Workings, start: int, count: int, case: int, rise: Any, new: tuple[int, float, float]
) -> None:
    for visit in range(count):
        work.departures[visit] += gained(series, rise, case, start + visit)
    rise.on, rise.log_rate, rise.log_years = new
    rise.rate, rise.years = math.exp(rise.log_rate), math.exp(rise.log_years)
    for visit in range(count):
        work.departures[visit] -= gained(series, rise, case, start + visit)
