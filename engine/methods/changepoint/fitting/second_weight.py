"""How much a second rising marker adds.

The sampler takes each marker's benign episodes as independent. Where they are not, two markers lifted by one
illness would pass for strong evidence of cancer.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from engine.methods.changepoint.model import load_default
from engine.methods.training import FitSettings, Training
from engine.progress import Progress

# A small cohort holds no such coincidences, and should not conclude that there are none.
PRIOR_MEAN, PRIOR_SD = 0.3, 0.25


def second_weight(parameters: dict[str, Any], training: Training, settings: FitSettings, progress: Progress) -> float:
    """The weight that best tells the cases' last visits from the controls' visits."""
    card = {"method": "changepoint", "transform": settings.transform}
    model, cohort = load_default(json.dumps(parameters | card).encode(), "The fit"), training.cohort
    is_case = np.isin(np.arange(len(cohort)), cohort.starts[1:][training.is_case] - 1)
    used = is_case | np.repeat(training.is_control, np.diff(cohort.starts))
    factors, is_case = model.marker_factors(cohort, used, progress)[:, used], is_case[used]
    log_odds = np.log(is_case.sum() / (~is_case).sum())
    telling = (factors > 0).sum(axis=0) > 1  # no other visit's score depends on the weight

    def loss(weight: float) -> float:
        scores = replace(model, second_weight=weight).combine(factors[:, telling]) + log_odds
        misfit = np.logaddexp(0, np.where(is_case[telling], -scores, scores)).sum()
        return float(misfit + 0.5 * ((weight - PRIOR_MEAN) / PRIOR_SD) ** 2)

    return min((step / 20 for step in range(21)), key=loss)
