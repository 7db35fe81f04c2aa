"""The Recall page: who is overdue, due, or awaiting a scan."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QSpinBox

from engine.core.columns import is_among
from engine.core.formatting import counted, today
from engine.service.follow_up.recall import HEADERS, TITLES, USUAL_NOTICE_DAYS, RecallList, members
from engine.service.lab import Permission
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.worklist.close_call_dialog import CloseCallDialog
from ovscreen_gui.pages.worklist.record_dialog import RecordDialog
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import TWO_LINE_ROW_HEIGHT, Cell, Table, standing_cell
from ovscreen_gui.workspace import Workspace

RARE = ("urgent", "histology")  # shown only while someone is on them
ABOUT = {
    "urgent": "Each stays here until someone records whom they told, and when.",
    "overdue": "Past their due date, the most urgent first.",
    "due": "Coming due, with any flagged woman who has no due date.",
    "scan": (
        "Each stays here until a clinician answers her call. Neither a blood result nor her withdrawal is enough, "
        "and if a correction takes away the cause of her call, someone must close it."
    ),
    "histology": "Each has had her operation, and stays here until her outcome is recorded: a cancer, or none.",
    "flagged": "Everyone who needs more than routine screening, whenever it is due.",
    "stopped": "Not being called. A pause ends by itself; to end a stop, record that recall has resumed.",
}


class RecallPage(LabPage):
    def __init__(self, workspace: Workspace, open_woman: Callable[[str], None]) -> None:
        super().__init__(workspace)
        self._open_woman = open_woman
        workspace.women_changed.connect(self._lab_changed)
        self.shown: RecallList | None = None
        self._then: Callable[[], None] | None = None  # once the list is next shown
        self.lists = {name: button(title, self._load, "chip") for name, title in TITLES.items()}
        group = QButtonGroup(self)
        for chip in self.lists.values():
            chip.setCheckable(True)
            group.addButton(chip)
        self.lists["overdue"].setChecked(True)
        self.within = QSpinBox(prefix="Within ", suffix=" days", maximum=366, value=USUAL_NOTICE_DAYS)
        self.within.setAccessibleName("Days ahead")
        self.within.valueChanged.connect(self._load)
        self.about, self.count = label(kind="muted", wrap=True), label(kind="caption")
        self.table = Table("Recall list")
        self.table.verticalHeader().setDefaultSectionSize(TWO_LINE_ROW_HEIGHT)
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.table.activated.connect(self._open)
        self.search = QLineEdit(placeholderText="Search this list", clearButtonEnabled=True)
        self.search.setAccessibleName("Search")
        self.search.textChanged.connect(self._load)
        header = self.table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(HEADERS.index("What to do"), Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._load)
        self._for_selection = [button("Open her page", self._open), button("Record…", self._record)]
        self._close_button = button("Close the call…", self._close_call)
        self._for_list = [button("Export…", self.export), button("Print…", self.preview, "primary")]
        self.setLayout(
            column(
                row(label("Recall", "title"), STRETCH, *self._for_list),
                row(*self.lists.values(), self.within, self.search, spacing=4, grow=self.search),
                self.about,
                self.table,
                row(self.count, STRETCH, self._close_button, *self._for_selection),
                grow=self.table,
            )
        )

    def _load(self, *_: object) -> None:
        overview, now = self._workspace.overview, today()
        for name, chosen in members(overview.worklist, now, self.within.value()).items():
            self.lists[name].setText(f"{TITLES[name]}  {int(chosen.sum()):,}")
            self.lists[name].setVisible(name not in RARE or bool(chosen.any()) or self.lists[name].isChecked())
        name = next(name for name, chip in self.lists.items() if chip.isChecked())
        header, text, within = self.table.horizontalHeader(), self.search.text(), self.within.value()
        sort_by = HEADERS[header.sortIndicatorSection() % len(HEADERS)]
        reverse = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

        def find(_: object) -> RecallList:
            return RecallList.of(overview, name, now, within).searched(text, sort_by, reverse)

        self._workspace.jobs.start("Listing", find, partial(self._show, name), channel=self)

    def _show(self, name: str, shown: RecallList) -> None:
        overview, selected = self._workspace.overview, self._selected_ids()
        self.shown = shown

        def cell(her: int, number: int) -> Cell:
            if HEADERS[number] == "Category":
                return standing_cell(shown.women.standing[her])
            return Cell(shown.line(her)[number], "severe" if HEADERS[number] == "Days late" else "")

        self.table.fill(HEADERS, len(shown.women), cell, [HEADERS.index("Days late")])
        self.table.select_rows(np.flatnonzero(is_among(shown.women.patient_id, selected)).tolist() if selected else [])
        self.table.when_empty = "Nobody on this list matches." if self.search.text() else "Nobody is on this list."
        self._for_selection[1].setVisible(self._workspace.may(Permission.CONTACT))
        self.table.setColumnHidden(HEADERS.index("Name"), not overview.worklist.has_names)
        undated = " Results with ages and no dates give no due dates." * (
            len(overview.worklist) > 0 and not overview.worklist.has_dates
        )
        self.about.setText(ABOUT[name] + undated)
        self.within.setVisible(name == "due")
        self.count.setText(counted(len(shown.women), "woman", "women"))
        for action in self._for_list:
            action.setEnabled(len(shown.women) > 0)
        self._selection_changed()
        if then := self._then:
            self._then = None
            then()

    def _selected_ids(self) -> list[str]:
        return self.shown.women.patient_id[self.table.selected_rows()].tolist() if self.shown else []

    def _selection_changed(self) -> None:
        for action in self._for_selection:
            action.setEnabled(bool(self.table.selected_rows()))
        rows = self.table.selected_rows()
        can_close = self.shown and len(rows) == 1 and self.shown.women.cause_gone[rows[0]]
        self._close_button.setVisible(bool(can_close) and self._workspace.may(Permission.ANSWER_CALLS))

    def _close_call(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            women = self.shown.women
            CloseCallDialog(self, self._workspace, women.patient_id[rows[0]], women.name[rows[0]]).open()

    def _open(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            self._open_woman(self.shown.women.patient_id[rows[0]])

    def _record(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            RecordDialog(self, self._workspace, self.shown.women.take(np.array(rows))).open()

    def preview(self) -> None:
        self._when_fresh(self._preview)

    def export(self) -> None:
        self._when_fresh(self._export)

    def _when_fresh(self, act: Callable[[], None]) -> None:
        """A command may have imported since the list was drawn."""

        def wait_for_the_list() -> None:
            self._then = act

        self._workspace.refresh_then(wait_for_the_list)

    def _preview(self) -> None:
        if self.shown:
            ReportPreview(self, self._workspace, self.shown.printed(self._workspace.lab)).open()

    def _export(self) -> None:
        if self.shown and (path := ask_file_to_save(self, "Export the list", "recall.xlsx", TABLES)):
            self._workspace.perform("Exporting", partial(self.shown.save, self._workspace.lab, path), f"Saved {path}.")
