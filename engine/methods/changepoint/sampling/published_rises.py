"""Reversible jump for the published model's rises, with each baseline integrated out (Abrego 2024, section 2.1.2).

Each kernel loops over the cases itself. A call for each case would spend longer on counting references to the
arrays than on the move.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Array
from engine.methods.changepoint.sampling.draws import BEST_STEP, Random, accepts
from engine.methods.changepoint.sampling.field import others_rising
from engine.methods.changepoint.sampling.series import Series
from engine.methods.compiled import SMALL, inline_kernel, kernel, record

# One for each marker and case. `shrink` and `pull` stand for her baseline: see `refresh_rises`.
RISE = record("log_rate rate log_years years a b shrink pull", integers="on")
# The onset's step, in ln years: mostly long, and sometimes short enough for an onset that two results pin down.
LONG_STEP, SHORT_STEP, LONG_SHARE = 0.5, 0.08, 0.6


class RisePrior(NamedTuple):
    log_rate: float  # the mean
    rate_variance: float
    onset_centre: float  # of the years since the onset
    onset_variance: float
    longest: float


@inline_kernel
def visits_of(series: Series, marker: int, woman: int) -> range:
    """Unsigned, so that numba does not test each for a negative index, which would take longer than the sums."""
    return range(np.uintp(series.starts[marker, woman]), np.uintp(series.starts[marker, woman + 1]))


@inline_kernel
def gained(series: Series, rise: Any, case: int, visit: int) -> float:
    """What a rise has added by a visit."""
    return float(rise.rate * max(series.age[visit] - series.anchor[case] + rise.years, 0.0)) if rise.on else 0.0


@kernel
def log_rise_prior(prior: RisePrior, log_rate: float, log_years: float, years: float) -> float:
    """Give ln density of ln rate and ln years."""
    if years > prior.longest:
        return -np.inf
    of_rate = -0.5 / prior.rate_variance * (log_rate - prior.log_rate) ** 2
    return of_rate + log_years - 0.5 / prior.onset_variance * (years - prior.onset_centre) ** 2


@inline_kernel
def _a_and_b(series: Series, marker: int, case: int, rise: Any, own: Any, years: float) -> tuple[float, float]:
    """Return the a and b of the likelihood ratio exp(γa − γ²b/2), for an onset `years` before a case's anchor.

    rise: her RISE, whose `shrink` and `pull` are up to date.
    own: the marker's parameters.
    """
    onset, precision = series.anchor[case] - years, 1 / own.sigma2
    with_baseline = with_itself = with_results = 0.0
    # Visits before the onset add nothing. To skip them would be slower, as the processor cannot guess how many.
    for visit in visits_of(series, marker, case):
        since = max(series.age[visit] - onset, 0.0)
        weighted = since * precision
        with_baseline += weighted
        with_itself += weighted * since
        with_results += weighted * (series.value[visit] - own.mu_theta)
    return with_results - with_baseline * rise.pull, max(with_itself - rise.shrink * with_baseline**2, 0.0)


@kernel
def _log_ratio(rate: float, a: float, b: float) -> float:
    return rate * (a - 0.5 * rate * b)


@kernel
def refresh_rises(series: Series, marker: int, rises: Array, own: Any) -> None:
    """Bring one marker's RISEs up to date with its parameters, `own`.

    `shrink` and `pull` are the variance and the mean of a case's baseline, less mu_theta, if she had no rise.
    """
    each = 1 / own.sigma2
    for case in range(len(rises)):
        rise, precision, total = rises[case], 0.0, 0.0
        for visit in visits_of(series, marker, case):
            precision += each
            total += each * (series.value[visit] - own.mu_theta)
        rise.shrink = 1 / (precision + 1 / own.sigma2_theta)
        rise.pull = rise.shrink * total
        if rise.on:
            rise.a, rise.b = _a_and_b(series, marker, case, rise, own, rise.years)


@kernel
def update_rises(
    random: Random, series: Series, marker: int, rises: Array, own: Any, prior: RisePrior, alone: float, coupling: float
) -> None:
    """In each case, try to switch one marker's rise on or off, and then to move its onset and its rate.

    rises: RISE, by marker and case.
    own: the marker's parameters.
    prior: of the rate and the onset.
    alone: the log odds of this marker's rising when none of her others does.
    coupling: what each other marker that rises adds to those log odds.
    """
    for case in range(rises.shape[1]):
        rise, log_odds = rises[marker, case], alone + coupling * others_rising(rises, marker, case)
        if rise.on:
            rise.on = not accepts(random, -log_odds - _log_ratio(rise.rate, rise.a, rise.b))
        else:
            # Born from the prior, which then cancels. A draw beyond the cut is refused, and the odds allow for it.
            years = prior.onset_centre + math.sqrt(prior.onset_variance) * random.standard_normal()
            if 0 < years <= prior.longest:
                log_rate = prior.log_rate + math.sqrt(prior.rate_variance) * random.standard_normal()
                rate = math.exp(log_rate)
                a, b = _a_and_b(series, marker, case, rise, own, years)
                if accepts(random, log_odds + _log_ratio(rate, a, b)):
                    rise.on, rise.a, rise.b = 1, a, b
                    rise.log_rate, rise.rate, rise.log_years, rise.years = log_rate, rate, math.log(years), years
        if not rise.on:
            continue

        # The data fix the size of the rise, γ√b, so move the onset and let the rate follow.
        step = random.standard_normal()
        log_years = rise.log_years + step * (LONG_STEP if random.random() < LONG_SHARE else SHORT_STEP)
        years = math.exp(log_years)
        a, b = _a_and_b(series, marker, case, rise, own, years)
        squared_factor = (rise.b + 1) / (b + 1)
        log_rate, rate = rise.log_rate + 0.5 * math.log(squared_factor), rise.rate * math.sqrt(squared_factor)
        change = _log_ratio(rate, a, b) - _log_ratio(rise.rate, rise.a, rise.b)
        current = log_rise_prior(prior, rise.log_rate, rise.log_years, rise.years)
        proposed = log_rise_prior(prior, log_rate, log_years, years)
        if accepts(random, change + proposed - current):
            rise.log_rate, rise.rate, rise.log_years, rise.years = log_rate, rate, log_years, years
            rise.a, rise.b, current = a, b, proposed

        # About the posterior's SD: the prior's precision and the data's, a² / b, add.
        sd = math.sqrt((rise.b + SMALL) / (1 / prior.rate_variance * (rise.b + SMALL) + max(rise.a, 0.0) ** 2))
        log_rate = rise.log_rate + BEST_STEP * random.standard_normal() * sd
        rate = math.exp(log_rate)
        change = _log_ratio(rate, rise.a, rise.b) - _log_ratio(rise.rate, rise.a, rise.b)
        if accepts(random, change + log_rise_prior(prior, log_rate, rise.log_years, rise.years) - current):
            rise.log_rate, rise.rate = log_rate, rate
