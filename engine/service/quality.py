"""Whether the lab's results are steady, and whether they fit its active model."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Ints, Mask, is_among, known
from engine.core.formatting import counted, month_and_year, quoted
from engine.core.progress import Progress
from engine.domain.catalogue import Marker
from engine.domain.protocol import Category
from engine.domain.records import Records
from engine.domain.visits import Visits
from engine.methods.adjusted import as_fitted
from engine.quality.agreement import (
    FEWEST_SCREENS,
    AgreementCheck,
    DrawsHealthy,
    compare_marker,
    compare_rate,
    healthy_twins,
)
from engine.quality.shifts import GROUPINGS, Shift, find_shifts, is_routine, series_of
from engine.quality.summaries import Summary, summarise
from engine.reports.chart import Chart
from engine.reports.quality_charts import monthly_charts
from engine.service.lab import AS_WRITTEN, Lab
from engine.service.scoring.scorer import Scorer
from engine.store import entries_and_results, register
from engine.store.risks import stored_categories
from engine.triage.rules import RuleChoices

__all__ = ["GROUPINGS", "AgreementCheck"]

RECENT_VISITS = 2000  # the alerts read only these visits' women, so they cost the same in a lab of any size
RECENT_SCREENS = 1000
RECENT_DAYS = 120
TWINS = 3
# Reading these would take half the time, and nothing here rests on them.
UNUSED_COLUMNS = (
    *("origin", "filed_under", "name", "risk_group", "sample_id", "outcome", "diagnosis_day", "diagnosis_age"),
    *("histology", "followed_to_day", "followed_to_age", "source", "sheet"),
    *("row", "held_cell", "held_role", "flag", "reported", "raw", "column", "amended"),
)
FLAGGED, REFERRED = "Routine screens flagged", "Routine screens Elevated or Severe"
# Each rate's least category, and how many times the expected it may be. Real women include some with cancer.
RATES = {FLAGGED: (Category.INTERMEDIATE, 2.0), REFERRED: (Category.ELEVATED, 3.0)}
_ADVICE = {
    "lot": "Check the lot's controls before you authorise its reports.",
    "platform": "If the step is real, enter a conversion.",
    "site": "Check how its samples are taken and handled.",
    "month": "Check that month's calibration and controls before you authorise its reports.",
}


@dataclass(frozen=True)
class Alert:
    about: tuple[str, ...]  # the marker, grouping and group of a shift; empty for a misfit to the model
    text: str


@dataclass(frozen=True)
class Recent:
    """The women with a routine screen among the lab's latest visits, and all their earlier results."""

    scorer: Scorer
    visits: Visits
    screens: Ints  # those screens, the oldest first

    @classmethod
    def of(cls, scorer: Scorer, records: Records) -> "Recent":
        everyone = scorer.visits(records)
        rows = everyone.rows
        order = np.lexsort((records.entries.key[rows.entry], np.nan_to_num(rows.day, nan=-np.inf)))
        latest = order[rows.accepted[order]][-RECENT_VISITS:]
        screens = latest[is_routine(everyone)[latest]]
        # A woman who is here only for a repeat would bring in the high result that called for it, and no low one.
        patient_ids = set(rows.patient_id[screens])
        positions = np.cumsum(is_among(rows.patient_id, patient_ids)) - 1
        return cls(scorer, scorer.visits(records.of_women(patient_ids)), positions[screens])

    @classmethod
    def read(cls, lab: Lab) -> "Recent":
        with lab.database.reading() as connection:
            women = entries_and_results.women_of_latest_visits(connection, RECENT_VISITS)
            records = entries_and_results.read_records(connection, women, without=AS_WRITTEN)
            return cls.of(lab.scorer(connection), records)

    def shift_alerts(self) -> list[Alert]:
        visits, since = self.visits, np.fmin.reduce(self.visits.rows.day[self.screens], initial=np.inf)
        return [
            alert
            for marker in self.scorer.model.markers
            for alert in _shift_alerts(
                visits, marker, find_shifts(series_of(visits, marker)), since if since < np.inf else 0
            )
        ]


@dataclass(frozen=True)
class Agreement:
    comparisons: list[AgreementCheck]
    basis: str

    @property
    def alerts(self) -> list[Alert]:
        faults = [
            f"{each.what}: {shown(each, each.observed)} against {shown(each, each.expected)}."
            for each in self.comparisons
            if each.disagrees
        ]
        opening = "The lab's recent results do not fit the active model, so its risks may be wrong."
        return (
            [Alert((), f"{opening} {' '.join(faults)} If the assay is sound, adapt the model to this lab.")]
            if faults
            else []
        )


@dataclass(frozen=True)
class MarkerQuality:
    marker: Marker
    summaries: dict[str, Summary]  # by grouping
    shifts: dict[tuple[str, str], float]
    charts: list[Chart]


@dataclass(frozen=True)
class Quality:
    alerts: list[Alert]
    agreement: Agreement
    markers: dict[str, MarkerQuality]
    platforms: list[str]  # the oldest first
    restarted: int  # women whose baseline has restarted for want of a conversion


def shown(comparison: AgreementCheck, value: float) -> str:
    return f"{value:.1%}" if comparison.is_share else f"{value:.3g}"


def arrow(difference: float) -> str:
    return "▲" if difference > 0 else "▼"


