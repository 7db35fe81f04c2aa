"""Build the look-up tables from local controls, and take the paper's coefficients or refit them."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.core.datafiles import ReadableTable
from engine.core.errors import RefusalError
from engine.core.formatting import listed, p_value
from engine.core.options import Option
from engine.core.progress import Progress
from engine.domain.own_categories import OwnCategories
from engine.methods.baselines import healthy_baselines
from engine.methods.blurring import blurred_quantiles
from engine.methods.calibrated import fit_and_calibrate, logged
from engine.methods.examples import as_counts, effective_count, whole_histories
from engine.methods.logistic import LogisticFit, logistic, regress
from engine.methods.panel.model import (
    PUBLISHED,
    PUBLISHED_CATEGORIES,
    PUBLISHED_INTERCEPT,
    Grading,
    distances,
    grades,
    load_panel,
)
from engine.methods.training import FitSettings, Fitted, Training

SPECIFICITIES = (0.8, 0.9, 0.95, 0.975, 0.98, 0.99)
CRP_SPECIFICITIES = (0.7, 0.8, 0.9, 0.95, 0.99, 0.995, 0.999)
STABILITY_FOLDS = 10
MOST_LEFT_OUT = 300  # of the cases, and of the controls
RIDGE = 0.01


class PanelSettings(FitSettings):
    coefficients: Annotated[
        Literal["refit", "published"],
        Option(
            "For the panel method.",
            caption="Coefficients",
            choices={"refit": "Refit to this cohort", "published": "Russell’s"},
        ),
    ] = "refit"

    @property
    def needs_outcomes(self) -> bool:
        return self.coefficients == "refit"


def _steps(marker: str, healthy: Floats) -> list[float]:
    healthy = healthy[known(healthy)]
    shares = CRP_SPECIFICITIES if marker == "CRP" else SPECIFICITIES
    return list(blurred_quantiles(healthy, shares)) if len(healthy) else []


def robust_errors(fit: LogisticFit, features: Floats, is_case: Mask, weight: Floats, woman: Ints) -> Floats:
    """Standard errors that allow for a woman's samples being alike (the sandwich estimator)."""
    residual = weight * (is_case - logistic(fit.log_odds(features)))
    by_woman = np.column_stack([np.bincount(woman, residual * column) for column in (1, *features.T)])
    influence = np.linalg.solve(fit.information, by_woman.T)
    return np.asarray(np.sqrt((influence**2).sum(axis=1)))


def _stability(
    features: Floats, is_case: Mask, weight: Floats, woman: Ints, seed: int, progress: Progress
) -> tuple[Floats, Floats]:
    """The SD of each coefficient when one woman is left out at a time, and when a tenth of them are."""
    patterns, pattern = np.unique(np.column_stack([is_case, features]), axis=0, return_inverse=True)

    def without(rows: Mask) -> Floats:
        counts = np.bincount(pattern, weight * ~rows).astype(float)
        return regress(patterns[:, 1:], patterns[:, 0] > 0, counts, RIDGE).terms

    random, stands_for = np.random.default_rng(seed), []
    refits: list[Floats] = []
    fold = np.zeros(woman.max() + 1, dtype=int)
    for side in (is_case, ~is_case):
        women = random.permutation(np.unique(woman[side]))
        fold[women] = np.arange(len(women)) % STABILITY_FOLDS
        for her in women[:MOST_LEFT_OUT]:
            progress("Leaving each woman out", len(refits) / (2 * MOST_LEFT_OUT))
            refits.append(without(woman == her))
            stands_for.append(max(len(women) / MOST_LEFT_OUT, 1))
    by_fold = [without(fold[woman] == number) for number in range(STABILITY_FOLDS)]
    return np.sqrt(np.diag(np.cov(np.transpose(refits), aweights=stands_for))), np.std(by_fold, axis=0, ddof=1)


