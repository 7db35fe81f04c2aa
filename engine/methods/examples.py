"""The histories that a method learns from, weighted so that the study's design cannot give the label away.

Controls usually have more samples than cases, and may differ in age, risk group, intervals and the markers measured.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, known, previous_row
from engine.domain.cohort import Cohort
from engine.methods.logistic import logistic, regress
from engine.methods.training import FEWEST_CASES, FEWEST_CONTROLS, FitSettings, Training

LONGEST_HISTORY = 12  # visits
MOST_BALANCED_MARKERS = 8
HIGH_SHARE = 0.7  # of results before a repeat, above the healthy median
FEWEST_WITH_REPEATS = 30  # women
PROMPT = 0.5  # of the routine interval
SAME_DAY = 0.002  # years


@dataclass
class Examples(Columns):
    visit: Ints  # the history ends here
    length: Ints
    is_routine: Mask
    is_case: Mask
    weight: Floats


def _median_interval(training: Training, women: Mask, otherwise: float) -> float:
    intervals = training.cohort.intervals[women[training.cohort.woman]]
    return float(np.median(intervals[known(intervals)])) if known(intervals).any() else otherwise


def routine_interval(training: Training) -> float:
    """Years between a healthy woman's visits."""
    return _median_interval(training, training.is_healthy, 1.0)


def lateness(training: Training) -> Floats:
    """Each visit's interval, as a share of the routine one in her risk group."""
    groups, group = np.unique(training.risk_group, return_inverse=True)
    overall = routine_interval(training)
    usual = [
        _median_interval(training, training.is_healthy & (training.risk_group == each), overall) for each in groups
    ]
    return np.asarray(np.maximum(training.cohort.intervals, SAME_DAY) / np.array(usual)[group[training.cohort.woman]])


def has_repeats(training: Training) -> bool:
    """Whether prompt visits follow high results, in cases and controls alike.

    Otherwise they are an accident of the study, such as a sample taken at diagnosis, and would give the label away.
    """
    cohort, healthy = training.cohort, training.is_healthy[training.cohort.woman]
    prompt = np.flatnonzero(lateness(training) < PROMPT)
    sides = [prompt[healthy[prompt]], prompt[~healthy[prompt]]]

    def follow_high(values: Floats) -> bool:
        usual = np.median(values[healthy & known(values)]) if known(values[healthy]).any() else np.inf
        return all(np.mean(values[side - 1] > usual) >= HIGH_SHARE for side in sides if len(side))

    return len(sides[0]) >= FEWEST_CONTROLS and any(
        map(follow_high, list(cohort.results.values())[:MOST_BALANCED_MARKERS])
    )


def is_routine(training: Training) -> Mask:
    """A repeat comes in under half the usual interval, called because of the visit before."""
    return ~((lateness(training) < PROMPT) & has_repeats(training))


def can_learn_repeats(training: Training) -> bool:
    """Whether there are enough of them, in cases and in controls, for a network to learn what one means."""
    repeated = np.unique(training.cohort.woman[~is_routine(training)])
    return bool(min(training.is_case[repeated].sum(), training.is_control[repeated].sum()) >= FEWEST_WITH_REPEATS)


def case_visits(training: Training, horizon_months: float | None) -> Mask:
    """Those within the horizon of diagnosis. Without both, her last routine visit and its repeats."""
    cohort, woman = training.cohort, training.cohort.woman
    years_to_go = training.diagnosis_age[woman] - cohort.age
    last_routine = previous_row(woman, is_routine(training))[cohort.last_visits]
    near = np.arange(len(cohort)) >= last_routine[woman]
    if horizon_months:
        near = np.where(known(years_to_go), years_to_go <= horizon_months / 12 + SAME_DAY, near)
    return np.asarray(training.is_case[woman] & near)


def longest_history(training: Training) -> int:
    """The most visits that a fair share of the cases have. Beyond it, a method would be guessing."""
    lengths = np.diff(training.cohort.starts)[training.is_case]
    return min(int(np.quantile(lengths, 0.85, method="lower")), LONGEST_HISTORY)


def whole_histories(training: Training, settings: FitSettings) -> Examples:
    """Every control's visit and every case's near diagnosis, each with all that went before it."""
    cohort = training.cohort
    visit = np.flatnonzero(case_visits(training, settings.horizon_months) | training.is_control[cohort.woman])
    return _balanced(training, settings, visit, cohort.lengths[visit], np.ones(len(visit)))


def examples_for_a_risk(training: Training, settings: FitSettings) -> Examples | None:
    """The whole histories to calibrate on, or None if too few cases are near enough to diagnosis."""
    if (
        settings.settled_disease.gives_risks
    ):  # a risk is of diagnosis within a year, however far ahead it was taught to look
        settings = settings.model_copy(update={"horizon_months": 12})
    if len(set(training.cohort.woman[case_visits(training, settings.horizon_months)])) < FEWEST_CASES:
        return None
    return whole_histories(training, settings)


