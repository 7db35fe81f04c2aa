"""What is to be compared, and how."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from engine.core.datafiles import Data

PAPERS_SPECIFICITY = 90.0  # per cent
USUAL_SPECIFICITIES = (PAPERS_SPECIFICITY, 98.0, 99.0)
Percent = Annotated[float, Field(gt=0, lt=100)]
Design = Literal["case-control", "cohort"]


class Arm(NamedTuple):
    method: str
    markers: tuple[str, ...]
    with_age: bool = False

    @property
    def panel(self) -> str:
        return "+".join(("age",) * self.with_age + self.markers)


class EvaluationSettings(Data):
    design: Design = "case-control"  # in a cohort, cancers are as common as they really are
    methods: list[str] = Field(default=["changepoint", "lstm", "peb", "mmt", "cutoff"], min_length=1)
    panels: list[list[str]] = []  # by default the first marker alone, and all of them
    scheme: Literal["cross-validation", "split", "locked"] = "cross-validation"
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    repeats: Annotated[int, Field(ge=1, le=50)] = 2
    validation_percent: Percent = 50
    visits: Literal["routine", "all"] = "routine"
    unmatched: bool = False  # controls are taken as they come, whatever the length of their histories
    specificity: list[Annotated[float, Field(ge=50, lt=100)]] = Field(default=[], max_length=8)  # per cent
    baseline: str = ""  # METHOD or METHOD:PANEL
    subgroups: list[str] = []  # columns; by default stage, histology and site
    ages: list[Annotated[float, Field(gt=0, lt=120)]] = Field(default=[50, 60, 70], max_length=12)  # groups start here
    train_on: str = ""  # [COLUMN=]A,B: the only cases to learn from
    test_on: str = ""
    protocol: str = ""  # unless one is named, a method with categories of its own is judged by them
    referral_percent: Percent = 10
    scan_percent: Percent | None = None  # by default a tenth of those referred
    incidence: Annotated[float, Field(gt=0, lt=50_000)] | None = None  # per 100,000: what cases are weighted back to
    precision: Annotated[float, Field(ge=0.1, le=25)] = 5  # points either side, for the size of a study
    hindsight: bool = False  # the panel takes its baseline as the paper does, from the date of diagnosis
    gene_sets: str = ""  # a GMT file

    @property
    def scanned(self) -> float:
        return self.scan_percent or self.referral_percent / 10

    @property
    def is_cohort(self) -> bool:
        return self.design == "cohort"

    @property
    def specificities(self) -> list[float]:
        return sorted({*self.specificity, *USUAL_SPECIFICITIES})

    @property
    def headline(self) -> float:
        """The specificity of the findings, the paired tests and lead time."""
        return next(iter(self.specificity), PAPERS_SPECIFICITY)
