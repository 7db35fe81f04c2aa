"""A fitted ensemble: ONNX graphs for its learners, and plain numbers for everything else."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.columns import Floats, Ints
from engine.core.datafiles import Data
from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.calibrated import CalibratedCard, CalibratedModel
from engine.methods.contract import Model, Stored
from engine.methods.ensemble.features import Feature
from engine.methods.ensemble.settings import Serial
from engine.methods.ensemble.stacking import STACK_NAMES, Stack, Stacking
from engine.methods.graphs import Graph
from engine.methods.mean_trends import fit_mean_trends, load_mean_trends
from engine.methods.peb import fit_peb, load_peb
from engine.methods.recurrent.fitting import NetworkSettings, fit_network, load_lstm
from engine.methods.recurrent.model import load_network
from engine.methods.training import FitSettings, Fitted, Training

AGE = "age"
BASELINE = "best logistic model of up to three"
WITHOUT_SERIAL = "stack without serial scores"
OPERATORS = {"TreeEnsembleRegressor", "Cast", "MatMul", "Add", "Sub", "Mul", "Div", "Exp", "Log", "Tanh", "Clip"}


def _fit_network(training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    return fit_network(training, NetworkSettings.of(settings), progress)


SERIAL: dict[str, tuple[Callable[[Training, FitSettings, Progress], Fitted], Callable[[Stored], Model]]] = {
    "peb": (fit_peb, load_peb),
    "mmt": (fit_mean_trends, load_mean_trends),
    "lstm": (_fit_network, load_lstm),
    "rnn": (_fit_network, load_network),
}


class EnsembleMember(Data):
    """Its graph is named by its place in the list."""

    learner: str
    group: str  # the years before diagnosis of the cases that it learned from
    features: list[str] = Field(min_length=1)


class EnsembleCard(CalibratedCard):
    features: dict[str, Feature]  # the markers, and age if it is one
    members: list[EnsembleMember] = Field(min_length=2)  # the last is the baseline, which is not stacked
    serial: dict[Serial, dict[str, Any]] = {}  # each one's parameters, on the features' scales
    stack: Stack
    stacking: Stacking
    without_serial: Stacking | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        used = {name for member in self.members for name in member.features} | set(self.markers)
        used |= {name for parameters in self.serial.values() for name in parameters.get("markers", ())}
        if not used <= set(self.features) <= {*self.markers, AGE}:
            raise ValueError("its markers, features and members do not agree")
        try:
            self.stacking.log_odds(np.zeros((1, len(self.members) - 1 + len(self.serial))), "bma")
        except (IndexError, TypeError) as error:
            raise ValueError("its stack does not fit its members") from error
        return self


@dataclass(frozen=True)
class EnsembleModel(CalibratedModel[EnsembleCard]):
    graphs: list[Graph]
    serial: dict[str, Model]

    def scaled(self, marker: str, results: Floats) -> Floats:
        return self.card.features[marker].scaled(results)

    def is_logged(self, marker: str) -> bool:
        return self.card.features[marker].is_logged

    def features_at(self, cohort: Cohort, visits: Ints) -> dict[str, Floats]:
        """`cohort` has its results scaled, here and below."""
        columns = cohort.results | ({AGE: self.scaled(AGE, cohort.age)} if AGE in self.card.features else {})
        return {name: feature.standardised(columns[name][visits]) for name, feature in self.card.features.items()}

    def member_log_odds(self, place: int, features: dict[str, Floats]) -> Floats:
        return self.graphs[place](np.column_stack([features[name] for name in self.card.members[place].features]))

    def stack_inputs(self, cohort: Cohort, visits: Ints) -> Floats:
        features, wanted = self.features_at(cohort, visits), np.isin(np.arange(len(cohort)), visits)
        columns = [self.member_log_odds(place, features) for place in range(len(self.graphs) - 1)]
        for model in self.serial.values():
            columns.append(np.nan_to_num(model.log_factor(model.score(cohort, wanted, threads=1)[visits])))
        return np.column_stack(columns)

    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """Log odds, at the share of cases that it was fitted to."""
        return self.card.stacking.log_odds(self.stack_inputs(cohort, visits), self.card.stack)

    def learner_views(self, inputs: Floats) -> dict[str, Floats]:
        """A learner that was fitted to several time groups has the mean of its log odds."""
        names = np.array([*(member.learner for member in self.card.members[:-1]), *self.serial])
        return {str(name): inputs[:, names == name].mean(axis=1) for name in dict.fromkeys(names)}

    def other_views(self, cohort: Cohort, visits: Ints, inputs: Floats) -> dict[str, Floats]:
        """Every kind of stack, and what they are to be compared with."""
        card = self.card
        views = {f"stack by {name}": card.stacking.log_odds(inputs, stack) for stack, name in STACK_NAMES.items()}
        if card.without_serial:
            views[WITHOUT_SERIAL] = card.without_serial.log_odds(inputs[:, : len(card.members) - 1], card.stack)
        return views | {BASELINE: self.member_log_odds(-1, self.features_at(cohort, visits))}


def load_ensemble(stored: Stored) -> EnsembleModel:
    card = stored.parse(EnsembleCard)
    graphs = [
        Graph(stored.graphs.get(f"member-{place}"), stored.source, OPERATORS, np.zeros((1, len(member.features))))
        for place, member in enumerate(card.members)
    ]
    serial: dict[str, Model] = {}
    for method, parameters in card.serial.items():
        own = {name.removeprefix(f"{method}-"): graph for name, graph in stored.graphs.items()}
        serial[method] = SERIAL[method][1](replace(stored, parameters=json.dumps(parameters).encode(), graphs=own))
    description = f"Ten classifiers judge the latest sample, and are stacked by {STACK_NAMES[card.stack]}."
    return EnsembleModel(card, description, graphs, serial)
