"""The audit trail's viewer."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from engine.core.formatting import counted, shortened, written_moment
from engine.domain.audit_records import AuditRecord
from engine.service.upkeep.audit_trail import KINDS, export_trail, search_trail
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.widgets.builders import Choice, button, column, label, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.widgets.rewording import SHOWS_USERS_WORDS
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

MOST_SHOWN = 2000


class AuditViewer(LabPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._records: list[AuditRecord] = []
        self.search = QLineEdit(
            placeholderText="Search by ID, report number, person, file or words", clearButtonEnabled=True
        )
        self.search.setAccessibleName("Search the audit trail")
        self.search.textChanged.connect(self._load)
        self.kind = Choice("Kind", {"": "Every kind", **{kind: kind.capitalize() for kind in KINDS}}, self._load)
        self.table = TableView("Audit trail", shows_users_words=True)
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.detail, self.count = label(wrap=True), label(kind="caption")
        self.detail.setProperty(SHOWS_USERS_WORDS, True)
        controls = row(self.search, self.kind, button("Export…", self._export), grow=self.search)
        self.setLayout(column(controls, self.table, self.detail, self.count, margin=16, grow=self.table))
        workspace.news_arrived.connect(self._lab_changed)

    def showEvent(self, event: QShowEvent) -> None:
        self._is_stale = True  # printing and exporting add records, and change nothing else
        super().showEvent(event)

    def _load(self, *_: object) -> None:
        work = partial(search_trail, self._workspace.lab, self.search.text(), self.kind.currentData(), MOST_SHOWN)
        self._workspace.jobs.start("Reading the audit trail", lambda progress: work(), self._list, channel=self)

    def _list(self, records: list[AuditRecord]) -> None:
        chosen = [self._records[place].key for place in self.table.selected_rows() if place]  # the top one moves on
        self._records, style = records, self._workspace.overview.settings.date_format

        def cell(place: int, number: int) -> Cell:
            each = records[place]
            when, whose = written_moment(each.at, style), shortened(each.patient_id, 24)
            return Cell((f"{each.key:,}", when, each.who, each.kind.capitalize(), whose, each.summary)[number])

        self.table.fill(["Record", "When", "Who", "Kind", "ID", "What"], len(records), cell, [0])
        self.table.selectRow(next((place for place, each in enumerate(records) if each.key in chosen), 0))
        self._show_selected()
        shown = (
            f"The latest {MOST_SHOWN:,} records; an export has them all"
            if len(records) == MOST_SHOWN
            else counted(len(records), "record")
        )
        self.count.setText(f"{shown}. Nothing here can be changed or removed.")

    def _show_selected(self) -> None:
        chosen = [self._records[place] for place in self.table.selected_rows()]
        self.detail.setText(
            "".join(
                shortened(each.summary, 600) + (f"\nReason or comment: {each.reason}" if each.reason else "")
                for each in chosen
            )
        )

    def _export(self) -> None:
        if path := ask_file_to_save(self, "Export the audit trail", "audit-trail.xlsx", TABLES):
            work = partial(export_trail, self._workspace.lab, self.search.text(), self.kind.currentData(), path)
            self._workspace.perform("Exporting", work, f"Saved {path}.", refresh=True)
