"""Results that a message sends as pending, preliminary, corrected or withdrawn. Only a final one is scored."""

import numpy as np

from engine.core.columns import Floats, Mask, group_by, known, last_row, objects
from engine.core.formatting import counted
from engine.domain.records import Records
from engine.importing.incoming import STAGE, Incoming, Stage, Withdrawal

WITHDRAWN = "The laboratory has deleted this result, or says that it was sent in error."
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
    stored = dict(zip(keys, results.value[stands], strict=True))
    values = np.full(len(incoming), np.nan)
    for entry in np.flatnonzero(among).tolist():
        values[entry] = stored.get((own.patient_id[entry], own.day[entry], incoming.tested[entry]), np.nan)
    return values


def settle_stages(incoming: Incoming, lab: Records) -> None:
    """Hold each result that is not final, and leave out one that a final or a corrected result has overtaken."""
    if not (aside := next((each for each in incoming.asides if each.kind == STAGE), None)):
        return
    stage, entries, results = objects(aside.texts)[aside.codes], incoming.entries, incoming.read.results
    stage[~known(incoming.tested) & ~incoming.holds.held] = ""
    is_unfinished = np.isin(stage, list(_CAUSES))
    if not (is_unfinished.any() or np.isin(stage, (Stage.CORRECTED, Stage.WITHDRAWN)).any()):
        return
    value, alarm = np.full((2, len(incoming)), np.nan)
    value[results.entry] = results.value
    for result, each in incoming.alarms.items():
        alarm[results.entry[result]] = each.value
    measurement, place = group_by(entries.patient_id, entries.day, incoming.tested), np.arange(len(incoming))
    is_final = (
        np.isin(stage, (Stage.FINAL, Stage.CORRECTED)) & known(value) & known(entries.patient_id) & known(entries.day)
    )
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
    for chosen, what in (
        (is_overtaken, "withdrawn, or overtaken by a final or corrected one"),
        (is_pending, "still to come"),
    ):
        if count := int(chosen.sum()):
            incoming.notices.append(f"Left out: {counted(count, 'result')} {what}.")
