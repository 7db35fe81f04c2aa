"""An LSTM whose last state sets an intercept, and a positive factor for each rising term: its weights and its graph."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Array, Floats
from engine.methods.graphs import DOUBLE, INPUT, GraphBuilder
from engine.methods.recurrent.network import GATES, Network

OPERATORS = {"LSTM", "Slice", "Transpose", "Cast", "MatMul", "Add", "Mul", "Sqrt", "ReduceSum"}
UNTRAINED_INTERCEPT = -2.5
LOG_SILENT_SHARE = -2.3  # about a tenth of cancers change no marker, so no ratio is lower


def with_silent_cancers(log_ratios: Floats) -> Floats:
    return np.asarray(np.logaddexp(log_ratios, LOG_SILENT_SHARE))


def untrained_log_ratios(terms: Array) -> Floats:
    return with_silent_cancers(UNTRAINED_INTERCEPT + terms.sum(axis=1, dtype=float))


def graph_input(histories: Array, terms: Array) -> Array:
    """Give a row for each visit: the steps of its history, and then its terms."""
    return np.hstack([histories.reshape(len(terms), -1), terms])


@dataclass(frozen=True)
class RisingNetwork:
    """Its output is intercept + Σ factor × term. A factor is x + √(x² + 1), where x is linear in the state."""

    inputs: int
    units: int
    terms: int
    weights: Array  # the layer's matrix, laid out as `backprop` says, and then the head's

    @classmethod
    def untrained(cls, inputs: int, units: int, terms: int, random: np.random.Generator) -> "RisingNetwork":
        """Start the head at zero, so that every factor is 1."""
        layer = Network.untrained("lstm", 1, inputs, units, random, starts_without_age=False).weights[: -units - 1]
        return cls(inputs, units, terms, np.append(layer, np.zeros((terms + 1) * (units + 1), np.float32)))

    @property
    def layer(self) -> Array:
        return self.weights[: -self.head.size].reshape(GATES["lstm"] * self.units, -1)

    @property
    def head(self) -> Array:
        """A row for each factor and one for the intercept, and a column for each unit and one for a bias."""
        return self.weights[-(self.terms + 1) * (self.units + 1) :].reshape(self.terms + 1, -1)

    def graph(self, steps: int) -> bytes:
        """Build the graph from `graph_input` to the ln likelihood ratio of a cancer that changes a marker."""
        graph, units, width = GraphBuilder(), self.units, steps * self.inputs

        def columns(first: int, stop: int) -> str:
            return graph.add("Slice", INPUT, np.array([first]), np.array([stop]), np.array([1]))

        histories = graph.add("Reshape", columns(0, width), np.array([-1, steps, self.inputs]))
        matrix = self.layer[None]
        biases = np.hstack([matrix[..., -1], np.zeros_like(matrix[..., -1])])
        layer = (graph.add("Transpose", histories, perm=[1, 0, 2]), matrix[..., units:-1], matrix[..., :units], biases)
        # In double precision, a row's result does not depend on its place in the batch.
        state = graph.add("Cast", graph.add("LSTM", *layer, result=1, hidden_size=units), to=DOUBLE)
        terms, head = graph.add("Cast", columns(width, width + self.terms), to=DOUBLE), self.head.astype(float)

        def linear(rows: Floats, offset: float = 0) -> str:
            return graph.add("Add", graph.add("MatMul", state, rows[:, :-1].T), rows[:, -1] + offset)

        x = linear(head[:-1])
        factors = graph.add("Add", x, graph.add("Sqrt", graph.add("Add", graph.add("Mul", x, x), np.ones(1))))
        rise = graph.add("ReduceSum", graph.add("Mul", factors, terms), np.array([2]))
        total = graph.add("Add", rise, linear(head[-1:], UNTRAINED_INTERCEPT))
        return graph.finish(total, ["examples", width + self.terms], np.float32)
