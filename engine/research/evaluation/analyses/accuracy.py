"""AUC, sensitivity and predictive values: by last visit, by screen, by time to diagnosis and by subgroup."""

from collections.abc import Iterator

import numpy as np

from engine.core.columns import Floats, Ints, known
from engine.methods.roc import auc
from engine.research.evaluation.analyses.curves import Curve, roc_curve, sensitivities
from engine.research.evaluation.analyses.delong import auc_interval
from engine.research.evaluation.analyses.estimates import Estimate, averaged, predictive_values, proportion
from engine.research.evaluation.analyses.sample import WINDOWS, Sample
from engine.research.evaluation.analyses.settings import SPECIFICITIES
from engine.research.evaluation.analyses.validation import UNITS, Outcome

Metrics = dict[tuple[str, str], Estimate]  # by analysis and metric
FEWEST_IN_GROUP = 3
MOST_LEVELS = 12


def _analyses(sample: Sample, outcome: Outcome) -> Iterator[tuple[str, Ints]]:
    scored, of_case, woman = outcome.scored, sample.of_case, sample.cohort.woman
    yield "last-visit", sample.last_of(scored)
    yield "by-screen", sample.screens(scored)
    for name in WINDOWS:
        yield name, sample.last_of(scored & (sample.window(name) | ~of_case))
    for column, values in sample.subgroups.items():
        levels, counts = np.unique(values[sample.has_cancer & known(values)], return_counts=True)
        for level in sorted(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]):
            # Controls have a site and no stage.
            within = values == level
            controls = within if (within & ~sample.has_cancer).any() else ~sample.has_cancer
            yield f"{column}={level}", sample.last_of(scored & (within | controls)[woman])


def accuracy(sample: Sample, outcome: Outcome, prevalence: float, seed: int) -> tuple[Metrics, dict[str, Curve]]:
    """An analysis with too few cases or controls has only their numbers.

    A specificity needs enough controls for one to pass it, and predictive values need a false alarm.
    """
    metrics: Metrics = {}
    curves = {}
    for name, visits in _analyses(sample, outcome):
        is_case, woman, scores = sample.of_case[visits], sample.cohort.woman[visits], outcome.score[:, visits]
        own = {"cases": Estimate(int(is_case.sum())), "controls": Estimate(int((~is_case).sum()))}
        if min(own["cases"].value, own["controls"].value) >= (2 if name in UNITS else FEWEST_IN_GROUP):
            own["auc"] = averaged(auc_interval(repeat, is_case, woman) for repeat in scores)
            if name in UNITS:
                curves[name] = roc_curve(scores, is_case, woman, seed)
            for level in (
                level for level in SPECIFICITIES if own["controls"].value * (100 - level) >= 100 or level == 90
            ):
                alarms = outcome.alarms[name if name in UNITS else "last-visit", level][:, visits]
                found = averaged(proportion(repeat[is_case], woman[is_case]) for repeat in alarms)
                cleared = averaged(proportion(~repeat[~is_case], woman[~is_case]) for repeat in alarms)
                own |= {f"sensitivity-at-{level}": found, f"specificity-at-{level}": cleared}
                if name in UNITS:
                    own[f"curve-sensitivity-at-{level}"] = curves[name].at(level)
                if name in UNITS and prevalence == prevalence and cleared.value < 1:
                    own[f"ppv-at-{level}"], own[f"npv-at-{level}"] = predictive_values(found, cleared, prevalence)
        metrics |= {(name, metric): estimate for metric, estimate in own.items()}
    return metrics, curves


def by_fold(sample: Sample, outcome: Outcome) -> dict[str, Floats]:
    """Each fold's last-visit AUC, and its sensitivity read off its own curve, as Abrego et al. take them."""
    figures = []
    for trial in outcome.trials:
        last = np.diff(sample.cohort.woman[trial.visits], append=-1) != 0
        scores, is_case = trial.scores[last], sample.of_case[trial.visits[last]]
        if is_case.all() or not is_case.any():
            figures.append((np.nan, np.nan))
        else:
            found = sensitivities(scores[is_case], scores[~is_case], np.array([1 - SPECIFICITIES[0] / 100]))
            figures.append((auc(scores, is_case), found[0]))
    return dict(zip(("auc", f"curve-sensitivity-at-{SPECIFICITIES[0]}"), np.transpose(figures), strict=True))
