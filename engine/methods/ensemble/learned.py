"""What a learner gives, and how a process that has not loaded scikit-learn asks a worker for it."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from engine.core.columns import Floats, Mask
from engine.methods.ensemble.workers import LEARNERS_MODULE
from engine.methods.graphs import INPUT, GraphBuilder

# The slowest first, so that the cores finish together.
LEARNER_NAMES = (
    "random forest",
    "bagged boosting",
    "stepwise logistic",
    "gradient boosting",
    "boosted trees",
    "Gaussian process",
    "neural network",
    "RBF SVM",
    "elastic net",
    "naive Bayes",
)


@dataclass(frozen=True)
class Learned:
    log_odds: Callable[[Floats], Floats]
    write: Callable[[GraphBuilder], str]

    def graph(self, features: int) -> bytes:
        graph = GraphBuilder()
        return graph.finish(self.write(graph), ["examples", features], float)


def affine(graph: GraphBuilder, source: str, slopes: Floats, intercepts: Floats | float) -> str:
    return graph.add("Add", graph.add("MatMul", source, slopes.reshape(len(slopes), -1)), np.asarray(intercepts, float))


def linear(slopes: Floats, intercept: float) -> Learned:
    return Learned(lambda x: x @ slopes + intercept, lambda graph: affine(graph, INPUT, slopes, intercept))


def _learned(name: str, x: Floats, y: Mask, seed: int) -> Learned:
    learned: Learned = import_module(LEARNERS_MODULE).learn(name, x, y, seed)
    return learned


def predicted(name: str, x: Floats, y: Mask, seed: int, new: Floats) -> Floats:
    """This and `exported` give only what can come back from another process."""
    return _learned(name, x, y, seed).log_odds(new)


def exported(name: str, x: Floats, y: Mask, seed: int) -> bytes:
    return _learned(name, x, y, seed).graph(x.shape[1])
