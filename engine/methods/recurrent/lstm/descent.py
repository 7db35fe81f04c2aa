"""The kernels that train a `RisingNetwork`. The batch is the last axis, as in `backprop`."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.columns import Array
from engine.methods.compiled import kernel
from engine.methods.recurrent.backprop import ONE, Batches, Work, adam, blame_layer, unroll
from engine.methods.recurrent.lstm.network import LOG_SILENT_SHARE, UNTRAINED_INTERCEPT


class Lessons(NamedTuple):
    """The examples, and the loss that they are judged by."""

    histories: Array  # by example, step, the one branch and input
    terms: Array
    is_case: Array
    worth: Array  # its weight, over its chance of being drawn
    cut_offs: Array  # ln likelihood ratios. There is a logistic loss at the prior odds that each would make even
    shares: Array  # of each in the whole loss


@kernel
def _judge(output: float, is_case: bool, cut_offs: Array, shares: Array) -> tuple[float, float]:
    """Give an example's loss, and its slope in the network's output."""
    rising = math.exp(min(output, 50.0))
    ratio, loss, slope = rising + math.exp(LOG_SILENT_SHARE), 0.0, 0.0
    for k in range(len(cut_offs)):
        even = math.exp(cut_offs[k])
        if is_case:
            loss += shares[k] * math.log1p(even / ratio)
            slope -= shares[k] * even / (even + ratio)
        else:
            loss += shares[k] * even * math.log1p(ratio / even)
            slope += shares[k] * even * ratio / (even + ratio)
    return loss, slope * rising / ratio


@kernel
def loss_and_gradient(weights: Array, lessons: Lessons, rows: Array, kept: Array, work: Work, gradient: Array) -> float:
    """Give the mean loss of some examples, and fill `gradient`. `kept` is the dropout's factor by unit and row."""
    (units, batch), steps, count = kept.shape, lessons.histories.shape[1], lessons.terms.shape[1]
    height, width = work.gates.shape[2], work.fed.shape[2]
    layer, head = weights[: height * width].reshape(height, width), weights[height * width :].reshape(count + 1, -1)

    unroll(layer, lessons.histories, rows, steps, 0, work)
    state, terms = np.empty((units + 1, batch), weights.dtype), np.empty((count, batch), weights.dtype)
    linear, slopes = np.empty((count + 1, batch), weights.dtype), np.empty((count + 1, batch), weights.dtype)
    for unit in range(units):
        for row in range(batch):
            state[unit, row] = kept[unit, row] * work.fed[0, steps, unit, row]
    for row in range(batch):
        state[units, row] = 1  # for the biases
        for term in range(count):
            terms[term, row] = lessons.terms[rows[row], term]
    np.dot(head, state, linear)
    outputs = np.empty_like(state[0])
    for row in range(batch):
        outputs[row], slopes[count, row] = UNTRAINED_INTERCEPT + linear[count, row], 1
    for term in range(count):
        for row in range(batch):
            root = np.sqrt(linear[term, row] * linear[term, row] + ONE)
            part = (linear[term, row] + root) * terms[term, row]
            outputs[row] += part
            slopes[term, row] = part / root  # of the output, in `linear`

    total, errors = 0.0, np.empty_like(outputs)
    for row in range(batch):
        loss, slope = _judge(float(outputs[row]), lessons.is_case[rows[row]], lessons.cut_offs, lessons.shares)
        total += lessons.worth[rows[row]] * loss / batch
        errors[row] = lessons.worth[rows[row]] * slope / batch
        slopes[count - 1, row] = 0  # the last term's factor stays at 1
    for term in range(count + 1):
        for row in range(batch):
            slopes[term, row] *= errors[row]

    gradient[:] = 0
    np.dot(slopes, state.T, gradient[layer.size :].reshape(head.shape))
    state_errors = np.dot(head.T, slopes, np.empty_like(state))
    for unit in range(units):
        for row in range(batch):
            work.fed_errors[unit, row] = kept[unit, row] * state_errors[unit, row]
    blame_layer(layer, steps, 0, work, gradient)
    return total


@kernel
def descend(
    weights: Array,
    moments: Array,
    done: int,
    decay: float,
    lessons: Lessons,
    batches: Batches,
    work: Work,
    losses: Array,
) -> None:
    """Make one update for each batch, after `done` earlier ones. `losses` gets the mean loss of each."""
    gradient = np.empty_like(weights)
    for number, rows in enumerate(batches.rows):
        losses[number] = loss_and_gradient(weights, lessons, rows, batches.kept[number, 0], work, gradient)
        adam(weights, gradient, moments[0], moments[1], batches.rates[number], decay, done + number + 1)
