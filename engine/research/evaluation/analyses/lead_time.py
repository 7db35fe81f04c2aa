"""Years from an alarm to diagnosis, at 90% specificity."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.research.evaluation.analyses.accuracy import Metrics
from engine.research.evaluation.analyses.estimates import Estimate, mean
from engine.research.evaluation.analyses.sample import Sample
from engine.research.evaluation.analyses.settings import SPECIFICITIES
from engine.research.evaluation.analyses.validation import Outcome

SUMMARIES: dict[str, Callable[[Floats], Any]] = {"mean": np.mean, "median": np.median, "least": np.min, "most": np.max}


def first_alarms(woman: Ints, alarm: Mask) -> Ints:
    return np.asarray(np.flatnonzero(alarm)[np.diff(woman[alarm], prepend=-1) != 0])


def lasting_alarms(woman: Ints, alarm: Mask) -> Ints:
    """The first of each run of alarms that goes on to her last visit."""
    last_quiet = np.full(woman.max(initial=0) + 1, -1)
    np.maximum.at(last_quiet, woman[~alarm], np.flatnonzero(~alarm))
    return first_alarms(woman, np.arange(len(woman)) > last_quiet[woman])


def lead_times(sample: Sample, outcome: Outcome) -> Metrics:
    """Abrego's counts any alarm from her second visit on, even a chance one years before."""
    visits = np.flatnonzero(outcome.scored & known(sample.years_to_diagnosis))
    woman, years = sample.cohort.woman[visits], np.maximum(sample.years_to_diagnosis[visits], 0)
    alarms, counts = outcome.alarms["last-visit", SPECIFICITIES[0]][:, visits], sample.cohort.lengths[visits] > 1
    counts |= sample.cohort.is_last[visits]
    first = [first_alarms(woman, alarm & counts) for alarm in alarms]
    metrics: Metrics = {}
    for name, found in (("lasting-alarm", [lasting_alarms(woman, alarm) for alarm in alarms]), ("first-alarm", first)):
        if len(chosen := np.concatenate(found)):
            metrics[name, "cases"] = Estimate(len(chosen) / len(alarms))
            metrics |= {
                (name, f"{what}-lead-time"): Estimate(float(of(years[chosen]))) for what, of in SUMMARIES.items()
            }
            metrics[name, "mean-lead-time"] = mean(years[chosen], woman[chosen], least=0)
    in_folds: list[Floats] = [
        years[found[fold[visits[found]] == number]]
        for found, fold in zip(first, outcome.fold, strict=True)
        for number in np.unique(fold[visits[found]])
    ]
    if len(in_folds) > 1:
        for what, of in SUMMARIES.items():
            metrics["by-fold", f"{what}-lead-time"] = mean(
                np.array(list(map(of, in_folds))), np.arange(len(in_folds)), 0
            )
    return metrics
