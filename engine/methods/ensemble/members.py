"""Fit each learner, with the number of features that cross-validation chooses for it."""

import itertools
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.core.errors import RefusalError
from engine.core.progress import Progress, in_parallel, portion, side_by_side, with_time_left
from engine.methods.ensemble.features import Feature
from engine.methods.ensemble.learned import LEARNER_NAMES, exported, linear, predicted
from engine.methods.ensemble.model import BASELINE, EnsembleMember
from engine.methods.ensemble.ranking import rank
from engine.methods.ensemble.resampling import RESAMPLINGS
from engine.methods.ensemble.settings import EnsembleSettings
from engine.methods.ensemble.time_groups import TIME_GROUPS, time_group
from engine.methods.ensemble.workers import WORKERS
from engine.methods.logistic import regress
from engine.methods.roc import auc
from engine.methods.training import FEWEST_CASES, Training

FEATURE_STEP = 10
PATIENCE = 2  # steps with no gain, after which more features are not tried
LEAST_GAIN = 0.002  # in AUC
QUICK, THOROUGH = (1, 5), (5, 10)  # repeats and folds; the second is the paper's
MOST_SAMPLES = 600  # of cases, and of controls. Two of the learners grow with the cube of it
BASELINE_POOL = 10
FOLDS_AT_ONCE = 2  # of a learner, so that a worker never waits for its next task


@dataclass(frozen=True)
class FeatureTable:
    names: list[str]
    visit: Ints
    features: Floats
    taught: Floats  # the same, with each gap filled from another sample, so that no learner can tell a gap
    is_case: Mask
    tested: list[Mask]  # in each fold of each repeat. One person's samples are always together
    repeats: int


@dataclass(frozen=True)
class Trained:
    member: EnsembleMember
    graph: bytes
    held_out: Floats


def draw_samples(
    training: Training, settings: EnsembleSettings, scaled: dict[str, Floats], features: dict[str, Feature]
) -> FeatureTable:
    cohort, random = training.cohort, np.random.default_rng(settings.seed)
    too_early = 12 * (training.diagnosis_age[cohort.woman] - cohort.age) > (settings.horizon_months or np.inf) + 0.1
    # Without a date of diagnosis, only her last visit is known to be near it.
    is_dated = known(training.diagnosis_age)[cohort.woman]
    cases = training.is_case[cohort.woman] & ~too_early & (is_dated | cohort.is_last)
    sides = [
        random.permutation(np.flatnonzero(side))[:MOST_SAMPLES] for side in (cases, training.is_control[cohort.woman])
    ]
    visit = np.sort(np.concatenate(sides))
    woman, (repeats, count) = cohort.woman[visit], THOROUGH if settings.search else QUICK
    used = training.take(np.isin(np.arange(len(training.is_case)), woman))
    count, place = min(count, int(used.is_case.sum())), np.unique(woman, return_inverse=True)[1]
    folds = (used.folds(count, [settings.seed, repeat])[place] for repeat in range(repeats))
    matrix = np.column_stack([feature.standardised(scaled[name][visit]) for name, feature in features.items()])
    taught = matrix.copy()
    for column, name in zip(taught.T, features, strict=True):
        if (measured := known(scaled[name][visit])).any():
            column[~measured] = random.choice(column[measured], int((~measured).sum()))
    return FeatureTable(
        list(features),
        visit,
        matrix,
        taught,
        cases[visit],
        [fold == n for fold in folds for n in range(count)],
        repeats,
    )


def _groups(training: Training, settings: EnsembleSettings, samples: FeatureTable) -> dict[str, Mask]:
    """The samples that each set of learners is fitted to: all the controls, and some or all of the cases."""
    if settings.time_groups == "joined":
        return {"all": np.ones(len(samples.visit), dtype=bool)}
    woman = training.cohort.woman[samples.visit]
    group = np.where(
        samples.is_case, time_group(training.diagnosis_age[woman] - training.cohort.age[samples.visit]), -1
    )
    groups = {
        name: (group == place) | ~samples.is_case
        for place, name in enumerate(TIME_GROUPS)
        if min(len(set(woman[(group == place) & ~tested])) for tested in samples.tested) >= FEWEST_CASES
    }
    if len(groups) < 2:
        raise RefusalError(
            "Single time groups need cases sampled in two or more different years before diagnosis.",
            "Check the dates of diagnosis and the horizon, or join the time groups.",
        )
    return groups


