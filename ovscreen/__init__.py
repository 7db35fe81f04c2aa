"""OvScreen from Python: DataFrames in and out, with the numbers that the commands give. See docs/python.md.

    cohort = ovscreen.read("results.xlsx")
    scores = ovscreen.score(cohort)
    study = ovscreen.evaluate(cohort, models=["starter"], design="cohort")

It loads no Qt, and leaves the settings of the process as it found them.
"""

from engine import __version__
from engine.core.errors import RefusalError
from ovscreen.process import restoring_the_process

with restoring_the_process():  # numpy and pandas add filters for warnings as they load
    from ovscreen.functions import HeldRowsWarning, evaluate, fit, load_model, read, recalibrate, score, simulate
    from ovscreen.planning import Plan, plan
    from ovscreen.results import Figure, Model, Study

__all__ = [
    "Figure",
    "HeldRowsWarning",
    "Model",
    "Plan",
    "RefusalError",
    "Study",
    "__version__",
    "evaluate",
    "fit",
    "load_model",
    "plan",
    "read",
    "recalibrate",
    "score",
    "simulate",
]
