"""Close a call whose cause has gone."""

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.formatting import counted
from engine.service.follow_up.recording import close_calls
from ovscreen_gui.widgets.builders import id_and_name
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace


class CloseCallDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient_id: str, name: str) -> None:
        about = (
            "What called for her scan or assessment has since been corrected or rescored. Closing this takes her "
            "off that list without one. It opens again if its cause comes back."
        )
        super().__init__(
            parent, workspace, f"Close the request for {id_and_name(patient_id, name)}?", about, "Close it"
        )
        self._patient_id = patient_id
        self.reason = QLineEdit(placeholderText="Why she no longer needs it", maxLength=300)
        self.add("Reason", self.reason)

    def submit(self) -> None:
        lab, patient_id, reason = self.workspace.lab, self._patient_id, self.reason.text()
        self.attempt(
            "Closing",
            lambda progress: close_calls(lab, patient_id, reason),
            lambda closed: self.finish(f"Closed {counted(closed, 'request')}."),
        )
