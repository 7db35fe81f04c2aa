"""The ensemble's settings. They are apart from its fit, which is slow to load."""

from typing import Annotated, Literal

from pydantic import Field

from engine.methods.training import FitSettings

Serial = Literal["peb", "mmt", "lstm", "rnn"]


class EnsembleSettings(FitSettings):
    stack: Literal["bma", "mean", "geometric", "maximum"] = "bma"
    time_groups: Literal["joined", "two-layers", "three-layers"] = "joined"
    features: Annotated[int, Field(ge=1)] | None = None  # for each learner; by default chosen by cross-validation
    resampling: Literal["oversample", "smote", "none"] = "oversample"  # of the rarer side, inside each training part
    serial: list[Serial] = []  # methods whose scores join the stack
    search: bool = False  # the paper's full cross-validated search
