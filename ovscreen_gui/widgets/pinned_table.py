"""A table whose first columns stay in view while the rest scroll sideways."""

from collections.abc import Callable, Collection, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHeaderView

from ovscreen_gui.widgets.tables import Cell, Index, TableView


class PinnedTable(TableView):
    """A second view of the same cells and selection lies over those columns."""

    def __init__(self, name: str, pinned: int) -> None:
        super().__init__(name, shows_users_words=True)
        self._count = pinned
        self.pinned = over = TableView(f"{name}: first columns", shows_users_words=True)
        over.setParent(self)
        over.setObjectName("pinned")
        over.setModel(self.cells)
        over.setSelectionModel(self.selectionModel())
        over.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        over.setAutoScroll(False)
        over.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        over.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        over.horizontalHeader().setStretchLastSection(False)
        over.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalScrollBar().valueChanged.connect(over.verticalScrollBar().setValue)
        over.verticalScrollBar().valueChanged.connect(self.verticalScrollBar().setValue)

    def fill(
        self, headers: Sequence[str], rows: int, cell: Callable[[int, int], Cell], numeric: Collection[int] = ()
    ) -> None:
        super().fill(headers, rows, cell, numeric)
        for column in range(len(headers)):
            self.pinned.setColumnHidden(column, column >= self._count)
            self.pinned.setColumnWidth(column, self.columnWidth(column))
        self._place()

    def _pinned_width(self) -> int:
        return sum(map(self.columnWidth, range(self._count)))

    def _place(self) -> None:
        edge, height = self.frameWidth(), self.viewport().height() + self.horizontalHeader().height()
        self.pinned.setGeometry(edge, edge, self._pinned_width(), height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place()

    def scrollTo(self, index: Index, hint: TableView.ScrollHint = TableView.ScrollHint.EnsureVisible) -> None:
        """A cell that the keyboard reaches must not lie under the pinned columns."""
        super().scrollTo(index, hint)
        hidden = self._pinned_width() - self.visualRect(index).left()
        if index.column() >= self._count and hidden > 0:
            self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - hidden)
