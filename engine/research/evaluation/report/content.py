"""What an evaluation's report is made from, and what it is made of."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist

from engine.core.datafiles import ReadableTable
from engine.core.formatting import counted, shortened
from engine.methods.training import FitSettings
from engine.reports.chart import Chart
from engine.research.evaluation.analyses.adjusted import covers_most_cases, within
from engine.research.evaluation.analyses.estimates import Estimate, Z
from engine.research.evaluation.analyses.matching import HEADLINE
from engine.research.evaluation.analyses.programme import uses_own_categories
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import Arm, EvaluationSettings

MOST_MARKERS_NAMED = 4
SERIES = [f"series{number}" for number in range(1, 9)]


@dataclass(frozen=True)
class Evaluation:
    source: str
    sample: Participants
    fit: FitSettings
    results: list[Result]
    coefficients: dict[Arm, list[ReadableTable]]  # of the methods whose papers tabulate them
    units: dict[str, str]
    flow: list[tuple[str, str]]  # from the rows read to the women analysed
    left_out: list[str]  # arms and analyses, with the reason
    provenance: list[tuple[str, str]]
    not_a_validation: list[str]
    confounders: list[str]  # those of site, lot and platform in which cases differ from controls
    unread_batches: list[str]  # a warning, if they differ in a column that may be one of those
    simulation: str  # what is simulated, if anything is
    model_names: dict[Arm, str]  # of the locked models

    @property
    def settings(self) -> EvaluationSettings:
        return self.sample.settings

    @property
    def is_simulated(self) -> bool:
        return bool(self.simulation)

    @property
    def caution(self) -> str:
        """For every page and figure."""
        seen = "This is not a validation: a model was fitted to people in this cohort." if self.not_a_validation else ""
        return f"{seen} {self.simulation}".strip()

    @property
    def population(self) -> str:
        """What predictive values, workload and net benefit rest on."""
        if self.sample.overstates_incidence:
            return ""
        if self.settings.is_cohort:
            return "Cancers are counted as they came in this cohort."
        if math.isnan(incidence := self.sample.assumed_incidence):
            return ""
        return f"Cases are weighted back to {round(1e5 * incidence, 1):,g} in 100,000 screens, by assumption."

    @property
    def horizon(self) -> str:
        """Say which cancers the headline is of, as in "cancers diagnosed within a year"."""
        months = self.sample.horizon_months
        return "at any time" if not months else "within a year" if months == 12 else f"within {months:g} months"

    @property
    def protocol_in_words(self) -> str:
        """Say what sets the categories of the best method that has any."""
        best = self.screener
        if best and any(uses_own_categories(self.sample, trial.model) for trial in best.outcome.trials):
            return "its own categories"
        return self.sample.protocols_in_words

    @property
    def has_panels(self) -> bool:
        return len({result.arm.panel for result in self.results}) > 1

    @property
    def leader(self) -> Result:
        return max(self.results, key=lambda result: finite(result[HEADLINE, "auc"].value))

    @property
    def screener(self) -> Result | None:
        """The best of those that give categories."""
        able = [result for result in self.results if result.programme]
        return max(able, key=lambda result: finite(result[HEADLINE, "auc"].value), default=None)

    def is_above(self, estimate: Estimate, null: float) -> bool:
        """Clearly so, even if it is the best of all the arms: by Bonferroni's correction."""
        reach = NormalDist().inv_cdf(1 - 0.025 / len(self.results)) / Z
        return estimate.value - reach * (estimate.value - estimate.lower) > null

    def can_test(self, result: Result) -> bool:
        return not self.confounders or covers_most_cases(self.sample, result.metrics, self.confounders)

    def beats_chance(self, result: Result) -> bool:
        if self.confounders:
            return self.can_test(result) and self.is_above(result[within(self.confounders), "auc"], 0.5)
        return self.is_above(result[HEADLINE, "auc"], 0.5) or self.is_above(result["by-screen", "auc"], 0.5)

    @property
    def usable(self) -> Result | None:
        """The best of those that give categories, if a lab could go on to use it."""
        best, settings = self.screener, self.settings
        return best if best and self.beats_chance(best) and not (settings.train_on or settings.hindsight) else None

    @property
    def adoptable(self) -> Result | None:
        """The one whose cut-offs are offered as a protocol."""
        best = self.usable
        return best if best and ("cut-offs", "intermediate-one-in") in best.metrics else None

    @property
    def counted_by_screen(self) -> str:
        """For the tables in which a cancer counts once for each screen in the year before it."""
        screens = best.programme.screens if (best := self.screener) and best.programme else None
        if not screens or screens.cancers == screens.occurs.sum():
            return ""
        return (
            f" A cancer counts once for each screen in the year before it: {screens.occurs.sum():,} screens came "
            f"before {counted(screens.cancers, 'cancer')}."
        )

    @property
    def is_serial(self) -> bool:
        return len(self.sample.cohort) > len(self.sample.patient_id)

    @property
    def people(self) -> tuple[str, str]:
        return self.sample.disease.people.one, self.sample.disease.people.several

    def said(self, text: str) -> str:
        """Give one of OvScreen's sentences as it is said of this cohort's people."""
        return self.sample.disease.people.reworded(text)

    def name(self, arm: Arm) -> str:
        """As short as still tells the arms apart."""
        if arm in self.model_names:
            return self.model_names[arm]
        return f"{arm.method} on {panel_name(arm)}" if self.has_panels else arm.method

    def rows(self, of: Callable[[Result], list[list[str]]]) -> list[list[str]]:
        """Each arm's rows, with its name before the first. With several panels, a method's name is a row of its own."""
        has_panels, rows, method = self.has_panels and not self.model_names, [], ""
        for result in self.results:
            for place, row in enumerate(row for row in of(result) if any(row)):
                if has_panels and method != result.arm.method:
                    rows.append([method := result.arm.method, *[""] * len(row)])
                rows.append(["" if place else panel_name(result.arm) if has_panels else self.name(result.arm), *row])
        return rows

    def table(self, title: str, columns: dict[str, Callable[[Result], str]], note: str = "") -> list[ReadableTable]:
        """A row for each arm. Empty rows and columns are dropped, and so is an empty table."""
        columns = {header: of for header, of in columns.items() if any(map(of, self.results))}
        rows = self.rows(lambda result: [[of(result) for of in columns.values()]])
        return [ReadableTable(title=title, headers=["Method", *columns], rows=rows, note=note)] if rows else []


