"""Operations that follow a result: events, outcomes, signing and letters."""

import math
from functools import partial

from hypothesis import strategies as st
from hypothesis.stateful import (
    precondition,
    rule,
)

from engine.core.formatting import today
from engine.core.progress import silent
from engine.domain.records import REVIEWS, EventKind
from engine.pathway.calls import Need
from engine.pathway.events import (
    APPOINTMENTS,
    CLINIC_RECORDS,
    CLOSURES,
    CONTACTS,
    PAUSES,
    REFERRALS,
    SCANS,
    SIGNS_OF_HER,
)
from engine.reports.letters import Handover, LetterKind
from engine.service.amendments.editor import amend
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recording import close_calls, retract_event
from engine.service.letters.handovers import handover_letter
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send
from engine.service.reporting.patients import open_patient
from engine.service.reporting.signing import authorise, routine_drafts
from support.service import day
from support.stateful.invariants import CheckedLab
from support.stateful.lab import CALLS, DATES, NOTES, one_of, picks
from support.three_rules import letters_rest_on_codes

kinds = st.sampled_from(
    [kind for kind in EventKind if kind not in (EventKind.DIAGNOSIS, EventKind.PHONED)] + [EventKind.SCAN_NORMAL] * 3
)


class FollowUpOperations(CheckedLab):
    @precondition(lambda self: max(self.needs.values(), default=0) >= Need.SCAN)
    @rule(draw=st.randoms(use_true_random=True))
    def answer_a_call(self, draw):
        her = draw.choice(sorted(her for her, need in self.needs.items() if need >= Need.SCAN))
        kind = draw.choice([*SCANS, *REVIEWS, *CLOSURES, EventKind.SCAN_NORMAL, EventKind.WITHDRAWAL, EventKind.TOLD])
        with self.operation("event", answers=() if kind in (EventKind.WITHDRAWAL, EventKind.TOLD) else her):
            self.record_event(her, kind, self.sample(her, -1) + draw.choice([-3, 0, 5]))

    @precondition(lambda self: max(self.needs.values(), default=0) >= Need.SCAN)
    @rule(pick=picks)
    def lose_a_woman(self, pick):
        her = one_of(sorted(her for her, need in self.needs.items() if need >= Need.SCAN), pick)
        for _ in range(2):
            with self.operation("event"):
                self.record_event(her, EventKind.NOT_REACHED, today())
        with self.operation("sign-off"):
            authorise(self.lab, open_patient(self.lab, her).as_shown, "A. Signer", "", silent)
        self.send_letters(LetterKind.NOT_REACHED)
        with self.operation("loss", answers=her):
            self.record_event(her, EventKind.LOST, today())

    @rule(kind=st.sampled_from(LetterKind))
    def send_letters(self, kind):
        owed = letters_owed(self.lab, [kind], today())[kind]
        with self.operation("letters"):
            one_of(owed.letters, 0)
            letters_rest_on_codes(self.lab, self.overview, owed)
            with letters_to_send(self.lab, self.overview, owed, owed.letters).leaving("nowhere") as gone:
                gone += range(len(owed.letters))
            assert not letters_owed(self.lab, [kind], today())[kind].letters

    @precondition(lambda self: self.needs)
    @rule(pick=picks, kind=kinds, date=st.sampled_from(DATES[2:]), later=st.sampled_from([-3, 0, 5]))
    def record(self, pick, kind, date, later):
        her, has_end = self.woman(pick), kind in (*PAUSES, *APPOINTMENTS)
        answers_nothing = kind in (
            *PAUSES,
            *CONTACTS,
            *CLINIC_RECORDS,
            *REFERRALS,
            EventKind.RESUME,
            EventKind.WITHDRAWAL,
        )
        with self.operation("event", answers=() if answers_nothing else her):
            until = day("2025-01-01") if has_end else math.nan
            self.record_event(her, kind, day(date) + later, until, puts_off_scan=kind in PAUSES and later > 0)

    @precondition(lambda self: self.needs)
    @rule(pick=picks, kind=st.sampled_from(CLINIC_RECORDS), note=st.sampled_from(NOTES))
    def record_in_clinic(self, pick, kind, note):
        """Whatever its words, it changes nothing that she needs, unless it shows that a lost woman has been found."""
        query = "SELECT patient_id, need, due_day, is_urgent, is_stopped, sign_off FROM worklist ORDER BY patient_id"
        with self.operation("clinic"):
            before, until = self.ask(query), today() + 30 if kind in APPOINTMENTS else math.nan
            self.record_event(her := self.woman(pick), kind, today(), until, note)
            was_lost = any(event.kind == EventKind.LOST for event in open_patient(self.lab, her).events)
            unchanged = [row for row in before if not (row[0] == her and was_lost and kind in SIGNS_OF_HER)]
            assert [row for row in self.ask(query) if row in unchanged] == unchanged

    @precondition(lambda self: self.needs)
    @rule(pick=picks, kind=st.sampled_from(Handover))
    def hand_her_over(self, pick, kind):
        with self.operation("handover"):
            letter = handover_letter(self.lab, self.overview, kind, self.woman(pick))
            assert all(event.kind != EventKind.DEATH for event in letter.patient.events)
            with letter.leaving("nowhere") as gone:
                gone.append(0)

    @precondition(lambda self: self.ask("SELECT 1 FROM events WHERE retired_by IS NULL"))
    @rule(pick=picks)
    def retract(self, pick):
        with self.operation("retraction"):
            woman, key = one_of(self.ask("SELECT woman_id, added_by FROM events WHERE retired_by IS NULL"), pick)
            amend(self.lab, partial(retract_event, self.current_ids()[0][woman], key), "In error", silent)

    @precondition(lambda self: self.needs)
    @rule(pick=picks, date=st.sampled_from([None, *DATES[3::2]]))
    def record_her_outcome(self, pick, date):
        with self.operation("outcome", answers=self.woman(pick) if date else ()):
            record_outcome(self.lab, self.woman(pick), date and Cancer(day(date)), "From the registry")

    @precondition(lambda self: self.ask("SELECT 1 FROM worklist WHERE cause_gone"))
    @rule(pick=picks)
    def close_a_call(self, pick):
        (her,) = one_of(self.ask("SELECT patient_id FROM worklist WHERE cause_gone"), pick)
        with self.operation("closing", answers=her):
            close_calls(self.lab, her, "No longer needed")

    @rule(pick=picks, normals=st.booleans())
    def sign(self, pick, normals):
        with self.operation("sign-off"):
            shown = (routine_drafts(self.lab) if normals else open_patient(self.lab, self.woman(pick))).as_shown
            ids = self.current_ids()[0]
            called = {ids[woman] for _, _, woman, state, *_ in self.ask(CALLS) if state in ("open", "cause-gone")}
            assert not (normals and called & shown.keys())
            authorise(self.lab, shown, "A. Signer", "", silent)
