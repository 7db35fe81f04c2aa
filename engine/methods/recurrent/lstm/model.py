"""Score with the LSTM: its output, calibrated, with a ceiling for a steady woman and a floor under a climb."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from engine.core.columns import Floats, Ints, known
from engine.domain.cohort import SHORTEST_ROUTINE_GAP, Cohort
from engine.methods.calibrated import CalibratedCard, CalibratedModel
from engine.methods.contract import Stored
from engine.methods.graphs import Graph
from engine.methods.recurrent.lstm.inputs import LEAD_MARKER, Reader, Standing
from engine.methods.recurrent.lstm.network import OPERATORS, graph_input, with_silent_cancers
from engine.methods.recurrent.model import GRAPH, ROWS_AT_A_TIME

# A steady woman's results are each at most a tenth above her lowest, and at a usual level. The longer that she has
# been tested, the higher a level can be hers.
STEADY_RISE, USUAL_SDS, USUAL_SDS_A_YEAR = np.log(1.1), 1.5, 0.8
STEADY_CEILING = np.log(0.36)  # where the incidence peaks, a ratio of 0.4 is flagged
CEILING_PER_LOG_EXCESS = 25.0
# A programme operates on a woman before she has climbed for long, so no cohort teaches what a long climb means. Her
# ln ratio is at least the lower of two lines, each given by where it starts, in SDs, and by its slope.
DEPARTURE_LINE, CLIMB_LINE = (3.0, 1.0), (1.7, 2.4)
FADING_YEARS = 0.08  # over which a visit stops counting as a repeat, for a network that cannot see that it is one


class LstmCard(CalibratedCard, Reader):
    makes_own_allowance: ClassVar[bool] = True

    method: Literal["lstm"]

    @property
    def follows_climbs(self) -> bool:
        """Whether it reads CA125 as a concentration, so that what is known of climbs and steady women applies."""
        return self.transform == "log" and LEAD_MARKER in self.markers


def repeat_share(intervals: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.clip((SHORTEST_ROUTINE_GAP - intervals) / FADING_YEARS, 0, 1)))


def _lowest_earlier(cohort: Cohort, values: Floats) -> Floats:
    lowest = np.full(len(cohort), np.nan)
    visits = cohort.starts[:-1]
    while len(visits := visits[visits + 1 < cohort.starts[cohort.woman[visits] + 1]] + 1):
        lowest[visits] = np.fmin(lowest[visits - 1], values[visits - 1])
    return lowest


def _ceiling(card: LstmCard, cohort: Cohort) -> Floats:
    """Give the highest ln ratio that each visit may have. It rises steeply as her results cease to be steady."""
    excess, has_earlier = np.zeros(len(cohort)), np.zeros(len(cohort), dtype=bool)
    usual_sds = USUAL_SDS + USUAL_SDS_A_YEAR * (cohort.age - cohort.age[cohort.starts[cohort.woman]])
    for marker, healthy in card.markers.items():
        values = np.log(cohort.results[marker])
        lowest = _lowest_earlier(cohort, values)
        excess = np.fmax(excess, values - np.fmin(lowest + STEADY_RISE, healthy.mu + usual_sds * healthy.spread))
        has_earlier |= known(lowest)
    return np.where(has_earlier, STEADY_CEILING + CEILING_PER_LOG_EXCESS * excess, np.inf)


def _least_for_a_long_climb(card: LstmCard, standing: Standing) -> Floats:
    lines = zip((standing.departure, standing.climb), (DEPARTURE_LINE, CLIMB_LINE), strict=True)
    least = np.minimum(*(slope * (sds - start) for sds, (start, slope) in lines))
    return np.asarray(least[:, list(card.markers).index(LEAD_MARKER)])


def finished(card: LstmCard, cohort: Cohort, outputs: Floats) -> Floats:
    """Turn the network's outputs at all of a cohort's visits into scores."""
    if (calibration := card.calibration) is None:
        return outputs
    log_factors = calibration.at(outputs)
    if calibration.repeats:
        log_factors += repeat_share(cohort.intervals) * (calibration.repeats.at(outputs) - log_factors)
    if calibration.first_visits:
        log_factors = np.where(cohort.lengths == 1, calibration.first_visits.at(outputs), log_factors)
    if not card.follows_climbs:
        return log_factors
    from engine.methods.climbing import never_calmer  # numba is slow to load

    return never_calmer(np.minimum(log_factors, _ceiling(card, cohort)), cohort, LEAD_MARKER)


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
        return finished(self.card, needed, self._outputs(needed))[is_wanted[is_needed]]

    def _outputs(self, cohort: Cohort) -> Floats:
        standing = self.card.standing(cohort, self.card.transform)
        inputs = graph_input(
            self.card.histories(cohort, standing, np.arange(len(cohort))), self.card.rising_terms(standing)
        )
        # onnxruntime multiplies a lone row in another order, which would change its last digits.
        parts = np.array_split(
            np.repeat(inputs, 2, axis=0) if len(inputs) == 1 else inputs, len(inputs) // ROWS_AT_A_TIME + 1
        )
        outputs = with_silent_cancers(np.concatenate(list(map(self.graph, parts)))[: len(inputs)])
        return (
            np.maximum(outputs, _least_for_a_long_climb(self.card, standing)) if self.card.follows_climbs else outputs
        )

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
