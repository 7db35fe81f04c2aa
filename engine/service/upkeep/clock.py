"""Doubt a clock that has leapt ahead, and carry on once a person has said that it is right."""

from itertools import pairwise

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import long_date, to_day
from engine.service.lab import Lab
from engine.store import audit
from engine.store.entries_and_results import latest_sample_day
from engine.store.permissions import Permission

YEAR_OF_FIRST_RELEASE = 2026
LONGEST_SILENCE_DAYS = 90


def doubt_about_the_date(connection: sa.Connection) -> str:
    """Say why this computer's date may be far ahead, or nothing. A shared lab asks its server instead.

    It is in doubt if the audit trail leaps by months, and no sample bears the later date out.
    """
    today, sampled = to_day(audit.now()), latest_sample_day(connection)
    if today - sampled <= LONGEST_SILENCE_DAYS or not (days := audit.days_with_records(connection)):
        return ""
    for before, after in pairwise([*(day for day in days if day < today), today]):
        if after - max(before, sampled) > LONGEST_SILENCE_DAYS and not audit.has_own_clock(connection):
            return (
                f"This computer's clock says {long_date(today)}, but nothing was done in the lab between "
                f"{long_date(before)} and {long_date(after)}, and no sample bears that date out."
            )
    return ""


def accept_clock(lab: Lab, reason: str) -> None:
    """Record that this computer's clock is right, so that changes are timed from it again. No record is redated."""
    if not (reason := " ".join(reason.split())):
        raise RefusalError("Accepting the clock needs a reason.", "Say which clock was wrong, and when.")
    with lab.database.changing(Permission.CONFIGURE, reason, trust_clock=True) as change:
        if warning := audit.ahead_of_the_server(change.connection):
            raise RefusalError(warning, audit.PUT_IT_RIGHT)
        if not (warning := audit.clock_warning(change.connection) or doubt_about_the_date(change.connection)):
            raise RefusalError("This computer's clock is not behind the audit trail.", "There is nothing to accept.")
        if audit.now().year < YEAR_OF_FIRST_RELEASE:
            raise RefusalError(f"{warning} It cannot be right: OvScreen did not exist then.", "Put the clock right.")
        change.record(audit.Kind.CLOCK, f"Accepted the clock as right. {warning}")
