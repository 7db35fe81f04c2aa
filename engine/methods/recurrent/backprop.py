"""Back-propagation through time, and Adam, for one recurrent layer a branch and a shared output.

Abrego 2024, equations 14 to 22; with one gate in place of four, it is the tanh RNN of Vázquez 2018.
The batch is the last axis everywhere, so that each gate is one contiguous run for the vector unit.
A branch's weights are one matrix, of rows by gate (in ONNX's order: input, output, forget, cell) and of columns
for its state, its inputs and a bias. The output's weights and bias follow the last branch's.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from engine.core.columns import Array
from engine.methods.compiled import kernel

# Single-precision constants keep single-precision arrays so, and leave double-precision ones double.
ONE, HALF, SATURATED = np.float32(1), np.float32(0.5), np.float32(9)
FIRST_DECAY, SECOND_DECAY, EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-7)
WEIGHT_DECAY = 0.25  # without it, a network learns the noise of the cases that have no rise


def _lambert(depth: int) -> tuple[tuple[np.float32, ...], tuple[np.float32, ...]]:
    """tanh(x)/x as a ratio of polynomials in x², from Lambert's continued fraction; the highest power first."""
    top, bottom = Polynomial([0.0]), Polynomial([1.0])
    for odd in range(2 * depth - 1, 0, -2):
        top, bottom = bottom, odd * bottom + Polynomial([0.0, 1.0]) * top
    return tuple(np.float32(top.coef[::-1] / bottom.coef[0])), tuple(np.float32(bottom.coef[::-1] / bottom.coef[0]))  # type: ignore[arg-type]


TOP, BOTTOM = _lambert(15)


class Work(NamedTuple):
    """Room for one batch. All but the last three are by branch and step."""

    fed: Array  # her state, then the step's inputs, then 1
    gates: Array
    cells: Array
    squashed: Array  # tanh of the cell
    gate_errors: Array
    fed_errors: Array
    cell_errors: Array


def workspace(branches: int, longest: int, inputs: int, units: int, gates: int, batch: int, dtype: type) -> Work:
    steps, fed = (branches, longest + 1), units + inputs + 1
    shapes = [(*steps, fed, batch), (*steps, gates * units, batch), (*steps, units * batch), (*steps, units * batch)]
    work = Work(*(np.zeros(s, dtype) for s in [*shapes, (gates * units, batch), (fed, batch), (units * batch,)]))
    work.fed[:, :, -1] = 1
    return work


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Good to 3e-7, and several times quicker than the library's because it vectorises."""
    x = min(max(x, -SATURATED), SATURATED)
    s = x * x
    top = ((((((TOP[0] * s + TOP[1]) * s + TOP[2]) * s + TOP[3]) * s + TOP[4]) * s + TOP[5]) * s + TOP[6]) * s + TOP[7]
    bottom = ((BOTTOM[0] * s + BOTTOM[1]) * s + BOTTOM[2]) * s + BOTTOM[3]
    return x * top / ((((bottom * s + BOTTOM[4]) * s + BOTTOM[5]) * s + BOTTOM[6]) * s + BOTTOM[7])


@kernel
def _activate(gates: Array, size: int) -> None:
    """tanh for the last gate, and the sigmoid for any before it."""
    sigmoids, last = gates[: len(gates) - size], gates[len(gates) - size :]
    for k in range(len(sigmoids)):
        sigmoids[k] = HALF + HALF * _tanh(HALF * sigmoids[k])
    for k in range(size):
        last[k] = _tanh(last[k])


@kernel
def _remember(gates: Array, before: Array, cell: Array, squashed: Array, state: Array) -> None:
    size = len(cell)
    entry, exit_, forget, offer = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for k in range(size):
        cell[k] = forget[k] * before[k] + entry[k] * offer[k]
    for k in range(size):
        squashed[k] = _tanh(cell[k])
    for k in range(size):
        state[k] = exit_[k] * squashed[k]


@kernel
def _blame_gates(
    gates: Array, before: Array, squashed: Array, state_error: Array, cell_error: Array, out: Array
) -> None:
    """`cell_error` comes in from the next step, and goes out to the one before."""
    size = len(cell_error)
    entry, exit_, forget, offer = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    to_entry, to_exit, to_forget, to_offer = out[:size], out[size:], out[2 * size :], out[3 * size :]
    for k in range(size):
        cell_error[k] += state_error[k] * exit_[k] * (ONE - squashed[k] * squashed[k])
    for k in range(size):
        to_exit[k] = state_error[k] * squashed[k] * exit_[k] * (ONE - exit_[k])
    for k in range(size):
        to_entry[k] = cell_error[k] * offer[k] * entry[k] * (ONE - entry[k])
    for k in range(size):
        to_offer[k] = cell_error[k] * entry[k] * (ONE - offer[k] * offer[k])
    for k in range(size):
        to_forget[k] = cell_error[k] * before[k] * forget[k] * (ONE - forget[k])
    for k in range(size):
        cell_error[k] *= forget[k]


