"""Who is owed which letter, and who must not get one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Mask, is_among, known
from engine.core.formatting import iso_date, to_date
from engine.domain.details import Detail, standing_details
from engine.domain.facts import CASE
from engine.domain.unsampled import facts_by_woman
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff, Worklist
from engine.reports.letters import LetterKind
from engine.reports.pdf import without_a_font
from engine.service.follow_up.recall import USUAL_NOTICE_DAYS
from engine.service.lab import Lab
from engine.service.waiting import Wait, holding_a_letter, read_waits
from engine.store import activity, entries_and_results, register, reports
from engine.store.details import read_statements
from engine.store.letters import SentLetter, read_letters
from engine.store.register import Women
from engine.store.worklist import read_worklist
from engine.triage.incidence import OLDEST, YOUNGEST
from engine.triage.standing import Standing

RESULT_LETTER_DAYS = 90  # after her report; a lab that starts to write does not write about old ones
REMINDER_GRACE_DAYS = 7  # her sample may be on its way
DAYS_BETWEEN_LETTERS = 28
DAYS_TO_ACT_ON_A_RESULT = 14
MOST_REMINDERS = 2  # she then stays on the overdue list, to be phoned
TELL_HER_IN_PERSON = "A Severe result or a call for assessment never goes by batch letter."


@dataclass(frozen=True)
class OwedLetter:
    place: int  # of her row
    patient_id: str
    wording: str
    occasion: str
    replaces: bool  # an earlier letter about the same sample, which said otherwise
    details: dict[Detail, str]


@dataclass(frozen=True)
class Owed:
    kind: LetterKind
    women: Worklist
    letters: list[OwedLetter]
    withheld: dict[int, str]  # why no letter goes in the batch, by the place of her row
    today: float
    by_herself: bool
    unsettled_columns: frozenset[str]  # for which some letter waits

    @property
    def without_address(self) -> list[str]:
        return [letter.patient_id for letter in self.letters if Detail.ADDRESS not in letter.details]


def _candidates(connection: sa.Connection, kind: LetterKind, women: Worklist, today: float) -> Mask:
    if kind == LetterKind.RESULT:
        recent = reports.ids_reported_since(connection, to_date(today - RESULT_LETTER_DAYS))
        return np.asarray((women.sign_off == SignOff.ISSUED) & is_among(women.patient_id, recent) & ~women.is_stopped)
    is_called = ~women.is_stopped & ~women.waiting & ~women.cause_gone
    if kind == LetterKind.INVITATION:
        is_soon = (women.due_day <= today + USUAL_NOTICE_DAYS) & ((women.due_day >= today) | ~women.has_sample)
        return np.asarray(is_called & is_soon & np.isin(women.need, (Need.ROUTINE, Need.REPEAT)))
    is_late = (women.due_day < today - REMINDER_GRACE_DAYS) & (women.need < Need.ASSESSMENT)
    # A reminder of a scan, or of a failed sample, would be her first word of a result that nobody has authorised.
    is_untold = (women.need >= Need.RESULT) & women.is_draft
    return np.asarray(is_called & is_late & ~is_untold & ~((women.need == Need.SCAN) & known(women.booked_day)))


def _cases_without_a_date(connection: sa.Connection, women: Women) -> set[str]:
    """No date has stopped their recall, yet no letter about screening is fit for them."""
    cases = register.with_keys(connection, activity.women_ever_called_cases(connection) & set(women.keys))
    ids, facts = facts_by_woman(entries_and_results.read_records(connection, cases).entries)
    return set(ids[(facts.outcome == CASE) & ~known(facts.diagnosis_day)])


def _result_wording(women: Worklist, her: int, by_herself: bool) -> tuple[str, str]:
    """Give the wording of her result letter, or else why she gets none."""
    need, standing = women.need[her], women.standing[her]
    if need == Need.ASSESSMENT and by_herself and not (women.is_urgent[her] or women.cause_gone[her]):
        return "assessment", ""
    if women.is_urgent[her]:
        return "", f"{TELL_HER_IN_PERSON} Phone first, and record the call."
    if need == Need.ASSESSMENT or standing == Standing.SEVERE:
        return "", TELL_HER_IN_PERSON
    if women.waiting[her]:
        return "", "A row of hers is held back."
    if need == Need.SCAN:
        is_its_cause = standing == Standing.ELEVATED and not (women.cause_gone[her] or women.has_repeat[her])
        return ("scan", "") if is_its_cause else ("", "Her call for a scan is still open.")
    if need == Need.ROUTINE:
        return "normal" if standing == Standing.NORMAL else "routine", ""
    return "repeat" if need == Need.REPEAT else "retest", ""


def _owed_result(women: Worklist, her: int, sent: Sequence[SentLetter], by_herself: bool) -> tuple[str, str, str, bool]:
    """Give its wording or why it is withheld, its occasion, and whether it replaces another. Both may be empty."""
    occasion = iso_date(women.day[her]) or f"age {women.age[her]:.3f}"
    earlier = [each.wording for each in sent if each.kind == LetterKind.RESULT and each.occasion == occasion]
    wording, why = _result_wording(women, her, by_herself)
    is_done = earlier[-1:] == ["assessment" if women.need[her] == Need.ASSESSMENT else wording]
    is_dealt_with = women.standing[her] == Standing.SEVERE and women.need[her] == Need.ROUTINE
    if is_done or is_dealt_with:
        return "", "", occasion, False
    return wording, why, occasion, bool(earlier) and wording != "routine"


def _owed_call_up(
    kind: LetterKind, women: Worklist, her: int, sent: Sequence[SentLetter], today: float
) -> tuple[str, str]:
    """Give the wording of an invitation or a reminder, if one is owed, and its occasion."""
    occasion = iso_date(women.due_day[her])
    earlier = [each for each in sent if each.kind != LetterKind.RESULT and each.occasion == occasion]
    if kind == LetterKind.INVITATION:
        return "" if earlier else "invitation" if women.has_sample[her] else "first-invitation", occasion
    reminders = sum(each.kind == LetterKind.REMINDER for each in earlier)
    is_too_soon = any(today - each.day < DAYS_BETWEEN_LETTERS for each in earlier) or any(
        today - each.day < DAYS_TO_ACT_ON_A_RESULT for each in sent if each.kind == LetterKind.RESULT
    )
    is_uninvited = not women.has_sample[her] and not sent
    if reminders >= MOST_REMINDERS or is_too_soon or is_uninvited:
        return "", occasion
    return {Need.SCAN: "scan-reminder", Need.RESULT: "retest"}.get(women.need[her], "reminder"), occasion


def _holding(waits: Sequence[Wait], kind: LetterKind, need: int) -> list[Wait]:
    """A letter that asks for another sample reassures too: it says that the last one showed nothing."""
    reassures = need == Need.RESULT or (need == Need.ROUTINE and kind == LetterKind.RESULT)
    return holding_a_letter(waits, reassures, is_routine=need == Need.ROUTINE)


def read_owed(
    connection: sa.Connection, kind: LetterKind, women: Worklist, today: float, by_herself: bool = False
) -> Owed:
    """Find who among these `women` is owed that letter. A letter `by_herself` is no part of a batch."""
    women = women.take(_candidates(connection, kind, women, today))
    theirs = register.find(connection, women.patient_id)
    sent, stated = (
        read_letters(connection, theirs),
        read_statements(connection, theirs, (Detail.ADDRESS, Detail.GP, Detail.CONSULTANT)),
    )
    letters, withheld, cases = [], {}, _cases_without_a_date(connection, theirs)
    waits, columns = read_waits(connection, theirs), set[str]()
    for her, patient_id in enumerate(women.patient_id):
        why, replaces, hers = "", False, sent.get(patient_id, [])
        if kind == LetterKind.RESULT:
            wording, why, occasion, replaces = _owed_result(women, her, hers, by_herself)
        else:
            wording, occasion = _owed_call_up(kind, women, her, hers, today)
        details = {detail: each.value for detail, each in standing_details(stated.get(patient_id, ())).items()}
        if wording and without_a_font(women.name[her], *details.values()):
            why = "This computer has no font for her name or an address."
        if wording and patient_id in cases:
            why = "She is recorded as having cancer. Record the date of her diagnosis, which stops her recall."
        if wording == "retest" and not YOUNGEST <= women.age[her] < OLDEST + 1:
            why = f"No risk is given outside ages {YOUNGEST} to {OLDEST}, so a clinician must review her result."
        if wording and (holding := _holding(waits.get(patient_id, ()), kind, women.need[her])):
            why = " ".join(f"Nobody has read “{wait.why}”." if wait.is_note else wait.why for wait in holding)
            columns.update(label for wait in holding for label in wait.columns)
        if why:
            withheld[her] = why
        elif wording:
            letters.append(OwedLetter(her, patient_id, wording, occasion, replaces, details))
    return Owed(kind, women, letters, withheld, today, by_herself, frozenset(columns))


def letters_owed(
    lab: Lab, kinds: Collection[LetterKind], today: float, patient_id: str | None = None
) -> dict[LetterKind, Owed]:
    """Find the letters that are owed to everyone, or to one woman by herself."""
    with lab.database.reading() as connection:
        women = read_worklist(connection, None if patient_id is None else [patient_id])
        return {kind: read_owed(connection, kind, women, today, patient_id is not None) for kind in kinds}
