"""Enrol a woman, edit her details, or enter her result by hand."""

import datetime as dt
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, to_day, today
from engine.domain.details import FIRST_TEST_DAYS, Detail
from engine.domain.records import POPULATION
from engine.pathway.worklist import SignOff, Worklist
from engine.reports.actions import flag_line
from engine.reports.register_wording import MENOPAUSE_WORDS, TITLES, group_name
from engine.service.lab import Overview, Permission
from engine.service.register.editing import LONGEST_DETAIL, Edit, edit_details
from engine.service.register.enrolment import FormQuestionError, enrol, enter_result
from engine.service.reporting.patients import Patient
from ovscreen_gui.widgets.builders import Choice, id_and_name, row
from ovscreen_gui.widgets.day_field import DayField
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace

HINTS = {
    "patient_id": "As in the lab system’s files, with any leading zeros",
    "national_id": "Such as her NHS number",
    "name": "",
    Detail.ADDRESS: "With commas between its lines",
    Detail.PHONE: "Phone",
    Detail.EMAIL: "Email",
    Detail.GP: "A name, and then the practice’s address",
    Detail.GP_PHONE: "Phone",
    Detail.GP_EMAIL: "Email",
    Detail.CONSULTANT: "",
    Detail.HORMONES: "Such as HRT, or the pill",
    Detail.OTHER_CANCER: "History only: it changes no risk, and stops no recall",
}
EMAIL_BESIDE: dict[str, str] = {Detail.PHONE: Detail.EMAIL, Detail.GP_PHONE: Detail.GP_EMAIL}
ASK_A_SCIENTIST = "Ask a scientist to correct her date of birth, as her risks rest on it."
MOST_MARKERS_ASKED = 6


def _line(hint: str, text: str = "") -> QLineEdit:
    field = QLineEdit(text, placeholderText=hint, maxLength=max(LONGEST_DETAIL, len(text)))
    field.setCursorPosition(0)
    return field


def _groups(overview: Overview, also: Sequence[str] = ()) -> dict[str, str]:
    return {group: group_name(group) for group in (POPULATION, *overview.incidence.cumulative_percent, *also)}


def _add_field(dialog: FormDialog, name: str, fields: Mapping[str, QWidget]) -> None:
    """Add it under its title. An email goes beside its phone number, so that the form fits a small screen."""
    if name in EMAIL_BESIDE:
        pair = [fields[each] for each in (name, EMAIL_BESIDE[name])]
        for each, field in zip((name, EMAIL_BESIDE[name]), pair, strict=True):
            field.setAccessibleName(TITLES[each])
        dialog.form.addRow(f"{TITLES[name]}, email", row(*pair))
    elif name not in EMAIL_BESIDE.values():
        dialog.add(TITLES[name], fields[name])


class EnrolDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = "She is listed as due until her first result comes. To enrol many, import a list of them."
        super().__init__(parent, workspace, "Enrol a woman", about, "Enrol")
        style = workspace.overview.settings.date_format
        self.fields = {name: _line(HINTS[name]) for name in list(HINTS)[: list(HINTS).index(Detail.HORMONES)]}
        self.born, self.due = DayField(style, math.nan), DayField(style, today() + FIRST_TEST_DAYS)
        # Nothing is chosen for her: a carrier taken for the population would wait a year between tests.
        self.group = Choice("", {"": "Choose…"} | _groups(workspace.overview))
        self.is_another = QCheckBox("She is another woman")
        self.below_message.addWidget(self.is_another)
        self.is_another.hide()
        for name, field in self.fields.items():
            _add_field(self, name, self.fields)
            field.textEdited.connect(lambda: self.is_another.setChecked(False))
            if name == "name":
                self.add("Date of birth", self.born)
                self.add(TITLES["risk_group"], self.group)
        self.add(TITLES[Detail.FIRST_DUE], self.due)

    def submit(self) -> None:
        if not self.group.currentData():
            self.say("Choose her risk group.")
            self.group.setFocus()
            return
        details = {str(name): field.text() for name, field in self.fields.items()} | {
            "risk_group": self.group.currentData()
        }
        given = (details.pop("patient_id"), self.born.day, self.due.day, details, self.is_another.isChecked())
        lab = self.workspace.lab
        self.attempt("Enrolling", lambda progress: enrol(lab, *given), lambda her: self.finish(f"Enrolled {her}."))

    def refused(self, refusal: RefusalError) -> None:
        is_doubt = isinstance(refusal, FormQuestionError)
        self.is_another.setVisible(is_doubt)
        super().refused(RefusalError(refusal.summary, "If so, she needs no enrolling.") if is_doubt else refusal)


class DetailsDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient: Patient, renamed: Callable[[str], None]) -> None:
        records = workspace.overview.disease.records
        menopause = "Her menopause applies to samples from the date below. " if records(Detail.MENOPAUSE) else ""
        about = f"Old values stay on record. {menopause}A new risk group rescores all her results. " + (
            "Correct her date of birth with Amend." if workspace.may(Permission.AMEND) else ASK_A_SCIENTIST
        )
        page, style, group = patient.page, patient.date_format, patient.facts.risk_group[0]
        super().__init__(parent, workspace, f"Details of {id_and_name(page.patient_id, page.name)}", about, "Save")
        self.setWindowTitle("Edit details")
        self._patient_id, self._renamed = page.patient_id, renamed
        own = {"patient_id": page.patient_id, "national_id": patient.listed.national_id[0], "name": page.name}
        self._was = own | {"risk_group": group} | {str(detail): each.value for detail, each in patient.details.items()}
        self.fields = {name: _line(hint, self._was.get(name, "")) for name, hint in HINTS.items()}
        self.choices = {
            "risk_group": Choice("", _groups(workspace.overview, [group])),
            Detail.MENOPAUSE: Choice("", {"": "As her results or her age say"} | MENOPAUSE_WORDS),
            Detail.HYSTERECTOMY: Choice("", {"": "Not known", "yes": "Yes", "no": "No"}),
        }
        for name, choice in self.choices.items():
            choice.show_value(self._was.get(name, ""))
        due = self._was.get(Detail.FIRST_DUE) if patient.sign_off == SignOff.NO_RESULT else None
        self.due = DayField(style, to_day(dt.date.fromisoformat(due))) if due else None
        self.since, self.reason = DayField(style), _line("Optional; printed on any amended report")
        every: dict[str, QWidget] = {
            **self.fields,
            **self.choices,
            **({Detail.FIRST_DUE: self.due} if self.due else {}),
        }
        for name in filter(records, filter(every.__contains__, TITLES)):
            _add_field(self, name, every)
        self.add("Changed since", self.since)
        self.add("Reason", self.reason)
        self.form.setVerticalSpacing(3)  # or it would not fit a small screen

    def focus_first(self) -> None:
        self.fields[Detail.ADDRESS].setFocus()  # a stray key must not replace her ID

    def submit(self) -> None:
        now = {name: field.text() for name, field in self.fields.items()}
        now |= {name: choice.currentData() for name, choice in self.choices.items()}
        now |= {Detail.FIRST_DUE: iso_date(self.due.day)} if self.due else {}
        # Only what was edited here, so that someone else's change meanwhile is not put back.
        given = {name: text for name, text in now.items() if text != self._was.get(name, "")}
        work = partial(edit_details, self.workspace.lab, self._patient_id, given, self.since.day, self.reason.text())
        self.attempt("Saving", lambda progress: work(), self._saved)

    def _saved(self, edits: list[Edit]) -> None:
        self.finish("Her details are saved." if edits else "Nothing was changed.")
        for edit in (edit for edit in edits if edit.field == "patient_id"):
            self._renamed(edit.now)


class ResultDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient: Patient) -> None:
        page, overview = patient.page, workspace.overview
        about = "It meets the same checks as an imported result, and can be undone on the Import page."
        super().__init__(
            parent, workspace, f"Enter a result for {id_and_name(page.patient_id, page.name)}", about, "Store"
        )
        self._patient_id, self._answers, self._asked = page.patient_id, dict[str, str](), ""
        self.day = DayField(patient.date_format)
        self.add("Sample date", self.day)
        hers = [marker for visit in page.visits for marker in visit.reported]
        units = {marker.name: marker.unit for marker in overview.markers}
        self.results = {
            name: _line("Such as 12.5, <2 or >5000")
            for name in list(dict.fromkeys([*overview.scored, *hers]))[:MOST_MARKERS_ASKED]
        }
        for name, field in self.results.items():
            self.add(f"{name} ({units[name]})" if units.get(name) else name, field)
        captions = {
            "sample_id": "Sample number",
            "platform": "Platform",
            "requester": "Requested by",
            "comment": "Comment",
        }
        self.sample = {name: _line("Optional") for name in captions}
        for name, field in self.sample.items():
            self.add(captions[name], field)
        self.answer = Choice("Answer", {})
        self.below_message.addWidget(self.answer)
        self.answer.hide()

    def submit(self) -> None:
        if self._asked and self.answer.currentData():
            self._answers[self._asked] = self.answer.currentData()
        results, sample = ({name: field.text() for name, field in each.items()} for each in (self.results, self.sample))
        work = partial(enter_result, self.workspace.lab, self._patient_id, self.day.day, results, sample, self._answers)
        self.attempt("Storing", lambda progress: work(), self._stored)

    def _stored(self, flagged: Worklist) -> None:
        self.finish(f"Stored. {flag_line(flagged, 0)}." if len(flagged) else "Stored.")

    def refused(self, refusal: RefusalError) -> None:
        self._asked = ""
        if isinstance(refusal, FormQuestionError):
            self._asked = refusal.question.key
            self.answer.offer({"": "Choose…", **refusal.question.choices})
        self.answer.setVisible(bool(self._asked))
        super().refused(RefusalError(refusal.summary) if self._asked else refusal)
