"""What the safety rules ask of a service of 700 carriers in a year: python benchmarks/ordinary_year.py [SEED]

The results are the simulator's. How often people and files go wrong is assumed, in the shares below.
"""

import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Verdicts

import ovscreen
from engine.core.formatting import iso_date, to_day, today
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.service.amendments.corrections import correct_result
from engine.service.amendments.editor import amend
from engine.service.follow_up.outcomes import record_outcome
from engine.service.follow_up.recording import record_event
from engine.service.imports.reading import ImportOptions, paste_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.register.waiting_list import record_checked, waiting_women
from engine.service.reporting.signing import normals_to_look_at

WOMEN, WEEKS = 700, 52
COMMENTS = {"": 0.96, "Slightly haemolysed": 0.01, "Lipaemic": 0.005, "Result checked": 0.015, "Copy to clinic": 0.01}
MISTYPED = 0.005  # of results: they come a tenth of their size, and are corrected the next week
NOT_REACHED = 0.3  # of first phone calls
A_YEAR = {EventKind.SURGERY: 0.08, EventKind.WITHDRAWAL: 0.04, EventKind.PREGNANCY: 0.02}  # of women
MOST_A_WEEK = 5


def simulated_results(seed):
    """Gives each woman's history and her last year, with her dates moved so that the year ends within four months."""
    random = np.random.default_rng(seed)
    table = ovscreen.simulate("carriers", WOMEN, seed=seed)
    # Her follow-up is cut at a random visit, or this would be the year of every cancer in the cohort.
    visits = table.groupby("patient_id").CA125
    kept = table.patient_id.map(visits.size() * random.random(visits.ngroups))
    table = table[visits.cumcount() <= kept]
    days = {
        name: table[name].map(lambda date: to_day(pd.Timestamp(date).date()))
        for name in ("sample_date", "date_of_birth")
    }
    last = days["sample_date"].groupby(table.patient_id).transform("max")
    ends = dict(zip(table.patient_id.unique(), today() - random.integers(1, 122, WOMEN), strict=False))
    shift = table.patient_id.map(ends) - last
    table = table[["patient_id", "CA125", "risk_group", "menopause"]].assign(
        day=days["sample_date"] + shift, **{name: (each + shift).map(iso_date) for name, each in days.items()}
    )
    return table.assign(comment=random.choice(list(COMMENTS), len(table), p=list(COMMENTS.values())))


class Service:
    """It deals with everything in the week that it is asked, and counts each time."""

    def __init__(self, folder, seed):
        self.lab, self.random, self.counts = Lab(folder), np.random.default_rng(seed), Counter()
        self.left, self.mistyped, self.shown = set(), [], set()

    def rows(self):
        return self.lab.overview().worklist

    def record(self, her, kind, day, until=np.nan):
        record_event(self.lab, [her], kind, day, silent, until, "As it happened")

    def bring_in(self, table, is_history=False):
        """A question is answered as a person would, and remembered wherever that is offered."""
        upload, answers = paste_upload(table.drop(columns="day").to_csv(index=False), silent), {}
        while True:
            seen = preview_import(self.lab, upload, ImportOptions(is_history=is_history, answers=answers), silent)
            asked = [each for each, _ in seen.ready().tally.questions if each.key not in answers]
            if not asked:
                return commit_import(self.lab, seen, silent)
            for question in asked:
                choices = list(question.choices)
                answers[question.key] = next((each for each in choices if each.startswith("always")), choices[0])
                self.counts["Added: a question at an import"] += not is_history

    def take_results(self, table):
        table = table[~table.patient_id.isin(self.left)]
        is_mistyped = self.random.random(len(table)) < MISTYPED
        called = set((women := self.rows()).patient_id[women.need >= Need.SCAN])
        for her, day, value in self.mistyped:
            amend(self.lab, partial(correct_result, her, day, "CA125", f"{value:g}"), "Mistyped", silent)
        reopened = set((women := self.rows()).patient_id[women.need >= Need.SCAN]) - called
        self.counts["Added: a call opened by a correction"] += len(reopened)
        self.mistyped = table.loc[is_mistyped, ["patient_id", "day", "CA125"]].to_numpy().tolist()
        if len(table):
            self.bring_in(table.assign(CA125=table.CA125.where(~is_mistyped, (table.CA125 / 10).round(1).clip(1))))
        self.counts["Results"] += len(table)

    def let_life_happen(self, day):
        women = self.rows()
        for kind, share in A_YEAR.items():
            for her in np.flatnonzero(~women.is_stopped & (self.random.random(len(women)) < share / WEEKS)).tolist():
                self.record(women.patient_id[her], kind, day, day + 300 if kind == EventKind.PREGNANCY else np.nan)
                self.left.add(women.patient_id[her])
                is_kept = kind != EventKind.SURGERY and women.need[her] >= Need.SCAN
                self.counts["Added: a call kept open by a withdrawal or a pregnancy"] += int(is_kept)

    def work_the_lists(self, day):
        women = self.rows()
        for her in np.flatnonzero(women.is_urgent).tolist():
            self.counts["Added: an alarm for a doubted result" if women.waiting[her] else "Severe results"] += 1
            if self.random.random() < NOT_REACHED:
                self.record(women.patient_id[her], EventKind.NOT_REACHED, day)
                self.counts["Added: an alarm kept by an attempt that reached nobody"] += 1
            self.record(women.patient_id[her], EventKind.TOLD, day)
        for her in np.flatnonzero((women.need >= Need.SCAN) & ~(women.due_day > day)).tolist():
            self.record(women.patient_id[her], EventKind.ASSESSED, day)
            self.counts["Scans and assessments"] += 1
        for her in women.patient_id[women.histology_due_day <= day + 28]:
            record_outcome(self.lab, her, None)
            self.counts["Added: histology awaited"] += 1
        for her in waiting_women(self.lab):
            record_checked(self.lab, her.patient_id, "Checked")
            self.counts["Added: letters that wait"] += 1
        notes = {(her, note) for her, notes in normals_to_look_at(self.lab).items() for note in notes}
        self.counts["Added: a Normal to sign singly, for a note or a check"] += len(
            {her for her, _ in notes - self.shown}
        )
        self.shown |= notes

    @property
    def added(self):
        return sum(count for what, count in self.counts.items() if what.startswith("Added"))


def measure(verdicts, folder, seed):
    table, start, service = simulated_results(seed), today() - 7 * WEEKS, Service(folder, seed)
    service.bring_in(table[table.day < start].assign(comment=""), is_history=True)
    totals = [0]
    for first in np.arange(start, today(), 7).tolist():
        service.take_results(table[table.day.between(first, first + 6)])
        service.let_life_happen(first + 6)
        service.work_the_lists(first + 6)
        totals.append(service.added)
    for what, count in sorted(service.counts.items(), reverse=True):
        print(f"{count:7,} {what}")
    print(f"{service.added:7,} added in all, and {np.diff(totals).max()} in the busiest week")
    verdicts.check("alarms and questions that the rules add, a week", service.added / WEEKS, high=MOST_A_WEEK)


if __name__ == "__main__":
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as scratch:
        measure(verdicts, Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1)
    verdicts.finish()
