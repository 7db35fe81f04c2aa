"""Years from an alarm to diagnosis, beside what chance alarms give controls with histories as long."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.research.evaluation.analyses.estimates import Estimate, Metrics, Z, averaged, mean, variance_of_mean
from engine.research.evaluation.analyses.matching import FEWEST_FOR_DELONG, Contrast, by_woman
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import PAPERS_SPECIFICITY
from engine.research.evaluation.analyses.validation import Outcome

SUMMARIES: dict[str, Callable[[Floats], Any]] = {"mean": np.mean, "median": np.median, "least": np.min, "most": np.max}


def first_alarms(woman: Ints, alarm: Mask) -> Ints:
    return np.asarray(np.flatnonzero(alarm)[np.diff(woman[alarm], prepend=-1) != 0])


def lasting_alarms(woman: Ints, alarm: Mask) -> Ints:
    """The first of each run of alarms that goes on to her last visit."""
    last_quiet = np.full(woman.max(initial=0) + 1, -1)
    np.maximum.at(last_quiet, woman[~alarm], np.flatnonzero(~alarm))
    return first_alarms(woman, np.arange(len(woman)) > last_quiet[woman])


def _leads(sample: Participants, outcome: Outcome, ends: Contrast, level: float) -> dict[str, Floats]:
    """By repeat and by woman of `ends`; NaN with no alarm. A control is “diagnosed” as soon after as cases like her.

    Abrego's counts any alarm from her second screen on, even a chance one years before.
    """
    cohort, place = sample.cohort, np.full(len(sample.has_cancer), -1)
    place[ends.woman] = np.arange(len(ends.woman))
    waits = np.where(ends.is_case, np.maximum(sample.years_to_diagnosis[ends.visits], 0), 0)
    usual = np.bincount(ends.stratum, waits) / np.maximum(np.bincount(ends.stratum, ends.is_case), 1)
    diagnosed = cohort.age[ends.visits] + np.where(ends.is_case, waits, usual[ends.stratum])
    hers = place[cohort.woman]
    visits = np.flatnonzero(
        outcome.scored & sample.is_screen & (hers >= 0) & (np.arange(len(hers)) <= ends.visits[hers])
    )
    woman, hers = cohort.woman[visits], hers[visits]
    counts = (sample.rounds[visits] > 1) | (visits == ends.visits[hers])
    alarms = outcome.alarms("last-visit", level)[:, visits]
    leads = {name: np.full((len(alarms), len(ends.woman)), np.nan) for name in ("lasting-alarm", "first-alarm")}
    for repeat, alarm in enumerate(alarms):
        for own, found in zip(
            leads.values(), (lasting_alarms(woman, alarm), first_alarms(woman, alarm & counts)), strict=True
        ):
            own[repeat, hers[found]] = diagnosed[hers[found]] - cohort.age[visits[found]]
    return leads


def _beyond_chance(years: Floats, ends: Contrast) -> Estimate:
    """The cases' mean less the controls'. Whoever has no alarm counts, with no years.

    A handful of women can agree by chance, so their spread gives no interval, and nothing is claimed from it.
    """
    sides = [(years[side], ends.woman[side], ends.weight[side]) for side in (ends.is_case, ~ends.is_case)]
    cases, controls = (float(np.average(values, weights=weight)) for values, _, weight in sides)
    if not ends.has(FEWEST_FOR_DELONG):
        return Estimate(cases - controls)
    reach = Z * math.sqrt(sum(variance_of_mean(*side) for side in sides))
    return Estimate(cases - controls, cases - controls - reach, cases - controls + reach)


def _summary(leads: Floats, ends: Contrast) -> dict[str, Estimate]:
    woman, weight = np.broadcast_to(ends.woman, leads.shape), np.broadcast_to(ends.weight, leads.shape)
    found, by_chance = known(leads) & ends.is_case, known(leads) & ~ends.is_case & (weight > 0)
    own = {
        "cases": Estimate(found.sum() / len(leads)),
        "share": Estimate(found.sum() / len(leads) / ends.cases),
        "chance-share": Estimate(weight[by_chance].sum() / weight[:, ~ends.is_case].sum()),
        "years-beyond-chance": averaged(_beyond_chance(years, ends) for years in np.nan_to_num(leads)),
    }
    if found.any():
        own |= {f"{what}-lead-time": Estimate(float(of(leads[found]))) for what, of in SUMMARIES.items()}
        own["mean-lead-time"] = mean(leads[found], woman[found], least=0)
    if by_chance.any():
        years, weight = leads[by_chance], weight[by_chance]
        own["chance-mean-lead-time"] = Estimate(float(np.average(years, weights=weight)))
        own["chance-median-lead-time"] = Estimate(float(np.quantile(years, 0.5, weights=weight, method="inverted_cdf")))
    return own


def lead_times(sample: Participants, outcome: Outcome) -> Metrics:
    ends = by_woman(sample, outcome.scored & (known(sample.years_to_diagnosis) | ~sample.of_case))
    if not ends.has(2):
        return {}
    metrics = {
        (name, key): estimate
        for name, leads in _leads(sample, outcome, ends, sample.settings.headline).items()
        for key, estimate in _summary(leads, ends).items()
    }
    first = np.where(ends.is_case, _leads(sample, outcome, ends, PAPERS_SPECIFICITY)["first-alarm"], np.nan)
    in_folds = [
        years[known(years) & (fold == number)]
        for years, fold in zip(first, outcome.fold[:, ends.visits], strict=True)
        for number in np.unique(fold[known(years)])
    ]
    for what, of in SUMMARIES.items() if len(in_folds) > 1 else ():
        metrics["by-fold", f"{what}-lead-time"] = mean(np.array(list(map(of, in_folds))), np.arange(len(in_folds)), 0)
    return metrics
