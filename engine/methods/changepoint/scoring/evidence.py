"""One marker's Bayes factor for a rise, at each visit (Abrego 2024, equation 13, without sampling)."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints
from engine.methods.changepoint.scoring import lanes
from engine.methods.changepoint.scoring.accounts import (
    Accounts,
    Candidates,
    Healthy,
    begin,
    branch,
    largest_z_squared,
    observe,
    prune,
    stay,
)
from engine.methods.changepoint.scoring.lanes import WIDTH, load, store
from engine.methods.changepoint.scoring.onsets import (
    HEADROOM,
    Batch,
    History,
    Rise,
    at_duration,
    integrate,
    most_added,
    place_onsets,
)
from engine.methods.compiled import inline_kernel, kernel

# A marker need not rise in a case, so its Bayes factor matters little once it is far below one.
LOG_SMALLEST_FACTOR = -2.0
LEAST_TOTAL = 1e-30
# The walk from her expected result to her actual one, in SDs. Upward it is finest where the cut-offs fall.
FIRST_STEP, STEP_SHRINKAGE, FINEST_STEP, STEP_GROWTH = 0.8, 0.2, 0.5, 0.06
STEP_DOWN = 1.5
RAISED_SDS = 3.0  # from here on, the factor climbs by at least the marker's `least_climb`
VISIT_BITS = 32  # a span is listed as its account and way, above that many bits for its first visit


class Results(NamedTuple):
    """One marker at every visit of some women. Woman i has visits starts[i] to starts[i + 1]."""

    starts: Ints
    ages: Floats
    round_starts: Floats  # the age that the years since an onset are counted to
    residuals: Floats  # results less the healthy mean; NaN where it was not measured
    noise_scales: Floats


@inline_kernel
def _share_out(rise: Rise, candidates: Candidates, count: int, result: float) -> None:
    """Give each account its surprise at `result`, and its share of the healthy likelihood."""
    bests, healthy = lanes.spread(-np.inf), lanes.spread(0)
    for index in range(count):
        state = candidates.states[index]
        surprise = result - load(state.predicted)
        merit = load(state.log_weight) - 0.5 * surprise * surprise * load(state.precision)
        store(state.surprise, surprise)
        store(state.merit, merit)
        bests = lanes.maximum(merit, bests)
    best = lanes.highest(bests)
    for index in range(count):
        merit = load(candidates.states[index].merit)
        healthy += lanes.where(merit > best - rise.negligible - HEADROOM, lanes.exp(merit - best), 0)
    log_healthy = best + math.log(lanes.summed(healthy))
    for index in range(count):
        store(candidates.states[index].log_share, load(candidates.states[index].merit) - log_healthy)


@inline_kernel
def _list_spans(candidates: Candidates, count: int, history: History, oldest: int, last: int, least: float) -> int:
    """List the spans that may add `least` or more, in ln, by account and latest first. Return their number."""
    listed = 0
    for index in range(count):
        state = candidates.states[index]
        surprise, log_share = load(state.surprise), load(state.log_share)
        above = lanes.maximum(surprise, 0)
        ceiling = log_share + load(state.rise_bound) + 0.5 * above * above * load(state.precision)
        ways, earliest = 0, last
        for first in range(last, oldest - 1, -1):
            onset, bound = candidates.onsets[index, first], ceiling + history.log_masses[first]
            if lanes.bits(bound >= least):
                z_squared = largest_z_squared(onset, surprise, history.spans[first])
                most = most_added(history, first, load(onset.b_ramp), z_squared, log_share)
                store(onset.z_squared, z_squared)
                store(onset.most, most)
                bound, earliest = lanes.minimum(most, bound), first
                ways |= lanes.bits(bound >= least)
            store(onset.bound, bound)
        while ways:
            way = lanes.first_of(ways)
            ways &= ways - 1
            for first in range(last, earliest - 1, -1):
                candidates.listed[listed] = (index * WIDTH + way) << VISIT_BITS | first
                listed += candidates.onsets[index, first].bound[way] >= least  # an `if` here is too hard to predict
    return listed


@kernel
def _log_factor(
    rise: Rise,
    candidates: Candidates,
    count: int,
    history: History,
    batch: Batch,
    oldest: int,
    last: int,
    result: float,
) -> float:
    """ln Bayes factor, were `result` observed at the visit that the candidates of `count` accounts are waiting for."""
    _share_out(rise, candidates, count, result)
    # The sum is exp(scale) × total. It starts with onsets after her last result, which no result can show.
    scale = LOG_SMALLEST_FACTOR
    total = at_duration(rise.cumulative, rise.longest, history.elapsed[last]) * math.exp(-scale)
    listed = _list_spans(candidates, count, history, oldest, last, scale - rise.negligible)
    spans, done = batch.spans[0], 0
    while done < listed:
        filled = 0
        store(spans.span, 0)
        while filled < WIDTH and done < listed:
            account, first = candidates.listed[done] >> VISIT_BITS, candidates.listed[done] & (1 << VISIT_BITS) - 1
            state, onset = candidates.states[account // WIDTH], candidates.onsets[account // WIDTH, first]
            way, done = account % WIDTH, done + 1
            if onset.bound[way] < scale - rise.negligible:
                continue
            spans.a_step[filled] = onset.a_step[way] + onset.a_step_gain[way] * state.surprise[way]
            spans.a_ramp[filled] = onset.a_ramp[way] + onset.a_ramp_gain[way] * state.surprise[way]
            spans.b_step[filled], spans.b_cross[filled] = onset.b_step[way], onset.b_cross[way]
            spans.b_ramp[filled], spans.z_squared[filled] = onset.b_ramp[way], onset.z_squared[way]
            spans.log_share[filled], spans.most[filled] = state.log_share[way], onset.most[way]
            spans.elapsed[filled], spans.span[filled] = history.elapsed[first], history.spans[first]
            spans.median_rate[filled], spans.done[filled] = history.median_rates[first], done
            filled += 1
        scales, totals = integrate(rise, batch, scale)
        raised = lanes.bits(scales > scale)
        if not raised:
            total += lanes.summed(totals)
            continue
        # A higher scale makes the later spans coarser or negligible, so they are taken again.
        raiser = lanes.first_of(raised)
        for earlier in range(raiser):
            total += lanes.lane(totals, earlier)
        total = total * math.exp(scale - lanes.lane(scales, raiser)) + lanes.lane(totals, raiser)
        scale, done = lanes.lane(scales, raiser), int(spans.done[raiser])
    return scale + math.log(max(total, LEAST_TOTAL))


@kernel
def _climbing_log_factor(
    rise: Rise,
    candidates: Candidates,
    count: int,
    history: History,
    batch: Batch,
    oldest: int,
    last: int,
    result: float,
) -> float:
    """ln Bayes factor, made to climb with the latest result.

    In a mixture, a higher result can fit an episode better than a rise. So walk from her expected result to
    the actual one over points that her past alone fixes, never turning back, and interpolate the last step.
    """
    expected, deviation, best = 0.0, 1.0, -np.inf
    for index in range(count):
        state = candidates.states[index]
        weights = load(state.log_weight) + load(state.preference)
        if lanes.bits(weights > best):
            best = lanes.highest(weights)
            way = lanes.first_of(lanes.bits(weights >= best))
            expected, deviation = state.predicted[way], 1 / math.sqrt(state.precision[way])
    upward = result >= expected
    distance = abs(result - expected) / deviation
    reached = 0.0
    value = _log_factor(rise, candidates, count, history, batch, oldest, last, expected)
    while True:
        step = rise.stride_down * max(STEP_DOWN, reached)
        if upward:
            step = max(FINEST_STEP, STEP_GROWTH * reached, FIRST_STEP - STEP_SHRINKAGE * reached)
        point = expected + (reached + step) * (deviation if upward else -deviation)
        following = _log_factor(rise, candidates, count, history, batch, oldest, last, point)
        climb = rise.least_climb * step * deviation if reached >= RAISED_SDS else 0.0
        following = max(following, value + climb) if upward else min(following, value)
        if not reached + step < distance:
            return float(value + (following - value) * (distance - reached) / step)
        reached, value = reached + step, following


@kernel
def score_women(
    healthy: Healthy,
    rise: Rise,
    results: Results,
    wanted: Floats,
    kept: Accounts,
    candidates: Candidates,
    history: History,
    batch: Batch,
) -> int:
    """Replace each NaN in `wanted` with the visit's ln Bayes factor.

    The last four are working space. The last woman's accounts stay in `kept`, and their number is returned.
    """
    is_mixture = len(healthy.noise_variances) > 1 or len(healthy.course.odds) > 0
    count = 0
    for woman in range(len(results.starts) - 1):
        count = begin(healthy, kept)
        oldest, last = 0, -1
        for visit in range(results.starts[woman], results.starts[woman + 1]):
            now, result = results.ages[visit], results.residuals[visit]
            measured = not math.isnan(result)
            needed = math.isnan(wanted[visit])
            if measured:
                last += 1
                history.times[last] = now
            while oldest <= last and now - history.times[oldest] >= rise.longest:
                oldest += 1
            place_onsets(rise, history, oldest, last, now, results.round_starts[visit])
            if measured:
                noise_scale = results.noise_scales[visit]
                branch(healthy, kept, count, candidates, history.times, oldest, last, noise_scale)
                if needed and is_mixture:
                    wanted[visit] = _climbing_log_factor(rise, candidates, count, history, batch, oldest, last, result)
                    needed = False
                    if visit + 1 == results.starts[woman + 1] < results.starts[-1]:
                        break  # nothing will read her accounts again
                observe(candidates, count, history.spans, oldest, last, result)
                count = prune(candidates, count, kept, oldest, last)
            if needed and oldest <= last:
                stay(kept, count, candidates, oldest, last)
                wanted[visit] = _log_factor(rise, candidates, count, history, batch, oldest, last, 0.0)
            elif needed:
                wanted[visit] = 0.0
    return count
