"""Who is owed which letter, and who must not get one."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Floats, Mask, is_among, known
from engine.core.formatting import iso_date, to_date
from engine.domain.details import Detail, standing_details
from engine.domain.facts import CASE
from engine.domain.records import EventKind
from engine.domain.unsampled import facts_by_woman
from engine.pathway.calls import CallFor, Need
from engine.pathway.events import SCANS
from engine.pathway.worklist import SignOff, Worklist
from engine.reports.clinic_wording import phone_numbers
from engine.reports.issued import IssuedReport
from engine.reports.letters import ASK_FOR_A_SCAN, Correction, Handover, LetterKind
from engine.reports.pdf import without_a_font
from engine.service.follow_up.closures import LEAST_ATTEMPTS, attempts, sought_since
from engine.service.follow_up.recall import USUAL_NOTICE_DAYS
from engine.service.lab import Lab
from engine.service.letters.corrections import correction_to
from engine.service.upkeep.clock import doubt_about_the_date
from engine.service.waiting import Wait, holding_a_letter, read_waits
from engine.store import activity, amendments, entries_and_results, register, reports
from engine.store.calls import read_calls
from engine.store.details import read_statements
from engine.store.events import read_events
from engine.store.letters import SentLetter, read_letters
from engine.store.register import Women
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

RESULT_LETTER_DAYS = 90  # after her report; a lab that starts to write does not write about old ones
REMINDER_GRACE_DAYS = 7  # her sample may be on its way
DAYS_BETWEEN_LETTERS = 28
DAYS_TO_ACT_ON_A_RESULT = 14
MOST_REMINDERS = 2  # she then stays on the overdue list, to be phoned
TELL_HER_IN_PERSON = "A Severe result or a request for assessment never goes by batch letter."
NOBODY_ASKED_HER = "Nothing shows that she has been asked to have this scan. Send her result letter, or book it."
NO_LETTER_TELLS_HER = "Her recall is stopped, so no letter tells her of this result. Phone her, or resume her recall."
SETTLE_HER_REQUEST = "What raised her open request has changed. Answer that request, or close it, first."
_AFTER_AN_ANSWER = {EventKind.SCAN_NORMAL: "routine", EventKind.ASSESSED: "routine", EventKind.REVIEW: "reviewed"}
_SAY_THE_SAME = {"reviewed": "routine", "repeat-paused": "repeat"}  # release 0.2.0 sent one wording for both


@dataclass(frozen=True)
class OwedLetter:
    place: int  # of her row
    patient_id: str
    wording: str
    occasion: str
    details: dict[Detail, str]
    basis: str = ""  # of the report that it tells of, so that it is not sent once that has changed
    correction: Correction | None = None
    is_for_doctor_alone: bool = False
    is_beside_a_call: bool = False


@dataclass(frozen=True)
class Owed:
    kind: LetterKind
    women: Worklist  # each with the step that her letter is about, which may be a blood test beside a call
    as_listed: Worklist  # the same women, each with what she needs most
    letters: list[OwedLetter]
    withheld: dict[int, str]  # why no letter goes in the batch, by the place of her row
    today: float
    by_herself: bool
    unsettled_columns: frozenset[str]  # for which some letter waits
    clock_doubt: str  # while there is one, no letter that goes by today's date is sent

    @property
    def without_address(self) -> list[str]:
        return [
            letter.patient_id
            for letter in self.letters
            if (Detail.GP if letter.is_for_doctor_alone else Detail.ADDRESS) not in letter.details
        ]


def _is_time_for(kind: LetterKind, women: Worklist, due: Floats, today: float) -> Mask:
    """Say whose recall is running, and is at the time for an invitation, or a reminder, of what is `due`."""
    is_called = ~women.is_stopped & ~women.waiting
    if kind == LetterKind.INVITATION:
        return np.asarray(is_called & (due <= today + USUAL_NOTICE_DAYS) & ((due >= today) | ~women.has_sample))
    return np.asarray(is_called & (due < today - REMINDER_GRACE_DAYS))


def _for_her_next_step(kind: LetterKind, women: Worklist, today: float) -> Mask:
    is_time = _is_time_for(kind, women, women.due_day, today) & ~women.cause_gone
    if kind == LetterKind.INVITATION:
        return is_time & np.isin(women.need, (Need.ROUTINE, Need.REPEAT))
    # A reminder of a scan, or of a failed sample, would be her first word of a result that nobody has authorised.
    is_untold = (women.need >= Need.RESULT) & women.is_draft
    is_booked = (women.need == Need.SCAN) & known(women.booked_day)
    is_for_review = (women.need == Need.RESULT) & women.is_outside_ages & known(women.level)
    return np.asarray(is_time & (women.need < Need.ASSESSMENT) & ~is_untold & ~is_booked & ~is_for_review)


def _for_a_test_beside_it(kind: LetterKind, women: Worklist, today: float) -> Mask:
    return _is_time_for(kind, women, women.test_due_day, today) & ~women.is_urgent & ~women.is_draft


def _candidates(connection: sa.Connection, kind: LetterKind, women: Worklist, today: float, by_herself: bool) -> Mask:
    if kind == LetterKind.NOT_REACHED:
        return women.need >= Need.SCAN
    if kind == LetterKind.RESULT:
        recent = reports.ids_reported_since(connection, to_date(today - RESULT_LETTER_DAYS))
        is_news = is_among(women.patient_id, recent) | (by_herself & (women.need >= Need.SCAN))
        return np.asarray((women.sign_off == SignOff.ISSUED) & is_news)
    return _for_her_next_step(kind, women, today) | _for_a_test_beside_it(kind, women, today)


def _cases_without_a_date(connection: sa.Connection, women: Women) -> set[str]:
    """No date has stopped their recall, yet no letter about screening is fit for them."""
    cases = register.with_keys(connection, activity.women_ever_called_cases(connection) & set(women.keys))
    ids, facts = facts_by_woman(entries_and_results.read_records(connection, cases).entries)
    return set(ids[(facts.outcome == CASE) & ~known(facts.diagnosis_day)])


def _result_wording(women: Worklist, her: int, by_herself: bool, has_had_a_scan: bool) -> tuple[str, str]:
    """Give the wording of her result letter, or else why she gets none."""
    need, standing, answer = women.need[her], women.standing[her], women.answer[her]
    if women.is_urgent[her]:
        return "", f"{TELL_HER_IN_PERSON} Phone first, and record who was told. {phone_numbers(women, her)}".strip()
    if women.is_stopped[her]:
        if women.waiting[her]:
            return "", "A row of hers is held back."
        if by_herself:
            return "corrected", ""
        return "", "Her last letter was wrong, and her recall is stopped. Write to her alone."
    if answer == EventKind.INVESTIGATING:
        return "", "She has been seen, and more tests or surgery are to come. Record how her assessment ends."
    if need == Need.ASSESSMENT and by_herself and not women.cause_gone[her]:
        return "assessment", ""
    has_declined = answer == EventKind.DECLINED and need < Need.RESULT  # a failed sample or a scan has its own letter
    if has_declined and (by_herself or standing != Standing.SEVERE):
        return "declined", ""
    if need == Need.ASSESSMENT or (standing == Standing.SEVERE and not (by_herself and need == Need.ROUTINE)):
        can_write = not women.cause_gone[her] and (need in (Need.ASSESSMENT, Need.ROUTINE) or has_declined)
        return "", f"{TELL_HER_IN_PERSON} Write to her alone." if can_write else TELL_HER_IN_PERSON
    if women.waiting[her]:
        return "", "A row of hers is held back."
    if need == Need.SCAN:
        if women.cause_gone[her]:
            return "", "Her request for a scan is still open."
        if has_had_a_scan:
            return "second-scan", ""
        if standing == Standing.ELEVATED and not women.has_repeat[her]:
            return "scan", ""
        return ("scan-alone", "") if by_herself else ("", "Her request for a scan is still open. Write to her alone.")
    if need == Need.ROUTINE:
        wording = "normal" if standing == Standing.NORMAL else _AFTER_AN_ANSWER.get(answer, "")
        return wording, "" if wording else "Nothing on her record says why she is back in routine screening."
    if need == Need.REPEAT:
        return "repeat" if np.isnan(women.paused_until[her]) else "repeat-paused", ""
    return "no-risk" if women.is_outside_ages[her] and not np.isnan(women.level[her]) else "retest", ""


def _holding(waits: Sequence[Wait], kind: LetterKind, need: int) -> list[Wait]:
    """A letter that asks for another sample reassures too: it says that the last one showed nothing."""
    reassures = need == Need.RESULT or (need == Need.ROUTINE and kind == LetterKind.RESULT)
    asks_for_blood = need < Need.SCAN and kind in (LetterKind.INVITATION, LetterKind.REMINDER)
    return holding_a_letter(waits, reassures, need == Need.ROUTINE, asks_for_blood)


class _Chooser:
    """Chooses one kind of letter for each of some women. Each method gives it, or why it is withheld, or None."""

    def __init__(self, connection: sa.Connection, kind: LetterKind, women: Worklist, today: float, by_herself: bool):
        self.connection, self.kind, self.today, self.by_herself = connection, kind, today, by_herself
        self.theirs = register.find(connection, women.patient_id)
        self.sent = {
            her: [letter for letter in letters if letter.kind not in list(Handover)]
            for her, letters in read_letters(connection, self.theirs).items()
        }
        self.stated = read_statements(connection, self.theirs, (Detail.ADDRESS, Detail.GP, Detail.CONSULTANT))
        called = register.find(connection, women.patient_id[(women.need >= Need.SCAN) | women.is_stopped])
        self.events, self.calls = read_events(connection, called), read_calls(connection, called)
        self.is_beside = np.zeros(len(women), dtype=bool)
        if kind in (LetterKind.INVITATION, LetterKind.REMINDER):
            is_asked = (women.need != Need.SCAN) | is_among(women.patient_id, filter(self._was_asked, self.calls))
            is_for_step = _for_her_next_step(kind, women, today) & is_asked
            self.is_beside = _for_a_test_beside_it(kind, women, today) & ~is_for_step
        self.is_called, self.women = women.need >= Need.SCAN, women.as_blood_tests(self.is_beside)

    def _was_asked(self, patient_id: str) -> bool:
        """Say whether her record shows that she knows of the scan that she awaits."""
        since = min((call.raised_by for call in self.calls.get(patient_id, ()) if call.is_open), default=0)
        kinds = (EventKind.SCAN_BOOKED, EventKind.MISSED)
        return any(
            each.wording in ASK_FOR_A_SCAN and each.sent_by > since for each in self.sent.get(patient_id, ())
        ) or any(event.kind in kinds and event.key >= since for event in self.events.get(patient_id, ()))

    def _has_died(self, patient_id: str) -> bool:
        return any(event.kind == EventKind.DEATH for event in self.events.get(patient_id, ()))

    def choose(self, her: int) -> OwedLetter | str | None:
        patient_id = self.women.patient_id[her]
        details = {detail: each.value for detail, each in standing_details(self.stated.get(patient_id, ())).items()}
        blank, sent = OwedLetter(her, patient_id, "", "", details), self.sent.get(patient_id, [])
        if self.kind == LetterKind.RESULT:
            return self._result(blank, [each for each in sent if each.kind == LetterKind.RESULT])
        if self.kind == LetterKind.NOT_REACHED:
            return self._not_reached(blank, sent)
        # One that a wrong clock dated in the future must not stand in for the real one.
        return self._call_up(blank, [each for each in sent if each.day <= self.today + 1])

    def _result(self, blank: OwedLetter, sent: Sequence[SentLetter]) -> OwedLetter | str | None:
        women, her = self.women, blank.place
        occasion = iso_date(women.day[her]) or f"age {women.age[her]:.3f}"
        awaited = {call.call_for for call in self.calls.get(blank.patient_id, ()) if call.is_open}
        wording, why = _result_wording(women, her, self.by_herself, CallFor.SECOND_SCAN in awaited)
        letter = replace(blank, wording=wording, occasion=occasion, basis=women.basis[her])
        same = [each for each in sent if each.occasion == occasion][-1:]
        correction = self._correction(letter, last[0]) if (last := same or sent[-1:]) else None
        if correction and (same or self._is_redated(blank, last[0])):
            letter = replace(letter, correction=correction)
        if women.is_stopped[her]:
            return self._despite_a_stop(letter, why, has_had_a_letter=bool(same))
        has_been_seen = women.standing[her] == Standing.SEVERE and women.need[her] == Need.ROUTINE
        is_untold = not same and women.answer[her] == EventKind.REVIEW  # a review need not have involved her
        if has_been_seen and not letter.correction and not is_untold:
            return None
        if has_been_seen and letter.correction and not self.by_herself:  # it must not be her doctor's last word from us
            return f"Her last letter was wrong. {TELL_HER_IN_PERSON} Write to her alone."
        message = "assessment" if women.need[her] == Need.ASSESSMENT else wording
        if not message and women.need[her] == Need.SCAN and not women.cause_gone[her]:
            message = "scan-alone"
        if not same or _SAY_THE_SAME.get(same[0].wording, same[0].wording) != _SAY_THE_SAME.get(message, message):
            return why or letter
        if letter.correction and letter.correction.has_new_figure:  # only her doctor was given the figure
            return why or replace(letter, is_for_doctor_alone=True)
        return None

    @cached_property
    def _issued(self) -> dict[str, list[IssuedReport]]:
        """The reports of each woman who has had a letter."""
        written_to, found = register.find(self.connection, self.sent), defaultdict(list)
        for report in reports.reports_of(self.connection, written_to):
            found[written_to.current_id[report.woman]].append(report)
        return found

    def _correction(self, letter: OwedLetter, earlier: SentLetter) -> Correction | None:
        hers = self.theirs.only(letter.patient_id)
        correction = correction_to(self.connection, hers, earlier, self._issued[letter.patient_id])
        if correction is None:
            return None
        is_still_offered = earlier.wording == "declined" and self.women.answer[letter.place] == EventKind.DECLINED
        is_still_called = earlier.wording == letter.wording and letter.wording in (*ASK_FOR_A_SCAN, "assessment")
        correction = replace(correction, advice_stands=is_still_offered or is_still_called)
        if correction.result is None or correction.has_new_figure:
            return correction
        is_still_normal = earlier.wording == "normal" and self.women.standing[letter.place] == Standing.NORMAL
        return replace(correction, result_stands=is_still_normal or earlier.wording == letter.wording != "corrected")

    def _despite_a_stop(self, letter: OwedLetter, why: str, has_had_a_letter: bool) -> OwedLetter | str | None:
        """A stop ends her screening, but not the lab's duty to take back what it told her wrongly."""
        is_flagged = self.women.need[letter.place] > Need.ROUTINE
        if self._has_died(letter.patient_id):
            return None
        if letter.correction and (is_flagged or not letter.correction.result_stands):
            return why or letter
        return NO_LETTER_TELLS_HER if is_flagged and not has_had_a_letter else None

    def _is_redated(self, blank: OwedLetter, letter: SentLetter) -> bool:
        changes = amendments.changed_since(self.connection, self.theirs.only(blank.patient_id), letter.sent_by)
        day = self.women.day[blank.place]
        return any(field == "day" and float(now) == day for field, now in changes)

    def _call_up(self, blank: OwedLetter, sent: Sequence[SentLetter]) -> OwedLetter | str | None:
        women, her, today = self.women, blank.place, self.today
        occasion = iso_date(women.due_day[her])
        letter = replace(blank, occasion=occasion, is_beside_a_call=bool(self.is_beside[her] and self.is_called[her]))
        earlier = [each for each in sent if each.kind != LetterKind.RESULT and each.occasion == occasion]
        if self.kind == LetterKind.INVITATION:
            wording = "invitation" if women.has_sample[her] else "first-invitation"
            return None if earlier else replace(letter, wording=wording)
        reminders = sum(each.kind == LetterKind.REMINDER for each in earlier)
        is_too_soon = any(today - each.day < DAYS_BETWEEN_LETTERS for each in earlier) or any(
            today - each.day < DAYS_TO_ACT_ON_A_RESULT for each in sent if each.kind == LetterKind.RESULT
        )
        is_uninvited = not women.has_sample[her] and not sent
        if reminders >= MOST_REMINDERS or is_too_soon or is_uninvited:
            return None
        if women.need[her] == Need.SCAN:
            return replace(letter, wording="scan-reminder") if self._was_asked(blank.patient_id) else NOBODY_ASKED_HER
        return replace(letter, wording="retest" if women.need[her] == Need.RESULT else "reminder")

    def _not_reached(self, blank: OwedLetter, sent: Sequence[SentLetter]) -> OwedLetter | str | None:
        events = self.events.get(blank.patient_id, ())
        since = sought_since(self.calls.get(blank.patient_id, ()), events)
        is_sent = any(each.kind == LetterKind.NOT_REACHED and each.sent_by > since for each in sent)
        if is_sent or self._has_died(blank.patient_id):
            return None
        tried = attempts(events, since)
        if len(tried) < LEAST_ATTEMPTS:
            return f"It follows {LEAST_ATTEMPTS} attempts, each recorded as not-reached." if self.by_herself else None
        reached = (EventKind.TOLD, EventKind.SPOKE, EventKind.SCAN_BOOKED, *SCANS)
        if not self.by_herself and any(e.kind in reached and e.key > max(a.key for a in tried) for e in events):
            return None
        if self.women.waiting[blank.place] or self.women.is_draft[blank.place]:
            return "It gives her result, so settle any held row and authorise her report first."
        return replace(blank, wording="doctor-not-reached", occasion=f"call {since}", is_for_doctor_alone=True)


