"""The method of mean trends (Blyuss 2018): logistic regression on a few summaries of each marker's history."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from engine.core.columns import Floats, Ints, Mask, known
from engine.core.datafiles import Data, ReadableTable
from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.baselines import healthy_baselines
from engine.methods.calibrated import CalibratedCard, CalibratedModel, fit_and_calibrate, logged
from engine.methods.contract import Stored
from engine.methods.examples import LONGEST_HISTORY, as_counts, cut_histories, longest_history, routine_interval, window
from engine.methods.logistic import regress, stepwise
from engine.methods.training import FitSettings, Fitted, Training

Index = Literal["mean derivative", "area", "variation", "centre", "last"]
INDICES: tuple[Index, ...] = ("mean derivative", "area", "variation", "centre", "last")
MOST_CONTROLS = 8000  # histories
CONTROLS_A_CASE = 4  # more would let a few benign spikes set the slopes
FIRST_SAMPLE_QUANTILES = (0.5, 0.9)


class Term(Data):
    marker: str
    index: Index
    usual: float  # in healthy women; it also stands in for a gap
    coefficient: float


class MeanTrendsCard(CalibratedCard):
    longest: Annotated[int, Field(ge=1, le=LONGEST_HISTORY)]
    shortest_interval: PositiveFloat
    intercept: float
    terms: list[Term]
    first_sample: tuple[float, float]  # the intercept and slope that put her highest standardised result on that scale

    @model_validator(mode="after")
    def _knows_its_markers(self) -> Self:
        if not {term.marker for term in self.terms} <= set(self.markers):
            raise ValueError("a term names a marker that is not listed")
        return self


def trend_indices(ages: Floats, values: Floats, shortest_interval: float) -> Floats:
    """Rows of histories, with NaN for gaps, to columns in the order of INDICES. NaN where one cannot be had.

    A derivative's weight grows as its interval shrinks, so a prompt repeat is treated as `shortest_interval` on.
    """
    order = np.argsort(known(values), axis=1, kind="stable")  # her results move to the end, and keep their order
    has_latest, count = known(values[:, -1]), known(values).sum(axis=1)
    y, t = (np.take_along_axis(each, order, axis=1) for each in (values, np.where(known(values), ages, np.nan)))
    rise, years = np.diff(y), np.maximum(np.diff(t), shortest_interval)
    since_middle = np.cumsum(years[:, ::-1], axis=1)[:, ::-1] - years / 2
    with np.errstate(all="ignore"):
        mean = np.nansum(y, axis=1) / count
        trends = [
            np.nansum(rise / years / since_middle, axis=1),
            np.nansum(rise * years / 2, axis=1) / (count - 1),
            np.sqrt(np.nansum((y - mean[:, None]) ** 2, axis=1) / (count - 1)) / np.maximum(np.abs(mean), 0.5),
        ]
        levels = [np.nansum(y * t, axis=1) / np.nansum(t, axis=1), y[:, -1]]
    indices = np.column_stack([*np.where(count > 1, trends, np.nan), *levels])
    return np.where(has_latest[:, None] & np.isfinite(indices), indices, np.nan)


def _features(cohort: Cohort, markers: list[str], visit: Ints, length: Ints, longest: int, shortest: float) -> Floats:
    """By history, marker and index."""
    ages = window(cohort, cohort.age, visit, length, longest)
    histories = (window(cohort, cohort.results[marker], visit, length, longest) for marker in markers)
    return np.stack([trend_indices(ages, values, shortest) for values in histories], axis=1)


def _has_trend(features: Floats) -> Mask:
    return np.asarray(known(features[:, :, 0]).any(axis=1))


class MeanTrendsModel(CalibratedModel[MeanTrendsCard]):
    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        card, markers = self.card, list(self.markers)
        features = _features(cohort, markers, visits, cohort.lengths[visits], card.longest, card.shortest_interval)
        scores = np.full(len(visits), card.intercept)
        for term in card.terms:
            values = features[:, markers.index(term.marker), INDICES.index(term.index)]
            scores += term.coefficient * np.nan_to_num(values - term.usual)
        highest = np.fmax.reduce([(cohort.results[m][visits] - b.mu) / b.spread for m, b in card.markers.items()])
        return np.where(_has_trend(features), scores, card.first_sample[0] + card.first_sample[1] * highest)


def load_mean_trends(stored: Stored) -> MeanTrendsModel:
    description = "The method of mean trends weighs her latest result with summaries of how her results have changed."
    return MeanTrendsModel(stored.parse(MeanTrendsCard), description)


def _learn(training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    markers, baselines = settings.markers, healthy_baselines(training, settings)
    cohort, longest = logged(training.cohort, markers, settings.transform), longest_history(training)
    shortest, examples = routine_interval(training) * 0.7, cut_histories(training, settings, longest, MOST_CONTROLS)
    features = _features(cohort, markers, examples.visit, examples.length, longest, shortest)
    parameters: dict[str, Any] = {
        "markers": {marker: baseline.model_dump() for marker, baseline in baselines.items()},
        "longest": longest,
        "shortest_interval": shortest,
        "intercept": 0,
        "terms": [],
        "first_sample": (0, 1),
    }
    serial = _has_trend(features)
    if len(set(examples.is_case[serial])) < 2:
        return Fitted(parameters | {"longest": 1})
    examples, features = examples.take(serial), features[serial].reshape(serial.sum(), -1)
    healthy = np.ma.masked_invalid(features[~examples.is_case])
    usual, spread = healthy.mean(axis=0).filled(0), np.maximum(healthy.std(axis=0).filled(1), 1e-6)
    standard, cases = np.nan_to_num((features - usual) / spread), int(training.is_case.sum())
    weight = as_counts(examples, cases, min(int(training.is_control.sum()), CONTROLS_A_CASE * cases))
    progress("Choosing the indices", 0.3)
    chosen = stepwise(standard, examples.is_case, weight)
    fit = regress(standard[:, chosen], examples.is_case, weight, ridge=0.1)
    terms = [
        Term(
            marker=markers[c // len(INDICES)],
            index=INDICES[c % len(INDICES)],
            usual=usual[c],
            coefficient=b / spread[c],
        )
        for c, b in zip(chosen, fit.terms[1:], strict=True)
    ]

    # The paper calls a first sample abnormal above the controls' 0.9 quantile. This gives it the score that does so.
    controls = examples.visit[~examples.is_case]
    highest = np.fmax.reduce([(cohort.results[m][controls] - b.mu) / b.spread for m, b in baselines.items()])
    later = fit.log_odds(standard[~examples.is_case][:, chosen])
    first, later = (np.quantile(each, FIRST_SAMPLE_QUANTILES) for each in (highest, later))
    slope = float(np.ptp(later) / max(np.ptp(first), 1e-6))
    parameters |= {
        "intercept": fit.terms[0],
        "terms": [term.model_dump() for term in terms],
        "first_sample": (later[1] - slope * first[1], slope),
    }
    rows = [
        [term.marker, term.index.capitalize(), f"{term.coefficient:.3g}", f"{np.exp(b):.3g}"]
        for term, b in zip(terms, fit.terms[1:], strict=True)
    ]
    headers = ["Marker", "Index", "Coefficient", "Odds ratio for one healthy SD"]
    return Fitted(parameters, findings=[ReadableTable(title="The indices that AIC keeps", headers=headers, rows=rows)])


def fit_mean_trends(training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    return fit_and_calibrate(_learn, load_mean_trends, training, settings, progress)
