"""Work a small lab at random, and hold after every step that nobody is lost, nothing issued has changed, and the
three rules of safety stand.

For a long run, in tests/: python -m support.stateful_runs OPERATIONS [SEED [postgresql]]
"""

import contextlib
import datetime as dt
import hashlib
import json
import math
import os
import shutil
import string
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import resources
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, iso_date, today
from engine.core.progress import silent
from engine.domain.records import REVIEWS, EventKind
from engine.domain.visits import menopause_to_write
from engine.pathway.calls import Need
from engine.pathway.events import APPOINTMENTS, CLINIC_RECORDS, CLOSURES, CONTACTS, PAUSES, REFERRALS, SCANS
from engine.pathway.worklist import SignOff
from engine.reports.letters import LetterKind
from engine.service.amendments import corrections, merging
from engine.service.amendments.editor import amend
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recording import close_calls, record_event, retract_event
from engine.service.imports.reading import ImportOptions, paste_upload, preview
from engine.service.imports.storing import commit_import, preview_import, reopen_held_rows, undo_import
from engine.service.lab import Lab
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send
from engine.service.register.editing import edit_details
from engine.service.register.enrolment import enrol
from engine.service.reporting.patients import open_patient
from engine.service.reporting.signing import authorise, routine_drafts
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import ModelFile, activate
from engine.service.scoring.score_table import file_scorer, score_plan
from engine.service.scoring.scorer import STARTER
from engine.service.sharing.news import catch_up
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import restore
from engine.triage.protocol import Category
from support import three_rules
from support.service import Service, ask, day, table
from support.shared_labs import TEMPLATE, make_team, new_database, running_server

STEPS = 50
WOMEN = "ABCDE"
# Yearly visits, then some that fall within a repeat's interval and within a fortnight of each other.
DATES = [str(dt.date(2020, 3, 1) + dt.timedelta(days)) for days in (0, 365, 730, 1095, 1130, 1137, 1172, 1460)]
VALUES = ["12", "11", "14", "13", "12", "19", "26", "50", "50", "80", "120", "400", "900", "pending", "1O"]
CORRECTIONS = ["correct", "correct", "void", "move", "swap", "date", "birth"]
EDITS = [{"risk_group": "BRCA1"}, {"menopause": "post"}, {"name": "Ann Other"}, {"address": "1 High St"}]
MODELS = (STARTER, resources.ROOT / "selftest" / "published-parameters.json")
# These can come to answer a call as other things change.
ANSWERING = (
    "scan-normal",
    "surgery",
    "declined",
    "transferred",
    "lost",
    "death",
)
MOVING_A_CALL_ON = ("scan-normal", "scan-unsatisfactory", "scan-abnormal", "referred", "investigating")
NOTES = ["No answer from GP", "Withdrawn: moved to Bristol", "All normal, discharged", "She has died"]
# Each is a table in plain words, after the columns that say who she is.
TABLES = [
    {"sample_date": "{date}", "CA125": "{value}", "status": "Final", "comment": "Lipaemic"},
    {"sample_date": "{date}", "CA125": "{value}", "risk_group": "BRCA1"},
    {"sample_date": "{date}", "CA125": "12", "date_of_death": "2025-01-01"},
    {"outcome": "case", "diagnosis_date": "2024-06-01", "cancer_site": "Breast"},
    {"outcome": "case", "diagnosis_date": "2024-06-01", "cancer_site": "Ovary"},
]
RESTATING = ("correct", "void", "move", "swap", "date", "birth", "import", "history", "late HE4", "nonsense")
CALLS = (
    "SELECT calls.id, call_for, woman_id, state, answered_by, audit.kind, audit.account, audit.reason FROM calls "
    "JOIN call_steps ON call_steps.id = (SELECT max(id) FROM call_steps WHERE call_id = calls.id) "
    "LEFT JOIN audit ON audit.id = answered_by"
)
URGENT = "SELECT patient_id FROM worklist WHERE is_urgent"
ANSWERED_RESULTS = (
    "SELECT entries.woman_id, day, value FROM calls JOIN call_steps ON call_id = calls.id "
    "JOIN entries ON entries.id = calls.sample_id JOIN results ON entry_id = entries.id WHERE state = 'answered' "
    "AND marker = 'CA125' AND value > 0 AND results.retired_by IS NULL ORDER BY calls.id"
)

