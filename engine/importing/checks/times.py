"""Dates and ages that cannot stand, whatever else is known of her."""

import datetime as dt

import numpy as np

from engine.core.columns import Ints, any_in_group, known, map_distinct
from engine.core.formatting import listed, long_date, to_day
from engine.domain.details import LONGEST_DEFERRAL_YEARS, Detail
from engine.domain.unsampled import is_too_far_off
from engine.importing.cell_parsers.dates import EARLIEST_SAMPLE
from engine.importing.checks.eligibility import YOUNGEST_ENROLLED
from engine.importing.incoming import Incoming
from engine.importing.questions import Question

EARLY_DATES, LATE_RECEIPTS = "early-dates", "late-receipts"
LATEST_RECEIPT_DAYS = 180


def _hold_early_samples(incoming: Incoming) -> None:
    entries, day = incoming.entries, incoming.entries.day
    early = (day < to_day(EARLIEST_SAMPLE)) & entries.is_visit & ~(day < entries.birth_day)
    if not early.any():
        return
    question = Question(
        EARLY_DATES,
        f"Some samples are dated before {EARLIEST_SAMPLE.year}, such as {long_date(day[early][0])}. Correct them, "
        "unless they are truly so old.",
        {"right": "The dates are right"},
    )
    if not incoming.questions.ask(question, np.flatnonzero(early)):
        incoming.hold(
            early, "sample_date", lambda e: f"The sample date, {long_date(day[e])}, is too early to be likely."
        )


def hold_late_receipts(incoming: Incoming, may_be_banked: bool) -> None:
    """A sample that came a year after its date has last year's date, and would not be taken for her latest."""
    day, received = incoming.entries.day, incoming.particulars.received
    is_late = (received - day > LATEST_RECEIPT_DAYS + 1) & incoming.is_offered
    if is_late.any() and not may_be_banked:

        def cause(entry: int) -> str:
            return (
                f"The sample is dated {long_date(day[entry])}, and was received on {long_date(received[entry] // 1)}."
            )

        text = f"{cause(int(is_late.argmax()))} Correct each such date, unless the samples were stored for so long."
        question = Question(LATE_RECEIPTS, text, {"right": "The dates are right"})
        if not incoming.questions.ask(question, np.flatnonzero(is_late)):
            incoming.hold(is_late, "sample_date", cause)
    received[is_late] = np.nan  # it says nothing of the lab's turnaround


def _drop_far_first_tests(incoming: Incoming, today: float) -> None:
    """Such a date is a slip. Her row is not held for it, since she would then not be enrolled."""
    if (due := incoming.stated.get(Detail.FIRST_DUE)) is None:
        return
    is_far = map_distinct(
        due, lambda text: text != "" and is_too_far_off(to_day(dt.date.fromisoformat(text)), today), bool
    )
    if slips := [f"{her} ({text})" for her, text in zip(incoming.entries.patient_id[is_far], due[is_far], strict=True)]:
        incoming.notices.append(
            f"First tests due in over {LONGEST_DEFERRAL_YEARS} years are not taken: {listed(slips)}."
        )
        due[is_far] = ""


def hold_bad_times(incoming: Incoming, woman: Ints, today: dt.date) -> None:
    """Hold each sample that has no time or an impossible one, and keep only the days and ages that can stand."""
    entries = incoming.entries
    day, age, is_visit = entries.day, entries.age, entries.is_visit
    is_future = day > to_day(today)
    incoming.hold_faults("date_of_birth")
    incoming.hold_faults("sample_date", is_visit)
    # With no date in it, a "Due" column is something else.
    if not is_visit.any() and Detail.FIRST_DUE in incoming.stated and known(incoming.stated[Detail.FIRST_DUE]).any():
        incoming.hold_faults("first_due")
    _drop_far_first_tests(incoming, to_day(today))
    has_dates = known(day).any() or not incoming.origin.has("age")
    if has_dates:
        incoming.hold(is_visit & ~known(day), "sample_date", "There is no sample date.")
        incoming.hold(is_future, "sample_date", lambda e: f"The sample date, {long_date(day[e])}, is in the future.")
        _hold_early_samples(incoming)
    is_dated = is_visit & known(day) & ~is_future
    incoming.hold_faults("age", is_visit & ~(is_dated & any_in_group(woman, known(entries.birth_day))))
    if not has_dates:
        incoming.hold(is_visit & ~known(age), "age", "There is no age.")
    entries.day = np.where(is_dated, day, np.nan)
    is_a_child = ~is_visit & ~any_in_group(woman, is_visit | known(entries.birth_day)) & (age < YOUNGEST_ENROLLED)
    incoming.hold(is_a_child, "age", f"Only women of {YOUNGEST_ENROLLED} or over are enrolled.")
    entries.age = np.where(is_dated if has_dates else is_visit, age, np.nan)
