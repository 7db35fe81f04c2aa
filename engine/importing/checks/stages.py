"""Results that a message sends as pending, preliminary, corrected or withdrawn. Only a final one is scored."""

import numpy as np

from engine.core.columns import Floats, Ints, Mask, any_in_group, group_by, known, last_row, objects
from engine.core.formatting import counted
from engine.domain.records import Records, are_two_samples
from engine.importing.incoming import STAGE, Incoming, Stage, Withdrawal

WITHDRAWN = "The laboratory has deleted this result, or says that it was sent in error."
_TAKEN_BACK = "One message gives this result, and a later one says that the sample has none. Keep the one that stands."
_CAUSES = {
    Stage.PRELIMINARY: "The result is preliminary. It will be scored when the laboratory sends it as final.",
    Stage.PENDING: "The result is still to come.",
    Stage.NOW_FINAL: "The result is said to be final now, and it was never received. Ask for it to be sent.",
}


def _final_in_the_lab(incoming: Incoming, lab: Records, among: Mask) -> Floats:
    """Give the result that the lab has for each of these entries, or NaN."""
    results, entries, own = lab.results, lab.entries, incoming.entries
    stands = np.flatnonzero(known(results.value) & ~results.replaced & ~entries.held[results.entry])
    keys = zip(
        entries.patient_id[results.entry[stands]],
        entries.day[results.entry[stands]],
        results.marker[stands],
        strict=True,
    )
    stored = dict(zip(keys, stands.tolist(), strict=True))
    values = np.full(len(incoming), np.nan)
    for entry in np.flatnonzero(among).tolist():
        result = stored.get((own.patient_id[entry], own.day[entry], incoming.tested[entry]))
        if result is not None and not are_two_samples(own.sample_id[entry], entries.sample_id[results.entry[result]]):
            values[entry] = results.value[result]
    return values


def _measurements(incoming: Incoming) -> Ints:
    """Group the entries by test and sample. One with no sample ID is of the last that is named for her that day."""
    entries = incoming.entries
    of_the_day, has_id = group_by(entries.patient_id, entries.day, incoming.tested), known(entries.sample_id)
    named = last_row(of_the_day, has_id)
    return group_by(of_the_day, np.where(has_id | (named < 0), entries.sample_id, entries.sample_id[named]))


def _hold_those_taken_back(incoming: Incoming, measurement: Ints, is_final: Mask, gives_none: Mask) -> None:
    """Both rows wait, so that each is still there to be set against the other when they are reopened."""
    final, sheet = last_row(measurement, is_final), incoming.entries.sheet
    takes_back = gives_none & (final >= 0) & (final < np.arange(len(incoming))) & (sheet != sheet[final])
    both = takes_back | (is_final & any_in_group(measurement, takes_back))
    incoming.holds.where(both, incoming.result_places, _TAKEN_BACK)


def settle_stages(incoming: Incoming, lab: Records) -> None:
    """Hold each result that is not final, and leave out one that a final or a corrected result has overtaken."""
    if not (aside := next((each for each in incoming.asides if each.kind == STAGE), None)):
        return
    stage, entries, results = objects(aside.texts)[aside.codes], incoming.entries, incoming.read.results
    stage[~known(incoming.tested) & ~incoming.holds.held] = ""
    is_unfinished = np.isin(stage, list(_CAUSES))
    value, alarm = np.full((2, len(incoming)), np.nan)
    value[results.entry] = results.value
    is_last_word = np.isin(stage, (Stage.FINAL, Stage.CORRECTED)) & known(entries.patient_id) & known(entries.day)
    is_final, gives_none = is_last_word & known(value), is_last_word & ~known(value) & incoming.is_offered
    if not (is_unfinished | gives_none | np.isin(stage, (Stage.CORRECTED, Stage.WITHDRAWN))).any():
        return
    for result, each in incoming.alarms.items():
        alarm[results.entry[result]] = each.value
    measurement, place = _measurements(incoming), np.arange(len(incoming))
    final = last_row(measurement, is_final)
    standing = np.where(final >= 0, value[final], _final_in_the_lab(incoming, lab, is_unfinished))

    # One that may be critical is overtaken only by a final result that follows it, or that is as high.
    is_overtaken = is_unfinished & ((final > place) | (known(standing) & ~(alarm > standing)))
    is_corrected = is_final & (last_row(measurement, is_final & (stage == Stage.CORRECTED)) > place)
    is_overtaken |= is_corrected & ~(alarm > standing) & (value != standing)
    is_pending = (stage == Stage.PENDING) & ~known(alarm) & ~is_overtaken
    withdraws = stage == Stage.WITHDRAWN
    is_withdrawn = withdraws | (last_row(measurement, withdraws) > place)
    is_overtaken |= is_withdrawn & ~known(alarm)
    incoming.skipped |= is_overtaken
    incoming.is_note |= is_pending
    incoming.withdrawals[:] = [each for each in incoming.withdrawals if not is_overtaken[each.entry]]
    incoming.withdrawals += [Withdrawal(at, incoming.tested[at], np.nan, WITHDRAWN) for at in place[withdraws].tolist()]
    incoming.holds.where(is_withdrawn, incoming.result_places, WITHDRAWN)
    incoming.holds.where(is_unfinished, incoming.result_places, lambda entry: _CAUSES[stage[entry]])
    _hold_those_taken_back(incoming, measurement, is_final, gives_none & ~incoming.holds.held)
    for chosen, what in (
        (is_overtaken, "withdrawn, or overtaken by a final or corrected one"),
        (is_pending, "still to come"),
    ):
        if count := int(chosen.sum()):
            incoming.notices.append(f"Left out: {counted(count, 'result')} {what}.")
