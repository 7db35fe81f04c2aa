"""Authorise one woman's report, or the routine Normals together."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.formatting import counted, listed, one_in, shortened, written_date
from engine.pathway.worklist import SignOff, Worklist
from engine.service.reporting.documents import patient_reports, replacement_notice
from engine.service.reporting.patients import Patient
from engine.service.reporting.signing import authorise
from ovscreen_gui.widgets.builders import label
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import Cell, Table
from ovscreen_gui.workspace import Workspace

FROZEN = "An issued report can never be changed, only replaced by an amended one."
MOST_CAUTIONS = 4


def left_out_notice(patient_ids: Sequence[str]) -> str:
    return f"A comment or a check is to be seen first for {listed(patient_ids, 12)}: sign each from her page."


class _SignDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, title: str, about: str, seen: Mapping[str, str]) -> None:
        super().__init__(parent, workspace, title, f"{about} {FROZEN}", "Authorise")
        self._seen = seen
        overview = workspace.overview
        self.name = QLineEdit(overview.display_name, placeholderText="As it should be printed", maxLength=80)
        self.comment = QLineEdit(placeholderText="Optional; printed on the report", maxLength=400)
        for caution in (*(alert.text for alert in workspace.alerts[:2]), overview.caution):
            if caution:
                self.form.addRow(label(caution, "caution", wrap=True))
        self.add("Account", label(overview.account))
        self.add("Your name", self.name)
        self.add("Comment", self.comment)

    def focus_first(self) -> None:
        (self.comment if self.name.text() else self.name).setFocus()

    def submit(self) -> None:
        work = partial(authorise, self.workspace.lab, self._seen, self.name.text(), self.comment.text())
        self.attempt("Authorising", work, lambda _: self.signed())

    def signed(self) -> None:
        self.finish(f"Authorised {counted(len(self._seen), 'report')}.")


class AuthoriseDialog(_SignDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient: Patient) -> None:
        page = patient.page
        verdict = ", ".join(filter(None, [page.badge.word, page.risk]))
        title = f"Authorise the report of {page.patient_id}: {verdict}"
        about = " ".join([f"Latest sample: {page.sample}. {page.instruction}", *replacement_notice(patient)[:1]])
        super().__init__(parent, workspace, title, about, patient.as_shown)
        for caution in reversed(patient.cautions[-MOST_CAUTIONS:]):
            self.form.insertRow(0, label(shortened(caution, 400), "caution", wrap=True))
        if len(patient.cautions) > MOST_CAUTIONS:
            self.form.insertRow(0, label("There is more to see on her page.", "caution"))


class NormalsDialog(_SignDialog):
    IF_STOPPED = "Stopped. The reports already authorised stay so, and the rest are still drafts."

    def __init__(self, parent: QWidget, workspace: Workspace, women: Worklist, left_out: Sequence[str] = ()) -> None:
        title = f"Authorise {counted(len(women), 'Normal report')}"
        about = "These are the drafts with nothing outstanding, the highest risk first."
        if left_out:
            about += f" {left_out_notice(left_out)}"
        super().__init__(parent, workspace, title, about, women.as_shown)
        style = workspace.overview.settings.date_format

        def cell(her: int, number: int) -> Cell:
            sample, report = written_date(women.day[her], style), SignOff(women.sign_off[her]).word
            return Cell((women.patient_id[her], sample, one_in(women.risk[her]), report, women.name[her])[number])

        self.table = Table("Reports to authorise")
        self.table.fill(["ID", "Sample", "Risk", "Report", "Name"], len(women), cell)
        self.table.setFixedHeight(200)
        self.form.insertRow(0, self.table)

    def signed(self) -> None:
        super().signed()
        if parent := self.parentWidget():
            ReportPreview(parent, self.workspace, patient_reports(self.workspace.lab, list(self._seen))).open()
