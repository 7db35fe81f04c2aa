"""Conjugate draws and Metropolis tests that both samplers use. A prior is its two numbers."""

import math

import numpy as np

from engine.methods.compiled import kernel

Random = np.random.Generator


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
    return max((scale + 0.5 * squares) / max(random.standard_gamma(shape + 0.5 * count), 1e-12), 1e-12)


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
    return 1 / (1 + math.exp(-min(max(value, -30.0), 30.0)))


@kernel
def nudged_share(random: Random, share: float, step: float) -> float:
    return logistic(math.log(share / (1 - share)) + step * random.standard_normal())
