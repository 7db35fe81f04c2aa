"""What the default model learns after sampling, from how its scores tell the cohort's cases from its controls."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.columns import Floats, Mask
from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.calibration import PREVALENCE, SHIFT_SD, SHIFTED_AT, in_counts, shrunk_shifts
from engine.methods.changepoint.corrections import kinds_of_visit
from engine.methods.changepoint.model import ChangePointModel, load_default
from engine.methods.examples import Examples, examples_for_a_risk
from engine.methods.logistic import log_loss
from engine.methods.training import FitSettings, Fitted, Training

# A small cohort holds no coincidences of two markers, and should not conclude that there are none.
SPILL_MEAN, SPILL_SD = 0.3, 0.15
# They stop at a half, because what the discount takes from one pattern of rises is not given to another.
SPILLS = [step / 20 for step in range(1, 11)]
# Where the corrections start from. Simulated programmes give about these.
USUAL_ROUTINE_SHIFTS = np.array([-0.1, -0.25, 0.1, 0.0, 0.0])
FALLEN_MEAN, FALLEN_SHIFTS = -0.4, [-step / 20 for step in range(21)]


def _spill(model: ChangePointModel, factors: Floats, is_case: Mask) -> float:
    """How often a benign condition that lifts one marker lifts another: the chance that best tells the visits apart.

    The sampler takes each marker's episodes as independent. Where they are not, two markers lifted by one illness
    would pass for strong evidence of cancer.
    """
    log_odds = np.log(is_case.sum() / (~is_case).sum())
    telling = (factors > 0).sum(axis=0) > 1  # no other visit's score depends on it

    def loss(chance: float) -> float:
        scores = replace(model, spill=chance).combine(factors[:, telling]) + log_odds
        misfit = np.logaddexp(0, np.where(is_case[telling], -scores, scores)).sum()
        return float(misfit + 0.5 * ((chance - SPILL_MEAN) / SPILL_SD) ** 2)

    return min(SPILLS, key=loss)


def _corrections(model: ChangePointModel, scores: Floats, cohort: Cohort, examples: Examples) -> dict[str, Any]:
    scores, falls = scores[examples.visit], model.falls(cohort)[examples.visit]
    first, routine, repeat, later = (chosen[examples.visit] for chosen in kinds_of_visit(cohort).values())
    is_called = ~examples.is_routine  # in frequent surveillance some routine visits come as soon as a repeat
    shifts = {
        "at": SHIFTED_AT,
        "first": shrunk_shifts(scores, examples, first) + PREVALENCE,
        "routine": shrunk_shifts(scores, examples, routine & ~is_called, USUAL_ROUTINE_SHIFTS),
        "repeat": shrunk_shifts(scores, examples, repeat & is_called & (falls == 0)),
    }
    shifts["later_repeat"] = shrunk_shifts(scores, examples, later & is_called & (falls == 0), shifts["repeat"])
    (weight, log_odds_of_a_case), fell = (
        in_counts(examples),
        (falls > 0) & is_called & (is_called & examples.is_case).any(),
    )
    shift = np.where(later, *(np.interp(scores, SHIFTED_AT, shifts[kind]) for kind in ("later_repeat", "repeat")))
    log_odds = (log_odds_of_a_case + scores + shift)[fell]

    def loss(fallen: float) -> float:
        misfit = log_loss(log_odds + fallen * falls[fell], examples.is_case[fell], weight[fell])
        return misfit + 0.5 * ((fallen - FALLEN_MEAN) / SHIFT_SD) ** 2

    return {name: each.tolist() for name, each in shifts.items()} | {"fallen": min(FALLEN_SHIFTS, key=loss)}


def learned_from_scores(
    parameters: dict[str, Any], training: Training, settings: FitSettings, progress: Progress
) -> dict[str, Any]:
    """The spill if there are several markers, and the corrections if there is a risk to correct."""
    examples, cohort = examples_for_a_risk(training, settings), training.cohort
    is_corrected = examples is not None and settings.disease != "none"
    learned: dict[str, Any] = {}
    if len(settings.markers) == 1 and not is_corrected:
        return learned
    model = load_default(Fitted(parameters).stored(settings))
    factors = model.marker_factors(cohort, np.ones(len(cohort), dtype=bool), progress)
    if len(settings.markers) > 1:
        is_case = cohort.is_last & training.is_case[cohort.woman]
        used = is_case | training.is_control[cohort.woman]
        learned["spill"] = _spill(model, factors[:, used], is_case[used])
        model = replace(model, spill=learned["spill"])
    if examples is not None and is_corrected:
        learned["corrections"] = _corrections(model, model.combine(factors), cohort, examples)
        if len(settings.markers) > 1:  # many labs measure only the first, and the spill does not bear on them
            factors[1:] = 0
            learned["lead_corrections"] = _corrections(model, model.combine(factors), cohort, examples)
    return learned
