"""Tables of results, one under another."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from engine.core.datafiles import ReadableTable
from ovscreen_gui.widgets.builders import clear, column, label
from ovscreen_gui.widgets.tables import Cell, TableView


class FindingsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._stack = column(spacing=6)
        self.setLayout(self._stack)

    def show_findings(self, findings: Sequence[ReadableTable]) -> None:
        clear(self._stack)
        for finding in findings:
            table = TableView(finding.title)
            table.fill_with(
                finding.headers,
                [[Cell(text, "" if any(row[1:]) else "accent") for text in row] for row in finding.rows],
            )
            self._stack.addWidget(label(finding.title, "strong", wrap=True))
            self._stack.addWidget(table)
            if finding.note:
                self._stack.addWidget(label(finding.note, "caption", wrap=True))
        self.setVisible(bool(findings))
