"""Her results, scans, calls, reports, letters and notes, the latest first."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from engine.reports.timeline import TimelineLine
from engine.service.letters.sending import reprint_letter
from engine.service.reporting.documents import Batch, printed_sheet, reprint
from engine.service.reporting.patients import Patient
from engine.service.reporting.signing import trace
from ovscreen_gui.widgets.builders import STRETCH, button, clear, column, label, restyle, row
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace

LINES_AT_A_TIME = 14  # each is several widgets, and many at once would stall the window
DATE_WIDTH = 76
LAYOUT_MILLISECONDS = 30  # a new row has no place until Qt has laid it out


class _Row(QFrame):
    pressed = Signal()

    def __init__(self, line: TimelineLine, actions: list[QPushButton]) -> None:
        super().__init__()
        when, title = (
            label(line.when, "caption"),
            label(line.title, "muted" if line.tone == "muted" else "strong", wrap=True),
        )
        when.setFixedWidth(DATE_WIDTH)
        when.setAlignment(Qt.AlignmentFlag.AlignTop)
        title.setProperty("tone", line.tone)
        texts = [title, *([label(line.text, "caption", wrap=True)] if line.text else [])]
        what = column(*texts, spacing=1)
        if actions:
            what.addLayout(row(*actions, STRETCH, spacing=4))
        if line.visit is not None:  # a click chooses it, so its words let the click through
            self.setCursor(Qt.CursorShape.PointingHandCursor)
            for each in (when, *texts):
                each.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.setLayout(row(when, what, margin=5, grow=what))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pressed.emit()


class TimelineView(QFrame):
    visit_chosen = Signal(int)
    wants_showing = Signal(QWidget)  # a row

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.lines: list[TimelineLine] = []
        self.rows: list[_Row] = []
        self.chosen: int | None = None  # its place among the lines
        self._list = column(spacing=0)
        self.more_button = button("Show earlier", self._draw_more)
        self.setProperty("kind", "card")
        self.setLayout(column(self._list, row(self.more_button, STRETCH), margin=6))
        self._showing = QTimer(self, singleShot=True, interval=LAYOUT_MILLISECONDS)
        self._showing.timeout.connect(self._show_chosen)

    def show_patient(self, patient: Patient) -> None:
        self._patient, self.lines, self.rows, self.chosen = patient, patient.timeline(), [], None
        clear(self._list)
        self._draw_more()

    def choose(self, is_wanted: Callable[[TimelineLine], bool]) -> None:
        """Mark the first line that is wanted, and ask for it to be scrolled to."""
        if self.chosen is not None:
            restyle(self.rows[self.chosen], "kind", "")
        self.chosen = next((place for place, line in enumerate(self.lines) if is_wanted(line)), None)
        if self.chosen is not None:
            while len(self.rows) <= self.chosen:
                self._draw_more()
            restyle(self.rows[self.chosen], "kind", "chosen")
            self._showing.start()

    def _show_chosen(self) -> None:
        if self.chosen is not None:
            self.wants_showing.emit(self.rows[self.chosen])

    def showEvent(self, event: QShowEvent) -> None:
        self._showing.start()

    def _draw_more(self) -> None:
        for line in self.lines[len(self.rows) :][:LINES_AT_A_TIME]:
            self.rows.append(made := _Row(line, self._actions(line)))
            self._list.addWidget(made)
            if line.visit is not None:
                made.pressed.connect(partial(self.visit_chosen.emit, line.visit))
        self.more_button.setVisible(len(self.rows) < len(self.lines))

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
