"""What can be written about her besides her report: a referral, a transfer, and her own copy of her record."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from engine.domain.details import Detail
from engine.reports.letters import Handover
from engine.service.lab import Permission
from engine.service.letters.handovers import HandoverLetter, handover_letter
from engine.service.register.subject_access import write_subject_access
from engine.service.reporting.patients import Patient
from ovscreen_gui.widgets.builders import add_action, id_and_name
from ovscreen_gui.widgets.dialogs import ask_folder, inform
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.lab_name import with_lab_name
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace


class HandoverDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, kind: Handover, patient: Patient) -> None:
        title = f"{kind.capitalize()} letter for {id_and_name(patient.page.patient_id, patient.page.name)}"
        about = "It carries her history, her results and her chart, and is logged once it is printed or saved."
        super().__init__(parent, workspace, title, about, "Write it")
        self._write = partial(handover_letter, workspace.lab, workspace.overview, kind, patient.page.patient_id)
        consultant = patient.details.get(Detail.CONSULTANT) if kind == Handover.REFERRAL else None
        self.to = QLineEdit(consultant.value if consultant else "", maxLength=400)
        self.to.setPlaceholderText("A name and an address, with commas between the lines")
        self.add("To", self.to)

    def submit(self) -> None:
        to = self.to.text()
        self.attempt("Writing", lambda progress: self._write(to), self._show)

    def _show(self, letter: HandoverLetter) -> None:
        self.accept()
        if letter.still_to_record:
            self.workspace.announced.emit(letter.still_to_record)
        if parent := self.parentWidget():
            ReportPreview(parent, self.workspace, letter).open()


class PapersMenu(QMenu):
    def __init__(self, parent: QWidget, workspace: Workspace, shown: Callable[[], Patient | None]) -> None:
        super().__init__(parent)
        self._page, self._workspace, self._shown = parent, workspace, shown
        letters = [add_action(self, f"A {kind} letter…", "", partial(self.hand_over, kind)) for kind in Handover]
        workspace.offer(Permission.LETTERS, *letters)
        add_action(self, "All that is held on her, for her own request…", "", self._subject_access)

    def hand_over(self, kind: Handover) -> None:
        page, workspace = self._page, self._workspace
        if patient := self._shown():
            with_lab_name(page, workspace, lambda: HandoverDialog(page, workspace, kind, patient).open())

    def _subject_access(self) -> None:
        if (patient := self._shown()) and (folder := ask_folder(self._page, "Folder for her record")):
            write = partial(write_subject_access, self._workspace.lab, patient.page.patient_id, folder)
            self._workspace.jobs.start("Writing her record", lambda progress: write(), partial(inform, self._page))
