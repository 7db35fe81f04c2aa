"""Reversible jump for each case's rise, with her baseline integrated out (Abrego 2024, section 2.1.2)."""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.changepoint.sampling.draws import BEST_STEP, Random, accepts
from engine.methods.changepoint.sampling.series import Series
from engine.methods.compiled import SMALL, inline_kernel, kernel, record

# One for each marker and case. `shrink` and `pull` stand for her baseline: see `_fit_of_onset`.
RISE = record("log_rate rate log_years years a b shrink pull", integers="on")
# The onset's step, in ln years: mostly long, and sometimes short enough for an onset that two results pin down.
LONG_STEP, SHORT_STEP, LONG_SHARE = 0.5, 0.08, 0.6
INFORMATION_OF_A_RISE = 0.15  # about its log odds, roughly, from whether it happened


class Whitened(NamedTuple):
    """Each result less its healthy mean, then less `carry` times the one before, which makes their noise independent.

    Any episode's shift is taken off too, so what is left is her baseline and rise, whitened alike, and noise.
    """

    residual: Floats
    precision: Floats
    carry: Floats  # 0 at her first result


class RisePrior(NamedTuple):
    log_rate: float  # the mean, for an onset one year ago
    rate_variance: float
    rate_by_years: float  # the slope of that mean on ln years
    onset_centre: float  # of the years since the onset; of their logarithm if `longest` is infinite
    onset_variance: float
    longest: float


@inline_kernel
def visits_of(series: Series, marker: int, woman: int) -> range:
    """Unsigned, so that numba does not test each for a negative index, which would take longer than the sums."""
    return range(np.uintp(series.starts[marker, woman]), np.uintp(series.starts[marker, woman + 1]))


@inline_kernel
def _fit_of_onset(
    series: Series, data: Whitened, marker: int, case: int, rise: Any, years: float
) -> tuple[float, float]:
    """The a and b of the likelihood ratio exp(γa − γ²b/2)."""
    onset = series.anchor[case] - years
    with_baseline = with_itself = with_results = before = 0.0
    # Visits before the onset add nothing. To skip them would be slower, as the processor cannot guess how many.
    for visit in visits_of(series, marker, case):
        carry, risen = data.carry[visit], max(series.age[visit] - onset, 0.0)
        since, before = risen - carry * before, risen
        weighted = since * data.precision[visit]
        with_baseline += weighted * (1 - carry)
        with_itself += weighted * since
        with_results += weighted * data.residual[visit]
    return with_results - with_baseline * rise.pull, max(with_itself - rise.shrink * with_baseline**2, 0.0)


@inline_kernel
def refresh(series: Series, data: Whitened, marker: int, case: int, rise: Any, baseline_variance: float) -> None:
    """Bring a rise's a and b up to date after its residuals or precisions have changed."""
    precision = total = 0.0
    for visit in visits_of(series, marker, case):
        lever = (1 - data.carry[visit]) * data.precision[visit]
        precision += lever * (1 - data.carry[visit])
        total += lever * data.residual[visit]
    rise.shrink = 1 / (precision + 1 / baseline_variance)
    rise.pull = rise.shrink * total
    if rise.on:
        rise.a, rise.b = _fit_of_onset(series, data, marker, case, rise, rise.years)


@kernel
def _log_ratio(rate: float, a: float, b: float) -> float:
    return rate * (a - 0.5 * rate * b)


@kernel
def log_rise_prior(prior: RisePrior, log_rate: float, log_years: float, years: float) -> float:
    """The density of ln rate and ln years."""
    of_rate = -0.5 / prior.rate_variance * (log_rate - prior.log_rate - prior.rate_by_years * log_years) ** 2
    if math.isinf(prior.longest):
        return of_rate - 0.5 / prior.onset_variance * (log_years - prior.onset_centre) ** 2
    if years > prior.longest:
        return -np.inf
    return of_rate + log_years - 0.5 / prior.onset_variance * (years - prior.onset_centre) ** 2


@kernel
def draw_log_rate(random: Random, prior: RisePrior, log_years: float) -> float:
    return prior.log_rate + prior.rate_by_years * log_years + math.sqrt(prior.rate_variance) * random.standard_normal()


