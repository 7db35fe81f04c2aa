"""An evaluation's scores and metrics, as columns."""

from collections.abc import Iterator

import numpy as np

from engine.core.columns import Floats, known, objects, repeated
from engine.core.outputs import Column, Days
from engine.domain.protocol import Category, risk_from
from engine.domain.records import REPEAT, ROUTINE
from engine.research.evaluation.analyses.matching import UNITS
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.validation import Outcome
from engine.research.evaluation.report.content import Evaluation

Columns = dict[str, Column]


def _weights(sample: Participants, outcome: Outcome, result: Result | None) -> dict[str, Floats]:
    """By visit: what it counts for in each kind of analysis."""
    weights = {name: np.zeros(len(sample.cohort)) for name in (*UNITS, "population")}
    for unit, contrast_of in UNITS.items():
        contrast = contrast_of(sample, outcome.scored)
        weights[unit][contrast.visits] = contrast.weight
    if result and result.programme:
        weights["population"][result.programme.screens.visits] = result.programme.screens.weight
    return {f"{name.replace('-', '_')}_weight": own for name, own in weights.items()}


def _pieces(sample: Participants, outcome: Outcome, result: Result | None) -> Iterator[Columns]:
    visit, words = np.flatnonzero(outcome.scored), objects(category.word for category in Category)
    woman, weights = sample.cohort.woman[visit], _weights(sample, outcome, result)
    for repeat, scores in enumerate(outcome.score):
        limits = {key: np.full(len(scores), np.nan) for key in outcome.trials[0].thresholds}
        for trial in (trial for trial in outcome.trials if trial.repeat == repeat):
            for key, limit in trial.thresholds.items():
                limits[key][trial.visits] = limit
        levels = (
            (result.triage.category[repeat], result.triage.managed_as[repeat]) if result else (0 * sample.rounds,) * 2
        )
        stated = sample.visits.facts.visit_type[sample.positions[visit]]
        columns: Columns = {
            "method": repeated(outcome.arm.method, len(visit)),
            "panel": repeated(outcome.arm.panel, len(visit)),
            "repeat": np.full(len(visit), repeat + 1),
            "fold": outcome.fold[repeat, visit],
            "patient_id": sample.patient_id[woman],
            "age": sample.cohort.age[visit].round(3),
            "outcome": objects(["control", "case"])[sample.of_case[visit].astype(int)],
            "score": scores[visit],
            "risk": risk_from(outcome.log_factor[repeat], sample.prior)[visit],
            "category": words[levels[0][visit]],
            "sample_date": Days(sample.visits.rows.day[sample.positions[visit]]),
            "visit_type": np.where(
                known(stated), stated, objects([REPEAT, ROUTINE])[sample.is_routine[visit].astype(int)]
            ),
            "years_to_diagnosis": sample.years_to_diagnosis[visit].round(6),
            "managed_as": words[levels[1][visit]],
            "log_factor": outcome.log_factor[repeat, visit],
            "round": sample.rounds[visit],
            **{name: own[visit] for name, own in weights.items()},
            **{f"{unit.replace('-', '_')}_threshold_{level:g}": own[visit] for (unit, level), own in limits.items()},
        }
        if sample.settings.matched_sets:
            columns["matched_set"] = sample.matched_set[woman]
        yield columns | {
            f"{name} group" if name in columns else name: own[woman] for name, own in sample.subgroups.items()
        }


def score_pieces(evaluation: Evaluation) -> Iterator[Columns]:
    """One for each arm and repeat, since a trial's would not all fit in memory as text."""
    for result in evaluation.results:
        yield from _pieces(evaluation.sample, result.outcome, result)


def training_pieces(evaluation: Evaluation) -> Iterator[Columns]:
    for result in evaluation.results:
        yield from _pieces(evaluation.sample, result.outcome.apparent, None) if result.outcome.apparent else ()


def metric_columns(evaluation: Evaluation) -> Columns:
    rows = [
        (r.arm.method, r.arm.panel, *key, *map(float, value))
        for r in evaluation.results
        for key, value in r.metrics.items()
    ]
    names = ("method", "panel", "analysis", "metric", "estimate", "lower", "upper")
    return {
        name: (objects if place < 4 else np.array)(column)
        for place, (name, column) in enumerate(zip(names, zip(*rows, strict=True), strict=True))
    }
