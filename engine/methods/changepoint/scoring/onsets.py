"""The prior of a rise, and the integral over its onset (Abrego 2024, equations 1 and 10)."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.changepoint.scoring import lanes
from engine.methods.changepoint.scoring.lanes import Lanes, lanes_record, load, store
from engine.methods.changepoint.scoring.rate_table import RateTable, locate, look_up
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
    median_rates: Floats  # for one early in the span


# Some spans to integrate together. Each is one account's, and `most` is the most that it can add, in ln.
SPANS = lanes_record("a_step a_ramp b_step b_cross b_ramp z_squared log_share most elapsed span median_rate done")
NODES = lanes_record("across signal term weight")  # one node of a panel in each of those spans


class Batch(NamedTuple):
    spans: Array  # one SPANS
    nodes: Array  # NODES, for each of a panel's


def new_batch() -> Batch:
    return Batch(lanes.zeros((1,), SPANS), lanes.zeros((len(GAUSS_NODES),), NODES))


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
        early = elapsed + min(span, rise.shortest_scale)
        history.median_rates[first] = math.exp(at_duration(rise.log_rates, rise.longest, early))


@inline_kernel
def most_added(history: History, first: int, b_ramp: Lanes, z_squared: Lanes, log_share: Lanes) -> Lanes:
    """In ln, by a rise that first shows at visit `first`. `z_squared` is the largest a²/b in its span."""
    # Even a slow rise that began long ago would show by now, unless its rate is among the very lowest.
    overshoot = lanes.maximum(history.slow_rates[first] * lanes.sqrt(b_ramp) - lanes.sqrt(z_squared), 0)
    unlikely = lanes.minimum(0.5 * overshoot * overshoot, LOG_SLOWER_SHARE)
    return log_share + 0.5 * z_squared + history.log_masses[first] - unlikely


@inline_kernel
def integrate(rise: Rise, batch: Batch, scale: float) -> tuple[Lanes, Lanes]:
    """Each of some SPANS' likelihood ratio times its account's share, as a scale in ln and a total on that scale.

    Each starts from `scale`, that of the sum so far, and raises it only on meeting a much larger term.
    """
    spans = batch.spans[0]
    a_step, a_ramp, log_share = load(spans.a_step), load(spans.a_ramp), load(spans.log_share)
    b_step, b_cross, b_ramp = load(spans.b_step), load(spans.b_cross), load(spans.b_ramp)
    elapsed, span, z_squared = load(spans.elapsed), load(spans.span), load(spans.z_squared)
    cells = len(rise.density) - 1

    # Each panel is as wide as the fit, the rate's prior and the onset's prior allow.
    panel = rise.panel_width * (1 + WIDENING * lanes.maximum(scale - load(spans.most), 0))
    turning = (z_squared + 1) * (b_step * b_ramp - b_cross * b_cross)
    faintest = FAINT_SHARE * (z_squared + FAINT_Z_SQUARED) / (load(spans.median_rate) * load(spans.median_rate))
    scales, totals, lead = lanes.spread(scale), lanes.spread(0), lanes.spread(0)
    while lanes.bits(lead < span):
        per_b = 1 / (b_ramp + lead * (2 * b_cross + lead * b_step) + faintest)
        prior_scale = rise.shortest_scale + PRIOR_SCALE_GROWTH * (elapsed + lead)
        sharpness = turning * (per_b * per_b) + b_step / rise.rates.spread**2 * per_b + 1 / (prior_scale * prior_scale)
        width = lanes.where(lead < span, lanes.minimum(panel / lanes.sqrt(sharpness), span - lead), 0)
        # In short loops, the processor can work on several nodes at once.
        for place in range(len(batch.nodes)):
            node, at = batch.nodes[place], lead + GAUSS_NODES[place] * width
            a, b = a_ramp + at * a_step, b_ramp + at * (2 * b_cross + at * b_step)
            across, log_root, rest = locate(rise.rates, a, b)
            store(node.across, across)
            store(node.signal, log_root)
            store(node.term, log_share + rest)
        for place in range(len(batch.nodes)):
            node, at = batch.nodes[place], lead + GAUSS_NODES[place] * width
            position = lanes.minimum(lanes.maximum((elapsed + at) * (cells / rise.longest), 0), cells + 1 - INSIDE)
            cell = lanes.floor(position)
            store(node.weight, GAUSS_WEIGHTS[place] * width * lanes.between(rise.density, cell, position - cell))
            store(node.signal, load(node.signal) + lanes.between(rise.log_rates, cell, position - cell))
        for place in range(len(batch.nodes)):
            node = batch.nodes[place]
            store(node.term, load(node.term) + look_up(rise.rates, load(node.across), load(node.signal)))
        for place in range(len(batch.nodes)):
            term, weight = load(batch.nodes[place].term), load(batch.nodes[place].weight)
            is_large = (weight > 0) & (term > scales + HEADROOM)
            if lanes.bits(is_large):
                raised = lanes.where(is_large, lanes.maximum(term + lanes.log(weight), scales), scales)
                totals *= lanes.exp(scales - raised)
                scales = raised
            counts = (weight > 0) & (term > scales - (rise.negligible + HEADROOM))
            totals += weight * lanes.where(counts, lanes.exp(term - scales), 0)
        lead += width + SMALL
    return scales, totals
