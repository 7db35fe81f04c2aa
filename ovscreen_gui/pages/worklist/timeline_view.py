"""Her results, scans, calls, reports, letters and notes, the latest first."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton

from engine.reports.timeline import TimelineLine
from engine.service.letters.sending import reprint_letter
from engine.service.reporting.documents import Batch, printed_sheet, reprint
from engine.service.reporting.patients import Patient
from engine.service.reporting.signing import trace
from ovscreen_gui.widgets.builders import STRETCH, button, clear, column, label, row
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace

LINES_AT_A_TIME = 14  # each is several widgets, and many at once would stall the window


class TimelineView(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.lines: list[TimelineLine] = []
        self._drawn = 0
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(10)
        self._grid.setVerticalSpacing(9)
        self._grid.setColumnStretch(1, 1)
        self.more_button = button("Show earlier", self._draw_more)
        self.setProperty("kind", "card")
        self.setLayout(column(label("Timeline", "strong"), self._grid, row(self.more_button, STRETCH), margin=12))

    def show_patient(self, patient: Patient) -> None:
        self._patient, self.lines, self._drawn = patient, patient.timeline(), 0
        clear(self._grid)
        self._draw_more()

    def _draw_more(self) -> None:
        for line in self.lines[self._drawn : self._drawn + LINES_AT_A_TIME]:
            title = label(line.title, "muted" if line.tone == "muted" else "strong", wrap=True)
            title.setProperty("tone", line.tone)
            what = column(title, *([label(line.text, "caption", wrap=True)] if line.text else []), spacing=1)
            if actions := self._actions(line):
                what.addLayout(row(*actions, STRETCH, spacing=4))
            self._grid.addWidget(label(line.when, "caption"), self._drawn, 0, Qt.AlignmentFlag.AlignTop)
            self._grid.addLayout(what, self._drawn, 1)
            self._drawn += 1
        self.more_button.setVisible(self._drawn < len(self.lines))

    def _actions(self, line: TimelineLine) -> list[QPushButton]:
        lab, patient, batches = self._workspace.lab, self._patient, dict[str, Batch]()
        if report := line.report:
            batches["Reprint…"] = reprint(lab, report)
            batches["Trace…"] = printed_sheet(lab, f"Trace of {report.number}", partial(trace, lab, report))
        for letter in (each for each in patient.letters if each.key == line.letter):
            batches["Read it…"] = reprint_letter(lab, patient.page.patient_id, letter)
        return [button(text, partial(self._open, batch), "chip") for text, batch in batches.items()]

    def _open(self, batch: Batch) -> None:
        ReportPreview(self, self._workspace, batch).open()
