"""Which of a case's markers rise: a Markov random field (Abrego 2024, equation 2).

`rises` is by marker and case, and its records say whether each is `on`.
"""

import math

from engine.core.columns import Array, Floats
from engine.methods.compiled import inline_kernel, kernel

INFORMATION_OF_A_RISE = 0.15  # about its log odds, roughly, from whether it happened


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
    """ln probability of which markers rise in every case."""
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
