"""Enrol a woman, or enter her result, from a form. Each meets the checks that a file's row does."""

import math
from collections.abc import Mapping
from dataclasses import replace

from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, listed, long_date, quoted
from engine.core.progress import silent
from engine.domain.details import CONTACT_DETAILS
from engine.domain.records import BY_HAND, POPULATION
from engine.importing.cell_parsers.words import read_id, read_national_id
from engine.importing.checks.alarms import SCORE
from engine.importing.checks.dummies import about_a_dummy
from engine.importing.checks.eligibility import UNLESS_INVITED
from engine.importing.checks.matching import TWO
from engine.importing.checks.risk_groups import ALL_NEW_WOMEN
from engine.importing.forms import Form, read_form
from engine.importing.questions import Question
from engine.importing.values.times import YOUNGEST_AGE
from engine.pathway.worklist import Worklist
from engine.service.imports.reading import Fate, ImportOptions, Preview
from engine.service.imports.storing import commit_import, preview_incoming
from engine.service.lab import Lab
from engine.service.register.editing import check_contact, check_first_due, defined_group
from engine.service.reporting.patients import find_woman
from engine.store import register
from engine.store.worklist import is_listed

ENROLMENT_FORM = "Enrolment form"


class FormQuestionError(RefusalError):
    """What was typed can be stored once this question has been answered."""

    def __init__(self, question: Question, advice: str) -> None:
        super().__init__(question.text, advice)
        self.question = question


def _previewed(lab: Lab, form: Form, answers: Mapping[str, str]) -> Preview:
    options = ImportOptions(answers=answers)
    return preview_incoming(lab, lambda catalogue, customs: read_form(form, catalogue, options, customs))


def _refuse_unless_new(seen: Preview) -> None:
    """A file's doubtful row is held back. A form's is refused, since whoever can put it right is there."""
    tally = seen.ready().tally
    for question, _ in (each for each in tally.questions if each[0].holds_rows):
        choices = [f"--answer {question.key}={code}" for code in question.choices]
        raise FormQuestionError(question, f"Nothing was stored. Answer with {listed(choices, last_joint='or')}.")
    if tally.fates[0] == Fate.CHANGED:
        raise RefusalError(tally.causes[0].removesuffix(" The change has not been confirmed."), "Amend it on her page.")
    if tally.fates[0] != Fate.NEW:
        advice = (
            " Correct it and enter it at once. A result must be a number, or a limit such as >5000."
            if tally.has_alarm
            else ""
        )
        cause = tally.causes[0].removesuffix(f" {UNLESS_INVITED}")
        raise RefusalError(cause or "The lab has that already.", f"Nothing was stored.{advice}")


def enrol(
    lab: Lab,
    patient_id: str,
    born: float,
    due: float = math.nan,
    details: Mapping[str, str] | None = None,
    is_another_woman: bool = False,
) -> str:
    """Add a woman who has no sample yet, and give her ID. `details` go by their input columns, such as `name`.

    `is_another_woman` says that she only shares her name and date of birth with someone in the lab.
    """
    details, (patient_id, fault) = dict(details or {}), read_id(patient_id.strip())
    if not patient_id:
        raise RefusalError(fault or "She needs an ID.")
    if math.isnan(born):
        raise RefusalError("She needs a date of birth.")
    if due < born + YOUNGEST_AGE * DAYS_A_YEAR:
        raise RefusalError(f"Her first test cannot be due on {long_date(due)}.")
    check_first_due(due)
    if (number := details.get("national_id", "").strip()) and not read_national_id(number)[0]:
        raise RefusalError(f"{quoted(number)} is not a national number.")
    for detail in CONTACT_DETAILS:
        check_contact(detail, details.get(detail, ""))
    with lab.database.reading() as connection:
        her = register.find(connection, [patient_id]).former_ids.get(patient_id, patient_id)
        if is_listed(connection, her):
            raise RefusalError(f"{quoted(her)} is on the register already.", "Edit her details instead.")
        if group := details.get("risk_group", "").strip():
            details["risk_group"] = defined_group(connection, group)
    form = Form(ENROLMENT_FORM, patient_id, born, due, texts=details)
    answers = {ALL_NEW_WOMEN: POPULATION}
    seen = _previewed(lab, form, answers)
    if (dummy := about_a_dummy(patient_id).key) in (question.key for question, _ in seen.ready().tally.questions):
        answers[dummy] = SCORE  # a person typed her name, and no lab system
        seen = _previewed(lab, form, answers)
    if doubts := [question for question, _ in seen.ready().tally.questions if TWO in question.choices]:
        if not is_another_woman:
            advice = "If so, she needs no enrolling. If not, say that she is another woman (--another-woman)."
            raise FormQuestionError(replace(doubts[0], choices={TWO: "She is another woman"}), advice)
        seen = _previewed(lab, form, answers | {doubts[0].key: TWO})
    if any(question.holds_rows for question, _ in seen.ready().tally.questions):  # raised by a title or a gene
        advice = "Nothing was stored. If she is to be screened, type her name and address with nothing added."
        raise RefusalError(seen.ready().tally.causes[0], advice)
    _refuse_unless_new(seen)
    told = ", ".join(f"{name.replace('_', ' ')} {text}" for name, text in form.filled.items() if name != "patient_id")
    commit_import(lab, seen, silent, f"Enrolled {patient_id}: {told}")
    return str(seen.ready().patient_ids[0])


def enter_result(
    lab: Lab,
    patient_id: str,
    day: float,
    results: Mapping[str, str],
    sample: Mapping[str, str] | None = None,
    answers: Mapping[str, str] | None = None,
) -> Worklist:
    """Store her results for one sample, and give her row of the worklist if they flag her.

    `sample` goes by the input columns, such as `sample_id` and `requester`.
    """
    if not (results := {marker: text for marker, text in results.items() if text.strip()}):
        raise RefusalError("There is no result to enter.")
    with lab.database.reading() as connection:
        find_woman(connection, patient_id)
    form = Form(BY_HAND, patient_id, sample_day=day, texts=sample or {}, results=results)
    seen = _previewed(lab, form, answers or {})
    _refuse_unless_new(seen)
    told = listed([f"{marker} {text.strip()}" for marker, text in results.items()], len(results))
    return commit_import(lab, seen, silent, f"Entered by hand for {patient_id}: {told}, of {long_date(day)}")
