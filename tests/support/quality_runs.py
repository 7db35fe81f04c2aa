"""Simulated labs with reagent lots and sites, for the quality alert's error rates. A benchmark runs many more."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import is_among, objects, repeated
from engine.core.progress import silent
from engine.domain.records import Entries, Records, Results
from engine.service import quality
from engine.service.scoring.score_table import file_scorer
from engine.simulation.presets import FIRST_ENTRY, simulate

LOT_DAYS = 60
LOT_SD = 0.02  # even a stable lab's lots differ a little
MARKERS = ("CA125", "HE4")


@dataclass(frozen=True)
class SimulatedLab:
    records: Records

    @classmethod
    def of(cls, women, seed):
        table, random = simulate("screening", women, seed=seed), np.random.default_rng([seed, 9])
        order = np.argsort(table["sample_date"].days, kind="stable")
        ids, day, count = table["patient_id"][order], table["sample_date"].days[order], len(order)
        lot = ((day - FIRST_ENTRY) // LOT_DAYS).astype(int)
        entries = Entries.of(
            count,
            key=np.arange(count),
            patient_id=ids,
            birth_day=table["date_of_birth"].days[order],
            day=day,
            is_visit=np.ones(count, dtype=bool),
            lot=objects(f"L{number}" for number in range(lot.max() + 1))[lot],
            site=objects(["North", "South", "West"])[np.unique(ids, return_inverse=True)[1] % 3],
        )
        results = []
        for marker in MARKERS:
            value = (table[marker][order] * random.lognormal(0, LOT_SD, lot.max() + 1)[lot]).round(1)
            results.append(Results.of(count, entry=np.arange(count), marker=repeated(marker, count), value=value))
        return cls(Records(entries, Results.join(results)))

    def first_row_of(self, year):
        return int(np.searchsorted(self.records.entries.day, FIRST_ENTRY + 365 * year))

    def with_a_bad_lot(self, start, factor):
        """From that row on, CA125 is measured with it."""
        entries, results = self.records.entries, self.records.results
        lot = np.where(np.arange(len(entries)) >= start, "BAD", entries.lot)
        value = results.value * np.where((results.entry >= start) & (results.marker == "CA125"), factor, 1)
        return SimulatedLab(Records(replace(entries, lot=lot), replace(results, value=value)))

    def recent(self, rows, scorer):
        """As the lab would read them, once it holds that many rows."""
        entries = self.records.entries
        women = set(entries.patient_id[max(rows - quality.RECENT_VISITS, 0) : rows])
        hers = is_among(entries.patient_id, women)
        return quality.Recent.of(scorer, self.records.keep(hers & (np.arange(len(entries)) < rows)))


def alerts_in_a_year(lab, year, fit_checks, imports=52):
    """The shifts are sought after every import, and the fit to the model `fit_checks` times."""
    scorer, found = file_scorer(), []
    ends = np.searchsorted(
        lab.records.entries.day, FIRST_ENTRY + 365 * year + 364 // imports * np.arange(1, imports + 1)
    )
    for number, rows in enumerate(ends.tolist(), 1):
        recent = lab.recent(rows, scorer)
        found += recent.shift_alerts()
        if number % (imports // fit_checks) == 0:
            found += quality.agreement(recent, silent).alerts
    return found


def results_until_alert(lab, start, factor, step=25, most=200):
    """How many of the bad lot's results have been imported when an alert first names it; None if none does."""
    scorer, shifted = file_scorer(), lab.with_a_bad_lot(start, factor)
    for count in range(step, most + 1, step):
        alerts = shifted.recent(start + count, scorer).shift_alerts()
        if ("CA125", "lot", "BAD") in [alert.about for alert in alerts]:
            return count
    return None