def _train(
    workers: Executor,
    samples: FeatureTable,
    settings: EnsembleSettings,
    name: str,
    group: tuple[str, Mask],
    orders: list[Ints],
    progress: Progress,
) -> Trained:
    """`orders` ranks the features in each fold's training part, and last in the whole group."""
    total = len(samples.names)
    counts = (
        [min(settings.features, total)] if settings.features else [*range(FEATURE_STEP, total, FEATURE_STEP), total]
    )
    expected_steps = len(counts) if settings.search else min(len(counts), PATIENCE + 2)

    def lesson(rows: Mask, columns: Ints) -> tuple[str, Floats, Mask, int]:
        taught = samples.taught[np.ix_(rows, columns)], samples.is_case[rows]
        return name, *RESAMPLINGS[settings.resampling](*taught, settings.seed), settings.seed

    def tried(fold: tuple[Mask, Ints]) -> Floats:
        tested, columns = fold
        unseen = samples.features[np.ix_(tested, columns)]
        return workers.submit(predicted, *lesson(group[1] & ~tested, columns), unseen).result()

    best, best_area, best_step = np.empty(0), -1.0, 0
    for step, count in enumerate(counts):
        held_out = np.zeros(len(samples.visit))
        folds = [(tested, order[:count]) for tested, order in zip(samples.tested, orders, strict=False)]
        part = portion(progress, *(min(steps / expected_steps, 0.95) for steps in (step, step + 1)))
        for tested, log_odds in zip(samples.tested, in_parallel(tried, folds, "", part, FOLDS_AT_ONCE), strict=True):
            held_out[tested] += log_odds / samples.repeats
        if (area := auc(held_out[group[1]], samples.is_case[group[1]])) > best_area + LEAST_GAIN:
            best, best_area, best_step = held_out, area, step
        if step - best_step >= PATIENCE and not settings.search:
            break
    columns = orders[-1][: counts[best_step]]
    member = EnsembleMember(learner=name, group=group[0], features=[samples.names[column] for column in columns])
    return Trained(member, workers.submit(exported, *lesson(group[1], columns)).result(), best)


def _baseline(samples: FeatureTable, order: Ints) -> Trained:
    """The paper's comparator: every logistic model of up to three of the strongest features, by held-out AUC."""

    def held_out(columns: tuple[int, ...]) -> Floats:
        x, log_odds = samples.features[:, columns], np.zeros(len(samples.visit))
        for tested in samples.tested[: len(samples.tested) // samples.repeats]:
            log_odds[tested] = regress(
                samples.taught[~tested][:, columns], samples.is_case[~tested], ridge=0.1
            ).log_odds(x[tested])
        return log_odds

    options = (each for size in (1, 2, 3) for each in itertools.combinations(order[:BASELINE_POOL].tolist(), size))
    best = max(options, key=lambda columns: auc(held_out(columns), samples.is_case))
    terms = regress(samples.taught[:, best], samples.is_case, ridge=0.1).terms
    member = EnsembleMember(learner=BASELINE, group="all", features=[samples.names[column] for column in best])
    return Trained(member, linear(terms[1:], terms[0]).graph(len(best)), held_out(best))


def train_members(
    training: Training, settings: EnsembleSettings, samples: FeatureTable, progress: Progress
) -> tuple[list[Trained], Ints]:
    """Every learner in every time group and then the baseline, with the features' ranking over all samples."""
    groups, everyone = _groups(training, settings, samples), np.ones(len(samples.visit), dtype=bool)

    def ranked(rows: Mask) -> Ints:
        return rank(samples.taught[rows], samples.is_case[rows])

    def train(task: tuple[str, str], progress: Progress) -> Trained:
        name, group = task
        if name == BASELINE:
            return _baseline(samples, overall)
        return _train(workers, samples, settings, name, (group, groups[group]), orders[group], progress)

    with WORKERS.running() as workers:  # they load scikit-learn while the features are ranked
        orders = {
            name: in_parallel(
                ranked,
                [*(rows & ~tested for tested in samples.tested), rows],
                "Ranking the features",
                portion(progress, 0, 0.1),
                1,
            )
            for name, rows in groups.items()
        }
        overall = orders["all"][-1] if "all" in orders else ranked(everyone)
        tasks = [(BASELINE, ""), *itertools.product(LEARNER_NAMES, groups)]
        baseline, *trained = side_by_side(
            train, tasks, "Training the learners", with_time_left(portion(progress, 0.1, 1))
        )
    return [*trained, baseline], overall
