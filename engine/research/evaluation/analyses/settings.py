"""What is to be compared, and how."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from engine.core.datafiles import Data
from engine.triage.rules import DEFAULT_PROTOCOL

SPECIFICITIES = (90, 98, 99)  # per cent; the first is the papers'
Percent = Annotated[float, Field(gt=0, lt=100)]


class Arm(NamedTuple):
    method: str
    markers: tuple[str, ...]
    with_age: bool = False

    @property
    def panel(self) -> str:
        return "+".join(("age",) * self.with_age + self.markers)


class EvaluationSettings(Data):
    methods: list[str] = Field(default=["changepoint", "lstm", "peb", "mmt", "cutoff"], min_length=1)
    panels: list[list[str]] = []  # by default the first marker alone, and all of them
    design: Literal["cross-validation", "split", "locked"] = "cross-validation"
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    repeats: Annotated[int, Field(ge=1, le=50)] = 2
    validation_percent: Percent = 50
    baseline: str = ""  # METHOD or METHOD:PANEL
    subgroups: list[str] = []  # columns; by default stage, histology and site
    protocol: str = DEFAULT_PROTOCOL
    referral_percent: Percent = 10
    scan_percent: Percent | None = None  # by default a tenth of those referred
    incidence: Annotated[float, Field(gt=0, lt=50_000)] | None = None  # per 100,000, in place of the tables'
    whole_population: bool = False  # cases are at their true share, so they are not weighted back
    hindsight: bool = False  # the panel takes its baseline as the paper does, from the date of diagnosis

    @property
    def scanned(self) -> float:
        return self.scan_percent or self.referral_percent / 10
