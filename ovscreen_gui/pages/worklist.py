"""Every woman, the worst first, beside the page of the one selected."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSplitter, QStackedWidget, QWidget

from engine.columns import Ints
from engine.formatting import counted, long_date, one_in, shortened
from engine.reports.patient import Badge, PatientPage
from engine.triage.standing import Standing
from engine.workflows.lab import Overview
from engine.workflows.patients import open_patient
from ovscreen_gui.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.pages.patient import PatientView
from ovscreen_gui.printing import ReportPreview, save_as_pdf
from ovscreen_gui.tables import Cell, Table, standing_cell
from ovscreen_gui.widgets import STRETCH, button, column, label, panel, row
from ovscreen_gui.workspace import Workspace

SORT_KEYS = {"Category": "standing", "ID": "patient_id", "Risk": "risk", "Due": "due_day", "Name": "name"}
BADGES = {standing: Badge.of(standing) for standing in sorted(Standing, reverse=True)}


class WorklistPage(QWidget):
    def __init__(self, workspace: Workspace, review_held: Callable[[], None]) -> None:
        super().__init__()
        self._workspace = workspace
        self._overview: Overview | None = None
        self._shown: Ints = np.empty(0, dtype=np.int64)
        self._wanted = ""

        self.search = QLineEdit(placeholderText="Search by ID or name", clearButtonEnabled=True)
        self.search.setAccessibleName("Search")
        self.search.textChanged.connect(self._list)
        self.filters = {standing: button("", self._list, "chip") for standing in BADGES}
        chips = QGridLayout()
        chips.setSpacing(4)
        for place, (standing, chip) in enumerate(self.filters.items()):
            chip.setCheckable(True)
            chip.setProperty("tone", BADGES[standing].tone)
            chips.addWidget(chip, *divmod(place, 3))
        self.filters[Standing.UNRESOLVED].setToolTip("A row of hers is held back, or her latest visit has no full risk")
        self.everyone = button("", self._show_everyone, "chip")
        chips.addWidget(self.everyone, 1, 2)

        self._held_text = label(wrap=True)
        self.held = panel(row(self._held_text, button("Review", review_held), margin=6, grow=self._held_text), "banner")
        self.table = Table("Worklist")
        self.table.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.search.returnPressed.connect(self.table.setFocus)
        header = self.table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._list)
        self.count = label(kind="caption")
        listing = panel(
            column(
                self.search,
                chips,
                self.held,
                self.table,
                row(self.count, STRETCH, button("Export…", self.export)),
            )
        )
        listing.setMinimumWidth(340)

        self.patient = PatientView(self.preview, self.save)
        self._message = label(kind="muted")
        self._detail = QStackedWidget()
        self._detail.addWidget(panel(row(STRETCH, self._message, STRETCH)))
        self._detail.addWidget(self.patient)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=14)
        splitter.addWidget(listing)
        splitter.addWidget(self._detail)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([430, 760])
        self.setLayout(column(splitter))
        workspace.changed.connect(self._show_lab)

    def selected_ids(self) -> list[str]:
        if self._overview is None:
            return []
        return list(self._overview.worklist.patient_id[self._shown[self.table.selected_rows()]])

    def preview(self) -> None:
        if self._overview and (patient_ids := self.selected_ids()):
            ReportPreview(self, self._workspace, patient_ids, self._overview.settings.paper).open()

    def save(self) -> None:
        if patient_ids := self.selected_ids():
            save_as_pdf(self, self._workspace, patient_ids)

    def export(self) -> None:
        lab = self._workspace.lab
        if path := ask_file_to_save(self, "Export every visit", "ovscreen-results.xlsx", TABLES):
            self._workspace.perform(
                "Exporting", lambda progress: lab.scores(progress).save(path, progress), f"Saved {path}."
            )

    def show_worst_first(self) -> None:
        self._wanted = ""
        self.table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self._show_everyone()
        self._wanted = ""

    def _show_everyone(self) -> None:
        for chip in self.filters.values():
            chip.setChecked(False)
        self.search.clear()
        self._list()

    def _show_lab(self, overview: Overview) -> None:
        self._overview = overview
        for standing, badge in BADGES.items():
            count = int((overview.worklist.standing == standing).sum())
            self.filters[standing].setText(f"{badge.shape} {badge.word} {count:,}")
        self.everyone.setText(f"All {len(overview.worklist):,}")
        self.held.setVisible(bool(overview.held_rows))
        self._held_text.setText(f"{counted(len(overview.held_rows), 'row is', 'rows are')} held back and not scored.")
        self.patient.page = None
        self._list()

    def _list(self) -> None:
        if self._overview is None:
            return
        women, header = self._overview.worklist, self.table.horizontalHeader()
        headers = [name for name in SORT_KEYS if name != "Name" or women.has_names]
        shown = women.find(
            self.search.text(),
            [standing for standing, chip in self.filters.items() if chip.isChecked()],
            SORT_KEYS[headers[header.sortIndicatorSection() % len(headers)]],
            reverse=header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )

        def cell(place: int, number: int) -> Cell:
            her, name = shown[place], headers[number]
            if name == "Category":
                return standing_cell(Standing(women.standing[her]))
            if name == "Risk":
                return Cell(one_in(women.risk[her]) or ("Held row" if women.waiting[her] else "–"))
            if name == "Due":
                return Cell(long_date(women.due_day[her]), "muted")
            return Cell(women.patient_id[her] if name == "ID" else women.name[her])

        wanted, self._shown = self._wanted, shown
        self.table.fill(headers, len(shown), cell)
        self.table.setColumnHidden(headers.index("Due"), not women.has_dates)
        self.count.setText(f"{len(shown):,} of {counted(len(women), 'woman', 'women')}")
        if len(shown):
            self.table.selectRow(int(np.argmax(women.patient_id[shown] == wanted)))
        else:
            self._selection_changed()

    def _selection_changed(self) -> None:
        patient_ids, jobs = self.selected_ids(), self._workspace.jobs
        self.patient.set_selected(len(patient_ids))
        if not patient_ids or self._overview is None:
            jobs.drop(self)
            searched = f" “{shortened(self.search.text(), 30)}”" if self.search.text() else ""
            self._say(
                "Select a woman to see her risk."
                if len(self._shown)
                else f"No woman matches{searched}. Choose All to see everyone."
            )
            return
        current = self._overview.worklist.patient_id[self._shown[self.table.currentIndex().row()]]
        self._wanted = patient_id = current if current in patient_ids else patient_ids[0]
        if self.patient.page and self.patient.page.patient_id == patient_id:
            jobs.drop(self)
            self._show_patient()
            return
        # Until her page arrives, the last woman's must not be taken for hers.
        self.patient.setEnabled(False)
        if self._detail.currentWidget() is not self.patient:
            self._say("Opening her results…")
        lab = self._workspace.lab
        jobs.start(
            "Opening her results",
            lambda progress: open_patient(lab, patient_id),
            self._show_patient,
            lambda: self._say("Her results were not opened."),
            self,
        )

    def _show_patient(self, page: PatientPage | None = None) -> None:
        if page:
            self.patient.show_page(page)
        self.patient.setEnabled(True)
        self._detail.setCurrentWidget(self.patient)

    def _say(self, message: str) -> None:
        self._message.setText(message)
        self._detail.setCurrentIndex(0)
