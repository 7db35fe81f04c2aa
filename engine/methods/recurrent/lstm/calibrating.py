"""Calibrate the LSTM's ratios on women that it has not seen."""

from dataclasses import replace

import numpy as np

from engine.core.columns import Floats, Mask
from engine.domain.cohort import SHORTEST_ROUTINE_GAP
from engine.methods.calibration import PREVALENCE, SHIFTED_AT, USUAL_REPEAT_SHIFTS, BrokenLine, in_counts, shrunk_shifts
from engine.methods.examples import Examples, examples_for_a_risk
from engine.methods.logistic import regress
from engine.methods.recurrent.lstm.model import LstmCard, finished
from engine.methods.recurrent.lstm.network import LOG_SILENT_SHARE
from engine.methods.training import FitSettings, Fitted, Training

CREDIT_ERRORS, LEAST_CREDIT = 2.5, 0.05
# Each ln ratio of the first list is drawn in to that of the second. Those near 7 make a woman Severe, which may lead
# to surgery, and too few healthy women reach those beyond to test them.
HIGHEST, DRAWN_IN = [5.5, 7.0, 10.0, 30.0], [5.5, 6.75, 9.75, 11.0]


def _credit(outputs: Floats, examples: Examples) -> float:
    """Give the slope, at most 1, that the outputs deserve: the highest that their outcomes do not rule out."""
    fit = regress(outputs[:, None], examples.is_case, in_counts(examples)[0])
    return float(np.clip(fit.terms[1] + CREDIT_ERRORS * np.sqrt(np.linalg.inv(fit.information)[1, 1]), LEAST_CREDIT, 1))


def _usual_line(outputs: Floats, examples: Examples, chosen: Mask) -> BrokenLine:
    """Give the line that makes the `chosen` examples' ratios come true, and then draws the highest in."""
    credit = _credit(outputs, examples)
    shifts = shrunk_shifts(credit * outputs, examples, chosen)
    knots = np.union1d([LOG_SILENT_SHARE, *SHIFTED_AT], np.arange(4, HIGHEST[-1] + 1))
    shifted = credit * knots + np.interp(credit * knots, SHIFTED_AT, shifts)
    return BrokenLine(
        scores=knots.tolist(), log_factors=np.minimum(shifted, np.interp(shifted, HIGHEST, DRAWN_IN)).tolist()
    )


def calibrated(fitted: Fitted, held_out: Floats, training: Training, settings: FitSettings) -> Fitted:
    """Shift the network's ratios as far as its outputs for unseen women give evidence for."""
    examples = examples_for_a_risk(training, settings)
    if examples is None:
        return replace(fitted, held_out=held_out)
    outputs, sees_repeats = held_out[examples.visit], fitted.parameters["sees_repeats"]
    chosen = examples.is_routine | sees_repeats
    usual = _usual_line(outputs, examples, chosen)
    calibration = usual.model_dump()
    if not sees_repeats:
        shifts = shrunk_shifts(usual.at(outputs), examples, ~chosen, USUAL_REPEAT_SHIFTS)
        calibration["repeats"] = usual.shifted(shifts).model_dump() | {"within_years": SHORTEST_ROUTINE_GAP}
    if (examples.length > 1).any():
        calibration["first_visits"] = usual.shifted(PREVALENCE).model_dump()
    learned = {"calibration": calibration, "postmenopausal_only": not training.cohort.premenopausal.any()}
    fitted = replace(fitted, parameters=fitted.parameters | learned)
    card, cohort = fitted.stored(settings).parse(LstmCard), training.cohort
    return replace(fitted, held_out=finished(card, cohort, card.departures(cohort, card.transform), held_out))
