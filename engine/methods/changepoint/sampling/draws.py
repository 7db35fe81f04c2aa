"""Conjugate draws and Metropolis tests that both samplers use. A prior is its two numbers."""

import math
from typing import Any

import numpy as np

from engine.methods.compiled import SMALL, kernel

Random = np.random.Generator
BEST_STEP = 2.4  # of a random walk in one dimension, in posterior SDs (Gelman, Roberts and Gilks 1996)
WIDEST_LOG_ODDS = 30.0


@kernel
def accepts(random: Random, log_ratio: float) -> bool:
    return log_ratio > 0 or log_ratio > -random.standard_exponential()


@kernel
def draw_mean(random: Random, mean: float, variance: float, weighted_sum: float, precision: float) -> float:
    """From a normal prior, and data whose precisions add to `precision`."""
    total = precision + 1 / variance
    return (weighted_sum + mean / variance) / total + random.standard_normal() / math.sqrt(total)


@kernel
def draw_variance(random: Random, shape: float, scale: float, squares: float, count: float) -> float:
    return max((scale + 0.5 * squares) / max(random.standard_gamma(shape + 0.5 * count), SMALL), SMALL)


@kernel
def draw_censored(random: Random, mean: float, variance: float, limit: Any) -> float:
    """From a normal distribution, on the far side of a LIMIT. In the tail it is by Robert's (1995) method."""
    sd = limit.side * math.sqrt(variance)
    least = (limit.value - mean) / sd
    pace = (least + math.sqrt(least * least + 4)) / 2
    while math.isfinite(least):
        z = random.standard_normal() if least < 0 else least + random.standard_exponential() / pace
        if z > least if least < 0 else accepts(random, -0.5 * (z - pace) ** 2):
            return float(mean + sd * z)
    return np.nan


@kernel
def log_normal(value: float, mean: float, variance: float) -> float:
    """Up to a constant, as are the next two."""
    return -0.5 * (value - mean) ** 2 / variance


@kernel
def log_inverse_gamma(value: float, shape: float, scale: float) -> float:
    """The density of ln value, on which the random walks move."""
    return -shape * math.log(value) - scale / value


@kernel
def log_beta(value: float, alpha: float, beta: float) -> float:
    """The density of logit value."""
    return alpha * math.log(value) + beta * math.log1p(-value)


@kernel
def logistic(value: float) -> float:
    return 1 / (1 + math.exp(-min(max(value, -WIDEST_LOG_ODDS), WIDEST_LOG_ODDS)))


@kernel
def nudged_share(random: Random, share: float, step: float) -> float:
    return logistic(math.log(share / (1 - share)) + step * random.standard_normal())
