"""Record a note, a phone call, a referral, a scan, an assessment, a meeting, surgery, a pause, a stop or an outcome."""

import math
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QTime
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QLineEdit, QTimeEdit, QWidget

from engine.core.errors import RefusalError
from engine.core.formatting import MINUTES_A_DAY, DateFormat, counted, listed, today, written_date
from engine.domain.details import Detail
from engine.domain.facts import CASE
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.pathway.clinic import DAYS_TO_A_MEETING
from engine.pathway.events import APPOINTMENTS, PAUSES, PHONE_CALLS, REPORTED_EVENTS
from engine.pathway.worklist import Worklist
from engine.reports.actions import flag_line
from engine.reports.clinic_wording import how_to_reach
from engine.reports.register_wording import FOUND_WORDS
from engine.service.follow_up.outcomes import ADDED_TO_HISTORY, Cancer, record_outcome, sites_to_choose
from engine.service.follow_up.recording import NEED_A_NOTE, SET_HER_NEXT_TEST, permission_for, record_event
from engine.service.lab import Permission
from engine.service.reporting.patients import Patient
from engine.service.sharing.news import as_seen
from ovscreen_gui.pages.worklist.record_choices import (
    ANY_PHONE_CALL,
    APPOINTMENT_CAPTIONS,
    CONTROL,
    EFFECTS,
    FLAGGED,
    FOR_SEVERAL,
    LEAVES_CALLS,
    NOTE_CAPTIONS,
    PRINTED_ON,
    RESULTS_OF,
    SCAN_IS_PUT_OFF,
    SCAN_STAYS,
    TOPICS,
    WORDS,
)
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, id_and_name, label, panel, row
from ovscreen_gui.widgets.day_field import DayField
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace

USUAL_PAUSE_DAYS = 365
USUAL_DAYS_AHEAD = {EventKind.SCAN_BOOKED: 14, EventKind.DISCUSS: DAYS_TO_A_MEETING}
SETS_HER_NEXT_TEST = "Set when she is next due, in place of the usual interval"


