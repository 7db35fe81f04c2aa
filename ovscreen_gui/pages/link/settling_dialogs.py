"""Match a stranger, or set messages aside."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.formatting import counted
from engine.domain.logged_messages import LoggedMessage
from engine.service.link.settling import match_stranger, set_aside
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace


class MatchDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, line: LoggedMessage) -> None:
        about = f"{line.outcome} If its name or date of birth is not hers, the result is held back for you to confirm."
        super().__init__(parent, workspace, f"Whose is message {line.key}?", about, "Match")
        self._key, self.patient_id = line.key, QLineEdit(placeholderText="As the lab has it", maxLength=100)
        self.add("Her ID", self.patient_id)

    def submit(self) -> None:
        lab, her = self.workspace.lab, self.patient_id.text().strip()
        self.attempt("Matching", lambda progress: match_stranger(lab, self._key, her), self.finish)


class SetAsideDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, lines: Sequence[LoggedMessage]) -> None:
        about = (
            "Only the ID and a hash of each are kept, so it cannot be read again unless it is sent as a new message."
        )
        super().__init__(parent, workspace, f"Set aside {counted(len(lines), 'message')}?", about, "Set aside")
        self._keys = [each.key for each in lines]
        self.reason = QLineEdit(placeholderText="For the audit trail. Name nobody", maxLength=300)
        self.add("Reason", self.reason)

    def submit(self) -> None:
        lab, reason = self.workspace.lab, self.reason.text()
        self.attempt("Saving", lambda progress: set_aside(lab, self._keys, reason), lambda _: self.finish("Set aside."))
