"""Amend a woman's records. What an amendment would change is shown before it is made."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QWidget

from engine.core.errors import RefusalError
from engine.core.formatting import written_date
from engine.pathway.events import EVENT_WORDS
from engine.service.amendments import corrections, merging
from engine.service.amendments.editor import Amendment, Impact, amend, try_amendment
from engine.service.follow_up.recording import retract_event
from engine.service.reporting.patients import Patient
from ovscreen_gui.widgets.builders import Choice, id_and_name
from ovscreen_gui.widgets.day_field import DayField
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace

KINDS = {
    "correct": "Correct a result",
    "void": "Void a result, or the whole sample",
    "move": "Move a sample to another woman",
    "swap": "Swap a sample with another woman’s",
    "date": "Correct the date of a sample",
    "birth": "Correct her date of birth",
    "merge": "Merge this ID into another",
    "unmerge": "Undo a merge",
    "retract": "Retract something that was recorded",
}


class CheckedDialog(FormDialog):
    """Its button first checks the amendment, and then makes it. Any edit but to the reason goes back a step."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str, about: str, verb: str) -> None:
        super().__init__(parent, workspace, title, about, verb)
        self._verb = verb
        self._tried: tuple[Amendment, Impact] | None = None
        self.reason = QLineEdit(placeholderText="Printed on any amended report, so name no other woman", maxLength=300)
        self.close_calls = QCheckBox("She no longer needs the scan or assessment: close its request too")
        self.below_message.addWidget(self.close_calls)
        self.edited()

    def amendment(self) -> Amendment:
        raise NotImplementedError

    def edited(self, *_: object) -> None:
        self._tried = None
        self.close_calls.setChecked(False)
        self.close_calls.hide()
        self.submit_button.setText("Check")
        self.say("")

    def submit(self) -> None:
        lab = self.workspace.lab
        if self._tried:
            amendment, impact = self._tried
            work = partial(
                amend, lab, amendment, self.reason.text(), tried=impact, close_calls=self.close_calls.isChecked()
            )
            self.attempt("Amending", work, lambda made: self.finish(f"{made.lines[0]} {made.lines[-1]}"))
            return
        try:
            amendment = self.amendment()
        except RefusalError as refusal:
            self.refused(refusal)
            return
        self.attempt("Checking", partial(try_amendment, lab, amendment), partial(self._checked, amendment))

    def _checked(self, amendment: Amendment, impact: Impact) -> None:
        self._tried = amendment, impact
        self.submit_button.setText(self._verb)
        self.close_calls.setVisible(bool(impact.without_cause))
        self.say("\n".join(["Nothing is stored yet. This is what would be recorded:", *impact.lines]))
        self.reason.setFocus()

    def refused(self, refusal: RefusalError) -> None:
        if self.reason.text().strip():  # otherwise it is only the reason that is wanted
            self.edited()
        super().refused(refusal)


class AmendDialog(CheckedDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient: Patient, time: float | None) -> None:
        page, style = patient.page, patient.date_format
        about = "The old value is kept on record, and her risks are worked out again from the first visit that changes."
        whose = id_and_name(page.patient_id, page.name)
        super().__init__(parent, workspace, f"Amend the records of {whose}", about, "Amend")
        self._patient = patient
        self._visits = {repr(visit.time): visit for visit in page.visits if visit.time is not None}
        samples = {
            key: f"{visit.when}:  " + ", ".join(f"{marker} {text}" for marker, text in visit.reported.items())
            for key, visit in self._visits.items()
        }
        events = {str(e.key): f"{EVENT_WORDS[e.kind]}, {written_date(e.day, style)}" for e in reversed(patient.events)}
        possible = dict.fromkeys(("correct", "void", "swap"), bool(samples)) | {
            "merge": True,
            "birth": patient.is_dated,
            "retract": bool(events),
            "unmerge": bool(patient.merged_ids),
        }
        kinds = {kind: text for kind, text in KINDS.items() if possible.get(kind, patient.is_dated and bool(samples))}
        self.kind, self.sample = Choice("", kinds, self._arrange), Choice("", samples, self._arrange)
        self.sample.show_value(repr(time))
        self.marker, self.record = Choice("", {}, self.edited), Choice("", events, self.edited)
        self.merged = Choice("", {each: each for each in patient.merged_ids}, self.edited)
        self.value = QLineEdit(placeholderText="Such as 12.5, <2 or >5000", maxLength=30)
        self.other = QLineEdit(placeholderText="In full, with any leading zeros", maxLength=200)
        self.day, self.other_day, self.birth = (
            DayField(style),
            DayField(style),
            DayField(style, patient.facts.birth_day[0]),
        )
        self.other_age = QDoubleSpinBox(decimals=3, maximum=120)
        fields = {
            "What to do": self.kind,
            "Sample": self.sample,
            "Marker": self.marker,
            "Right result": self.value,
            "Other ID": self.other,
            "Her sample’s date": self.other_day,
            "Her age at it": self.other_age,
            "Right date": self.day,
            "Date of birth": self.birth,
            "Record": self.record,
            "ID to part from hers": self.merged,
            "Reason": self.reason,
        }
        for caption, field in fields.items():
            self.add(caption, field)
        for signal in (self.value.textChanged, self.other.textChanged, self.other_age.valueChanged):
            signal.connect(self.edited)
        for dated in (self.day, self.other_day, self.birth):
            dated.textChanged.connect(self.edited)
        self._arrange()

    def _arrange(self, *_: object) -> None:
        kind, is_dated = self.kind.currentData(), self._patient.is_dated
        visit = self._visits.get(self.sample.currentData())
        whole = {"": "The whole sample"} if kind == "void" else {}
        self.marker.offer(whole | {marker: marker for marker in (visit.reported if visit else ())})
        if visit and visit.time is not None and is_dated:
            self.day.day = self.other_day.day = visit.time
        self.edited()
        self.show_only(
            {
                self.sample: kind in ("correct", "void", "move", "swap", "date"),
                self.marker: kind in ("correct", "void"),
                self.value: kind == "correct",
                self.other: kind in ("move", "swap", "merge"),
                self.other_day: kind == "swap" and is_dated,
                self.other_age: kind == "swap" and not is_dated,
                self.day: kind == "date",
                self.birth: kind == "birth",
                self.record: kind == "retract",
                self.merged: kind == "unmerge",
            }
        )

    def amendment(self) -> Amendment:
        her, other, marker = self._patient.page.patient_id, self.other.text().strip(), self.marker.currentData() or ""
        time = float(self.sample.currentData() or "nan")
        other_time = self.other_day.day if self._patient.is_dated else self.other_age.value()
        choices: dict[str, Amendment] = {
            "correct": partial(corrections.correct_result, her, time, marker, self.value.text()),
            "void": partial(corrections.void_results, her, time, [marker] if marker else []),
            "move": partial(corrections.move_sample, her, time, other),
            "swap": partial(corrections.swap_samples, her, time, other, other_time),
            "date": partial(corrections.correct_sample_date, her, time, self.day.day),
            "birth": partial(corrections.correct_birth_date, her, self.birth.day),
            "merge": partial(merging.merge_ids, her, other),
            "unmerge": partial(merging.undo_merge, self.merged.currentData() or ""),
            "retract": partial(retract_event, her, int(self.record.currentData() or 0)),
        }
        return choices[self.kind.currentData()]
