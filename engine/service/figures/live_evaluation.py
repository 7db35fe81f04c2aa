"""The watch on the live model for any period and group, as `evaluate --lab` gives it."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.core.columns import objects
from engine.core.errors import RefusalError
from engine.core.formatting import long_date, today, written_date
from engine.core.outputs import Column, write_table
from engine.core.progress import Progress
from engine.reports.pdf import Printout, Section
from engine.reports.wording import small_print
from engine.service.figures.activity import read_activity
from engine.service.figures.watch import EVERYONE, TITLE, Watch, watch_of
from engine.service.follow_up.recall import in_group
from engine.service.lab import Lab
from engine.service.reporting.documents import printed_sheet
from engine.store.activity import markers_measured

CHART_HEIGHT = 60  # millimetres


@dataclass(frozen=True)
class LiveEvaluation:
    period: str
    watch: Watch
    markers: str  # those of the active model that the lab has measured
    caution: str

    def metrics(self) -> dict[str, Column]:
        """Give the columns of an evaluation's metrics.csv. Each group is an analysis."""
        rows = [
            ("live" if group == EVERYONE else f"group={group}", name, *measured)
            for group, each in self.watch.groups.items()
            for name, measured in each.measures.items()
            if not math.isnan(measured.value)
        ]
        analysis, metric, *figures = zip(*rows, strict=True)
        return {
            "method": objects(["live"] * len(rows)),
            "panel": objects([self.markers] * len(rows)),
            "analysis": objects(analysis),
            "metric": objects(metric),
            **dict(zip(("estimate", "lower", "upper"), np.array(figures, dtype=float), strict=True)),
        }

    def save(self, lab: Lab, folder: Path, progress: Progress) -> None:
        table = self.watch.figures
        section = Section(
            "", list(table.headers), table.written, table.about, table.charts, 1, chart_height=CHART_HEIGHT
        )
        printout = Printout(TITLE, self.period, [section], self.caution, footnote=small_print(lab.disease()))
        printed_sheet(lab, TITLE, lambda: printout).save_as(folder / "report.pdf")
        write_table(folder / "metrics.csv", self.metrics(), progress, [])


def live_evaluation(
    lab: Lab, first: float | None, last: float | None, risk_group: str, progress: Progress
) -> LiveEvaluation:
    """Evaluate the risks of the screens from the `first` day to the `last`. By default, that is all of them."""
    if first is not None and last is not None and last < first:
        raise RefusalError(f"The period would end, on {long_date(last)}, before it began, on {long_date(first)}.")
    overview = lab.overview()
    spellings = overview.worklist.risk_group[in_group(overview, risk_group)]
    done = read_activity(lab, 0 if first is None else first, today() if last is None else last, today(), progress)
    watch = watch_of(done, next(iter(spellings), risk_group) if risk_group else "")
    if not len(next(iter(watch.groups.values())).managed_as):
        raise RefusalError("The lab gave no risk at a dated routine screen in that period and group.")
    start = done.visits["day"].min() if first is None else first
    start, end, now = (written_date(day, overview.settings.date_format) for day in (start, done.last, done.today))
    period = f"The risks that the lab gave from {start} to {end}, and its cancers as recorded on {now}."
    with lab.database.reading() as connection:
        measured = markers_measured(connection, done.last)
    markers = [marker for marker in overview.scored if marker in measured]
    return LiveEvaluation(period, watch, "+".join(markers), overview.caution)


def drift_alerts(lab: Lab, progress: Progress) -> list[str]:
    """Give the alerts over all the lab's screens. A lab that records no diagnosis is not told that it has few."""
    done = read_activity(lab, 0, today(), today(), progress)
    return watch_of(done).alerts if done.cases else []
