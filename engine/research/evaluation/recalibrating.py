"""Set a locked model's risks to a cohort's outcomes and incidence. Its scores, and so its AUC, stay as they are."""

import json
import math

import numpy as np

from engine import __version__
from engine.core.errors import RefusalError
from engine.core.formatting import counted
from engine.core.progress import Progress
from engine.methods.contract import Recalibration
from engine.methods.diagnostics import Diagnostics
from engine.methods.logistic import log_loss
from engine.methods.model_file import (
    FORMAT_VERSION,
    SEEN_WOMEN,
    Manifest,
    pack,
    read_arrays,
    read_seen_women,
    read_stored,
)
from engine.methods.seen_women import remembered
from engine.methods.training import FEWEST_CASES, FitSettings
from engine.research.evaluation.analyses.calibration import FURTHEST_LOG_ODDS, ScreenOutcomes, evidence_of, intercept
from engine.research.evaluation.analyses.matching import by_screen
from engine.research.evaluation.analyses.screens import screens_of
from engine.research.evaluation.analyses.validation import try_locked
from engine.research.evaluation.planning import Planned
from engine.service.scoring.models import ModelFile
from engine.service.scoring.scorer import cached_model

FEWEST_FOR_A_SLOPE = 30  # cancers; with fewer, only the level moves
SLOPES = (0.1, 3.0)


def _slope(evidence: ScreenOutcomes) -> float:
    """Of the outcome on the ln likelihood ratio, with her prior odds as an offset."""
    from scipy.optimize import minimize_scalar  # slow to load

    def deviance(slope: float) -> float:
        log_odds = (evidence.prior_log_odds + slope * evidence.log_factor[0]).clip(
            -FURTHEST_LOG_ODDS, FURTHEST_LOG_ODDS
        )
        shift = intercept(log_odds, evidence.occurs, evidence.woman, evidence.weight).value
        return log_loss(log_odds + shift, evidence.occurs, evidence.weight)

    return float(minimize_scalar(deviance, bounds=SLOPES, options={"xatol": 1e-4}).x)


def _line(planned: Planned, progress: Progress) -> tuple[Recalibration, int, float]:
    """With the number of cancers that it rests on, and the model's AUC."""
    sample, ((arm, locked),) = planned.sample, planned.locked.items()
    outcome = try_locked(sample, arm, cached_model(locked.content, locked.card.name), 0, progress)
    screens = screens_of(sample, outcome)
    evidence = evidence_of(sample, outcome, screens) if screens else None
    cancers = len(np.unique(evidence.woman[evidence.occurs])) if evidence else 0
    if evidence is None or cancers < FEWEST_CASES:
        raise RefusalError(
            f"Recalibration needs a model that gives risks, and {FEWEST_CASES} cancers with a routine screen in the "
            f"year before diagnosis. There are {cancers}."
        )
    if not (area := by_screen(sample, outcome.scored).auc(outcome.score)).lower > 0.5:
        raise RefusalError(
            f"“{locked.card.name}” does not tell this cohort's cases from its controls (AUC {area.value:.2f}), and no "
            "recalibration can mend that.",
            "Check the outcomes, or fit another model.",
        )
    slope = _slope(evidence) if cancers >= FEWEST_FOR_A_SLOPE else 1.0
    log_odds = evidence.prior_log_odds + slope * evidence.log_factor[0]
    shift = intercept(log_odds, evidence.occurs, evidence.woman, evidence.weight).value
    if not sample.settings.is_cohort:
        shift += math.log(sample.assumed_incidence / sample.tabled_incidence)
    return Recalibration(intercept=shift, slope=slope), cancers, area.value


def recalibrate(planned: Planned, progress: Progress, name: str = "") -> tuple[ModelFile, str]:
    """Give the new model, and a sentence on what changed. The plan must be of one locked model."""
    if len(planned.locked) != 1 or planned.fitted:
        raise RefusalError("One model is recalibrated at a time.")
    (locked,), prepared, settings = planned.request.locked, planned.prepared, planned.request.settings
    (line, cancers, area), card = _line(planned, progress), locked.card
    level = (
        "its own incidence"
        if settings.is_cohort
        else f"an incidence of {settings.incidence:g} in 100,000"
        if settings.incidence
        else "the tables' incidence"
    )
    story = (
        f"Its risks were recalibrated to {counted(cancers, 'cancer')} in {prepared.trained_on.source}, at {level}: "
        f"each ln likelihood ratio became {line.intercept:.2f} + {line.slope:.2f} × what it was."
    )
    if earlier := card.recalibration:
        line = Recalibration(
            intercept=line.intercept + line.slope * earlier.intercept, slope=line.slope * earlier.slope
        )
    stored = read_stored(locked.content, card.name)
    parameters = json.loads(stored.parameters) | {
        "name": name or f"{card.name}, recalibrated to {prepared.trained_on.source}",
        "trained_on": f"{card.trained_on} {story}",
        "simulated": card.simulated or prepared.simulated,
        "recalibration": line.model_dump(),
    }
    manifest = locked.manifest or Manifest(
        software=__version__,
        method=card.method,
        markers=list(locked.markers),
        units={marker: prepared.study.catalogue[marker].unit for marker in locked.markers},
        transform=card.transform,
        seed=planned.request.fit.seed,
        settings=FitSettings(method=card.method),
        trained_on=prepared.trained_on,
        diagnostics=Diagnostics(parameters={}, checks=[], auc=area),
        parameters={},
    )
    manifest = manifest.model_copy(update={"format_version": FORMAT_VERSION, "parameters": parameters})
    seen = remembered(planned.sample.cohort, locked.markers, read_seen_women(locked.content, card.name))
    content = pack(manifest, read_arrays(locked.content, card.name) | {SEEN_WOMEN: seen}, stored.graphs)
    return ModelFile.of(content, "The recalibrated model"), story
