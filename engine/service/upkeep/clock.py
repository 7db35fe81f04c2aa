"""Carry on after a clock that was once ahead has left records dated in the future."""

from engine.core.errors import RefusalError
from engine.service.lab import Lab
from engine.store import audit
from engine.store.permissions import Permission

YEAR_OF_FIRST_RELEASE = 2026


def accept_clock(lab: Lab, reason: str) -> None:
    """Record that this computer's clock is right, so that changes are timed from it again. No record is redated."""
    if not (reason := " ".join(reason.split())):
        raise RefusalError("Accepting the clock needs a reason.", "Say which clock was wrong, and when.")
    with lab.database.changing(Permission.CONFIGURE, reason, trust_clock=True) as change:
        if not (warning := audit.clock_warning(change.connection)):
            raise RefusalError("This computer's clock is not behind the audit trail.", "There is nothing to accept.")
        if audit.now().year < YEAR_OF_FIRST_RELEASE:
            raise RefusalError(f"{warning} It cannot be right: OvScreen did not exist then.", "Put the clock right.")
        change.record(audit.Kind.CLOCK, f"Accepted the clock as right. {warning}")
