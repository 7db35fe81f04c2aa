"""The worklist: what needs doing today or everyone, and the page of the woman who is opened from it."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QStackedWidget

from engine.core.columns import Ints, is_among
from engine.core.formatting import DateFormat, counted, one_in, shortened, today, written_date
from engine.domain.records import POPULATION
from engine.pathway.worklist import SignOff, Worklist
from engine.reports.actions import days_late, short_action, tone_of, what_to_do
from engine.reports.patient import Badge
from engine.service.follow_up.recall import in_group
from engine.service.lab import Overview, Permission
from engine.service.reporting.documents import patient_reports
from engine.service.reporting.exports import export_women
from engine.service.reporting.patients import Patient, open_patient
from engine.triage.standing import Standing
from ovscreen_gui.charts.trace import TRACE_WIDTH
from ovscreen_gui.charts.view import load_pyqtgraph
from ovscreen_gui.pages.worklist.notices import Notices
from ovscreen_gui.pages.worklist.patient import PatientView
from ovscreen_gui.pages.worklist.sign_dialogs import authorise_normals
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, column, label, panel, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.widgets.group_choice import GroupChoice, short_group_name
from ovscreen_gui.widgets.printing import ReportPreview, save_as_pdf
from ovscreen_gui.widgets.tables import Cell, TableView, standing_cell
from ovscreen_gui.workspace import Workspace

SORT_KEYS = {
    "Category": "",  # the order that they are already in
    "Name": "name",
    "ID": "patient_id",
    "Group": "risk_group",
    "Result": "result",
    "Trend": "result",
    "Sample": "day",
    "Risk": "risk",
    "Report": "sign_off",
    "Action": "due_day",
}
COLUMNS = list(SORT_KEYS)
REPORT_TONES = {SignOff.AMENDED: "severe", SignOff.DRAFT: ""}
CELLS_REMEMBERED = 1024
SEARCH_HINT = "Name, ID, date of birth, or national or sample number"
OWN_CUT_OFFS = "Cut-offs differ by risk group and age, so a Normal carrier can have a higher risk than a flagged woman."


def _cell(women: Worklist, her: int, name: str, marker: str, style: DateFormat) -> Cell:
    """`marker` is in the header, if everyone's result is of the same one."""
    if name == "Category":
        return standing_cell(women.standing[her])
    if name == "Result":
        return Cell(women.results_in_words(her, with_marker=not marker))
    if name == "Group":
        group = women.risk_group[her]
        return Cell(short_group_name(group), "muted" if group == POPULATION else "")
    if name == "Trend":
        levels = women.levels[her].split()
        tone = Badge.of(Standing(women.standing[her])).tone
        tip = f"{women.marker[her]}, the latest last: {', '.join(levels)}" if levels else ""
        return Cell(", ".join(levels), tone, tip=tip, trace=list(map(float, levels)))
    if name == "Sample":
        age = women.age[her]
        return Cell(written_date(women.day[her], style) or (f"Age {age:.4g}" if age == age else ""))
    if name == "Risk":
        return Cell(one_in(women.risk[her]) or ("Held row" if women.waiting[her] else "–"))
    if name == "Report":
        state = SignOff(women.sign_off[her])
        return Cell(state.word, REPORT_TONES.get(state, "muted"))
    if name == "Action":
        tone = tone_of(women.need[her], women.standing[her])
        calm = "" if days_late(women, her, today()) else "muted"
        words = short_action(women, her, today(), style)
        return Cell(words, calm if tone in ("normal", "neutral") else tone, tip=what_to_do(women, her, today(), style))
    return Cell(women.patient_id[her] if name == "ID" else women.name[her])


