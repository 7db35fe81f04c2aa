"""From the category that a risk gives to the one that stands, after the guards and the protocol's rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Ints, Mask, Objects, append_text, previous_row, repeated
from engine.domain.critical_rules import CriticalRules
from engine.domain.disease import Disease
from engine.domain.protocol import Category, Protocol
from engine.domain.visits import Visits
from engine.triage.critical import Floor, critical_levels, rising_repeats
from engine.triage.guards import guard_floors
from engine.triage.kept_flags import kept_until_repeated, kept_while_up, ways_up
from engine.triage.long_rises import find_long_rises, long_rise_floors
from engine.triage.rises import kept_in_a_climb, rise_floors
from engine.triage.steps import Steps


@dataclass
class Grades(Columns):
    category: Ints
    managed_as: Ints  # the category whose action applies
    notes: Objects  # which rules applied


@dataclass(frozen=True)
class Evidence:
    """What the rules need to know of each visit, under any protocol."""

    visits: Visits
    disease: Disease
    steps: Steps
    complete: Mask  # it has a full risk, or a category of the model's own
    lacks_risk: Mask  # no risk rests on its leading marker


def grade(evidence: Evidence, by_risk: Ints, protocol: Protocol, markers: Sequence[str]) -> Grades:
    """Grade every visit, as if under this protocol. `markers` are the model's."""
    visits, rules = evidence.visits, protocol.critical
    category, notes = by_risk.copy(), repeated("", len(visits))
    for floor in (*critical_levels(visits, rules), *_rise_floors(evidence, rules)):
        _apply(floor, category, notes)
    for level, reached, reason in guard_floors(visits, evidence.disease, markers):
        _apply(
            Floor(level, reached & (category < level), f"{reason}, so this visit is at least {level.word}."),
            category,
            notes,
        )
    _keep_flags_across_a_change(visits, markers, category, notes)
    _follow_earlier_categories(evidence, rules, category, notes)

    managed_as = category.copy()
    if running := protocol.intermediates_running:
        persistent = _intermediates_running(visits.rows.woman, category) >= running
        managed_as[persistent] = Category.ELEVATED
        append_text(notes, persistent, f"{running} or more Intermediates running are managed as Elevated.")
    return Grades(category, managed_as, notes)


def regrade(evidence: Evidence, category: Ints, rules: CriticalRules, had_levels: bool) -> Grades:
    """Apply the rules for a rise to categories that were given without them, and those for a level unless they had."""
    visits, category, notes = evidence.visits, category.copy(), repeated("", len(category))
    levels = () if had_levels else critical_levels(visits, rules)
    for floor in (*levels, *_rise_floors(evidence, rules)):
        _apply(floor, category, notes)
    _follow_earlier_categories(evidence, rules, category, notes)
    return Grades(category, category.copy(), notes)


def _rise_floors(evidence: Evidence, rules: CriticalRules) -> Iterator[Floor]:
    return rise_floors(evidence.visits, evidence.steps, evidence.lacks_risk, rules, evidence.disease.guards.young_age)


def _follow_earlier_categories(evidence: Evidence, rules: CriticalRules, category: Ints, notes: Objects) -> None:
    """A climb that keeps her Elevated can make a repeat critical, and the climb's later steps then keep that."""
    visits, kept = evidence.visits, category.copy()
    for floor in kept_in_a_climb(visits, evidence.steps, category, rules):
        kept[floor.visits] = floor.category
    _apply(rising_repeats(visits, kept, evidence.complete, rules), category, notes)
    for floor in kept_in_a_climb(visits, evidence.steps, category, rules):
        _apply(floor, category, notes)
    long_rises = find_long_rises(visits, rules, evidence.disease.guards.young_age)
    for floor in long_rise_floors(visits, long_rises, category, evidence.lacks_risk, rules):
        _apply(floor, category, notes)
    for floor in kept_while_up(visits, category, ways_up(visits, long_rises, rules)):
        _apply(floor, category, notes)
    for supporting in rules.supporting:
        _apply(kept_until_repeated(visits, category, supporting), category, notes)


def _apply(floor: Floor, category: Ints, notes: Objects) -> None:
    append_text(notes, floor.visits, floor.note)
    category[floor.visits] = np.maximum(category[floor.visits], floor.category)


def _keep_flags_across_a_change(visits: Visits, markers: Sequence[str], category: Ints, notes: Objects) -> None:
    """The first result on another platform cannot show that an earlier rise has gone."""
    changes = np.flatnonzero(np.logical_or.reduce([visits.assays[marker].restarts for marker in markers]))
    if not len(changes):
        return
    before = previous_row(visits.rows.woman, category != Category.NONE)
    for visit in changes.tolist():
        if (
            category[visit] == Category.NORMAL
            and before[visit - 1] >= 0
            and category[before[visit - 1]] > Category.NORMAL
        ):
            category[visit] = Category.INTERMEDIATE
            append_text(
                notes,
                np.array([visit]),
                "She was flagged before the change of platform, so this visit is at least Intermediate.",
            )


def _intermediates_running(woman: Ints, category: Ints) -> Ints:
    """At each Intermediate, how many there have been in a row. A visit with no category breaks no run."""
    intermediate = category == Category.INTERMEDIATE
    so_far = np.cumsum(intermediate)
    breaks = (np.diff(woman, prepend=-1) != 0) | (~intermediate & (category != Category.NONE))
    return np.where(intermediate, so_far - (so_far - intermediate)[previous_row(woman, breaks)], 0)
