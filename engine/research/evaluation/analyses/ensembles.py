"""Inside the ensemble: each learner beside the stack, what they rest on, how far they agree, and how early they see."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.core.columns import Floats, Ints
from engine.core.errors import RefusalError
from engine.core.progress import Progress, in_parallel, side_by_side, with_time_left
from engine.methods.ensemble.model import EnsembleModel
from engine.methods.ensemble.time_groups import TIME_GROUPS, time_group
from engine.methods.roc import auc
from engine.methods.training import FitSettings
from engine.research.evaluation.analyses.delong import auc_difference, auc_interval, two_sided
from engine.research.evaluation.analyses.estimates import Estimate, averaged
from engine.research.evaluation.analyses.sample import Sample
from engine.research.evaluation.analyses.validation import Outcome, Trial, run_trial

STACK = "stack"
SHUFFLES = 3
MOST_SHUFFLED_ROWS = 1000
FEWEST_IN_GROUP = 5


@dataclass(frozen=True)
class View:
    area: Estimate
    gain: Estimate  # of the stack over it
    p_value: float


@dataclass(frozen=True)
class Dissection:
    """The tables have labelled rows and columns."""

    views: dict[str, View]
    agreement: pd.DataFrame
    importance: pd.DataFrame  # the fall in AUC when a feature is shuffled, by feature and learner
    time_groups: pd.DataFrame = field(default_factory=pd.DataFrame)  # AUC, by the cases trained on and tested on


def _last(sample: Sample, trial: Trial) -> Ints:
    return sample.last_of(np.isin(np.arange(len(sample.cohort)), trial.visits))


def _importance(sample: Sample, model: EnsembleModel, visits: Ints, inputs: Floats, seed: int) -> pd.DataFrame:
    random, is_case = np.random.default_rng(seed), sample.of_case[visits]
    rows = np.concatenate(
        [random.permutation(np.flatnonzero(side))[: MOST_SHUFFLED_ROWS // 2] for side in (is_case, ~is_case)]
    )
    rows, members = np.tile(rows, SHUFFLES), model.card.members[:-1]
    features, is_case = model.features_at(model.on_own_scale(sample.cohort), visits[rows]), is_case[rows]

    def areas(given: Floats) -> dict[str, float]:
        views = {STACK: model.card.stacking.log_odds(given, model.card.stack)} | model.learner_views(given)
        return {name: auc(log_odds, is_case) for name, log_odds in views.items()}

    falls = {}
    for name in sorted({name for member in members for name in member.features}):
        shuffled, changed = features | {name: random.permutation(features[name])}, inputs[rows]
        for place in (place for place, member in enumerate(members) if name in member.features):
            changed[:, place] = model.member_log_odds(place, shuffled)
        falls[name] = areas(changed)
    return pd.Series(areas(inputs[rows])) - pd.DataFrame(falls).T


def _time_groups(sample: Sample, outcome: Outcome, fit: FitSettings, progress: Progress) -> pd.DataFrame:
    """Refitted on the first repeat's folds with ever earlier cases, keeping the usual number of features."""
    group, folds = time_group(sample.years_to_diagnosis), outcome.fold[0][sample.cohort.last_visits]
    tested = {name: sample.last_of(outcome.scored & (group == place)) for place, name in enumerate(TIME_GROUPS)}
    tested = {name: visits for name, visits in tested.items() if len(visits) >= FEWEST_IN_GROUP}
    if len(tested) < 2:
        return pd.DataFrame()
    models = [trial.model for trial in outcome.trials if isinstance(trial.model, EnsembleModel)]
    usual = int(np.median([len(member.features) for model in models for member in model.card.members[:-1]]))
    reaches = {f"0 to {years}": 12.0 * years for years, name in enumerate(TIME_GROUPS[:-1], 1) if name in tested} | {
        "All": None
    }
    scores = {name: np.full(len(sample.cohort), np.nan) for name in reaches}

    def refit(task: tuple[str, int], progress: Progress) -> None:
        changes: dict[str, object] = {
            "horizon_months": reaches[task[0]],
            "features": usual,
            "search": False,
            "serial": [],
            "time_groups": "joined",
        }
        try:
            trial = run_trial(sample, outcome.arm, fit.model_copy(update=changes), 0, folds == task[1], progress)
        except RefusalError:
            return  # too few cases that near diagnosis; the row is dropped
        scores[task[0]][trial.visits] = trial.scores

    tasks = [(name, number) for name in reaches for number in range(1, folds.max() + 1)]
    side_by_side(refit, tasks, "Training on each time group", with_time_left(progress))
    controls = sample.last_of(outcome.scored & ~sample.of_case)
    table = {
        name: {
            column: auc(own[both := np.append(cases, controls)], sample.of_case[both])
            for column, cases in tested.items()
        }
        for name, own in scores.items()
        if not np.isnan(own[outcome.scored]).any()
    }
    return pd.DataFrame(table).T


def dissect(sample: Sample, outcome: Outcome, fit: FitSettings | None, progress: Progress) -> Dissection | None:
    """None for any other method. Without `fit`, as for a locked model, nothing is refitted."""
    trials = [(trial, trial.model) for trial in outcome.trials if isinstance(trial.model, EnsembleModel)]
    if not trials:
        return None

    def examine(task: tuple[Trial, EnsembleModel]) -> tuple[Ints, dict[str, Floats], list[str], pd.DataFrame]:
        trial, model = task
        visits, cohort = _last(sample, trial), model.on_own_scale(sample.cohort)
        learners = model.learner_views(inputs := model.stack_inputs(cohort, visits))
        importance = (
            _importance(sample, model, visits, inputs, trial.repeat)
            if len(set(sample.of_case[visits])) == 2
            else pd.DataFrame()
        )
        return visits, model.other_views(cohort, visits, inputs) | learners, list(learners), importance

    examined = in_parallel(examine, trials, "Examining the learners", progress)
    scores = {name: np.full(outcome.score.shape, np.nan) for name in examined[0][1]}
    for (trial, _), (visits, views, *_) in zip(trials, examined, strict=True):
        for name, log_odds in views.items():
            scores[name][trial.repeat, visits] = log_odds
    last = sample.last_of(outcome.scored)
    is_case, woman = sample.of_case[last], sample.cohort.woman[last]

    def view(own: Floats) -> View:
        gains, z = zip(
            *(auc_difference(a[last], b[last], is_case, woman) for a, b in zip(outcome.score, own, strict=True)),
            strict=True,
        )
        return View(
            averaged(auc_interval(repeat[last], is_case, woman) for repeat in own),
            averaged(gains),
            two_sided(float(np.mean(z))),
        )

    importance = pd.concat([table for *_, table in examined]).groupby(level=0).sum() / len(examined)
    return Dissection(
        {name: view(own) for name, own in scores.items()},
        pd.DataFrame({name: scores[name][:, last].ravel() for name in examined[0][2]}).corr("spearman"),
        importance.sort_values(STACK, ascending=False, kind="stable"),
        _time_groups(sample, outcome, fit, progress) if fit else pd.DataFrame(),
    )
