"""All that a Severe result needs, in one form: tell someone, sign her report, refer her, and write the letters."""

import datetime as dt
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from engine.core.errors import RefusalError, StaleError
from engine.core.formatting import today, with_time
from engine.core.progress import Progress
from engine.domain.details import Detail
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.reports.clinic_wording import how_to_reach
from engine.service.follow_up.recording import record_event
from engine.service.lab import Permission
from engine.service.letters.handovers import papers_for_a_severe
from engine.service.reporting import case_history
from engine.service.reporting.documents import Batch, replacement_notice
from engine.service.reporting.patients import Patient
from engine.service.reporting.signing import authorise
from engine.service.sharing.news import as_seen
from engine.triage.standing import Standing
from ovscreen_gui.pages.worklist.record_dialog import to_read_out
from ovscreen_gui.pages.worklist.sign_dialogs import add_cautions, lab_cautions
from ovscreen_gui.widgets.builders import id_and_name, label, panel, row
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace

TELL, SIGN, REFER, WRITE = "Tell", "Sign", "Refer", "Write"
_WORDS = {
    TELL: "I have told someone of her result",
    SIGN: "Authorise her report, which can then only be replaced by an amended one",
    REFER: "Refer her for assessment",
    WRITE: "Print her report, any referral, and the letters to her and her GP",
}
WRITE_WITHOUT_GP = "Print her report, any referral, and the letter to her"
NO_GP = "No GP is recorded for her, so no letter will go to one. To add her GP, cancel and press Edit details."


def steps_left(patient: Patient, may: Callable[[Permission], bool]) -> list[str]:
    """List what this user can still do about her Severe result. A held row must be settled first."""
    her = patient.listed
    is_severe = her.standing[0] == Standing.SEVERE and her.need[0] == Need.ASSESSMENT
    if not is_severe or her.waiting[0] or her.cause_gone[0]:
        return []
    steps = {
        TELL: her.is_urgent[0] and may(Permission.CONTACT),
        SIGN: her.is_draft[0] and may(Permission.AUTHORISE),
        REFER: not her.is_referred[0] and may(Permission.ANSWER_CALLS),
    }
    left = [step for step, is_left in steps.items() if is_left]
    return [*left, WRITE] if SIGN in left or REFER in left else []


class SevereDialog(FormDialog):
    """Each step is stored as it is done, so a refusal leaves the earlier ones in place and the later ones to retry."""

    IF_STOPPED = "Stopped. Her timeline shows what had been done."

    def __init__(self, parent: QWidget, workspace: Workspace, patient: Patient) -> None:
        page, her = patient.page, patient.listed
        title = f"{id_and_name(page.patient_id, page.name)}: {page.verdict}"
        amended = [*replacement_notice(patient)[:1], *patient.changed_since_report[:2]]
        about = " ".join([case_history.latest_result(patient), page.instruction, *amended])
        super().__init__(parent, workspace, title, about, "Do what is ticked")
        self._patient = patient
        self.steps = {step: QCheckBox(_WORDS[step]) for step in steps_left(patient, workspace.may)}
        self.whom = QLineEdit(placeholderText="Whom you told, such as Dr Oak, her GP", maxLength=600)
        self.name = QLineEdit(workspace.overview.display_name, placeholderText="Your name, as printed", maxLength=80)
        self.comment = QLineEdit(placeholderText="A comment for the report, if any", maxLength=400)
        self.reason = QLineEdit(f"Severe screening result of {page.sample}", placeholderText="Why", maxLength=600)
        consultant = patient.details.get(Detail.CONSULTANT)
        self.to = QLineEdit(consultant.value if consultant else "", placeholderText="To whom", maxLength=400)
        fields = {
            TELL: {"Whom you told": self.whom},
            SIGN: {"Your name": self.name, "Comment": self.comment},
            REFER: {"Reason": self.reason, "Refer to": self.to},
        }
        if SIGN in self.steps:
            for caution in lab_cautions(workspace):
                self.form.addRow(label(caution, "caution", wrap=True))
            add_cautions(self, patient)
        if TELL in self.steps:
            self.add("Phone", label(how_to_reach(her, 0), wrap=True))
            self.add("To read out", label(to_read_out(her, patient.date_format), "strong", wrap=True))
        for number, (step, box) in enumerate(self.steps.items(), 1):
            self.add(f"{number}. {step}", box)
            box.setChecked(True)
            box.toggled.connect(lambda: self.submit_button.setEnabled(bool(self._ticked())))
            for caption, field in fields.get(step, {}).items():
                field.setAccessibleName(caption)
            if step in fields:
                self.form.addRow("", line := panel(row(*fields[step].values())))
                box.toggled.connect(line.setEnabled)
        if WRITE in self.steps and Detail.GP not in patient.details:
            self.steps[WRITE].setText(WRITE_WITHOUT_GP)
            self.form.addRow(label(NO_GP, "caution", wrap=True))

    def _ticked(self) -> list[str]:
        return [step for step, box in self.steps.items() if box.isChecked()]

    def _unfilled(self) -> tuple[QLineEdit, str] | None:
        needed = {
            TELL: (self.whom, "Say whom you told. If you reached nobody, untick that step and record the attempt."),
            SIGN: (self.name, "Enter your name, as it should be printed."),
            REFER: (self.reason, "A referral needs a reason."),
        }
        ticked = (needed[step] for step in self._ticked() if step in needed)
        return next(((field, advice) for field, advice in ticked if not field.text().strip()), None)

    def focus_first(self) -> None:
        unfilled = self._unfilled()
        (unfilled[0] if unfilled else self.steps[WRITE]).setFocus()

    def submit(self) -> None:
        if unfilled := self._unfilled():
            self.say(unfilled[1])
            self.focus_first()
        elif SIGN in self._ticked():
            self.workspace.confirm_identity(self, self._do_the_next)
        else:
            self._do_the_next()

    def _do_the_next(self) -> None:
        if not (ticked := self._ticked()):
            self.finish("Recorded.")
            return
        lab, seen, patient_id = self.workspace.lab, self._patient.as_shown, self._patient.page.patient_id
        if (step := ticked[0]) == WRITE:
            self.attempt("Writing", partial(papers_for_a_severe, lab, patient_id, self.to.text()), self._show_papers)
            return
        record = partial(record_event, as_seen(lab, seen), [patient_id])
        work: dict[str, Callable[[Progress], None]] = {
            TELL: partial(record, EventKind.TOLD, with_time(dt.datetime.now()), note=self.whom.text()),
            SIGN: partial(authorise, lab, seen, self.name.text(), self.comment.text()),
            REFER: partial(record, EventKind.REFERRED, today(), note=self.reason.text()),
        }
        self.attempt("Recording", work[step], lambda _: self._done(step))

    def _done(self, step: str) -> None:
        box = self.steps[step]
        box.setChecked(False)
        box.setEnabled(False)
        box.setText("Done")
        self._do_the_next()

    def refused(self, refusal: RefusalError) -> None:
        super().refused(refusal)
        if not isinstance(refusal, StaleError):  # then no step should go on until her page has been read again
            self.say(f"{refusal} Untick “{self._ticked()[0]}” to go on without it.")

    def _show_papers(self, written: tuple[Batch, list[str]]) -> None:
        papers, left_out = written
        self.finish(" ".join(["Recorded.", *left_out]))
        if len(papers) and (parent := self.parentWidget()):
            ReportPreview(parent, self.workspace, papers).open()
