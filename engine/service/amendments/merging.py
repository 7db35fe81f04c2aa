"""Merge two IDs that are one woman, and part them again. Both are amendments."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, listed, long_date, quoted
from engine.domain.details import Statement, other_cancers
from engine.domain.facts import CASE
from engine.domain.records import EventKind
from engine.domain.unsampled import facts_by_woman
from engine.domain.visits import Visits
from engine.importing.checks.consistency import AGE_TOLERANCE
from engine.pathway.calls import Need
from engine.service.amendments.corrections import results_in_use, two_women
from engine.service.amendments.editor import Editor, birth_of, id_of, is_dated
from engine.store import amendments, details, register, reports, undoing
from engine.store.worklist import read_worklist


def _check_one_woman(dropped: Visits, kept: Visits) -> None:
    pair = (dropped, kept)
    facts = [facts_by_woman(woman.records.entries)[1] for woman in pair]
    if any(woman.rows.waiting.any() for woman in pair):
        raise RefusalError("A row is held back under one of these IDs.", "Correct or dismiss it first.")
    if len({is_dated(woman) for woman in pair if len(woman)}) > 1:
        raise RefusalError("One ID has dated results and the other only ages, so they cannot be put in order.")
    births = list(map(birth_of, pair))
    both_stated = all(known(hers.birth_day)[0] for hers in facts)
    if abs(births[0] - births[1]) > (0.5 if both_stated else AGE_TOLERANCE * DAYS_A_YEAR):
        what = f"dates of birth: {listed([long_date(round(day)) for day in births])}" if both_stated else "ages"
        raise RefusalError(
            f"The two IDs have different {what}.",
            "If they are one woman, correct the wrong date of birth first.",
        )
    groups = {
        hers.risk_group[0]
        for woman, hers in zip(pair, facts, strict=True)
        if known(woman.records.entries.risk_group).any()
    }
    if len(groups) > 1:
        raise RefusalError(
            f"The two IDs have different risk groups: {listed(sorted(groups))}.", "Import the right one first."
        )
    for one_id, other_id in (pair, pair[::-1]):
        deaths = (e for e in one_id.records.context.events.get(id_of(one_id), ()) if e.kind == EventKind.DEATH)
        if death := next((each for each in deaths if (other_id.rows.day > each.day).any()), None):
            raise RefusalError(
                f"{quoted(id_of(one_id))} died on {long_date(death.day)}, and {quoted(id_of(other_id))} gave a sample "
                "after that.",
                "If they are one woman, retract the death or correct the sample's date first.",
            )
    for time, one, other in zip(*np.intersect1d(dropped.rows.time, kept.rows.time, return_indices=True), strict=True):
        ours, theirs = results_in_use(dropped, one), results_in_use(kept, other)
        if clash := [marker for marker in ours if theirs.get(marker, ours[marker]) != ours[marker]]:
            when = long_date(time) if known(kept.rows.day).any() else f"age {time:g}"
            raise RefusalError(f"The two IDs have different {listed(clash)} for {when}.", "Void the wrong one first.")


def _keep_her_recalled(editor: Editor, kept_id: str) -> None:
    """An open call outlasts the other ID's stop, but a repeat test would not, and nobody has weighed that."""
    before, now = editor.listed_before, read_worklist(editor.connection, [kept_id]).need[0]
    her, was = before.patient_id[before.need.argmax()], Need(before.need.max())
    if was > Need.ROUTINE and now == Need.STOPPED:
        raise RefusalError(
            f"{quoted(her)} is waiting for {was.word.lower()}, and the merge would take her off the lists.",
            "Record her scan, review or stop under that ID first, or retract what the other ID has.",
        )


def _other_cancers(editor: Editor, patient_id: str) -> list[Statement]:
    her = register.find(editor.connection, [patient_id])
    return other_cancers(details.read_statements(editor.connection, her).get(patient_id, ()))


def merge_ids(dropped_id: str, kept_id: str, editor: Editor) -> None:
    """Make one woman of two IDs. She keeps the open calls of both, and later files may use either ID."""
    dropped, kept = two_women(editor, dropped_id, kept_id)
    _check_one_woman(dropped, kept)
    editor.check = partial(_keep_her_recalled, editor, kept_id)
    told = f"The ID {dropped_id} was merged into {kept_id}, as they are one woman"
    editor.begin(told, [dropped_id, kept_id])
    change, connection = editor.change, editor.connection
    reports.mark_wrong(change, reports.reports_of(connection, register.find(connection, [dropped_id])))
    cancers = [*_other_cancers(editor, dropped_id), *_other_cancers(editor, kept_id)]
    register.merge(change, editor.key_of(dropped_id), editor.key_of(kept_id))
    # Whoever typed one ID's list of cancers had not seen the other's, so it must not replace that.
    standing = _other_cancers(editor, kept_id)
    hidden = [replace(each, by_hand=False) for each in cancers if each not in standing]
    details.add_statements(change, [(editor.key_of(kept_id), each) for each in hidden])
    # Whichever ID spoke last, a cancer must not turn back into a control.
    if [facts_by_woman(woman.records.entries)[1].outcome[0] for woman in (dropped, kept)].count(CASE) == 1:
        amendments.state_facts(change, editor.key_of(kept_id), kept_id, outcome=CASE)
    for her in (dropped_id, kept_id):
        editor.note(her, "merge", dropped_id, kept_id, f"{told}.")


def undo_merge(dropped_id: str, editor: Editor) -> None:
    """Part an ID from the one that it was merged into. Each takes the rows that came under it, with their calls."""
    women = register.find(editor.connection, [dropped_id])
    merge = next((merge for merge in women.merges if women.own_id[merge.dropped] == dropped_id), None)
    if merge is None and dropped_id in women.former_ids:
        raise RefusalError(
            f"{quoted(dropped_id)} was changed, or merged by an earlier version of OvScreen, for good.",
            "Void the results that are not hers, and import them under a new ID.",
        )
    if merge is None:
        raise RefusalError(
            f"{quoted(dropped_id)} has not been merged into another ID.", "Give the ID that was dropped."
        )
    kept_id = women.own_id[merge.kept]
    told = f"The merge of {dropped_id} into {kept_id} was undone, as they are two women"
    # Reversing it brings back the risks of all whom it rescored, so any who has left them since is rescored too.
    rescored = undoing.women_of_merge(editor.connection, merge.key)
    parted = {rescored.current_id[key] for key in rescored.keys if key not in women.keys}
    editor.begin(told, [dropped_id, kept_id, *sorted(parted)])
    undoing.reverse(editor.change, merge.key)
    issued = reports.reports_of(editor.connection, women)
    reports.mark_wrong(editor.change, (report for report in issued if report.key > merge.key))
    for her in (dropped_id, kept_id):
        editor.note(her, "merge", kept_id, her, "Her record had been merged with another woman's, and that was undone.")
