"""Records gathered into visits: one for each woman and time, however many rows described it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import (
    Array,
    Columns,
    Floats,
    Ints,
    Mask,
    Objects,
    any_in_group,
    distinct,
    group_minimum,
    known,
    repeated,
)
from engine.core.formatting import DAYS_A_YEAR
from engine.domain.assays import Assays, assays_of
from engine.domain.catalogue import Catalogue
from engine.domain.cohort import Cohort
from engine.domain.detection_limits import is_vague_limit
from engine.domain.facts import Facts, apply_dated_menopause, resolve_facts
from engine.domain.menopause import CHANCE_DECIMALS
from engine.domain.records import Records, Results


@dataclass
class VisitRows(Columns):
    entry: Ints  # the first entry that describes the visit
    woman: Ints
    patient_id: Objects
    name: Objects
    birth_day: Floats
    risk_group: Objects
    day: Floats
    age: Floats
    premenopausal: Mask  # as she is stated to be, or else is taken to be
    premenopausal_chance: Floats
    accepted: Mask  # some row for this visit is not held back
    held: Objects  # where and why a row for this visit is held back
    blocked: Mask  # a held row falls at or before this visit, or at an unknown time
    waiting: Mask  # some row of hers is held back
    time: Floats  # its day or, without one, her age

    @property
    def scored_chance(self) -> Floats:
        """Give the chance that she is premenopausal as models and fingerprints take it, alike on every computer."""
        return self.premenopausal_chance.round(CHANCE_DECIMALS)


@dataclass(frozen=True)
class Visits:
    """Sorted by ID and time. Held rows with no usable time come last among a woman's."""

    records: Records
    rows: VisitRows
    facts: Facts
    of_entry: Ints  # each entry's visit, or -1 if it only gives details of the woman
    results: dict[str, Results]  # for each marker, one a visit; blank where it was not measured
    assays: dict[str, Assays]  # likewise
    catalogue: Catalogue

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def starts(self) -> Ints:
        return starts_of(self.rows.woman)

    def scorable(self, marker: str) -> Floats:
        """Values that a model may use, converted where the lab has a conversion for their platform."""
        return np.where(self.assays[marker].usable, self.assays[marker].value, np.nan)

    def cohort(self, markers: Sequence[str]) -> tuple[Cohort, Ints]:
        """The accepted visits, and their positions among all."""
        chosen = np.flatnonzero(self.rows.accepted & known(self.rows.age))
        results = {marker: self.scorable(marker)[chosen] for marker in markers}
        rows, starts = self.rows, starts_of(self.rows.woman[chosen])
        chance = rows.scored_chance[chosen]
        return Cohort(starts, rows.age[chosen], rows.premenopausal[chosen], results, {}, chance), chosen


def outcomes_of(visits: Visits) -> tuple[Array, Floats, Mask]:
    """At each visit: her outcome, her age at diagnosis, and whether one file gives her two outcomes."""
    facts, rows = visits.facts, visits.rows
    from_date = rows.age + (facts.diagnosis_day - rows.day) / DAYS_A_YEAR
    return facts.outcome, np.where(known(from_date), from_date, facts.diagnosis_age), facts.outcome_is_disputed


def menopause_to_write(visits: Visits) -> Objects:
    """Give the column that says to a reader of these visits what is known of her menopause, and no more."""
    rows, stated = visits.rows, visits.facts.stated_menopause
    is_news = (np.diff(rows.woman, prepend=-1) != 0) | (stated != np.roll(stated, 1))
    is_current = rows.premenopausal & (is_news | (rows.premenopausal_chance == 1))
    return np.where((stated == "post") | is_current, stated, "")


def followed_to(visits: Visits) -> Floats:
    """At each visit, the age until which she is known to have been free of cancer; NaN if nothing says."""
    facts, rows = visits.facts, visits.rows
    from_birth = (facts.followed_to_day - rows.birth_day) / DAYS_A_YEAR
    from_date = np.where(known(rows.day), rows.age + (facts.followed_to_day - rows.day) / DAYS_A_YEAR, from_birth)
    return np.asarray(np.fmax(from_date, facts.followed_to_age))


