"""The prior of a rise, and the integral over its onset (Abrego 2024, equations 1 and 10)."""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Floats
from engine.methods.changepoint.scoring.rate_table import RateTable, log_mean_ratio
from engine.methods.compiled import SMALL, TINY, inline_kernel, kernel

GAUSS_NODES = (0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15))  # Gauss-Legendre's three, on [0, 1]
GAUSS_WEIGHTS = (5 / 18, 8 / 18, 5 / 18)
INSIDE = 1.000001  # keeps a position in a grid's last cell
HEADROOM = 3.0  # in ln: how far a term may pass the sum's scale before that is raised, and the slack on skipping one
SLOW_SDS = 2.0
LOG_SLOWER_SHARE = 3.1  # -ln of twice the share of rates that are more than SLOW_SDS below the median
# These set the widths of the panels, and so only the speed and the last digits.
WIDENING = 0.5  # for each unit, in ln, by which a span's most falls short of the total
PRIOR_SCALE_GROWTH = 0.4  # the onset's prior changes more slowly further back, by this share of the years
FAINT_SHARE, FAINT_Z_SQUARED = 0.1, 4.0  # a rise that small beside the noise needs no narrower panel


class Rise(NamedTuple):
    """The three grids are even, from 0 to `longest` years since the onset."""

    rates: RateTable
    longest: float
    density: Floats
    cumulative: Floats
    log_rates: Floats  # the mean of ln γ
    shortest_scale: float  # years over which the density can change much
    least_climb: float
    stride_down: float  # a factor on the steps of the walk from her expected result to a lower one
    panel_width: float  # in standard deviations of the integrand
    negligible: float  # a term this far below the total, in ln, is skipped


class History(NamedTuple):
    """Working arrays over the visits at which the marker was measured."""

    times: Floats
    elapsed: Floats  # years from each visit to the one that the onset's prior is counted to
    spans: Floats  # years before each visit in which an onset would first show at that visit
    log_masses: Floats  # prior probability of an onset in that span
    slow_rates: Floats  # for such an onset, SLOW_SDS below the median


class LogSum(NamedTuple):
    """exp(scale) × total."""

    scale: float
    total: float


@inline_kernel
def at_duration(grid: Floats, longest: float, years: float) -> float:
    position = min(years / longest * (len(grid) - 1), len(grid) - INSIDE)
    cell = int(position)
    return float(grid[cell] + (position - cell) * (grid[cell + 1] - grid[cell]))


@kernel
def place_onsets(rise: Rise, history: History, oldest: int, last: int, now: float, round_start: float) -> None:
    """Fill in `history` from visit `oldest` to `last`, for a score at age `now`.

    A repeat keeps the prior of the visit that opened its round, so that it only adds its own evidence. A rise that
    has begun since then is as likely as at any visit.
    """
    for first in range(oldest, last + 1):
        time = history.times[first]
        elapsed = history.elapsed[first] = (round_start if time <= round_start else now) - time
        gap = time - history.times[first - 1] if first else np.inf
        span = history.spans[first] = min(gap, rise.longest - (now - time))
        mass = at_duration(rise.cumulative, rise.longest, elapsed + span)
        history.log_masses[first] = math.log(max(mass - at_duration(rise.cumulative, rise.longest, elapsed), TINY))
        log_rate = at_duration(rise.log_rates, rise.longest, elapsed + span)
        log_rate = min(log_rate, at_duration(rise.log_rates, rise.longest, elapsed))
        history.slow_rates[first] = math.exp(log_rate - SLOW_SDS * rise.rates.spread)


@inline_kernel
def add_span(
    rise: Rise,
    history: History,
    first: int,
    onset: Any,
    surprise: float,
    z_squared: float,
    log_share: float,
    so_far: LogSum,
) -> LogSum:
    """Add the likelihood ratio of a rise that first shows at visit `first`, in an account with that share.

    `onset` is the account's ONSET for that visit, `surprise` its next result less the predicted one, and `z_squared`
    the largest a²/b in the span.
    """
    scale, total = so_far
    shortfall = scale - (log_share + 0.5 * z_squared + history.log_masses[first])
    # Even a slow rise that began long ago would show by now, unless its rate is among the very lowest.
    overshoot = max(history.slow_rates[first] * math.sqrt(onset.b_ramp) - math.sqrt(z_squared), 0.0)
    shortfall += min(0.5 * overshoot**2, LOG_SLOWER_SHARE)
    if shortfall > rise.negligible:
        return so_far

    # Each panel is as wide as the fit, the rate's prior and the onset's prior allow.
    a_step, a_ramp = onset.a_step + onset.a_step_gain * surprise, onset.a_ramp + onset.a_ramp_gain * surprise
    b_step, b_cross, b_ramp = onset.b_step, onset.b_cross, onset.b_ramp
    elapsed, span = history.elapsed[first], history.spans[first]
    panel = rise.panel_width * (1 + WIDENING * max(shortfall, 0.0))
    turning = (z_squared + 1) * (b_step * b_ramp - b_cross * b_cross)
    median_rate = math.exp(at_duration(rise.log_rates, rise.longest, elapsed + min(span, rise.shortest_scale)))
    faintest = FAINT_SHARE * (z_squared + FAINT_Z_SQUARED) / median_rate**2
    lead = 0.0
    while lead < span:
        b = b_ramp + lead * (2 * b_cross + lead * b_step) + faintest
        sharpness = (
            turning / (b * b)
            + b_step / (b * rise.rates.spread**2)
            + 1 / (rise.shortest_scale + PRIOR_SCALE_GROWTH * (elapsed + lead)) ** 2
        )
        width = min(panel / math.sqrt(sharpness), span - lead)
        for node in range(len(GAUSS_NODES)):
            at = lead + GAUSS_NODES[node] * width
            weight = GAUSS_WEIGHTS[node] * width * at_duration(rise.density, rise.longest, elapsed + at)
            a, b = a_ramp + at * a_step, b_ramp + at * (2 * b_cross + at * b_step)
            term = log_share + log_mean_ratio(rise.rates, a, b, at_duration(rise.log_rates, rise.longest, elapsed + at))
            if weight > 0 and term > scale + HEADROOM:
                raised = max(term + math.log(weight), scale)
                total *= math.exp(scale - raised)
                scale = raised
            if weight > 0 and term > scale - rise.negligible - HEADROOM:
                total += weight * math.exp(term - scale)
        lead += width + SMALL
    return LogSum(scale, total)
