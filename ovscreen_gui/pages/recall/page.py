"""The Recall page: who is overdue, due, or awaiting a scan."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QButtonGroup, QSpinBox

from engine.core.formatting import counted, today
from engine.service.follow_up.recall import HEADERS, TITLES, USUAL_NOTICE_DAYS, RecallList, members
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.worklist.patient_calls import CloseCallDialog
from ovscreen_gui.pages.worklist.record_dialog import RecordDialog
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import Cell, Table, standing_cell
from ovscreen_gui.workspace import Workspace

ABOUT = {
    "overdue": "Past their due date, the most urgent first.",
    "due": "Coming due, with any flagged woman who has no due date.",
    "scan": (
        "Each stays here until her scan, a review or a reason to stop is recorded. A blood result alone is not enough, "
        "and if a correction takes away the cause of her call, someone must close it."
    ),
    "flagged": "Everyone who needs more than routine screening, whenever it is due.",
    "stopped": "Not being called. A pause ends by itself; to end a stop, record that recall has resumed.",
}


class RecallPage(LabPage):
    def __init__(self, workspace: Workspace, open_woman: Callable[[str], None]) -> None:
        super().__init__(workspace)
        self._open_woman = open_woman
        self.shown: RecallList | None = None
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
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.table.activated.connect(self._open)
        self._for_selection = [button("Open her page", self._open), button("Record…", self._record)]
        self._close_button = button("Close the call…", self._close_call)
        self._for_list = [button("Export…", self.export), button("Print…", self.preview, "primary")]
        self.setLayout(
            column(
                row(label("Recall", "title"), STRETCH, *self._for_list),
                row(*self.lists.values(), self.within, STRETCH, spacing=4),
                self.about,
                self.table,
                row(self.count, STRETCH, self._close_button, *self._for_selection),
                grow=self.table,
            )
        )

    def showEvent(self, event: QShowEvent) -> None:
        if self.shown and self.shown.today != today():  # the window was left open overnight
            self._is_stale = True
        super().showEvent(event)

    def _load(self, *_: object) -> None:
        overview, now = self._workspace.overview, today()
        for name, chosen in members(overview.worklist, now, self.within.value()).items():
            self.lists[name].setText(f"{TITLES[name]}  {int(chosen.sum()):,}")
        name = next(name for name, chip in self.lists.items() if chip.isChecked())
        self.shown = shown = RecallList.of(overview, name, now, self.within.value())

        def cell(her: int, number: int) -> Cell:
            if HEADERS[number] == "Category":
                return standing_cell(shown.women.standing[her])
            return Cell(shown.line(her)[number], "severe" if HEADERS[number] == "Days late" else "")

        self.table.fill(HEADERS, len(shown.women), cell, [HEADERS.index("Days late")])
        self.table.setColumnHidden(HEADERS.index("Name"), not overview.worklist.has_names)
        undated = " Results with ages and no dates give no due dates." * (
            len(overview.worklist) > 0 and not overview.worklist.has_dates
        )
        self.about.setText(ABOUT[name] + undated)
        self.within.setVisible(name == "due")
        self.count.setText(
            counted(len(shown.women), "woman", "women") if len(shown.women) else "Nobody is on this list."
        )
        for action in self._for_list:
            action.setEnabled(len(shown.women) > 0)
        self._selection_changed()

    def _selection_changed(self) -> None:
        for action in self._for_selection:
            action.setEnabled(bool(self.table.selected_rows()))
        rows = self.table.selected_rows()
        self._close_button.setVisible(bool(self.shown and len(rows) == 1 and self.shown.women.cause_gone[rows[0]]))

    def _close_call(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            women = self.shown.women
            CloseCallDialog(self, self._workspace, women.patient_id[rows[0]], women.name[rows[0]]).open()

    def _open(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            self._open_woman(self.shown.women.patient_id[rows[0]])

    def _record(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            women = self.shown.women
            RecordDialog(self, self._workspace, women.patient_id[rows].tolist(), women.name[rows[0]]).open()

    def preview(self) -> None:
        self._workspace.refresh_then(self._preview)  # a command may have imported since the list was drawn

    def export(self) -> None:
        self._workspace.refresh_then(self._export)

    def _preview(self) -> None:
        if self.shown:
            ReportPreview(self, self._workspace, self.shown.printed(self._workspace.lab)).open()

    def _export(self) -> None:
        if self.shown and (path := ask_file_to_save(self, "Export the list", "recall.xlsx", TABLES)):
            self._workspace.perform("Exporting", partial(self.shown.save, self._workspace.lab, path), f"Saved {path}.")
