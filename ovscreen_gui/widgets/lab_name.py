"""Ask for the lab's name before anything goes out under it. An issued report can never be given one."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.errors import RefusalError
from engine.service.lab import Permission
from ovscreen_gui.widgets.dialogs import show_error
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace


class LabNameDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, then: Callable[[], object]) -> None:
        about = "It heads every report and letter. A logo can be added in Settings."
        super().__init__(parent, workspace, "What is the lab called?", about, "Save")
        self._then = then
        self.name = QLineEdit(maxLength=120)
        self.contact = QLineEdit(
            workspace.overview.settings.address, placeholderText="Address, telephone or e-mail", maxLength=240
        )
        self.add("Lab name", self.name)
        self.add("Contact", self.contact)

    def submit(self) -> None:
        lab, name, contact = self.workspace.lab, self.name.text().strip(), self.contact.text().strip()
        if name:
            self.attempt("Saving", lambda progress: lab.change(name=name, address=contact), self._saved)
        else:
            self.say("Enter the lab’s name.")

    def _saved(self, _: None) -> None:
        self.accept()
        self.workspace.refresh_then(self._then)


def with_lab_name(parent: QWidget, workspace: Workspace, then: Callable[[], object]) -> None:
    if workspace.overview.settings.name:
        then()
    elif workspace.may(Permission.CONFIGURE):
        LabNameDialog(parent, workspace, then).open()
    else:
        show_error(
            parent, RefusalError("The lab has no name to head its reports.", "Ask a manager to enter it in Settings.")
        )
