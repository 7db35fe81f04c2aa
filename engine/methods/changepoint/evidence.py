"""One marker's Bayes factor for a rise, at each visit (Abrego 2024, equations 1, 10 and 13, without sampling)."""

import math
from typing import NamedTuple

import numpy as np

from engine.columns import Floats, Ints
from engine.methods.changepoint.accounts import (
    NO_EPISODE,
    Accounts,
    Healthy,
    begin,
    branch,
    largest_z_squared,
    observe,
    prune,
)
from engine.methods.changepoint.rate_table import RateTable, log_mean_ratio
from engine.methods.compiled import kernel

GAUSS_NODES = (0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15))
GAUSS_WEIGHTS = (5 / 18, 8 / 18, 5 / 18)
# A marker need not rise in a case, so its Bayes factor matters little once it is far below one.
LOG_SMALLEST_FACTOR = -2.0
LOG_SLOWER_SHARE = 3.1  # -ln of twice the share of rates more than two SDs below the median


class Rise(NamedTuple):
    rates: RateTable
    longest: float  # years since the onset
    density: Floats  # of the years since the onset, on an even grid from 0 to `longest`
    cumulative: Floats
    shortest_scale: float  # years over which that density can change much
    panel_width: float  # of a quadrature panel, in standard deviations of the integrand
    negligible: float  # a term this far below the total, in ln, is skipped


class History(NamedTuple):
    """Working arrays over the visits at which the marker was measured."""

    times: Floats
    spans: Floats  # years before each visit in which an onset would first show at that visit
    log_masses: Floats  # prior probability of an onset in that span


@kernel
def at_duration(grid: Floats, longest: float, years: float) -> float:
    position = min(years / longest * (len(grid) - 1), len(grid) - 1.000001)
    cell = int(position)
    return float(grid[cell] + (position - cell) * (grid[cell + 1] - grid[cell]))


@kernel
def _place_onsets(rise: Rise, history: History, oldest: int, last: int, now: float) -> None:
    for first in range(oldest, last + 1):
        since = now - history.times[first]
        gap = history.times[first] - history.times[first - 1] if first else np.inf
        history.spans[first] = min(gap, rise.longest - since)
        mass = at_duration(rise.cumulative, rise.longest, since + history.spans[first]) - at_duration(
            rise.cumulative, rise.longest, since
        )
        history.log_masses[first] = math.log(max(mass, 1e-300))


@kernel
def _log_factor(
    rise: Rise,
    accounts: Accounts,
    count: int,
    history: History,
    oldest: int,
    last: int,
    now: float,
    result: float,
) -> float:
    """ln Bayes factor, were `result` observed at the visit that the accounts are waiting for."""
    states, rates = accounts.states, rise.rates
    best = -np.inf
    for index in range(count):
        state = states[index]
        state.standing = state.log_weight - 0.5 * (result - state.predicted) ** 2 * state.precision
        best = max(best, state.standing)
    healthy = 0.0
    for index in range(count):
        if states[index].standing > best - rise.negligible - 3:
            healthy += math.exp(states[index].standing - best)
    log_healthy = best + math.log(healthy)

    # The sum is exp(top) × total. It starts with onsets after her last result, which no result can show.
    top = LOG_SMALLEST_FACTOR
    total = at_duration(rise.cumulative, rise.longest, now - history.times[last]) * math.exp(-top)
    median_rate, slow_rate = math.exp(rates.log_rate), math.exp(rates.log_rate - 2 * rates.spread)
    for index in range(count):
        surprise = result - states[index].predicted
        log_share = states[index].standing - log_healthy
        ceiling = log_share + states[index].rise_bound + 0.5 * max(surprise, 0.0) ** 2 * states[index].precision
        for first in range(last, oldest - 1, -1):
            if top - ceiling - history.log_masses[first] > rise.negligible:
                continue
            onset = accounts.onsets[index, first]
            a_step = onset.a_step + onset.a_step_gain * surprise
            a_ramp = onset.a_ramp + onset.a_ramp_gain * surprise
            b_step, b_cross, b_ramp = onset.b_step, onset.b_cross, onset.b_ramp
            span = history.spans[first]
            z_squared = largest_z_squared(a_step, a_ramp, b_step, b_cross, b_ramp, span)
            shortfall = top - (log_share + 0.5 * z_squared + history.log_masses[first])
            # Even a slow rise that began long ago would show by now, unless its rate is among the very lowest.
            overshoot = max(slow_rate * math.sqrt(b_ramp) - math.sqrt(z_squared), 0.0)
            shortfall += min(0.5 * overshoot**2, LOG_SLOWER_SHARE)
            if shortfall > rise.negligible:
                continue

            # Gauss-Legendre panels, each as wide as the fit, the rate's prior and the onset's prior allow.
            since = now - history.times[first]
            panel = rise.panel_width * (1 + 0.5 * max(shortfall, 0.0))
            turning = (z_squared + 1) * (b_step * b_ramp - b_cross * b_cross)
            faintest = 0.1 * (z_squared + 4) / median_rate**2
            lead = 0.0
            while lead < span:
                b = b_ramp + lead * (2 * b_cross + lead * b_step) + faintest
                sharpness = (
                    turning / (b * b)
                    + b_step / (b * rates.spread**2)
                    + 1 / (rise.shortest_scale + 0.4 * (since + lead)) ** 2
                )
                width = min(panel / math.sqrt(sharpness), span - lead)
                for node in range(3):
                    at = lead + GAUSS_NODES[node] * width
                    weight = GAUSS_WEIGHTS[node] * width * at_duration(rise.density, rise.longest, since + at)
                    ratio = log_mean_ratio(rates, a_ramp + at * a_step, b_ramp + at * (2 * b_cross + at * b_step))
                    term = log_share + ratio
                    if weight > 0 and term > top + 3:
                        raised = max(term + math.log(weight), top)
                        total *= math.exp(top - raised)
                        top = raised
                    if weight > 0 and term > top - rise.negligible - 3:
                        total += weight * math.exp(term - top)
                lead += width + 1e-12
    return top + math.log(max(total, 1e-30))


