"""What a plan is asked: the strategies to compare, the women, and how the service around them behaves."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from engine.core.datafiles import Data, explained
from engine.core.formatting import names
from engine.core.options import Option, Options, not_a_fraction, not_a_small_fraction

PERCENT = Field(ge=0, le=100)
COST = Field(ge=0, le=1e9)
AGE = Field(ge=30, le=85)


def _read_panels(given: list[Any]) -> list[list[str]]:
    return [names(panel, "+") for panel in given]


class Rivals(Data):
    """Each interval is tried with each panel at each multiple, and with each single cut-off."""

    intervals: Annotated[
        list[Annotated[int, Field(ge=1, le=36)]],
        Field(min_length=1),
        Option("Months between routine tests.", metavar="A,B", caption="Intervals, months"),
    ] = [4, 6, 12]
    panels: Annotated[
        list[list[str]],
        Option(
            "The markers to measure, joined by +, as in CA125+HE4.",
            metavar="A,A+B",
            unset="CA125",
            caption="Marker panels",
            read=_read_panels,
        ),
    ] = []
    multiples: Annotated[
        list[Annotated[float, Field(ge=0.01, le=100)]],
        Field(min_length=1),
        Option(
            "Multiply the risks at which Intermediate and Elevated start. 2 recalls fewer women, and 0.5 more.",
            metavar="X,Y",
            caption="Risk cut-offs, ×",
        ),
    ] = [1, 2, 4]
    single_cutoffs: Annotated[
        list[Annotated[float, Field(ge=1, le=10_000)]],
        Option(
            "Rivals that have no model, and call a woman from this CA125.",
            metavar="X,Y",
            caption="Single cut-offs, U/mL",
        ),
    ] = [35]


class Women(Data):
    risk_group: Annotated[str, Option("Population, or a gene such as BRCA1.", metavar="G", caption="Risk group")] = (
        "population"
    )
    women: Annotated[int, Field(ge=100, le=200_000), Option("How many are simulated.", caption="Women")] = 20_000
    years: Annotated[int, Field(ge=1, le=10), Option("How long the programme runs.", caption="Years")] = 5
    youngest: Annotated[
        int | None, AGE, Option("Age at entry.", unset="50, or 35 for carriers", caption="Youngest at entry")
    ] = None
    oldest: Annotated[
        int | None, AGE, Option("Age at entry.", unset="74, or 70 for carriers", caption="Oldest at entry")
    ] = None
    seed: Annotated[int, Field(ge=0), Option("The same seed gives the same women.", caption="Seed")] = 1


class Attendance(Data):
    attendance: Annotated[
        float,
        AfterValidator(not_a_fraction),
        Field(ge=10, le=100),
        Option("Per cent of routine tests.", metavar="PERCENT", caption="Routine tests, %"),
    ] = 94
    follow_up_attendance: Annotated[
        float,
        AfterValidator(not_a_fraction),
        Field(ge=10, le=100),
        Option(
            "Per cent of repeats, scans and assessments. One that is missed is offered again four weeks later.",
            metavar="PERCENT",
            caption="Follow-up, %",
        ),
    ] = 94
    days_late: Annotated[
        int, Field(ge=0, le=90), Option("The mean, from when anything is due.", caption="Days late, on average")
    ] = 14
    leaving: Annotated[
        float,
        Field(ge=0, le=50),
        AfterValidator(not_a_small_fraction),
        Option("Per cent of women a year.", metavar="PERCENT", caption="Leave each year, %"),
    ] = 4


class Clinic(Data):
    scan_sensitivity: Annotated[
        float,
        PERCENT,
        AfterValidator(not_a_fraction),
        Option(
            "Among tumours that a scan can show. One in ten never shows.",
            metavar="PERCENT",
            caption="Scan’s sensitivity, %",
        ),
    ] = 85
    scan_specificity: Annotated[
        float,
        PERCENT,
        AfterValidator(not_a_fraction),
        Option(
            "Scans that are normal, when there is nothing to show.", metavar="PERCENT", caption="Its specificity, %"
        ),
    ] = 95
    surgery_with_cancer: Annotated[
        float,
        PERCENT,
        AfterValidator(not_a_fraction),
        Option(
            "Assessments that end in surgery, when she has a tumour that can be found.",
            metavar="PERCENT",
            caption="Surgery with cancer, %",
        ),
    ] = 90
    surgery_without_cancer: Annotated[
        float,
        PERCENT,
        AfterValidator(not_a_small_fraction),
        Option("The same, when she has none.", metavar="PERCENT", caption="Surgery without, %"),
    ] = 25
    weeks_to_surgery: Annotated[int, Field(ge=0, le=52), Option("From her assessment.", caption="Weeks to surgery")] = 6


class Costs(Data):
    """In any one currency. The defaults are round numbers, to be replaced by the service's own."""

    test_cost: Annotated[float, COST, Option("With CA125 alone.", metavar="X", caption="Blood test")] = 25
    marker_cost: Annotated[float, COST, Option("Added to a test.", metavar="X", caption="Each further marker")] = 20
    scan_cost: Annotated[float, COST, Option(metavar="X", caption="Scan")] = 150
    assessment_cost: Annotated[float, COST, Option(metavar="X", caption="Assessment")] = 500
    operation_cost: Annotated[float, COST, Option(metavar="X", caption="Operation")] = 6000


class PlanSettings(Costs, Clinic, Attendance, Women, Rivals):
    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "PlanSettings":
        """Read the options, which are given by keyword."""
        with explained("The plan", PLAN_OPTIONS.known_as()):
            return cls.model_validate(PLAN_OPTIONS.read(given))


PLAN_OPTIONS = Options.of(PlanSettings)
INPUT_GROUPS = {
    "Strategies": Options.of(Rivals),
    "Women": Options.of(Women),
    "Attendance": Options.of(Attendance),
    "Scans and surgery": Options.of(Clinic),
    "Costs, in your currency": Options.of(Costs),
}
