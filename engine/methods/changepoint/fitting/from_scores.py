"""How often a benign condition that lifts one marker lifts another.

The sampler takes each marker's benign episodes as independent. Where they are not, two markers lifted by one
illness would pass for strong evidence of cancer.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.methods.changepoint.model import load_default
from engine.methods.training import FitSettings, Fitted, Training
from engine.progress import Progress

# A small cohort holds no such coincidences, and should not conclude that there are none.
PRIOR_MEAN, PRIOR_SD = 0.3, 0.15


def spill(parameters: dict[str, Any], training: Training, settings: FitSettings, progress: Progress) -> float:
    """The chance that best tells the cases' last visits from the controls' visits."""
    model, cohort = load_default(Fitted(parameters).stored(settings)), training.cohort
    is_case = cohort.is_last & training.is_case[cohort.woman]
    used = is_case | training.is_control[cohort.woman]
    factors, is_case = model.marker_factors(cohort, used, progress)[:, used], is_case[used]
    log_odds = np.log(is_case.sum() / (~is_case).sum())
    telling = (factors > 0).sum(axis=0) > 1  # no other visit's score depends on it

    def loss(chance: float) -> float:
        scores = replace(model, spill=chance).combine(factors[:, telling]) + log_odds
        misfit = np.logaddexp(0, np.where(is_case[telling], -scores, scores)).sum()
        return float(misfit + 0.5 * ((chance - PRIOR_MEAN) / PRIOR_SD) ** 2)

    # It stops at a half, because what the discount takes from one pattern of rises is not given to another.
    return min((step / 20 for step in range(1, 11)), key=loss)
