"""Results that a message sends as pending, preliminary, corrected or withdrawn. Only a final one is scored."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, any_in_group, group_by, known, last_row, objects
from engine.core.formatting import counted
from engine.domain.logged_messages import THE_LINK
from engine.domain.records import Records, are_one_sample, are_two_samples
from engine.importing.checks.alarms import Levels
from engine.importing.incoming import STAGE, HeldFor, Incoming, Stage, Withdrawal
from engine.importing.readers.messages import number_in

WITHDRAWN = "The laboratory has deleted this result, or says that it was sent in error."
_TAKEN_BACK = "One message gives this result, and a later one says that the sample has none. Keep the one that stands."
_CORRECTED_BACK = "The laboratory has corrected this result again. Dismiss its earlier one, which is still held."
_MAY_BE_REOPENED = (
    "The lab has a final result, and this unfinished one says something else. Dismiss it once you know which is later."
)
_CAUSES = {
    Stage.PRELIMINARY: "The result is preliminary. It will be scored when the laboratory sends it as final.",
    Stage.PENDING: "The result is still to come.",
    Stage.REOPENED: "This result was final, and has since been sent as unfinished. Dismiss this once you know why.",
    Stage.NOW_FINAL: "The result is said to be final now, and it was never received. Ask for it to be sent.",
}
HeldCodes = Mapping[int, HeldFor]  # of the lab's held entries, by key


class Sequels(NamedTuple):
    """How these results stand to those that their sender gave before."""

    overtaken: Mask  # the lab's held entries that their sender has since deleted or corrected
    is_said_anew: Mask  # the incoming entries that are news, even if the lab once held and settled the very same row


def _final_in_the_lab(incoming: Incoming, lab: Records, among: Mask) -> Ints:
    """Give the position of the result that the lab has for each of these entries, or -1."""
    results, entries, own = lab.results, lab.entries, incoming.entries
    stands = np.flatnonzero(known(results.value) & ~results.replaced & ~entries.held[results.entry])
    keys = zip(
        entries.patient_id[results.entry[stands]],
        entries.day[results.entry[stands]],
        results.marker[stands],
        strict=True,
    )
    stored = dict(zip(keys, stands.tolist(), strict=True))
    found = np.full(len(incoming), -1)
    for entry in np.flatnonzero(among).tolist():
        result = stored.get((own.patient_id[entry], own.day[entry], incoming.tested[entry]))
        if result is not None and not are_two_samples(own.sample_id[entry], entries.sample_id[results.entry[result]]):
            found[entry] = result
    return found


def _says_otherwise(incoming: Incoming, value: Floats, stored: Ints, lab: Records, comments: Objects) -> Mask:
    """Mark those with another value than the lab's result, or with a comment that it lacks."""
    differs = np.zeros(len(incoming), dtype=bool)
    for entry in np.flatnonzero(stored >= 0).tolist():
        is_another = not math.isnan(value[entry]) and value[entry] != lab.results.value[stored[entry]]
        differs[entry] = (
            is_another or incoming.particulars.comment[entry] not in comments[lab.results.entry[stored[entry]]]
        )
    return differs


def _measurements(incoming: Incoming) -> Ints:
    """Group the entries by test and sample. One with no sample ID is of the last that is named for her that day."""
    entries = incoming.entries
    of_the_day, has_id = group_by(entries.patient_id, entries.day, incoming.tested), known(entries.sample_id)
    named = last_row(of_the_day, has_id)
    return group_by(of_the_day, np.where(has_id | (named < 0), entries.sample_id, entries.sample_id[named]))


def _calmed_by_another(incoming: Incoming, final: Ints, standing: Floats, alarm: Floats, levels: Levels) -> Mask:
    """Mark those that may be critical, where the final result is not, and nothing shows that it is of their sample."""
    calmed, sample_id = (final >= 0) & (alarm > standing), incoming.entries.sample_id
    for entry in np.flatnonzero(calmed).tolist():
        is_calm = standing[entry] < min(levels.get(incoming.tested[entry], [math.inf]))
        calmed[entry] = is_calm and not are_one_sample(sample_id[entry], sample_id[final[entry]])
    return calmed


