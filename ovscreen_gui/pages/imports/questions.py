"""The questions for which some of a file's rows wait, one at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from engine.core.formatting import counted, shortened
from engine.service.imports.reading import Question
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, clear, column, label, row
from ovscreen_gui.widgets.tables import Cell, TableView

WIDEST_ROW_OF_BUTTONS = 800  # more would widen the window past a small screen
TALLEST_COMPARISON = 160


class QuestionsPanel(QFrame):
    changed = Signal(object)  # a function from the options to new ones

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("kind", "banner")
        self._questions: Sequence[tuple[Question, int]] = ()
        self._place = 0
        self.answers: list[QWidget] = []
        self.heading, self.text, self._row = label(kind="strong"), label(wrap=True), row()
        self.comparison = TableView("The details side by side", shows_users_words=True)
        self.next_button = button("Next question", lambda: self._show(self._place + 1))
        top = row(self.heading, STRETCH, self.next_button)
        self.setLayout(column(top, self.text, self.comparison, self._row, spacing=6, margin=10))
        self.hide()

    def show_questions(self, questions: Sequence[tuple[Question, int]]) -> None:
        self._questions = questions
        self.setVisible(bool(questions))
        self._show(0)

    def _show(self, place: int) -> None:
        clear(self._row)
        self.answers = []
        if not self._questions:
            return
        self._place = place % len(self._questions)
        question, rows = self._questions[self._place]
        self.heading.setText(f"Question {self._place + 1:,} of {len(self._questions):,}, about {counted(rows, 'row')}")
        self.next_button.setVisible(len(self._questions) > 1)
        self.text.setText(question.text)
        self.comparison.setVisible(bool(question.side_by_side))
        if question.side_by_side:
            titles, *lines = question.side_by_side
            cells = [
                [Cell(what, "muted"), Cell(one), Cell(other, "" if one == other else "severe")]
                for what, one, other in lines
            ]
            self.comparison.fill_with(titles, cells)
            self.comparison.setFixedHeight(min(self.comparison.height(), TALLEST_COMPARISON))
        answer = partial(self._answer, question.key)
        self.answers = [button(words, partial(answer, code)) for code, words in question.choices.items()]
        for each in self.answers:
            each.ensurePolished()
        if sum(each.sizeHint().width() + self._row.spacing() for each in self.answers) > WIDEST_ROW_OF_BUTTONS:
            choices = {code: shortened(words, 90) for code, words in question.choices.items()}
            choice = Choice("Answer", {"": "Choose an answer…", **choices}, answer)
            choice.setMinimumContentsLength(45)
            self.answers = [choice]
        for each in self.answers:
            self._row.addWidget(each)
        self._row.addStretch()

    def _answer(self, key: str, choice: str) -> None:
        if choice:
            self.changed.emit(lambda options: replace(options, answers={**options.answers, key: choice}))
