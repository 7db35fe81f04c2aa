"""Set a locked model's risks to a cohort's outcomes and incidence. Its scores, and so its AUC, stay as they are."""

import json
import math
from dataclasses import dataclass

import numpy as np

from engine import __version__
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted
from engine.core.progress import Progress
from engine.domain.protocol import Protocol
from engine.methods.contract import Recalibration
from engine.methods.diagnostics import Diagnostics
from engine.methods.logistic import log_loss, logistic
from engine.methods.model_file import (
    FORMAT_VERSION,
    SEEN_WOMEN,
    Manifest,
    pack,
    read_arrays,
    read_stored,
)
from engine.methods.seen_women import read_seen_women, remembered
from engine.methods.training import FEWEST_CASES, FitSettings
from engine.research.evaluation.analyses.adjusted import (
    adjusted_areas,
    batch_shift,
    confounders,
    covers_most_cases,
    within,
)
from engine.research.evaluation.analyses.calibration import FURTHEST_LOG_ODDS, ScreenOutcomes, evidence_of, intercept
from engine.research.evaluation.analyses.matching import by_screen
from engine.research.evaluation.analyses.programme import programme, triage
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.screens import Screens, screens_of
from engine.research.evaluation.analyses.validation import Outcome, try_locked
from engine.research.evaluation.cautions import (
    ONE_PLATFORM,
    gaps_in_outcomes,
    overstated_incidence,
    unread_batches,
    untraced_cancers,
)
from engine.research.evaluation.groups import MEASURED
from engine.research.evaluation.keeping_recall import keep_recall
from engine.research.evaluation.planning import Planned
from engine.service.lab import Lab
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import ModelFile, keep_model
from engine.service.scoring.scorer import cached_model

FEWEST_FOR_A_SLOPE = 30  # cancers; with fewer, only the level moves
SLOPES = (0.1, 3.0)
MOST_BATCH_SHIFT = 0.05  # on the log scale, so about 5%


@dataclass(frozen=True)
class Recalibrated:
    model: ModelFile
    protocol: Protocol  # with the cut-offs that keep recall as it was
    findings: list[str]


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


def _too_few(cancers: int) -> RefusalError:
    return RefusalError(
        f"Recalibration needs a model that gives risks, and {FEWEST_CASES} cancers with a routine screen in the "
        f"year before diagnosis. There are {cancers}."
    )


def _refuse_if_confounded(sample: Participants, outcome: Outcome, transform: str) -> None:
    if confounded := confounders(sample):
        metrics = adjusted_areas(sample, outcome.score, None, confounded)
        area = metrics.get((within(confounded), "auc"))
        if area is None or not area.lower > 0.5 or not covers_most_cases(sample, metrics, confounded):
            raise RefusalError(
                f"Cases and controls differ in {listed(confounded)}, and the model is not shown to tell them apart "
                "for any other reason.",
                "Evaluate it on this cohort to see the figures, and recalibrate on another.",
            )
        # One line serves every batch, so it would take a batch's high readings for disease.
        if MEASURED in confounded or batch_shift(sample, confounded, transform) > MOST_BATCH_SHIFT:
            raise RefusalError(
                f"Cases and controls differ in {listed(confounded)}, and were not shown to be measured alike. The new "
                "risks would take that difference for disease.",
                "Recalibrate on samples that were measured alike, or leave out a marker that only some have.",
            )


def _line(
    sample: Participants, outcome: Outcome, screens: Screens, locked: ModelFile
) -> tuple[Recalibration, int, float]:
    """With the number of cancers that it rests on, and the model's AUC."""
    evidence = evidence_of(sample, outcome, screens)
    if (cancers := len(np.unique(evidence.woman[evidence.occurs]))) < FEWEST_CASES:
        raise _too_few(cancers)
    if not (area := by_screen(sample, outcome.scored).auc(outcome.score)).lower > 0.5:
        raise RefusalError(
            f"“{locked.card.name}” does not tell this cohort's cases from its controls (AUC {area.value:.2f}), and no "
            "recalibration can mend that.",
            "Check the outcomes, or fit another model.",
        )
    _refuse_if_confounded(sample, outcome, locked.card.transform)
    slope = _slope(evidence) if cancers >= FEWEST_FOR_A_SLOPE else 1.0
    log_odds = evidence.prior_log_odds + slope * evidence.log_factor[0]
    shift = intercept(log_odds, evidence.occurs, evidence.woman, evidence.weight).value
    if sample.settings.is_cohort:
        level = float(evidence.weight @ evidence.occurs / (evidence.weight @ logistic(evidence.prior_log_odds)))
    else:
        level = sample.assumed_incidence / sample.tabled_incidence
        shift += math.log(level)
    return Recalibration(intercept=shift, slope=slope, level=level), cancers, area.value


def _cautions(planned: Planned, before: Outcome, name: str) -> list[str]:
    """The new risks take on whatever is wrong with the cohort."""
    figures = programme(planned.sample, before, triage(planned.sample, before))
    programmes = [(quoted(name), figures.metrics)] if figures else []
    untraced = untraced_cancers(programmes, "the new risks are too low where results look normal")
    return [*unread_batches(planned), *untraced, *gaps_in_outcomes(planned)]


def recalibrate(planned: Planned, progress: Progress, name: str = "") -> Recalibrated:
    """Recalibrate the one locked model of a plan, and say what that changes."""
    if len(planned.locked) != 1 or planned.fitted:
        raise RefusalError("One model is recalibrated at a time.")
    if overstated := overstated_incidence(planned):
        raise RefusalError(f"{overstated} The new risks would be too high.", ONE_PLATFORM)
    ((arm, locked),), sample = planned.locked.items(), planned.sample
    prepared, settings, card = planned.prepared, planned.request.settings, locked.card
    before = try_locked(sample, arm, cached_model(locked.content, card.name), 0, progress)
    if (screens := screens_of(sample, before)) is None:
        raise _too_few(0)
    line, cancers, area = _line(sample, before, screens, locked)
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
            intercept=line.intercept + line.slope * earlier.intercept,
            slope=line.slope * earlier.slope,
            level=line.level,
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
    model = ModelFile.of(content, "The recalibrated model")
    # Scored as it is saved, since its level also moves the cut-offs that are multiples of her prior odds.
    after = try_locked(sample, arm, cached_model(content, model.card.name), 0, progress)
    protocol, recall = keep_recall(sample, screens, before, after, model, prepared.trained_on.source)
    cautions = _cautions(planned, before, card.name)
    return Recalibrated(model, protocol, [f"{story} Validate it on other people.", *recall, *cautions])


def add_recalibrated(lab: Lab, planned: Planned, progress: Progress) -> Recalibrated:
    """Keep the recalibrated model and its cut-offs in the lab. Neither is used until someone chooses it."""
    made = recalibrate(planned, progress)
    save_protocol(lab, made.protocol.model_dump(), planned.sample.disease)
    keep_model(lab, made.model)
    return made
