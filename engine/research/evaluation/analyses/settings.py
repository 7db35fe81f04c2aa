"""What is to be compared, and how."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from engine.core.datafiles import Data
from engine.core.formatting import names
from engine.core.options import Option, not_a_fraction, not_a_small_fraction

PAPERS_SPECIFICITY = 90.0  # per cent
USUAL_SPECIFICITIES = (PAPERS_SPECIFICITY, 98.0, 99.0)
PERCENT = Field(gt=0, lt=100)
Design = Literal["case-control", "cohort"]
Cases = Annotated[str, Option("Only these cases, by default by histology.", metavar="[COLUMN=]A,B")]


class Arm(NamedTuple):
    method: str
    markers: tuple[str, ...]
    with_age: bool = False

    @property
    def panel(self) -> str:
        return "+".join((("age",) if self.with_age else ()) + self.markers)


def _not_a_share(incidence: float | None) -> float | None:
    if incidence is not None and incidence < 1:
        raise ValueError("it is for each 100,000 screens, so give 50 and not 0.0005")
    return incidence


def _read_methods(given: list[Any]) -> list[str]:
    return [name.lower() for name in names(given)]


def _read_panels(given: list[Any]) -> list[list[str]]:
    return [names(panel, "+") for panel in given]


class EvaluationSettings(Data):
    design: Annotated[Design, Option("cohort: everyone screened is in it, so cancers are counted.")] = "case-control"
    whole_population: Annotated[bool, Field(exclude=True), Option("The same as the design cohort.")] = False
    methods: Annotated[list[str], Field(min_length=1), Option(metavar="A,B", read=_read_methods)] = [
        "changepoint",
        "lstm",
        "peb",
        "mmt",
        "cutoff",
    ]
    panels: Annotated[
        list[list[str]], Option(metavar="A,A+B", unset="the first marker, and all", read=_read_panels)
    ] = []
    scheme: Literal["cross-validation", "split", "locked"] = "cross-validation"
    folds: Annotated[int, Field(ge=2, le=100), Option(caption="Folds")] = 5
    repeats: Annotated[int, Field(ge=1, le=50), Option(caption="Repeats")] = 2
    validation_percent: Annotated[
        float,
        PERCENT,
        AfterValidator(not_a_small_fraction),
        Option(
            "Validate once, on this share.",
            name="split",
            metavar="PERCENT",
            unset="cross-validation",
            caption="Validation, %",
        ),
    ] = 50
    visits: Annotated[
        Literal["routine", "all"],
        Option(
            "all counts repeats as screens.",
            caption="Screens",
            choices={"routine": "Routine visits", "all": "Repeats too"},
        ),
    ] = "routine"
    unmatched: Annotated[
        bool,
        Option(
            "Do not match controls on length of history.",
            caption="Controls",
            choices={"no": "Matched on history", "yes": "Not matched"},
        ),
    ] = False
    specificity: Annotated[
        list[Annotated[float, AfterValidator(not_a_fraction), Field(ge=50, lt=100)]],
        Field(max_length=8),
        Option(
            "Per cent, beside 90, 98 and 99. The first leads the report.",
            metavar="A,B",
            unset="90",
            caption="Specificity, %",
        ),
    ] = []
    baseline: Annotated[str, Option("Compare every other with this.", metavar="METHOD[:PANEL]")] = ""
    subgroups: Annotated[list[str], Option(metavar="A,B", unset="stage,histology,site")] = []
    matched_sets: Annotated[
        str,
        Option("The column that names each case's set of matched controls.", metavar="COLUMN", caption="Matched sets"),
    ] = ""
    ages: Annotated[
        list[Annotated[float, Field(gt=0, lt=120)]],
        Field(max_length=12),
        Option("Where the groups by age start.", metavar="A,B"),
    ] = [50, 60, 70]
    train_on: Cases = ""
    test_on: Cases = ""
    # Unless one is named, a method with categories of its own is judged by them.
    protocol: Annotated[str, Option(metavar="P", unset="ukctocs", read=str)] = ""
    referral_percent: Annotated[
        float,
        PERCENT,
        AfterValidator(not_a_small_fraction),
        Option("Find cut-offs that call back this share.", "referral", "PERCENT", caption="Referral rate, %"),
    ] = 10
    scan_percent: Annotated[
        float | None, PERCENT, Option(name="scans", metavar="PERCENT", unset="a tenth of those referred")
    ] = None
    precision: Annotated[
        float,
        Field(ge=0.1, le=25),
        Option("Say how many cancers this would need.", metavar="POINTS", caption="Precision, ± points"),
    ] = 5
    incidence: Annotated[
        float | None,
        Field(gt=0, lt=50_000),
        AfterValidator(_not_a_share),
        Option(
            "Per 100,000: what a case-control study is weighted back to.",
            metavar="X",
            unset="from the tables",
            caption="Cases in 100,000",
        ),
    ] = None
    hindsight: Annotated[
        bool,
        Option(
            "Panel: take the baseline as its paper does, from the date of diagnosis.",
            caption="Panel’s baseline",
            choices={"no": "Earlier samples", "yes": "As in the paper"},
        ),
    ] = False
    gene_sets: Annotated[str, Option("Ensemble: test these for enrichment.", metavar="FILE.gmt", read=str)] = ""

    @property
    def fitted_methods(self) -> list[str]:
        return [] if self.scheme == "locked" else self.methods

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
