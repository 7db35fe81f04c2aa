"""Match a stranger, set messages aside, or call a comment standard wording."""

from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from engine.core.formatting import counted
from engine.domain.logged_messages import LoggedMessage
from engine.service.link.common_comments import call_standard
from engine.service.link.settling import match_stranger, set_aside
from ovscreen_gui.widgets.builders import label, panel, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.rewording import SHOWS_USERS_WORDS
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


class CommentsDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, comments: Mapping[str, int]) -> None:
        about = (
            "Tick each that is standard wording, and says nothing of one woman or her sample. Results that have it can "
            "then be signed together, now and later, without anyone reading it."
        )
        super().__init__(parent, workspace, "Common comments", about, "Save")
        self.ticks = {text: QCheckBox() for text in comments}
        for text, tick in self.ticks.items():
            tick.setAccessibleName(text)
            words = label(text, wrap=True)
            words.setProperty(SHOWS_USERS_WORDS, True)
            how_many = label(counted(comments[text], "woman", "women"), "muted")
            self.form.addRow(panel(row(tick, words, how_many, grow=words)))

    def submit(self) -> None:
        lab, ticked = self.workspace.lab, [text for text, tick in self.ticks.items() if tick.isChecked()]
        self.attempt("Saving", lambda progress: call_standard(lab, ticked), lambda _: self.finish("Saved."))
