"""Edit the wording of the lab's letters."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from engine.core.formatting import today
from engine.core.progress import Progress
from engine.reports.letters import FIELDS, WORDINGS, usual_wordings
from engine.service.letters.sending import example_letter, save_wordings
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, panel, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace

TEXT_HEIGHT = 280


class WordingDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = (
            "An empty line starts a paragraph, and a field in braces is filled in for each woman. The address, the "
            "symptoms that should not wait, and the closing are always added."
        )
        super().__init__(parent, workspace, "The wording of letters", about, "Save")
        self._usual = usual_wordings(workspace.overview.disease)
        self._saved = self._usual | workspace.overview.settings.letters
        self._texts = dict(self._saved)
        self.letter = Choice("", {name: title for name, (title, _) in WORDINGS.items()}, self._show)
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.text.setFixedHeight(TEXT_HEIGHT)
        self.text.textChanged.connect(lambda: self._texts.update({self.letter.currentData(): self.text.toPlainText()}))
        fields = {"": "Insert a field…"} | {name: f"{{{name}}}: {meaning}" for name, meaning in FIELDS.items()}
        self.field = Choice("Insert a field", fields, self._insert)
        self.field.setMinimumWidth(250)
        self.field.view().setMinimumWidth(420)
        self.add("Letter", self.letter)
        self.add("Words", self.text)
        actions = (button("Back to OvScreen’s", self._reset), button("See it…", self._preview))
        self.form.addRow("", panel(row(self.field, STRETCH, *actions)))
        self._show(self.letter.currentData())

    def _show(self, name: str) -> None:
        self.text.setPlainText(self._texts[name])

    def _insert(self, name: str) -> None:
        self.field.setCurrentIndex(0)
        self.text.insertPlainText(f"{{{name}}}" if name else "")
        self.text.setFocus()

    def _reset(self) -> None:
        self.text.setPlainText(self._usual[self.letter.currentData()])

    def _preview(self) -> None:
        workspace, name = self.workspace, self.letter.currentData()
        example = example_letter(
            workspace.lab, name, self._texts[name], today(), workspace.overview.settings.date_format
        )
        ReportPreview(self, workspace, example).open()

    def submit(self) -> None:
        lab, edited = (
            self.workspace.lab,
            {name: text for name, text in self._texts.items() if text != self._saved[name]},
        )

        def work(progress: Progress) -> None:
            save_wordings(lab, edited)

        self.attempt("Saving", work, lambda _: self.finish("The wording is saved."))
