"""A small lab under test, with what is remembered of it from one operation to the next."""

import contextlib
import datetime as dt
import math
import shutil
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
)

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.service.follow_up.recording import record_event
from engine.service.imports.reading import ImportOptions, paste_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.upkeep.checking import check_lab
from support import three_rules
from support.service import ask
from support.shared_labs import TEMPLATE, new_database

WOMEN = "ABCDE"
# Yearly visits, then some that fall within a repeat's interval and within a fortnight of each other.
DATES = [str(dt.date(2020, 3, 1) + dt.timedelta(days)) for days in (0, 365, 730, 1095, 1130, 1137, 1172, 1460)]
VALUES = ["12", "11", "14", "13", "12", "19", "26", "50", "50", "80", "120", "400", "900", "pending", "1O"]
NOTES = ["No answer from GP", "Withdrawn: moved to Bristol", "All normal, discharged", "She has died"]
# These can come to answer a call as other things change.
ANSWERING = (
    "scan-normal",
    "surgery",
    "declined",
    "transferred",
    "lost",
    "death",
)
RESTATING = ("correct", "void", "move", "swap", "date", "birth", "import", "history", "late HE4", "nonsense")
CALLS = (
    "SELECT calls.id, call_for, woman_id, state, answered_by, audit.kind, audit.account, audit.reason FROM calls "
    "JOIN call_steps ON call_steps.id = (SELECT max(id) FROM call_steps WHERE call_id = calls.id) "
    "LEFT JOIN audit ON audit.id = answered_by"
)

picks = st.integers(0, 11)
done, seen = Counter(), Counter()


def one_of(items, pick):
    if not len(items):
        raise RefusalError("There is nothing to choose from.")
    return items[pick % len(items)]


@cache
def empty_lab():
    scratch = tempfile.TemporaryDirectory()
    Lab(Path(scratch.name)).change(name="Stateful lab")
    return scratch


class TrackedLab(RuleBasedStateMachine):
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
            # A review whose author saw the result answers it once the sample's date is corrected to before the review.
            f"UNION SELECT woman_id FROM events WHERE retired_by IS NULL AND kind = 'assessed' AND {name == 'date'} "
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
