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
from engine.methods.training import FEWEST_CASES, FEWEST_CONTROLS, FEWEST_TESTED, FitSettings, Fitted, Training
from engine.research.evaluation.analyses.curves import thresholds
from engine.research.evaluation.analyses.matching import UNITS
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import Arm

MOST_THRESHOLD_CONTROLS = 5000


@dataclass(frozen=True)
class Trial:
    """One model, on the women that it was not fitted to."""

    repeat: int
    model: Model
    visits: Ints
    scores: Floats
    thresholds: dict[tuple[str, float], float]  # for each unit and specificity
    converged: bool = True
    apparent: "Trial | None" = None  # the same model, on the women that it was fitted to


@dataclass(frozen=True)
class Outcome:
    """Its arrays are by repeat and visit. The same visits are scored in every repeat."""

    arm: Arm
    trials: list[Trial]
    fold: Ints  # from 1
    score: Floats
    log_factor: Floats
    apparent: "Outcome | None"
    is_locked: bool = False

    @property
    def scored(self) -> Mask:
        return known(self.score[0])

    def alarms(self, unit: str, specificity: float) -> Mask:
        alarms = np.zeros(self.score.shape, dtype=bool)
        for trial in self.trials:
            alarms[trial.repeat, trial.visits] = trial.scores > trial.thresholds[unit, specificity]
        return alarms


def _first_case_of_her_set(sample: Participants) -> Ints:
    """Give the woman whose fold each follows, so that a matched set stays whole. With no set, that is herself."""
    first: dict[str, int] = {}
    for case in np.flatnonzero(sample.has_cancer & known(sample.matched_set)).tolist():
        first.setdefault(sample.matched_set[case], case)
    return np.array([first.get(name, woman) for woman, name in enumerate(sample.matched_set)])


def assign_folds(sample: Participants, seed: int) -> Ints:
    """By repeat and woman, from 1. A woman in fold 0 is never tested."""
    training, settings = sample.training, sample.settings
    if not (sample.may_train & sample.may_test).all():  # so that each kind of case is dealt evenly
        training = replace(training, is_case=training.is_case & sample.may_train)
    if settings.scheme == "locked":
        folds = np.ones((1, len(training.is_case)), dtype=np.int64)
    elif settings.scheme == "split":
        place, share = training.folds(len(training.is_case), [seed]), settings.validation_percent / 100
        folds = (np.floor((place + 1) * share) > np.floor(place * share))[None].astype(np.int64)
    else:
        folds = 1 + np.array([training.folds(settings.folds, [seed, repeat]) for repeat in range(settings.repeats)])
    folds = folds[:, _first_case_of_her_set(sample)]
    folds = np.where(sample.may_test, np.maximum(folds, ~sample.may_train), 0)
    screened = np.bincount(sample.cohort.woman, sample.is_screen) > 0
    parts = [folds[0] == number for number in range(1, max(folds.max(), 1) + 1)]
    for name, side, trainable, fewest in (
        ("cases", sample.has_cancer, training.is_case, FEWEST_CASES),
        ("controls", training.is_control, training.is_control, FEWEST_CONTROLS),
    ):
        left = min(int((trainable & ~part).sum()) for part in parts)
        if settings.scheme != "locked" and left < fewest:
            raise RefusalError(
                f"There are too few {name} to evaluate: a training part would have {left}, and {fewest} is the least.",
                "Use a larger cohort, or evaluate a locked model on this one.",
            )
        tested = side & (folds[0] > 0)
        if tested.sum() < FEWEST_TESTED or (sample.may_test.all() and not all((side & part).any() for part in parts)):
            raise RefusalError(
                f"There are too few {name} to test on: the cohort has {int((side & sample.may_test).sum())}.",
                "Check the outcome column (case or control), or use fewer folds.",
            )
        if (count := int((tested & screened).sum())) < FEWEST_TESTED:
            raise RefusalError(
                f"There are too few {name} with a routine screen to test on: {count}.",
                "Check the visit_type column, or take repeats too (--visits all).",
            )
    return folds


def _readable(sample: Participants, arm: Arm, transform: str) -> tuple[Cohort, Mask]:
    """The cohort as the arm can take it, and its visits with a result. Only a wide method takes any value at all."""
    results = {marker: sample.cohort.results[marker] for marker in arm.markers}
    if not METHODS[arm.method.split()[0]].is_wide:
        results = {marker: np.where(np.isfinite(values), values, np.nan) for marker, values in results.items()}
        if transform == "log" and (signed := [marker for marker, values in results.items() if (values <= 0).any()]):
            raise RefusalError(f"{signed[0]} has values of zero or less.", "If they are logarithms, use no transform.")
    measured = np.logical_or.reduce(list(map(known, results.values())))
    return replace(sample.cohort, results=sample.cohort.results | results), measured


def _thresholds(sample: Participants, scores: Floats, cases: Mask) -> dict[tuple[str, float], float]:
    """From the controls that have scores, matched to those visits of cases."""
    levels = sample.settings.specificities
    found: dict[tuple[str, float], float] = {}
    for unit, contrast_of in UNITS.items():
        contrast = contrast_of(sample, np.where(sample.of_case, cases, known(scores)))
        controls, weight = contrast.visits[~contrast.is_case], contrast.weight[~contrast.is_case]
        limits = thresholds(scores[controls], weight, 1 - np.array(levels) / 100).tolist()
        found |= {(unit, level): limit for level, limit in zip(levels, limits, strict=True)}
    return found


