"""Apply the critical rules to risks that were stored before there were any. Only a lab's upgrade does this."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, known, last_row
from engine.domain.catalogue import Disease
from engine.domain.visits import Visits
from engine.triage.assessment import Assessments, actions, carry_forward
from engine.triage.critical import CA125
from engine.triage.grading import regrade
from engine.triage.protocol import Category, CriticalRules
from engine.triage.rules import Rules

Assessed = TypeVar("Assessed", bound=Assessments)


def _is_among_her_latest(visits: Visits) -> Mask:
    """Her last CA125, any visit without one after it, and any that is held back."""
    rows = visits.rows
    measured = visits.assays[CA125].usable if CA125 in visits.assays else rows.accepted
    return np.asarray((np.arange(len(rows)) >= last_row(rows.woman, rows.accepted & measured)) | known(rows.held))


def regraded(visits: Visits, stored: Assessed, disease: Disease, rules: Rules) -> tuple[Assessed, Ints]:
    """Give the visits with each woman's latest results regraded, and the category that a rule raises any visit to."""
    if disease != "ovarian":
        return stored, np.zeros(len(visits), dtype=np.int64)
    rows, grades = visits.rows, regrade(visits, stored.category, stored.complete, CriticalRules())
    by_rule = np.where(grades.category > stored.category, grades.category, Category.NONE)
    raised = (by_rule > Category.NONE) & _is_among_her_latest(visits)
    now = replace(stored, **{name: column.copy() for name, column in stored.arrays().items()})
    for level in (now.category, now.managed_as, now.flagged_as):
        level[raised] = np.maximum(level, by_rule)[raised]
    for protocol, hers in rules.protocols(rows.risk_group):
        chosen = raised & hers
        now.action[chosen], due = actions(rows.day[chosen], now.managed_as[chosen], disease, protocol)
        now.due_day[chosen] = np.fmin(due, stored.due_day[chosen])
    for visit in np.flatnonzero(raised).tolist():
        was = Category(stored.category[visit]).word or "uncategorised"
        then = f", with the note: {stored.notes[visit]}" if stored.notes[visit] else "."
        now.notes[visit] = f"{grades.notes[visit]} Before OvScreen had this rule, it was {was}{then}"
    carry_forward(now, rows.woman, any_in_group(rows.woman, raised))
    return now, by_rule
