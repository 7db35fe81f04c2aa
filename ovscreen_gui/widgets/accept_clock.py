"""Record that this computer's clock is right."""

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.service.upkeep.clock import accept_clock
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace


class AcceptClockDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = (
            "Do this only if today's date and time are right here. Any records that were made by a wrong "
            "clock keep their dates."
        )
        super().__init__(parent, workspace, "Accept this computer's clock?", about, "Accept")
        self.reason = QLineEdit(placeholderText="Which clock was wrong, or why the lab was idle", maxLength=300)
        self.add("Reason", self.reason)

    def submit(self) -> None:
        lab, reason = self.workspace.lab, self.reason.text()
        self.attempt(
            "Recording",
            lambda progress: accept_clock(lab, reason),
            lambda _: self.finish("The clock is accepted."),
        )