def _training_part(sample: Participants, cohort: Cohort, used: Mask, horizon_months: float | None) -> Training:
    """Those visits. A case whose last one among them is beyond the horizon is no longer a case to learn from."""
    last = sample.last_of(used)
    hers, training = sample.cohort.woman[last], sample.training
    too_early = 12 * sample.years_to_diagnosis[last] > (horizon_months or np.inf) + 0.1
    labels = sample.has_cancer[hers] & ~too_early, training.is_control[hers], training.diagnosis_age[hers]
    return Training(cohort.only(used), *labels, training.risk_group[hers], examine=False)


def _fitted(
    sample: Participants, arm: Arm, fit: FitSettings, tested: Mask, examine: bool, progress: Progress
) -> tuple[Fitted, Model, Mask]:
    """With the visits that it was fitted to."""
    (cohort, measured), method = _readable(sample, arm, fit.transform), METHODS[arm.method]
    used = (measured | cohort.has_limit(arm.markers)) & (sample.may_train & ~tested)[cohort.woman]
    settings = fit.model_copy(update={"method": arm.method, "markers": list(arm.markers), "with_age": arm.with_age})
    if len(arm.markers) > method.most_markers:
        raise RefusalError(f"It takes at most {method.most_markers} markers.")
    training = replace(_training_part(sample, cohort, used, fit.horizon_months), examine=examine)
    training.labelled()  # refuses a panel that too few have results for
    fitted = method.fit(training, settings, progress)
    return fitted, method.load(fitted.stored(settings)), used


def fit_to_everyone(sample: Participants, arm: Arm, fit: FitSettings, progress: Progress) -> tuple[Fitted, Model, Mask]:
    """Fit to all who may be trained on, and give the visits used. No score comes from it."""
    return _fitted(sample, arm, fit, np.zeros(len(sample.has_cancer), dtype=bool), True, progress)


def run_trial(sample: Participants, arm: Arm, fit: FitSettings, repeat: int, tested: Mask, progress: Progress) -> Trial:
    fitted, model, used = _fitted(sample, arm, fit, tested, False, progress)
    cohort, measured = _readable(sample, arm, fit.transform)
    own = np.full(len(cohort), np.nan)
    if fitted.held_out is None:
        controls = np.flatnonzero(sample.training.is_control & ~tested)
        some = np.isin(cohort.woman, controls[:: -(-len(controls) // MOST_THRESHOLD_CONTROLS)])
        own = model.score(cohort, used & measured & some, threads=1)
    else:
        own[used] = np.where(measured[used], fitted.held_out, np.nan)
    limits = _thresholds(sample, own, used & measured)
    converged = all(mixing(draws).converged for draws in fitted.draws.values())

    def on(wanted: Mask) -> Trial:
        scores = model.score(cohort, wanted, threads=1)[wanted]
        return Trial(repeat, model, np.flatnonzero(wanted), scores, limits, converged)

    apparent = on(used & measured) if sample.settings.scheme == "split" else None
    return replace(on(measured & tested[cohort.woman]), apparent=apparent)


def _gather(sample: Participants, arm: Arm, trials: list[Trial], folds: Ints) -> Outcome:
    score, log_factor = np.full((2, len(folds), len(sample.cohort)), np.nan)
    for trial in trials:
        at = (trial.repeat, trial.visits)
        score[at] = trial.scores
        log_factor[at] = trial.model.log_factor(trial.scores, sample.cohort.intervals[trial.visits])
    own = [trial.apparent for trial in trials if trial.apparent]
    apparent = _gather(sample, arm, own, np.zeros_like(folds)) if own else None
    return Outcome(arm, trials, folds[:, sample.cohort.woman], score, log_factor, apparent)


def with_hindsight(sample: Participants) -> Participants:
    """With the samples marked that the panel's paper takes for her baseline, if that is asked for."""
    if not sample.settings.hindsight:
        return sample
    early = {HINDSIGHT: np.where(sample.years_to_end > 2, 1.0, np.nan)}
    cohort = replace(sample.cohort, results=sample.cohort.results | early)
    return replace(sample, training=replace(sample.training, cohort=cohort))


def validate(
    sample: Participants, arms: Sequence[Arm], fit: FitSettings, progress: Progress
) -> tuple[list[Outcome], dict[Arm, RefusalError]]:
    """The arms that could be fitted in every fold, and why each of the others could not."""
    folds, sample = assign_folds(sample, fit.seed), with_hindsight(sample)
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


def try_locked(sample: Participants, arm: Arm, model: Model, seed: int, progress: Progress) -> Outcome:
    """Test a model as it is. Its file holds no thresholds, so these come from the new cohort's controls.

    Beside fitted methods it is tested in their folds, with thresholds from the same training parts.
    """
    cohort, measured = _readable(sample, arm, model.card.transform)
    folds, is_alone = assign_folds(sample, seed), sample.settings.scheme == "locked"
    scores, trials = model.score(cohort, measured, progress), []
    for repeat, fold in enumerate(folds[:, cohort.woman]):
        for number in range(1, folds.max() + 1):
            tested = measured & (fold == number)
            learned = tested if is_alone else measured & (fold != number) & sample.may_train[cohort.woman]
            limits = _thresholds(sample, np.where(learned, scores, np.nan), learned)
            trials.append(Trial(repeat, model, np.flatnonzero(tested), scores[tested], limits))
    return replace(_gather(sample, arm, trials, folds), is_locked=True)
