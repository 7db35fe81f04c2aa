"""The service report for a period, as tables, a PDF or a workbook."""

from dataclasses import dataclass
from pathlib import Path

from engine.core.columns import objects
from engine.core.errors import RefusalError
from engine.core.formatting import long_date, today, written_date
from engine.core.outputs import replacing, write_workbook
from engine.core.progress import Progress
from engine.reports.pdf import Printout, Section
from engine.reports.wording import small_print
from engine.service.figures import follow_up, laboratory
from engine.service.figures.activity import read_activity
from engine.service.figures.surveillance import surveillance
from engine.service.figures.tables import Figures
from engine.service.figures.watch import watch_of
from engine.service.lab import Lab, Overview
from engine.service.reporting.documents import Batch, printed_sheet

TITLE = "Service report"
CHART_HEIGHT = 32  # millimetres
_IN_A_WORKBOOK = {"Requests still open": "Calls still open", "Request": "Call"}  # the names that scripts read


@dataclass(frozen=True)
class ServiceReport:
    period: str
    tables: list[Figures]
    caution: str

    def printed(self, lab: Lab) -> Batch:
        sections = [
            Section(t.title, list(t.headers), t.written, t.about, t.charts, t.figures_from, chart_height=CHART_HEIGHT)
            for t in self.tables
        ]
        return printed_sheet(
            lab,
            TITLE,
            lambda: Printout(TITLE, self.period, sections, self.caution, footnote=small_print(lab.disease())),
        )

    def save(self, lab: Lab, path: Path, progress: Progress) -> None:
        if path.suffix.lower() == ".pdf":
            self.printed(lab).save_as(path)
            return
        check_report_path(path)
        tables = lab.disease().people.reworded_throughout(self.tables)
        sheets = {
            _IN_A_WORKBOOK.get(table.title, table.title): {
                _IN_A_WORKBOOK.get(header, header): objects(row[place] for row in table.rows)
                for place, header in enumerate(table.headers)
            }
            for table in sorted(tables, key=lambda table: bool(table.charts))
        }
        about = [
            TITLE,
            self.period,
            self.caution,
            small_print(lab.disease()),
            *(f"{table.title}: {table.about}" for table in tables if table.about),
        ]
        with lab.exporting(f"{TITLE} to {path}"), replacing(path) as temporary:
            write_workbook(temporary, sheets, progress, list(filter(None, about)))


def check_report_path(path: Path) -> None:
    if path.suffix.lower() not in (".pdf", ".xlsx"):
        raise RefusalError(f"{path.name} does not say what to write.", "End the name with .pdf or .xlsx.")


def service_report(lab: Lab, overview: Overview, first: float, last: float, progress: Progress) -> ServiceReport:
    """Count what the service did from the `first` day to the `last`, both included."""
    if last < first:
        raise RefusalError(f"The period would end, on {long_date(last)}, before it began, on {long_date(first)}.")
    done = read_activity(lab, first, last, today(), progress)
    progress("Counting", 0.9)
    tables = [
        *surveillance(done),
        *(
            count(done)
            for count in (laboratory.workload, laboratory.turnaround, laboratory.rejections, laboratory.categories)
        ),
        *(count(done) for count in (follow_up.attendance, follow_up.waits_for_scans, follow_up.open_calls)),
        *follow_up.cancers(done),
        watch_of(done).figures,
    ]
    start, end, now = (written_date(day, overview.settings.date_format) for day in (first, last, done.today))
    return ServiceReport(f"From {start} to {end}, as the records stood on {now}.", tables, overview.caution)
