"""Stack the learners' out-of-fold predictions, with those of any longitudinal methods."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.columns import Floats
from engine.core.datafiles import ReadableTable
from engine.core.errors import RefusalError
from engine.core.formatting import listed
from engine.core.progress import Progress, portion
from engine.methods.baselines import Baseline
from engine.methods.calibrated import with_calibration
from engine.methods.ensemble.features import Feature
from engine.methods.ensemble.members import FeatureTable, Trained, draw_samples, train_members
from engine.methods.ensemble.model import AGE, BASELINE, SERIAL, WITHOUT_SERIAL, EnsembleMember, load_ensemble
from engine.methods.ensemble.ranking import odds_ratios, ranking_table
from engine.methods.ensemble.settings import EnsembleSettings
from engine.methods.ensemble.stacking import STACK_NAMES, Stacking
from engine.methods.ensemble.time_groups import TIME_GROUPS
from engine.methods.roc import auc
from engine.methods.training import FEWEST_CASES, Fitted, Training

MOST_SERIAL_MARKERS = 3


def _serial(
    training: Training, settings: EnsembleSettings, ranked: list[str], progress: Progress
) -> dict[str, tuple[Fitted, Floats]]:
    """Each longitudinal method on the strongest markers, with its out-of-fold ln likelihood ratios."""
    fits = {}
    for method in settings.serial:
        if (
            min(np.sum(np.diff(training.cohort.starts)[side] > 1) for side in (training.is_case, training.is_control))
            < FEWEST_CASES
        ):
            raise RefusalError(
                "Serial scores need cases and controls with more than one sample each.", "Leave them out."
            )
        own = settings.model_copy(
            update={"method": method, "markers": ranked[:MOST_SERIAL_MARKERS], "transform": "none", "search": False}
        )
        fit, load = SERIAL[method]
        stored = (fitted := fit(training, own, progress)).stored(own)
        factors = (
            np.zeros(len(training.cohort)) if fitted.held_out is None else load(stored).log_factor(fitted.held_out)
        )
        fits[str(method)] = replace(fitted, parameters=json.loads(stored.parameters)), np.nan_to_num(factors)
    return fits


def _summary(samples: FeatureTable, trained: list[Trained], others: dict[str, Floats]) -> ReadableTable:
    def row(name: str, log_odds: Floats, member: EnsembleMember | None = None) -> list[str]:
        features = [] if member is None else member.features
        about = listed(features) if name == BASELINE else str(len(features) or "")
        return [
            name[0].upper() + name[1:],
            member.group if member else "",
            about,
            f"{auc(log_odds, samples.is_case):.3f}",
        ]

    rows = [
        *(row(name, log_odds) for name, log_odds in others.items()),
        *(row(each.member.learner, each.held_out, each.member) for each in trained),
    ]
    note = f"On {len(samples.visit):,} samples. These folds also chose the features; evaluate for a fair figure."
    return ReadableTable(
        title="Learners and stacks",
        headers=["Model", "Cases’ time group", "Features", "Out-of-fold AUC"],
        rows=rows,
        note=note,
    )


def fit_ensemble(training: Training, settings: EnsembleSettings, progress: Progress) -> Fitted:
    cohort = training.cohort
    results = {marker: cohort.results[marker] for marker in settings.markers}
    results |= {AGE: cohort.age} if settings.with_age else {}
    features = {
        name: Feature.of(values, settings.transform == "log" and name != AGE) for name, values in results.items()
    }
    scaled = {name: features[name].scaled(values) for name, values in results.items()}
    samples = draw_samples(training, settings, scaled, features)
    trained, order = train_members(training, settings, samples, portion(progress, 0, 0.8))

    strongest = [samples.names[column] for column in order if samples.names[column] != AGE]
    serial = _serial(
        replace(training, cohort=replace(cohort, results=scaled)), settings, strongest, portion(progress, 0.8, 0.9)
    )
    progress("Stacking", 0.9)
    inputs = np.column_stack(
        [*(each.held_out for each in trained[:-1]), *(factors[samples.visit] for _, factors in serial.values())]
    )
    by_group = [[place for place, each in enumerate(trained[:-1]) if each.member.group == name] for name in TIME_GROUPS]
    layers = list(filter(None, by_group)) if settings.time_groups == "three-layers" else []

    def stacked(columns: int, stacks: list[Any]) -> tuple[Stacking, list[Floats]]:
        """The stack is itself tested out of fold."""
        held_out = np.zeros((len(stacks), len(samples.visit)))
        for tested in samples.tested[: len(samples.tested) // samples.repeats]:
            progress("Stacking", 0.9)
            part = Stacking.fit(inputs[~tested, :columns], samples.is_case[~tested], layers)
            held_out[:, tested] = [part.log_odds(inputs[tested, :columns], stack) for stack in stacks]
        return Stacking.fit(inputs[:, :columns], samples.is_case, layers), list(held_out)

    stacking, held_out = stacked(inputs.shape[1], list(STACK_NAMES))
    by_stack, healthy = dict(zip(STACK_NAMES, held_out, strict=True)), training.is_control[cohort.woman]
    others = {f"stack by {STACK_NAMES[stack]}": log_odds for stack, log_odds in by_stack.items()}
    parameters: dict[str, Any] = {
        "markers": {m: Baseline.of(cohort.woman[healthy], scaled[m][healthy]).model_dump() for m in settings.markers},
        "features": {name: feature.model_dump() for name, feature in features.items()},
        "members": [each.member.model_dump() for each in trained],
        "serial": {method: fitted.parameters for method, (fitted, _) in serial.items()},
        "stack": settings.stack,
        "stacking": stacking.model_dump(),
    }
    if serial:
        plain, (others[WITHOUT_SERIAL],) = stacked(len(trained) - 1, [settings.stack])
        parameters["without_serial"] = plain.model_dump()
    graphs = {f"member-{place}": each.graph for place, each in enumerate(trained)}
    graphs |= {
        f"{method}-{name}": graph for method, (fitted, _) in serial.items() for name, graph in fitted.graphs.items()
    }
    findings = (
        [
            _summary(samples, trained, others),
            ranking_table(odds_ratios(samples.names, samples.taught, samples.is_case, order)),
        ]
        if training.examine
        else []
    )
    fitted = Fitted(parameters, graphs=graphs, findings=findings)

    unseen = ~np.isin(np.arange(len(cohort)), samples.visit)
    scores = load_ensemble(fitted.stored(settings)).score(cohort, unseen, portion(progress, 0.95, 1))
    scores[samples.visit] = by_stack[settings.stack]
    return with_calibration(fitted, scores, training, settings)
