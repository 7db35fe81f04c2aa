"""Every figure of an evaluation, from its out-of-fold scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, known
from engine.core.progress import Progress, in_parallel
from engine.methods.training import FitSettings
from engine.research.evaluation.analyses.accuracy import YEARS_BEFORE, accuracy, by_fold, fold_curve, in_training
from engine.research.evaluation.analyses.adjusted import adjusted_areas
from engine.research.evaluation.analyses.comparisons import between_panels, compare
from engine.research.evaluation.analyses.curves import Curve
from engine.research.evaluation.analyses.enrichment import GeneSets
from engine.research.evaluation.analyses.ensembles import Dissection, dissect
from engine.research.evaluation.analyses.estimates import Estimate, Metrics, mean
from engine.research.evaluation.analyses.lead_time import lead_times
from engine.research.evaluation.analyses.programme import ProgrammeFigures, Triage, programme, triage
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.analyses.study_size import study_size
from engine.research.evaluation.analyses.validation import Outcome

NOTHING = Estimate(np.nan)


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    baseline: Arm | None
    metrics: Metrics
    curves: dict[str, Curve]
    folds: dict[str, Floats]  # each fold's figures, by their metrics' names
    triage: Triage
    programme: ProgrammeFigures | None
    dissection: Dissection | None

    @property
    def arm(self) -> Arm:
        return self.outcome.arm

    def __getitem__(self, key: tuple[str, str]) -> Estimate:
        return self.metrics.get(key, NOTHING)


def _baseline(arm: Arm, arms: Sequence[Arm], chosen: Arm | None) -> Arm | None:
    """Unless one is chosen: the same method on its first panel, and for that, the first arm of all."""
    candidates = [chosen] if chosen in arms else [next(each for each in arms if each.method == arm.method), arms[0]]
    return next((each for each in candidates if each != arm), None)


def _folds(sample: Participants, outcome: Outcome) -> dict[str, Floats]:
    return {
        name + period: figures[known(figures)]
        for period, years in (YEARS_BEFORE if len(outcome.trials) > 1 else {}).items()
        for name, figures in by_fold(sample, outcome, years).items()
    }


def analyse(
    sample: Participants,
    outcomes: list[Outcome],
    chosen: Arm | None,
    confounded: Sequence[str],
    fit: FitSettings,
    gene_sets: GeneSets,
    progress: Progress,
) -> list[Result]:
    by_arm = {outcome.arm: outcome for outcome in outcomes}
    dissections = {
        outcome.arm: dissect(sample, outcome, None if outcome.is_locked else fit, gene_sets, progress)
        for outcome in outcomes
    }

    def result(outcome: Outcome) -> Result:
        (metrics, curves), folds = accuracy(sample, outcome, fit.seed), _folds(sample, outcome)
        metrics |= {("by-fold", name): mean(figures, np.arange(len(figures)), 0, 1) for name, figures in folds.items()}
        if len(outcome.trials) > 1 and (curve := fold_curve(sample, outcome)):
            curves["by-fold"] = curve
        if baseline := _baseline(outcome.arm, list(by_arm), chosen):
            metrics |= compare(sample, outcome, by_arm[baseline])
        metrics |= adjusted_areas(sample, outcome.score, by_arm[baseline].score if baseline else None, confounded)
        metrics |= between_panels(sample, outcome, outcomes) | lead_times(sample, outcome)
        metrics |= study_size(metrics, sample.settings)
        if outcome.apparent:
            metrics |= in_training(sample, outcome.apparent)
        if screening := programme(sample, outcome, given := triage(sample, outcome)):
            metrics |= screening.metrics
        if dissection := dissections[outcome.arm]:
            metrics |= dissection.metrics
        metrics = {key: estimate for key, estimate in metrics.items() if not math.isnan(estimate.value)}
        return Result(outcome, baseline, metrics, curves, folds, given, screening, dissection)

    return in_parallel(result, outcomes, "Analysing", progress)