def cut_histories(
    training: Training, settings: FitSettings, longest: int, most_controls: int, interest: Floats | None = None
) -> Examples:
    """The same visits, with histories that start at each earlier routine visit, so that cases come in every length.

    The controls are thinned to about `most_controls`. A visit's `interest` multiplies its chance of being kept.
    """
    cohort, random = training.cohort, np.random.default_rng(settings.seed)
    is_case = case_visits(training, settings.horizon_months)
    ends = np.flatnonzero(is_case | training.is_control[cohort.woman])
    lengths = np.arange(1, longest + 1)
    begins_well = is_routine(training)[np.maximum(ends[:, None] - lengths + 1, 0)] | (lengths == longest)
    row, column = np.nonzero((lengths <= cohort.lengths[ends, None]) & begins_well)
    visit, length = ends[row], lengths[column]
    # Short histories are the commonest, so they are thinned the most.
    controls = np.bincount(length[~is_case[visit]], minlength=longest + 1)
    usual = np.minimum(most_controls / longest / np.maximum(controls[length], 1), 1)
    chance = np.minimum(usual * (1 if interest is None else interest[visit]), 1)
    kept = is_case[visit] | (random.random(len(visit)) < chance)
    return _balanced(training, settings, visit[kept], length[kept], np.where(is_case[visit], 1, usual / chance)[kept])


def thinned_histories(training: Training, settings: FitSettings, most_controls: int, interest: Floats) -> Examples:
    """Give the whole histories, with the controls thinned as in `cut_histories`."""
    cohort, random = training.cohort, np.random.default_rng(settings.seed)
    is_case, is_control = case_visits(training, settings.horizon_months), training.is_control[cohort.woman]
    chance = np.where(is_case, 1, np.minimum(interest * most_controls / is_control.sum(), 1))
    visit = np.flatnonzero((is_case | is_control) & (random.random(len(cohort)) < chance))
    return _balanced(training, settings, visit, cohort.lengths[visit], 1 / chance[visit])


def _balanced(training: Training, settings: FitSettings, visit: Ints, length: Ints, stands_for: Floats) -> Examples:
    """Overlap weights (Li, Morgan and Zaslavsky 2018) give cases and controls the same mix of designs.

    Each side's routine visits sum to 1, since an annual incidence counts a cancer once. Repeats take the weight of
    a routine visit like them, so that how much commoner they are in cases is kept.
    """
    cohort, counted = training.cohort, is_routine(training)
    is_case, routine = training.is_case[cohort.woman[visit]], counted[visit]
    if min((routine & is_case).sum(), (routine & ~is_case).sum()) < FEWEST_CASES / 2:
        counted, routine = np.ones_like(counted), np.ones_like(routine)
    so_far = np.append(0, np.cumsum(counted))
    rounds = np.clip(so_far[visit + 1] - so_far[visit + 1 - length], 1, LONGEST_HISTORY)
    age = (cohort.age[visit] - cohort.age[visit].mean()) / 10
    group = training.risk_group[cohort.woman[visit]]
    design = np.column_stack(
        [
            *(rounds == count for count in np.unique(rounds)),
            age,
            age**2,
            np.where(routine & (length > 1), np.log(lateness(training)[visit]), 0),
            *(group == each for each in np.unique(group)[1:]),
            *(known(cohort.results[marker][visit]) for marker in settings.markers[:MOST_BALANCED_MARKERS]),
        ]
    )

    def shares(weight: Floats) -> Floats:
        totals = np.bincount(is_case[routine], weight[routine])
        return np.asarray(weight / totals[is_case.astype(int)])

    equal = shares(stands_for)[routine] * (routine & is_case).sum()
    chance = logistic(regress(design[routine], is_case[routine], equal, ridge=0.02).log_odds(design))
    return Examples(visit, length, routine, is_case, shares(stands_for * np.where(is_case, 1 - chance, chance)))


def effective_count(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def as_counts(examples: Examples, cases: float, controls: float) -> Floats:
    """The weights, scaled to stand for that many cases and controls."""
    is_case, weight = examples.is_case, examples.weight
    return np.asarray(weight * np.where(is_case, cases / weight[is_case].sum(), controls / weight[~is_case].sum()))


def window(cohort: Cohort, values: Floats, visit: Ints, length: Ints, width: int) -> Floats:
    """A row for each history, ending in the last column, with NaN before it begins."""
    back = np.arange(width)[::-1]
    return np.where(
        back < np.minimum(length, cohort.lengths[visit])[:, None], values[np.maximum(visit[:, None] - back, 0)], np.nan
    )
