"""The rule that a lab would run, with its guards and critical rules: its 2×2 tables, its workload, and new cut-offs."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.domain.protocol import Category
from engine.methods.contract import Model
from engine.methods.examples import routine_interval
from engine.research.evaluation.analyses.calibration import Band, calibration
from engine.research.evaluation.analyses.estimates import (
    Estimate,
    Metrics,
    averaged,
    counted_values,
    predictive_values,
    proportion,
)
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.screens import Screens, population_screens, screens_of
from engine.research.evaluation.analyses.validation import Outcome, Trial
from engine.triage.assessment import assess

YEARS_FOLLOWED = 5
RULES = {"rule-recall": Category.INTERMEDIATE, "rule-scan": Category.ELEVATED, "rule-severe": Category.SEVERE}
ROUND = "rule-round"  # a scan at the screen, or at any of its repeats


@dataclass(frozen=True)
class Triage:
    """By repeat and visit."""

    category: Ints
    managed_as: Ints


@dataclass(frozen=True)
class ProgrammeFigures:
    screens: Screens
    bands: list[Band]
    metrics: Metrics


def uses_own_categories(sample: Participants, model: Model) -> bool:
    own = model.card.categories
    return bool(own and own.can_flag and not sample.settings.protocol)


def triage(sample: Participants, outcome: Outcome) -> Triage:
    """As `score` would give it. So a method with categories of its own uses them, unless a protocol is named."""
    made = Triage(*np.zeros((2, *outcome.score.shape), dtype=np.int64))
    if not sample.disease.gives_risks:
        return made
    alike: dict[tuple[int, str], list[Trial]] = {}
    for trial in outcome.trials:
        alike.setdefault((trial.repeat, repr(trial.model.card.categories)), []).append(trial)
    for (repeat, _), trials in alike.items():
        model, visits = trials[0].model, np.concatenate([trial.visits for trial in trials])
        (scores, log_factors), at = np.full((2, len(sample.visits)), np.nan), sample.positions[visits]
        scores[at], log_factors[at] = outcome.score[repeat, visits], outcome.log_factor[repeat, visits]
        rules = sample.rules.by_score() if uses_own_categories(sample, model) else sample.rules
        assessed = assess(sample.visits, scores, log_factors, model, rules)
        made.category[repeat, visits], made.managed_as[repeat, visits] = assessed.category[at], assessed.managed_as[at]
    return made


def _share(screens: Screens, flags: Mask, side: Mask) -> Estimate:
    return averaged(proportion(repeat[side], screens.woman[side], screens.weight[side]) for repeat in flags)


def _is_weighed(sample: Participants, screens: Screens, flagged: Mask) -> bool:
    """A control stands for thousands. If none is flagged, how many such flags a cancer costs is unknown, not nil."""
    return sample.settings.is_cohort or bool(flagged[:, ~sample.of_case[screens.visits]].any())


def _two_by_two(sample: Participants, screens: Screens, flagged: Mask) -> dict[str, Estimate]:
    occurs = screens.occurs
    cells = {
        "true-positives": flagged & occurs,
        "false-positives": flagged & ~occurs,
        "false-negatives": ~flagged & occurs,
        "true-negatives": ~flagged & ~occurs,
    }
    own = {name: Estimate(chosen.sum() / len(flagged)) for name, chosen in cells.items()}
    own |= {"sensitivity": _share(screens, flagged, occurs), "specificity": _share(screens, ~flagged, ~occurs)}
    if sample.settings.is_cohort:
        return own | counted_values(flagged, occurs, screens.woman, screens.weight)
    is_earlier = sample.of_case[screens.visits] & ~occurs
    own["false-positives-in-cases"] = Estimate((flagged & is_earlier).sum() / len(flagged))
    own["true-negatives-in-cases"] = Estimate((~flagged & is_earlier).sum() / len(flagged))
    values = predictive_values(own["sensitivity"], own["specificity"], screens.prevalence)
    return own | {name: each for name, each in values.items() if name != "ppv" or _is_weighed(sample, screens, flagged)}


def _rule_tables(sample: Participants, screens: Screens, managed_as: Ints) -> Metrics:
    flagged = {name: managed_as[:, screens.visits] >= level for name, level in RULES.items()}
    if not sample.is_screen.all():
        opens = np.flatnonzero(sample.is_screen | (sample.cohort.lengths == 1))
        highest = np.maximum.reduceat(managed_as, opens, axis=1)
        flagged[ROUND] = highest[:, np.searchsorted(opens, screens.visits)] >= Category.ELEVATED
    return {
        (name, key): estimate
        for name, flags in flagged.items()
        for key, estimate in _two_by_two(sample, screens, flags).items()
    }


def _workload(sample: Participants, screens: Screens, given: Triage) -> Metrics:
    category, managed_as = given.category[:, screens.visits], given.managed_as[:, screens.visits]
    own = {f"share-{level.word.lower()}": Estimate(screens.share(category == level)) for level in Category if level}
    flagged = managed_as > Category.NORMAL
    last = screens.is_last_before_cancer
    own["sensitivity"] = _share(screens, flagged, last)
    own["cancers"] = Estimate(screens.cancers)
    own["interval-cancers"] = Estimate((~flagged[:, last]).sum() / len(flagged))
    if found := screens.share(flagged & last):
        for name, sent in (
            ("repeats", managed_as == Category.INTERMEDIATE),
            ("scans", managed_as >= Category.ELEVATED),
        ):
            if _is_weighed(sample, screens, sent):
                own[f"{name}-a-cancer"] = Estimate(screens.share(sent) / found)
    alarms = np.array(_share(screens, flagged, ~sample.of_case[screens.visits]))
    own["false-alarms-in-5-years"] = Estimate(*(alarms * YEARS_FOLLOWED / routine_interval(sample.training)))
    return {("programme", name): estimate for name, estimate in own.items()}


def cut_off_for(risk: Floats, weight: Floats, percent: float) -> float:
    """The lowest risk from which no more than that share of screens is flagged, as 1 in a round number."""
    unflagged = max(1 - percent / 100, 0)  # a sum of weights can pass 100% by rounding
    level = np.quantile(risk.ravel(), unflagged, weights=np.tile(weight, len(risk)), method="inverted_cdf")
    one_in = 1 / max(float(level), 1e-9) * (1 - 1e-9)
    step = 10.0 ** (math.floor(math.log10(one_in)) - 2)
    return max(round(math.floor(one_in / step) * step, 2), 1.01)


def _cut_offs(sample: Participants, screens: Screens) -> Metrics:
    """They replace the population's protocol alone, so they are set on its screens, and not on carriers'."""
    metrics: Metrics = {}
    for name, percent in (("intermediate", sample.settings.referral_percent), ("elevated", sample.settings.scanned)):
        reached = screens.risk >= 1 / (one_in := cut_off_for(screens.risk, screens.weight, percent))
        metrics["cut-offs", f"{name}-one-in"] = Estimate(one_in)
        metrics["cut-offs", f"{name}-share"] = Estimate(screens.share(reached))
        metrics["cut-offs", f"{name}-sensitivity"] = _share(screens, reached, screens.is_last_before_cancer)
    return metrics


def programme(sample: Participants, outcome: Outcome, given: Triage) -> ProgrammeFigures | None:
    """None if the arm gives no risks, or no case has a screen within a year of diagnosis."""
    if (screens := screens_of(sample, outcome)) is None:
        return None
    metrics, bands = calibration(sample, outcome, screens)
    metrics |= _rule_tables(sample, screens, given.managed_as) | _workload(sample, screens, given)
    if theirs := population_screens(sample, outcome, screens):
        metrics |= _cut_offs(sample, theirs)
    return ProgrammeFigures(screens, bands, metrics)
