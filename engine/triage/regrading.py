"""Apply critical rules to risks that were stored before those rules came. Only a lab's upgrade does this."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, known, last_row, repeated
from engine.domain.protocol import Category
from engine.domain.visits import Visits
from engine.triage.assessment import Assessments, actions_and_due_days, carry_forward
from engine.triage.grading import Evidence, Grades, regrade
from engine.triage.rises import has_come_down
from engine.triage.rules import Rules
from engine.triage.steps import find_steps

Assessed = TypeVar("Assessed", bound=Assessments)


def _is_among_her_latest(evidence: Evidence) -> Mask:
    """Find the visits that still speak for her, and any that is held back.

    They start at the earliest of her last leading marker, her last full risk, and the last step of a climb.
    """
    rows, assays, lead = evidence.visits.rows, evidence.visits.assays, evidence.disease.lead
    measured = last_row(rows.woman, rows.accepted & assays[lead].usable if lead in assays else rows.accepted)
    step = evidence.steps.latest[measured]
    start = np.minimum(np.where((measured >= 0) & (step >= 0), step, measured), last_row(rows.woman, evidence.complete))
    return np.asarray((np.arange(len(rows)) >= start) | known(rows.held))


def _grades(evidence: Evidence, stored: Assessments, rules: Rules, had_levels: bool) -> Grades:
    # A flag that a visit only carries forward is not its own.
    own = np.where(stored.complete, stored.category, np.minimum(stored.category, stored.flagged_as))
    grades = Grades(own, own.copy(), repeated("", len(own)))
    for protocol, hers in (each for each in rules.protocols(evidence.visits.rows.risk_group) if each[1].any()):
        for name, column in regrade(evidence, own, protocol.critical, had_levels).arrays().items():
            setattr(grades, name, np.where(hers, column, getattr(grades, name)))
    return grades


def regraded(
    visits: Visits, stored: Assessed, markers: Sequence[str], rules: Rules, had_levels: bool
) -> tuple[Assessed, Ints]:
    """Give the visits with each woman's latest results regraded, and the category that a rule raises any visit to.

    `markers` are the model's, and `had_levels` says that the risks were given with the rules for a level.
    """
    disease = rules.disease
    lacks_risk = ~known(stored.risk) | (disease.lead not in markers)
    evidence = Evidence(visits, disease, find_steps(visits, disease.lead), stored.complete, lacks_risk)
    rows, grades = visits.rows, _grades(evidence, stored, rules, had_levels)
    by_rule = np.where(grades.category > stored.category, grades.category, Category.NONE)
    raised = (by_rule > Category.NONE) & _is_among_her_latest(evidence)
    now = replace(stored, **{name: column.copy() for name, column in stored.arrays().items()})
    for level in (now.category, now.managed_as, now.flagged_as):
        level[raised] = np.maximum(level, by_rule)[raised]
    follows_on = any_in_group(rows.woman, raised)
    for protocol, hers in rules.protocols(rows.risk_group):
        follows_on &= ~(hers & has_come_down(visits, ~known(stored.prior), protocol.critical.lead))
        chosen = raised & hers
        now.action[chosen], due = actions_and_due_days(rows.day[chosen], now.managed_as[chosen], disease, protocol)
        now.due_day[chosen] = np.fmin(due, stored.due_day[chosen])
    for visit in np.flatnonzero(raised).tolist():
        was = Category(stored.category[visit]).word or "uncategorised"
        then = f", with the note: {stored.notes[visit]}" if stored.notes[visit] else "."
        now.notes[visit] = f"{grades.notes[visit]} Before OvScreen had this rule, it was {was}{then}"
    carry_forward(now, rows.woman, follows_on)
    now.due_day[raised] = np.fmax(now.due_day, rows.day)[raised]  # nothing is due before the result that calls for it
    return now, by_rule
