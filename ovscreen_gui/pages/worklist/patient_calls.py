"""Her calls for a scan or an assessment, and closing one whose cause has gone."""

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.formatting import counted
from engine.pathway.calls import Need
from engine.reports.call_wording import CallLine
from engine.service.follow_up.recording import close_calls
from engine.service.reporting.patients import Patient
from ovscreen_gui.widgets.builders import STRETCH, button, column, id_and_name, label, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.tables import Cell, Table
from ovscreen_gui.workspace import Workspace


class CloseCallDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient_id: str, name: str) -> None:
        about = (
            "What called for her scan or assessment has since been corrected or rescored. Closing the call takes her "
            "off that list without one. It opens again if its cause comes back."
        )
        super().__init__(parent, workspace, f"Close the call for {id_and_name(patient_id, name)}?", about, "Close it")
        self._patient_id = patient_id
        self.reason = QLineEdit(placeholderText="Why she no longer needs it", maxLength=300)
        self.add("Reason", self.reason)

    def submit(self) -> None:
        lab, patient_id, reason = self.workspace.lab, self._patient_id, self.reason.text()
        self.attempt(
            "Closing",
            lambda progress: close_calls(lab, patient_id, reason),
            lambda closed: self.finish(f"Closed {counted(closed, 'call')}."),
        )


def _cells(line: CallLine) -> list[Cell]:
    if not line.call.is_open:
        return [Cell(text, "muted") for text in (line.what, line.why, line.due, line.state)]
    tone = "severe" if line.call.need == Need.ASSESSMENT else "elevated"
    return [Cell(line.what, tone), Cell(line.why), Cell(line.due), Cell(line.state, tone)]


class PatientCalls(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._whose = ("", "")
        self.table = Table("Her calls")
        self.close_button = button("Close the call…", lambda: CloseCallDialog(self, workspace, *self._whose).open())
        self.setLayout(column(row(label("Calls", "strong"), STRETCH, self.close_button), self.table))

    def show_patient(self, patient: Patient) -> None:
        self._whose = patient.page.patient_id, patient.page.name
        open_first = sorted(patient.calls, key=lambda line: (line.call.is_open, line.call.key), reverse=True)
        self.table.fill_with(["For", "Why", "Due", "State"], list(map(_cells, open_first)))
        self.close_button.setVisible(patient.has_call_to_close)
        self.setVisible(bool(patient.calls))
