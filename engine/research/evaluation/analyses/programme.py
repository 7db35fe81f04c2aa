"""What a method would do to a screened population: its calibration, its workload, and cut-offs for a chosen workload.

A case-control study has far too many cases, so they are weighted back to the incidence. The guards are left out, so
that each method is judged alone.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.methods.examples import SAME_DAY, routine_interval
from engine.research.evaluation.analyses.accuracy import Metrics
from engine.research.evaluation.analyses.estimates import Estimate, Z, averaged, proportion
from engine.research.evaluation.analyses.sample import Sample
from engine.research.evaluation.analyses.settings import EvaluationSettings
from engine.research.evaluation.analyses.validation import Outcome
from engine.triage.protocol import Category, risk_from

RISK_BANDS = np.array([0, 1 / 20_000, 1 / 3500, 1 / 500, 1 / 50, 1 / 5, 1])
YEARS_FOLLOWED = 5


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    cases: float  # screens, on average over the repeats
    controls: float
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Programme:
    category: Ints  # of every visit, in the first repeat
    bands: list[Band]
    metrics: Metrics


def _categories(sample: Sample, outcome: Outcome, risk: Floats) -> Ints:
    """A method with categories of its own is judged by them."""
    category = np.zeros(risk.shape, dtype=np.int64)
    for trial in outcome.trials:
        visits, own = trial.visits, trial.model.card.categories
        own = own if own and own.can_flag else None
        rules = sample.rules.by_score() if own else sample.rules
        for protocol, hers in rules.protocols(sample.risk_group[sample.cohort.woman[visits]]):
            values = trial.scores if own else risk[trial.repeat, visits]
            category[trial.repeat, visits[hers]] = protocol.categories(values, sample.prior[visits], own)[hers]
    return category


def _band(low: float, high: float, risk: Floats, occurs: Mask, weight: Floats) -> Band | None:
    within = (risk >= low) & ((risk < high) | (high == 1))
    if not within.any():
        return None
    cases, controls = ((within & side).sum() / len(risk) for side in (occurs, ~occurs))
    with_cancer, without = ((weight * (within & side)).sum() / len(risk) for side in (occurs, ~occurs))
    observed = Estimate(with_cancer / (with_cancer + without))
    if cases and controls:
        odds = with_cancer / without * np.exp(np.array([-Z, Z]) * math.sqrt(1 / cases + 1 / controls))
        observed = Estimate(observed.value, *(odds / (1 + odds)).tolist())
    return Band(low, high, cases, controls, float((weight * risk)[within].sum() / (weight * within).sum()), observed)


def _cut_off(risk: Floats, weight: Floats, percent: float) -> float:
    """The lowest risk from which no more than that share of screens is flagged, as 1 in a round number."""
    level = np.quantile(risk.ravel(), 1 - percent / 100, weights=np.tile(weight, len(risk)), method="inverted_cdf")
    one_in = 1 / max(float(level), 1e-9) * (1 - 1e-9)
    step = 10.0 ** (math.floor(math.log10(one_in)) - 2)
    return max(round(math.floor(one_in / step) * step, 2), 1.01)


def programme(sample: Sample, outcome: Outcome, settings: EvaluationSettings) -> Programme | None:
    """None if the arm gives no risks, or no case has a routine screen within a year of diagnosis."""
    risk = risk_from(outcome.log_factor, sample.prior)
    usable = known(risk).all(axis=0) & sample.is_routine
    soon = np.where(known(sample.years_to_diagnosis), sample.years_to_diagnosis <= 1 + SAME_DAY, False)
    soon[sample.last_of(usable & sample.of_case & ~known(sample.years_to_diagnosis))] = True
    screens = np.flatnonzero(usable)
    of_case, occurs, woman = sample.of_case[screens], soon[screens], sample.cohort.woman[screens]
    if not occurs.any() or of_case.all():
        return None
    expected = sample.prior[screens[~of_case]].sum()
    weight = np.where(of_case & (not settings.whole_population), expected / occurs.sum(), 1.0)
    every_category, risk = _categories(sample, outcome, risk), risk[:, screens]
    category, cancers = every_category[:, screens], weight[occurs].sum()

    def total(chosen: Mask) -> float:
        return float((chosen @ weight).mean())

    flagged = category > Category.NORMAL
    found, ratio = total(flagged & occurs), float((risk @ weight).mean() / cancers)
    own = {
        f"share-{level.word.lower()}": Estimate(total(category == level) / weight.sum()) for level in Category if level
    }
    own["sensitivity"] = averaged(proportion(repeat[occurs], woman[occurs]) for repeat in flagged)
    if found:
        own["repeats-a-cancer"] = Estimate(total(category == Category.INTERMEDIATE) / found)
        own["scans-a-cancer"] = Estimate(total(category >= Category.ELEVATED) / found)
    alarms = averaged(proportion(repeat[~of_case], woman[~of_case]) for repeat in flagged)
    own["false-alarms-in-5-years"] = Estimate(*(np.array(alarms) * YEARS_FOLLOWED / routine_interval(sample.training)))
    metrics = {("programme", name): estimate for name, estimate in own.items()}
    metrics["calibration", "predicted-over-observed"] = Estimate(ratio)

    for name, percent in (("intermediate", settings.referral_percent), ("elevated", settings.scanned)):
        reached = risk >= 1 / (one_in := _cut_off(risk, weight, percent))
        metrics["cut-offs", f"{name}-one-in"] = Estimate(one_in)
        metrics["cut-offs", f"{name}-share"] = Estimate(total(reached) / weight.sum())
        metrics["cut-offs", f"{name}-sensitivity"] = averaged(
            proportion(each[occurs], woman[occurs]) for each in reached
        )
    bands = (_band(low, high, risk, occurs, weight) for low, high in pairwise(RISK_BANDS))
    return Programme(every_category[0], list(filter(None, bands)), metrics)
