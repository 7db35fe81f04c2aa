"""How often a benign condition that lifts one marker lifts another.

The sampler takes each marker's episodes as independent. Where they are not, two markers lifted by one illness would
pass for strong evidence of cancer. So this is learned afterwards, from the fitted model's scores.
"""

import numpy as np

from engine.core.progress import Progress
from engine.methods.changepoint.coupling import coupled
from engine.methods.changepoint.default.model import DefaultModel
from engine.methods.training import Training

# A small cohort holds no coincidences of two markers, and should not conclude that there are none.
SPILL_MEAN, SPILL_SD = 0.3, 0.15
# They stop at a half, because what the discount takes from one pattern of rises is not given to another.
SPILLS = [step / 20 for step in range(1, 11)]


def best_spill(model: DefaultModel, training: Training, progress: Progress) -> float:
    """Find the chance that best tells the cases' last visits from the controls' visits."""
    cohort = training.cohort
    is_case = cohort.is_last & training.is_case[cohort.woman]
    used = is_case | training.is_control[cohort.woman]
    factors, is_case = model.marker_factors(cohort, progress)[:, used], is_case[used]
    log_odds = np.log(is_case.sum() / (~is_case).sum())
    telling = (factors > 0).sum(axis=0) > 1  # no other visit's score depends on it
    rising = [own.mu_I for own in model.card.markers.values()]

    def loss(chance: float) -> float:
        scores = coupled(factors[:, telling], rising, model.card.eta_I, chance) + log_odds
        misfit = np.logaddexp(0, np.where(is_case[telling], -scores, scores)).sum()
        return float(misfit + 0.5 * ((chance - SPILL_MEAN) / SPILL_SD) ** 2)

    return min(SPILLS, key=loss)
