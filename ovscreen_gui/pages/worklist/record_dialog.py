"""Record a note, a phone call, a referral, a scan, an assessment, a pause, a stop or an outcome."""

import math
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QTime
from PySide6.QtWidgets import QCheckBox, QLineEdit, QTimeEdit, QWidget

from engine.core.errors import RefusalError
from engine.core.formatting import MINUTES_A_DAY, DateFormat, counted, today, written_date
from engine.domain.details import OTHER_SITES, SCREENED_SITES, Detail
from engine.domain.facts import CASE
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.pathway.events import CLOSURES, EVENT_WORDS, PAUSES, PHONE_CALLS, REPORTED_EVENTS, SCANS
from engine.pathway.worklist import Worklist
from engine.reports.actions import flag_line
from engine.reports.register_wording import FOUND_WORDS
from engine.service.follow_up.closures import LEAST_ATTEMPTS
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recording import NEED_A_NOTE, SET_HER_NEXT_TEST, permission_for, record_event
from engine.service.lab import Permission
from engine.service.reporting.patients import Patient
from engine.service.sharing.news import as_seen
from ovscreen_gui.widgets.builders import Choice, id_and_name, label
from ovscreen_gui.widgets.day_field import DayField
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace

CONTROL, ANY_SCAN, ANY_PHONE_CALL, ANY_OUTCOME = "control", "scan", "phone", "outcome"
USUAL_PAUSE_DAYS, USUAL_BOOKING_DAYS = 365, 14
STOPS_RECALL = "Her recall stops. A flagged result that arrives later puts her back on the lists."
LEAVES_CALLS = "Any call for a scan or an assessment stays open, for a clinician to answer."
AWAITS_HISTOLOGY = "She is listed under Histology awaited until her outcome is recorded."
PAUSES_RECALL = "A clinical assessment is never put off. Her blood tests are, until the date given."
FLAGGED = "That includes the repeat of a flagged result, so keep the pause as short as you can."
SCAN_STAYS, SCAN_IS_PUT_OFF = "The scan that she awaits stays due.", "The scan that she awaits is put off too."
EFFECTS: dict[str, str] = {
    "": "Choose what has happened.",
    EventKind.NOTE: "It goes on her timeline, and is not printed.",
    EventKind.TOLD: "Only once her doctor, or she herself, has been told: a Severe result then stops heading the "
    "worklist. It is urgent again if it becomes worse.",
    EventKind.NOT_REACHED: "The attempt goes on her timeline. She stays on every list, and stays urgent if she is.",
    EventKind.SCAN_BOOKED: "She stays listed until the scan’s result is recorded, and gets no reminder meanwhile.",
    EventKind.MISSED: "Any booking ends, and she stays on the lists.",
    EventKind.SCAN_NORMAL: "She returns to routine, unless her risk is still Elevated: then both tests are repeated. "
    "It does not answer a call for clinical assessment.",
    EventKind.SCAN_UNSATISFACTORY: "Both tests are repeated once; after that she needs clinical assessment.",
    EventKind.SCAN_ABNORMAL: "She is listed for clinical assessment until its result is recorded.",
    EventKind.REFERRED: "Whatever her results, she is listed until the assessment’s result is recorded.",
    EventKind.INVESTIGATING: "She stays listed until it is known what she has.",
    EventKind.ASSESSED: "No cancer was found. This answers her calls, and she returns to routine.",
    EventKind.REVIEW: "A clinician has decided that nothing more is needed. This answers her calls.",
    **dict.fromkeys(PAUSES, PAUSES_RECALL),
    EventKind.DECLINED: "She was told, and does not want the scan or assessment. This answers her calls, and she is "
    "still offered blood tests.",
    EventKind.TRANSFERRED: "Another service has accepted her. This answers her calls, and stops her recall.",
    EventKind.LOST: f"Only after {LEAST_ATTEMPTS} attempts to reach her, and a letter to her GP. This answers her "
    "calls, and stops her recall until she gives another sample.",
    EventKind.SURGERY: f"{STOPS_RECALL} {AWAITS_HISTOLOGY}",
    EventKind.WITHDRAWAL: f"{STOPS_RECALL} {LEAVES_CALLS}",
    EventKind.DEATH: STOPS_RECALL,
    EventKind.RESUME: "Any pause or stop ends, and whatever she needed before it is asked for again.",
    EventKind.DIAGNOSIS: "The cancer that she is screened for stops her recall, and counts in fits and evaluations. "
    "Any other is history, and changes neither.",
    CONTROL: "She counts as free of cancer in fits and evaluations, and her histology is no longer awaited.",
}
WORDS = {str(kind): words for kind, words in EVENT_WORDS.items()} | {
    "": "Choose…",
    EventKind.TOLD: "Phoned: told them of her result",
    EventKind.NOT_REACHED: "Phoned: nobody was reached",
    EventKind.DIAGNOSIS: "Outcome: cancer diagnosed",
    CONTROL: "Outcome: no cancer",
}
NOTE_CAPTIONS: dict[str, str] = {
    EventKind.TOLD: "Whom you told",
    EventKind.TRANSFERRED: "Who accepted her",
    **dict.fromkeys((EventKind.ASSESSED, EventKind.INVESTIGATING), "Its result"),
    **dict.fromkeys((EventKind.REFERRED, EventKind.REVIEW, EventKind.PAUSE, EventKind.WITHDRAWAL), "Reason"),
}
FOR_SEVERAL = (
    "",
    EventKind.NOTE,
    EventKind.MISSED,
    EventKind.REVIEW,
    EventKind.PAUSE,
    EventKind.WITHDRAWAL,
    EventKind.RESUME,
)
# From these buttons, only the results that such a visit can have are offered, and none is chosen for her.
RESULTS_OF: dict[str, Sequence[str]] = {
    ANY_SCAN: ("", *SCANS),
    ANY_PHONE_CALL: ("", EventKind.TOLD, EventKind.NOT_REACHED),
    ANY_OUTCOME: ("", CONTROL, EventKind.DIAGNOSIS),
    EventKind.ASSESSED: ("", EventKind.ASSESSED, EventKind.INVESTIGATING, EventKind.DIAGNOSIS, *CLOSURES),
}


