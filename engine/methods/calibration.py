"""Turn any score into a likelihood ratio, from women whose outcomes the score has not seen."""

import numpy as np

from engine.columns import Floats, Mask
from engine.datafiles import Data

RIDGE = 0.05  # keeps the slope finite when cases and controls do not overlap


class Calibration(Data):
    intercept: float
    slope: float

    def log_factor(self, scores: Floats) -> Floats:
        return self.intercept + self.slope * scores


def calibrate(scores: Floats, is_case: Mask) -> Calibration:
    """Logistic regression, less the log odds of being a case in this sample."""
    design = np.column_stack([np.ones(len(scores)), scores])
    penalty, log_odds = np.diag([0, RIDGE]), np.log(is_case.sum() / (~is_case).sum())
    terms = np.array([log_odds, 0.0])
    for _ in range(100):
        chance = 1 / (1 + np.exp(-np.clip(design @ terms, -30, 30)))
        curvature = design.T @ (design * (chance * (1 - chance))[:, None]) + penalty
        terms += np.clip(np.linalg.solve(curvature, design.T @ (is_case - chance) - penalty @ terms), -1, 1)
    # A higher score must never mean a lower risk.
    return (
        Calibration(intercept=terms[0] - log_odds, slope=terms[1])
        if terms[1] > 0
        else Calibration(intercept=0, slope=0)
    )
