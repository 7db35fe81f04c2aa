"""Score with the LSTM: its output, calibrated, with a ceiling for a steady woman and a floor under a climb."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from engine.core.columns import Floats, Ints
from engine.domain.cohort import Cohort
from engine.methods.calibrated import CalibratedCard, CalibratedModel
from engine.methods.contract import Stored
from engine.methods.graphs import Graph
from engine.methods.recurrent.lstm.bounds import bounded
from engine.methods.recurrent.lstm.departures import Departures
from engine.methods.recurrent.lstm.inputs import LEAD_MARKER, Reader
from engine.methods.recurrent.lstm.network import OPERATORS, graph_input, with_silent_cancers
from engine.methods.recurrent.model import GRAPH, ROWS_AT_A_TIME

FADING_YEARS = 0.08  # over which a visit stops counting as a repeat, for a network that cannot see that it is one


class LstmCard(CalibratedCard, Reader):
    makes_own_allowance: ClassVar[bool] = True

    method: Literal["lstm"]

    @property
    def follows_climbs(self) -> bool:
        """Whether it reads CA125 as a concentration, so that what is known of climbs and steady women applies."""
        return self.transform == "log" and LEAD_MARKER in self.markers


def finished(card: LstmCard, cohort: Cohort, departures: Departures, outputs: Floats) -> Floats:
    """Turn the network's outputs at all of a cohort's visits into scores."""
    if (calibration := card.calibration) is None:
        return outputs
    log_factors = calibration.at(outputs)
    if calibration.repeats:
        as_repeat = np.nan_to_num(np.clip((calibration.repeats.within_years - cohort.intervals) / FADING_YEARS, 0, 1))
        log_factors += as_repeat * (calibration.repeats.at(outputs) - log_factors)
    if calibration.first_visits:
        log_factors = np.where(cohort.lengths == 1, calibration.first_visits.at(outputs), log_factors)
    return bounded(log_factors, card, cohort, departures) if card.follows_climbs else log_factors


@dataclass(frozen=True)
class LstmModel(CalibratedModel[LstmCard]):
    graph: Graph

    def on_own_scale(self, cohort: Cohort) -> Cohort:
        return cohort  # a climb is found in the results themselves

    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """Give ln likelihood ratios. A climb's floor needs those of her earlier visits too."""
        is_wanted = np.zeros(len(cohort), dtype=bool)
        is_wanted[visits] = True
        last_wanted = np.maximum.reduceat(np.where(is_wanted, cohort.lengths, 0), cohort.starts[:-1])
        is_needed = cohort.lengths <= last_wanted[cohort.woman]
        needed = cohort if is_needed.all() else cohort.only(is_needed)
        departures = self.card.departures(needed, self.card.transform)
        return finished(self.card, needed, departures, self._outputs(needed, departures))[is_wanted[is_needed]]

    def _outputs(self, cohort: Cohort, departures: Departures) -> Floats:
        histories = self.card.histories(cohort, departures, np.arange(len(cohort)))
        inputs = graph_input(histories, self.card.rising_terms(departures))
        # onnxruntime multiplies a lone row in another order, which would change its last digits.
        rows = np.repeat(inputs, 2, axis=0) if len(inputs) == 1 else inputs
        outputs = np.concatenate([self.graph(part) for part in np.array_split(rows, len(rows) // ROWS_AT_A_TIME + 1)])
        return with_silent_cancers(outputs[: len(inputs)])

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        return scores if self.card.calibration else np.full(len(scores), np.nan)


def load_rising(stored: Stored) -> LstmModel:
    card = stored.parse(LstmCard)
    trial = np.zeros((1, card.steps * card.inputs + card.terms), np.float32)
    description = (
        "A long short-term memory (LSTM) network reads her earlier results, and from them judges the latest, "
        "as it learned to from cases and controls."
    )
    return LstmModel(card, description, Graph(stored.graphs.get(GRAPH), stored.source, OPERATORS, trial))
