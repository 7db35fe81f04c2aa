"""What the lab remembers about its files: its answers, and its own phrases for comments."""

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.progress import Progress
from engine.service.imports.remembered_answers import (
    NATIONAL_NUMBERS,
    about_rows,
    change_phrases,
    choose_national_number,
    forget_answers,
    in_words,
)
from engine.service.lab import Overview, Permission
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, column, label, panel, row
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace


class CustomsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._answers: list[str] = []
        self._phrases: list[str] = []
        self.table = TableView("What the lab remembers", shows_users_words=True)
        self.forget_button = button("Forget the selected", self._forget)
        self.table.selectionModel().selectionChanged.connect(self._offer_to_forget)
        self.phrase = QLineEdit(placeholderText="A phrase that holds a result when a comment has it", maxLength=100)
        self.phrase.setAccessibleName("Phrase")
        self.phrase.returnPressed.connect(self._add_phrase)
        heading = row(label("Answers and phrases", "heading"), STRETCH, self.forget_button)
        kinds = {kind: f"Check each {title}" for kind, title in NATIONAL_NUMBERS.items()}
        self.national_number = Choice(
            "National numbers", {"": "Do not check national numbers"} | kinds, self._choose_number
        )
        self.national_number.setMinimumContentsLength(26)
        adding = panel(row(self.phrase, button("Add phrase", self._add_phrase), self.national_number))
        self._heading = panel(heading)
        self.setLayout(column(self._heading, self.table, adding))
        workspace.offer(Permission.CONFIGURE, adding)
        workspace.follow(self._show_lab)

    def _show_lab(self, overview: Overview) -> None:
        self.national_number.show_value(overview.settings.national_number)
        remembered = about_rows(overview.answers)
        self._answers, self._phrases = list(remembered), overview.settings.comment_phrases
        lines = [in_words(*answer) for answer in remembered.items()]
        lines += [(f"A comment with “{phrase}”", "Hold") for phrase in self._phrases]
        self.table.fill_with(["About", "Answer"], [[Cell(about, tip=about), Cell(choice)] for about, choice in lines])
        self._heading.setVisible(bool(lines) or self._workspace.may(Permission.CONFIGURE))
        self.table.setVisible(bool(lines))
        self.forget_button.setVisible(bool(lines))
        self._offer_to_forget()

    def _offer_to_forget(self) -> None:
        chosen = self.table.selected_rows()
        has_phrase = any(place >= len(self._answers) for place in chosen)
        self.forget_button.setEnabled(bool(chosen) and (not has_phrase or self._workspace.may(Permission.CONFIGURE)))

    def _add_phrase(self) -> None:
        lab, phrase = self._workspace.lab, self.phrase.text()
        self.phrase.clear()
        self._workspace.perform("Saving", lambda progress: change_phrases(lab, [phrase]), "Phrase added.", refresh=True)

    def _choose_number(self, kind: str) -> None:
        lab = self._workspace.lab
        self._workspace.perform("Saving", lambda progress: choose_national_number(lab, kind), "Saved.", refresh=True)

    def _forget(self) -> None:
        lab, chosen = self._workspace.lab, self.table.selected_rows()
        keys = [key for place, key in enumerate(self._answers) if place in chosen]
        phrases = [phrase for place, phrase in enumerate(self._phrases, len(self._answers)) if place in chosen]

        def forget(progress: Progress) -> None:
            if keys:
                forget_answers(lab, keys)
            if phrases:
                change_phrases(lab, removed=phrases)

        self._workspace.perform("Saving", forget, "Forgotten. What was imported stays as it is.", refresh=True)
