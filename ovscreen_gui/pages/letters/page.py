"""The Letters page: who is owed a result, an invitation or a reminder, and who must hear another way."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QButtonGroup

from engine.core.errors import RefusalError
from engine.core.formatting import counted, today, written_date
from engine.core.progress import Progress
from engine.domain.details import Detail
from engine.domain.records import POPULATION
from engine.reports.letters import WORDINGS, LetterKind
from engine.service.follow_up.closures import LEAST_ATTEMPTS
from engine.service.lab import Permission
from engine.service.letters.owed import DAYS_BETWEEN_LETTERS, MOST_REMINDERS, REMINDER_GRACE_DAYS, Owed, letters_owed
from engine.service.letters.sending import letters_to_send
from engine.service.reporting.documents import Batch
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.letters.wording_dialog import WordingDialog
from ovscreen_gui.widgets.accept_clock import AcceptClockDialog
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, row, show_text
from ovscreen_gui.widgets.group_choice import GroupChoice, short_group_name
from ovscreen_gui.widgets.lab_name import with_lab_name
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import ROW_HEIGHT, Cell, TableView, standing_cell
from ovscreen_gui.workspace import Workspace

TITLES = {
    LetterKind.RESULT: "Results",
    LetterKind.INVITATION: "Invitations",
    LetterKind.REMINDER: "Reminders",
    LetterKind.NOT_REACHED: "Not reached",
}
ABOUT = {
    LetterKind.RESULT: "For reports that have been issued.",
    LetterKind.INVITATION: "For blood tests that are due within four weeks.",
    LetterKind.REMINDER: f"For tests that are over {REMINDER_GRACE_DAYS} days late: up to {MOST_REMINDERS}, "
    f"{DAYS_BETWEEN_LETTERS} days apart.",
    LetterKind.NOT_REACHED: f"To her GP, after {LEAST_ATTEMPTS} attempts to reach someone about a scan or assessment.",
}
WHEN_EMPTY = {
    LetterKind.RESULT: "No result letter is owed. Each follows a report, once it has been authorised.",
    LetterKind.INVITATION: "No invitation is owed.",
    LetterKind.REMINDER: "No reminder is owed. Anyone who is still late is on Recall.",
    LetterKind.NOT_REACHED: "No such letter is owed. Record each phone call that reaches nobody on her page.",
}
HEADERS = ("Name", "ID", "Group", "Letter", "Next due", "Copy to her GP", "Address")
MOST_WITHHELD_SHOWN = 5


def _of_group(owed: Owed, group: str) -> Owed:
    """Keep one risk group's women or, with none, everyone."""
    if not group:
        return owed
    is_in_group = owed.women.risk_group == group
    letters = [letter for letter in owed.letters if is_in_group[letter.place]]
    return replace(owed, letters=letters, withheld={her: why for her, why in owed.withheld.items() if is_in_group[her]})


