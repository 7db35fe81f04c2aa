"""Fit each arm without some women, and score them. Nothing about a tested woman reaches her model or threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.core.errors import RefusalError
from engine.core.progress import Progress, side_by_side
from engine.domain.cohort import Cohort
from engine.methods.contract import Model
from engine.methods.diagnostics import mixing
from engine.methods.panel.model import HINDSIGHT
from engine.methods.registry import METHODS
from engine.methods.training import FEWEST_CASES, FEWEST_CONTROLS, FitSettings, Training
from engine.research.evaluation.analyses.sample import Sample
from engine.research.evaluation.analyses.settings import SPECIFICITIES, Arm, EvaluationSettings

MOST_THRESHOLD_CONTROLS = 5000
FEWEST_TESTED = 2
UNITS = ("last-visit", "by-screen")


@dataclass(frozen=True)
class Trial:
    """One model, on the women that it was not fitted to."""

    repeat: int
    model: Model
    visits: Ints
    scores: Floats
    thresholds: dict[str, Floats]  # for each unit, at each of SPECIFICITIES
    converged: bool


@dataclass(frozen=True)
class Outcome:
    """Its arrays are by repeat and visit. The same visits are scored in every repeat."""

    arm: Arm
    trials: list[Trial]
    fold: Ints  # from 1
    score: Floats
    log_factor: Floats
    alarms: dict[tuple[str, int], Mask]  # for each unit and specificity

    @property
    def scored(self) -> Mask:
        return known(self.score[0])


def assign_folds(sample: Sample, settings: EvaluationSettings, seed: int) -> Ints:
    """By repeat and woman, from 1. A woman in fold 0 is never tested."""
    training = sample.training
    if settings.design == "locked":
        folds = np.ones((1, len(training.is_case)), dtype=np.int64)
    elif settings.design == "split":
        place, share = training.folds(len(training.is_case), [seed]), settings.validation_percent / 100
        folds = (np.floor((place + 1) * share) > np.floor(place * share))[None].astype(np.int64)
    else:
        folds = 1 + np.array([training.folds(settings.folds, [seed, repeat]) for repeat in range(settings.repeats)])
    parts = [folds[0] == number for number in range(1, max(folds.max(), 1) + 1)]
    for name, side, trainable, fewest in (
        ("cases", sample.has_cancer, training.is_case, FEWEST_CASES),
        ("controls", training.is_control, training.is_control, FEWEST_CONTROLS),
    ):
        left = min(int((trainable & ~part).sum()) for part in parts)
        if settings.design != "locked" and left < fewest:
            raise RefusalError(
                f"There are too few {name} to evaluate: a training part would have {left}, and {fewest} is the least.",
                "Use a larger cohort, or evaluate a locked model on this one.",
            )
        if (side & (folds[0] > 0)).sum() < FEWEST_TESTED or not all((side & part).any() for part in parts):
            raise RefusalError(
                f"There are too few {name} to test on: the cohort has {int(side.sum())}.",
                "Check the outcome column (case or control), or use fewer folds.",
            )
    return folds


def _readable(sample: Sample, arm: Arm, transform: str) -> tuple[Cohort, Mask]:
    """The cohort as the arm can take it, and its visits with a result. Only a wide method takes any value at all."""
    results = {marker: sample.cohort.results[marker] for marker in arm.markers}
    if not METHODS[arm.method.split()[0]].is_wide:
        results = {marker: np.where(np.isfinite(values), values, np.nan) for marker, values in results.items()}
        if transform == "log" and (signed := [marker for marker, values in results.items() if (values <= 0).any()]):
            raise RefusalError(f"{signed[0]} has values of zero or less.", "If they are logarithms, use no transform.")
    measured = np.logical_or.reduce(list(map(known, results.values())))
    return replace(sample.cohort, results=sample.cohort.results | results), measured


def _thresholds(sample: Sample, scores: Floats) -> dict[str, Floats]:
    """The lowest that each share of the controls with scores do not pass."""
    controls = known(scores) & ~sample.of_case
    visits = dict(zip(UNITS, (sample.last_of(controls), sample.screens(controls)), strict=True))
    shares = np.array(SPECIFICITIES) / 100
    return {unit: np.quantile(scores[chosen], shares, method="inverted_cdf") for unit, chosen in visits.items()}


def _training_part(sample: Sample, cohort: Cohort, used: Mask, horizon_months: float | None) -> Training:
    """Those visits. A case whose last one among them is beyond the horizon is no longer a case to learn from."""
    last = sample.last_of(used)
    hers, training = sample.cohort.woman[last], sample.training
    too_early = 12 * sample.years_to_diagnosis[last] > (horizon_months or np.inf) + 0.1
    labels = sample.has_cancer[hers] & ~too_early, training.is_control[hers], training.diagnosis_age[hers]
    return Training(cohort.only(used), *labels, training.risk_group[hers], examine=False)


def run_trial(sample: Sample, arm: Arm, fit: FitSettings, repeat: int, tested: Mask, progress: Progress) -> Trial:
    (cohort, measured), method = _readable(sample, arm, fit.transform), METHODS[arm.method]
    used, wanted = (measured | cohort.has_limit(arm.markers)) & ~tested[cohort.woman], measured & tested[cohort.woman]
    settings = fit.model_copy(update={"method": arm.method, "markers": list(arm.markers), "with_age": arm.with_age})
    if len(arm.markers) > method.most_markers:
        raise RefusalError(f"It takes at most {method.most_markers} markers.")
    training = _training_part(sample, cohort, used, fit.horizon_months)
    training.labelled()  # refuses a panel that too few have results for
    fitted = method.fit(training, settings, progress)
    model = method.load(fitted.stored(settings))
    own = np.full(len(cohort), np.nan)
    if fitted.held_out is None:
        controls = np.flatnonzero(sample.training.is_control & ~tested)
        some = np.isin(cohort.woman, controls[:: -(-len(controls) // MOST_THRESHOLD_CONTROLS)])
        own = model.score(cohort, used & measured & some, threads=1)
    else:
        own[used] = np.where(measured[used], fitted.held_out, np.nan)
    scores = model.score(cohort, wanted, threads=1)[wanted]
    converged = all(mixing(draws).converged for draws in fitted.draws.values())
    return Trial(repeat, model, np.flatnonzero(wanted), scores, _thresholds(sample, own), converged)


def _gather(sample: Sample, arm: Arm, trials: list[Trial], folds: Ints) -> Outcome:
    shape = (len(folds), len(sample.cohort))
    score, log_factor = np.full(shape, np.nan), np.full(shape, np.nan)
    alarms = {(unit, level): np.zeros(shape, dtype=bool) for unit in UNITS for level in SPECIFICITIES}
    for trial in trials:
        at = (trial.repeat, trial.visits)
        score[at], log_factor[at] = (
            trial.scores,
            trial.model.log_factor(trial.scores, sample.cohort.intervals[trial.visits]),
        )
        for (unit, level), alarm in alarms.items():
            alarm[at] = trial.scores > trial.thresholds[unit][SPECIFICITIES.index(level)]
    return Outcome(arm, trials, folds[:, sample.cohort.woman], score, log_factor, alarms)


def validate(
    sample: Sample, arms: Sequence[Arm], settings: EvaluationSettings, fit: FitSettings, progress: Progress
) -> tuple[list[Outcome], dict[Arm, RefusalError]]:
    """The arms that could be fitted in every fold, and why each of the others could not."""
    folds = assign_folds(sample, settings, fit.seed)
    if settings.hindsight:
        early = {HINDSIGHT: np.where(sample.years_to_end > 2, 1.0, np.nan)}
        cohort = replace(sample.cohort, results=sample.cohort.results | early)
        sample = replace(sample, training=replace(sample.training, cohort=cohort))
    # Arms take turns, so that the time left can be judged from the start.
    tasks = [(arm, repeat, n) for repeat in range(len(folds)) for n in range(1, folds.max() + 1) for arm in arms]

    def run(task: tuple[Arm, int, int], progress: Progress) -> Trial | RefusalError:
        arm, repeat, number = task
        try:
            return run_trial(sample, arm, fit, repeat, folds[repeat] == number, progress)
        except RefusalError as refusal:
            return refusal

    done = list(zip(tasks, side_by_side(run, tasks, "Fitting and testing", progress), strict=True))
    failed = {arm: result for (arm, *_), result in done if isinstance(result, RefusalError)}
    trials = {arm: [trial for (own, *_), trial in done if own == arm and isinstance(trial, Trial)] for arm in arms}
    return [_gather(sample, arm, trials[arm], folds) for arm in arms if arm not in failed], failed


def try_locked(sample: Sample, arm: Arm, model: Model, settings: EvaluationSettings, progress: Progress) -> Outcome:
    """A model file holds no thresholds, so these come from the new cohort's controls."""
    folds, (cohort, wanted) = assign_folds(sample, settings, 0), _readable(sample, arm, model.card.transform)
    scores = model.score(cohort, wanted, progress)
    return _gather(
        sample, arm, [Trial(0, model, np.flatnonzero(wanted), scores[wanted], _thresholds(sample, scores), True)], folds
    )