def to_read_out(her: Worklist, style: DateFormat) -> str:
    """Give her result, and what tells her from any other woman, for whoever phones."""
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
        style, self.kind = workspace.overview.settings.date_format, Choice("", {}, self._arrange)
        self._kinds_of = {topic: hers for topic, kinds in TOPICS.items() if (hers := self._allowed(kinds))}
        self.topics = {topic: button(topic, partial(self._choose_topic, topic), "chip") for topic in self._kinds_of}
        if kind in RESULTS_OF and any(self._allowed(RESULTS_OF[kind])):
            self.kind.offer(self._allowed(RESULTS_OF[kind]))
        else:
            self._add_topics(kind)
        self.day, self.until = DayField(style), DayField(style, today() + USUAL_PAUSE_DAYS)
        self.booked, self.time = DayField(style), QTimeEdit(QTime.currentTime())
        self.time.setDisplayFormat("HH:mm")
        self.time.setFixedWidth(self.day.width())
        self.next_meeting, self._arranged_for = DayField(style, today() + DAYS_TO_A_MEETING), ""
        self.sets_date = QCheckBox()
        self.sets_date.toggled.connect(self._arrange)
        self.puts_off_scan = QCheckBox("Put off her scan too")
        self.puts_off_scan.toggled.connect(self._arrange)
        sites = sites_to_choose(workspace.overview.disease.sites)
        self.site = Choice("", {"": "Choose…"} | {site: site.capitalize() for site in sites})
        self.stage, self.histology = (
            QLineEdit(placeholderText=hint, maxLength=120)
            for hint in (workspace.overview.disease.words.stage_hint, workspace.overview.disease.words.histology_hint)
        )
        self.found = Choice("", {"": "Not known"} | {found.value: words for found, words in FOUND_WORDS.items()})
        self.note = QLineEdit(maxLength=600)
        self.to_read_out = label(to_read_out(women, style) if is_one else "", "strong", wrap=True)
        self.phones = label(how_to_reach(women, 0) if is_one else "", wrap=True)
        for caption, field in (
            ("What", self.kind),
            ("Phone", self.phones),
            ("To read out", self.to_read_out),
            ("When", self.day),
            ("Time", self.time),
            ("", self.sets_date),
            ("Next due", self.until),
            ("The meeting of", self.next_meeting),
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

    def _allowed(self, kinds: Sequence[str]) -> dict[str, str]:
        is_one = len(self._patient_ids) == 1
        kinds = list(filter(self.workspace.overview.disease.records, kinds))
        return {str(kind): WORDS[kind] for kind in kinds if (is_one or kind in FOR_SEVERAL) and self._may(kind)}

    def _add_topics(self, kind: str) -> None:
        group = QButtonGroup(self)
        for chip in self.topics.values():
            chip.setCheckable(True)
            group.addButton(chip)
        self.form.addRow(panel(row(*self.topics.values(), STRETCH, spacing=4)))
        topic = next((topic for topic, kinds in self._kinds_of.items() if kind in kinds), next(iter(self._kinds_of)))
        self.topics[topic].setChecked(True)
        self.kind.offer({"": WORDS[""]} | self._kinds_of[topic])
        self.kind.show_value(str(kind))

    def _choose_topic(self, topic: str) -> None:
        self.kind.offer({"": WORDS[""]} | self._kinds_of[topic])
        self._arrange()
        self.kind.setFocus()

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
        if kind == EventKind.DIAGNOSIS and (sites := self.workspace.overview.disease.sites):
            sentences.append(f"She is screened for cancer of the {listed(sites, len(sites), 'or')}.")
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
        printed_on = "her reports" if kind in REPORTED_EVENTS else PRINTED_ON.get(kind, "")
        self.note.setPlaceholderText(f"{hint}; printed on {printed_on}" if printed_on else hint)
        self.rename(self.note, NOTE_CAPTIONS.get(kind, "Note"))
        self.submit_button.setEnabled(bool(kind))
        self.submit_button.setText("Record her death" if kind == EventKind.DEATH else "Record")
        self.sets_date.setText("Discuss her again" if kind == EventKind.DECISION else SETS_HER_NEXT_TEST)
        if kind in APPOINTMENTS and kind != self._arranged_for:
            self.rename(self.booked, APPOINTMENT_CAPTIONS[kind])
            if kind in USUAL_DAYS_AHEAD:
                self.booked.day = today() + USUAL_DAYS_AHEAD[kind]
            else:
                self.booked.clear()
        self._arranged_for = kind
        if kind == EventKind.DIAGNOSIS and self._diagnosed == self._diagnosed:
            self.day.day = self._diagnosed
        self.say("")
        self.show_only(
            {
                self.day: kind not in (CONTROL, *APPOINTMENTS),
                self.phones: kind in PHONE_CALLS or self._is_phone_call,
                self.to_read_out: kind == EventKind.TOLD or self._is_phone_call,
                self.time: kind in PHONE_CALLS,
                self.next_meeting: kind == EventKind.DECISION and self.sets_date.isChecked(),
                self.sets_date: kind in (*SET_HER_NEXT_TEST, EventKind.DECISION) and kind not in PAUSES,
                self.puts_off_scan: self._may_put_off_a_scan(kind),
                self.until: self._has_end,
                self.booked: kind in APPOINTMENTS,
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
        if kind == EventKind.DECISION and self.sets_date.isChecked():
            until = self.next_meeting.day
        if kind in APPOINTMENTS:
            day, until = min(today(), self.booked.day), self.booked.day
        if kind == EventKind.DIAGNOSIS and not self.site.currentData():
            self.say("Choose where the cancer began.")
            return

        def done(_: object) -> None:
            self.finish(f"Recorded: {WORDS[kind]}.")

        def outcome_recorded(is_history: bool) -> None:
            self.finish(ADDED_TO_HISTORY if is_history else f"Recorded: {WORDS[kind]}.")

        if kind in (EventKind.DIAGNOSIS, CONTROL):
            cancer = Cancer(
                day, self.site.currentData(), self.stage.text(), self.histology.text(), self.found.currentData()
            )
            work = partial(record_outcome, lab, self._patient_ids[0], None if kind == CONTROL else cancer, note)
            self.attempt("Recording", lambda progress: work(), outcome_recorded)
        else:
            puts_off_scan = self._may_put_off_a_scan(kind) and self.puts_off_scan.isChecked()
            event = (lab, self._patient_ids, EventKind(kind), day)
            record = partial(record_event, *event, until=until, note=note, puts_off_scan=puts_off_scan)
            self.attempt("Recording", record, done)
