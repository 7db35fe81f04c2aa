"""How a woman passes from one visit to the next (docs/methods.md, "From one visit to the next").

Her departure is her result less the healthy mean and her own baseline. First her last departure meets its fate, and
then she may jump by one rung of a ladder. Benign episodes and rises use the same ladder, and differ in their chances.
The scorer, the sampler and the predictive check all take those from here.

In every function `own` is a MARKER record, `gap` is the years since her last result (infinite at her first), and
`premenopausal` is the chance that she is before the menopause.
"""

import math
from typing import Any

import numpy as np

from engine.core.columns import Floats
from engine.methods.changepoint.default.parameters import DefaultMarker
from engine.methods.compiled import kernel, record

MARKER = record(" ".join(DefaultMarker.model_fields))

# Her state at a visit: no episode, a benign one that will soon pass or that lasts, or a tumour's rise.
STATES = 4
WELL, PASSING, LASTING, RISING = range(STATES)

# What becomes of her last departure. An opening is a state with one of the fates that it allows.
FATES = 4
REMEMBERED, HELD, GONE, KEPT = range(FATES)
OPENING_STATES = np.array([WELL, PASSING, PASSING, LASTING, LASTING, RISING])
OPENING_FATES = np.array([REMEMBERED, HELD, GONE, HELD, GONE, KEPT])
OPENINGS, STAYING_WELL, STILL_RISING = 6, 0, 5

# The ladder, in units of the marker's usual noise. Its sizes are fixed, as free ones cannot be told from each other.
JUMPS = np.array([-5.0, 0.0, 1.5, 3.0, 6.0, 12.0, 24.0, 48.0])
JUMP_SDS = np.where(JUMPS < 0, 2.5, 0.36 * JUMPS)  # so that neighbouring rungs blend into a smooth density
RUNGS = len(JUMPS)
DOWN, NO_JUMP, LOWEST_UP = 0, 1, 2
IS_BENIGN_RUNG = ~np.isin(JUMPS, (1.5, 48))  # no episode is as small as her noise, or as high as a late tumour

NOISE_WEIGHTS = np.array([1 / 6, 2 / 3, 1 / 6])  # Gauss-Hermite's, so that three levels stand for a log-normal spread
LEVELS, USUAL_LEVEL = len(NOISE_WEIGHTS), 1
REFERENCE_AGE, PREMENOPAUSAL_AGE = 60.0, 50.0

# Judgement, since screening cohorts hold too few results days apart, or years into a rise, to teach these.
SHORTEST_GAP = 0.04  # years
NEAR_MEMORY = 0.85  # the rest of her noise is the assay's
LASTING_YEARS = 5.0
# Multiples of the variance of her own wandering: an episode waxes and wanes, and a rise seldom dips.
EPISODE_WANDER, RISE_WANDER = 2.0, 0.4

# How a rise's gain grows with the gap. A new one starts slowly, and an old one that is still undiagnosed is a slow one.
FIRST_POWER, LATER_POWER = 1.5, 0.5
LONGEST_SPAN = 1.3  # years, which any longer gap nears, and which a first visit counts as
LATER_SPREAD = 1.4  # of later gains, over that of the first, since a rise may speed up or level off


@kernel
def softened(gap: float) -> float:
    """Give the gap as the model counts it: never quite nothing, so that a day makes no cliff."""
    return math.sqrt(gap * gap + SHORTEST_GAP * SHORTEST_GAP)


@kernel
def healthy_mean(own: Any, age: Any, premenopausal: Any) -> Any:
    before = own.pre_shift + own.pre_slope * (age - PREMENOPAUSAL_AGE)
    return own.mu_theta + own.slope * (age - REFERENCE_AGE) + premenopausal * before


@kernel
def noise_variance(own: Any, level: int, premenopausal: float) -> float:
    usual = own.sigma2 * (1 + premenopausal * math.expm1(own.log_pre_noise))
    return float(usual * math.exp((level - USUAL_LEVEL) * own.log_noise_ratio))


