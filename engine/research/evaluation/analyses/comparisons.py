"""One arm against its baseline, on the same women."""

import itertools
import math

import numpy as np

from engine.core.columns import Floats, known
from engine.research.evaluation.analyses.accuracy import Metrics, by_fold
from engine.research.evaluation.analyses.delong import auc_difference, two_sided
from engine.research.evaluation.analyses.estimates import Estimate, averaged
from engine.research.evaluation.analyses.sample import Sample
from engine.research.evaluation.analyses.settings import SPECIFICITIES
from engine.research.evaluation.analyses.validation import UNITS, Outcome

MOST_FLIPPED_EXACTLY = 16


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value."""
    total = only_first + only_second
    return min(1.0, 2 * sum(math.comb(total, k) for k in range(min(only_first, only_second) + 1)) / (1 << total))


def sign_flip(differences: Floats) -> float:
    """The one-sided p-value that the mean is above zero: exact, or beyond 16 from as many random flips."""
    count = len(differences)
    if count <= MOST_FLIPPED_EXACTLY:
        signs = np.array(list(itertools.product((1, -1), repeat=count)))
    else:
        signs = np.vstack([np.ones(count), np.random.default_rng(0).choice((1, -1), (2**MOST_FLIPPED_EXACTLY, count))])
    return float(np.mean(signs @ differences >= differences.sum() - 1e-12))


def compare(sample: Sample, outcome: Outcome, baseline: Outcome) -> Metrics:
    """Repeats are of the same women, so their tests are not pooled: Z is their mean, and McNemar's p their median."""
    metrics: Metrics = {}
    both = outcome.scored & baseline.scored
    for unit, visits in zip(UNITS, (sample.last_of(both), sample.screens(both)), strict=True):
        is_case, woman = sample.of_case[visits], sample.cohort.woman[visits]
        if min(is_case.sum(), (~is_case).sum()) < 2:
            continue
        pairs = zip(outcome.score[:, visits], baseline.score[:, visits], strict=True)
        gaps, z = zip(*(auc_difference(ours, theirs, is_case, woman) for ours, theirs in pairs), strict=True)
        ours, theirs = (each.alarms[unit, SPECIFICITIES[0]][:, visits[is_case]] for each in (outcome, baseline))
        gained, lost = (ours & ~theirs).sum(axis=1), (~ours & theirs).sum(axis=1)
        plain = {
            "delong-z": np.mean(z),
            "delong-p": two_sided(float(np.mean(z))),
            "mcnemar-p": np.median(list(map(mcnemar, gained.tolist(), lost.tolist()))),
            "found-by-both": (ours & theirs).sum(),
            "found-by-this-only": gained.sum(),
            "found-by-baseline-only": lost.sum(),
            "found-by-neither": (~ours & ~theirs).sum(),
        }
        metrics[unit, "auc-difference"] = averaged(gaps)
        metrics |= {(unit, name): Estimate(float(value)) for name, value in plain.items()}
    if len(outcome.trials) > 1:
        others = by_fold(sample, baseline)
        for name, figures in by_fold(sample, outcome).items():
            differences = figures - others[name]
            metrics["by-fold", f"{name}-permutation-p"] = Estimate(sign_flip(differences[known(differences)]))
    return metrics
