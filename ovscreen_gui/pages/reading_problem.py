"""Why a file cannot be read yet, with a button for each answer if it is a question."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QPushButton

from engine.errors import RefusalError
from engine.workflows.reading import MappingError, QuestionError
from ovscreen_gui.widgets import button, clear, column, label, row


class ProblemBanner(QFrame):
    answered = Signal(str, str)  # an option of the import, and its value

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("kind", "banner")
        self.text, self._row = label(wrap=True), row()
        self.answers: list[QPushButton] = []
        self.setLayout(column(self.text, self._row, margin=12))

    def show_problem(self, problem: RefusalError | None) -> None:
        self.setVisible(problem is not None)
        clear(self._row)
        self.answers = []
        if isinstance(problem, QuestionError):
            self.text.setText(problem.summary)
            for value, text in problem.choices.items():
                self.answers.append(button(text, partial(self.answered.emit, problem.option, value)))
                self._row.addWidget(self.answers[-1])
            self._row.addStretch()
        elif isinstance(problem, MappingError):
            self.text.setText(f"{problem.summary} Say what each column is in the list on the left.")
        else:
            self.text.setText(str(problem or ""))