class WorklistPage(QStackedWidget):
    def __init__(self, workspace: Workspace, go_to: Callable[[str], None]) -> None:
        super().__init__()
        self._workspace = workspace
        self._women = Worklist.of(0)
        self._shown: Ints = np.empty(0, dtype=np.int64)
        self._round: list[str] = []  # the list as it stood when she was opened: signing her takes her off it
        self.opened = ""
        self._go_to, self._came_from = go_to, "Worklist"

        self.search = QLineEdit(placeholderText=SEARCH_HINT)
        self.search.textChanged.connect(lambda: self.search.setClearButtonEnabled(True))  # its icon is slow to load
        self.search.setAccessibleName("Search")
        self.search.textChanged.connect(self._list)
        self.to_do, self.everyone = (button("", self._list, "chip") for _ in range(2))
        views = QButtonGroup(self)
        for chip in (self.to_do, self.everyone):
            chip.setCheckable(True)
            views.addButton(chip)
        self.to_do.setChecked(True)
        self.to_do.setToolTip(
            "Reports to sign, rows to settle, open requests that are not in hand, and overdue repeats"
        )
        self.category, self.report = (Choice(name, {}, self._filter) for name in ("Category", "Report"))
        for choice in (self.category, self.report):
            choice.setMinimumContentsLength(13)
        self.group = GroupChoice(lambda _: self._list())
        self.notices = Notices(workspace, go_to, self.show_woman)
        self.table = TableView("Worklist")
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.table.activated.connect(self.open_selected)
        self.search.returnPressed.connect(self._search_entered)
        header = self.table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._list)
        self.tally, self.cut_offs = label(kind="caption"), label(kind="caption", wrap=True)
        self.enrol_button = button("Enrol a woman…", self.enrol)
        self.normals_button = button("Authorise Normals…", partial(authorise_normals, self, workspace))
        self.print_button, self.save_button = button("", self.preview), button("", self.save)
        self.open_button = button("Open her page", self.open_selected, "primary")
        acts = (self.enrol_button, button("Export…", self.export), self.normals_button)
        heading = row(label("Worklist", "title"), self.notices.beside_title, *acts, grow=self.notices.beside_title)
        self._filters = (self.to_do, self.everyone, self.category, self.report, self.group)
        filters = row(*self._filters, self.search, spacing=6, grow=self.search)
        footing = row(
            self.tally, self.cut_offs, self.save_button, self.print_button, self.open_button, grow=self.cut_offs
        )
        self._listing = panel(column(heading, self.notices, filters, self.table, footing, grow=self.table))

        self.patient = PatientView(workspace, self.preview, self.save, self._go_back, self._step)
        self.patient.renamed.connect(self.show_woman)
        back = QShortcut(QKeySequence(Qt.Key.Key_Escape), self.patient, self._step_back)
        back.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self._opening = panel(row(STRETCH, label("Opening her page…", "muted"), STRETCH))
        for part in (self._listing, self.patient, self._opening):
            self.addWidget(part)
        workspace.changed.connect(self._show_lab)
        workspace.women_changed.connect(self._show_changes)

    def selected_ids(self) -> list[str]:
        """Hers, while her page is open."""
        return [self.opened] if self.opened else list(self._women.patient_id[self._shown[self.table.selected_rows()]])

    def _with_reports(self) -> list[str]:
        without = set(self._women.patient_id[~self._women.has_sample])
        return [patient_id for patient_id in self.selected_ids() if patient_id not in without]

    def preview(self) -> None:
        if patient_ids := self._with_reports():
            ReportPreview(self, self._workspace, patient_reports(self._workspace.lab, patient_ids)).open()

    def save(self) -> None:
        if patient_ids := self._with_reports():
            save_as_pdf(self, self._workspace, patient_reports(self._workspace.lab, patient_ids))

    def export(self) -> None:
        """Write the visits of the women in the list or, while her page is open, hers."""
        patient_ids = [self.opened] if self.opened else self._women.patient_id[self._shown].tolist()
        title = f"Export the visits of {counted(len(patient_ids), 'woman', 'women')}"
        if not patient_ids:
            self._workspace.announced.emit("The list is empty, so there is nothing to export.")
        elif path := ask_file_to_save(self, title, "ovscreen-results.xlsx", TABLES):
            work = partial(export_women, self._workspace.lab, patient_ids, path)
            self._workspace.jobs.start("Exporting", work, self._workspace.announced.emit)

    def enrol(self) -> None:
        from ovscreen_gui.pages.worklist.register_dialogs import EnrolDialog  # it loads the importer

        if self._workspace.may(Permission.REGISTER):
            EnrolDialog(self, self._workspace).open()

    def open_selected(self) -> None:
        if rows := self.table.selected_rows():
            current = self.table.currentIndex().row()
            self._round, self._came_from = list(self._women.patient_id[self._shown]), "Worklist"
            self._open(self._round[current if current in rows else rows[0]])

    def show_woman(self, patient_id: str, came_from: str = "Worklist", among: Sequence[str] = ()) -> None:
        """Open her page. Back returns to the page that she `came_from`, and Next goes through those she is `among`."""
        self._round, self._came_from = list(among) or [patient_id], came_from
        self._open(patient_id)

    def _go_back(self) -> None:
        self.show_list()
        if self._came_from != "Worklist":
            self._go_to(self._came_from)

    def show_list(self) -> None:
        self._workspace.jobs.drop(self.patient)
        self._select([self.opened] if self.opened else self.selected_ids())
        self.opened = ""
        self.setCurrentWidget(self._listing)
        self._selection_changed()
        if self.isVisible():
            self.table.setFocus()

    def show_to_do(self) -> None:
        self.table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        for choice in (self.category, self.report, self.group):
            choice.setCurrentIndex(0)
        self.to_do.setChecked(True)
        self.search.clear()
        self._list()
        self.show_list()
        self.table.select_rows([])  # so that the worst is selected once the list is fresh

    def sort_by(self, place: int) -> None:
        """As a click on that column's header would."""
        header = self.table.horizontalHeader()
        turns = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (place, Qt.SortOrder.AscendingOrder)
        header.setSortIndicator(place, Qt.SortOrder.DescendingOrder if turns else Qt.SortOrder.AscendingOrder)

    def _step_back(self) -> None:
        if (enlarge := self.patient.charts.enlarge_button).isChecked():
            enlarge.click()
        else:
            self._go_back()

    def _step(self, by: int) -> None:
        self._open(self._round[self._round.index(self.opened) + by])

    def _open(self, patient_id: str) -> None:
        # Until her page arrives, the last woman's must not be taken for hers.
        if self.patient.shown is None or self.patient.shown.page.patient_id != patient_id:
            self.patient.setEnabled(False)
            if self.currentWidget() is self._listing:
                self.setCurrentWidget(self._opening)
        self.opened, lab = patient_id, self._workspace.lab
        place = self._round.index(patient_id)

        def show(patient: Patient) -> None:
            is_new = not self.patient.isEnabled() or self.currentWidget() is not self.patient
            self.patient.show_patient(patient, place, len(self._round))
            self.patient.back_button.setText(f"‹ {self._came_from}")
            self.patient.setEnabled(True)
            self.setCurrentWidget(self.patient)
            if is_new and self.isVisible():
                self.patient.focus_first()

        def read(_: object) -> Patient:
            load_pyqtgraph()
            return open_patient(lab, patient_id)

        self._workspace.jobs.start("Opening her page", read, show, self.show_list, self.patient)

    def _show_lab(self) -> None:
        self._show_changes([self.opened])

    def _show_changes(self, patient_ids: list[str]) -> None:
        women, may = self._workspace.overview.worklist, self._workspace.may
        self.to_do.setText(f"To do today  {int(women.to_do(today()).sum()):,}")
        self.everyone.setText(f"Everyone  {len(women):,}")
        badges = {standing: Badge.of(standing) for standing in sorted(Standing, reverse=True)}
        categories = {standing: f"{badge.shape} {badge.word}" for standing, badge in badges.items()}
        states = {state: state.word for state in SignOff if state.word}
        for choice, anything, titles, values in (
            (self.category, "Any category", categories, women.standing),
            (self.report, "Any report", states, women.sign_off),
        ):
            counts, chosen = np.bincount(values, minlength=len(Standing)), choice.currentData()
            choice.offer(
                {"": anything} | {str(int(code)): f"{title}  {counts[code]:,}" for code, title in titles.items()}
            )
            choice.show_value(chosen)
        self.group.offer_groups(women)
        self.enrol_button.setVisible(may(Permission.REGISTER))
        self.normals_button.setVisible(may(Permission.AUTHORISE))
        self.notices.show_lab()
        self._list()
        if self.opened and self.opened not in women.patient_id:  # merged away, or another lab
            self.show_list()
        elif self.opened and self.opened in patient_ids:
            self._open(self.opened)

    def _filter(self, chosen: str) -> None:
        if chosen:  # its count is of everyone
            self.everyone.setChecked(True)
        self._list()

    def _search_entered(self) -> None:
        if len(self._shown) == 1:
            self.open_selected()
        else:
            self.table.setFocus()

    def _list(self) -> None:
        if not hasattr(self._workspace, "overview"):
            return
        overview, header, text = self._workspace.overview, self.table.horizontalHeader(), self.search.text().strip()
        women, sort_by = overview.worklist, SORT_KEYS[COLUMNS[header.sortIndicatorSection() % len(COLUMNS)]]
        reverse = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        # A search is for her, wherever she is.
        wanted = women.to_do(today()) if self.to_do.isChecked() and not text else np.ones(len(women), dtype=bool)
        for choice, values in ((self.category, women.standing), (self.report, women.sign_off)):
            if choice.currentData() and not text:
                wanted &= values == int(choice.currentData())
        if not text:
            wanted &= in_group(overview, self.group.currentData())
        for part in self._filters:
            part.setEnabled(not text)

        def find(_: object = None) -> Ints:
            found = women.find(text, overview.settings.date_format) if text else np.flatnonzero(wanted)
            return women.in_order(found, sort_by, reverse)

        if text or sort_by:
            self._workspace.jobs.start("Searching", find, partial(self._fill, overview), channel=self)
        else:
            self._workspace.jobs.drop(self)
            self._fill(overview, find())

    def _fill(self, overview: Overview, shown: Ints) -> None:
        women, style = overview.worklist, overview.settings.date_format
        selected = list(self._women.patient_id[self._shown[self.table.selected_rows()]])
        scrolled = self.table.verticalScrollBar().value() if women is not self._women else 0
        marker = women.only_marker
        self._women, self._shown = women, shown
        headers = [marker if marker and name == "Result" else name for name in COLUMNS]
        searched = self.search.text().strip()

        @lru_cache(maxsize=CELLS_REMEMBERED)  # Qt asks for each several times in one painting
        def cell(place: int, at: int) -> Cell:
            her = shown[place]
            if searched and COLUMNS[at] == "Name" and (born := written_date(women.birth_day[her], style)):
                return Cell(f"{women.name[her]}, born {born}")  # which tells namesakes apart
            return _cell(women, her, COLUMNS[at], marker, style)

        self.table.fill(headers, len(shown), cell)  # results line up on the left, since other markers' may follow them
        self.table.setColumnHidden(COLUMNS.index("Name"), not women.has_names)
        self.table.setColumnHidden(COLUMNS.index("Group"), women.risk_groups == [POPULATION])
        self.table.setColumnWidth(COLUMNS.index("Trend"), TRACE_WIDTH + 14)
        self.tally.setText(f"{len(shown):,} of {counted(len(women), 'woman', 'women')}")
        self.cut_offs.setText(OWN_CUT_OFFS if (women.risk_group[shown] != POPULATION).any() else "")
        self.table.when_empty = (
            f"No woman matches “{shortened(searched, 30)}”."
            if searched
            else "Nothing needs doing today. Import the week’s results, or see who is due on Recall."
            if self.to_do.isChecked()
            and not any(each.currentData() for each in (self.category, self.report, self.group))
            else "No woman is in this list. Choose Everyone, and set each filter to Any, to see them all."
        )
        self._select(selected)
        self.table.verticalScrollBar().setValue(scrolled)
        self._selection_changed()

    def _select(self, patient_ids: list[str]) -> None:
        """Select these women again or, if none is listed, the first who is."""
        places = (
            np.flatnonzero(is_among(self._women.patient_id[self._shown], patient_ids)).tolist() if patient_ids else []
        )
        self.table.select_rows(places or [0][: len(self._shown)])

    def _selection_changed(self) -> None:
        count = len(self._with_reports())
        self.print_button.setText(f"Print {count:,} reports…" if count > 1 else "Print…")
        self.save_button.setText(f"Save {count:,} PDFs…" if count > 1 else "Save PDF…")
        for action in (self.print_button, self.save_button):
            action.setEnabled(count > 0)
        self.open_button.setEnabled(bool(self.table.selected_rows()))
