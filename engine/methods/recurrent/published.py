"""The LSTM as Abrego et al. (2024) give it, in their equations 14 to 22, with none of OvScreen's safeguards.

Each woman is one example, with her whole history, so the network can learn from its length.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from engine.core.columns import Array, Floats, Ints, Mask
from engine.core.datafiles import Data
from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.calibrated import CalibratedCard, CalibratedModel
from engine.methods.changepoint.scale import to_model_scale
from engine.methods.contract import Stored
from engine.methods.examples import window
from engine.methods.graphs import Graph
from engine.methods.logistic import log_loss, logistic
from engine.methods.recurrent.model import GRAPH
from engine.methods.recurrent.network import GATES, LEARNING_RATE, OPERATORS, Network, TrainingPlan

ROWS_AT_A_TIME = 256


class Standard(Data):
    mean: float
    sd: PositiveFloat


class PublishedCard(CalibratedCard):
    method: Literal["lstm"]
    standards: list[Standard]  # of each marker, and then of age

    @model_validator(mode="after")
    def _one_for_each_branch(self) -> Self:
        if len(self.standards) != len(self.markers) + 1:
            raise ValueError("each marker, and age, needs a standard")
        return self


def _features(cohort: Cohort, markers: list[str], transform: str) -> list[Floats]:
    return [*(to_model_scale(cohort.results[marker], transform) for marker in markers), cohort.age]


def standards_of(cohort: Cohort, markers: list[str], transform: str) -> list[Standard]:
    features = _features(cohort, markers, transform)
    return [Standard(mean=float(np.nanmean(each)), sd=float(np.nanstd(each)) or 1) for each in features]


def by_length(card: PublishedCard, cohort: Cohort, visits: Ints) -> list[tuple[Ints, Array]]:
    """Places among `visits`, with their histories by row, step, branch and input. A gap takes the mean."""
    features = zip(_features(cohort, list(card.markers), card.transform), card.standards, strict=True)
    standardised = [np.nan_to_num((values - standard.mean) / standard.sd) for values, standard in features]
    groups, lengths = [], cohort.lengths[visits]
    for length in np.unique(lengths).tolist():
        alike = np.flatnonzero(lengths == length)
        for places in np.array_split(alike, -(-len(alike) // ROWS_AT_A_TIME)):
            branches = [window(cohort, values, visits[places], lengths[places], length) for values in standardised]
            groups.append((places, np.stack(branches, axis=2)[..., None].astype(np.float32)))
    return groups


def train_published(
    groups: list[tuple[Ints, Array]], is_case: Mask, plan: TrainingPlan, seed: int, progress: Progress
) -> tuple[Network, list[float]]:
    """One step of Adam an epoch, down the gradient of the mean cross-entropy over all the women."""
    # Only training needs numba, which is slow to load.
    from engine.methods.recurrent.backprop import EPSILON, FIRST_DECAY, SECOND_DECAY, Work, backward, forward, workspace

    random, branches = np.random.default_rng(seed), groups[0][1].shape[2]
    network = Network.untrained("lstm", branches, 1, plan.units, random, starts_without_age=False)
    weights, losses = network.weights, []
    first, second, part = np.zeros((3, len(weights)), np.float32)

    @cache
    def room(rows: int, steps: int) -> Work:
        return workspace(branches, steps, 1, plan.units, GATES["lstm"], rows, np.float32)

    for epoch in range(1, plan.epochs + 1):
        progress("Training", epoch / plan.epochs)
        gradient, loss = np.zeros_like(weights), 0.0
        for places, histories in groups:
            rows, steps = histories.shape[:2]
            is_kept = random.random((branches, plan.units, rows)) >= plan.dropout
            kept, work = (is_kept / (1 - plan.dropout)).astype(np.float32), room(rows, steps)
            log_odds = forward(weights, histories, np.arange(rows), steps, kept, work)
            errors = (logistic(log_odds) - is_case[places]) / len(is_case)
            backward(weights, errors.astype(np.float32), steps, kept, work, part)
            gradient += part
            loss += log_loss(log_odds, is_case[places], np.ones(rows)) / len(is_case)
        first += (1 - FIRST_DECAY) * (gradient - first)
        second += (1 - SECOND_DECAY) * (gradient**2 - second)
        spread = np.sqrt(second / (1 - SECOND_DECAY**epoch)) + EPSILON
        weights -= LEARNING_RATE * first / (1 - FIRST_DECAY**epoch) / spread
        losses.append(loss)
    return network, losses


@dataclass(frozen=True)
class PublishedModel(CalibratedModel[PublishedCard]):
    graph: Graph

    def on_own_scale(self, cohort: Cohort) -> Cohort:
        return cohort  # `by_length` takes the paper's own logarithm

    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """Log odds, at the share of cases that it was fitted to."""
        scores = np.empty(len(visits))
        for places, histories in by_length(self.card, cohort, visits):
            # onnxruntime multiplies a lone row in another order, which would change its last digits.
            scores[places] = self.graph(np.concatenate([histories, histories[:1]]).swapaxes(0, 1))[:-1]
        return scores


def load_published(stored: Stored) -> PublishedModel:
    card = stored.parse(PublishedCard)
    trial = np.zeros((1, 1, len(card.standards), 1), np.float32)
    description = "The long short-term memory (LSTM) network of Abrego et al. (2024) reads her whole history."
    return PublishedModel(card, description, Graph(stored.graphs.get(GRAPH), stored.source, OPERATORS, trial))
