"""Markers that fall in disease. A method that looks only for a rise is shown them mirrored about the healthy median."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.core.columns import Array, Floats, known
from engine.core.datafiles import ReadableTable
from engine.core.formatting import plain_number
from engine.domain.cohort import Cohort
from engine.domain.disease import bundled_catalogue
from engine.methods.baselines import earlier_count, earlier_sum, healthy_baselines, on_log_scale
from engine.methods.roc import auc
from engine.methods.training import FitSettings, Training

CLEAR_FALL = 2.0  # standard errors of the AUC below a half


def mirror(values: Floats, centre: float, transform: str) -> Floats:
    """Twice over, it gives the values back."""
    with np.errstate(divide="ignore"):
        return centre**2 / values if transform == "log" else 2 * centre - values


def mirrored(cohort: Cohort, centres: Mapping[str, float], transform: str) -> Cohort:
    def limits(marker: str) -> Array:
        own = cohort.limits[marker].copy()
        own["value"] = np.where(own["side"], mirror(own["value"], centres[marker], transform), 0)
        own["side"] *= -1
        return own

    results = {marker: mirror(cohort.results[marker], centre, transform) for marker, centre in centres.items()}
    turned = {marker: limits(marker) for marker in centres if marker in cohort.limits}
    return replace(cohort, results=cohort.results | results, limits=cohort.limits | turned)


def _falls(training: Training, settings: FitSettings, marker: str) -> bool:
    """Whether cases' last results lie clearly further below what their earlier ones predict than controls' do."""
    # With these, a fall means that the outcomes are reversed, and the fit must be seen to fail.
    if bundled_catalogue()[marker].healthy_limit is not None or not training.has_outcomes:
        return False
    cohort, values = training.cohort, on_log_scale(training.cohort.results[marker], settings.transform)
    baseline = healthy_baselines(training, settings)[marker]
    mean, sd = baseline.expectation(earlier_count(cohort, values), earlier_sum(cohort, values))
    departure = ((values - mean) / sd)[cohort.last_visits]
    used = known(departure) & (training.is_case | training.is_control)
    controls, cases = np.bincount(training.is_case[used], minlength=2)
    if not (cases and controls):
        return False
    error = np.sqrt((cases + controls + 1) / (12 * cases * controls))
    return bool(auc(departure[used], training.is_case[used]) < 0.5 - CLEAR_FALL * error)


def falling_markers(training: Training, settings: FitSettings) -> dict[str, float]:
    """Give the healthy median of each marker that is said to fall, or is seen to."""
    is_healthy = training.is_healthy[training.cohort.woman]
    return {
        marker: float(np.nanmedian(training.cohort.results[marker][is_healthy]))
        for marker in settings.markers
        if marker in settings.falling or _falls(training, settings, marker)
    }


def falling_table(centres: Mapping[str, float], transform: str) -> ReadableTable:
    def read_as(centre: float) -> str:
        number = plain_number(float(f"{centre:.4g}"))
        return f"{number}² ÷ result" if transform == "log" else f"2 × {number} − result"

    return ReadableTable(
        title="Markers that fall in disease",
        headers=["Marker", "Is read as"],
        rows=[[marker, read_as(centre)] for marker, centre in centres.items()],
        note="So a fall counts as a rise. The other tables here are on that scale.",
    )
