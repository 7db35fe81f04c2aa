"""Every figure of an evaluation, from its out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import known
from engine.core.progress import Progress, in_parallel
from engine.methods.training import FitSettings
from engine.research.evaluation.analyses.accuracy import Metrics, accuracy, by_fold
from engine.research.evaluation.analyses.comparisons import compare
from engine.research.evaluation.analyses.curves import Curve
from engine.research.evaluation.analyses.ensembles import Dissection, dissect
from engine.research.evaluation.analyses.estimates import Estimate, mean
from engine.research.evaluation.analyses.lead_time import lead_times
from engine.research.evaluation.analyses.programme import Programme, programme
from engine.research.evaluation.analyses.sample import Sample
from engine.research.evaluation.analyses.settings import Arm, EvaluationSettings
from engine.research.evaluation.analyses.validation import Outcome

NOTHING = Estimate(np.nan)


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    baseline: Arm | None
    metrics: Metrics
    curves: dict[str, Curve]
    programme: Programme | None
    dissection: Dissection | None

    @property
    def arm(self) -> Arm:
        return self.outcome.arm

    def __getitem__(self, key: tuple[str, str]) -> Estimate:
        return self.metrics.get(key, NOTHING)


def incidence_of(sample: Sample, settings: EvaluationSettings) -> float:
    """A year's, for women like the controls. NaN if there is no disease to look up and none is given."""
    priors = sample.prior[known(sample.prior) & ~sample.of_case]
    return settings.incidence / 1e5 if settings.incidence else float(priors.mean()) if len(priors) else np.nan


def _baseline(arm: Arm, arms: Sequence[Arm], chosen: Arm | None) -> Arm | None:
    """Unless one is chosen: the same method on its first panel, and for that, the first arm of all."""
    candidates = [chosen] if chosen in arms else [next(each for each in arms if each.method == arm.method), arms[0]]
    return next((each for each in candidates if each != arm), None)


def analyse(
    sample: Sample,
    outcomes: list[Outcome],
    settings: EvaluationSettings,
    chosen: Arm | None,
    fit: FitSettings,
    progress: Progress,
) -> list[Result]:
    by_arm = {outcome.arm: outcome for outcome in outcomes}

    refit = None if settings.design == "locked" else fit
    dissections = {outcome.arm: dissect(sample, outcome, refit, progress) for outcome in outcomes}

    def result(outcome: Outcome) -> Result:
        metrics, curves = accuracy(sample, outcome, incidence_of(sample, settings), fit.seed)
        if len(outcome.trials) > 1:
            for name, figures in by_fold(sample, outcome).items():
                metrics["by-fold", name] = mean(figures[known(figures)], np.flatnonzero(known(figures)), 0, 1)
        if baseline := _baseline(outcome.arm, list(by_arm), chosen):
            metrics |= compare(sample, outcome, by_arm[baseline])
        screening = programme(sample, outcome, settings)
        metrics |= lead_times(sample, outcome) | (screening.metrics if screening else {})
        if dissection := dissections[outcome.arm]:
            metrics |= {(f"learner={name}", "auc"): view.area for name, view in dissection.views.items()}
        return Result(outcome, baseline, metrics, curves, screening, dissection)

    return in_parallel(result, outcomes, "Analysing", progress)