def starts_of(woman: Ints) -> Ints:
    return np.append(np.flatnonzero(np.diff(woman, prepend=-1)), len(woman))


def women_in_id_order(patient_id: Objects) -> Ints:
    """A number for each woman. Each row with no ID counts as a woman of its own, after the others."""
    codes, ids = distinct(patient_id)
    ranks = np.empty(len(ids), dtype=np.int64)
    ranks[sorted(range(len(ids)), key=ids.tolist().__getitem__)] = np.arange(len(ids))
    nameless = ~known(patient_id)
    return np.where(nameless, len(ids) + np.cumsum(nameless), ranks[codes])


def assemble(records: Records, catalogue: Catalogue, always: Sequence[str], held_apart: bool = False) -> Visits:
    """Gather records into visits. `always` names the markers that get a column even where no visit has them.

    With `held_apart`, the held rows of a time make a visit of their own, just before that of the accepted ones.
    """
    entries = records.entries
    woman = women_in_id_order(entries.patient_id)
    held, time, age = entries.held, entries.time, entries.ages(woman)
    # A time that gives no possible age is as good as unknown.
    placed = np.where(age >= 0, time, np.nan)

    order = np.lexsort((~held if held_apart else held, time, ~known(placed), woman))
    order = order[entries.is_visit[order] | held[order]]
    opens = (np.diff(woman[order], prepend=-1) != 0) | (np.diff(time[order], prepend=np.nan) != 0)
    if held_apart:
        opens |= held[order] != np.roll(held[order], 1)
    first = order[opens]
    visit = np.full(len(entries), -1)
    visit[order] = np.cumsum(opens) - 1

    causes = repeated("", len(first))
    for index in order[held[order]][::-1]:
        causes[visit[index]] = f"{entries.held_cell[index]}: {entries.held_cause[index]}"
    blocked_from = group_minimum(woman, np.where(held, np.nan_to_num(placed, nan=-np.inf), np.nan))
    facts = resolve_facts(entries, woman, visit, first, age[first])
    apply_dated_menopause(facts, records, visit, first, age[first])
    rows = VisitRows(
        entry=first,
        woman=woman[first],
        patient_id=entries.patient_id[first],
        name=facts.name,
        birth_day=facts.birth_day,
        risk_group=facts.risk_group,
        day=entries.day[first],
        age=np.where(known(placed), age, np.nan)[first],
        premenopausal=facts.premenopausal,
        premenopausal_chance=facts.premenopausal_chance,
        accepted=~held[first],
        held=causes,
        blocked=(time >= blocked_from)[first] | held[first],
        waiting=any_in_group(woman, held)[first],
        time=time[first],
    )
    present = set(distinct(records.results.marker)[1])
    in_order = dict.fromkeys([*always, *(m.name for m in catalogue.markers if m.name in present), *sorted(present)])
    results = {marker: _one_result_a_visit(records, marker, visit, len(first)) for marker in in_order}
    assays = {
        marker: assays_of(records, visit, rows.woman, catalogue[marker], own, ~is_vague_limit(own, catalogue[marker]))
        for marker, own in results.items()
    }
    return Visits(records, rows, facts, visit, results, assays, catalogue)


def _one_result_a_visit(records: Records, marker: str, visit: Ints, visits: int) -> Results:
    """The accepted result, and of several the most precise. Among held ones the highest, for the guards."""
    results = records.results
    own = np.flatnonzero((results.marker == marker) & ~results.replaced)
    if np.bincount(visit[results.entry[own]] + 1).max(initial=0) > 1:
        accepted = ~records.entries.held[results.entry[own]]
        own = own[np.lexsort((np.nan_to_num(results.value[own]), results.precision[own] * accepted, accepted))]
    rank = np.full(visits, -1)
    np.maximum.at(rank, visit[results.entry[own]], np.arange(len(own)))
    return results.take_or(np.append(own, -1)[rank], Results.of(1))
