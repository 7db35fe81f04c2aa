"""The Recall page: who is overdue, due, or awaiting a scan, and the clinic's lists."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QSpinBox

from engine.core.columns import is_among, known
from engine.core.formatting import counted, today, written_date
from engine.domain.records import EventKind
from engine.reports.clinic_wording import how_to_reach
from engine.service.follow_up.contacts import Contacts, read_contacts
from engine.service.follow_up.meeting import agenda, next_meeting
from engine.service.follow_up.recall import (
    CLINIC_LISTS,
    HEADERS,
    TITLES,
    USUAL_NOTICE_DAYS,
    RecallList,
    in_group,
    members,
)
from engine.service.lab import Overview, Permission
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.worklist.close_call_dialog import CloseCallDialog
from ovscreen_gui.pages.worklist.record_choices import ANY_OUTCOME, ANY_PHONE_CALL, ANY_SURGERY
from ovscreen_gui.pages.worklist.record_dialog import RecordDialog
from ovscreen_gui.widgets.builders import STRETCH, FactList, button, column, id_and_name, label, panel, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save
from ovscreen_gui.widgets.group_choice import GroupChoice
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import Cell, TableView, standing_cell
from ovscreen_gui.workspace import Workspace

RARE = ("urgent",)  # shown only while someone is on it
NO_DUE_DATES = "Results with ages and no dates give no due dates."
ABOUT = {
    "urgent": "Each stays here until someone records whom they told, and when.",
    "overdue": "Past their due date, the most urgent first.",
    "due": "Coming due, with any flagged woman who has no due date.",
    "scan": (
        "Each stays here until a clinician answers her request. Neither a blood result nor her withdrawal is enough, "
        "and if a correction takes away the cause of her request, someone must close it."
    ),
    "histology": "Each has had her operation, and stays here until her outcome is recorded: a cancer, or none.",
    "flagged": "Everyone who needs more than routine screening, whenever it is due, even if she declined it.",
    "stopped": "Not being called. A pause ends by itself; to end a stop, record that recall has resumed.",
    "meeting": "Each stays here until a decision is recorded. To add a woman, use Record on her page or on any list.",
    "surgery": "Each is still tested, and stays here until her operation is recorded or the plan is cancelled.",
    "review": "A woman in a risk group is reviewed a year after her first sample, and a year after each review.",
    "consent": "The women in a risk group whose consent has not been recorded. Nothing waits for it.",
}
# What Record starts on, from a list that is worked through by recording one thing.
USUAL_RECORDS: dict[str, str] = {
    "urgent": ANY_PHONE_CALL,
    "histology": ANY_OUTCOME,
    "meeting": EventKind.DECISION,
    "surgery": ANY_SURGERY,
    "review": EventKind.YEARLY_REVIEW,
    "consent": EventKind.CONSENT,
}
LINES_REMEMBERED = 256  # Qt asks for each cell several times in one painting
NUMERIC = [HEADERS.index(header) for header in ("Days late", "Reminders")]  # not a result: others may follow it


class RecallPage(LabPage):
    def __init__(self, workspace: Workspace, open_woman: Callable[[str, Sequence[str]], None]) -> None:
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
        self.table = TableView("Recall list")
        self.group = GroupChoice(self._load)
        self._contacts: tuple[Overview, Contacts] | None = None  # as they stood with that overview
        self.her_name, self.her_facts = label(kind="strong", wrap=True), FactList()
        self._her_card = panel(column(self.her_name, self.her_facts, spacing=4, margin=10), "card")
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.table.activated.connect(self._open)
        self.search = QLineEdit(placeholderText="Search this list", clearButtonEnabled=True)
        self.search.setAccessibleName("Search")
        self.search.textChanged.connect(self._load)
        header = self.table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(HEADERS.index("Needs"), Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._load)
        self._for_selection = [button("Open her page", self._open), button("Record…", self._record)]
        self._close_button = button("Close the request…", self._close_call)
        self.agenda_button = button("Print the agenda…", lambda: self._when_fresh(self._preview_the_agenda))
        self._for_list = [button("Export…", self.export), button("Print…", self.preview, "primary")]
        of_the_clinic = [self.lists[name] for name in ("histology", *CLINIC_LISTS)]
        of_tests = [chip for chip in self.lists.values() if chip not in of_the_clinic]
        self.setLayout(
            column(
                row(label("Recall", "title"), STRETCH, self.group, self.search, self.agenda_button, *self._for_list),
                column(row(*of_tests, STRETCH, spacing=4), row(*of_the_clinic, STRETCH, spacing=4), spacing=4),
                row(self.about, self.within, grow=self.about),
                self.table,
                self._her_card,
                row(self.count, STRETCH, self._close_button, *self._for_selection),
                grow=self.table,
            )
        )

    def _load(self, *_: object) -> None:
        overview, now = self._workspace.overview, today()
        group = self.group.offer_groups(overview.worklist)
        is_in_group = in_group(overview, group)
        for name, chosen in members(overview.worklist, now, self.within.value()).items():
            self.lists[name].setText(f"{TITLES[name]}  {int((chosen & is_in_group).sum()):,}")
            is_usual = name not in RARE and overview.disease.records(name)
            self.lists[name].setVisible(is_usual or bool(chosen.any()) or self.lists[name].isChecked())
        name = next(name for name, chip in self.lists.items() if chip.isChecked())
        header, text, within = self.table.horizontalHeader(), self.search.text(), self.within.value()
        sort_by = HEADERS[header.sortIndicatorSection() % len(HEADERS)]
        reverse = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

        lab = self._workspace.lab
        contacts = self._contacts[1] if self._contacts and self._contacts[0] is overview else None

        def find(_: object) -> RecallList:
            women = RecallList.of(overview, name, now, within, group, contacts or read_contacts(lab))
            return women.searched(text, sort_by, reverse)

        self._workspace.jobs.start("Listing", find, partial(self._show, overview), channel=self)

    def _show(self, overview: Overview, shown: RecallList) -> None:
        selected, name, line = self._selected_ids(), shown.name, lru_cache(LINES_REMEMBERED)(shown.line)
        self.shown, self._contacts = shown, (overview, shown.contacts)

        def cell(her: int, number: int) -> Cell:
            if HEADERS[number] == "Category":
                return standing_cell(shown.women.standing[her])
            return Cell(line(her)[HEADERS[number]], "severe" if HEADERS[number] == "Days late" else "")

        headers = [shown.women.only_marker or header if header == "Result" else header for header in HEADERS]
        self.table.fill(headers, len(shown.women), cell, NUMERIC)
        again = np.flatnonzero(is_among(shown.women.patient_id, selected)).tolist() if selected else []
        self.table.select_rows(again or [0][: len(shown.women)])
        self.table.when_empty = "Nobody on this list matches." if self.search.text() else "Nobody is on this list."
        self._for_selection[1].setVisible(self._workspace.may(Permission.CONTACT))
        self.table.setColumnHidden(HEADERS.index("Name"), not overview.worklist.has_names)
        self.table.setColumnHidden(HEADERS.index("Her phone"), not known(shown.women.phone).any())
        is_undated = len(overview.worklist) > 0 and not overview.worklist.has_dates
        self.about.setText(f"{ABOUT[name]} {NO_DUE_DATES}" if is_undated else ABOUT[name])
        self.agenda_button.setVisible(name == "meeting" and len(shown.women) > 0)
        self.within.setVisible(name in ("due", "review"))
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
        self._her_card.setVisible(bool(rows))
        if self.shown and rows:
            self._show_her(self.shown, rows[0])
        can_close = self.shown and len(rows) == 1 and self.shown.women.cause_gone[rows[0]]
        self._close_button.setVisible(bool(can_close) and self._workspace.may(Permission.ANSWER_CALLS))

    def _show_her(self, shown: RecallList, her: int) -> None:
        """Give in full what her row has no room for."""
        women, date = shown.women, partial(written_date, style=shown.date_format)
        dates = {"born": date(women.birth_day[her]), "last sample": date(women.day[her])}
        name = id_and_name(women.patient_id[her], women.name[her])
        self.her_name.setText("  ·  ".join([name, *(f"{what} {day}" for what, day in dates.items() if day)]))
        first = "Nobody has been told, so phone her doctor now. " if women.is_urgent[her] else ""
        self.her_facts.show_facts(
            [
                ("What to do", first + shown.instruction(her)),
                ("Phone", how_to_reach(women, her)),
                ("Last contact", shown.contact_so_far(her)),
            ]
        )

    def _close_call(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            women = self.shown.women
            CloseCallDialog(self, self._workspace, women.patient_id[rows[0]], women.name[rows[0]]).open()

    def _open(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            self._open_woman(self.shown.women.patient_id[rows[0]], self.shown.women.patient_id.tolist())

    def _record(self) -> None:
        if self.shown and (rows := self.table.selected_rows()):
            usual = USUAL_RECORDS.get(self.shown.name, "")
            RecordDialog(self, self._workspace, self.shown.women.take(np.array(rows)), usual).open()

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

    def _preview_the_agenda(self) -> None:
        lab, overview = self._workspace.lab, self._workspace.overview
        ReportPreview(self, self._workspace, agenda(lab, overview, next_meeting(overview, today()))).open()

    def _export(self) -> None:
        if self.shown and (path := ask_file_to_save(self, "Export the list", "recall.xlsx", TABLES)):
            self._workspace.perform("Exporting", partial(self.shown.save, self._workspace.lab, path), f"Saved {path}.")
