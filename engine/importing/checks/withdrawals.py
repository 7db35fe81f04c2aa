"""A result that the lab holds, and that a file now withdraws."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Mask, is_among, known
from engine.core.formatting import iso_date, listed, long_date, quoted
from engine.domain.records import Records
from engine.importing.incoming import HeldFor, Incoming, Withdrawal
from engine.importing.questions import Question, question_key

VOID, KEEP = "void", "keep"


@dataclass(frozen=True)
class Voiding:
    patient_id: str
    time: float
    markers: list[str]
    reason: str


class _StandingResults:
    """Some women's results that have a number and are not held."""

    def __init__(self, records: Records, patient_ids: set[str], among: Mask) -> None:
        self.entries, self.results, self.time = records.entries, records.results, records.entries.time
        theirs = (among & is_among(self.entries.patient_id, patient_ids))[self.results.entry]
        self._of_woman = defaultdict(list)
        for result in np.flatnonzero(theirs & known(self.results.value) & ~self.results.replaced).tolist():
            self._of_woman[self.entries.patient_id[self.results.entry[result]]].append(result)

    def meant_by(self, withdrawal: Withdrawal, patient_id: str, time: float, sample_id: str) -> list[int]:
        def is_meant(result: int) -> bool:
            entry = self.results.entry[result]
            own_id, value = self.entries.sample_id[entry], self.results.value[result]
            is_that_sample = own_id == sample_id if own_id and sample_id else self.time[entry] == time
            is_that_value = math.isnan(withdrawal.value) or withdrawal.value == value
            return bool(is_that_sample and is_that_value and withdrawal.marker in ("", self.results.marker[result]))

        return list(filter(is_meant, self._of_woman[patient_id]))


def offer_voiding(incoming: Incoming, lab: Records, offered: Mask) -> tuple[list[Voiding], Mask]:
    """Hold each such row, even one that would be left out, until the user has said whether the lab's result goes.

    Returns what is to be voided, and the entries that have their answer.
    """
    own, answered = incoming.entries, np.zeros(len(offered), dtype=bool)
    if not incoming.withdrawals:
        return [], answered
    patient_ids = {own.patient_id[each.entry] for each in incoming.withdrawals}
    withdraws = np.isin(
        np.arange(len(offered)), [each.entry for each in incoming.withdrawals if math.isnan(each.value)]
    )
    in_lab = _StandingResults(lab, patient_ids, ~lab.entries.held)
    in_file = _StandingResults(incoming.records, patient_ids, offered & ~incoming.skipped & ~withdraws)
    places = incoming.origin.places("patient_id")

    def hold(entries: list[int], cause: str) -> None:
        incoming.skipped[entries], incoming.holds.place[entries] = False, places[entries]
        incoming.holds.cause[entries], incoming.holds.code[entries] = cause, HeldFor.WITHDRAWAL

    samples: dict[tuple[str, float], list[tuple[Withdrawal, int]]] = defaultdict(list)
    for each in (each for each in incoming.withdrawals if offered[each.entry]):
        sample = own.patient_id[each.entry], in_file.time[each.entry], own.sample_id[each.entry]
        restated, stored = in_file.meant_by(each, *sample), in_lab.meant_by(each, *sample)
        if math.isnan(each.value) and restated:
            continue  # an order was cancelled, and another gave the result
        for result in stored:
            samples[sample[0], in_lab.time[lab.results.entry[result]]].append((each, result))
        if restated and not stored:
            # Both rows wait, so that each is still there to be set against the other when they are reopened.
            both = [each.entry, *incoming.records.results.entry[restated].tolist()]
            hold(both, f"One row gives this result and another withdraws it: {each.reason}")

    voidings = []
    for (patient_id, time), found in samples.items():
        entries, reason = [each.entry for each, _ in found], found[0][0].reason
        results = {lab.results.marker[result]: lab.results.reported[result] for _, result in found}
        is_dated = not math.isnan(lab.entries.day[lab.results.entry[found[0][1]]])
        written = listed([f"{marker} {value}" for marker, value in results.items()])
        cause = f"{reason} The lab holds it: {written} of {long_date(time) if is_dated else f'age {time:g}'}."
        question = Question(
            question_key("void", patient_id, iso_date(time) if is_dated else f"{time:g}"),
            f"A result of {quoted(patient_id)} has been withdrawn. {cause} Is it to be voided?",
            {VOID: "Void the lab's result", KEEP: "Keep it"},
        )
        if choice := incoming.questions.ask(question, np.array(entries)):
            answered[entries] = True
            voidings += [Voiding(patient_id, float(time), list(results), reason)] if choice == VOID else []
        else:
            hold(entries, cause)
    return voidings, answered