def as_observed(comparison: AgreementCheck) -> str:
    """Write the lab's own figure, with an arrow that says which way it disagrees, if it does."""
    figure = shown(comparison, comparison.observed)
    return f"{arrow(comparison.observed - comparison.expected)} {figure}" if comparison.disagrees else figure


def as_change(size: float, marker: Marker) -> str:
    return "" if math.isnan(size) else f"{size:+z.2f}" if marker.log_scale else f"{math.expm1(size):+z.0%}"


def _shift_alerts(visits: Visits, marker: str, shifts: list[Shift], since: float = 0) -> list[Alert]:
    """For those that are still in use. Before `since`, `visits` are not a fair sample of the lab."""
    latest = np.fmax.reduce(visits.rows.day, where=visits.rows.accepted, initial=0)

    def words(shift: Shift) -> str:
        where = (
            f"in {month_and_year(shift.last_day)}"
            if shift.grouping == "month"
            else f"from {shift.grouping} {quoted(shift.group)}"
        )
        size = as_change(shift.size, visits.catalogue[marker])[1:]
        return (
            f"{marker} {where} reads {size} {'higher' if shift.size > 0 else 'lower'} than the lab's other results, "
            f"over {counted(shift.results, 'routine screen')}. {_ADVICE[shift.grouping]}"
        )

    return [
        Alert((marker, s.grouping, s.group), words(s)) for s in shifts if s.last_day >= max(latest - RECENT_DAYS, since)
    ]


def _categories(scorer: Scorer, visits: Visits, wanted: Mask, progress: Progress) -> Ints:
    assessed = scorer.assess(visits, scorer.scores(visits, wanted, progress))
    return assessed.category[wanted & assessed.complete]


def agreement(latest: Recent, progress: Progress) -> Agreement:
    """Compare the lab's results with what its active model expects. They are scored afresh for that."""
    scorer, visits = latest.scorer, latest.visits
    recent = np.isin(np.arange(len(visits)), latest.screens[-RECENT_SCREENS:])
    seen = _categories(scorer, visits, recent, progress)
    if len(seen) < FEWEST_SCREENS:
        return Agreement(
            [],
            f"It takes {FEWEST_SCREENS} routine screens to compare the lab with its model, and there are {len(seen)}.",
        )
    model, whose = as_fitted(scorer.model), f"“{scorer.model.card.name}”"
    if not isinstance(model, DrawsHealthy):
        model, whose = (
            Scorer.from_file(None, RuleChoices().rules_for).model,
            "the starter, which rests on simulated data, and scored by the active model",
        )
    assert isinstance(model, DrawsHealthy)
    twins = [healthy_twins(visits, model, seed) for seed in range(TWINS)]
    drawn = np.concatenate([_categories(scorer, twin, recent, progress) for twin in twins])
    comparisons = [
        compare_rate(what, seen >= least, drawn >= least, tolerance) for what, (least, tolerance) in RATES.items()
    ]
    for marker in (marker for marker in scorer.model.markers if marker in model.markers):
        comparisons += compare_marker(visits, twins, marker, recent)
    basis = f"The latest {len(seen):,} routine screens, beside healthy women of the same ages drawn from {whose}."
    return Agreement(comparisons, basis)


def recent_alerts(lab: Lab, progress: Progress) -> list[Alert]:
    """List the quality alerts that the lab's latest results raise."""
    recent = Recent.read(lab)
    return [*recent.shift_alerts(), *agreement(recent, progress).alerts]


def review_quality(lab: Lab, progress: Progress) -> Quality:
    """Work out all that the Quality page shows. This reads the whole lab."""
    recent = Recent.read(lab)
    scorer, fit = recent.scorer, agreement(recent, progress)
    with lab.database.reading() as connection:
        women = register.everyone(connection)
        visits = scorer.visits(entries_and_results.read_records(connection, women, progress, UNUSED_COLUMNS))
        category = stored_categories(connection, visits, progress)
    alerts = {alert.about: alert for alert in recent.shift_alerts()}
    expected, markers = {each.what: each.expected for each in fit.comparisons}, {}
    for name in visits.results:
        progress("Comparing lots", 0.8)
        if not len(series := series_of(visits, name)):
            continue
        marker, shifts = visits.catalogue[name], find_shifts(series)
        alerts |= {alert.about: alert for alert in _shift_alerts(visits, name, shifts)}
        summaries = {
            grouping: summarise(series, grouping, category >= Category.INTERMEDIATE, category >= Category.ELEVATED)
            for grouping in GROUPINGS
        }
        lines = {
            key: expected[what]
            for key, what in (("median", f"Median {name}"), ("flagged", FLAGGED))
            if what in expected
        }
        charts = monthly_charts(summaries["month"], name, marker.unit, marker.log_scale, lines)
        markers[name] = MarkerQuality(marker, summaries, {(s.grouping, s.group): s.size for s in shifts}, charts)
    restarts = np.logical_or.reduce([visits.assays[name].restarts for name in scorer.model.markers])
    from engine.service.figures.live_evaluation import drift_alerts  # the window opens without pandas and scipy

    entries = visits.records.entries
    platforms = entries.platform[np.argsort(entries.day, kind="stable")]
    return Quality(
        [*alerts.values(), *fit.alerts, *(Alert(("outcomes",), text) for text in drift_alerts(lab, progress))],
        fit,
        markers,
        list(dict.fromkeys(platforms[known(platforms)])),
        len(set(visits.rows.woman[restarts])),
    )
