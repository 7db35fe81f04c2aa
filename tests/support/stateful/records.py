"""Operations that bring in results and women, and amend them."""

import string
import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
from hypothesis import strategies as st
from hypothesis.stateful import (
    initialize,
    precondition,
    rule,
)

from engine.core.formatting import iso_date, today
from engine.core.progress import silent
from engine.domain.records import REVIEWS, EventKind
from engine.pathway.calls import Need
from engine.pathway.events import CLOSURES
from engine.service.amendments import corrections, merging
from engine.service.amendments.editor import amend
from engine.service.follow_up.recording import record_event
from engine.service.imports.storing import commit_import, preview_import, reopen_held_rows, undo_import
from engine.service.lab import Lab
from engine.service.register.editing import edit_details
from engine.service.register.enrolment import enrol
from support import three_rules
from support.service import Service, day, table
from support.stateful.invariants import CheckedLab
from support.stateful.lab import CALLS, DATES, NOTES, VALUES, WOMEN, one_of, picks

CORRECTIONS = ["correct", "correct", "void", "move", "swap", "date", "birth"]
EDITS = [{"risk_group": "BRCA1"}, {"menopause": "post"}, {"name": "Ann Other"}, {"address": "1 High St"}]
# Each is a table in plain words, after the columns that say who she is.
TABLES = [
    {"sample_date": "{date}", "CA125": "{value}", "status": "Final", "comment": "Lipaemic"},
    {"sample_date": "{date}", "CA125": "{value}", "risk_group": "BRCA1"},
    {"sample_date": "{date}", "CA125": "12", "date_of_death": "2025-01-01"},
    {"outcome": "case", "diagnosis_date": "2024-06-01", "cancer_site": "Breast"},
    {"outcome": "case", "diagnosis_date": "2024-06-01", "cancer_site": "Ovary"},
]
ANSWERED_RESULTS = (
    "SELECT entries.woman_id, day, value FROM calls JOIN call_steps ON call_id = calls.id "
    "JOIN entries ON entries.id = calls.sample_id JOIN results ON entry_id = entries.id WHERE state = 'answered' "
    "AND marker = 'CA125' AND value > 0 AND results.retired_by IS NULL ORDER BY calls.id"
)
values = st.sampled_from(VALUES)
rows = st.tuples(st.sampled_from(WOMEN), st.sampled_from(DATES), values)


class RecordOperations(CheckedLab):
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

    @precondition(lambda self: self.seen_by_event)
    @rule(pick=picks, times=st.sampled_from([1.2, 1.5, 100]))
    def make_an_answered_result_worse(self, pick, times):
        with self.operation("correct"):
            woman, when, value = one_of(self.ask(ANSWERED_RESULTS), pick)
            correction = (self.current_ids()[0][woman], when, "CA125", f"{min(value * times, 50_000):.1f}")
            amend(self.lab, partial(corrections.correct_result, *correction), "A slip", silent)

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
                    assert ids[woman] in summary.partition("withdrew the open requests")[2]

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
