"""Every woman, the worst first, beside the page of the one selected."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QLineEdit, QPushButton, QSplitter, QStackedWidget, QWidget

from engine.core.columns import Ints
from engine.core.formatting import DateFormat, counted, one_in, shortened, today, written_date
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff, Worklist
from engine.reports.patient import Badge
from engine.service.lab import Overview
from engine.service.reporting.documents import patient_reports
from engine.service.reporting.exports import export_visits
from engine.service.reporting.patients import Patient, open_patient
from engine.service.reporting.signing import normals_to_look_at, routine_drafts
from engine.triage.standing import Standing
from ovscreen_gui.pages.worklist.patient import PatientView
from ovscreen_gui.pages.worklist.sign_dialogs import NormalsDialog, left_out_notice
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, restyle, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.widgets.printing import ReportPreview, save_as_pdf
from ovscreen_gui.widgets.tables import Cell, Table, standing_cell
from ovscreen_gui.workspace import Workspace

SIGNED = "✓"
SIGN_OFF_MARKS = {SignOff.DRAFT: ("", ""), SignOff.AMENDED: ("!", "severe"), SignOff.ISSUED: (SIGNED, "muted")}
SORT_KEYS = {
    "Category": "standing",
    "ID": "patient_id",
    "Risk": "risk",
    "Due": "due_day",
    SIGNED: "sign_off",
    "Name": "name",
}
BADGES = {standing: Badge.of(standing) for standing in sorted(Standing, reverse=True)}


def _banner(text: QLabel, action: QPushButton) -> QWidget:
    banner = panel(row(text, action, margin=8, grow=text), "banner")
    banner.hide()
    return banner


def _due(women: Worklist, her: int, style: DateFormat) -> Cell:
    """Or what takes the place of the test that her category would ask for."""
    need, due = Need(women.need[her]), women.due_day[her]
    tip = women.pathway[her]
    if need == Need.STOPPED or (tip and need == Need.ASSESSMENT):
        return Cell(need.word, "severe" if need else "muted", tip=tip)
    if need == Need.SCAN and women.standing[her] < Standing.ELEVATED:
        return Cell("Scan awaited", "elevated", tip=tip)
    return Cell(written_date(due, style), "severe" if need > Need.ROUTINE and due < today() else "muted", tip=tip)


class WorklistPage(QWidget):
    def __init__(self, workspace: Workspace, go_to: Callable[[str], None]) -> None:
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
        self.report_filters = {state: button("", self._list, "chip") for state in SIGN_OFF_MARKS}
        for place, chip in enumerate(self.report_filters.values()):
            chip.setCheckable(True)
            chips.addWidget(chip, 2, place)

        self._held_text = label(wrap=True)
        self.held = _banner(self._held_text, button("Review", partial(go_to, "Import")))
        self._alert_text = label(wrap=True)
        self.alert = _banner(self._alert_text, button("See why", partial(go_to, "Quality")))
        self.table = Table("Worklist")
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
                self.alert,
                self.table,
                row(
                    self.count,
                    STRETCH,
                    button("Export…", self.export),
                    button("Authorise Normals…", self._authorise_normals),
                ),
            )
        )
        listing.setMinimumWidth(340)

        self.patient = PatientView(workspace, self.preview, self.save)
        self._message = label(kind="muted")
        self._detail = QStackedWidget()
        self._detail.addWidget(panel(row(STRETCH, self._message, STRETCH)))
        self._detail.addWidget(self.patient)
        self._splitter = splitter = QSplitter(childrenCollapsible=False, handleWidth=14)
        splitter.addWidget(listing)
        splitter.addWidget(self._detail)
        splitter.setStretchFactor(1, 1)
        self.setLayout(column(splitter))
        workspace.changed.connect(self._show_lab)
        workspace.alerted.connect(self._show_alerts)

    def selected_ids(self) -> list[str]:
        if self._overview is None:
            return []
        return list(self._overview.worklist.patient_id[self._shown[self.table.selected_rows()]])

    def preview(self) -> None:
        if patient_ids := self.selected_ids():
            ReportPreview(self, self._workspace, patient_reports(self._workspace.lab, patient_ids)).open()

    def save(self) -> None:
        if patient_ids := self.selected_ids():
            save_as_pdf(self, self._workspace, patient_reports(self._workspace.lab, patient_ids))

    def export(self) -> None:
        lab = self._workspace.lab
        if path := ask_file_to_save(self, "Export every visit", "ovscreen-results.xlsx", TABLES):
            self._workspace.perform("Exporting", partial(export_visits, lab, path), f"Saved {path}.")

    def _authorise_normals(self) -> None:
        def offer(found: tuple[Worklist, list[str]]) -> None:
            women, left_out = found
            if len(women):
                NormalsDialog(self, self._workspace, women, left_out).open()
            elif left_out:
                self._workspace.announced.emit(left_out_notice(left_out))
            else:
                self._workspace.announced.emit(
                    "No routine Normal is waiting. Any other draft is authorised on her page."
                )

        lab = self._workspace.lab
        self._workspace.jobs.start(
            "Finding the Normals", lambda progress: (routine_drafts(lab), list(normals_to_look_at(lab))), offer
        )

    def _show_alerts(self) -> None:
        alerts = self._workspace.alerts
        self._alert_text.setText(f"{counted(len(alerts), 'quality alert')}: recent risks may be wrong.")
        self.alert.setVisible(bool(alerts))

    def show_woman(self, patient_id: str) -> None:
        self._show_everyone()
        self._wanted = patient_id
        self._list()

    def sort_by(self, place: int) -> None:
        """As a click on that column's header would."""
        header = self.table.horizontalHeader()
        if place < header.count():
            turns = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (place, Qt.SortOrder.AscendingOrder)
            header.setSortIndicator(place, Qt.SortOrder.DescendingOrder if turns else Qt.SortOrder.AscendingOrder)

    def show_worst_first(self) -> None:
        self._wanted = ""
        self.table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self._show_everyone()
        self._wanted = ""

    def _show_everyone(self) -> None:
        for chip in (*self.filters.values(), *self.report_filters.values()):
            chip.setChecked(False)
        self.search.clear()
        self._list()

    def _show_lab(self, overview: Overview) -> None:
        if self._overview is None or self._overview.worklist.has_names != overview.worklist.has_names:
            self._splitter.setSizes([546 if overview.worklist.has_names else 460, 600])
        self._overview = overview
        for standing, badge in BADGES.items():
            count = int((overview.worklist.standing == standing).sum())
            self.filters[standing].setText(f"{badge.shape} {badge.word} {count:,}")
        for state, chip in self.report_filters.items():
            count = int((overview.worklist.sign_off == state).sum())
            chip.setText(f"{SIGN_OFF_MARKS[state][0]} {state.word} {count:,}".strip())
            restyle(chip, "tone", "severe" if count and state == SignOff.AMENDED else "")
        self.everyone.setText(f"All {len(overview.worklist):,}")
        self.held.setVisible(bool(overview.held_rows))
        self._held_text.setText(f"{counted(len(overview.held_rows), 'row is', 'rows are')} held back and not scored.")
        self.patient.shown = None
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
        if states := [state for state, chip in self.report_filters.items() if chip.isChecked()]:
            shown = shown[np.isin(women.sign_off[shown], states)]
        style = self._overview.settings.date_format

        def cell(place: int, number: int) -> Cell:
            her, name = shown[place], headers[number]
            if name == "Category":
                return standing_cell(women.standing[her])
            if name == "Risk":
                return Cell(one_in(women.risk[her]) or ("Held row" if women.waiting[her] else "–"))
            if name == "Due":
                return _due(women, her, style)
            if name == SIGNED:
                state = SignOff(women.sign_off[her])
                return Cell(*SIGN_OFF_MARKS[state], tip=state.word)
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
        if self.patient.shown and self.patient.shown.page.patient_id == patient_id:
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

    def _show_patient(self, patient: Patient | None = None) -> None:
        if patient:
            self.patient.show_patient(patient)
        self.patient.setEnabled(True)
        self._detail.setCurrentWidget(self.patient)

    def _say(self, message: str) -> None:
        self._message.setText(message)
        self._detail.setCurrentIndex(0)
