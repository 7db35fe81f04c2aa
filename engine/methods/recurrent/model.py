"""What a network is fed, and scoring through onnxruntime."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from engine.cohort import Cohort
from engine.columns import Array, Floats, Ints, Mask, known
from engine.methods.calibrated import CalibratedCard, CalibratedModel
from engine.methods.contract import Stored
from engine.methods.examples import LONGEST_HISTORY, window
from engine.methods.graphs import Graph
from engine.methods.recurrent.network import OPERATORS

GRAPH = "network"
INPUTS = AGE, INTERVAL, VALUE, DEPARTURE, GAP = range(5)
ROWS_AT_A_TIME = 512
AGE_SCALE = 50  # years. Age should move the score little, since the incidence brings it in


class NetworkCard(CalibratedCard):
    method: Literal["lstm", "rnn"]
    longest: Annotated[int, Field(ge=1, le=LONGEST_HISTORY)]  # earlier visits are not shown to it
    routine_interval: PositiveFloat | None  # none if it was shown no repeats
    ages: tuple[float, float]  # the range that it was trained on

    @property
    def branches(self) -> int:
        return len(self.markers) + (self.method == "lstm")


def network_inputs(
    card: NetworkCard, cohort: Cohort, visit: Ints, length: Ints, width: int, hidden: Mask | None = None
) -> Array:
    """By history, step, branch and input. `hidden`, by history and marker, turns results into gaps."""
    inputs = np.zeros((len(visit), width, card.branches, len(INPUTS)), np.float32)
    ages, (youngest, oldest) = window(cohort, cohort.age, visit, length, width), card.ages
    age = (np.clip(cohort.age[visit], youngest, oldest) - (youngest + oldest) / 2) / AGE_SCALE
    inputs[:, :, -1 if card.method == "lstm" else 0 :, AGE] = age[:, None, None]
    # Of the intervals, only a prompt repeat shows. Long ones would give away a case whose other samples were not kept.
    if card.routine_interval:
        promptness = np.clip(2 * np.diff(ages, prepend=np.nan) / card.routine_interval, 0.2, 1)
        inputs[..., INTERVAL] = 2 * np.nan_to_num(np.log(promptness))[..., None]
    for branch, (marker, baseline) in enumerate(card.markers.items()):
        values = window(cohort, cohort.results[marker], visit, length, width)
        if hidden is not None:
            values[hidden[:, branch]] = np.nan
        measured, filled = known(values), np.nan_to_num(values)
        mean, sd = baseline.expectation(np.cumsum(measured, axis=1) - measured, np.cumsum(filled, axis=1) - filled)
        inputs[:, :, branch, VALUE] = _drawn_in((values - baseline.mu) / baseline.spread)
        inputs[:, :, branch, DEPARTURE] = _drawn_in((values - mean) / sd)
        inputs[:, :, branch, GAP] = ~measured
    return inputs


def _drawn_in(sds: Floats) -> Floats:
    """So that a result of 20,000 is not far outside what the network has seen."""
    return np.asarray(2 * np.arcsinh(np.nan_to_num(sds) / 2))


@dataclass(frozen=True)
class NetworkModel(CalibratedModel[NetworkCard]):
    graph: Graph

    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """Log odds among equal numbers of cases and controls."""
        lengths, scores = np.minimum(cohort.lengths[visits], self.card.longest), np.empty(len(visits))
        for length in np.unique(lengths).tolist():
            chosen = np.flatnonzero(lengths == length)
            inputs = network_inputs(self.card, cohort, visits[chosen], lengths[chosen], length).swapaxes(0, 1)
            for first in range(0, len(chosen), ROWS_AT_A_TIME):
                rows = np.arange(first, min(first + ROWS_AT_A_TIME, len(chosen)))
                # onnxruntime multiplies a lone row in another order, which would change its last digits.
                scores[chosen[rows]] = self.graph(inputs[:, np.append(rows, first)])[:-1]
        return scores


def load_network(stored: Stored) -> NetworkModel:
    card = stored.parse(NetworkCard)
    trial = np.zeros((1, 1, card.branches, len(INPUTS)), np.float32)
    kind = "A long short-term memory (LSTM)" if card.method == "lstm" else "A recurrent neural"
    description = (
        f"{kind} network reads up to her last {card.longest} visits, as it learned to from cases and controls."
    )
    return NetworkModel(card, description, Graph(stored.graphs.get(GRAPH), stored.source, OPERATORS, trial))
