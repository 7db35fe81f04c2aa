"""The scale that the change-point models work on: ln(result + 4), after Abrego et al. (2024)."""

import numpy as np

from engine.core.columns import Floats

LOG_OFFSET = 4.0


def to_model_scale(results: Floats, transform: str) -> Floats:
    return np.log(results + LOG_OFFSET) if transform == "log" else results


def to_result_scale(values: Floats, transform: str) -> Floats:
    return np.exp(values) - LOG_OFFSET if transform == "log" else values
