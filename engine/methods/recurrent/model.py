"""What a network is fed, and scoring through onnxruntime."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from engine.core.columns import Array, Floats, Ints, Mask, known
from engine.domain.cohort import Cohort
from engine.methods.baselines import Baseline
from engine.methods.calibrated import CalibratedCard, CalibratedModel
from engine.methods.contract import Stored
from engine.methods.examples import LONGEST_HISTORY
from engine.methods.graphs import Graph
from engine.methods.recurrent.network import OPERATORS

GRAPH = "network"
INPUTS = AGE, INTERVAL, VALUE, DEPARTURE, GAP = range(5)
ROWS_AT_A_TIME = 512
PILOT_FROM = (2.0, 1.0)  # SDs above other women, and above her baseline
AGE_SCALE = 50  # years. Age should move the score little, since the incidence brings it in


class NetworkCard(CalibratedCard):
    method: Literal["lstm", "rnn"]
    longest: Annotated[int, Field(ge=1, le=LONGEST_HISTORY)]  # earlier visits are not shown to it
    routine_interval: PositiveFloat | None  # none if it was shown no repeats
    ages: tuple[float, float]  # the range that it was trained on
    premenopausal: dict[str, Baseline] = {}  # if it learned them, `markers` are those after the menopause
    pilot_slope: Annotated[float, Field(ge=0, le=10)] = 0
    least_gap: Annotated[float, Field(ge=0, le=1)] = 0  # years. Of two closer visits it is shown only the later

    def pilot(self, inputs: Array) -> Floats:
        """What is added to the network's output for each history. A network alone levels off, and this does not."""
        highest = inputs[:, -1][..., (VALUE, DEPARTURE)].max(axis=1).astype(float)
        return np.asarray(self.pilot_slope * np.maximum(highest - PILOT_FROM, 0).sum(axis=1))

    def histories(self, cohort: Cohort, visits: Ints) -> Ints:
        """A row for each of `visits`: those that it is shown, ending in the last column, with -1 before they begin."""
        rows, first = np.full((len(visits), self.longest), -1), cohort.starts[cohort.woman[visits]]
        rows[:, -1] = visits
        for column in range(self.longest - 1, 0, -1):
            later, earlier = rows[:, column], np.maximum(rows[:, column] - 1, -1)
            while (too_close := (earlier >= first) & (cohort.age[later] - cohort.age[earlier] < self.least_gap)).any():
                earlier -= too_close
            rows[:, column - 1] = np.where(earlier >= first, earlier, -1)
        return rows

    @property
    def branches(self) -> int:
        return len(self.markers) + (self.method == "lstm")


def network_inputs(card: NetworkCard, cohort: Cohort, histories: Ints, hidden: Mask | None = None) -> Array:
    """By history, step, branch and input. `hidden`, by history and marker, turns results into gaps."""

    def along(values: Array) -> Floats:
        return np.where(histories >= 0, values[histories], np.nan)

    inputs = np.zeros((*histories.shape, card.branches, len(INPUTS)), np.float32)
    ages, (youngest, oldest) = along(cohort.age), card.ages
    age = (np.clip(ages[:, -1], youngest, oldest) - (youngest + oldest) / 2) / AGE_SCALE
    inputs[:, :, -1 if card.method == "lstm" else 0 :, AGE] = age[:, None, None]
    # Of the intervals, only a prompt repeat shows. Long ones would give away a case whose other samples were not kept.
    if card.routine_interval:
        promptness = np.clip(2 * np.diff(ages, prepend=np.nan) / card.routine_interval, 0.2, 1)
        inputs[..., INTERVAL] = 2 * np.nan_to_num(np.log(promptness))[..., None]
    is_before = along(cohort.premenopausal) > 0
    for branch, (marker, baseline) in enumerate(card.markers.items()):
        values = along(cohort.results[marker])
        if hidden is not None:
            values[hidden[:, branch]] = np.nan
        # Before the menopause a result is put on the later scale, and judged against her wider spread.
        earlier = card.premenopausal.get(marker, baseline)
        values -= is_before * (earlier.mu - baseline.mu)
        measured, filled = known(values), np.nan_to_num(values)
        so_far = np.cumsum(measured, axis=1) - measured, np.cumsum(filled, axis=1) - filled
        mean, sd = baseline.expectation(*so_far)
        if is_before.any():
            mean, sd = np.where(
                is_before, earlier.model_copy(update={"mu": baseline.mu}).expectation(*so_far), (mean, sd)
            )
        inputs[:, :, branch, VALUE] = _drawn_in(
            (values - baseline.mu) / np.where(is_before, earlier.spread, baseline.spread)
        )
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
        histories, scores = self.card.histories(cohort, visits), np.empty(len(visits))
        lengths = (histories >= 0).sum(axis=1)
        for length in np.unique(lengths).tolist():
            chosen = np.flatnonzero(lengths == length)
            inputs = network_inputs(self.card, cohort, histories[chosen, -length:])
            for first in range(0, len(chosen), ROWS_AT_A_TIME):
                rows = np.arange(first, min(first + ROWS_AT_A_TIME, len(chosen)))
                # onnxruntime multiplies a lone row in another order, which would change its last digits.
                scores[chosen[rows]] = self.graph(inputs.swapaxes(0, 1)[:, np.append(rows, first)])[:-1]
            scores[chosen] += self.card.pilot(inputs)
        return scores


def load_network(stored: Stored) -> NetworkModel:
    card = stored.parse(NetworkCard)
    trial = np.zeros((1, 1, card.branches, len(INPUTS)), np.float32)
    kind = "A long short-term memory (LSTM)" if card.method == "lstm" else "A recurrent neural"
    description = (
        f"{kind} network reads up to her last {card.longest} visits, as it learned to from cases and controls."
    )
    return NetworkModel(card, description, Graph(stored.graphs.get(GRAPH), stored.source, OPERATORS, trial))