@kernel
def _monotone_log_factor(
    rise: Rise, accounts: Accounts, count: int, history: History, oldest: int, last: int, result: float
) -> float:
    """ln Bayes factor made non-decreasing in the latest result.

    In a mixture, a higher result can fit an episode better than a rise. So walk from her expected result to
    the actual one over points that her past alone fixes, never turning back, and interpolate the last step.
    """
    now = history.times[last]
    expected, deviation, best = 0.0, 1.0, -np.inf
    for index in range(count):
        state = accounts.states[index]
        if state.episode == NO_EPISODE and state.log_weight > best:
            expected, deviation, best = state.predicted, 1 / math.sqrt(state.precision), state.log_weight
    upward = result >= expected
    distance = abs(result - expected) / deviation
    reached = 0.0
    value = _log_factor(rise, accounts, count, history, oldest, last, now, expected)
    while True:
        step = max(0.5, 0.06 * reached, 0.8 - 0.2 * reached) if upward else max(1.5, reached)
        point = expected + (reached + step) * (deviation if upward else -deviation)
        following = _log_factor(rise, accounts, count, history, oldest, last, now, point)
        following = max(following, value) if upward else min(following, value)
        if not reached + step < distance:
            return float(value + (following - value) * (distance - reached) / step)
        reached, value = reached + step, following


@kernel
def score_women(
    healthy: Healthy,
    rise: Rise,
    starts: Ints,
    ages: Floats,
    residuals: Floats,
    noise_scales: Floats,
    wanted: Floats,
    kept: Accounts,
    candidates: Accounts,
    history: History,
) -> int:
    """Replace each NaN in `wanted` with the visit's ln Bayes factor.

    `residuals` are results less the healthy mean. The last woman's accounts stay in `kept`, and their number
    is returned.
    """
    is_mixture = len(healthy.noise_variances) > 1 or len(healthy.episode_odds) > 0
    count = 0
    for woman in range(len(starts) - 1):
        count = begin(healthy, kept)
        oldest, last = 0, -1
        for visit in range(starts[woman], starts[woman + 1]):
            now, result = ages[visit], residuals[visit]
            measured = not math.isnan(result)
            needed = math.isnan(wanted[visit])
            if measured:
                last += 1
                history.times[last] = now
            while oldest <= last and now - history.times[oldest] >= rise.longest:
                oldest += 1
            _place_onsets(rise, history, oldest, last, now)
            if measured:
                made = branch(healthy, kept, count, candidates, history.times, oldest, last, noise_scales[visit])
                if needed and is_mixture:
                    wanted[visit] = _monotone_log_factor(rise, candidates, made, history, oldest, last, result)
                    needed = False
                observe(candidates, made, history.spans, oldest, last, result)
                count = prune(candidates, made, kept, oldest, last)
            if needed:
                wanted[visit] = (
                    _log_factor(rise, kept, count, history, oldest, last, now, 0.0) if oldest <= last else 0.0
                )
    return count
