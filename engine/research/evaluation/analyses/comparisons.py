"""One arm against its baseline, on the same women."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from engine.core.columns import Floats, Mask, known
from engine.methods.cutoff import CutoffCard
from engine.research.evaluation.analyses.accuracy import EARLIER, FEWEST_IN_GROUP, by_fold
from engine.research.evaluation.analyses.curves import thresholds
from engine.research.evaluation.analyses.estimates import Estimate, Metrics
from engine.research.evaluation.analyses.matching import HEADLINE, UNITS, Contrast, by_woman, in_window
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.validation import Outcome

MOST_FLIPPED_EXACTLY = 16
MOST_PANELS_PAIRED = 8
AT_CUT_OFF = "at-the-cut-off"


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


def _found(ours: Mask, theirs: Mask) -> dict[str, float]:
    """Count who finds which cases, from their alarms by repeat and case."""
    gained, lost = (ours & ~theirs).sum(axis=1), (~ours & theirs).sum(axis=1)
    return {
        "mcnemar-p": float(np.median(list(map(mcnemar, gained.tolist(), lost.tolist())))),
        "found-by-both": (ours & theirs).sum(),
        "found-by-this-only": gained.sum(),
        "found-by-baseline-only": lost.sum(),
        "found-by-neither": (~ours & ~theirs).sum(),
    }


def _at_the_cut_off(contrast: Contrast, scores: Floats, reached: Mask) -> Metrics:
    """Set the scores against a fixed cut-off, allowing them no more false alarms than it gives. Counts are means."""
    is_control, cases = ~contrast.is_case, contrast.visits[contrast.is_case]
    controls, weight = contrast.visits[is_control], contrast.weight[is_control]
    shares = np.average(reached[:, controls], axis=1, weights=weight)
    limits = [thresholds(own[controls], weight, np.array([share])) for own, share in zip(scores, shares, strict=True)]
    alarms = scores > np.array(limits)
    own = {
        name: Estimate(float(count if name == "mcnemar-p" else count / len(scores)))
        for name, count in _found(alarms[:, cases], reached[:, cases]).items()
    }
    own["specificity"] = contrast.share(~reached, is_control)
    own["sensitivity"] = contrast.share(alarms, contrast.is_case)
    own["baseline-sensitivity"] = contrast.share(reached, contrast.is_case)
    return {(AT_CUT_OFF, name): estimate for name, estimate in own.items()}


def compare(sample: Participants, outcome: Outcome, baseline: Outcome) -> Metrics:
    """Repeats are of the same women, so their tests are not pooled: Z is their mean, and McNemar's p their median."""
    metrics: Metrics = {}
    both = outcome.scored & baseline.scored
    contrasts = {unit: of(sample, both) for unit, of in UNITS.items()} | {EARLIER: in_window(sample, both, EARLIER)}
    for name, contrast in contrasts.items():
        if not contrast.has(2 if name in UNITS else FEWEST_IN_GROUP):
            continue
        metrics[name, "auc-difference"], z, chance = contrast.auc_gain(outcome.score, baseline.score)
        unit, cases = name if name in UNITS else "last-visit", contrast.visits[contrast.is_case]
        ours, theirs = (each.alarms(unit, sample.settings.headline)[:, cases] for each in (outcome, baseline))
        plain = {"delong-z": z, "delong-p": chance} | _found(ours, theirs)
        metrics |= {(name, key): Estimate(float(value)) for key, value in plain.items()}
    if isinstance(baseline.trials[0].model.card, CutoffCard) and contrasts[HEADLINE].has(2):
        metrics |= _at_the_cut_off(contrasts[HEADLINE], outcome.score, baseline.score >= 0)
    if len(outcome.trials) > 1:
        others = by_fold(sample, baseline)
        for name, figures in by_fold(sample, outcome).items():
            differences = figures - others[name]
            metrics["by-fold", f"{name}-permutation-p"] = Estimate(sign_flip(differences[known(differences)]))
    return metrics


def between_panels(sample: Participants, outcome: Outcome, every: Sequence[Outcome]) -> Metrics:
    """DeLong's p against each of the method's other panels, by last visit, as in Vázquez's Figure 7."""
    alike = [other for other in every if other.arm.method == outcome.arm.method][:MOST_PANELS_PAIRED]
    metrics: Metrics = {}
    for other in alike if any(each is outcome for each in alike) else ():
        if other is not outcome and (contrast := by_woman(sample, outcome.scored & other.scored)).has(2):
            chance = contrast.auc_gain(outcome.score, other.score)[2]
            metrics[f"against={other.arm.panel}", "delong-p"] = Estimate(chance)
    return metrics
