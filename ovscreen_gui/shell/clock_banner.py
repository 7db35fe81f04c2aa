"""Warns above every page while this computer's clock is behind the lab's audit trail, or ahead of its server."""

from PySide6.QtWidgets import QFrame

from engine.service.lab import Overview, Permission
from ovscreen_gui.widgets.accept_clock import AcceptClockDialog
from ovscreen_gui.widgets.builders import button, label, row
from ovscreen_gui.workspace import Workspace

CONSEQUENCE = "Until it is put right, the lists of who is due may be wrong, and nothing can be changed or printed."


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
