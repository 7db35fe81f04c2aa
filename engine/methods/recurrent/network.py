"""One network: its starting weights, its training, and its ONNX graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.core.columns import Array, Floats
from engine.core.progress import Progress
from engine.methods.examples import Examples
from engine.methods.graphs import DOUBLE, INPUT, GraphBuilder

if TYPE_CHECKING:  # only training needs numba, which is slow to load
    from engine.methods.recurrent.backprop import Batches

GATES = {"lstm": 4, "rnn": 1}
OPERATORS = {"LSTM", "RNN", "Gather", "Concat", "Mul", "ReduceSum", "Add", "Cast"}
LEARNING_RATE = 0.01  # at first; it falls to zero along a cosine
BATCHES_A_TURN = 500
EPOCH_SIZES = (400, 20_000)  # histories


@dataclass(frozen=True)
class TrainingPlan:
    units: int
    dropout: float
    epochs: int
    batch: int


@dataclass(frozen=True)
class Network:
    kind: str
    branches: int
    inputs: int
    units: int
    weights: Array  # laid out as `backprop` says

    @classmethod
    def untrained(
        cls,
        kind: str,
        branches: int,
        inputs: int,
        units: int,
        random: np.random.Generator,
        starts_without_age: bool = True,
    ) -> "Network":
        """Orthogonal weights for the state, Glorot's for the inputs and the output, and biases of zero.

        By default the weights of the first input, her age, start at zero too, so that its effect is all learned.
        """
        height = GATES[kind] * units

        def glorot(rows: int, columns: int) -> Floats:
            return np.asarray(random.uniform(-1, 1, (rows, columns)) * np.sqrt(6 / (rows + columns)))

        matrices = [
            np.hstack(
                [
                    np.linalg.qr(random.normal(size=(height, units)))[0],
                    glorot(height, inputs) * (np.arange(inputs) >= starts_without_age),
                    np.zeros((height, 1)),
                ]
            )
            for _ in range(branches)
        ]
        weights = np.concatenate([*matrices, glorot(branches * units, 1), [0]], axis=None)
        return cls(kind, branches, inputs, units, weights.astype(np.float32))

    def graph(self) -> bytes:
        """From histories by step, row, branch and input, to log odds."""
        graph, units, joined = GraphBuilder(), self.units, self.branches * self.units
        matrices = self.weights[: -joined - 1].reshape(self.branches, 1, GATES[self.kind] * units, -1)
        states = []
        for branch, matrix in enumerate(matrices):
            fed = graph.add("Gather", INPUT, np.array(branch), axis=2)
            biases = np.hstack([matrix[..., -1], np.zeros_like(matrix[..., -1])])
            layer = (fed, matrix[..., units:-1], matrix[..., :units], biases)
            states.append(graph.add(self.kind.upper(), *layer, result=1, hidden_size=units))
        # Summed in double precision, a row's result does not depend on its place in the batch.
        state, output = (
            graph.add("Cast", graph.add("Concat", *states, axis=2), to=DOUBLE),
            self.weights[-joined - 1 :].astype(float),
        )
        total = graph.add("ReduceSum", graph.add("Mul", state, output[:-1]), np.array([2]))
        return graph.finish(
            graph.add("Add", total, output[-1:]), ["steps", "examples", self.branches, self.inputs], np.float32
        )


def draw_batches(
    examples: Examples, shape: tuple[int, int, int], dropout: float, rates: Floats, random: np.random.Generator
) -> "Batches":
    """A length for each batch and then histories of that length, each as likely as its weight."""
    from engine.methods.recurrent.backprop import Batches

    order = np.argsort(examples.length, kind="stable")
    lengths, reach = examples.length[order], np.append(0, np.cumsum(examples.weight[order]))
    steps = lengths[np.searchsorted(reach[1:-1], random.uniform(0, reach[-1], len(rates)))]
    first, stop = (np.searchsorted(lengths, steps, side)[:, None] for side in ("left", "right"))
    chosen = np.searchsorted(reach[1:], random.uniform(reach[first], reach[stop], (len(rates), shape[-1])))
    kept = (random.random((len(rates), *shape), np.float32) >= dropout) * np.float32(1 / (1 - dropout))
    return Batches(order[np.clip(chosen, first, stop - 1)], steps, kept, rates)


def learning_rates(updates: int) -> Floats:
    return np.asarray(LEARNING_RATE * (1 + np.cos(np.pi * np.arange(updates) / updates)) / 2)


def epoch_size(examples: Examples) -> int:
    """Give the histories to draw in an epoch: twice as many as the cases give, within limits."""
    return int(np.clip(2 * examples.is_case.sum(), *EPOCH_SIZES))


def train_in_turns(
    descend: Callable[[int, "Batches", Floats], None],
    examples: Examples,
    per_epoch: int,
    branches: int,
    plan: TrainingPlan,
    random: np.random.Generator,
    progress: Progress,
) -> list[float]:
    """Give each epoch's mean loss. `descend` gets the number of updates so far, batches, and room for their losses."""
    rates = learning_rates(plan.epochs * -(-per_epoch // plan.batch))
    losses = np.empty(len(rates))
    for done in range(0, len(rates), BATCHES_A_TURN):
        progress("Training", done / len(rates))
        turn = slice(done, done + BATCHES_A_TURN)
        batches = draw_batches(examples, (branches, plan.units, plan.batch), plan.dropout, rates[turn], random)
        descend(done, batches, losses[turn])
    return list(losses.reshape(plan.epochs, -1).mean(axis=1).tolist())


def train(
    kind: str, histories: Array, examples: Examples, per_epoch: int, plan: TrainingPlan, seed: int, progress: Progress
) -> tuple[Network, list[float]]:
    """The network, and its mean loss in each epoch of `per_epoch` histories."""
    from engine.methods.recurrent.backprop import descend, workspace

    random, (_, longest, branches, inputs) = np.random.default_rng(seed), histories.shape
    network = Network.untrained(kind, branches, inputs, plan.units, random)
    work = workspace(branches, longest, inputs, plan.units, GATES[kind], plan.batch, np.float32)
    moments = np.zeros((2, len(network.weights)), np.float32)

    def update(done: int, batches: "Batches", losses: Floats) -> None:
        descend(network.weights, moments, done, histories, examples.is_case, batches, work, losses)

    return network, train_in_turns(update, examples, per_epoch, branches, plan, random, progress)
