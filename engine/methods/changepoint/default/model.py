"""The default model, between its parameters and its kernels.

The kernels are imported when they are first needed: numba is slow to load, and a lab opens without it.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engine.core.columns import Floats, Mask
from engine.core.progress import Progress, in_parallel, silent
from engine.domain.cohort import Cohort
from engine.methods.changepoint.coupling import coupled
from engine.methods.changepoint.default.parameters import DefaultParameters
from engine.methods.changepoint.model import ChangePointModel, load_earlier
from engine.methods.changepoint.scale import to_model_scale, to_result_scale
from engine.methods.contract import MarkerFit, Stored

VISITS_PER_TASK = 4000


@dataclass(frozen=True)
class DefaultModel:
    card: DefaultParameters
    description = (
        "A Bayesian change-point model weighs a rise from her own baseline, whether new or old, steep or levelling "
        "off, against her usual variation and benign episodes."
    )

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(self.card.markers)

    @cached_property
    def records(self) -> dict[str, Any]:
        """Each marker's parameters, as the kernels read them."""
        from engine.methods.changepoint.default.steps import MARKER

        return {name: np.rec.array([tuple(dict(own).values())], MARKER)[0] for name, own in self.card.markers.items()}

    def score(self, cohort: Cohort, wanted: Mask, progress: Progress = silent, threads: int | None = None) -> Floats:
        women = np.unique(cohort.woman[wanted])
        theirs, scores = cohort.take(women), np.full(len(cohort), np.nan)
        found = self.combine(self.marker_factors(theirs, progress, threads))
        scores[np.isin(cohort.woman, women)] = self._kept_up(found, theirs)
        return np.where(wanted, scores, np.nan)

    @property
    def lead(self) -> str:
        """The marker whose climbs never calm."""
        return "CA125" if "CA125" in self.markers else self.markers[0]

    def _kept_up(self, log_factors: Floats, cohort: Cohort) -> Floats:
        from engine.methods.climbing import never_calmer

        return never_calmer(log_factors, cohort, self.lead) if self.card.transform == "log" else log_factors

    def marker_factors(self, cohort: Cohort, progress: Progress = silent, threads: int | None = None) -> Floats:
        """Give ln Bayes factors, by marker and visit."""
        from engine.methods.changepoint.default.filter import log_factors

        def score_block(block: tuple[int, int]) -> Floats:
            women = cohort.women(*block)
            visits = (women.starts, np.array(women.age, float), np.array(women.premenopausal_chance, float))
            return np.array(
                [log_factors(own, *visits, self.on_its_scale(women, name)) for name, own in self.records.items()]
            )

        blocks = in_parallel(score_block, cohort.blocks(VISITS_PER_TASK), "Scoring", progress, threads)
        return np.hstack([np.empty((len(self.markers), 0)), *blocks])

    def on_its_scale(self, cohort: Cohort, marker: str) -> Floats:
        return np.array(to_model_scale(cohort.results[marker], self.card.transform), float)

    def combine(self, log_factors: Floats) -> Floats:
        return coupled(log_factors, [own.mu_I for own in self.card.markers.values()], self.card.eta_I, self.card.spill)

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        return scores

    def explain(self, woman: Cohort) -> dict[str, MarkerFit]:
        from engine.methods.changepoint.default.explain import explain_marker

        factors = dict(zip(self.markers, self.marker_factors(woman), strict=True))
        factors[self.lead] = self._kept_up(factors[self.lead], woman)
        return {
            name: explain_marker(own, woman, name, self.card.transform, float(factors[name][-1]))
            for name, own in self.records.items()
            if not np.isnan(woman.results[name]).all()
        }

    def draw_healthy(self, women: Cohort, marker: str, random: np.random.Generator) -> Floats:
        """Draw a result for each of these visits, as if every woman were healthy."""
        from engine.methods.changepoint.default.simulated import draw_values

        rises = np.zeros(len(women.starts) - 1, dtype=bool)
        values = draw_values(random, self.records[marker], women.starts, women.age, women.premenopausal_chance, rises)
        return to_result_scale(values, self.card.transform)


def load_default(stored: Stored) -> DefaultModel | ChangePointModel:
    """Load a `changepoint` model. Only those of formats 1 and 2 have a `duration`."""
    if "duration" in json.loads(stored.parameters):
        return load_earlier(stored)
    return DefaultModel(stored.parse(DefaultParameters))
