"""What must hold of the lab after every operation."""

import hashlib
import math
from functools import cache

import numpy as np
from hypothesis.stateful import (
    invariant,
)

from engine.core.formatting import DAYS_A_YEAR, iso_date
from engine.core.progress import silent
from engine.domain.protocol import Category
from engine.domain.visits import menopause_to_write
from engine.pathway.calls import Need
from engine.service.imports.reading import ImportOptions, paste_upload, preview
from engine.service.scoring.score_table import file_scorer, score_plan
from engine.service.sharing.news import catch_up
from support import three_rules
from support.service import table
from support.stateful.lab import CALLS, TrackedLab, seen

any_scorer = cache(file_scorer)
MOVING_A_CALL_ON = ("scan-normal", "scan-unsatisfactory", "scan-abnormal", "referred", "investigating")


class CheckedLab(TrackedLab):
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
                "pending" if math.isnan(cell) or held else str(float(cell))  # 400,450 could be one split number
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