picks = st.integers(0, 11)
values = st.sampled_from(VALUES)
rows = st.tuples(st.sampled_from(WOMEN), st.sampled_from(DATES), values)
kinds = st.sampled_from(
    [kind for kind in EventKind if kind not in (EventKind.DIAGNOSIS, EventKind.PHONED)] + [EventKind.SCAN_NORMAL] * 3
)
done, seen = Counter(), Counter()
any_scorer = cache(file_scorer)


def one_of(items, pick):
    if not len(items):
        raise RefusalError("There is nothing to choose from.")
    return items[pick % len(items)]


@cache
def empty_lab():
    scratch = tempfile.TemporaryDirectory()
    Lab(Path(scratch.name)).change(name="Stateful lab")
    return scratch


class WorkingLab(RuleBasedStateMachine):
    def __init__(self, server=None):
        super().__init__()
        self.resources = contextlib.ExitStack()
        self.folder = Path(self.resources.enter_context(tempfile.TemporaryDirectory()))
        if server:
            self.lab = self.resources.enter_context(new_database(server, TEMPLATE)).lab("manager")
        else:
            self.lab = Lab(shutil.copytree(empty_lab().name, self.folder / "lab"))
        self.overview = self.lab.overview()
        self.calls, self.reports, self.needs = set(), {}, {}
        self.seen_by_event, self.since_backup_or_restore = {}, 0
        self.backed_up, self.compared, self.is_changed = None, None, False

    def teardown(self):
        with self.resources:
            check_lab(self.lab, silent)

    def ask(self, statement):
        return ask(self.lab, statement)

    def current_ids(self):
        """By key, read without the code under test."""
        ids = dict(self.ask("SELECT woman_id, value FROM identifiers"))
        kept = dict(self.ask("SELECT dropped_id, kept_id FROM merges WHERE retired_by IS NULL"))

        def follow(key):
            return follow(kept[key]) if key in kept else key

        return {key: ids[follow(key)] for key in ids}, ids

    @contextlib.contextmanager
    def operation(self, name, answers=()):
        """Only the women in `answers` may come off the list for a scan or an assessment."""
        before, (was, own) = self.needs, self.current_ids()
        excused = self.ask(
            f"SELECT woman_id FROM events WHERE retired_by IS NULL AND kind IN {ANSWERING} "
            "UNION SELECT woman_id FROM entries WHERE retired_by IS NULL AND (held_cause != '' OR outcome = 'case') "
            # An answer holds again once a result is back to what its author saw.
            "UNION SELECT woman_id FROM calls JOIN call_steps ON call_id = calls.id "
            f"WHERE state = 'answered' AND {name in RESTATING}"
        )
        try:
            yield
        except RefusalError:
            done["refused"] += 1
            return
        done[name] += 1
        self.is_changed, self.since_backup_or_restore = True, self.since_backup_or_restore + 1
        self.needs, now = dict(self.ask("SELECT patient_id, need FROM worklist")), self.current_ids()[0]
        for her, need in before.items():
            keys = [key for key in own if was[key] == her]
            if need >= Need.SCAN and her not in answers and not any((key,) in excused for key in keys):
                assert max(self.needs.get(now[key], 0) for key in keys) >= need, f"{name} lost {her}"

    def with_history_alone(self):
        """Their calls are what they would have been, had the register come first."""
        return {her for (her,) in self.ask(f"SELECT patient_id FROM worklist WHERE sign_off = {SignOff.HISTORY:d}")}

    def woman(self, pick):
        return one_of(sorted(self.needs), pick)

    def sample(self, her, pick):
        own = self.current_ids()[0]
        days = self.ask("SELECT woman_id, day FROM entries WHERE retired_by IS NULL AND is_visit AND day IS NOT NULL")
        return one_of(sorted({when for key, when in days if own[key] == her}), pick)

    def record_event(self, her, kind, when, until=math.nan, note="Seen", **choices):
        record_event(self.lab, [her], kind, when, silent, until, note, **choices)
        self.seen_by_event[self.ask("SELECT max(added_by) FROM events")[0][0]] = three_rules.levels(self.lab)

    def add(self, text, **options):
        commit_import(
            self.lab, preview_import(self.lab, paste_upload(text, silent), ImportOptions(**options), silent), silent
        )

    @initialize(first=st.lists(rows, min_size=4, max_size=10, unique_by=lambda row: row[:2]))
    def start(self, first):
        self.import_results(first, False)

    @rule(chosen=st.lists(rows, min_size=1, max_size=5, unique_by=lambda row: row[:2]), accept=st.booleans())
    def import_results(self, chosen, accept):
        with self.operation("import"):
            self.add(
                table(*(f"{her},1955-01-01,{date},{value}\n" for her, date, value in chosen)), accept_changes=accept
            )

    @rule(draw=st.randoms(use_true_random=True))
    def import_a_week(self, draw):
        """One result each for most of the women, of any date."""
        chosen = [(her, draw.choice(DATES), draw.choice(VALUES)) for her in draw.sample(WOMEN, 3)]
        self.import_results(chosen, draw.random() < 0.7)

    @rule(draw=st.randoms(use_true_random=True))
    def import_a_history_in_parts(self, draw):
        her = draw.choice(WOMEN)
        for part in np.array_split(draw.sample(DATES, 5), 2):
            self.import_results([(her, date, draw.choice(VALUES[:-1])) for date in part], True)
            self.holds()

    @precondition(lambda self: max(self.needs.values(), default=0) >= Need.SCAN)
    @rule(draw=st.randoms(use_true_random=True))
    def answer_a_call(self, draw):
        her = draw.choice(sorted(her for her, need in self.needs.items() if need >= Need.SCAN))
        kind = draw.choice([*SCANS, *REVIEWS, *CLOSURES, EventKind.SCAN_NORMAL, EventKind.WITHDRAWAL, EventKind.TOLD])
        with self.operation("event", answers=() if kind in (EventKind.WITHDRAWAL, EventKind.TOLD) else her):
            self.record_event(her, kind, self.sample(her, -1) + draw.choice([-3, 0, 5]))

    @precondition(lambda self: self.seen_by_event)
    @rule(pick=picks, times=st.sampled_from([1.2, 1.5, 100]))
    def make_an_answered_result_worse(self, pick, times):
        with self.operation("correct"):
            woman, when, value = one_of(self.ask(ANSWERED_RESULTS), pick)
            correction = (self.current_ids()[0][woman], when, "CA125", f"{min(value * times, 50_000):.1f}")
            amend(self.lab, partial(corrections.correct_result, *correction), "A slip", silent)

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
            with letters_to_send(self.lab, self.overview, owed, owed.letters).leaving("nowhere") as gone:
                gone += range(len(owed.letters))
            assert not letters_owed(self.lab, [kind], today())[kind].letters

    @precondition(lambda self: self.needs)
    @rule(draw=st.randoms(use_true_random=True))
    def say_something_in_nonsense(self, draw):
        """A copy of the lab is told the same in plain words."""
        word, her = (
            three_rules.NONSENSE + "".join(draw.choices(string.ascii_lowercase, k=6)),
            self.woman(draw.randrange(12)),
        )
        twin = Lab(tempfile.mkdtemp(dir=self.folder))
        twin.database.backend.create()
        self.lab.database.backend.snapshot(twin.database.backend.path, silent)
        if draw.random() < 0.3:
            kind = draw.choice([EventKind.TOLD, EventKind.NOT_REACHED, EventKind.WITHDRAWAL, *REVIEWS, *CLOSURES])
            with self.operation("nonsense", answers=her):
                record_event(twin, [her], kind, today(), silent, note=draw.choice(NOTES))
                self.record_event(her, kind, today(), note=word)
                three_rules.nonsense_calms_nothing(self.lab, twin)
                three_rules.nonsense_calms_nothing(twin, self.lab)
            return
        filled = {"date": draw.choice(DATES), "value": draw.choice(VALUES)}
        plain = [[header, cell.format(**filled)] for header, cell in draw.choice(TABLES).items()]
        garbled = [list(column) for column in plain]
        draw.choice(garbled)[draw.randrange(2)] = word
        texts = [
            "patient_id,{}\n{},{}\n".format(",".join(a), her, ",".join(b))
            for a, b in (zip(*each, strict=True) for each in (plain, garbled))
        ]
        with self.operation("nonsense", answers=her):
            Service.of(twin).paste(texts[0])
            self.add(texts[1])
            three_rules.nonsense_calms_nothing(self.lab, twin, [her] if self.needs[her] == Need.STOPPED else [])

    @rule(pick=picks, sample=picks, he4=st.sampled_from([40, 45, 450]), is_alone=st.booleans())
    def import_a_late_he4(self, pick, sample, he4, is_alone):
        with self.operation("late HE4"):
            her = self.woman(pick)
            date = one_of(DATES, sample) if is_alone else iso_date(self.sample(her, sample))
            self.add(f"patient_id,sample_date,CA125,HE4\n{her},{date},,{he4}\n", accept_changes=True)

    @rule(her=st.sampled_from(WOMEN), group=st.sampled_from(["BRCA2", "population"]))
    def import_a_risk_group(self, her, group):
        with self.operation("risk group", answers=self.with_history_alone()):
            self.add(f"patient_id,risk_group\n{her},{group}\n", accept_changes=True)

    @rule(chosen=st.lists(rows, min_size=1, max_size=5, unique_by=lambda row: row[:2]))
    def import_history(self, chosen):
        """Only a call that earlier history raised may go."""
        loaded = self.ask("SELECT woman_id FROM entries JOIN imports ON imports.id = source WHERE is_history")
        with self.operation("history", answers={self.current_ids()[0][key] for (key,) in loaded}):
            self.add(table(*(f"{her},1955-01-01,{date},{value}\n" for her, date, value in chosen)), is_history=True)

    @rule(her=st.sampled_from(WOMEN + "F"))
    def enrol_a_woman(self, her):
        with self.operation("enrolment"):
            enrol(self.lab, her, day("1955-01-01"), day(DATES[1]))

    @rule(pick=picks, edit=st.sampled_from(EDITS), date=st.sampled_from(DATES))
    def edit_her_details(self, pick, edit, date):
        with self.operation("details", answers=self.with_history_alone()):
            edit_details(self.lab, self.woman(pick), edit, day(date))

    @precondition(lambda self: self.ask("SELECT 1 FROM entries WHERE retired_by IS NULL AND held_cause != ''"))
    @rule(pick=picks)
    def dismiss_a_held_row(self, pick):
        with self.operation("dismissal"):
            row = one_of(self.lab.overview().held_rows, pick)
            upload = reopen_held_rows([row])
            options = replace(upload.options, dismissed=frozenset({(row.sheet, row.row)}))
            commit_import(self.lab, preview_import(self.lab, upload, options, silent), silent)

    @rule(pick=st.sampled_from([0, 0, 1, 2]))
    def undo(self, pick):
        with self.operation("undo", answers=WOMEN):
            before = {call for call, _, _, state, *_ in self.ask(CALLS) if state in ("open", "cause-gone")}
            (key,) = one_of(self.ask("SELECT id FROM imports WHERE undone_by IS NULL ORDER BY id DESC"), pick)
            summary, ids = undo_import(self.lab, key).summary, self.current_ids()[0]
            for call, _, woman, state, *_ in self.ask(CALLS):
                if call in before and state == "withdrawn":
                    assert ids[woman] in summary.partition("withdrew the open calls")[2]

    @rule(
        kind=st.sampled_from(CORRECTIONS),
        one=picks,
        other=picks,
        sample=picks,
        value=values,
        close=st.booleans(),
    )
    def correct(self, kind, one, other, sample, value, close):
        with self.operation(kind, answers=WOMEN if close else ()):
            her, another = self.woman(one), self.woman(other)
            time = self.sample(her, sample)
            amendment = {
                "correct": partial(corrections.correct_result, her, time, "CA125", value),
                "void": partial(corrections.void_results, her, time, []),
                "move": partial(corrections.move_sample, her, time, another),
                "swap": partial(corrections.swap_samples, her, time, another, self.sample(another, sample)),
                "date": partial(corrections.correct_sample_date, her, time, day(one_of(DATES, other))),
                "birth": partial(corrections.correct_birth_date, her, day(one_of(["1955-01-01", "1975-01-01"], other))),
            }[kind]
            amend(self.lab, amendment, "A slip", silent, close_calls=close)

    @rule(draw=st.randoms(use_true_random=True))
    def correct_several(self, draw):
        for kind in draw.sample(CORRECTIONS, 3):
            self.correct(kind, *draw.sample(range(12), 3), draw.choice(VALUES), draw.random() < 0.3)
            self.holds()

    @rule(one=picks, other=picks)
    def merge(self, one, other):
        with self.operation("merge"):
            her = self.woman(one)
            amend(
                self.lab,
                partial(merging.merge_ids, her, one_of(sorted(self.needs.keys() - {her}), other)),
                "One woman",
                silent,
            )

    @precondition(lambda self: self.ask("SELECT 1 FROM merges WHERE retired_by IS NULL"))
    @rule(pick=picks)
    def unmerge(self, pick):
        with self.operation("unmerge"):
            (key,) = one_of(self.ask("SELECT dropped_id FROM merges WHERE retired_by IS NULL"), pick)
            amend(self.lab, partial(merging.undo_merge, self.current_ids()[1][key]), "Two women", silent)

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
        """Whatever its words, it changes nothing that she needs."""
        query = "SELECT patient_id, need, due_day, is_urgent, is_stopped, sign_off FROM worklist ORDER BY patient_id"
        with self.operation("clinic"):
            before, until = self.ask(query), today() + 30 if kind in APPOINTMENTS else math.nan
            self.record_event(self.woman(pick), kind, today(), until, note)
            assert self.ask(query) == before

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

    @rule(
        model=st.sampled_from([None, *MODELS]),
        elevated=st.sampled_from([100, 500, 1500]),
        critical=st.sampled_from([100, 200]),
    )
    def change_the_model_or_protocol(self, model, elevated, critical):
        with self.operation("model" if model else "protocol"):
            if model:
                activate(self.lab, ModelFile.load(model))
            else:
                protocol = json.loads((resources.ROOT / "protocols" / "ukctocs.json").read_text())
                protocol["elevated"]["one_in"] = elevated
                save_protocol(self.lab, protocol | {"critical": {"ca125": critical}})

    @precondition(lambda self: self.since_backup_or_restore >= 4)
    @rule()
    def back_up_or_restore(self):
        self.since_backup_or_restore = 0
        path = self.folder / "lab.ovbackup"
        if self.backed_up is None:
            with self.operation("backup"):
                back_up(self.lab, path, "", silent)
                self.backed_up = set(self.calls), dict(self.reports), dict(self.needs)
            return
        with self.operation("restore", answers=WOMEN):
            told, (calls, reports, needs) = [], self.backed_up
            lost = {call for call, _, _, state, *_ in self.ask(CALLS) if state != "withdrawn"} - calls
            awaited = {her: need for her, need in self.needs.items() if need >= Need.SCAN}
            urgent = {her for (her,) in self.ask(URGENT)}
            restore(self.lab, path, "", silent, told.append)
            assert len(told[0].called) == len(lost)
            assert sum(record.kind == "report" for record in told[0].records) == len(self.reports) - len(reports)
            now = dict(self.ask("SELECT patient_id, need FROM worklist"))
            assert now.keys() >= needs.keys()
            if not told[0].ids_of:  # so each goes by the ID that she had
                assert all(now.get(her, 0) >= need for her, need in awaited.items())
                assert urgent <= {her for (her,) in self.ask(URGENT)}
            for her, need in needs.items():
                assert now[her] >= max(need, awaited.get(her, need))
                assert now[her] == need or now[her] in awaited.values() or (urgent and now[her] == Need.ASSESSMENT)
            self.calls, self.reports, self.backed_up = calls, reports, None

    @rule()
    def check(self):
        check_lab(self.lab, silent)
        done["check"] += 1

    @invariant()
    def holds(self):
        if self.is_changed:
            self.every_call_is_open_or_has_a_named_answer()
            self.issued_reports_are_unchanged()
            self.each_risk_is_what_score_gives()
            self.a_colleagues_worklist_keeps_up()
            self.the_three_rules_stand()
        self.is_changed = False

    def the_three_rules_stand(self):
        ids, women = self.current_ids()[0], self.overview.worklist
        seen["alarms"] += three_rules.doubt_never_delays_an_alarm(self.lab, ids, women)
        seen["answers"] += three_rules.an_answer_holds_only_for_what_was_seen(self.lab, self.seen_by_event)
        three_rules.every_open_state_has_a_date_and_a_list(women)
        three_rules.the_clinic_loses_nobody(self.lab, ids, women)
        seen["leaving"] += three_rules.reassurance_needs_everything_understood(self.lab, ids)

    def every_call_is_open_or_has_a_named_answer(self):
        calls, ids = self.ask(CALLS), self.current_ids()[0]
        assert self.calls <= {call for call, *_ in calls}
        self.calls = {call for call, *_ in calls}
        answers = self.ask(
            "SELECT added_by, woman_id FROM events WHERE retired_by IS NULL "
            f"AND kind IN {(*three_rules.CODED_ANSWERS, *MOVING_A_CALL_ON)} "
            "UNION SELECT added_by, woman_id FROM entries WHERE retired_by IS NULL AND diagnosis_day IS NOT NULL"
        )
        for _, call_for, woman, state, by, kind, account, reason in calls:
            seen[state] += 1
            if state in ("open", "cause-gone"):
                assert self.needs[ids[woman]] >= (Need.ASSESSMENT if call_for == "assessment" else Need.SCAN)
            elif state == "answered":
                assert account and (by, ids[woman]) in {(key, ids[whose]) for key, whose in answers}
            else:
                assert account and (reason if state == "closed" else kind in ("undo", "import", "register"))

    def a_colleagues_worklist_keeps_up(self):
        if news := catch_up(self.lab, self.overview):
            self.overview = news.overview
        shown, stored = (each.worklist.arrays() for each in (self.overview, self.lab.overview()))
        assert repr({name: shown[name].tolist() for name in shown}) == repr(
            {name: stored[name].tolist() for name in stored}
        )

    def issued_reports_are_unchanged(self):
        issued = self.ask("SELECT number, pdf FROM reports JOIN report_files ON report_id = id")
        issued = {number: hashlib.sha256(pdf).digest() for number, pdf in issued}
        assert self.reports.items() <= issued.items()
        self.reports = issued

    def each_risk_is_what_score_gives(self):
        scores = self.lab.scores(silent)
        visits, stored = scores.visits, scores.assessed
        accepted, lines = np.flatnonzero(visits.rows.accepted), []
        if not np.isfinite(stored.risk).any():
            return
        for visit in accepted:
            cells = [visits.results[m].value[visit] if m in visits.results else math.nan for m in ("CA125", "HE4")]
            is_held = [
                m in visits.results and visits.records.entries.held[visits.results[m].entry[visit]]
                for m in ("CA125", "HE4")
            ]
            cells = [
                "pending" if math.isnan(cell) or held else f"{cell:g}"
                for cell, held in zip(cells, is_held, strict=True)
            ]
            when = visits.rows.day[visit]  # her age may rest on a date of birth in a held row
            born, taken = iso_date(np.round(when - visits.rows.age[visit] * DAYS_A_YEAR)), iso_date(when)
            lines.append(
                f"{visits.rows.patient_id[visit]},{born},{taken},{','.join(cells)},{visits.rows.risk_group[visit]},"
                f"{menopause_to_write(visits)[visit]}\n"
            )
        text, stored = table(*lines, more=",HE4,risk_group,menopause"), stored.take(accepted)
        if self.compared == (compared := (text, stored.id.tolist(), stored.risk.tobytes())):
            return
        self.compared = compared
        plan = preview(paste_upload(text, silent), ImportOptions(), any_scorer(), silent).ready()
        for model, rules in set(zip(stored.model_id.tolist(), stored.rules_id.tolist(), strict=True)):
            with self.lab.database.reading() as connection:
                scorer = self.lab.scorer_of(connection, model, rules)
            expected = score_plan(plan, scorer, silent).assessed
            # A visit after a held row has no risk until that is settled.
            theirs = (stored.model_id == model) & (stored.rules_id == rules)
            theirs &= np.isfinite(stored.risk) | ~visits.rows.blocked[accepted]
            np.testing.assert_allclose(stored.risk[theirs], expected.risk[theirs], rtol=1e-6)
            if theirs.all() and not visits.records.context.events and not visits.rows.waiting.any():
                assert list(map(Category, stored.category)) == list(map(Category, expected.category))
            seen["risks compared"] += int(theirs.sum())


def run(labs, seed_number, server=None):
    """Returns the count of each kind of operation so far."""
    options = settings(
        max_examples=labs,
        stateful_step_count=STEPS,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(seed_number)(lambda: WorkingLab(server)), settings=options)
    return done


def run_until(wanted, seed_number, server=None):
    while done.total() - done["refused"] < wanted:
        run(5, seed_number, server)
        print(
            f"After seed {seed_number}: {done.total() - done['refused']:,} operations done, {dict(done)}; {dict(seen)}",
            flush=True,
        )
        seed_number += 1


if __name__ == "__main__":
    wanted, first_seed = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
    if "postgresql" not in sys.argv:
        run_until(wanted, first_seed)
    else:
        with running_server() as server:
            os.environ["OVSCREEN_HOME"] = str(server.folder / "home")
            make_team(server, TEMPLATE)
            run_until(wanted, first_seed, server)