@kernel
def fates(own: Any, gap: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Give, for each fate, the share of her last departure that stays, and the new variance over her noise's."""
    years, memory = softened(gap), 0.0
    if math.isfinite(gap):
        memory = own.memory + (NEAR_MEMORY - own.memory) * math.exp(-years / math.exp(own.log_memory_years))
    assay, hers = 2 * (1 - NEAR_MEMORY), 2 * (NEAR_MEMORY - memory)  # in the difference of two results
    in_episode, in_rise = assay + EPISODE_WANDER * hers, assay + RISE_WANDER * hers
    return (memory, 1.0, 0.0, 1.0), (1 - memory * memory, in_episode, 1.0, in_rise)


@kernel
def _gains(median: float, spread: float, shares: Floats) -> None:
    """Share a log-logistic gain among the rungs. Each takes the gains that are nearest to it by ratio."""
    odds_below = math.exp(math.log(JUMPS[LOWEST_UP] / math.sqrt(2) / median) / spread)
    doubling, above = 2 ** (1 / spread), 1.0
    for rung in range(NO_JUMP, RUNGS - 1):
        beyond = 1 / (1 + odds_below)
        shares[rung], above, odds_below = above - beyond, beyond, odds_below * doubling
    shares[DOWN], shares[RUNGS - 1] = 0.0, above


@kernel
def rise_chances(own: Any, gap: float) -> tuple[float, float]:
    """Give the weights that a rise begins and that one goes on. Otherwise she is diagnosed, and has no more visits."""
    years = softened(gap)
    return own.prevalence * -math.expm1(-years / own.onset_years), math.exp(-years / own.rise_years)


@kernel
def fill_chances(own: Any, gap: float, premenopausal: float, chances: Floats, space: Floats) -> None:
    """Write the chance of each step, by opening, rung and next state. Steps that cannot happen are left at 0.

    The benign steps from a benign state add up to 1. Those into a rise are on top of that, in units of her prior odds
    of cancer. `space` is shaped (2, RUNGS), and is scratch.
    """
    years, episode_years = softened(gap), math.exp(own.log_episode_years)
    passing_ends, lasting_ends = -math.expm1(-years / episode_years), -math.expm1(-years / LASTING_YEARS)

    # Episodes start at a steady rate, so those that she is found in are the ones that began within their own span.
    rates = (own.low_rate, 0.0, 0.0, own.slight_rate, own.small_rate, own.large_rate, own.huge_rate, 0.0)
    often = 1 + premenopausal * math.expm1(own.log_pre_episodes)
    passing = often * (1 - own.lasting) * passing_ends
    lasting = often * own.lasting * lasting_ends * LASTING_YEARS / episode_years
    calm = 1 / (1 + sum(rates) * (passing + lasting))

    begins, goes_on = rise_chances(own, gap)
    first_gains, later_gains = space[0], space[1]
    span, spread = LONGEST_SPAN * math.tanh(years / LONGEST_SPAN), math.sqrt(3 * own.sigma2_gamma) / math.pi
    _gains(math.exp(own.mu_gamma) / own.unit * span**FIRST_POWER, spread, first_gains)
    _gains(math.exp(own.mu_growth) / own.unit * span**LATER_POWER, LATER_SPREAD * spread, later_gains)

    for opening in range(STILL_RISING):
        state, fate = OPENING_STATES[opening], OPENING_FATES[opening]
        ends = passing_ends if state == PASSING else lasting_ends
        chance = 1.0 if fate == REMEMBERED else 1 - ends if fate == HELD else ends
        benign = chance * calm
        for rung in range(RUNGS):
            chances[opening, rung, PASSING] = benign * rates[rung] * passing
            chances[opening, rung, LASTING] = benign * rates[rung] * lasting
            chances[opening, rung, RISING] = chance * begins * first_gains[rung]
        chances[opening, NO_JUMP, state if fate == HELD else WELL] = benign
    for rung in range(RUNGS):
        chances[STILL_RISING, rung, RISING] = goes_on * later_gains[rung]
