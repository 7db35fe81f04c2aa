"""Edit what the register says of a woman. Every old value stays on record, and in the audit trail."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import listed, long_date, quoted, spelling_key, to_day, today
from engine.core.progress import silent
from engine.domain.details import CONTACT_DETAILS, EMAILS, LONGEST_DEFERRAL_YEARS, Detail, Statement, standing_details
from engine.domain.records import POPULATION, id_key
from engine.domain.unsampled import facts_by_woman, is_too_far_off
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.addresses import WORDED_CONTACTS, can_replace, is_address, read_contact
from engine.importing.cell_parsers.national_numbers import fault_in_number
from engine.importing.checks.departures import departure_in_a_contact
from engine.reports.register_wording import TITLES
from engine.service.amendments.editor import Editor
from engine.service.imports.remembered_answers import read_customs
from engine.service.lab import Lab
from engine.service.reporting.patients import find_woman
from engine.store import amendments, audit, details, entries_and_results, other_cells, register, reports
from engine.store.permissions import Permission

IDENTITY = ("patient_id", "national_id", "name", "risk_group")
EDITABLE = (
    *IDENTITY,
    *(Detail.ADDRESS, Detail.GP, Detail.CONSULTANT, Detail.FIRST_DUE, *CONTACT_DETAILS),
    *(Detail.MENOPAUSE, Detail.HYSTERECTOMY, Detail.HORMONES, Detail.OTHER_CANCER),
)
LONGEST_DETAIL = 400
_YES_OR_NO = {"yes": "yes", "y": "yes", "no": "no", "n": "no"}


@dataclass(frozen=True)
class Edit:
    field: str
    was: str
    now: str

    def __str__(self) -> str:
        return f"{TITLES[self.field]}: {self.was or 'none'} → {self.now or 'none'}"


def defined_group(connection: sa.Connection, text: str) -> str:
    """Give the lab's spelling of a risk group, or refuse one that has no incidence."""
    groups = (POPULATION, *read_customs(connection).risk_groups)
    group = words.read_word(words.RISK_GROUP_WORDS | {spelling_key(each): each for each in groups}, "", text)[0]
    if not group:
        raise RefusalError(
            f"{quoted(text)} is not one of the lab's risk groups: {listed(groups, 20)}.",
            "Add it first, with its incidence, in Settings or with ovscreen risk-group.",
        )
    return group


def check_contact(detail: Detail, text: str) -> None:
    if text.strip() and not read_contact(detail, text.strip()):
        raise RefusalError(f"{quoted(text)} is not {'an email address' if detail in EMAILS else 'a phone number'}.")


def _registered(connection: sa.Connection, patient_id: str) -> dict[str, str]:
    """Give what stands for each field that can be edited."""
    her = find_woman(connection, patient_id)
    facts = facts_by_woman(entries_and_results.read_records(connection, her).entries)[1]
    stated = standing_details(details.read_statements(connection, her).get(patient_id, ()))
    return {
        "patient_id": patient_id,
        "national_id": other_cells.national_ids(connection, her).get(patient_id, ""),
        "name": facts.name[0],
        "risk_group": facts.risk_group[0],
    } | {detail: stated[detail].value if detail in stated else "" for detail in Detail if detail in EDITABLE}


def read_registered(lab: Lab, patient_id: str) -> dict[str, str]:
    with lab.database.reading() as connection:
        return _registered(connection, patient_id)


def check_first_due(due: float) -> None:
    if is_too_far_off(due, today()):
        raise RefusalError(
            f"Her first test cannot be due on {long_date(due)}.", f"Give a date within {LONGEST_DEFERRAL_YEARS} years."
        )


def _tidied(connection: sa.Connection, field: str, text: str) -> str:
    text = ", ".join(filter(None, (" ".join(line.split()).strip(",") for line in text.splitlines())))
    if len(text) > LONGEST_DETAIL:
        raise RefusalError(f"{TITLES[field]} is longer than {LONGEST_DETAIL} characters.")
    if not text and field in (*IDENTITY, Detail.FIRST_DUE):
        raise RefusalError(f"{TITLES[field]} can be corrected, but not left empty.")
    if field == "risk_group":
        return defined_group(connection, text)
    value, fault = text, ""
    if field == "patient_id":
        value, fault = words.read_id(text)
    elif field == "national_id":
        value, kind = words.read_national_id(text)[0], read_customs(connection).national_number
        fault = fault_in_number(kind, value) if value else f"{quoted(text)} is not a national number."
    elif field in CONTACT_DETAILS:
        check_contact(Detail(field), text)
    elif field == Detail.MENOPAUSE:
        value, fault = words.read_menopause(text)
    elif field == Detail.HYSTERECTOMY:
        value, fault = words.read_word(_YES_OR_NO, "answer", text)
    elif field == Detail.FIRST_DUE:
        try:
            value = dt.date.fromisoformat(text).isoformat()
            check_first_due(to_day(dt.date.fromisoformat(text)))
        except ValueError:
            fault = f"{quoted(text)} is not a date. Write it as YYYY-MM-DD."
    if fault:
        raise RefusalError(fault)
    return value


