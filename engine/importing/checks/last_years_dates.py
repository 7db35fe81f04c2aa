"""Each January someone writes last year's date, and a new result then hides behind her older, calmer ones."""

import numpy as np

from engine.core.columns import any_in_group, group_by, is_among, known
from engine.core.formatting import DAYS_A_YEAR, long_date, today
from engine.importing.checks.consistency import Comparison
from engine.importing.checks.stages import HeldCodes
from engine.importing.incoming import HeldFor
from engine.importing.questions import Question

RECENT_DAYS = 60


def hold_last_years_dates(both: Comparison, held_for: HeldCodes) -> None:
    """Ask about a new sample that is dated before her latest in the lab, and would be recent a year later."""
    incoming, entries, woman = both.incoming, both.records.entries, both.woman
    stored = both.in_lab & entries.is_visit & known(entries.day)
    if incoming.is_of_messages or not stored.any():  # nobody types a message's dates
        return
    day, visit, dated = entries.day, group_by(woman, entries.day), both.offered & known(entries.day)
    is_new = dated & entries.is_visit & ~any_in_group(visit, stored)
    latest = np.full(len(day), -np.inf)
    np.maximum.at(latest, woman[stored], day[stored])
    days_ago = today() - day
    is_recent = days_ago <= RECENT_DAYS
    is_a_year_off = (days_ago >= int(DAYS_A_YEAR)) & (days_ago <= DAYS_A_YEAR + RECENT_DAYS)
    doubted = is_new & is_a_year_off & (day < latest[woman])
    # A file that mostly brings other old samples is filling in her history.
    if incoming.options.is_history or (is_new & ~is_recent & ~is_a_year_off).sum() > doubted.sum():
        doubted[:] = False
    # The doubt does not lapse while the row waits.
    was_doubted = is_among(entries.key, [key for key, code in held_for.items() if code == HeldFor.LAST_YEAR])
    doubted |= is_new & any_in_group(visit, was_doubted & entries.held)
    if not doubted.any():
        return

    def cause(entry: int) -> str:
        return (
            f"The sample is dated {long_date(day[entry])}, before her latest of {long_date(latest[woman[entry]])}. "
            "The year may be wrong."
        )

    first = int(doubted.argmax())
    text = f"{entries.patient_id[first]}: {cause(first)} Correct each such date, unless the samples are truly so old."
    question = Question("last-year", text, {"right": "The dates are right"})
    if not incoming.questions.ask(question, np.flatnonzero(doubted[both.first_incoming :])):
        both.hold(doubted, "sample_date", cause, HeldFor.LAST_YEAR)
