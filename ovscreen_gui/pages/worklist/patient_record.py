"""What has been issued, recorded and amended for one woman."""

from functools import partial

from PySide6.QtWidgets import QWidget

from engine.core.formatting import to_day, written_date
from engine.pathway.events import EVENT_WORDS
from engine.reports.issued import IssuedReport
from engine.service.reporting.documents import printed_sheet, reprint
from engine.service.reporting.patients import Patient
from engine.service.reporting.signing import trace
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, row
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import Cell, Table
from ovscreen_gui.workspace import Workspace


def _state(report: IssuedReport) -> Cell:
    if report.needs_amending:
        return Cell("To amend", "severe")
    return Cell("Replaced", "muted") if report.replaced_by else Cell("Stands", "normal")


class PatientRecord(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._reports: list[IssuedReport] = []
        self.reports, self.history = Table("Her issued reports"), Table("Her scans, reviews and amendments")
        self.reports.setSelectionMode(Table.SelectionMode.SingleSelection)
        self.reports.activated.connect(lambda: self._open(traced=False))
        actions = (
            button("Trace…", partial(self._open, traced=True)),
            button("Reprint…", partial(self._open, traced=False)),
        )
        self._issued = panel(column(row(label("Issued reports", "strong"), STRETCH, *actions), self.reports))
        self._recorded = panel(column(label("Scans, reviews and amendments", "strong"), self.history))
        self.kept_cells = Table("The other cells of her rows")
        self._kept = panel(column(label("Also in the files", "strong"), self.kept_cells))
        self.setLayout(column(self._issued, self._recorded, self._kept, spacing=10))

    def show_patient(self, patient: Patient) -> None:
        date = partial(written_date, style=patient.date_format)
        self._reports = patient.reports[::-1]
        rows = [
            [
                Cell(r.number),
                _state(r),
                Cell(date(to_day(r.signature.at))),
                Cell(r.sample),
                Cell(r.verdict),
                Cell(r.signature.who),
            ]
            for r in self._reports
        ]
        self.reports.fill_with(["Report", "", "Issued", "Sample", "Said", "Authorised by"], rows)
        self.reports.selectRow(0)
        lines = [
            *(
                (
                    event.day,
                    EVENT_WORDS[event.kind] + f"; next due {date(event.until)}" * (event.until == event.until) + ".",
                    event.note,
                )
                for event in patient.events
            ),
            *((to_day(each.at), each.summary, each.reason) for each in patient.amendments),
        ]
        lines = sorted(lines, key=lambda line: line[0])[::-1]
        self.history.fill_with(["When", "What"], [[Cell(date(day)), Cell(f"{what} {why}")] for day, what, why in lines])
        self._issued.setVisible(bool(rows))
        self._recorded.setVisible(bool(lines))
        kept = [[Cell(when), Cell(header, "muted"), Cell(text, tip=text)] for when, header, text in patient.kept_cells]
        self.kept_cells.fill_with(["Sample", "Column", "As written"], kept)
        self._kept.setVisible(bool(kept))
        self.setVisible(bool(rows or lines or kept))

    def _open(self, traced: bool) -> None:
        lab, report = self._workspace.lab, self._reports[self.reports.chosen_row()]
        batch = (
            printed_sheet(lab, f"Trace of {report.number}", partial(trace, lab, report))
            if traced
            else reprint(lab, report)
        )
        ReportPreview(self, self._workspace, batch).open()