def _refuse_another_womans(connection: sa.Connection, patient_id: str, edit: Edit) -> None:
    her = register.find(connection, [patient_id])
    if edit.field == "patient_id":
        alike = register.find(connection, [edit.now], with_lookalikes=True).key_of
        others = {
            each for each, key in alike.items() if id_key(each) == id_key(edit.now) and key != her.key_of[patient_id]
        }
    else:
        others = other_cells.with_national_id(connection, edit.now) - {patient_id}
    if others:
        raise RefusalError(
            f"{quoted(edit.now)} belongs to {quoted(min(others))}.", "If the two are one woman, merge them with Amend."
        )


def _refuse_words_for_an_address(edit: Edit) -> None:
    """Words that say that she has died or left are let through, so that her letters wait."""
    is_one = is_address(edit.now) and can_replace(edit.now, "")
    if edit.was and edit.now and not (is_one or departure_in_a_contact(edit.now)):
        raise RefusalError(
            f"{quoted(edit.now)} is not an address, so hers is kept.",
            "Give one with a number, or with commas between its lines. To remove her address, leave it empty.",
        )


def _write(editor: Editor, patient_id: str, edit: Edit, day: float) -> None:
    change, key = editor.change, editor.key_of(patient_id)
    if edit.field in ("name", "risk_group"):
        amendments.state_facts(change, key, patient_id, **{edit.field: edit.now})
    elif edit.field == "national_id":
        other_cells.state_national_id(change, amendments.state_facts(change, key, patient_id), edit.now)
        if edit.was:  # her latest report carries the wrong one
            reports.mark_wrong(change, reports.reports_of(editor.connection, editor.women())[-1:])
    elif edit.field == "patient_id":
        register.change_id(change, key, patient_id, edit.now)
    else:
        details.add_statements(change, [(key, Statement(Detail(edit.field), edit.now, day, by_hand=True))])
    if edit.field in WORDED_CONTACTS and (said := departure_in_a_contact(edit.now)):
        told = f"{quoted(TITLES[edit.field])} says {quoted(edit.now)}"
        details.add_statements(change, [(key, Statement(said, told, today()))])


def edit_details(lab: Lab, patient_id: str, given: Mapping[str, str], day: float, reason: str = "") -> list[Edit]:
    """Store those of the `given` fields that differ from what stands, as true from `day`. Returns what changed.

    Her menopause bears on her visits from that day on. A risk group is hers from birth, so it rescores them all.
    """
    if day > today() or day < to_day(dt.date(1900, 1, 1)):
        raise RefusalError(f"{long_date(day)} cannot be the date of a change.", "Record it once it has happened.")
    with lab.database.changing(Permission.REGISTER, " ".join(reason.split())) as change:
        connection, editor = change.connection, Editor(change, lab)
        was = _registered(connection, patient_id)
        tidied = {field: _tidied(connection, field, text) for field, text in given.items() if text != was[field]}
        # Stated again with another date, her menopause corrects that date.
        redated = {field: text for field, text in given.items() if field == Detail.MENOPAUSE and text and day < today()}
        edits = [
            Edit(field, was[field], now)
            for field, now in (redated | tidied).items()
            if now != was[field] or field in redated
        ]
        for edit in (edit for edit in edits if edit.field in ("patient_id", "national_id")):
            _refuse_another_womans(connection, patient_id, edit)
        for edit in (edit for edit in edits if edit.field == Detail.ADDRESS):
            _refuse_words_for_an_address(edit)
        if edits:
            editor.begin(f"{'; '.join(map(str, edits))}; from {long_date(day)}", [patient_id], audit.Kind.REGISTER)
            for edit in sorted(edits, key=lambda edit: edit.field == "patient_id"):
                _write(editor, patient_id, edit, day)
            editor.follow_through(silent)
    return edits
