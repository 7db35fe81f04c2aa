"""For methods whose score is not itself a likelihood ratio: scoring in blocks, and calibration out of fold."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from pydantic import Field

from engine.core.columns import Floats, Ints, Mask, known
from engine.core.progress import Progress, in_parallel, side_by_side, silent
from engine.domain.cohort import SHORTEST_ROUTINE_GAP, Cohort
from engine.methods.baselines import Baseline, on_log_scale
from engine.methods.calibration import NO_SHIFTS, PREVALENCE, USUAL_REPEAT_SHIFTS, Calibration, calibrate, shrunk_shifts
from engine.methods.contract import Card, MarkerFit, Model, Stored
from engine.methods.examples import PROMPT, examples_for_a_risk, routine_interval
from engine.methods.training import FitSettings, Fitted, Training

VISITS_PER_TASK = 8000
FOLDS = 5
BAND_SDS = 1.96


class CalibratedCard(Card):
    markers: dict[str, Baseline] = Field(min_length=1)
    calibration: Calibration | None = None  # none if it was fitted without cases


Parameters = TypeVar("Parameters", bound=CalibratedCard)
Settings = TypeVar("Settings", bound=FitSettings)


@dataclass(frozen=True)
class CalibratedModel(ABC, Generic[Parameters]):
    card: Parameters
    description: str

    @abstractmethod
    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """`cohort` has its results on the model's own scale."""

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(self.card.markers)

    def is_logged(self, marker: str) -> bool:
        return self.card.transform == "log"

    def scaled(self, marker: str, results: Floats) -> Floats:
        return on_log_scale(results, self.card.transform)

    def on_own_scale(self, cohort: Cohort) -> Cohort:
        return replace(cohort, results=cohort.results | {m: self.scaled(m, cohort.results[m]) for m in self.markers})

    def score(self, cohort: Cohort, wanted: Mask, progress: Progress = silent, threads: int | None = None) -> Floats:
        def score_block(block: tuple[int, int]) -> Floats:
            visits = np.flatnonzero(wanted[cohort.starts[block[0]] : cohort.starts[block[1]]])
            women = self.on_own_scale(cohort.women(*block))
            return self.scores_at(women, visits) if len(visits) else np.empty(0)

        scores = np.full(len(cohort), np.nan)
        blocks = in_parallel(score_block, cohort.blocks(VISITS_PER_TASK), "Scoring", progress, threads)
        scores[wanted] = np.concatenate([np.empty(0), *blocks])
        return scores

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        calibration = self.card.calibration
        return calibration.log_factor(scores, intervals) if calibration else np.full(len(scores), np.nan)

    def explain(self, woman: Cohort) -> dict[str, MarkerFit]:
        """These methods fit no rise. The band is the range that her results before the latest would predict."""
        fits = {}
        for marker, baseline in self.card.markers.items():
            values = self.scaled(marker, woman.results[marker])
            if len(values := values[known(values)]):
                earlier = np.full(len(woman), len(values) - 1.0), np.full(len(woman), values[:-1].sum())
                mean, sd = baseline.expectation(*earlier)
                curves = (mean + side * BAND_SDS * sd for side in (0, -1, 1))
                centre, low, high = (np.exp(curve) if self.is_logged(marker) else curve for curve in curves)
                surprise = float((values[-1] - mean[-1]) / sd[-1])
                fits[marker] = MarkerFit(surprise - 1, centre, low, high, len(values) > 1, None)
        return fits


def logged(cohort: Cohort, markers: list[str], transform: str) -> Cohort:
    return replace(cohort, results=cohort.results | {m: on_log_scale(cohort.results[m], transform) for m in markers})


def fit_and_calibrate(
    learn: Callable[[Training, Settings, Progress], Fitted],
    load: Callable[[Stored], Model],
    training: Training,
    settings: Settings,
    progress: Progress,
    sees_repeats: bool = False,
) -> Fitted:
    """Learn from everyone, and calibrate on each woman's scores from a model that was learned without her."""
    if not training.has_outcomes:
        return learn(training, settings, progress)
    return with_calibration(*fit_in_folds(learn, load, training, settings, progress), training, settings, sees_repeats)


def fit_in_folds(
    learn: Callable[[Training, Settings, Progress], Fitted],
    load: Callable[[Stored], Model],
    training: Training,
    settings: Settings,
    progress: Progress,
) -> tuple[Fitted, Floats]:
    """Give the fit to everyone, and each visit's score from a model that was learned without her."""
    used = training.is_case | training.is_control
    fold = np.where(used, training.folds(FOLDS, [settings.seed]), -1)
    held_out = np.full(len(training.cohort), np.nan)

    def learn_without(number: int, progress: Progress) -> Fitted:
        fitted = learn(
            replace(training.take(used & (fold != number)), examine=training.examine and number == FOLDS),
            settings,
            progress,
        )
        wanted = (fold == number)[training.cohort.woman]
        held_out[wanted] = load(fitted.stored(settings)).score(training.cohort, wanted, threads=1)[wanted]
        return fitted

    return side_by_side(learn_without, range(FOLDS, -1, -1), "Fitting and calibrating", progress)[0], held_out


def with_calibration(
    fitted: Fitted, held_out: Floats, training: Training, settings: FitSettings, sees_repeats: bool = False
) -> Fitted:
    """Calibrate on routine visits, and shift that for repeats and first visits as far as the cohort has evidence."""
    examples = examples_for_a_risk(training, settings)
    if examples is None:
        return replace(fitted, held_out=held_out)
    scores = held_out[examples.visit]
    routine = calibrate(scores[examples.is_routine], examples.take(examples.is_routine))
    log_factors, is_first = routine.at(scores), examples.length == 1
    shifts = shrunk_shifts(
        log_factors, examples, ~examples.is_routine, NO_SHIFTS if sees_repeats else USUAL_REPEAT_SHIFTS
    )
    within = min(PROMPT * routine_interval(training), SHORTEST_ROUTINE_GAP)
    calibration = routine.model_dump() | {"repeats": routine.shifted(shifts).model_dump() | {"within_years": within}}
    if not is_first.all():
        calibration["first_visits"] = routine.shifted(
            shrunk_shifts(log_factors, examples, is_first) + PREVALENCE
        ).model_dump()
    learned = {"calibration": calibration, "postmenopausal_only": not training.cohort.premenopausal.any()}
    return replace(fitted, parameters=fitted.parameters | learned, held_out=held_out)
