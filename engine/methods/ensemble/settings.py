"""The ensemble's settings. They are apart from its fit, which is slow to load."""

from typing import Annotated, Literal

from pydantic import Field

from engine.core.options import Option
from engine.methods.training import FitSettings, Search

Serial = Literal["peb", "mmt", "lstm", "rnn"]


class EnsembleSettings(FitSettings):
    stack: Annotated[
        Literal["bma", "mean", "geometric", "maximum"],
        Option(
            "Ensemble: how its learners are joined.",
            caption="Stack",
            choices={"bma": "Bayesian model averaging", "geometric": "Geometric mean"},
        ),
    ] = "bma"
    time_groups: Annotated[
        Literal["joined", "two-layers", "three-layers"],
        Option(
            "Ensemble: whether each span of time to diagnosis has learners of its own.",
            caption="Time groups",
            choices={"two-layers": "Single, in two layers", "three-layers": "Single, in three layers"},
        ),
    ] = "joined"
    resampling: Annotated[
        Literal["oversample", "smote", "none"],
        Option(
            "Ensemble: of the rarer side, inside each training part.",
            caption="The rarer side",
            choices={"oversample": "Over-sampled", "smote": "Filled out by SMOTE", "none": "Left as it is"},
        ),
    ] = "oversample"
    features: Annotated[
        int | None, Field(ge=1), Option("Ensemble: for each learner.", unset="by cross-validation", caption="Features")
    ] = None
    serial: Annotated[
        list[Serial],
        Option(
            "Ensemble: which of peb, mmt, lstm and rnn add their scores to its stack.",
            metavar="A,B",
            unset="none",
            caption="Serial scores",
        ),
    ] = []
    search: Search = False
