"""The lab's routine screens beside those of healthy women drawn from a model, with the same ages and visits."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.domain.visits import Visits
from engine.methods.changepoint.default.model import DefaultModel
from engine.methods.changepoint.model import ChangePointModel
from engine.quality.shifts import series_of, spread

DrawsHealthy = DefaultModel | ChangePointModel  # no other kind says what healthy results look like
FEWEST_SCREENS = 100
LEAST_Z = 4.0
LEVEL_TOLERANCE, SPREAD_TOLERANCE = 1.15, 1.35
MEDIAN_ERROR, SPREAD_ERROR = 1.25, 1.17  # their standard errors in a normal sample, times √n


@dataclass(frozen=True)
class AgreementCheck:
    what: str
    observed: float
    expected: float
    is_share: bool
    disagrees: bool


def _healthy_values(model: DrawsHealthy, marker: str, visits: Visits, random: np.random.Generator) -> Floats:
    cohort, positions = visits.cohort([marker])
    values = np.full(len(visits), np.nan)
    values[positions] = np.maximum(model.draw_healthy(cohort, marker, random), 1.0)
    return np.where(known(visits.scorable(marker)), values, np.nan)


def healthy_twins(visits: Visits, model: DrawsHealthy, seed: int) -> Visits:
    """The same visits, with the model's markers drawn afresh wherever they were measured."""
    random, results, assays = np.random.default_rng(seed), dict(visits.results), dict(visits.assays)
    for marker in (marker for marker in model.markers if marker in results):
        values = _healthy_values(model, marker, visits, random)
        results[marker] = replace(results[marker], value=values, qualifier=np.full(len(values), "", dtype=object))
        assays[marker] = replace(assays[marker], value=values)
    return replace(visits, results=results, assays=assays)


def _steps(woman: Ints, level: Floats) -> Floats:
    return np.asarray(np.diff(level)[np.diff(woman) == 0])


def compare_marker(visits: Visits, twins: list[Visits], marker: str, recent: Mask) -> list[AgreementCheck]:
    """Its median, and how much it varies within a woman."""
    own, drawn = series_of(visits, marker), [series_of(twin, marker) for twin in twins]
    now = own.level[recent[own.visit]]
    if len(now) < FEWEST_SCREENS:
        return []
    expected = np.concatenate([series.level[recent[series.visit]] for series in drawn])
    gap, error = abs(np.median(now) - np.median(expected)), MEDIAN_ERROR * spread(now) / np.sqrt(len(now))
    median, usual_median = (float(np.exp(np.median(levels))) for levels in (now, expected))
    found = [
        AgreementCheck(
            f"Median {marker}", median, usual_median, False, bool(gap > max(np.log(LEVEL_TOLERANCE), LEAST_Z * error))
        )
    ]
    steps = _steps(own.woman, own.level)
    if len(steps) >= FEWEST_SCREENS:
        usual = np.concatenate([_steps(series.woman, series.level) for series in drawn])
        seen, wanted = (spread(each) / np.sqrt(2) for each in (steps, usual))
        differs = abs(np.log(seen / wanted)) > max(
            np.log(SPREAD_TOLERANCE), LEAST_Z * SPREAD_ERROR / np.sqrt(len(steps))
        )
        found.append(AgreementCheck(f"Variation of {marker} within a woman", seen, wanted, True, bool(differs)))
    return found


def compare_rate(what: str, seen: Mask, drawn: Mask, tolerance: float) -> AgreementCheck:
    """Only too many is a fault: too few shows in the medians and the variation."""
    observed, expected = float(seen.mean()), float(drawn.mean())
    error = np.sqrt(observed / len(seen) + expected / len(drawn))
    limit = max(tolerance * expected, expected + LEAST_Z * float(error))
    return AgreementCheck(what, observed, expected, True, observed > limit)
