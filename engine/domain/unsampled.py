"""The women who are on the register and have given no sample yet."""

import datetime as dt
import math
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Objects, any_in_group, known
from engine.core.formatting import DAYS_A_YEAR, to_day
from engine.domain.details import FIRST_TEST_DAYS, LONGEST_DEFERRAL_YEARS, Detail
from engine.domain.facts import Facts, resolve_facts
from engine.domain.records import Entries, Records
from engine.domain.visits import Visits, women_in_id_order


@dataclass(frozen=True)
class Unsampled:
    patient_id: Objects
    facts: Facts  # one for each


def facts_by_woman(entries: Entries) -> tuple[Objects, Facts]:
    """Give each woman's ID and the facts that stand for her, but for those that differ between visits."""
    woman = women_in_id_order(entries.patient_id)
    first = np.unique(woman, return_index=True)[1]
    facts = resolve_facts(entries, woman, np.full(len(entries), -1), first, np.full(len(first), np.nan))
    return entries.patient_id[first], facts


def unsampled(visits: Visits) -> Unsampled:
    entries = visits.records.entries
    if not (visits.of_entry < 0).any():
        return Unsampled(visits.rows.patient_id[:0], visits.facts.take(np.zeros(0, dtype=np.int64)))
    has_visit = any_in_group(women_in_id_order(entries.patient_id), visits.of_entry >= 0)
    return Unsampled(*facts_by_woman(entries.take(~has_visit & known(entries.patient_id))))


def first_due_day(records: Records, patient_id: str) -> float:
    """Give the day of her first test. One that a file set years ahead is a slip, so she is due as if it set none."""
    if not (stated := records.context.details.get(patient_id, {}).get(Detail.FIRST_DUE)):
        return math.nan
    due, stated_on = to_day(dt.date.fromisoformat(stated[-1].value)), stated[-1].day
    return stated_on + FIRST_TEST_DAYS if is_too_far_off(due, stated_on) else due


def is_too_far_off(due: float, today: float) -> bool:
    return due > today + LONGEST_DEFERRAL_YEARS * DAYS_A_YEAR
