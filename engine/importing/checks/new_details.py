"""Which of a file's addresses, doctors and other details are news to the register."""

from collections.abc import Collection

import numpy as np

from engine.core.columns import any_in_group, group_by, known, last_row, map_distinct
from engine.core.formatting import iso_date, spelling_key, today
from engine.domain.details import FIRST_TEST_DAYS, Detail, Statement
from engine.importing.checks.consistency import Comparison


def new_statements(both: Comparison, had: Collection[tuple[str, Detail, str]]) -> list[tuple[int, Statement]]:
    """List each with its entry in the file. `had` is every ID, detail and spelling that the lab has been told.

    One that she has had is no news, so a lab system that still sends her old address cannot bring it back.
    """
    start, found = both.first_incoming, []
    entries, passing, woman = both.records.entries, both.passing[start:], both.woman[start:]
    day = np.nan_to_num(entries.day[start:], nan=today())
    for detail, values in both.draft.stated.items():
        rows = np.flatnonzero(passing & known(values))
        rows = rows[np.argsort(day[rows], kind="stable")]
        keys = map_distinct(values[rows], spelling_key)
        is_latest = last_row(group_by(woman[rows], keys), np.ones(len(rows), bool)) == np.arange(len(rows))
        found += [
            (row, Statement(detail, values[row], float(day[row])))
            for row, key in zip(rows[is_latest].tolist(), keys[is_latest], strict=True)
            if (entries.patient_id[start + row], detail, key) not in had
        ]
    return [*_usual_first_tests(both), *found]


def _usual_first_tests(both: Comparison) -> list[tuple[int, Statement]]:
    """A woman who is enrolled with no date for her first test gets one, or she could never become overdue."""
    start, passing = both.first_incoming, both.passing
    if both.records.entries.is_visit[passing].all():
        return []
    is_known = any_in_group(both.woman, both.in_lab | (passing & both.records.entries.is_visit))
    new = np.flatnonzero(~is_known & (last_row(both.woman, passing) == np.arange(len(passing))))
    usual = Statement(Detail.FIRST_DUE, iso_date(today() + FIRST_TEST_DAYS), today())
    return [(entry - start, usual) for entry in new.tolist()]