def _hold_those_taken_back(incoming: Incoming, measurement: Ints, is_final: Mask, gives_none: Mask) -> None:
    """Both rows wait, so that each is still there to be set against the other when they are reopened."""
    final, sheet = last_row(measurement, is_final), incoming.entries.sheet
    takes_back = gives_none & (final >= 0) & (final < np.arange(len(incoming))) & (sheet != sheet[final])
    both = takes_back | (is_final & any_in_group(measurement, takes_back))
    incoming.holds.where(both, incoming.result_places, _TAKEN_BACK)


def _held_and_taken_back(
    incoming: Incoming, lab: Records, codes: HeldCodes, stage: Objects
) -> Iterator[tuple[int, int]]:
    """Pair each deletion or correction with those of the lab's held results that it takes the place of."""
    own, entries, results = incoming.entries, lab.entries, lab.results
    held = defaultdict(list)
    for result in np.flatnonzero(entries.held[results.entry] & known(results.value)).tolist():
        old = results.entry[result]
        held[entries.patient_id[old], entries.day[old], results.marker[result]].append(result)
    for new in np.flatnonzero(np.isin(stage, (Stage.WITHDRAWN, Stage.CORRECTED))).tolist():
        for result in held[own.patient_id[new], own.day[new], incoming.tested[new]]:
            old, withdraws = results.entry[result], stage[new] == Stage.WITHDRAWN
            held_for = codes.get(entries.key[old])
            if are_two_samples(own.sample_id[new], entries.sample_id[old]) or held_for == HeldFor.WITHDRAWAL:
                continue
            if incoming.origin.name == entries.file_name[old] == THE_LINK:
                is_later = number_in(own.sheet[new]) > number_in(entries.sheet[old])
                takes_it_back = is_later and (withdraws or entries.held_role[old] == "result")
            else:  # files come in any order, so only a result that nobody could accept is let go
                is_preliminary = held_for == HeldFor.PRELIMINARY
                takes_it_back = withdraws and is_preliminary and entries.file_hash[old] != incoming.origin.digest
            if takes_it_back:
                yield new, result


def _overtake_held_rows(
    incoming: Incoming, lab: Records, codes: HeldCodes, stage: Objects, levels: Levels
) -> tuple[Mask, Mask]:
    """Give the held entries that go, and the incoming ones that take back a critical result, which must stay."""
    overtaken, is_against_an_alarm = np.zeros(len(lab.entries), dtype=bool), np.zeros(len(incoming), dtype=bool)
    for new, result in _held_and_taken_back(incoming, lab, codes, stage):
        if lab.results.value[result] >= min(levels.get(lab.results.marker[result], [math.inf])):
            is_against_an_alarm[new] = True
        else:
            overtaken[lab.results.entry[result]] = True
    return overtaken, is_against_an_alarm