def _to_read_out(her: Worklist, style: DateFormat) -> str:
    identity = {"Born": written_date(her.birth_day[0], style), "National number": her.national_id[0]}
    return " ".join([f"{flag_line(her, 0, style)}.", *(f"{title} {text}." for title, text in identity.items() if text)])


class RecordDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        women: Worklist,
        kind: str = "",
        patient: Patient | None = None,
    ) -> None:
        """`women` are their rows as the user saw them. If a colleague changes one first, nothing is recorded."""
        is_one = len(women) == 1
        whose = id_and_name(women.patient_id[0], women.name[0]) if is_one else counted(len(women), "woman", "women")
        super().__init__(parent, workspace, f"Record for {whose}", "", "Record")
        self._patient_ids, self._seen = women.patient_id.tolist(), women.as_shown
        self._needs_a_repeat = bool(((women.need > Need.ROUTINE) & (women.need < Need.ASSESSMENT)).any())
        self._awaits_a_scan, self._is_phone_call = bool((women.need == Need.SCAN).any()), kind == ANY_PHONE_CALL
        style, offered = workspace.overview.settings.date_format, RESULTS_OF.get(kind, list(EFFECTS))
        kinds = {str(each): WORDS[each] for each in offered if (is_one or each in FOR_SEVERAL) and self._may(each)}
        self.kind = Choice("", kinds, self._arrange)
        self.kind.setMaxVisibleItems(len(kinds))
        self.kind.show_value("" if kind in RESULTS_OF else str(kind))
        self.day, self.until = DayField(style), DayField(style, today() + USUAL_PAUSE_DAYS)
        self.booked, self.time = DayField(style, today() + USUAL_BOOKING_DAYS), QTimeEdit(QTime.currentTime())
        self.time.setDisplayFormat("HH:mm")
        self.time.setFixedWidth(self.day.width())
        self.sets_date = QCheckBox("Set when she is next due, in place of the usual interval")
        self.sets_date.toggled.connect(self._arrange)
        self.puts_off_scan = QCheckBox("Put off her scan too")
        self.puts_off_scan.toggled.connect(self._arrange)
        sites = (*SCREENED_SITES[workspace.overview.disease], *OTHER_SITES)
        self.site = Choice("", {"": "Choose…"} | {site: site.capitalize() for site in sites})
        self.stage, self.histology = (
            QLineEdit(placeholderText=hint, maxLength=120)
            for hint in ("FIGO, such as IC or IIIB", "Such as high-grade serous")
        )
        self.found = Choice("", {"": "Not known"} | {found.value: words for found, words in FOUND_WORDS.items()})
        self.note = QLineEdit(maxLength=600)
        self.to_read_out = label(_to_read_out(women, style) if is_one else "", "strong", wrap=True)
        for caption, field in (
            ("What", self.kind),
            ("To read out", self.to_read_out),
            ("When", self.day),
            ("Time", self.time),
            ("", self.sets_date),
            ("Next due", self.until),
            ("", self.puts_off_scan),
            ("Booked for", self.booked),
            ("Site", self.site),
            ("Stage", self.stage),
            ("Histology", self.histology),
            ("Found", self.found),
            ("Note", self.note),
        ):
            self.add(caption, field)
        self._diagnosed = self._show_diagnosis(patient) if patient and patient.facts.outcome[0] == CASE else math.nan
        self._arrange()

    def _may(self, kind: str) -> bool:
        if kind in (EventKind.DIAGNOSIS, CONTROL):
            return self.workspace.may(Permission.RECORD_OUTCOMES)
        return not kind or self.workspace.may(permission_for(EventKind(kind), self.workspace.lab.actor.permissions))

    def _show_diagnosis(self, patient: Patient) -> float:
        """Stage and histology come weeks after the diagnosis, and are added to it."""
        said = {detail: each.value for detail, each in patient.details.items()}
        self.site.show_value(said.get(Detail.CANCER_SITE, ""))
        self.found.show_value(said.get(Detail.FOUND, ""))
        self.stage.setText(said.get(Detail.STAGE, ""))
        self.histology.setText(patient.facts.histology[0])
        return float(patient.facts.diagnosis_day[0])

    def focus_first(self) -> None:
        (self.note if self.kind.currentData() in NEED_A_NOTE else self.kind).setFocus()

    @property
    def _has_end(self) -> bool:
        kind = self.kind.currentData()
        return kind in PAUSES or (kind in SET_HER_NEXT_TEST and self.sets_date.isChecked())

    def _may_put_off_a_scan(self, kind: str) -> bool:
        return kind in PAUSES and self._awaits_a_scan and self.workspace.may(Permission.ANSWER_CALLS)

    def _effect(self, kind: str) -> str:
        sentences = [EFFECTS[kind]]
        if kind in (EventKind.SURGERY, EventKind.DEATH) and not self.workspace.may(Permission.ANSWER_CALLS):
            sentences.append(LEAVES_CALLS)
        if kind in PAUSES and self._needs_a_repeat:
            sentences.append(FLAGGED)
        if kind in PAUSES and self._awaits_a_scan:
            sentences.append(SCAN_IS_PUT_OFF if self.puts_off_scan.isChecked() else SCAN_STAYS)
        return " ".join(sentences)

    def _arrange(self, *_: object) -> None:
        kind = self.kind.currentData()
        self.about.setText(self._effect(kind))
        hint = "Needed" if kind in NEED_A_NOTE else "Optional"
        self.note.setPlaceholderText(f"{hint}; printed on her reports" if kind in REPORTED_EVENTS else hint)
        self.rename(self.note, NOTE_CAPTIONS.get(kind, "Note"))
        self.submit_button.setEnabled(bool(kind))
        if kind == EventKind.DIAGNOSIS and self._diagnosed == self._diagnosed:
            self.day.day = self._diagnosed
        self.say("")
        self.show_only(
            {
                self.day: kind not in (CONTROL, EventKind.SCAN_BOOKED),
                self.to_read_out: kind == EventKind.TOLD or self._is_phone_call,
                self.time: kind in PHONE_CALLS,
                self.sets_date: kind in SET_HER_NEXT_TEST and kind not in PAUSES,
                self.puts_off_scan: self._may_put_off_a_scan(kind),
                self.until: self._has_end,
                self.booked: kind == EventKind.SCAN_BOOKED,
                **dict.fromkeys((self.site, self.stage, self.histology, self.found), kind == EventKind.DIAGNOSIS),
            }
        )

    def refused(self, refusal: RefusalError) -> None:
        super().refused(refusal)
        self.workspace.refresh()  # so that what has changed is there to be looked at

    def submit(self) -> None:
        kind, day, note = self.kind.currentData(), self.day.day, self.note.text()
        lab = self.workspace.lab if kind == EventKind.NOTE else as_seen(self.workspace.lab, self._seen)
        until = self.until.day if self._has_end else math.nan
        if kind in PHONE_CALLS:
            day += (60 * self.time.time().hour() + self.time.time().minute()) / MINUTES_A_DAY
        if kind == EventKind.SCAN_BOOKED:
            day, until = min(today(), self.booked.day), self.booked.day
        if kind == EventKind.DIAGNOSIS and not self.site.currentData():
            self.say("Choose where the cancer began.")
            return

        def done(_: object) -> None:
            self.finish(f"Recorded: {WORDS[kind]}.")

        if kind in (EventKind.DIAGNOSIS, CONTROL):
            cancer = Cancer(
                day, self.site.currentData(), self.stage.text(), self.histology.text(), self.found.currentData()
            )
            work = partial(record_outcome, lab, self._patient_ids[0], None if kind == CONTROL else cancer, note)
            self.attempt("Recording", lambda progress: work(), done)
        else:
            puts_off_scan = self._may_put_off_a_scan(kind) and self.puts_off_scan.isChecked()
            event = (lab, self._patient_ids, EventKind(kind), day)
            record = partial(record_event, *event, until=until, note=note, puts_off_scan=puts_off_scan)
            self.attempt("Recording", record, done)
