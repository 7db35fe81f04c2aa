"""Whom a list or a form may enrol. A register's list often keeps its dead, and a practice's has its children."""

import numpy as np

from engine.core.columns import Mask, any_in_group, known
from engine.core.formatting import DAYS_A_YEAR, long_date, today
from engine.domain.details import Detail
from engine.importing.cell_parsers.numbers import OLDEST_AGE
from engine.importing.checks.consistency import Comparison

YOUNGEST_ENROLLED = 18
UNLESS_INVITED = "Dismiss the row, unless she is to be invited."


def is_known(both: Comparison) -> Mask:
    """Find the entries of women whom the lab has already, or who come with a sample."""
    return any_in_group(both.woman, both.in_lab | (both.passing & both.records.entries.is_visit))


def hold_the_ineligible(both: Comparison) -> None:
    """Hold each new woman with no sample who is said to have died or left, or who is a child."""
    entries, start = both.records.entries, both.first_incoming
    if entries.is_visit[start:].all():
        return
    is_new = both.offered & ~is_known(both)
    for detail, field in ((Detail.SAID_DEAD, "death"), (Detail.SAID_LEFT, "withdrawal")):
        if detail in both.incoming.stated:
            said = np.concatenate([np.full(start, "", dtype=object), both.incoming.stated[detail]])
            both.hold(is_new & known(said), field, lambda entry, said=said: f"{said[entry]}. {UNLESS_INVITED}")  # type: ignore[misc]
    age = (today() - entries.birth_day) / DAYS_A_YEAR
    both.hold(
        is_new & ((age < YOUNGEST_ENROLLED) | (age > OLDEST_AGE)),
        "date_of_birth",
        lambda entry: (
            f"{long_date(entries.birth_day[entry])} cannot be her date of birth: only women of {YOUNGEST_ENROLLED} to "
            f"{OLDEST_AGE} are enrolled."
        ),
    )