@dataclass(frozen=True)
class Figure:
    name: str  # for its files
    caption: str
    charts: list[Chart]  # side by side
    height: float = 52  # mm


@dataclass(frozen=True)
class Part:
    title: str
    text: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    tables: list[ReadableTable] = field(default_factory=list)
    has_tables_first: bool = False
    answer: str = ""  # the paragraph of its text that stands out


def finite(value: float) -> float:
    return -math.inf if math.isnan(value) else value


def tally(count: float) -> str:
    """A count, which may be a mean over repeats."""
    return f"{count:,.1f}".removesuffix(".0")


def panel_name(arm: Arm) -> str:
    return (
        shortened(arm.panel, 44)
        if len(arm.markers) <= MOST_MARKERS_NAMED
        else f"{len(arm.markers)} markers" + (" and age" if arm.with_age else "")
    )


def figure(estimate: Estimate, style: str = ".3f", interval: bool = True) -> str:
    """Such as "0.91 (0.88 to 0.94)". A percentage's sign is written once."""
    if math.isnan(estimate.value):
        return ""
    value, lower, upper = (format(each, f"z{style}").replace("-", "−") for each in estimate)
    return (
        f"{value} ({lower.rstrip('%')} to {upper.rstrip('%')})"
        if interval and not math.isnan(estimate.lower)
        else value
    )


def cell(analysis: str, metric: str, style: str = ".3f", interval: bool = True) -> Callable[[Result], str]:
    return lambda result: figure(result[analysis, metric], style, interval)
