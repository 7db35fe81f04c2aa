"""What the lab does not yet understand: its unsettled columns, and the women who wait meanwhile."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.formatting import counted, listed, quoted, written_date
from engine.service.imports.settling import SET_ASIDE, MetColumn, Settled, settle_columns, unsettled_columns
from engine.service.lab import Permission
from engine.service.register.waiting_list import WaitingWoman, record_checked, waiting_women
from ovscreen_gui.pages.imports.unsettled_columns import UnsettledPanel
from ovscreen_gui.widgets.builders import STRETCH, button, column, id_and_name, label, panel, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace


class LookedIntoDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, her: WaitingWoman) -> None:
        about = f"{her.why} If it is true, record it on her page instead."
        title = f"Let letters go to {id_and_name(her.patient_id, her.name)}?"
        super().__init__(parent, workspace, title, about, "Let her letters go")
        self._patient_id = her.patient_id
        self.note = QLineEdit(placeholderText="For the audit trail", maxLength=300)
        self.add("How it was checked", self.note)

    def submit(self) -> None:
        record = partial(record_checked, self.workspace.lab, self._patient_id, self.note.text())
        self.attempt("Saving", lambda progress: record(), lambda _: self.finish("Her letters may go."))


class WaitingPanel(QWidget):
    stored = Signal(str, object)  # what was settled, and the women whom that flags

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._women: list[WaitingWoman] = []
        self.unsettled = UnsettledPanel(may_scroll=False)
        self.unsettled.settled.connect(self._settle)
        self.heading, self.table = label(kind="heading"), TableView("Women who wait")
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._offer_to_check)
        self.check_button = button("It has been checked…", self._check)
        self._list = panel(column(row(self.heading, STRETCH, self.check_button), self.table))
        self._list.hide()
        self.setLayout(column(self.unsettled, self._list, spacing=14))
        workspace.let_edit(Permission.IMPORT, self.unsettled)
        workspace.offer(Permission.REGISTER, self.check_button)
        workspace.follow(self._read)
        workspace.women_changed.connect(self._read)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._read()

    def _read(self, *_: object) -> None:
        lab = self._workspace.lab
        if self.isVisible() and not self._workspace.is_signed_out:
            self._workspace.jobs.start(
                "Reading", lambda progress: (unsettled_columns(lab), waiting_women(lab)), self._show, channel=self
            )

    def _show(self, found: tuple[list[MetColumn], list[WaitingWoman]]) -> None:
        (columns, women), overview = found, self._workspace.overview
        self.unsettled.show_columns(columns, overview.markers)
        self._list.setVisible(bool(women))
        if women != self._women:
            self._women = women
            self.heading.setText(f"Signing or letters wait for {counted(len(women), 'woman', 'women')}")
            lines = [
                [her.patient_id, her.name, written_date(her.since, overview.settings.date_format), her.why]
                for her in women
            ]
            self.table.fill_with(
                ["ID", "Name", "Since", "Why"], [[Cell(text, tip=text) for text in each] for each in lines]
            )
        self._offer_to_check()

    def _chosen(self) -> WaitingWoman | None:
        chosen = (self._women[place] for place in self.table.selected_rows() if place < len(self._women))
        return next((her for her in chosen if not all(wait.columns for wait in her.waits)), None)

    def _offer_to_check(self) -> None:
        self.check_button.setEnabled(self._chosen() is not None)

    def _check(self) -> None:
        if her := self._chosen():
            LookedIntoDialog(self, self._workspace, her).open()

    def _settle(self, meanings: Mapping[str, str]) -> None:
        def done(settled: Settled) -> None:
            told = f"Settled {listed(list(map(quoted, meanings)), 4)}."
            if len(settled.flagged):
                self.stored.emit(told, settled.flagged)
            else:
                self._workspace.announced.emit(told)
            self._workspace.refresh()

        given = {name: meaning or SET_ASIDE for name, meaning in meanings.items()}
        self._workspace.jobs.start("Settling", partial(settle_columns, self._workspace.lab, given), done)
