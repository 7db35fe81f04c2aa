"""Inside the ensemble: each learner beside the stack, what they rest on, how far they agree, and how early they see."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from engine.core.columns import Floats, Ints
from engine.core.errors import RefusalError
from engine.core.progress import Progress, in_parallel, side_by_side, with_time_left
from engine.methods.adjusted import as_fitted
from engine.methods.ensemble.model import EnsembleModel
from engine.methods.ensemble.ranking import OddsRatio, odds_ratios, rank
from engine.methods.ensemble.time_groups import TIME_GROUPS, time_group
from engine.methods.examples import SAME_DAY
from engine.methods.roc import auc
from engine.methods.training import FitSettings
from engine.research.evaluation.analyses.curves import sensitivities
from engine.research.evaluation.analyses.enrichment import EnrichedSet, GeneSets, enrichment
from engine.research.evaluation.analyses.estimates import Estimate, Metrics
from engine.research.evaluation.analyses.matching import Contrast, by_sample, by_woman
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.validation import Outcome, Trial, run_trial

STACK = "stack"
SINGLE_AUC, JOINED_AUC, JOINED_SENSITIVITY = "auc", "joined-auc", "joined-sensitivity-at-90"
SHUFFLES = 3
MOST_SHUFFLED_ROWS = 1000
FEWEST_IN_GROUP = 5
MOST_RANKED = 1000  # of cases, and of controls
MOST_RATIOS = 30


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
    kappa: pd.DataFrame
    importance: pd.DataFrame  # the fall in AUC when a feature is shuffled, by feature and learner
    time_groups: pd.DataFrame  # by the cases trained on, and in its columns by figure and by the cases tested on
    odds_ratios: list[OddsRatio]
    chosen: list[str]  # the features that most of the learners took, over all the folds
    terms: list[EnrichedSet]

    @property
    def metrics(self) -> Metrics:
        areas = {(f"learner={name}", "auc"): view.area for name, view in self.views.items()}
        areas |= {
            (f"gene-set={t.name}", name): Estimate(value)
            for t in self.terms
            for name, value in (("p", t.p_value), ("adjusted-p", t.q_value))
        }
        areas |= {
            (f"learner={a}", f"kappa-with-{b}"): Estimate(self.kappa.loc[a, b]) for a, b in combinations(self.kappa, 2)
        }
        return areas | {
            (f"feature={r.feature}", "odds-ratio"): Estimate(r.ratio, r.low, r.high) for r in self.odds_ratios
        }


def kappa(calls: pd.DataFrame) -> pd.DataFrame:
    """Cohen's, between each two columns of yes and no. NaN where both always say the same one."""
    yes = calls.to_numpy(float)
    shares = yes.mean(axis=0)
    apart = shares + shares[:, None] - 2 * yes.T @ yes / len(yes)
    by_chance = shares + shares[:, None] - 2 * np.outer(shares, shares)
    return pd.DataFrame(1 - apart / np.where(by_chance > 0, by_chance, np.nan), calls.columns, calls.columns)