class LettersPage(LabPage):
    def __init__(self, workspace: Workspace, open_woman: Callable[[str], None]) -> None:
        super().__init__(workspace)
        workspace.women_changed.connect(self._lab_changed)
        self._everyones: dict[LetterKind, Owed] = {}
        self._owed: dict[LetterKind, Owed] = {}  # of the risk group that is chosen
        self.group = GroupChoice(lambda _: self._show(self._everyones))
        self.kinds = {kind: button(title, self._show_kind, "chip") for kind, title in TITLES.items()}
        group = QButtonGroup(self)
        for chip in self.kinds.values():
            chip.setCheckable(True)
            group.addButton(chip)
        self.kinds[LetterKind.RESULT].setChecked(True)
        self.about, self.unaddressed = label(kind="muted", wrap=True), label(kind="caution", wrap=True)
        self.table, self.withheld = TableView("Letters that are owed"), TableView("Women who get no batch letter")
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.table.activated.connect(lambda index: open_woman(self.shown.letters[index.row()].patient_id))
        self.withheld.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.withheld.activated.connect(lambda: open_woman(self._withheld_id()))
        self.alone_button = button("Write to her alone…", self._write_alone)
        self._withheld = panel(
            column(row(label("Not in the batch", "heading"), STRETCH, self.alone_button), self.withheld)
        )
        self.clock_doubt = label(kind="caution", wrap=True)
        accept = button("This clock is right…", lambda: AcceptClockDialog(self, workspace).open())
        self._clock = panel(row(self.clock_doubt, accept, grow=self.clock_doubt))
        self._clock.hide()
        self.wording_button = button("Edit the wording…", lambda: WordingDialog(self, workspace).open())
        self.print_button = button("Print…", self.preview, "primary")
        self.setLayout(
            column(
                row(label("Letters", "title"), STRETCH, self.group, self.wording_button, self.print_button),
                row(*self.kinds.values(), STRETCH, spacing=4),
                self.about,
                self._clock,
                self.table,
                self.unaddressed,
                self._withheld,
                grow=self.table,
            )
        )

    @property
    def shown(self) -> Owed:
        return self._owed[next(kind for kind, chip in self.kinds.items() if chip.isChecked())]

    def _load(self) -> None:
        lab = self._workspace.lab
        self.wording_button.setVisible(self._workspace.may(Permission.CONFIGURE))
        for action in (self.print_button, self.alone_button):
            action.setVisible(self._workspace.may(Permission.LETTERS))
        self.print_button.setEnabled(False)
        self._workspace.jobs.start(
            "Finding the letters", lambda progress: letters_owed(lab, TITLES, today()), self._show, channel=self
        )

    def _show(self, owed: dict[LetterKind, Owed]) -> None:
        # A colleague's work must not drop the selection, which would turn Print to everyone.
        chosen = {self.shown.letters[place].patient_id for place in self.table.selected_rows()}
        alone = self._withheld_id() if self._owed and self.shown.withheld else ""
        group = self.group.offer_groups(self._workspace.overview.worklist)
        self._everyones, self._owed = owed, {kind: _of_group(each, group) for kind, each in owed.items()}
        for kind, chip in self.kinds.items():
            chip.setText(f"{TITLES[kind]}  {len(self._owed[kind].letters):,}")
        self._show_kind()
        self.table.select_rows([place for place, each in enumerate(self.shown.letters) if each.patient_id in chosen])
        if alone in (withheld := self.shown.women.patient_id[list(self.shown.withheld)].tolist()):
            self.withheld.selectRow(withheld.index(alone))

    def _show_kind(self) -> None:
        if not self._owed:
            return
        owed, style = self.shown, self._workspace.overview.settings.date_format
        women = owed.women

        def cell(place: int, number: int) -> Cell:
            letter = owed.letters[place]
            address, gp = (letter.details.get(detail, "") for detail in (Detail.ADDRESS, Detail.GP))
            return (
                Cell(women.name[letter.place]),
                Cell(letter.patient_id),
                Cell(short_group_name(women.risk_group[letter.place])),
                Cell(WORDINGS[letter.wording][0] + (" (a correction)" if letter.correction else "")),
                Cell(written_date(women.due_day[letter.place], style)),
                Cell(gp.partition(",")[0], tip=gp) if gp else Cell("No GP", "muted"),
                Cell(address) if address else Cell("No address", "caution"),
            )[number]

        is_narrowed = len(owed.letters) < len(self._everyones[owed.kind].letters)
        self.table.when_empty = "Only other risk groups are owed one." if is_narrowed else WHEN_EMPTY[owed.kind]
        self.table.fill(HEADERS, len(owed.letters), cell)
        self.table.setColumnHidden(
            HEADERS.index("Group"), self._workspace.overview.worklist.risk_groups == [POPULATION]
        )
        self.about.setText(
            f"{ABOUT[owed.kind]} Each is logged once it is printed or saved. Select some to send only those."
        )
        self.clock_doubt.setText(f"{owed.clock_doubt} These letters wait until it is put right, or accepted.")
        self._clock.setVisible(bool(owed.clock_doubt))
        count = len(owed.without_address)
        show_text(
            self.unaddressed,
            f"{counted(count, 'letter has', 'letters have')} no address. Add it with Edit details on her page."
            if count
            else "",
        )
        withheld = list(owed.withheld.items())

        def reason(place: int, number: int) -> Cell:
            her, why = withheld[place]
            return (Cell(women.name[her]), Cell(women.patient_id[her]), standing_cell(women.standing[her]), Cell(why))[
                number
            ]

        self.withheld.fill(["Name", "ID", "Category", "Why"], len(withheld), reason)
        self.withheld.setFixedHeight(ROW_HEIGHT * (min(len(withheld), MOST_WITHHELD_SHOWN) + 1) + 6)
        self.withheld.selectRow(0)
        self._withheld.setVisible(bool(withheld))
        self._selection_changed()

    def _chosen(self) -> list[int]:
        return self.table.selected_rows() or list(range(self.table.cells.rows))

    def _selection_changed(self) -> None:
        count = len(self._chosen())
        self.print_button.setText(f"Print {counted(count, 'letter')}…" if count else "Print…")
        self.print_button.setEnabled(count > 0)

    def _withheld_id(self) -> str:
        return str(self.shown.women.patient_id[list(self.shown.withheld)[self.withheld.chosen_row()]])

    def _offer(self, write: Callable[[Progress], Batch]) -> None:
        def start() -> None:
            self._workspace.jobs.start(
                "Writing the letters", write, lambda batch: ReportPreview(self, self._workspace, batch).open()
            )

        with_lab_name(self, self._workspace, start)

    def preview(self) -> None:
        if self.print_button.isEnabled() and self._workspace.may(Permission.LETTERS):
            workspace, owed = self._workspace, self.shown
            chosen = [owed.letters[place] for place in self._chosen()]
            self._offer(lambda progress: letters_to_send(workspace.lab, workspace.overview, owed, chosen))

    def _write_alone(self) -> None:
        def write(patient_id: str, kind: LetterKind, progress: Progress) -> Batch:
            owed = letters_owed(workspace.lab, [kind], today(), patient_id)[kind]
            if not owed.letters:
                raise RefusalError(f"No letter can go to {patient_id} yet.", " ".join(owed.withheld.values()))
            return letters_to_send(workspace.lab, workspace.overview, owed, owed.letters)

        workspace = self._workspace
        self._offer(partial(write, self._withheld_id(), self.shown.kind))
