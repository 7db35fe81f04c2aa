"""Where a woman stands on the worklist."""

from enum import IntEnum

import numpy as np

from engine.core.columns import Ints, is_among
from engine.domain.protocol import Category
from engine.domain.visits import Visits, assemble
from engine.triage.assessment import Assessments
from engine.triage.rises import rise_floors
from engine.triage.rules import Rules
from engine.triage.steps import find_steps


class Standing(IntEnum):
    """Her latest category, in order of urgency. A held or unscored result ranks with the flagged."""

    NO_RESULT = 0  # she is enrolled, and has given no sample
    NORMAL = 1
    INTERMEDIATE = 2
    UNRESOLVED = 3
    ELEVATED = 4
    SEVERE = 5

    @property
    def word(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @classmethod
    def of(cls, category: int) -> "Standing":
        return cls[Category(category).name] if category else cls.UNRESOLVED


def _by_held_results(visits: Visits, last: Ints, rules: Rules) -> Ints:
    """A change that waits for confirmation is in no visit's results, yet an alarming one must not go unseen."""
    entries, results, women = visits.records.entries, visits.records.results, visits.rows.take(last)
    held = results.take(entries.held[results.entry] & (results.qualifier != "<"))
    standing = np.zeros(len(last), dtype=np.int64)
    for protocol, hers in rules.protocols(women.risk_group) if len(held) else ():
        is_lead, is_critical = held.marker == rules.disease.lead, np.zeros(len(held), dtype=bool)
        for marker, critical in protocol.critical.levels.items():
            is_critical |= (held.marker == marker) & (held.value >= critical)
        for level, alarming in (
            (Standing.ELEVATED, is_critical | (is_lead & (held.qualifier == ">"))),
            (Standing.SEVERE, is_critical & is_lead),
        ):
            standing[hers & is_among(women.patient_id, entries.patient_id[held.entry[alarming]])] = level
    return standing


def _by_hidden_rises(visits: Visits, rules: Rules) -> Ints:
    """An accepted result hides a held one of the same day, so judge that one's rise as if it had come alone."""
    records, lead = visits.records, rules.disease.lead
    standing = np.zeros(len(visits.starts) - 1, dtype=np.int64)
    held = records.results.entry[records.entries.held[records.results.entry] & (records.results.marker == lead)]
    if not len(hidden := held[visits.rows.accepted[visits.of_entry[held]]]):
        return standing
    apart = assemble(records, visits.catalogue, [lead], held_apart=True)
    steps, own = find_steps(apart, lead), apart.of_entry[hidden]
    woman = np.searchsorted(visits.starts, visits.of_entry[hidden], side="right") - 1
    for protocol, hers in rules.protocols(visits.rows.risk_group[visits.of_entry[hidden]]):
        for floor in rise_floors(apart, steps, apart.rows.blocked, protocol.critical, rules.disease.guards.young_age):
            np.maximum.at(standing, woman[hers & floor.visits[own]], Standing.of(floor.category))
    return standing


def standings(visits: Visits, assessed: Assessments, rules: Rules) -> tuple[Ints, Ints]:
    """Each woman's last visit, and her standing."""
    last = visits.starts[1:] - 1
    standing = np.array([Standing.of(category) for category in Category])[assessed.managed_as[last]]
    unresolved = np.where(visits.rows.waiting[last] | ~assessed.complete[last], Standing.UNRESOLVED, 0)
    by_held_rows = _by_held_results(visits, last, rules), _by_hidden_rises(visits, rules)
    return last, np.maximum.reduce([standing, unresolved, *by_held_rows])
