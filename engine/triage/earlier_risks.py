"""Critical rules for results that a lab stored before it had them. What was stored is never changed."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from engine.catalogue import Disease
from engine.columns import Ints, Mask, any_in_group, is_among, known, last_row, repeated
from engine.records import EventKind
from engine.triage.assessment import Assessments, actions, carry_forward
from engine.triage.critical import CA125
from engine.triage.grading import Grades, regrade
from engine.triage.pathway import STOPS, diagnoses
from engine.triage.protocol import Category, CriticalRules
from engine.triage.rules import Rules
from engine.visits import Visits

Assessed = TypeVar("Assessed", bound=Assessments)


def regraded(visits: Visits, stored: Assessments, added_by: Ints, disease: Disease) -> Grades:
    """The least that each such visit now is. The rules are the defaults, so that no later edit takes a call away."""
    is_earlier = added_by < visits.records.context.critical_rules_since
    if disease != "ovarian" or not is_earlier.any():
        none = np.zeros(len(visits), dtype=np.int64)
        return Grades(none, none, repeated("", len(visits)))
    grades = regrade(visits, stored.category, stored.complete, CriticalRules())
    grades.category[~is_earlier] = grades.managed_as[~is_earlier] = Category.NONE
    return grades


def _was_her_latest(visits: Visits) -> Mask:
    """When the rules came: her last CA125, and any visit without one after it."""
    rows, records = visits.rows, visits.records
    was_there = records.entries.arrival[rows.entry] < records.context.critical_rules_since
    measured = visits.assays[CA125].usable if CA125 in visits.assays else was_there
    last = last_row(rows.woman, was_there & rows.accepted & measured)
    return np.asarray((np.arange(len(rows)) >= last) | known(rows.held))


def _was_answered(visits: Visits, among: Mask, raised_by: Ints) -> Mask:
    """Before the rules came, by a review, a stop or a diagnosis. A scan or a pause is no answer."""
    rows, entries, context = visits.rows, visits.records.entries, visits.records.context
    is_old_diagnosis = known(entries.diagnosis_day) & (entries.arrival < context.critical_rules_since)
    answered = is_among(rows.patient_id, entries.patient_id[is_old_diagnosis]) & (diagnoses(visits) >= rows.day)
    for visit in np.flatnonzero(among & is_among(rows.patient_id, context.events)).tolist():
        since = [event for event in context.events[rows.patient_id[visit]] if event.time >= rows.time[visit]]
        is_resumed = any(event.kind == EventKind.RESUME for event in since)
        answered[visit] |= any(
            event.kind == EventKind.REVIEW or (event.kind in STOPS and not is_resumed)
            for event in since
            if raised_by[visit] < event.key < context.critical_rules_since
        )
    return np.asarray(answered)


def with_critical_rules(
    visits: Visits, stored: Assessed, added_by: Ints, raised_by: Ints, disease: Disease, rules: Rules
) -> tuple[Assessed, Mask]:
    """What stands for each visit, and the visits at which that is more than was stored."""
    rows, grades = visits.rows, regraded(visits, stored, added_by, disease)
    raised = grades.category > stored.category
    if raised.any():
        raised &= _was_her_latest(visits) & ~_was_answered(visits, raised, raised_by)
    if not raised.any():
        return stored, raised

    now = replace(stored, **{name: column.copy() for name, column in stored.arrays().items()})
    now.category[raised] = grades.category[raised]
    now.managed_as = np.maximum(now.managed_as, now.category)
    for protocol, hers in rules.protocols(rows.risk_group):
        chosen = raised & hers
        now.action[chosen], due = actions(rows.day[chosen], now.managed_as[chosen], disease, protocol)
        now.due_day[chosen] = np.fmin(due, stored.due_day[chosen])
    for visit in np.flatnonzero(raised).tolist():
        was = Category(stored.category[visit]).word or "uncategorised"
        then = f", with the note: {stored.notes[visit]}" if stored.notes[visit] else "."
        now.notes[visit] = f"{grades.notes[visit]} Before OvScreen had this rule, it was {was}{then}"
    carry_forward(now, rows.woman, any_in_group(rows.woman, raised))
    return now, np.asarray(now.category > stored.category)
