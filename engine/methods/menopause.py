"""Before the menopause some markers vary more, and run higher.

A method that saw no such women would take that for disease, so it is shown their results drawn in to the later scale.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.core.columns import Floats, Mask
from engine.domain.cohort import Cohort
from engine.domain.disease import MenopauseShift
from engine.methods.baselines import Baseline
from engine.methods.contract import Allowance
from engine.methods.training import FitSettings, Training


def _shifts(settings: FitSettings) -> Mapping[str, MenopauseShift]:
    return settings.settled_disease.before_menopause if settings.transform == "log" else {}


def allowances(training: Training, settings: FitSettings) -> dict[str, dict[str, float]]:
    cohort, is_healthy = training.cohort, training.is_healthy[training.cohort.woman]
    return {
        marker: {"median": float(np.nanmedian(cohort.results[marker][is_healthy])), **shift.model_dump()}
        for marker, shift in _shifts(settings).items()
        if marker in settings.markers
    }


def usual_before(after: Mapping[str, Baseline], settings: FitSettings) -> dict[str, Baseline]:
    """Give the same allowance as baselines, for a method that takes the menopause as a probability."""
    return {
        marker: Baseline(
            mu=own.mu + np.log(shift.level), sigma2=own.sigma2 * shift.spread**2, tau2=own.tau2 * shift.spread**2
        )
        for marker, shift in _shifts(settings).items()
        if (own := after.get(marker))
    }


def drawn_in(cohort: Cohort, allowed: Mapping[str, Allowance]) -> Cohort:
    before, results = cohort.premenopausal, dict(cohort.results)
    for marker, own in allowed.items() if before.any() else ():
        results[marker] = results[marker].copy()
        results[marker][before] = own.median * (results[marker][before] / own.median / own.level).clip(0) ** (
            1 / own.spread
        )
    return replace(cohort, results=results)


def let_out(values: Floats, premenopausal: Mask, own: Allowance) -> Floats:
    """The reverse, for a baseline or a limit at each of her visits."""
    return np.where(premenopausal, own.median * own.level * (values.clip(0) / own.median) ** own.spread, values)
