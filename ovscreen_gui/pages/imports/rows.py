"""A file's rows with what becomes of each. Cells can be corrected, and rows dismissed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from engine.core.columns import Ints
from engine.core.formatting import listed
from engine.service.imports.reading import FIELDS, IGNORE, Fate, ImportOptions, Preview, cell_text
from ovscreen_gui.widgets.builders import button, column, label, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.pinned_table import PinnedTable
from ovscreen_gui.widgets.tables import Cell
from ovscreen_gui.workspace import Workspace

FATES = {
    Fate.NEW: Cell("New", "normal"),
    Fate.DETAILS: Cell("Her details", "normal"),
    Fate.IN_LAB: Cell("In the lab", "muted"),
    Fate.DUPLICATE: Cell("Duplicate", "muted"),
    Fate.OTHER_TEST: Cell("Other test", "muted"),
    Fate.NOTE: Cell("Note", "muted"),
    Fate.DISMISSED: Cell("Dismissed", "muted"),
    Fate.CHANGED: Cell("Changed", "intermediate"),
    Fate.HELD: Cell("Held back", "severe"),
}
LEADING = ("Row", "Status")
FIRST_IN_VIEW = ("patient_id", "name", "date_of_birth", "sample_date", "age", "test", "result", "unit")


class DismissDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, rows: str, dismiss: Callable[[str], None]) -> None:
        about = "A dismissed result is never scored or reported, even if a later file repeats it. It stays on record."
        super().__init__(parent, workspace, f"Why dismiss {rows}?", about, "Dismiss")
        self._dismiss = dismiss
        self.reason = QLineEdit(placeholderText="For the audit trail", maxLength=300)
        self.add("Reason", self.reason)

    def submit(self) -> None:
        if reason := self.reason.text().strip():
            self.accept()
            self._dismiss(reason)
        else:
            self.say("Enter the reason.")


class RowsPanel(QWidget):
    changed = Signal(object)  # a function from the options to new ones

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._seen: Preview | None = None
        self._rows: Ints = np.empty(0, dtype=np.int64)
        self._columns: list[int] = []
        self.table = PinnedTable("Rows of the file", len(LEADING))
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)  # a question comes first
        self.table.setMinimumHeight(90)
        self.table.cells.edited.connect(self._correct)
        self.table.selectionModel().selectionChanged.connect(self._describe)
        self.cause = label(wrap=True)
        self.cause.setMinimumHeight(36)
        self.dismiss_button = button("Dismiss row…", self._dismiss)
        self.setLayout(column(self.table, row(self.cause, self.dismiss_button, grow=self.cause), grow=self.table))
        self.setMinimumHeight(self.table.minimumHeight() + self.cause.minimumHeight() + 8)

    def show_preview(self, seen: Preview) -> None:
        earlier, self._seen = self._seen, seen
        table, tally = seen.table, seen.plan.tally if seen.plan else None
        if table is None:
            self.table.fill([], 0, lambda place, number: Cell(""))
            self._describe()
            return
        # Rows that need attention come first, and stay where they are while they are being corrected.
        in_hand = earlier is not None and _differs_only_in_rows(earlier, seen)
        position = (self.table.currentIndex().row(), self.table.currentIndex().column()) if in_hand else (0, 0)
        if not in_hand:
            troubled = np.where(tally.fates >= Fate.CHANGED, tally.fates, 0) if tally else np.zeros(len(table))
            self._rows = np.argsort(-troubled, kind="stable")
        rows = self._rows
        self._columns = columns = sorted(range(len(table.labels)), key=lambda index: _place_of(seen.roles[index]))
        several_sheets = len(table.letters) > 1

        def cell(place: int, number: int) -> Cell:
            index = rows[place]
            if number == 0:
                return Cell(
                    f"{table.sheets[index]} {table.rows[index]}" if several_sheets else str(table.rows[index]),
                    "muted",
                )
            if number == 1:
                return FATES[tally.fates[index]] if tally else Cell("")
            if number - len(LEADING) == len(columns):
                return Cell(tally.causes[index] if tally else "", "muted")
            source = columns[number - len(LEADING)]
            written = cell_text(table.cells[index, source])
            corrected = seen.options.fixes.get((table.key(index), table.labels[source]))
            if tally and tally.places[index] == source and tally.fates[index] >= Fate.CHANGED:
                tint = f"{FATES[tally.fates[index]].tone}_tint"
                return Cell(
                    written if corrected is None else corrected,
                    tint=tint,
                    tip=tally.causes[index],
                    editable=True,
                )
            if corrected is not None:
                return Cell(corrected, "accent", tip=f"Corrected from “{written}”", editable=True)
            return Cell(written, "muted" if seen.roles[source] == IGNORE else "", editable=True)

        self.table.fill([*LEADING, *(table.labels[index] for index in columns), "Why"], len(table), cell)
        if not in_hand and len(table):
            position = 0, next((len(LEADING) + n for n in range(len(columns)) if cell(0, len(LEADING) + n).tint), 0)
        self.table.setCurrentIndex(self.table.cells.index(max(position[0], 0), max(position[1], 0)))
        self._describe()

    def forget(self) -> None:
        self._seen = None

    def _selected(self) -> list[int]:
        return [int(self._rows[place]) for place in self.table.selected_rows()]

    def _describe(self) -> None:
        seen, chosen = self._seen, self._selected()
        tally = seen.plan.tally if seen and seen.plan else None
        self.dismiss_button.setEnabled(bool(chosen and tally))
        if not (seen and seen.table and tally and chosen):
            self.cause.setText("")
            return
        restores = all(seen.table.key(index) in seen.options.dismissed for index in chosen)
        self.dismiss_button.setText(
            f"{'Restore' if restores else 'Dismiss'} {'row' if len(chosen) == 1 else f'{len(chosen):,} rows'}"
            + ("" if restores else "…")
        )
        cause = tally.causes[chosen[0]]
        self.cause.setText(
            f"{tally.cell(chosen[0])}: {cause}"
            if cause
            else "Double-click a cell, or press Enter, to correct it. The file itself is not changed."
        )

    def _correct(self, place: int, number: int, text: str) -> None:
        if (seen := self._seen) and (table := seen.table):
            cell = (table.key(self._rows[place]), table.labels[self._columns[number - len(LEADING)]])
            self.changed.emit(lambda options: replace(options, fixes={**options.fixes, cell: text}))

    def _dismiss(self) -> None:
        if (seen := self._seen) and (table := seen.table):
            keys = set(map(table.key, self._selected()))
            rows = f"{'row' if len(keys) == 1 else 'rows'} {listed([str(number) for _, number in sorted(keys)], 12)}"

            def dismiss(reason: str) -> None:
                def revised(options: ImportOptions) -> ImportOptions:
                    return replace(
                        options,
                        dismissed=options.dismissed | keys,
                        why_dismissed={**options.why_dismissed, **dict.fromkeys(keys, reason)},
                    )

                self.changed.emit(revised)

            if keys <= seen.options.dismissed:
                self.changed.emit(lambda options: replace(options, dismissed=options.dismissed - keys))
            else:
                DismissDialog(self, self._workspace, rows, dismiss).open()


def _place_of(role: str) -> int:
    """Who, when and the results come first, and what is ignored last."""
    return 2 if role == IGNORE else 0 if role in FIRST_IN_VIEW or role not in FIELDS else 1


def _differs_only_in_rows(earlier: Preview, seen: Preview) -> bool:
    of_rows = {
        name: getattr(seen.options, name) for name in ("fixes", "dismissed", "why_dismissed", "answers", "is_history")
    }
    same_reading = replace(earlier.options, **of_rows) == seen.options
    return same_reading and earlier.plan is not None
