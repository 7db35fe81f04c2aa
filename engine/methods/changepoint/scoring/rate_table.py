"""The likelihood ratio of a rise with a known onset, averaged over its log-normal rate γ.

The ratio is exp(γa − γ²b/2). With z = a/√b, the average is exp(max(z, 0)²/2) times a smooth function of z and
of ln(√b × the median rate). That function is tabulated once for a marker.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats
from engine.methods.compiled import TINY, inline_kernel, kernel

LINEAR_Z = 6.0  # the z axis is linear up to here, and logarithmic beyond
Z_AXIS = (-18.0, 39.0)  # z from −44 to 1,470
SIGNAL_AXIS = (-8.0, 9.0)
NODE_SPACING = 0.6  # in SDs of the sharper factor
REACH_SDS = 8.0  # a normal density is taken as zero beyond this
BEND = 4.0  # the width over which the nodes' spacing turns from logarithmic to even
NEGLIGIBLE = 16.0  # a term this far below the largest, in ln, is skipped
SIGNAL_STEPS = (0.02, 0.1)  # the finest and the coarsest
SIGNAL_STEP_SDS = 0.2  # of the prior
Z_STEP = 1.5  # times the signal's
INSIDE = 1.001  # keeps a position in the table's last cell


class RateTable(NamedTuple):
    values: Floats  # ln of that function, by signal and by z. The signal is ln(√b × the median rate)
    per_z: float  # columns in a unit of the z axis
    per_signal: float  # rows in a unit of the signal
    spread: float  # the SD of ln γ


@lru_cache(maxsize=32)
def rate_table(spread: float) -> RateTable:
    """Make the table for ln γ with that SD. A narrow prior bends the function more, so it gets a finer table."""
    signal_step = float(np.clip(SIGNAL_STEP_SDS * spread, *SIGNAL_STEPS))
    z_step = Z_STEP * signal_step
    axis = np.arange(Z_AXIS[0], Z_AXIS[1] + z_step, z_step)
    stretched = np.sign(axis) * LINEAR_Z * np.exp(np.abs(axis) / LINEAR_Z - 1)
    z = np.where(np.abs(axis) <= LINEAR_Z, axis, stretched)
    signals = np.arange(SIGNAL_AXIS[0], SIGNAL_AXIS[1] + signal_step, signal_step)

    # Integrate over m = γ√b. Softplus spacing is even in ln m where the prior is the sharper factor, and even
    # in m where the likelihood is, so one set of nodes resolves every peak.
    lowest = SIGNAL_AXIS[0] - REACH_SDS * spread - BEND
    steps = spread * np.arange(lowest / spread, z[-1] + REACH_SDS + BEND / spread, NODE_SPACING)
    softplus = np.logaddexp(0, steps)
    log_widths = -np.logaddexp(0, -steps) - np.log(softplus) + math.log(NODE_SPACING / math.sqrt(2 * math.pi))
    values = _tabulate(z, signals, softplus / spread, log_widths, spread)
    return RateTable(values, 1 / z_step, 1 / signal_step, spread)


@kernel
def _tabulate(z: Floats, signals: Floats, nodes: Floats, log_widths: Floats, spread: float) -> Floats:
    """Integrate exp(mz − m²/2 − max(z, 0)²/2) over the prior of m = γ√b, and return its ln by signal and by z.

    z: a/√b at each column, increasing.
    signals: the mean of ln m at each row.
    nodes: the values of m to sum over, increasing.
    log_widths: ln of each node's weight, with the factors of the prior's density that no signal changes.
    spread: the SD of ln m.
    """
    values = np.empty((len(signals), len(z)))
    log_prior = np.empty(len(nodes))
    terms = np.empty(len(nodes))
    for row in range(len(signals)):
        for i in range(len(nodes)):
            log_prior[i] = log_widths[i] - 0.5 * ((math.log(nodes[i]) - signals[row]) / spread) ** 2
        used = 0
        for column in range(len(z)):
            peak = max(z[column], 0.0)
            while used < len(nodes) and nodes[used] < peak + REACH_SDS + BEND / spread:
                used += 1
            top = -np.inf
            for i in range(used):
                terms[i] = log_prior[i] + nodes[i] * (z[column] - 0.5 * nodes[i])
                top = max(top, terms[i])
            total = 0.0
            for i in range(used):
                if terms[i] > top - NEGLIGIBLE:
                    total += math.exp(terms[i] - top)
            values[row, column] = top + math.log(total) - 0.5 * peak * peak
    return values


@inline_kernel
def log_mean_ratio(table: RateTable, a: float, b: float, log_rate: float) -> float:
    """Return ln of exp(γa − γ²b/2) averaged over γ, by bilinear interpolation.

    table: the one for the spread of γ.
    a, b: xᵀΣ⁻¹r and xᵀΣ⁻¹x, where x is the years since the onset at each result, and r the residuals.
    log_rate: the mean of ln γ.
    """
    b = max(TINY, b)
    z = a / math.sqrt(b)
    axis = z if abs(z) <= LINEAR_Z else math.copysign(LINEAR_Z * (1 + math.log(abs(z) / LINEAR_Z)), z)
    values, signal = table.values, 0.5 * math.log(b) + log_rate
    # With the bound first, `max` turns even a NaN into a place inside the table.
    down = min(max(0.0, (signal - SIGNAL_AXIS[0]) * table.per_signal), values.shape[0] - INSIDE)
    across = min(max(0.0, (axis - Z_AXIS[0]) * table.per_z), values.shape[1] - INSIDE)
    row, column = int(down), int(across)
    upper = values[row, column] + (across - column) * (values[row, column + 1] - values[row, column])
    lower = values[row + 1, column] + (across - column) * (values[row + 1, column + 1] - values[row + 1, column])
    return float(upper + (down - row) * (lower - upper) + 0.5 * max(z, 0.0) ** 2)
