"""One sample ID on two dates. It may be a re-run, a corrected date, or a number that has been used again."""

import numpy as np

from engine.core.columns import Floats, Ints, Mask, any_in_group, first_row, group_by, group_minimum, known
from engine.core.formatting import iso_date, listed, long_date
from engine.importing.checks.consistency import Comparison
from engine.importing.questions import Question, question_key

LATEST_RERUN_DAYS = 60
RERUN, ANOTHER = "rerun", "another"
_CHOICES = {RERUN: "It is the same sample: keep its first date", ANOTHER: "It is another sample"}


def _also_dated(day: float) -> str:
    return f"This sample ID is also dated {long_date(day)}."


def _ask_about_the_labs(both: Comparison, doubted: Mask, sample: Ints, first: Floats) -> Mask:
    """Hold each row until someone says what it is, and give those that are re-runs."""
    entries, questions, start = both.records.entries, both.incoming.questions, both.first_incoming
    is_rerun, waiting = np.zeros(len(doubted), dtype=bool), list[Ints]()
    of_all = Question("reruns", "Some sample IDs that the lab has come with other dates. What are they all?", _CHOICES)
    dating = group_by(sample, entries.day)
    for entry in np.unique(first_row(dating, doubted)[doubted]).tolist():
        own, day, her = doubted & (dating == dating[entry]), entries.day[entry], entries.patient_id[entry]
        cause = f"This row is dated {long_date(day)}, and her sample of {long_date(first[entry])} has its sample ID."
        text = f"{her}: {cause} What is it? If the lab's date is wrong, amend that."
        question = Question(question_key(RERUN, her, iso_date(day)), text, _CHOICES, (RERUN,))
        remarks = both.particulars.remarks[both.in_lab & (sample == sample[entry])]
        if any(_also_dated(day) in each for each in remarks):  # both dates came in one file, which comes again
            is_rerun |= own
        elif answer := questions.ask(question, np.flatnonzero(own[start:]), questions.answer_to(of_all)):
            is_rerun |= own & (answer == RERUN)
        else:
            both.hold(own, "sample_date", cause)
            waiting.append(np.flatnonzero(own[start:]))
    questions.ask_of_all(of_all, waiting)
    return is_rerun


def date_reruns(both: Comparison) -> None:
    """A sample run again on a later day is still one visit: the lab's, or else the earliest."""
    entries, is_of_messages = both.records.entries, both.incoming.is_of_messages
    with_id = (both.offered | both.in_lab) & known(entries.patient_id) & known(entries.sample_id) & known(entries.day)
    if not with_id.any():
        return
    sample = group_by(both.woman, entries.sample_id)
    on_record = first_row(sample, with_id & both.in_lab)
    earliest = group_minimum(sample, np.where(with_id, entries.day, np.nan))
    first = np.where(on_record >= 0, entries.day[on_record], earliest)
    if not (differs := with_id & both.offered & (entries.day != first)).any():
        return
    differs &= ~any_in_group(group_by(sample, entries.day), with_id & both.in_lab)
    # A message gives the day of collection, so there another day is a correction.
    is_near = differs & (np.abs(entries.day - first) <= (0 if is_of_messages else LATEST_RERUN_DAYS))
    advice = " If that date is wrong, give it to this row too, and then amend it." if is_of_messages else ""
    both.hold(
        differs & ~is_near,
        "sample_id",
        lambda e: f"Her sample of {long_date(first[e])} has this sample ID too.{advice}",
    )
    moves = is_near & (on_record < 0)
    for entry in np.flatnonzero(moves).tolist():
        both.remark(entry, _also_dated(entries.day[entry]))
    if women := list(dict.fromkeys(entries.patient_id[moves])):
        both.incoming.notices.append(f"A sample ID has two dates, and the earlier is kept, for {listed(women)}.")
    moves |= _ask_about_the_labs(both, is_near & (on_record >= 0), sample, first)
    entries.day[moves] = first[moves]
