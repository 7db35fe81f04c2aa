"""Authorise one woman's report, or the routine Normals together."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.formatting import counted, listed, one_in, quoted, shortened, written_date
from engine.core.progress import Progress
from engine.pathway.worklist import SignOff, Worklist
from engine.service.reporting.documents import patient_reports, replacement_notice
from engine.service.reporting.patients import Patient
from engine.service.reporting.signing import authorise, columns_holding_normals, normals_to_look_at, routine_drafts
from ovscreen_gui.widgets.builders import STRETCH, button, id_and_name, label, panel, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.lab_name import with_lab_name
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

FROZEN = "An issued report can never be changed, only replaced by an amended one."
CALL_TO_CLOSE = (
    "The result that called for her scan or assessment has changed, but this report still asks for it. "
    "If she no longer needs it, cancel, and press Close the request first."
)
MOST_CAUTIONS = 4
LIST_HEIGHT = 256


def left_out_notice(patient_ids: Sequence[str], columns: Collection[str]) -> str:
    """Say who is not signed in bulk, and the quicker way out if they wait for unsettled columns."""
    if not patient_ids:
        return ""
    women = listed(patient_ids, 12)
    if not columns:
        return f"A comment or a check is to be seen first for {women}: sign each from her page."
    return (
        f"Left out: {women}. Say on the Import page what is meant by {listed(list(map(quoted, sorted(columns))), 4)}, "
        "and then sign from her page anyone who is still left out."
    )


def lab_cautions(workspace: Workspace) -> list[str]:
    """List what every signer must see: the latest quality alerts, and what the model rests on."""
    return list(filter(None, (*(alert.text for alert in workspace.alerts[:2]), workspace.overview.caution)))


def add_cautions(dialog: FormDialog, patient: Patient) -> None:
    """Head the form with what whoever signs her report must see."""
    for caution in reversed(patient.cautions[-MOST_CAUTIONS:]):
        dialog.form.insertRow(0, label(shortened(caution, 400), "caution", wrap=True))
    if len(patient.cautions) > MOST_CAUTIONS:
        dialog.form.insertRow(0, label("There is more to see on her page.", "caution"))
    if patient.page.pregnancy:
        dialog.form.insertRow(0, label(patient.page.pregnancy, "caution", wrap=True))
    if patient.has_call_to_close:
        dialog.form.insertRow(0, label(CALL_TO_CLOSE, "caution", wrap=True))


class _SignDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, title: str, about: str, seen: Mapping[str, str]) -> None:
        super().__init__(parent, workspace, title, f"{about} {FROZEN}", "Authorise")
        self._seen = seen
        overview = workspace.overview
        self.name = QLineEdit(overview.display_name, placeholderText="As it should be printed", maxLength=80)
        self.comment = QLineEdit(placeholderText="Optional; printed beside what to do", maxLength=400)
        for caution in lab_cautions(workspace):
            self.form.addRow(label(caution, "caution", wrap=True))
        self.add("Account", label(overview.account))
        self.add("Your name", self.name)
        self.add("Comment", self.comment)

    def focus_first(self) -> None:
        (self.comment if self.name.text() else self.name).setFocus()

    def submit(self) -> None:
        work = partial(authorise, self.workspace.lab, dict(self._seen), self.name.text(), self.comment.text())
        self.workspace.confirm_identity(self, lambda: self.attempt("Authorising", work, lambda _: self.signed()))

    def signed(self) -> None:
        self.finish(f"Authorised {counted(len(self._seen), 'report')}.")


class AuthoriseDialog(_SignDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient: Patient) -> None:
        page = patient.page
        title = f"Authorise the report of {id_and_name(page.patient_id, page.name)}: {page.verdict}"
        results = "".join(f", {marker} {result}" for marker, result in page.latest)
        amended = [*replacement_notice(patient)[:1], *patient.changed_since_report[:2]]
        about = " ".join([f"Latest sample: {page.sample}{results}. {page.instruction}", *amended])
        super().__init__(parent, workspace, title, about, patient.as_shown)
        add_cautions(self, patient)


class NormalsDialog(_SignDialog):
    IF_STOPPED = "Stopped. The reports already authorised stay so, and the rest are still drafts."

    def __init__(self, parent: QWidget, workspace: Workspace, women: Worklist, left_out: str = "") -> None:
        about = "These are the drafts with nothing outstanding, the highest risk first. Click a tick to leave her out."
        if left_out:
            about += f" {left_out}"
        super().__init__(parent, workspace, "Authorise the Normals", about, women.as_shown)
        self._women, self._is_ticked = women, np.ones(len(women), dtype=bool)
        style = workspace.overview.settings.date_format

        def cell(her: int, number: int) -> Cell:
            texts = (
                "☑" if self._is_ticked[her] else "☐",
                women.name[her],
                women.patient_id[her],
                f"{women.marker[her]} {women.result[her]}",
                written_date(women.day[her], style),
                one_in(women.risk[her]),
                SignOff(women.sign_off[her]).word if self._is_ticked[her] else "Left out",
            )
            return Cell(texts[number], "" if self._is_ticked[her] else "muted")

        self.table = TableView("Reports to authorise")
        self.table.fill(["", "Name", "ID", "Result", "Sample", "Risk", "Report"], len(women), cell)
        self.table.setColumnHidden(1, not women.has_names)
        self.table.setFixedHeight(LIST_HEIGHT)
        self.table.clicked.connect(lambda index: self.toggle([] if index.column() else [index.row()]))
        toggling = QShortcut(QKeySequence(Qt.Key.Key_Space), self.table, self._toggle_selected)
        toggling.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.form.insertRow(0, self.table)
        self.form.insertRow(
            1, panel(row(button("Leave out, or put back, those selected", self._toggle_selected), STRETCH))
        )
        self.toggle([])

    def _toggle_selected(self) -> None:
        self.toggle(self.table.selected_rows())

    def toggle(self, rows: list[int]) -> None:
        self._is_ticked[rows] = not self._is_ticked[rows].any()
        self._seen = self._women.take(self._is_ticked).as_shown
        self.submit_button.setText(f"Authorise {counted(len(self._seen), 'report')}")
        self.submit_button.setEnabled(bool(self._seen))
        self.table.viewport().update()

    def signed(self) -> None:
        super().signed()
        if parent := self.parentWidget():
            ReportPreview(parent, self.workspace, patient_reports(self.workspace.lab, list(self._seen))).open()


def authorise_normals(parent: QWidget, workspace: Workspace) -> None:
    def offer(found: tuple[Worklist, str]) -> None:
        women, left_out = found
        if len(women):
            with_lab_name(parent, workspace, lambda: NormalsDialog(parent, workspace, women, left_out).open())
        elif left_out:
            workspace.announced.emit(left_out)
        else:
            workspace.announced.emit("No routine Normal is waiting. Any other draft is authorised on her page.")

    def find(progress: Progress) -> tuple[Worklist, str]:
        left_out = list(normals_to_look_at(lab))
        return routine_drafts(lab), left_out_notice(left_out, columns_holding_normals(lab) if left_out else ())

    lab = workspace.lab
    workspace.jobs.start("Finding the Normals", find, offer)
