"""The watch on the live model: the risks that the lab really gave, beside the cancers that it has recorded."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, gammaincinv

from engine.core.columns import Ints, Mask, is_among, map_distinct
from engine.core.formatting import DAYS_A_YEAR, counted, listed, long_date
from engine.domain.details import Found
from engine.domain.protocol import Category
from engine.domain.records import POPULATION, EventKind
from engine.pathway.clinic import objection_to_research
from engine.pathway.events import DEPARTURES
from engine.quality import watch
from engine.quality.watch import GivenRisks, RiskYears, Verdict
from engine.reports.axes import Notation, date_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, path_of
from engine.reports.register_wording import group_name
from engine.service.figures.activity import Activity
from engine.service.figures.hindsight import visits_as_given
from engine.service.figures.tables import Figure, Figures

TITLE, EVERYONE = "Did the risks come true", "Everyone"
MOST_POINTS = 300
_LIMITS = np.array([0.025, 0.975])
_VERDICTS = {
    Verdict.TOO_FEW_TO_TELL: f"There are too few cancers to tell whether the risks come true: it takes "
    f"{watch.FEWEST_CANCERS}, observed or expected, after screens that are a year old.",
    Verdict.NO_DRIFT: "The cancers show no drift from the risks that the lab gave.",
    Verdict.RISKS_TOO_LOW: "More cancers have come than the lab's risks allow for, so those risks are too low. Check "
    "the risk groups and the incidence, and recalibrate the model.",
    Verdict.RISKS_TOO_HIGH: "Fewer cancers are recorded than the lab's risks lead one to expect. Check that every "
    "diagnosis is recorded. If it is, those risks are too high: recalibrate the model.",
}
_GAP = (
    "The interval of observed ÷ expected leaves out 1 ({}), so those risks may be wrong. That has raised no alert, "
    f"which is built for risks that are {watch.DRIFT:g} times wrong. Among many groups and periods it can be chance: "
    "check that every diagnosis is recorded, and look again."
)
_UNTRACED = (
    "Few or no interval cancers are recorded, and real programmes miss some. Unless everyone was traced, and each "
    "cancer that came with symptoms is recorded as such, the share found is too high."
)
_HINDSIGHT = (
    "The lab had no risk for {} until her diagnosis or a year had passed, as with imported history. Such a screen "
    "counts with its risk and risk group as they stand today, which nobody was given at the time."
)
_LATE_GENES = (
    "Screens that were scored only afterwards put {} in a risk group. If a gene was found only after the diagnosis, "
    "that group's observed ÷ expected is too high and the population's is too low."
)


class Measured(NamedTuple):
    """A figure with its 95% interval, which is Jeffreys's."""

    value: float
    lower: float = math.nan
    upper: float = math.nan

    @classmethod
    def share(cls, flags: Mask) -> "Measured":
        if not len(flags):
            return cls(math.nan)
        lower, upper = betaincinv(flags.sum() + 0.5, (~flags).sum() + 0.5, _LIMITS).tolist()
        return cls(float(flags.mean()), lower if flags.any() else 0, 1 if flags.all() else upper)

    @classmethod
    def ratio(cls, observed: int, expected: float) -> "Measured":
        if not expected:
            return cls(math.nan)
        lower, upper = (gammaincinv(observed + 0.5, _LIMITS) / expected).tolist()
        return cls(observed / expected, lower if observed else 0, upper)

    def written(self, style: str) -> str:
        if math.isnan(self.value):
            return "–"
        return f"{self.value:{style}} ({format(self.lower, style).rstrip('%')} to {self.upper:{style}})"


