"""A file's cancer with no site, in a woman who was screened long after it. For a carrier it may be of the breast."""

import numpy as np

from engine.core.columns import Mask, any_in_group, known, rows_by_value
from engine.core.formatting import DAYS_A_YEAR, listed, long_date, today
from engine.domain.details import Detail, Statement
from engine.domain.facts import CASE
from engine.domain.records import BY_HAND, Context, Entries, EventKind
from engine.domain.unsampled import facts_by_woman
from engine.importing.checks.consistency import Comparison

LONG_AFTER_DAYS = DAYS_A_YEAR


def _is_settled(hers: Entries, told_by: float, context: Context) -> bool:
    """Say whether her site has been given or doubted already, a person has dealt with her diagnosis, or she is dead."""
    her = hers.patient_id[0]
    stated, events = context.details.get(her, {}), context.events.get(her, ())
    return (
        Detail.CANCER_SITE in stated
        or Detail.SITE_DOUBTED in stated
        or bool(((hers.file_name == BY_HAND) & known(hers.diagnosis_day)).any())
        or any(e.kind == EventKind.DEATH or (e.kind == EventKind.RESUME and e.key > told_by) for e in events)
    )


def _is_outlasted(hers: Entries, day: float, came_before_it: Mask, is_history: Mask) -> bool:
    """Samples that follow her screening and the news of its end are those of a patient in treatment, and do not count.

    Nor does history alone, or a cohort's old rows that each give her diagnosis.
    """
    is_late = hers.is_visit & (hers.day > day + LONG_AFTER_DAYS)
    is_of_a_cohort = (hers.diagnosis_day == day) & (hers.day < today() - DAYS_A_YEAR)
    joined_after_it = not (hers.is_visit & (hers.day <= day)).any()
    is_screened = joined_after_it or (is_late & came_before_it).any()
    return bool(is_screened and (is_late & ~is_history & ~is_of_a_cohort).any())


def doubt_outlasted_diagnoses(both: Comparison, is_added: Mask, context: Context) -> list[tuple[int, Statement]]:
    """Give the statements that keep such a diagnosis from stopping anything, each with its entry in the file.

    The diagnosis or her samples may come first. The import names whoever a cancer with no site does stop.
    """
    incoming, entries, start = both.incoming, both.records.entries, both.first_incoming
    is_new = is_added & both.passing
    stands, is_dated = both.in_lab | is_new, known(entries.diagnosis_day)
    if not (stands & is_dated).any():
        return []
    is_concerned = any_in_group(both.woman, stands & is_dated)
    is_concerned &= any_in_group(both.woman, is_new & (is_dated | entries.is_visit | known(entries.outcome)))
    if (sites := incoming.stated.get(Detail.CANCER_SITE)) is not None:
        is_concerned &= ~any_in_group(both.woman, both.passing & np.append(np.zeros(start, bool), known(sites)))
    if not len(chosen := np.flatnonzero(is_concerned & stands)):
        return []
    arrival = np.where(is_new, np.inf, entries.source)
    is_history = np.where(is_new, incoming.options.is_history, entries.is_history)
    ids, facts = facts_by_woman(entries.take(chosen))
    rows_of, found, stopped = rows_by_value(entries.patient_id[chosen]), [], []
    for her, day in zip(ids[facts.outcome == CASE], facts.diagnosis_day[facts.outcome == CASE].tolist(), strict=True):
        hers = entries.take(rows := chosen[rows_of[her]])
        told_by = arrival[rows][hers.diagnosis_day == day].min()
        if _is_settled(hers, told_by, context):
            continue
        if _is_outlasted(hers, day, arrival[rows] <= told_by, is_history[rows]):
            said = f"a file gives a cancer of {long_date(day)} with no site, and she was screened over a year later"
            entry = int(rows[is_new[rows]][-1]) - start
            found += [(entry, Statement(each, said, today())) for each in (Detail.SITE_DOUBTED, Detail.SAID_DIAGNOSED)]
        elif np.isinf(told_by):
            stopped.append(her)
    if stopped:
        incoming.notices.append(
            f"A cancer with no site is taken for the one that is screened for, and stops recall: {listed(stopped)}."
        )
    return found
