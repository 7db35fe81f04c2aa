"""Draw one series' benign episodes exactly, by summing over their first and last visits and sampling back."""

import math
from typing import NamedTuple

import numpy as np

from engine.columns import Array, Floats
from engine.methods.changepoint.accounts import NO_EPISODE
from engine.methods.changepoint.fitting.default_state import RATES
from engine.methods.changepoint.fitting.draws import Random
from engine.methods.compiled import kernel, record

KINDS = len(RATES)
# One for each result. `height` is the part that the visits of its episode share.
VISIT = record("height", integers="kind goes_on")
# One for each kind of episode: its chance of starting, its mean height and the shared part of its variance.
KIND = record("chance height shared")
# A result's precision, with its root and logarithm.
NOISE = record("precision root log")
# One for each visit of the series in hand. The caller fills in the residual, the chance that an episode lasts
# from the visit before, and the menopause. `before` is the ln likelihood of the earlier results with any episode
# over; `alone` and `whole` weigh the visit being in no episode, and every way of it being the last of one or none.
STEP = record("residual lasts before alone whole", integers="premenopausal")


class Workings(NamedTuple):
    steps: Array
    endings: Floats  # the weight of each possible episode, by last visit, first visit and kind
    factors: Floats  # the part of those weights outside the exponential
    kinds: Array
    noise: Array  # by noise level, menopause and kind of episode (none last)
    normal: Floats  # equations of the healthy mean


def workings_for(visits: int) -> Workings:
    return Workings(
        np.zeros(visits + 1, STEP),
        np.zeros((visits, visits, KINDS)),
        np.zeros((visits, KINDS)),
        np.zeros(KINDS, KIND),
        np.zeros((3, 2, KINDS + 1), NOISE),
        np.zeros((6, 4)),
    )


@kernel
def chance_of_lasting(lasting: float, pace: float, gap: float) -> float:
    return lasting + (1 - lasting) * math.exp(-gap * pace)


@kernel
def sum_forward(work: Workings, level: int, start: int, stop: int) -> None:
    steps, kinds, noise = work.steps, work.kinds, work.noise[level]
    steps[start].before = 0.0
    for last in range(start, stop):
        step, plain = steps[last], noise[steps[last].premenopausal, NO_EPISODE]
        alone = top = step.before - 0.5 * step.residual**2 * plain.precision
        for index in range(KINDS):
            kind = kinds[index]
            precision = total = squares = 0.0
            factor = kind.chance * (1 - steps[last + 1].lasts)
            for first in range(last, start - 1, -1):
                each, off = noise[steps[first].premenopausal, index], steps[first].residual - kind.height
                precision += each.precision
                total += each.precision * off
                squares += each.precision * off * off
                shrink, factor = 1 / (1 + kind.shared * precision), factor * each.root
                fit = steps[first].before + 0.5 * (kind.shared * shrink * total * total - squares)
                work.endings[last, first, index], work.factors[first, index] = fit, factor * math.sqrt(shrink)
                top = max(top, fit) if factor > 1e-200 else top
                factor *= steps[first].lasts
        step.whole = step.alone = (
            (1 - kinds[0].chance - kinds[1].chance - kinds[2].chance) * plain.root * math.exp(alone - top)
        )
        for first in range(start, last + 1):
            for index in range(KINDS):
                weight = work.factors[first, index] * math.exp(min(work.endings[last, first, index] - top, 0.0))
                work.endings[last, first, index] = weight
                step.whole += weight
        steps[last + 1].before = top + math.log(step.whole)


@kernel
def draw_episodes(random: Random, work: Workings, level: int, visits: Array, start: int, stop: int) -> None:
    """Those from visit `start` up to `stop`, given that none crosses either edge."""
    steps, last = work.steps, stop - 1
    sum_forward(work, level, start, stop)
    while last >= start:
        left = random.random() * steps[last].whole - steps[last].alone
        first, index = last + 1, NO_EPISODE
        while left > 0 and (first > start or index < KINDS - 1):
            index = (index + 1) % KINDS
            first -= index == 0
            left -= work.endings[last, first, index]
        if index == NO_EPISODE:
            visits[last].kind, visits[last].goes_on, visits[last].height = NO_EPISODE, 0, 0.0
            last -= 1
            continue
        kind = work.kinds[index]
        precision, total = 1 / kind.shared, kind.height / kind.shared
        for visit in range(first, last + 1):
            weight = work.noise[level, steps[visit].premenopausal, index].precision
            precision, total = precision + weight, total + weight * steps[visit].residual
        height = total / precision + random.standard_normal() / math.sqrt(precision)
        for visit in range(first, last + 1):
            visits[visit].kind, visits[visit].goes_on, visits[visit].height = index, visit > first, height
        last = first - 1
