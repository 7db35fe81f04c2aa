"""The likelihood ratio of a rise with a known onset, averaged over its log-normal rate γ.

The ratio is exp(γa − γ²b/2). With z = a/√b, the average is exp(max(z, 0)²/2) times a smooth function of z and
of ln(√b × the median rate). That function is tabulated once for a marker.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.columns import Floats
from engine.methods.compiled import allocating_kernel, kernel

LINEAR_Z = 6.0  # the z axis is linear up to here, and logarithmic beyond
Z_AXIS = (-18.0, 39.0)  # z from −44 to 1,470
SIGNAL_AXIS = (-8.0, 9.0)
NODE_SPACING = 0.6


class RateTable(NamedTuple):
    values: Floats
    per_z: float
    per_signal: float
    log_rate: float
    spread: float


@lru_cache(maxsize=32)
def rate_table(log_rate: float, spread: float) -> RateTable:
    """For ln γ ~ N(log_rate, spread²). A narrow prior bends the function more, so it gets a finer table."""
    signal_step = min(0.1, max(0.2 * spread, 0.02))
    z_step = 1.5 * signal_step
    axis = np.arange(Z_AXIS[0], Z_AXIS[1] + z_step, z_step)
    stretched = np.sign(axis) * LINEAR_Z * np.exp(np.abs(axis) / LINEAR_Z - 1)
    z = np.where(np.abs(axis) <= LINEAR_Z, axis, stretched)
    signals = np.arange(SIGNAL_AXIS[0], SIGNAL_AXIS[1] + signal_step, signal_step)

    # Integrate over m = γ√b. Softplus spacing is even in ln m where the prior is the sharper factor, and even
    # in m where the likelihood is, so one set of nodes resolves every peak.
    lowest = SIGNAL_AXIS[0] - 8 * spread - 4
    steps = spread * np.arange(lowest / spread, z[-1] + 8 + 4 / spread, NODE_SPACING)
    softplus = np.logaddexp(0, steps)
    log_widths = -np.logaddexp(0, -steps) - np.log(softplus) + math.log(NODE_SPACING / math.sqrt(2 * math.pi))
    values = _tabulate(z, signals, softplus / spread, log_widths, spread)
    return RateTable(values, 1 / z_step, 1 / signal_step, log_rate, spread)


@allocating_kernel
def _tabulate(z: Floats, signals: Floats, nodes: Floats, log_widths: Floats, spread: float) -> Floats:
    values = np.empty((len(signals), len(z)))
    log_prior = np.empty(len(nodes))
    terms = np.empty(len(nodes))
    for row in range(len(signals)):
        for i in range(len(nodes)):
            log_prior[i] = log_widths[i] - 0.5 * ((math.log(nodes[i]) - signals[row]) / spread) ** 2
        used = 0
        for column in range(len(z)):
            peak = max(z[column], 0.0)
            while used < len(nodes) and nodes[used] < peak + 8 + 4 / spread:
                used += 1
            top = -np.inf
            for i in range(used):
                terms[i] = log_prior[i] + nodes[i] * (z[column] - 0.5 * nodes[i])
                top = max(top, terms[i])
            total = 0.0
            for i in range(used):
                if terms[i] > top - 16:
                    total += math.exp(terms[i] - top)
            values[row, column] = top + math.log(total) - 0.5 * peak * peak
    return values


@kernel
def log_mean_ratio(table: RateTable, a: float, b: float) -> float:
    """ln of exp(γa − γ²b/2) averaged over γ."""
    b = max(b, 1e-300)
    z = a / math.sqrt(b)
    axis = z if abs(z) <= LINEAR_Z else math.copysign(LINEAR_Z * (1 + math.log(abs(z) / LINEAR_Z)), z)
    values = table.values
    across = min(max((axis - Z_AXIS[0]) * table.per_z, 0.0), values.shape[1] - 1.001)
    signal = 0.5 * math.log(b) + table.log_rate
    down = min(max((signal - SIGNAL_AXIS[0]) * table.per_signal, 0.0), values.shape[0] - 1.001)
    row, column = int(down), int(across)
    down, across = down - row, across - column
    upper = values[row, column] + across * (values[row, column + 1] - values[row, column])
    lower = values[row + 1, column] + across * (values[row + 1, column + 1] - values[row + 1, column])
    return float(upper + down * (lower - upper) + 0.5 * max(z, 0.0) ** 2)