@inline_kernel
def update_rise(
    random: Random, series: Series, data: Whitened, marker: int, case: int, rise: Any, prior: RisePrior, log_odds: float
) -> None:
    """`log_odds` are those of this marker's rising, given which of her others do."""
    if rise.on:
        rise.on = not accepts(random, -log_odds - _log_ratio(rise.rate, rise.a, rise.b))
    else:
        # Born from the prior, which then cancels. A draw beyond the cut is simply refused, and the odds allow for it.
        drawn = prior.onset_centre + math.sqrt(prior.onset_variance) * random.standard_normal()
        years = math.exp(drawn) if math.isinf(prior.longest) else drawn
        if 0 < years <= prior.longest:
            log_rate = draw_log_rate(random, prior, math.log(years) if prior.rate_by_years else 0.0)
            rate = math.exp(log_rate)
            a, b = _fit_of_onset(series, data, marker, case, rise, years)
            if accepts(random, log_odds + _log_ratio(rate, a, b)):
                rise.on, rise.a, rise.b = 1, a, b
                rise.log_rate, rise.rate, rise.log_years, rise.years = log_rate, rate, math.log(years), years
    if not rise.on:
        return

    # The data fix the size of the rise, γ√b, so move the onset and let the rate follow.
    step = random.standard_normal()
    log_years = rise.log_years + step * (LONG_STEP if random.random() < LONG_SHARE else SHORT_STEP)
    years = math.exp(log_years)
    a, b = _fit_of_onset(series, data, marker, case, rise, years)
    squared_factor = (rise.b + 1) / (b + 1)
    log_rate, rate = rise.log_rate + 0.5 * math.log(squared_factor), rise.rate * math.sqrt(squared_factor)
    change = _log_ratio(rate, a, b) - _log_ratio(rise.rate, rise.a, rise.b)
    current = log_rise_prior(prior, rise.log_rate, rise.log_years, rise.years)
    proposed = log_rise_prior(prior, log_rate, log_years, years)
    if accepts(random, change + proposed - current):
        rise.log_rate, rise.rate, rise.log_years, rise.years, rise.a, rise.b = log_rate, rate, log_years, years, a, b
        current = proposed

    # About the posterior's SD: the prior's precision and the data's, a² / b, add.
    sd = math.sqrt((rise.b + SMALL) / (1 / prior.rate_variance * (rise.b + SMALL) + max(rise.a, 0.0) ** 2))
    log_rate = rise.log_rate + BEST_STEP * random.standard_normal() * sd
    rate = math.exp(log_rate)
    change = _log_ratio(rate, rise.a, rise.b) - _log_ratio(rise.rate, rise.a, rise.b)
    if accepts(random, change + log_rise_prior(prior, log_rate, rise.log_years, rise.years) - current):
        rise.log_rate, rise.rate = log_rate, rate


@inline_kernel
def gained(series: Series, rise: Any, case: int, visit: int) -> float:
    """What a rise has added by a visit."""
    return float(rise.rate * max(series.age[visit] - series.anchor[case] + rise.years, 0.0)) if rise.on else 0.0


@inline_kernel
def others_rising(rises: Array, marker: int, case: int) -> int:
    count = 0
    for other in range(len(rises)):
        count += rises[other, case].on
    return int(count - rises[marker, case].on)


@kernel
def tally(rises: Array, counts: Floats) -> None:
    """How many cases each marker rises in and, last, how many pairs of markers rise together."""
    counts[:] = 0.0
    for case in range(rises.shape[1]):
        rising = 0
        for marker in range(len(rises)):
            on = rises[marker, case].on
            counts[marker] += on
            counts[-1] += on * rising
            rising += on


@kernel
def log_field(counts: Floats, cases: int, log_odds: Floats, coupling: float, ways: Floats) -> float:
    """ln probability of which markers rise in every case, under the Markov random field (Abrego's equation 2)."""
    total = coupling * counts[-1]
    ways[:] = 0.0
    ways[0] = 1.0  # then, for each n, the summed weight of the ways in which n markers can rise
    for marker in range(len(log_odds)):
        total += log_odds[marker] * counts[marker]
        odds = math.exp(log_odds[marker])
        for rising in range(marker + 1, 0, -1):
            ways[rising] += odds * ways[rising - 1]
    normaliser = ways[0] + ways[1]
    for rising in range(2, len(ways)):
        normaliser += ways[rising] * math.exp(coupling * rising * (rising - 1) / 2)
    return float(total - cases * math.log(normaliser))
