"""Long moves with the episodes summed out, which must be drawn afresh afterwards.

Without them a long episode can stand in for a high baseline or a long rise, or a huge one for a steep rise, for
thousands of iterations. Each keeps the series' residuals in step with what it changes.
"""

import math
from typing import Any

from engine.methods.changepoint.fitting.default_state import NOISE_WEIGHTS
from engine.methods.changepoint.fitting.draws import Random, accepts, log_normal
from engine.methods.changepoint.fitting.episodes import Workings, sum_forward
from engine.methods.changepoint.fitting.rises import RisePrior, gained, log_onset_prior, log_rate_change
from engine.methods.changepoint.fitting.series import Series
from engine.methods.compiled import kernel

JUMP = 5  # times the usual noise


@kernel
def _log_likelihood(work: Workings, level: int, count: int) -> float:
    sum_forward(work, level, 0, count)
    return float(work.steps[count].before)


@kernel
def leap_baseline(
    random: Random, work: Workings, level: int, count: int, baseline: float, variance: float
) -> tuple[float, int]:
    """By the gap between two of her results, or between one and the population's mean, in either direction.

    Her noise level moves with it, as a step in her results passes either for noise or for a lasting episode.
    """
    steps = work.steps
    one, other = steps[int(random.random() * count)].residual, steps[int(random.random() * count)].residual
    shift = (one - (other if random.random() < 0.4 else -baseline)) * (1 if random.random() < 0.5 else -1)
    new_level = level if random.random() < 0.4 else int(3 * random.random())
    change = math.log(NOISE_WEIGHTS[new_level] / NOISE_WEIGHTS[level]) - _log_likelihood(work, level, count)
    change += log_normal(baseline + shift, 0.0, variance) - log_normal(baseline, 0.0, variance)
    for visit in range(count):
        steps[visit].residual -= shift
    if accepts(random, change + _log_likelihood(work, new_level, count)):
        return float(baseline + shift), new_level
    for visit in range(count):
        steps[visit].residual += shift
    return baseline, level


@kernel
def _log_rate_proposal(log_rate: float, prior: RisePrior, log_slope: float, sd: float) -> float:
    by_prior = math.exp(log_normal(log_rate, prior.log_rate, prior.rate_variance)) / math.sqrt(prior.rate_variance)
    return math.log(by_prior + math.exp(log_normal(log_rate, log_slope, sd * sd)) / sd + 1e-300)


@kernel
def _pivoted(
    random: Random, series: Series, last: int, case: int, rise: Any, prior: RisePrior, unit: float
) -> tuple[float, float, float]:
    """A rise as high as this one at her last result but one, at a rate from the prior or from her last two results.

    Returns its ln rate, its years, and the ln of the proposal's ratio and Jacobian.
    """
    jump, before = series.value[last] - series.value[last - 1], series.anchor[case] - series.age[last - 1]
    log_slope, sd = math.log(jump / (series.age[last] - series.age[last - 1])), 1.5 * unit / jump
    if random.random() < 0.5:
        log_rate = log_slope + sd * random.standard_normal()
    else:
        log_rate = prior.log_rate + math.sqrt(prior.rate_variance) * random.standard_normal()
    years = before + (rise.years - before) * math.exp(rise.log_rate - log_rate)
    there = _log_rate_proposal(log_rate, prior, log_slope, sd)
    back = _log_rate_proposal(rise.log_rate, prior, log_slope, sd)
    return log_rate, years, back - there + rise.log_rate - log_rate + math.log(rise.years / years)


@kernel
def leap_rise(
    random: Random,
    work: Workings,
    level: int,
    series: Series,
    marker: int,
    case: int,
    rise: Any,
    prior: RisePrior,
    unit: float,
) -> None:
    """A new rate, a new onset or, where her last result jumps, both."""
    start, stop = series.starts[marker, case], series.starts[marker, case + 1]
    last, log_rate, years, change = stop - 1, rise.log_rate, rise.years, 0.0
    can_pivot = (
        last > start
        and series.value[last] - series.value[last - 1] > JUMP * unit
        and series.age[last] > series.age[last - 1] > series.anchor[case] - rise.years
    )
    move = random.random()
    if move < 0.3:
        log_rate += 0.6 * random.standard_normal()
    elif move < 0.6:
        years *= math.exp(1.2 * random.standard_normal())
    elif can_pivot:
        log_rate, years, change = _pivoted(random, series, last, case, rise, prior, unit)
    else:
        return

    rate, log_years = math.exp(log_rate), math.log(years)
    change += log_rate_change(prior, rise.log_rate, log_rate)
    change += log_onset_prior(prior, log_years, years) - log_onset_prior(prior, rise.log_years, rise.years)
    change -= _log_likelihood(work, level, stop - start)
    old = rise.log_rate, rise.rate, rise.log_years, rise.years
    _replace_rise(work, series, marker, case, rise, (log_rate, rate, log_years, years))
    if not accepts(random, change + _log_likelihood(work, level, stop - start)):
        _replace_rise(work, series, marker, case, rise, old)


@kernel
def _replace_rise(
    work: Workings, series: Series, marker: int, case: int, rise: Any, new: tuple[float, float, float, float]
) -> None:
    start, stop = series.starts[marker, case], series.starts[marker, case + 1]
    for visit in range(start, stop):
        work.steps[visit - start].residual += gained(series, rise, case, visit)
    rise.log_rate, rise.rate, rise.log_years, rise.years = new
    for visit in range(start, stop):
        work.steps[visit - start].residual -= gained(series, rise, case, visit)
