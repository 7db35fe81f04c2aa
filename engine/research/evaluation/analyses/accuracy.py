"""AUC, sensitivity and predictive values: by last visit, by screen, by time to diagnosis and by subgroup."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from engine.core.columns import Floats, Mask, known
from engine.methods.examples import SAME_DAY
from engine.methods.panel.model import PanelCard
from engine.methods.roc import auc
from engine.research.evaluation.analyses.curves import FALSE_ALARMS, Curve, mean_curve, roc_curve, sensitivities
from engine.research.evaluation.analyses.estimates import Estimate, Metrics, counted_values, predictive_values
from engine.research.evaluation.analyses.matching import UNITS, Contrast, by_sample, by_screen, by_woman, in_window
from engine.research.evaluation.analyses.sample import WINDOWS, Participants
from engine.research.evaluation.analyses.settings import PAPERS_SPECIFICITY
from engine.research.evaluation.analyses.validation import Outcome

FEWEST_IN_GROUP = 3
MOST_LEVELS = 12
EARLIER = "1-to-2-years"
NEARER = "within-1-year"
SAMPLE_WINDOWS = {  # Russell's, in which each of a case's samples counts
    "samples-within-1-year": (NEARER,),
    "samples-within-2-years": (NEARER, EARLIER),
    "samples-1-to-2-years": (EARLIER,),
}
WITH_CURVES = (*UNITS, NEARER, EARLIER, *SAMPLE_WINDOWS)
AGE = "age"
BY_FOLD = ("auc", f"curve-sensitivity-at-{PAPERS_SPECIFICITY:g}")
YEARS_BEFORE = {"": 0, "-1-year-before": 1, "-2-years-before": 2}  # the periods of Abrego's Figure 3


def _age_groups(sample: Participants, scored: Mask) -> Iterator[tuple[str, Contrast]]:
    age, starts = sample.cohort.age, sorted(set(sample.settings.ages))
    last = sample.last_of(scored & sample.is_screen & sample.of_case)
    if len(set(np.searchsorted(starts, age[last], side="right"))) < 2:
        return
    eligible = scored & (sample.mask_of(last) | ~sample.of_case)
    for low, high in pairwise([0, *starts, np.inf]):
        name = f"under {high:g}" if not low else f"{low:g} and over" if high == np.inf else f"{low:g} to under {high:g}"
        if (contrast := by_woman(sample, eligible & (age >= low) & (age < high))).cases:
            yield f"{AGE}={name}", contrast


def _contrasts(sample: Participants, outcome: Outcome) -> Iterator[tuple[str, Contrast]]:
    scored = outcome.scored
    for unit, contrast in UNITS.items():
        yield unit, contrast(sample, scored)
    for name in WINDOWS:
        yield name, in_window(sample, scored, name)
    if isinstance(outcome.trials[0].model.card, PanelCard):
        for name, windows in SAMPLE_WINDOWS.items():
            within = np.logical_or.reduce(list(map(sample.window, windows)))
            yield name, by_sample(sample, scored & (within | ~sample.of_case))
    yield from _age_groups(sample, scored)
    for column, values in sample.subgroups.items():
        levels, counts = np.unique(values[sample.has_cancer & known(values)], return_counts=True)
        for level in sorted(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]):
            # Controls have a site and no stage.
            within = values == level
            controls = within if (within & ~sample.has_cancer).any() else ~sample.has_cancer
            yield f"{column}={level}", by_woman(sample, scored & (within | controls)[sample.cohort.woman])


def _figures(
    sample: Participants, outcome: Outcome, name: str, contrast: Contrast, curve: Curve | None
) -> dict[str, Estimate]:
    """With too few cases or controls, only their numbers. A specificity needs enough controls for one to pass it."""
    settings, visits = sample.settings, contrast.visits
    own = {"cases": Estimate(contrast.cases), "controls": Estimate(contrast.controls)}
    if not contrast.has(2 if name in UNITS else FEWEST_IN_GROUP):
        return own
    own["auc"] = contrast.auc(outcome.score)
    for level in settings.specificities:
        if contrast.controls * (100 - level) < 100 - 1e-6 and level not in (settings.headline, PAPERS_SPECIFICITY):
            continue
        alarms = outcome.alarms(name if name in UNITS else "last-visit", level)
        found, cleared = contrast.share(alarms, contrast.is_case), contrast.share(~alarms, ~contrast.is_case)
        at = {"sensitivity": found, "specificity": cleared} | ({"curve-sensitivity": curve.at(level)} if curve else {})
        if name in UNITS and settings.is_cohort:
            counts = ~sample.is_past_closing[visits] & (not sample.overstates_incidence)
            if (is_case := contrast.is_case[counts]).any():
                kept = visits[counts]
                at |= counted_values(alarms[:, kept], is_case, contrast.woman[counts], sample.follow_up_weight[kept])
        elif name in UNITS and not np.isnan(sample.assumed_incidence):
            at |= predictive_values(found, cleared, sample.last_screen_incidence)
        own |= {f"{what}-at-{level:g}": estimate for what, estimate in at.items()}
    return own


def accuracy(sample: Participants, outcome: Outcome, seed: int) -> tuple[Metrics, dict[str, Curve]]:
    metrics: Metrics = {}
    curves = {}
    for name, contrast in _contrasts(sample, outcome):
        if name in WITH_CURVES and contrast.has(2 if name in UNITS else FEWEST_IN_GROUP):
            scores, levels = outcome.score[:, contrast.visits], sample.settings.specificities
            curves[name] = roc_curve(scores, contrast.is_case, contrast.woman, seed, contrast.weight, levels)
        metrics |= {
            (name, key): each for key, each in _figures(sample, outcome, name, contrast, curves.get(name)).items()
        }
    return metrics, curves


def in_training(sample: Participants, apparent: Outcome) -> Metrics:
    """On the women that the model was fitted to, to set beside the validation as Blyuss et al. do."""
    contrasts = {"by-screen": by_screen(sample, apparent.scored), EARLIER: in_window(sample, apparent.scored, EARLIER)}
    return {
        (f"training-{name}", key): estimate
        for name, contrast in contrasts.items()
        for key, estimate in _figures(sample, apparent, name, contrast, None).items()
        if not key.startswith(("ppv", "npv"))
    }


def fold_curve(sample: Participants, outcome: Outcome) -> Curve | None:
    """Average the folds' last-visit ROC curves at each specificity, as Abrego's Figure 2 does."""
    curves = [
        sensitivities(outcome.score[trial.repeat, contrast.visits], contrast.is_case, contrast.weight, FALSE_ALARMS)
        for trial in outcome.trials
        if (contrast := by_woman(sample, sample.mask_of(trial.visits))).has(1)
    ]
    return mean_curve(np.array(curves)) if len(curves) > 1 else None


def by_fold(sample: Participants, outcome: Outcome, years_before: float = 0) -> dict[str, Floats]:
    """Each fold's last-visit AUC, and its sensitivity read off its own curve, as Abrego et al. take them."""
    is_early = ~sample.of_case | (sample.years_to_diagnosis - SAME_DAY > years_before) | (not years_before)
    figures = np.full((len(outcome.trials), len(BY_FOLD)), np.nan)
    for own, trial in zip(figures, outcome.trials, strict=True):
        if (contrast := by_woman(sample, sample.mask_of(trial.visits) & is_early)).has(1):
            taken = outcome.score[trial.repeat, contrast.visits], contrast.is_case
            false_alarms = np.array([1 - PAPERS_SPECIFICITY / 100])
            own[:] = auc(*taken, contrast.weight), sensitivities(*taken, contrast.weight, false_alarms)[0]
    return dict(zip(BY_FOLD, figures.T, strict=True))
