"""The Import page: choose a file, return to held rows, and see or undo earlier imports."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QStackedWidget

from engine.core.formatting import counted, shortened, written_moment
from engine.core.progress import Progress
from engine.domain.audit_records import ImportRecord
from engine.domain.logged_messages import THE_LINK
from engine.service.imports.reading import SUFFIXES, Upload, paste_upload
from engine.service.imports.storing import open_for_lab, reopen_held_rows, undo_import
from engine.service.imports.template import save_template
from engine.service.lab import Overview, Permission, SavedRow
from ovscreen_gui.pages.imports.preview import ImportPreview
from ovscreen_gui.pages.imports.remembered_answers import CustomsPanel
from ovscreen_gui.pages.imports.waiting import WaitingPanel
from ovscreen_gui.widgets.builders import STRETCH, Scrolling, button, clear, column, label, panel, row
from ovscreen_gui.widgets.dialogs import ask_file_to_open, ask_file_to_save, confirm
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

MOST_IMPORTS_LISTED = 200
MOST_FILES_SHOWN = 30  # each of the link's messages may be one


class ImportPage(QStackedWidget):
    wants_showing = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._imports: list[ImportRecord] = []
        self.preview = ImportPreview(workspace)
        self.preview.closed.connect(lambda: self.setCurrentIndex(0))

        self.preview.wants_encoding.connect(self.open_file)
        self.customs = CustomsPanel(workspace)
        workspace.offer(Permission.IMPORT, self.customs)

        self.heading = label(kind="heading", wrap=True)
        offer = column(
            self.heading,
            label(
                "Choose a workbook or CSV file, drop one on this window, or paste cells copied from Excel with their "
                "header row. A list of women to enrol, or of outcomes, goes in the same way. Nothing is stored until "
                "you have seen how every row is read.",
                "muted",
                wrap=True,
            ),
            row(
                button("Choose a file…", self.choose_file, "primary"),
                button("Paste cells", self.paste),
                button("Save a template…", self.save_template),
                STRETCH,
            ),
            spacing=10,
            margin=16,
        )
        self.held, self.waiting = column(), WaitingPanel(workspace)
        self.waiting.stored.connect(self.preview.stored)
        self.history = TableView("Earlier imports", shows_users_words=True)
        self.history.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.history.selectionModel().selectionChanged.connect(self._offer_undo)
        self.undo_button = button("Undo the latest import…", self._undo)
        self._earlier = panel(column(row(label("Earlier imports", "heading"), STRETCH, self.undo_button), self.history))
        parts = (panel(offer, "card"), self.held, self.waiting, self._earlier, self.customs)
        body = column(label("Import", "title"), *parts, STRETCH, spacing=14)
        self.addWidget(Scrolling(body))
        self.addWidget(self.preview)
        workspace.follow(self._show_lab)

    def choose_file(self) -> None:
        if path := ask_file_to_open(self, "Import results", SUFFIXES):
            self.open_file(path)

    def open_file(self, path: Path, encoding: str = "") -> None:
        self._open_new(lambda progress: open_for_lab(self._workspace.lab, path, progress, encoding=encoding))

    def paste(self) -> None:
        self._open_new(partial(paste_upload, QGuiApplication.clipboard().text()))

    def save_template(self) -> None:
        if path := ask_file_to_save(self, "Save a template", "ovscreen-template.xlsx", "Excel workbook (*.xlsx)"):
            self._workspace.perform(
                "Saving", partial(save_template, path, self._workspace.overview.disease), f"Saved {path}."
            )

    def close_file(self) -> None:
        self._workspace.jobs.drop(self)
        self.preview.close_file()

    def _open_new(self, read: Callable[[Progress], Upload]) -> None:
        self._workspace.leave_demo()
        self._open(read)

    def _open(self, read: Callable[[Progress], Upload]) -> None:
        def shown() -> None:
            self.setCurrentWidget(self.preview)
            self.wants_showing.emit()
            self.preview.focus_first()

        self.preview.close_file()
        self._workspace.jobs.start(
            "Reading", read, lambda upload: self.preview.open_upload(upload, shown), channel=self
        )

    def _review(self, rows: list[SavedRow]) -> None:
        self._open(lambda progress: reopen_held_rows(rows))

    def _show_lab(self, overview: Overview) -> None:
        clear(self.held)
        may_import = self._workspace.may(Permission.IMPORT)
        self.heading.setText("Add results" if may_import else "Add a list of women. A scientist imports results.")
        self.undo_button.setVisible(may_import)
        files = [list(group) for _, group in itertools.groupby(overview.held_rows, key=lambda saved: saved.file_hash)]
        urgent = set(overview.worklist.patient_id[overview.worklist.is_urgent])
        files.sort(key=lambda rows: urgent.isdisjoint(each.patient_id for each in rows))
        if more := sum(map(len, files[MOST_FILES_SHOWN:])):
            self.held.addWidget(label(f"{counted(more, 'more row is', 'more rows are')} held back, and shown in turn."))
        for rows in files[:MOST_FILES_SHOWN]:
            source = "the link" if rows[0].file_name == THE_LINK else shortened(rows[0].file_name)
            text = column(
                label(f"{counted(len(rows), 'row')} from {source} held back", "strong"),
                label(f"{rows[0].cell}: {rows[0].cause}", wrap=True),
                spacing=2,
            )
            action = (
                button("Correct or dismiss…", partial(self._review, rows))
                if may_import
                else label("A scientist settles held rows.", "muted")
            )
            self.held.addWidget(panel(row(text, action, margin=12, grow=text), "banner"))

        def cells(record: ImportRecord) -> list[Cell]:
            when = written_moment(record.imported_at, overview.settings.date_format)
            texts = (
                when,
                record.file_name,
                record.imported_by,
                ("Undone: " if record.undone else "") + record.summary,
            )
            return [Cell(text, "muted" if record.undone else "") for text in texts]

        self.history.fill_with(["When", "File", "By", "Rows"], list(map(cells, overview.imports[:MOST_IMPORTS_LISTED])))
        self._imports = overview.imports[:MOST_IMPORTS_LISTED]
        self._earlier.setVisible(bool(overview.imports))
        self._offer_undo()

    def _import_to_undo(self) -> ImportRecord | None:
        """The one that is selected or, with none, the latest."""
        chosen = [self._imports[row] for row in self.history.selected_rows() if row < len(self._imports)]
        return next((record for record in chosen or self._imports if not record.undone), None)

    def _offer_undo(self) -> None:
        self.undo_button.setText(
            "Undo the selected import…" if self.history.selected_rows() else "Undo the latest import…"
        )
        self.undo_button.setEnabled(self._import_to_undo() is not None)

    def _undo(self) -> None:
        lab, record = self._workspace.lab, self._import_to_undo()
        consequence = (
            "Its results leave the lab, every risk goes back to what it was before, and requests that it raised are "
            "withdrawn."
        )
        if record and confirm(self, f"Undo the import of {record.file_name}?", consequence, "Undo the import"):
            self._workspace.jobs.start("Undoing", lambda progress: undo_import(lab, record.key, progress), self._undone)

    def _undone(self, record: ImportRecord) -> None:
        self._workspace.announced.emit(f"Undid the import of {record.file_name} ({record.summary}).")
        self._workspace.refresh()
