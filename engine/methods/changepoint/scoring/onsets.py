"""The prior of a rise, and the integral over its onset (Abrego et al. 2024, equations 1 and 10).

The years in which a rise may have begun are cut into spans, each ending at one of her results. Within a span the
likelihood ratio is smooth in the onset, so it is integrated by Gauss-Legendre panels.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.changepoint.scoring.rate_table import RateTable, log_mean_ratio
from engine.methods.changepoint.scoring.scenarios import a_given, b_at, largest_z_squared
from engine.methods.compiled import SMALL, TINY, inline_kernel, kernel, record

GAUSS_NODES = np.array([0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15)])  # Gauss-Legendre's three, on [0, 1]
GAUSS_WEIGHTS = np.array([5, 8, 5]) / 18
INSIDE = 1.000001  # keeps a position in a grid's last cell
# The rest decide which terms are skipped and how wide the panels are. To change one changes stored models' scores.
HEADROOM = 3.0  # in ln: how far a term may pass the sum's scale before that is raised, and the slack on skipping one
SLOW_SDS = 2.0
LOG_SLOWER_SHARE = 3.1  # -ln of twice the share of rates that are more than SLOW_SDS below the median
WIDENING = 0.5  # for each unit, in ln, by which the most that a span can add falls short of the sum
PRIOR_SCALE_GROWTH = 0.4  # the onset's prior changes more slowly further back, by this share of the years
FAINT_SHARE, FAINT_Z_SQUARED = 0.1, 4.0  # a rise that small beside the noise needs no narrower panel

SPAN = record(
    "years "  # its length
    "elapsed "  # years from its end to the visit that the onset's prior is counted to
    "log_mass "  # ln of the prior probability of an onset in it
    "slow_rate "  # for such an onset, SLOW_SDS below the median
    "median_rate"  # for an onset near its end
)


class Rise(NamedTuple):
    """The prior of a rise. The three grids are even, from 0 to `longest` years since the onset."""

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


class ScaledSum(NamedTuple):
    """The sum exp(scale) × total, which may be too large for a float."""

    scale: float
    total: float


@inline_kernel
def at_duration(grid: Floats, longest: float, years: float) -> float:
    """Interpolate one of a Rise's grids, at that many years since the onset."""
    position = min(len(grid) - INSIDE, years / longest * (len(grid) - 1))
    cell = int(position)
    return float(grid[cell] + (position - cell) * (grid[cell + 1] - grid[cell]))


@kernel
def onset_spans(rise: Rise, times: Floats, now: float, round_start: float) -> Array:
    """Return the SPANs in which a rise may have begun, latest first.

    rise: the prior of a rise.
    times: her ages at the marker's results so far.
    now: her age at the visit being scored.
    round_start: her age at the visit that opened its round. A repeat keeps that visit's prior, so that it adds only
        its own evidence. A rise that has begun since then is as likely as at any visit.
    """
    count, longest = 0, rise.longest
    while count < len(times) and now - times[-1 - count] < longest:
        count += 1
    spans: Array = np.zeros(count, SPAN)
    for back, span in enumerate(spans):
        end = times[-1 - back]
        gap = end - times[-2 - back] if back + 1 < len(times) else np.inf
        span.years = min(gap, longest - (now - end))
        least = span.elapsed = (round_start if end <= round_start else now) - end
        most = least + span.years
        mass = at_duration(rise.cumulative, longest, most) - at_duration(rise.cumulative, longest, least)
        span.log_mass = math.log(max(mass, TINY))
        log_rate = min(at_duration(rise.log_rates, longest, most), at_duration(rise.log_rates, longest, least))
        span.slow_rate = math.exp(log_rate - SLOW_SDS * rise.rates.spread)
        span.median_rate = math.exp(at_duration(rise.log_rates, longest, least + min(span.years, rise.shortest_scale)))
    return spans


@kernel
def _plus(so_far: ScaledSum, weight: float, log_value: float, negligible: float) -> ScaledSum:
    """Add weight × exp(log_value) to a sum, unless it is more than `negligible` below it, in ln."""
    scale, total = so_far
    if weight > 0 and log_value > scale + HEADROOM:
        raised = max(log_value + math.log(weight), scale)
        scale, total = raised, total * math.exp(scale - raised)
    if weight > 0 and log_value > scale - negligible - HEADROOM:
        total += weight * math.exp(log_value - scale)
    return ScaledSum(scale, total)


@inline_kernel
def add_span(so_far: ScaledSum, rise: Rise, span: Any, fit: Any, surprise: float, log_share: float) -> ScaledSum:
    """Add one scenario's likelihood ratio of a rise, integrated over the onsets in one span.

    so_far: the sum to add to. The further a span falls short of it, the wider its panels are.
    rise: the prior of a rise.
    span: the SPAN.
    fit: the scenario's RISE_FIT for that span.
    surprise: the awaited result less the scenario's prediction.
    log_share: ln of the scenario's share of the healthy likelihood, by which the ratio is weighted.
    """
    z_squared = largest_z_squared(fit, surprise, span.years)
    # Even a slow rise that began long ago would show by now, unless its rate is among the very lowest.
    overshoot = max(span.slow_rate * math.sqrt(fit.b_ramp) - math.sqrt(z_squared), 0.0)
    most_added = log_share + 0.5 * z_squared + span.log_mass - min(0.5 * overshoot**2, LOG_SLOWER_SHARE)
    shortfall = so_far.scale - most_added
    if shortfall > rise.negligible:
        return so_far

    a_step, a_ramp = a_given(fit, surprise)
    panel = rise.panel_width * (1 + WIDENING * max(shortfall, 0.0))
    turning = (z_squared + 1) * (fit.b_step * fit.b_ramp - fit.b_cross**2)
    faintest = FAINT_SHARE * (z_squared + FAINT_Z_SQUARED) / span.median_rate**2
    start = 0.0  # of the panel, in years before the span's end
    while start < span.years:
        # The integrand's curvature has three parts: from the fit, the rate's prior and the onset's prior.
        b = b_at(fit, start) + faintest
        prior_scale = rise.shortest_scale + PRIOR_SCALE_GROWTH * (span.elapsed + start)
        curvature = turning / b**2 + fit.b_step / (b * rise.rates.spread**2) + 1 / prior_scale**2
        width = min(panel / math.sqrt(curvature), span.years - start)
        for node in range(len(GAUSS_NODES)):
            lead = start + GAUSS_NODES[node] * width
            density = at_duration(rise.density, rise.longest, span.elapsed + lead)
            log_rate = at_duration(rise.log_rates, rise.longest, span.elapsed + lead)
            log_ratio = log_mean_ratio(rise.rates, a_ramp + lead * a_step, b_at(fit, lead), log_rate)
            so_far = _plus(so_far, GAUSS_WEIGHTS[node] * width * density, log_share + log_ratio, rise.negligible)
        start += width + SMALL
    return so_far