@dataclass(frozen=True)
class GroupWatch:
    """What became of one group's screens in the period."""

    years: RiskYears
    managed_as: Ints  # at each screen
    is_found: Mask  # of each cancer

    @property
    def verdict(self) -> Verdict:
        return watch.verdict(self.years)

    @property
    def measures(self) -> dict[str, Measured]:
        complete = self.years.take(self.years.is_complete)
        observed, expected = int(complete.observed.sum()), float(complete.expected.sum())
        return {
            "screens": Measured(len(self.managed_as)),
            "recall": Measured.share(self.managed_as > Category.NORMAL),
            "scans": Measured.share(self.managed_as >= Category.ELEVATED),
            "observed": Measured(observed),
            "expected": Measured(expected),
            "observed-over-expected": Measured.ratio(observed, expected),
            "cancers": Measured(len(self.is_found)),
            "sensitivity": Measured.share(self.is_found),
            "interval-cancers": Measured(int((~self.is_found).sum())),
        }


@dataclass(frozen=True)
class Watch:
    groups: dict[str, GroupWatch]  # everyone first
    notes: list[str]  # on what was counted with hindsight, or left out

    @property
    def alerts(self) -> list[str]:
        """Name every group that drifts: the whole lab's drift may be one group's alone, or opposite to another's."""
        verdicts = {name: each.verdict for name, each in self.groups.items()}
        drifting: dict[Verdict, list[str]] = {}
        for name, verdict in verdicts.items():
            if verdict in (Verdict.RISKS_TOO_LOW, Verdict.RISKS_TOO_HIGH):
                drifting.setdefault(verdict, []).append(name)
        return [
            f"{listed(groups, len(groups))}: {_VERDICTS[verdict]}"
            if (groups := [name for name in names if name != EVERYONE])
            else _VERDICTS[verdict]
            for verdict, names in drifting.items()
        ]

    @property
    def _gaps(self) -> list[str]:
        """The alert is built for a large drift, so a smaller one can be plain in the table and raise none."""
        gaps = [
            f"{name}, {ratio.written('.2f')}"
            for name, each in self.groups.items()
            if each.verdict is Verdict.NO_DRIFT
            and ((ratio := each.measures["observed-over-expected"]).lower > 1 or ratio.upper < 1)
        ]
        return [_GAP.format("; ".join(gaps))] if gaps else []

    @property
    def findings(self) -> list[str]:
        whole = next(iter(self.groups.values()))
        untraced = [_UNTRACED] if watch.lacks_interval_cancers(whole.is_found) else []
        return [*([*self.alerts, *self._gaps] or [_VERDICTS[whole.verdict]]), *untraced, *self.notes]

    @property
    def figures(self) -> Figures:
        about = (
            "Observed and expected cancers are those of the year after one routine screen a year of each woman, once "
            "that year is over. A cancer was found if she was flagged at her last screen or since, and is an interval "
            "cancer if not, or if it was found by symptoms. Both wait until that screen is a year old. One "
            "found at risk-reducing surgery is neither. Intervals are 95%."
        )
        headers = ("Group", "Screens", "Recalled", "Observed", "Expected", "Observed ÷ expected", "Found", "Interval")
        rows = [_row(name, each.measures) for name, each in self.groups.items()]
        charts = _charts(next(iter(self.groups.values())).years)
        return Figures(TITLE, " ".join([*self.findings, about]), headers, rows, charts)


def _row(name: str, measures: dict[str, Measured]) -> tuple[Figure, ...]:
    return (
        name,
        int(measures["screens"].value),
        measures["recall"].written(".1%"),
        int(measures["observed"].value),
        round(measures["expected"].value, 1),
        measures["observed-over-expected"].written(".2f"),
        measures["sensitivity"].written(".0%"),
        int(measures["interval-cancers"].value),
    )


def _charts(years: RiskYears) -> list[Chart]:
    years = years.take(years.is_complete)
    if len(np.unique(years.time)) < 2:
        return []
    shown = np.unique(np.linspace(0, len(years) - 1, MOST_POINTS).astype(int))
    days = years.time[shown] * DAYS_A_YEAR
    sums = {
        "Expected": ("muted", years.expected.cumsum()),
        "Observed": ("accent", years.observed.cumsum().astype(float)),
    }
    return [
        Chart(
            "Cancers so far",
            date_axis(days[0], days[-1], f"By the date of the screen, up to {long_date(days[-1])}"),
            number_axis(0, 1.1 * max(1, *(total[-1] for _, total in sums.values())), Notation.WHOLE),
            key=[KeyEntry("■", tone, name) for name, (tone, _) in sums.items()],
            lines=[Line(path_of(days, total[shown]), tone, heavy=True) for tone, total in sums.values()],
        )
    ]