def read_owed(
    connection: sa.Connection, kind: LetterKind, women: Worklist, today: float, by_herself: bool = False
) -> Owed:
    """Find who among these `women` is owed that letter. A letter `by_herself` is no part of a batch."""
    women = women.take(_candidates(connection, kind, women, today, by_herself))
    if not len(women):
        return Owed(kind, women, women, [], {}, today, by_herself, frozenset(), "")
    chooser = _Chooser(connection, kind, women, today, by_herself)
    as_listed, women, cases = women, chooser.women, _cases_without_a_date(connection, chooser.theirs)
    letters, withheld, waits, columns = [], {}, read_waits(connection, chooser.theirs), set[str]()
    for her, patient_id in enumerate(women.patient_id):
        letter = chooser.choose(her)
        if isinstance(letter, str):
            withheld[her] = letter
        elif letter is None or (letter.correction and letter.is_for_doctor_alone and Detail.GP not in letter.details):
            continue
        elif letter.is_beside_a_call and women.cause_gone[her]:  # a restore may have taken the very sample it asks for
            withheld[her] = SETTLE_HER_REQUEST
        elif holding := _holding(waits.get(patient_id, ()), kind, women.need[her]):
            withheld[her] = " ".join(f"Nobody has read “{wait.why}”." if wait.is_note else wait.why for wait in holding)
            columns.update(label for wait in holding for label in wait.columns)
        elif women.need[her] < Need.SCAN and not np.isnan(women.histology_due_day[her]):
            withheld[her] = "Her histology is awaited. Record her outcome first."
        elif letter.wording in ASK_FOR_A_SCAN and women.booked_day[her] < today:
            withheld[her] = "The day of her scan has passed. Record its result, or that she missed it."
        elif patient_id in cases:
            withheld[her] = (
                "She is recorded as having cancer. Record the date of her diagnosis, which stops her recall."
            )
        elif without_a_font(women.name[her], *letter.details.values()):
            withheld[her] = "This computer has no font for her name or an address."
        else:
            letters.append(letter)
    goes_by_the_date = bool(letters) and kind in (LetterKind.INVITATION, LetterKind.REMINDER)
    doubt = doubt_about_the_date(connection) if goes_by_the_date else ""
    return Owed(kind, women, as_listed, letters, withheld, today, by_herself, frozenset(columns), doubt)


def letters_owed(
    lab: Lab, kinds: Collection[LetterKind], today: float, patient_id: str | None = None
) -> dict[LetterKind, Owed]:
    """Find the letters that are owed to everyone, or to one woman by herself."""
    with lab.database.reading() as connection:
        women = read_worklist(connection, None if patient_id is None else [patient_id])
        return {kind: read_owed(connection, kind, women, today, patient_id is not None) for kind in kinds}
