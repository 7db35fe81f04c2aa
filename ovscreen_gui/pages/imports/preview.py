"""A file before it is stored: how it is read, what is asked, and what becomes of every row."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from engine.core.formatting import counted, shortened
from engine.core.progress import Progress
from engine.pathway.worklist import Worklist
from engine.service.imports.reading import CODE_PAGES, Fate, ImportOptions, Preview, Upload
from engine.service.imports.stopped_women import still_stopped
from engine.service.imports.storing import commit_import, export_held_rows, preview_import
from engine.service.lab import Permission
from ovscreen_gui.pages.imports.columns import ColumnsPanel
from ovscreen_gui.pages.imports.questions import QuestionsPanel
from ovscreen_gui.pages.imports.reading_problem import ProblemBanner
from ovscreen_gui.pages.imports.rows import RowsPanel
from ovscreen_gui.pages.imports.unsettled_columns import UnsettledPanel
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, clear, column, label, row, show_text
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.workspace import Workspace

DATE_ORDERS = {
    "": "Dates: as the file shows",
    "dmy": "Dates: day first",
    "mdy": "Dates: month first",
    "ymd": "Dates: year first",
}


class ImportPreview(QWidget):
    closed = Signal()
    stored = Signal(str, object)  # what was imported, and the women whom it flags
    wants_encoding = Signal(object, str)  # the file is to be opened again, in this one

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._upload: Upload | None = None
        self._options = ImportOptions()
        self.seen: Preview | None = None

        self.title, self.equation = label(kind="title", wrap=True), label(kind="heading", wrap=True)
        self.notices = label(kind="caption", wrap=True)
        self._sheet_place = row()
        self.date_order = Choice("Order of dates", DATE_ORDERS, partial(self._answer, "date_order"))
        self.date_order.setMinimumContentsLength(18)
        self.encoding = Choice("Encoding", {}, self._change_encoding)
        self.encoding.setMinimumContentsLength(18)
        self.questions = QuestionsPanel()
        self.questions.changed.connect(self._revise)
        self.unsettled = UnsettledPanel(may_scroll=True)
        self.unsettled.settled.connect(lambda meanings: self._answer("roles", {**self._options.roles, **meanings}))
        self.problem = ProblemBanner()
        self.problem.answered.connect(self._answer)
        self.columns, self.rows = ColumnsPanel(), RowsPanel(workspace)
        self.columns.changed.connect(self._revise)
        self.rows.changed.connect(self._revise)
        self.accept_changes = QCheckBox()
        self.accept_changes.clicked.connect(lambda: self._answer("accept_changes", self.accept_changes.isChecked()))
        self.history = QCheckBox("Load as history: these results were reported and dealt with before")
        self.history.setToolTip(
            "They make no drafts, and no requests for what is long past. A flagged latest result is still listed"
        )
        self.history.clicked.connect(lambda: self._answer("is_history", self.history.isChecked()))
        self.export_button = button("Export held rows…", self._export_held)
        self.import_button = button("Import", self._commit, "primary")
        asked = (self.problem, self.unsettled, self.questions)
        verdict = column(*asked, self.equation, self.notices, self.rows, spacing=6, grow=self.rows)
        body = row(self.columns, verdict, spacing=14, grow=verdict)
        self.setLayout(
            column(
                row(self.title, self._sheet_place, self.encoding, self.date_order, grow=self.title),
                body,
                row(
                    self.export_button,
                    STRETCH,
                    column(self.history, self.accept_changes, spacing=0),
                    button("Cancel", self.close_file),
                    self.import_button,
                ),
                spacing=10,
                grow=body,
            )
        )

    def open_upload(self, upload: Upload, shown: Callable[[], None]) -> None:
        self._upload, self._options = upload, upload.options
        self.columns.forget()
        self.rows.forget()
        self.unsettled.forget()
        self.title.setText(shortened(upload.content.name, 70))
        encodings = {upload.encoding: upload.encoding.upper(), "utf-8": "UTF-8"} | CODE_PAGES
        self.encoding.offer({code: f"Text: {script}" for code, script in encodings.items()})
        self.encoding.setVisible(bool(upload.encoding))
        clear(self._sheet_place)
        if len(upload.sheets) > 1:
            sheets = {name: f"Sheet: {name}{' (hidden)' if hidden else ''}" for name, hidden in upload.sheets}
            choice = Choice("Sheet", {"": "Sheets: all with results"} | sheets, partial(self._answer, "sheet"))
            choice.setMinimumContentsLength(18)
            self._sheet_place.addWidget(choice)
        self._check(shown, self.close_file)

    def focus_first(self) -> None:
        """On the answer to a question, or else on the first row that needs attention."""
        # On the question and not its first answer, or a stray key would settle it, and the lab would remember that.
        asked = self.questions if self.questions.answers else self.rows.table
        next(iter(self.problem.answers), asked).setFocus()

    def _change_encoding(self, encoding: str) -> None:
        if self._upload and self._upload.path:
            self.wants_encoding.emit(self._upload.path, encoding)

    def close_file(self) -> None:
        self._workspace.jobs.drop(self)
        self._upload = self.seen = None
        self.closed.emit()

    def _answer(self, option: str, value: Any) -> None:
        self._revise(lambda options: replace(options, **{option: value}))

    def _revise(self, revised: Callable[[ImportOptions], ImportOptions]) -> None:
        self._options = revised(self._options)
        self._check(lambda: None, self._show_last)

    def _check(self, shown: Callable[[], None], stopped: Callable[[], None]) -> None:
        if self._upload is None:
            return

        def done(seen: Preview) -> None:
            self.seen = seen
            self._show_last()
            shown()

        self.import_button.setEnabled(False)
        work = partial(preview_import, self._workspace.lab, self._upload, self._options)
        self._workspace.jobs.start("Checking the rows", work, done, stopped, self)

    def _show_last(self) -> None:
        self.setEnabled(True)
        if (seen := self.seen) is None:
            return
        self._options = seen.options
        self.columns.show_preview(seen)
        self.rows.show_preview(seen)
        self.date_order.show_value(seen.options.date_order)
        self.date_order.setVisible("sample_date" in seen.roles)
        was_answering = any(answer.hasFocus() for answer in (*self.problem.answers, *self.questions.answers))
        unsettled = seen.unsettled if seen.plan and self._workspace.may(Permission.IMPORT) else ()
        self.unsettled.show_columns(unsettled, seen.catalogue.markers)
        self.questions.show_questions(seen.plan.tally.questions if seen.plan else [])
        self.problem.show_problem(seen.problem)
        if was_answering:
            self.focus_first()

        tally = seen.plan.tally if seen.plan else None
        changed = tally.count(Fate.CHANGED) if tally else 0
        notices = list(tally.notices) if tally else []
        if tally and tally.settles:
            notices.append(f"This settles {counted(tally.settles, 'row')} held back earlier.")
        if tally and len(tally.held_back):
            notices.append("Held rows are kept in the lab, unscored, until they are corrected or dismissed.")
        show_text(self.equation, tally.equation() if tally else "")
        show_text(self.notices, "" if unsettled else " ".join(shortened(notice, 220) for notice in notices))
        self.history.setVisible(
            seen.table is not None and bool(seen.table.has_visits.any()) and not seen.table.is_extract
        )
        self.history.setChecked(seen.options.is_history)
        self.accept_changes.setVisible(changed > 0)
        self.accept_changes.setChecked(seen.options.accept_changes)
        self.accept_changes.setText(
            f"Confirm the changes in {counted(changed, 'row')}; the old values are kept on record"
        )
        self.export_button.setVisible(tally is not None and len(tally.held_back) > 0)
        nothing_new = seen.plan is not None and seen.changes_nothing
        is_refused = seen.plan is not None and not seen.plan.is_enrolment and not self._workspace.may(Permission.IMPORT)
        hindrance = "Nothing new to import" if nothing_new else "A scientist must import results" if is_refused else ""
        self.import_button.setText(hindrance or "Import")
        self.import_button.setEnabled(seen.plan is not None and not hindrance)

    def _export_held(self) -> None:
        if self.seen and (path := ask_file_to_save(self, "Export the held rows", "held-rows.xlsx", TABLES)):
            self._workspace.perform(
                "Exporting",
                partial(export_held_rows, self._workspace.lab, self.seen.ready().tally, path),
                f"Saved {path}.",
            )

    def _commit(self) -> None:
        if (seen := self.seen) is None:
            return

        lab = self._workspace.lab

        def store(progress: Progress) -> tuple[Worklist, str]:
            return commit_import(lab, seen, progress), still_stopped(lab, seen.ready())

        def done(stored: tuple[Worklist, str]) -> None:
            (flagged, of_the_stopped), tally = stored, seen.ready().tally
            self.setEnabled(True)
            if self.seen is seen:
                self.close_file()
            told = f"Imported {shortened(tally.origin.name)}: {tally.equation()}."
            if seen.unsettled or seen.ready().reported:
                told += " Some signing and letters wait: see the Import page."
            self.stored.emit(f"{told} {of_the_stopped}".strip(), flagged)
            self._workspace.refresh()

        def stopped() -> None:
            self._workspace.announced.emit("Nothing was stored.")
            self._check(lambda: None, self._show_last)

        self.setEnabled(False)
        self._workspace.jobs.start("Importing", store, done, stopped)