def settle_stages(incoming: Incoming, lab: Records, comments: Objects, codes: HeldCodes, levels: Levels) -> Sequels:
    """Hold each result that is not final, and leave out one that a final or a corrected result has overtaken."""
    sequels = Sequels(np.zeros(len(lab.entries), dtype=bool), np.zeros(len(incoming), dtype=bool))
    if not (aside := next((each for each in incoming.asides if each.kind == STAGE), None)):
        return sequels
    stage, entries, results = objects(aside.texts)[aside.codes], incoming.entries, incoming.read.results
    stage[~known(incoming.tested) & ~incoming.holds.held] = ""
    is_unfinished = np.isin(stage, list(_CAUSES))
    value, alarm = np.full((2, len(incoming)), np.nan)
    value[results.entry] = results.value
    is_last_word = np.isin(stage, (Stage.FINAL, Stage.CORRECTED)) & known(entries.patient_id) & known(entries.day)
    is_final, gives_none = is_last_word & known(value), is_last_word & ~known(value) & incoming.is_offered
    is_the_links = incoming.origin.name == THE_LINK
    if not (is_the_links or (is_unfinished | gives_none | np.isin(stage, (Stage.CORRECTED, Stage.WITHDRAWN))).any()):
        return sequels
    for result, each in incoming.alarms.items():
        alarm[results.entry[result]] = each.value
    measurement, place = _measurements(incoming), np.arange(len(incoming))
    final = last_row(measurement, is_final)
    stored, in_the_lab = _final_in_the_lab(incoming, lab, is_unfinished | is_the_links), np.full(len(incoming), np.nan)
    in_the_lab[stored >= 0] = lab.results.value[stored[stored >= 0]]
    standing = np.where(final >= 0, value[final], in_the_lab)
    overtaken, is_against_an_alarm = _overtake_held_rows(incoming, lab, codes, stage, levels)

    # One that may be critical is overtaken only by a final result that follows it, or that is as high.
    is_stale = known(standing) & ~(alarm > standing) & (stage != Stage.REOPENED)
    if not (is_the_links or incoming.options.is_history):
        # Files come in any order, so nothing shows that the lab's final result is its sender's last word.
        may_be_later = is_stale & is_unfinished & (final < 0) & _says_otherwise(incoming, value, stored, lab, comments)
        incoming.holds.where(may_be_later, incoming.result_places, _MAY_BE_REOPENED)
        stage[may_be_later] = Stage.REOPENED
        is_stale &= ~may_be_later
    is_followed = (final > place) & ~_calmed_by_another(incoming, final, standing, alarm, levels)
    is_overtaken = is_unfinished & (is_followed | is_stale)
    is_corrected = is_final & (last_row(measurement, is_final & (stage == Stage.CORRECTED)) > place)
    is_overtaken |= is_corrected & ~(alarm > standing) & (value != standing)
    is_pending = (stage == Stage.PENDING) & ~known(alarm) & ~is_overtaken
    withdraws = stage == Stage.WITHDRAWN
    is_withdrawn = withdraws | (last_row(measurement, withdraws) > place)
    is_overtaken |= is_withdrawn & ~known(alarm) & ~is_against_an_alarm
    incoming.skipped |= is_overtaken
    incoming.is_note |= is_pending
    incoming.withdrawals[:] = [each for each in incoming.withdrawals if not is_overtaken[each.entry]]
    incoming.withdrawals += [Withdrawal(at, incoming.tested[at], np.nan, WITHDRAWN) for at in place[withdraws].tolist()]
    incoming.holds.where(is_withdrawn, incoming.result_places, WITHDRAWN, HeldFor.WITHDRAWAL)
    is_preliminary = stage == Stage.PRELIMINARY
    incoming.holds.where(is_preliminary, incoming.result_places, _CAUSES[Stage.PRELIMINARY], HeldFor.PRELIMINARY)
    incoming.holds.where(is_unfinished, incoming.result_places, lambda entry: _CAUSES[stage[entry]])
    incoming.holds.where(is_against_an_alarm & (value == in_the_lab), incoming.result_places, _CORRECTED_BACK)
    _hold_those_taken_back(incoming, measurement, is_final, gives_none & ~incoming.holds.held)
    for chosen, what in (
        (is_overtaken, "withdrawn, or overtaken by a final or corrected one"),
        (is_pending, "still to come"),
    ):
        if count := int(chosen.sum()):
            incoming.notices.append(f"Left out: {counted(count, 'result')} {what}.")
    differs = known(value) & ~known(in_the_lab) | (is_final & (value != in_the_lab))
    return Sequels(overtaken, is_the_links & (differs | withdraws | is_against_an_alarm))
