"""How the link stands, what waits for a person, and its log."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit

from engine.core.formatting import counted, shortened, written_moment
from engine.core.progress import Progress
from engine.domain.link_settings import LinkSettings
from engine.domain.logged_messages import THE_LINK, UNSENT, WAITING, LoggedMessage, State
from engine.service.lab import Lab, Permission
from engine.service.link.common_comments import common_comments
from engine.service.link.log import export_log, outcome_today, search_log, segments_of, verification_record
from engine.service.link.setting_up import in_words
from engine.service.link.settling import enrol_stranger, make_merges
from engine.service.link.status import LinkStatus, unsettled_fields
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.link.set_up_dialog import SetUpDialog
from ovscreen_gui.pages.link.settling_dialogs import CommentsDialog, MatchDialog, SetAsideDialog
from ovscreen_gui.widgets.builders import STRETCH, FactList, button, column, label, panel, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_save, confirm, inform
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.rewording import SHOWS_USERS_WORDS
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

MOST_SHOWN = 2000
HEADERS = ("Number", "When", "Way", "Kind", "Message ID", "Her ID", "State", "What became of it")
WHEN_OFF = (
    "The link takes each result from your laboratory system as it is verified, in HL7, and sends each signed report "
    "back. It is off until a manager sets it up. Importing a workbook needs none of it."
)


class LinkPage(LabPage):
    wants_settling = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._lines: list[LoggedMessage] = []
        self._listed_at: LinkStatus | None = None
        self.about, self.facts, self.alerts = label(wrap=True), FactList(), label(wrap=True)
        self._banner = panel(column(self.alerts, margin=8), "banner")
        self.set_up_button = button("Set up…", lambda: SetUpDialog(self, workspace).open(), "primary")
        workspace.offer(Permission.CONFIGURE, self.set_up_button)
        self.unsettled = label(wrap=True)
        settle = button("Settle on the Import page", self.wants_settling.emit)
        self._to_settle = panel(row(self.unsettled, settle, margin=8, grow=self.unsettled), "banner")
        self._to_settle.hide()
        summary = column(self.about, self.facts)
        self.search = QLineEdit(placeholderText="Search by ID, message, sender or words", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the link's log")
        self.search.textChanged.connect(self._load)
        self.only_waiting = QCheckBox("Only what waits")
        self.only_waiting.toggled.connect(self._load)
        self.table = TableView("The link's log", shows_users_words=True)
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.table.activated.connect(self._show_message)
        self.detail = label(wrap=True)
        self.detail.setProperty(SHOWS_USERS_WORDS, True)
        self.acts = {
            (State.STRANGER,): [button("Enrol her…", self._enrol), button("Match her…", self._match)],
            (State.MERGE,): [button("Make the merge…", self._merge)],
            WAITING: [button("Set aside…", lambda: SetAsideDialog(self, workspace, self._chosen()).open())],
        }
        self._show_button = button("See the message", self._show_message)
        papers = (button("Print a check…", self.preview), button("Export…", self.export))
        comments = button("Common comments…", self._ask_about_comments)
        workspace.offer(Permission.IMPORT, comments)
        self._log = panel(
            column(
                row(self.search, self.only_waiting, comments, *papers, grow=self.search),
                self.table,
                row(
                    self.detail,
                    self._show_button,
                    *(act for acts in self.acts.values() for act in acts),
                    grow=self.detail,
                ),
                grow=self.table,
            )
        )
        card = panel(row(summary, self.set_up_button, margin=14, grow=summary), "card")
        parts = column(label("Link", "title"), card, self._banner, self._to_settle, self._log, STRETCH, spacing=12)
        parts.setStretchFactor(self._log, 100)
        self.setLayout(parts)
        workspace.link.changed.connect(self._show_status)

    def _show_status(self) -> None:
        keeper, style = self._workspace.link, self._workspace.overview.settings.date_format
        status = LinkStatus(LinkSettings(), None, None, [], []) if self._workspace.in_demo else keeper.status
        if not (status and self.isVisible()):
            return
        link = status.settings
        here = " It is running in this window." if keeper.is_running else ""
        self.about.setText(in_words(link) + here if link.is_on else WHEN_OFF)
        latest = {"Last in": status.latest_in and status.latest_in.at}
        latest["Last out"] = status.latest_out and status.latest_out.changed_at
        self.facts.show_facts([(way, written_moment(at, style) if at else "None yet") for way, at in latest.items()])
        self.facts.setVisible(link.is_on)
        self.set_up_button.setEnabled(not self._workspace.in_demo)  # real results must never land there
        self.alerts.setText(" ".join(keeper.alerts))
        self._banner.setVisible(bool(keeper.alerts))
        self._log.setVisible(link.is_on or bool(status.latest_in or status.latest_out or status.waiting))
        if status != self._listed_at:
            if self._listed_at is None:
                self.only_waiting.setChecked(any(each.state in WAITING for each in status.waiting))
            self._listed_at = status
            self._load()

    def _load(self, *_: object) -> None:
        states = (*WAITING, *UNSENT) if self.only_waiting.isChecked() else ()
        lab = self._workspace.lab
        work = partial(search_log, lab, self.search.text(), MOST_SHOWN, states)
        self._workspace.jobs.start("Reading the link's log", lambda progress: work(), self._list, channel=self)
        self._workspace.jobs.start(
            "Reading", lambda progress: unsettled_fields(lab), self._show_unsettled, channel=self.unsettled
        )

    def _show_unsettled(self, told: str) -> None:
        held = sum(each.file_name == THE_LINK for each in self._workspace.overview.held_rows)
        parts = [f"{counted(held, 'row is', 'rows are')} held back and not scored." if held else "", told]
        self.unsettled.setText(" ".join(filter(None, parts)))
        self._to_settle.setVisible(any(parts))

    def _list(self, lines: list[LoggedMessage]) -> None:
        chosen, style = {each.key for each in self._chosen()}, self._workspace.overview.settings.date_format
        self._lines = lines

        def cell(place: int, number: int) -> Cell:
            each = lines[place]
            when, ids = (
                written_moment(each.at, style),
                (shortened(text, 24) for text in (each.control_id, each.patient_id)),
            )
            texts = (
                f"{each.key:,}",
                when,
                each.direction.title(),
                each.kind,
                *ids,
                each.state.capitalize(),
                self._outcome(each),
            )
            is_telling = HEADERS[number] == "State" and each.state in (*WAITING, *UNSENT)
            return Cell(texts[number], "intermediate" if is_telling else "")

        self.table.fill(HEADERS, len(lines), cell, [0])
        self.table.select_rows([place for place, each in enumerate(lines) if each.key in chosen])
        self._show_selected()
        self._show_status()

    def _outcome(self, line: LoggedMessage) -> str:
        return outcome_today(line, self._workspace.overview.held_rows)

    def _chosen(self) -> list[LoggedMessage]:
        return [self._lines[place] for place in self.table.selected_rows() if place < len(self._lines)]

    def _show_selected(self) -> None:
        chosen, may = self._chosen(), self._workspace.may(Permission.IMPORT)
        shown = (
            f"The latest {MOST_SHOWN:,} messages"
            if len(self._lines) == MOST_SHOWN
            else counted(len(self._lines), "message")
        )
        self.detail.setText(shortened(self._outcome(chosen[0]), 500) if len(chosen) == 1 else f"{shown}.")
        self._show_button.setVisible(len(chosen) == 1 and chosen[0].direction == "in")
        for states, acts in self.acts.items():
            fits = len(chosen) == 1 or (states == WAITING and bool(chosen))
            for act in acts:
                act.setVisible(may and fits and all(each.state in states for each in chosen))

    def _show_message(self) -> None:
        def show(found: dict[int, list[str]]) -> None:
            inform(self, "\n".join(next(iter(found.values()))[:40]) or "The lab does not keep this message's text.")

        if keys := [each.key for each in self._chosen()[:1]]:
            read = partial(segments_of, self._workspace.lab, keys)
            self._workspace.jobs.start("Reading", lambda progress: read(), show)

    def _settle(self, question: str, verb: str, act: Callable[[Lab, int], str]) -> None:
        (line,), workspace = self._chosen(), self._workspace

        def work(progress: Progress) -> str:
            return act(workspace.lab, line.key)

        def done(outcome: str) -> None:
            workspace.announced.emit(outcome)
            workspace.refresh()

        if confirm(self, question, line.outcome, verb):
            workspace.jobs.start("Saving", work, done)

    def _enrol(self) -> None:
        self._settle("Enrol her for screening?", "Enrol her", enrol_stranger)

    def _merge(self) -> None:
        self._settle("Make them one woman in the lab too?", "Merge", make_merges)

    def _match(self) -> None:
        MatchDialog(self, self._workspace, self._chosen()[0]).open()

    def _ask_about_comments(self) -> None:
        def show(comments: dict[str, int]) -> None:
            if comments:
                CommentsDialog(self, self._workspace, comments).open()
            else:
                inform(self, "No comment is on the unsigned results of many women.")

        self._workspace.jobs.start("Reading", lambda progress: common_comments(self._workspace.lab), show)

    def preview(self) -> None:
        """Print the messages that are chosen or, with none, the latest."""
        work = partial(verification_record, self._workspace.lab, [each.key for each in self._chosen()])
        self._workspace.jobs.start(
            "Reading", lambda progress: work(), lambda batch: ReportPreview(self, self._workspace, batch).open()
        )

    def export(self) -> None:
        if path := ask_file_to_save(self, "Export the link's log", "link-log.xlsx", TABLES):
            work = partial(export_log, self._workspace.lab, path, self.search.text())
            self._workspace.perform("Exporting", work, f"Saved {path}.")
