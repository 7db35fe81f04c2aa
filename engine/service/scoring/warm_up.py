"""Have the kernels that score and chart a woman ready before they are needed."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module

import numpy as np

from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.changepoint import default
from engine.methods.compiled import watching_compilation
from engine.methods.contract import Model
from engine.service.scoring.score_table import file_scorer
from engine.service.scoring.scorer import SECOND_OPINION

STAGE = "Preparing the calculations, on this first launch only"


def _rising_woman(markers: Sequence[str]) -> Cohort:
    ages, rising = np.array([60.0, 61, 62, 63, 64]), np.array([12.0, 13, 12, 25, 90])
    return Cohort(np.array([0, len(ages)]), ages, np.zeros(len(ages), bool), dict.fromkeys(markers, rising))


def load_kernels(model: Model) -> None:
    """Score one woman, and load what checks a large file's rows, so that the next does not wait."""
    woman = _rising_woman(model.markers)
    model.score(woman, woman.is_last)
    import_module("pandas")


def warm_up(progress: Progress) -> None:
    """Score and explain one woman, so that the kernels are ready. Progress is reported only if they must compile."""
    with watching_compilation(default.__name__, partial(progress, STAGE)):
        load_kernels(model := file_scorer().model)
        model.explain(_rising_woman(model.markers))
    file_scorer(SECOND_OPINION)  # loading onnxruntime holds the GIL, which would stall the window in an import