@kernel
def unroll(matrix: Array, histories: Array, rows: Array, steps: int, branch: int, work: Work) -> None:
    """Run one branch over the last `steps` steps of some histories, which are by row, step, branch and input."""
    fed, cells, first = work.fed[branch], work.cells[branch], histories.shape[1] - steps
    size = cells.shape[1]
    units = size // len(rows)
    for step in range(steps):
        for row in range(len(rows)):
            for k in range(histories.shape[3]):
                fed[step, units + k, row] = histories[rows[row], first + step, branch, k]
        gates = np.dot(matrix, fed[step], work.gates[branch, step]).reshape(-1)
        _activate(gates, size)
        state = fed[step + 1].reshape(-1)
        if len(matrix) > units:
            _remember(gates, cells[step], cells[step + 1], work.squashed[branch, step], state)
        else:
            for k in range(size):
                state[k] = gates[k]


@kernel
def blame_layer(matrix: Array, steps: int, branch: int, work: Work, to_matrix: Array) -> None:
    """Add to a branch's gradient, after `unroll`. `work.fed_errors` brings the loss's slope in its last state."""
    fed, size, part = work.fed[branch], len(work.cell_errors), np.empty_like(matrix)
    gate_errors, state_error, flat_part = work.gate_errors.reshape(-1), work.fed_errors.reshape(-1), part.reshape(-1)
    work.cell_errors[:] = 0
    for step in range(steps - 1, -1, -1):
        gates = work.gates[branch, step].reshape(-1)
        if len(gates) > size:
            before, squashed = work.cells[branch, step], work.squashed[branch, step]
            _blame_gates(gates, before, squashed, state_error, work.cell_errors, gate_errors)
        else:
            for k in range(size):
                gate_errors[k] = state_error[k] * (ONE - gates[k] * gates[k])
        np.dot(work.gate_errors, fed[step].T, part)
        for k in range(part.size):
            to_matrix[k] += flat_part[k]
        if step:
            np.dot(matrix.T, work.gate_errors, work.fed_errors)


@kernel
def forward(weights: Array, histories: Array, rows: Array, steps: int, kept: Array, work: Work) -> Array:
    """Give the log odds of some histories. `kept` is the dropout's factor for each branch, unit and row."""
    (branches, units, batch), height, width = kept.shape, work.gates.shape[2], work.fed.shape[2]
    matrices = weights[: branches * height * width].reshape(branches, height, width)
    output = weights[matrices.size :]
    log_odds = np.full(batch, output[-1])
    for branch in range(branches):
        unroll(matrices[branch], histories, rows, steps, branch, work)
        state = work.fed[branch, steps]
        for unit in range(units):
            for row in range(batch):
                log_odds[row] += output[branch * units + unit] * kept[branch, unit, row] * state[unit, row]
    return log_odds


@kernel
def backward(weights: Array, errors: Array, steps: int, kept: Array, work: Work, gradient: Array) -> None:
    """Fill `gradient` from the loss's slope in each row's log odds, after `forward`."""
    (branches, units, batch), height, width = kept.shape, work.gates.shape[2], work.fed.shape[2]
    matrices = weights[: branches * height * width].reshape(branches, height, width)
    output, to_output = weights[matrices.size :], gradient[matrices.size :]
    gradient[:] = 0
    to_output[-1] = errors.sum()
    for branch in range(branches):
        for unit in range(units):
            for row in range(batch):
                error = errors[row] * kept[branch, unit, row]
                to_output[branch * units + unit] += error * work.fed[branch, steps, unit, row]
                work.fed_errors[unit, row] = error * output[branch * units + unit]
        blame_layer(matrices[branch], steps, branch, work, gradient[branch * height * width :])


@kernel
def adam(weights: Array, gradient: Array, first: Array, second: Array, rate: float, decay: float, count: int) -> None:
    """With decoupled weight decay. `count` is the number of this update, from 1."""
    unbias = np.sqrt(1 - float(SECOND_DECAY) ** count)
    step, floor = np.float32(rate * unbias / (1 - float(FIRST_DECAY) ** count)), np.float32(EPSILON * unbias)
    shrink = np.float32(1 - rate * decay)
    for k in range(len(weights)):
        # The tiny terms keep an idle weight's moments from going subnormal, which is very slow.
        first[k] = FIRST_DECAY * first[k] + (ONE - FIRST_DECAY) * gradient[k] + np.float32(1e-30)
        second[k] = SECOND_DECAY * second[k] + (ONE - SECOND_DECAY) * gradient[k] * gradient[k] + np.float32(1e-30)
        weights[k] = shrink * weights[k] - step * first[k] / (np.sqrt(second[k]) + floor)


class Batches(NamedTuple):
    """Every history in a batch has the same length."""

    rows: Array
    steps: Array
    kept: Array
    rates: Array


@kernel
def descend(
    weights: Array,
    moments: Array,
    done: int,
    histories: Array,
    is_case: Array,
    batches: Batches,
    work: Work,
    losses: Array,
) -> None:
    """One update for each batch, after `done` earlier ones. `losses` gets the mean cross-entropy of each."""
    gradient = np.empty_like(weights)
    losses[:] = 0
    for number, rows in enumerate(batches.rows):
        errors = forward(weights, histories, rows, batches.steps[number], batches.kept[number], work)
        for row in range(len(rows)):
            label, log_odds = is_case[rows[row]], float(errors[row])
            losses[number] += np.logaddexp(0.0, -log_odds if label else log_odds) / len(rows)
            errors[row] = (1 / (1 + np.exp(-log_odds)) - label) / len(rows)
        backward(weights, errors, batches.steps[number], batches.kept[number], work, gradient)
        adam(weights, gradient, moments[0], moments[1], batches.rates[number], WEIGHT_DECAY, done + number + 1)
