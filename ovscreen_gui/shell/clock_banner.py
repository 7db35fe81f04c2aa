"""Warns above every page while this computer's clock is behind the lab's audit trail."""

from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from engine.service.lab import Overview, Permission
from engine.service.upkeep.clock import accept_clock
from ovscreen_gui.widgets.builders import button, label, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace

CONSEQUENCE = "Until it is put right, the lists of who is due may be wrong, and nothing can be changed or printed."


class AcceptClockDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = (
            "Do this only if today's date and time are right here, and a clock was ahead when the lab was last "
            "changed. The records made then keep their dates."
        )
        super().__init__(parent, workspace, "Accept this computer's clock?", about, "Accept")
        self.reason = QLineEdit(placeholderText="Which clock was wrong, and when", maxLength=300)
        self.add("Reason", self.reason)

    def submit(self) -> None:
        lab, reason = self.workspace.lab, self.reason.text()
        self.attempt(
            "Recording",
            lambda progress: accept_clock(lab, reason),
            lambda _: self.finish("The lab can be changed again."),
        )


class ClockBanner(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.text = label(wrap=True)
        accept = button("This clock is right…", lambda: AcceptClockDialog(self, workspace).open())
        workspace.offer(Permission.CONFIGURE, accept)
        self.setProperty("kind", "banner")
        self.setLayout(row(self.text, button("Check again", workspace.refresh), accept, margin=8, grow=self.text))
        self.hide()
        workspace.changed.connect(self._show_lab)

    def _show_lab(self, overview: Overview) -> None:
        self.text.setText(f"{overview.clock_warning} {CONSEQUENCE}")
        self.setVisible(bool(overview.clock_warning))
