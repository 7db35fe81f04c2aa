"""Why a file cannot be read yet, with its answers if it is a question."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from engine.core.errors import RefusalError
from engine.service.imports.reading import MappingError, QuestionError
from ovscreen_gui.widgets.builders import Choice, button, clear, column, label, row

MOST_BUTTONS = 4  # more, as for a sheet a month, would widen the window past the screen


class ProblemBanner(QFrame):
    answered = Signal(str, str)  # an option of the import, and its value

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("kind", "banner")
        self.text, self._row = label(wrap=True), row()
        self.answers: list[QWidget] = []
        self.setLayout(column(self.text, self._row, margin=12))

    def show_problem(self, problem: RefusalError | None) -> None:
        self.setVisible(problem is not None)
        clear(self._row)
        self.answers = []
        if isinstance(problem, QuestionError):
            self.text.setText(problem.summary)
            answer = partial(self.answered.emit, problem.option)
            if len(problem.choices) > MOST_BUTTONS:
                self.answers = [Choice("Answer", {"": "Choose…", **problem.choices}, answer)]
            else:
                self.answers = [button(text, partial(answer, value)) for value, text in problem.choices.items()]
            for each in self.answers:
                self._row.addWidget(each)
            self._row.addStretch()
        elif isinstance(problem, MappingError):
            self.text.setText(f"{problem.summary} Say what each column is in the list on the left.")
        else:
            self.text.setText(str(problem or ""))