def _refit(
    training: Training, settings: PanelSettings, graded: Floats, progress: Progress
) -> tuple[Floats, list[ReadableTable]]:
    examples = whole_histories(training, settings)
    is_case, features = examples.is_case, graded[examples.visit]
    weight = as_counts(examples, *(effective_count(examples.weight[side]) for side in (is_case, ~is_case)))
    fit = regress(features, is_case, weight, RIDGE)
    if not training.examine:
        return fit.terms, []
    woman = training.cohort.woman[examples.visit]
    errors = robust_errors(fit, features, is_case, weight, woman)
    spreads = _stability(features, is_case, weight, woman, settings.seed, progress)
    rows = []
    for name, term, error, *sds in zip(["Intercept", *settings.markers], fit.terms, errors, *spreads, strict=True):
        ratio, low, high = np.exp(np.clip(term + 1.96 * error * np.array([0, -1, 1]), -99, 99))
        wald = p_value(math.erfc(abs(term) / max(error, 1e-12) / math.sqrt(2)))
        rows.append([name, f"{term:.4f}", wald, f"{ratio:.3g} ({low:.3g} to {high:.3g})", *(f"{sd:.3f}" for sd in sds)])
    headers = ["Term", "Coefficient", "Wald p", "Odds ratio a grade (95%)", "Leave-one-out SD", "10-fold SD"]
    return fit.terms, [ReadableTable(title="Coefficients", headers=headers, rows=rows)]


def _learn(training: Training, settings: PanelSettings, progress: Progress) -> Fitted:
    markers, baselines = settings.markers, healthy_baselines(training, settings)
    cohort = logged(training.cohort, markers, settings.transform)
    is_healthy, gradings = training.is_healthy[cohort.woman], {}
    for marker, baseline in baselines.items():
        later = distances(cohort, marker, baseline)[0][is_healthy]
        first = np.abs(cohort.results[marker][is_healthy] - baseline.mu)  # any healthy sample could be a first one
        steps = _steps(marker, later) or _steps(marker, first)
        gradings[marker] = Grading(coefficient=0, steps=steps, first_steps=_steps(marker, first))
    if settings.coefficients == "published":
        terms = np.array([PUBLISHED_INTERCEPT, *(PUBLISHED[marker] for marker in markers)])
        rows = [[name, f"{b:.4f}", f"{np.exp(b):.3g}"] for name, b in zip(["Intercept", *markers], terms, strict=True)]
        findings = [
            ReadableTable(title="The paper’s coefficients", headers=["Term", "Coefficient", "Odds ratio"], rows=rows)
        ]
    else:
        graded = np.column_stack([grades(cohort, marker, baselines[marker], gradings[marker]) for marker in markers])
        terms, findings = _refit(training, settings, graded.astype(float), progress)
    rows = [[marker, ", ".join(f"{step:.2f}" for step in grading.steps)] for marker, grading in gradings.items()]
    findings.append(
        ReadableTable(title="Look-up tables", headers=["Marker", "Distances at which the grades start"], rows=rows)
    )
    parameters: dict[str, Any] = {
        "markers": {marker: baseline.model_dump() for marker, baseline in baselines.items()},
        "intercept": terms[0],
        "gradings": {m: gradings[m].model_dump() | {"coefficient": b} for m, b in zip(markers, terms[1:], strict=True)},
        "categories": {"fixed": PUBLISHED_CATEGORIES},
    }
    return Fitted(parameters, findings=findings)


def _curve(cases: Floats, controls: Floats) -> list[tuple[float, float]]:
    """Each cut-off that betters the ratio of all below it. One that no control reaches has no limit to its ratio."""
    cut_offs = np.unique(cases)
    sensitivity, alarms = (1 - np.searchsorted(np.sort(side), cut_offs) / len(side) for side in (cases, controls))
    ratios = sensitivity / np.maximum(alarms, 1e-12)
    betters = np.diff(np.maximum.accumulate(ratios), prepend=0) > 0
    return list(zip(cut_offs[betters].tolist(), ratios[betters].tolist(), strict=True))


def fit_panel(training: Training, settings: PanelSettings, progress: Progress) -> Fitted:
    if settings.coefficients == "published" and set(settings.markers) != set(PUBLISHED):
        raise RefusalError(
            f"The published coefficients are for {listed(list(PUBLISHED))}, not {listed(settings.markers)}.",
            "Use those four markers, or refit the coefficients.",
        )
    fitted = fit_and_calibrate(_learn, load_panel, training, settings, progress)
    if not training.has_outcomes:
        return fitted
    examples = whole_histories(training, settings)
    scores = load_panel(fitted.stored(settings)).score(training.cohort, np.ones(len(training.cohort), dtype=bool))
    curve = _curve(*(scores[examples.visit[side]] for side in (examples.is_case, ~examples.is_case)))
    advice = "No cut-off reaches the paper’s predictive values in this cohort, so categories will rest on its risks."
    weak = (
        []
        if OwnCategories(curve=curve).can_flag
        else [ReadableTable(title="Categories", headers=[""], rows=[[advice]])]
    )
    return replace(
        fitted, parameters=fitted.parameters | {"categories": {"curve": curve}}, findings=fitted.findings + weak
    )