def _day_she_left(lab: Activity, her: str) -> float:
    """An operation does not count, as its histology says whether she had a cancer."""
    ends = (event.day for event in lab.events.get(her, ()) if event.kind in (*DEPARTURES, EventKind.DEATH))
    return max(ends, default=math.inf) if her in lab.stopped else math.inf


def watch_of(lab: Activity, risk_group: str = "") -> Watch:
    """Watch the period's screens, for everyone and each risk group, or for that one alone."""
    objecting = {her for her, events in lab.events.items() if objection_to_research(events)}
    undated = set(lab.cancers["her"][lab.cancers["day"].isna()])
    visits = visits_as_given(lab)[~is_among(lab.visits["her"].to_numpy(), objecting | undated)]
    ids, diagnosed = visits["her"].to_numpy(), dict(zip(lab.cancers["her"], lab.cancers["day"], strict=True))
    may_be_a_screen = visits["complete"].to_numpy(bool) & ~visits["is_symptomatic"].to_numpy(bool)
    given = GivenRisks(
        woman=pd.factorize(ids)[0],
        time=visits["day"].to_numpy(float) / DAYS_A_YEAR,
        risk=np.where(may_be_a_screen, visits["risk"].to_numpy(float), np.nan),
        managed_as=visits["managed_as"].to_numpy(np.int64),
        diagnosed=map_distinct(ids, lambda her: diagnosed.get(her, math.inf), float) / DAYS_A_YEAR,
        left=map_distinct(ids, lambda her: _day_she_left(lab, her), float) / DAYS_A_YEAR,
    )
    in_period, groups = lab.within(visits["day"]), visits["risk_group"].to_numpy()
    names = [risk_group] if risk_group else sorted(set(groups[in_period]))
    chosen = {group_name(name): in_period & (groups == name) for name in names if risk_group or len(names) > 1}
    at_surgery = is_among(ids, set(lab.cancers["her"][lab.cancers["found"] == Found.SURGERY]))
    by_symptoms = is_among(ids, set(lab.cancers["her"][lab.cancers["found"] == Found.SYMPTOMS]))

    now = lab.today / DAYS_A_YEAR

    def watched(among: Mask) -> GroupWatch:
        years = watch.risk_years(given, among, now)
        is_found = watch.found_by_screening(given, among & ~at_surgery, by_symptoms, now)
        return GroupWatch(years, given.managed_as[given.is_screen & among], is_found)

    is_late = given.is_screen & in_period & visits["is_hindsight"].to_numpy(bool)
    late = int((is_late & (groups == risk_group)).sum() if risk_group else is_late.sum())
    # The population lacks the cancers that a late gene took from it, so its own watch is told of them too.
    is_moved = is_late & given.has_cancer & (groups != POPULATION)
    moved = len(set(ids[is_moved if risk_group in ("", POPULATION) else is_moved & (groups == risk_group)]))
    hindsight = {
        _HINDSIGHT.format(counted(late, "screen", "screens")): late,
        _LATE_GENES.format(counted(moved, "cancer", "cancers")): moved,
    }
    left_out = {
        counted(len(undated), "case with no date of diagnosis", "cases with no date of diagnosis"): undated,
        counted(len(objecting), "woman who objects to research", "women who object to research"): objecting,
        counted(lab.undated, "sample with no date", "samples with no date"): lab.undated,
    }
    return Watch(
        {name: watched(among) for name, among in (chosen if risk_group else {EVERYONE: in_period} | chosen).items()},
        [words for words, any_are in hindsight.items() if any_are]
        + [f"Left out: {words}." for words, any_are in left_out.items() if any_are],
    )
