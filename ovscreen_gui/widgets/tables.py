"""The one table of the window. It asks for each cell as it is drawn, so its length costs nothing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from engine.reports.patient import Badge
from engine.triage.standing import Standing
from ovscreen_gui.charts.trace import paint_trace
from ovscreen_gui.widgets.builders import ENTER, tooltip
from ovscreen_gui.widgets.rewording import worded
from ovscreen_gui.widgets.theme import colour

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()
ROW_HEIGHT = 28
TWO_LINE_ROW_HEIGHT = 38
FILLED_BY_WRAPPING = 0.88
WIDEST_COLUMN = 300
NARROWEST_LAST_COLUMN = 96
NARROWEST_FIGURE = 64
MOST_ROWS_UNSCROLLED = 1000


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""
    tint: str = ""
    tip: str = ""
    editable: bool = False
    trace: Sequence[float] = ()  # drawn in place of the text, which a screen reader still has


def badge_cell(badge: Badge) -> Cell:
    return Cell(f"{badge.shape} {badge.word}", badge.tone)


def standing_cell(standing: int) -> Cell:
    return badge_cell(Badge.of(Standing(standing)))


def _reworded(cell_at: Callable[[int, int], Cell], row: int, column: int) -> Cell:
    cell = cell_at(row, column)
    text, tip = worded(cell.text), worded(cell.tip)
    return cell if (text, tip) == (cell.text, cell.tip) else replace(cell, text=text, tip=tip)


class CellModel(QAbstractTableModel):
    edited = Signal(int, int, str)

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.headers: Sequence[str] = ()
        self.rows = 0
        self.numeric: Collection[int] = ()
        self.cell: Callable[[int, int], Cell] = lambda row, column: Cell("")

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self.rows

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.headers)

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if column in self.numeric else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self.headers):
            if role == Role.DisplayRole:
                return worded(self.headers[section])
            if role == Role.TextAlignmentRole:
                return self._alignment(section)
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return self._alignment(index.column())
        if role not in (Role.DisplayRole, Role.EditRole, Role.ToolTipRole, Role.ForegroundRole):
            return None
        cell = self.cell(index.row(), index.column())
        if role == Role.ForegroundRole:
            return colour(cell.tone or "text")
        if role == Role.ToolTipRole:
            return tooltip(cell.tip or (cell.text if len(cell.text) > 16 else ""))
        return cell.text

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        editable = index.isValid() and self.cell(index.row(), index.column()).editable
        return flags | Qt.ItemFlag.ItemIsEditable if editable else flags

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if str(value) != self.cell(index.row(), index.column()).text:
            self.edited.emit(index.row(), index.column(), str(value))
        return True


class _Painter(QStyledItemDelegate):
    """Keeps a cell's own colours when its row is selected, and gives its text some room."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model = index.model()
        assert isinstance(model, CellModel)
        cell = model.cell(index.row(), index.column())
        selected = option.state & QStyle.StateFlag.State_Selected
        if cell.tint or selected:
            painter.fillRect(option.rect, colour(cell.tint or "accent_tint"))
        if cell.editable and option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(colour("accent"))
            painter.drawRect(option.rect.adjusted(0, 0, -1, -1))
        area = option.rect.adjusted(7, 0, -7, 0)
        if cell.trace:
            paint_trace(painter, cell.trace, cell.tone, QRectF(area))
            return
        painter.setPen(colour(cell.tone or "text"))
        lines, flags = option.rect.height() // (option.fontMetrics.height() + 2), index.data(Role.TextAlignmentRole)
        room = area.width() if lines < 2 else int(lines * area.width() * FILLED_BY_WRAPPING)
        text = option.fontMetrics.elidedText(" ".join(cell.text.split()), Qt.TextElideMode.ElideRight, room)
        painter.drawText(area, flags if lines < 2 else flags | Qt.TextFlag.TextWordWrap, text)


class TableView(QTableView):
    def __init__(self, name: str, shows_users_words: bool = False) -> None:
        """Cells that show what users or files have written are never reworded."""
        super().__init__()
        self._shows_users_words = shows_users_words
        self.cells = CellModel(self)
        self.when_empty = ""  # says what to do next
        self.setModel(self.cells)
        self.setItemDelegate(_Painter(self))
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)

    def fill(
        self,
        headers: Sequence[str],
        rows: int,
        cell: Callable[[int, int], Cell],
        numeric: Collection[int] = (),
    ) -> None:
        model, cell = self.cells, cell if self._shows_users_words else partial(_reworded, cell)
        model.beginResetModel()
        model.headers, model.rows, model.cell, model.numeric = headers, rows, cell, numeric
        model.endResetModel()
        metrics = self.fontMetrics()
        sample = {*range(min(rows, 30)), *range(0, rows, rows // 20 + 1), *range(rows)[-1:]}
        for column, header in enumerate(headers):
            width = max(
                metrics.horizontalAdvance(text[:80]) for text in [header, *(cell(row, column).text for row in sample)]
            )
            is_last = column == len(headers) - 1  # it stretches to take what room is left
            self.setColumnWidth(column, min(width + 18, NARROWEST_LAST_COLUMN if is_last else WIDEST_COLUMN))

    def fill_with(self, headers: Sequence[str], rows: Sequence[Sequence[Cell]], numeric: Collection[int] = ()) -> None:
        """At its full height, for a page that scrolls."""
        self.fill(headers, len(rows), lambda row, column: rows[row][column], numeric)
        self.horizontalHeader().setVisible(any(headers))
        heading = self.horizontalHeader().sizeHint().height() * any(headers)
        self.setFixedHeight(heading + ROW_HEIGHT * min(len(rows), MOST_ROWS_UNSCROLLED) + 14)

    def widen_first_column(self) -> None:
        """For a table of figures, whose last column is as narrow as the rest."""
        header = self.horizontalHeader()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        last, rows = header.count() - 1, range(min(self.cells.rows, MOST_ROWS_UNSCROLLED))
        texts = [self.cells.headers[last], *(self.cells.cell(row, last).text for row in rows)]
        self.setColumnWidth(last, max(max(map(self.fontMetrics().horizontalAdvance, texts)) + 18, NARROWEST_FIGURE))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.cells.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(colour("muted"))
                painter.drawText(
                    self.viewport().rect(),
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    worded(self.when_empty),
                )

    def select_rows(self, rows: Sequence[int]) -> None:
        """`rows` are in order. Each run of them is one range, so that selecting thousands is quick."""
        selection, model, flags = QItemSelection(), self.cells, QItemSelectionModel.SelectionFlag
        for _, run in groupby(enumerate(rows), lambda each: each[1] - each[0]):
            places = [int(row) for _, row in run]
            selection.select(model.index(places[0], 0), model.index(places[-1], 0))
        if len(rows):
            self.setCurrentIndex(model.index(int(rows[0]), 0))
        self.selectionModel().select(selection, flags.ClearAndSelect | flags.Rows)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter edits a cell or opens a row, and never goes on to press a dialog's button."""
        is_enter, index = event.key() in ENTER, self.currentIndex()
        if is_enter and self.hasFocus() and index.flags() & Qt.ItemFlag.ItemIsEditable:
            self.edit(index)
        else:
            super().keyPressEvent(event)
        if is_enter:
            event.accept()

    def chosen_row(self) -> int:
        """The first that is selected, or else the top one."""
        return next(iter(self.selected_rows()), 0)

    def selected_rows(self) -> list[int]:
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})