def _odds_ratios(sample: Participants, model: EnsembleModel, last: Contrast) -> list[OddsRatio]:
    """On one sample of each person tested. A gap takes the median."""
    features = model.features_at(model.on_own_scale(sample.cohort), last.visits)
    rows = np.concatenate(
        [np.flatnonzero(side)[:: -(-side.sum() // MOST_RANKED)] for side in (last.is_case, ~last.is_case)]
    )
    matrix, is_case = np.column_stack(list(features.values()))[rows], last.is_case[rows]
    spreads = np.array([1 if len(np.unique(column)) <= 2 else column.std() for column in matrix.T])
    return odds_ratios(list(features), matrix / spreads, is_case, rank(matrix, is_case)[:MOST_RATIOS])


def _chosen(models: list[EnsembleModel]) -> list[str]:
    members = [member for model in models for member in model.card.members[:-1]]
    counts = Counter(name for member in members for name in member.features)
    return [name for name, count in counts.most_common() if 2 * count > len(members)]


def _importance(sample: Participants, model: EnsembleModel, visits: Ints, inputs: Floats, seed: int) -> pd.DataFrame:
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


def _time_groups(sample: Participants, outcome: Outcome, fit: FitSettings, progress: Progress) -> pd.DataFrame:
    """Refitted on the first repeat's folds with ever earlier cases, keeping the usual number of features."""
    group, folds = time_group(sample.years_to_diagnosis), outcome.fold[0][sample.cohort.last_visits]
    tested = {
        name: contrast
        for place, name in enumerate(TIME_GROUPS)
        if (contrast := by_woman(sample, outcome.scored & ((group == place) | ~sample.of_case))).has(FEWEST_IN_GROUP)
    }
    if len(tested) < 2:
        return pd.DataFrame()
    models = [model for trial in outcome.trials if isinstance(model := as_fitted(trial.model), EnsembleModel)]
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
    months_before = np.where(sample.of_case, 12 * (sample.years_to_diagnosis - SAME_DAY), 0)
    joined = {
        name: by_sample(sample, outcome.scored & (months_before <= (months or np.inf)))
        for name, months in reaches.items()
    }

    def figures(own: Floats) -> dict[tuple[str, str], float]:
        row = {(SINGLE_AUC, name): contrast.auc(own[None]).value for name, contrast in tested.items()}
        for name, each in joined.items():
            taken = own[each.visits], each.is_case, each.weight
            row[JOINED_AUC, name], row[JOINED_SENSITIVITY, name] = (
                auc(*taken),
                sensitivities(*taken, np.array([0.1]))[0],
            )
        return row

    table = {name: figures(own) for name, own in scores.items() if not np.isnan(own[outcome.scored]).any()}
    return pd.DataFrame(table).T


def dissect(
    sample: Participants, outcome: Outcome, fit: FitSettings | None, gene_sets: GeneSets, progress: Progress
) -> Dissection | None:
    """None for any other method. Without `fit`, as for a locked model, nothing is refitted."""
    trials = [(trial, own) for trial in outcome.trials if isinstance(own := as_fitted(trial.model), EnsembleModel)]
    if not trials or not (last := by_woman(sample, outcome.scored)).has(2):
        return None

    def examine(task: tuple[Trial, EnsembleModel]) -> tuple[Ints, dict[str, Floats], list[str], pd.DataFrame]:
        trial, model = task
        visits, cohort = np.intersect1d(last.visits, trial.visits), model.on_own_scale(sample.cohort)
        learners = model.learner_views(inputs := model.stack_inputs(cohort, visits))
        importance = (
            _importance(sample, model, visits, inputs, trial.repeat)
            if len(set(sample.of_case[visits])) == 2
            else pd.DataFrame()
        )
        return visits, model.other_views(cohort, visits, inputs) | learners, list(learners), importance

    trials = [(trial, model) for trial, model in trials if np.isin(last.visits, trial.visits).any()]
    examined = in_parallel(examine, trials, "Examining the learners", progress)
    scores = {name: np.full(outcome.score.shape, np.nan) for name in examined[0][1]}
    for (trial, _), (visits, views, *_) in zip(trials, examined, strict=True):
        for name, log_odds in views.items():
            scores[name][trial.repeat, visits] = log_odds

    def view(own: Floats) -> View:
        gain, _, chance = last.auc_gain(outcome.score, own)
        return View(last.auc(own), gain, chance)

    importance = pd.concat([table for *_, table in examined]).groupby(level=0).sum() / len(examined)
    learners = pd.DataFrame({name: scores[name][:, last.visits].ravel() for name in examined[0][2]})
    chosen = _chosen([model for _, model in trials])
    return Dissection(
        {name: view(own) for name, own in scores.items()},
        learners.corr("spearman"),
        kappa(learners > 0),
        importance.sort_values(STACK, ascending=False, kind="stable") if len(importance) else importance,
        _time_groups(sample, outcome, fit, progress) if fit else pd.DataFrame(),
        _odds_ratios(sample, trials[0][1], last),
        chosen,
        enrichment({name: members & set(outcome.arm.markers) for name, members in gene_sets.items()}, chosen),
    )
