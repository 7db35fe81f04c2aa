"""Have the kernels that score and chart a woman ready before they are needed."""

from functools import partial

import numpy as np

from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.changepoint import scoring
from engine.methods.compiled import watching_compilation
from engine.service.scoring.score_table import file_scorer
from engine.service.scoring.scorer import SECOND_OPINION

STAGE = "Preparing the calculations, on this first launch only"


def load_second_opinion() -> None:
    """Load onnxruntime early. That holds the GIL, which would stall the window in the first import."""
    file_scorer(SECOND_OPINION)


def warm_up(progress: Progress) -> None:
    """Score and explain one woman, so that the kernels are ready. Progress is reported only if they must compile."""
    rising = np.array([12.0, 13, 12, 25, 90])
    with watching_compilation(scoring.__name__, partial(progress, STAGE)):
        model = file_scorer().model
        ages = np.array([60.0, 61, 62, 63, 64])
        woman = Cohort(np.array([0, len(ages)]), ages, np.zeros(len(ages), bool), dict.fromkeys(model.markers, rising))
        model.score(woman, np.ones(len(ages), bool))
        model.explain(woman)
