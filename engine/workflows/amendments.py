"""The amendments that can be made to a woman's records. Each is given its `Editor` last, by `amend`."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.columns import Ints, known
from engine.errors import RefusalError
from engine.formatting import DAYS_A_YEAR, listed, long_date, quoted, today
from engine.importing.consistency import AGE_TOLERANCE
from engine.importing.numbers import OLDEST_AGE, decimal_evidence, read_result
from engine.store import amendments, events
from engine.store.risks import read_risks
from engine.store.worklist import read_worklist
from engine.triage.pathway import Need
from engine.triage.protocol import Category
from engine.visits import Visits
from engine.workflows.amending import Editor

VOIDED, MOVED = "voided", "moved"
_NO_VALUE = {"value": None, "qualifier": "", "flag": ""}
# What a row says of the woman, which must not travel with her sample.
_PERSONAL: dict[str, object] = {
    **dict.fromkeys(("name", "risk_group", "menopause", "outcome", "sample_id", "site"), ""),
    **dict.fromkeys(("birth_day", "age", "diagnosis_day", "diagnosis_age")),
}


def _standing(woman: Visits, time: float, marker: str) -> Ints:
    """The keys of every accepted result for that marker and sample; a re-run may have left more than one."""
    entries, results = woman.records.entries, woman.records.results
    hers = (entries.time == time) & ~entries.held
    return np.asarray(results.key[hers[results.entry] & (results.marker == marker) & ~results.replaced])


def _results_at(woman: Visits, visit: int) -> dict[str, str]:
    """As reported, by marker."""
    time = woman.rows.time[visit]
    return {
        marker: results.reported[visit]
        for marker, results in woman.results.items()
        if len(_standing(woman, time, marker))
    }


def _movable(woman: Visits, visit: int) -> dict[str, str]:
    return {marker: text for marker, text in _results_at(woman, visit).items() if text not in (VOIDED, MOVED)}


def _replace(editor: Editor, woman: Visits, visit: int, marker: str, told: str, **new: object) -> None:
    results, her = woman.results[marker], woman.rows.patient_id[0]
    for key in _standing(woman, woman.rows.time[visit], marker).tolist():
        amendments.retire_result(editor.connection, key, editor.change)
    amendments.copy_result(editor.connection, int(results.key[visit]), editor.change, **new)
    amendments.note(editor.connection, editor.change, her, marker, results.reported[visit], new["reported"], told)


def correct_result(patient_id: str, time: float, marker: str, text: str, editor: Editor) -> None:
    woman = editor.woman(patient_id)
    visit, marker = editor.sample(woman, time), woman.catalogue.spelt(marker)
    if (was := _results_at(woman, visit).get(marker)) is None:
        raise RefusalError(
            f"That sample has no {marker} to correct.",
            f"It has {listed(list(_results_at(woman, visit))) or 'no results'}.",
        )
    reading, about = read_result(text.strip(), "."), woman.catalogue[marker]
    if math.isnan(reading.value) or ("," in text and decimal_evidence([text.strip()])[1]):
        raise RefusalError(f"{quoted(text)} is not a clear number.", "Write it as 12.5, <2 or >5000.")
    if about.factor_from(reading.unit) != 1 or (reading.value <= 0 and not about.log_scale):
        raise RefusalError(f"{marker} must be above zero, and in {about.unit or 'its usual unit'}.")
    if reading.reported == was:
        raise RefusalError(f"{marker} is {was} already.")
    told = f"{marker} of {editor.when(woman, visit)} was corrected from {was} to {reading.reported}"
    editor.begin(told, [patient_id])
    new = {name: getattr(reading, name) for name in ("value", "qualifier", "flag", "reported")}
    _replace(editor, woman, visit, marker, f"{told}.", **new)


def void_results(patient_id: str, time: float, markers: Sequence[str], editor: Editor) -> None:
    """All of the sample's, if no `markers` are named. The visit stays, so that she is called for another test."""
    woman = editor.woman(patient_id)
    visit, markers = editor.sample(woman, time), list(map(woman.catalogue.spelt, markers))
    chosen = {marker: text for marker, text in _movable(woman, visit).items() if marker in markers or not markers}
    if not chosen or (absent := [marker for marker in markers if marker not in chosen]):
        raise RefusalError(f"That sample has no {listed(absent) if chosen else 'such result'} to void.")
    told = f"{_as_text(chosen)} of {editor.when(woman, visit)} {'was' if len(chosen) == 1 else 'were'} voided"
    editor.begin(told, [patient_id])
    for marker in chosen:
        _replace(editor, woman, visit, marker, f"{told}.", reported=VOIDED, **_NO_VALUE)


def _as_text(results: dict[str, str]) -> str:
    return listed([f"{marker} {text}" for marker, text in results.items()], len(results))


def _check_sample_day(woman: Visits, day: float) -> None:
    rows = woman.rows
    if not known(rows.day).any():
        raise RefusalError(f"The results of {quoted(rows.patient_id[0])} have ages and no dates.")
    age = np.nanmax(rows.age + (day - rows.day) / DAYS_A_YEAR, initial=-1)
    if not 0 <= age <= OLDEST_AGE or day > today():
        raise RefusalError(f"{quoted(rows.patient_id[0])} cannot have given a sample on {long_date(day)}.")


def _take_away(editor: Editor, woman: Visits, visit: int, markers: Sequence[str], told: str) -> None:
    for marker in markers:
        _replace(editor, woman, visit, marker, told, reported=MOVED, **_NO_VALUE)


def _give(editor: Editor, giver: Visits, visit: int, taker: Visits, time: float, told: str) -> None:
    """Each result keeps its file, row, platform and lot."""
    connection, her, copies = editor.connection, taker.rows.patient_id[0], {}
    when = {"day": time} if known(taker.rows.day).any() else {"day": None, "age": time}
    for marker, text in _movable(giver, visit).items():
        results, assays = giver.results[marker], giver.assays[marker]
        source = int(giver.records.entries.key[results.entry[visit]])
        if source not in copies:
            own = _PERSONAL | when | {"platform": assays.platform[visit], "lot": assays.lot[visit]}
            copies[source] = amendments.copy_entry(connection, source, editor.change, patient_id=her, **own)
        amendments.copy_result(connection, int(results.key[visit]), editor.change, entry_id=copies[source])
        amendments.note(connection, editor.change, her, marker, "", text, told)


def _two_women(editor: Editor, patient_id: str, other_id: str) -> tuple[Visits, Visits]:
    if patient_id == other_id:
        raise RefusalError("That is her own ID.", "Enter the other one.")
    return editor.woman(patient_id), editor.woman(other_id)


def move_sample(patient_id: str, time: float, other_id: str, editor: Editor) -> None:
    woman, other = _two_women(editor, patient_id, other_id)
    visit = editor.sample(woman, time)
    moving, when = _movable(woman, visit), editor.when(woman, visit)
    if not moving:
        raise RefusalError("That sample has no results to move.")
    if math.isnan(woman.rows.day[visit]):
        raise RefusalError("That sample has no date.", "Void it, and import it under her ID with her own age.")
    _check_sample_day(other, time)
    for hers in np.flatnonzero((other.rows.time == time) & other.rows.accepted).tolist():
        if clash := [m for m in moving if m in _movable(other, hers) and known(other.results[m].value)[hers]]:
            raise RefusalError(
                f"{quoted(other_id)} already has {listed(clash)} for {when}.",
                "Swap the two samples, or void hers first.",
            )
    editor.begin(f"{_as_text(moving)} of {when} moved from {patient_id} to {other_id}", [patient_id, other_id])
    _take_away(editor, woman, visit, list(moving), f"The sample of {when} ({_as_text(moving)}) was another woman's.")
    _give(
        editor,
        woman,
        visit,
        other,
        time,
        f"Her sample of {when} ({_as_text(moving)}) had been stored under another ID.",
    )


def swap_samples(patient_id: str, time: float, other_id: str, other_time: float, editor: Editor) -> None:
    """Each woman keeps the date of her own sample."""
    pair = [
        (woman, editor.sample(woman, at))
        for woman, at in zip(_two_women(editor, patient_id, other_id), (time, other_time), strict=True)
    ]
    if not all(_movable(*sample) for sample in pair):
        raise RefusalError("One of the samples has no results.", "Move the other instead.")
    named = [
        f"{woman.rows.patient_id[0]} of {editor.when(woman, visit)} ({_as_text(_movable(woman, visit))})"
        for woman, visit in pair
    ]
    editor.begin(f"Swapped the samples of {named[0]} and {named[1]}", [patient_id, other_id])
    for (woman, visit), theirs in (pair, pair[::-1]):
        was, now = _movable(woman, visit), _movable(*theirs)
        told = (
            f"Her sample of {editor.when(woman, visit)} had been swapped with another woman's: it is "
            f"{_as_text(now)}, not {_as_text(was)}."
        )
        _take_away(editor, woman, visit, list(was), told)
        _give(editor, *theirs, woman, float(woman.rows.time[visit]), told)


def correct_sample_date(patient_id: str, time: float, day: float, editor: Editor) -> None:
    woman = editor.woman(patient_id)
    editor.sample(woman, time)
    _check_sample_day(woman, day)
    if day in woman.rows.time:
        raise RefusalError(f"She already has a sample of {long_date(day)}.", "If the two are one, void one of them.")
    told = f"The date of her sample was corrected from {long_date(time)} to {long_date(day)}"
    change, entries = editor.begin(told, [patient_id]), woman.records.entries
    for key in entries.key[(entries.day == time) & ~entries.held].tolist():
        amendments.reissue_entry(editor.connection, key, change, day=day)
    amendments.note(editor.connection, change, patient_id, "day", time, day, f"{told}.")


def correct_birth_date(patient_id: str, day: float, editor: Editor) -> None:
    rows = editor.woman(patient_id).rows
    was, ages = float(rows.birth_day[0]), (rows.day[rows.accepted] - day) / DAYS_A_YEAR
    if not known(ages).any():
        raise RefusalError("She has no dated results, so a date of birth would not be used.")
    if day == was or not np.all((ages >= 0) & (ages <= OLDEST_AGE)):
        fault = "her date of birth already" if day == was else "not a date of birth that fits her samples"
        raise RefusalError(f"{long_date(day)} is {fault}.")
    told = f"Her date of birth was corrected from {long_date(was) or 'none'} to {long_date(day)}"
    change = editor.begin(told, [patient_id])
    amendments.add_details(editor.connection, change, patient_id, birth_day=day)
    amendments.note(editor.connection, change, patient_id, "birth_day", was, day, f"{told}.")


def _check_one_woman(dropped: Visits, kept: Visits) -> None:
    pair = (dropped, kept)
    if any(woman.rows.waiting.any() for woman in pair):
        raise RefusalError("A row is held back under one of these IDs.", "Correct or dismiss it first.")
    if len({bool(known(woman.rows.day).any()) for woman in pair}) > 1:
        raise RefusalError("One ID has dated results and the other only ages, so they cannot be put in order.")
    births = [float(np.fmax.reduce(w.rows.day - w.rows.age * DAYS_A_YEAR)) for w in pair]
    both_stated = all(known(woman.rows.birth_day).all() for woman in pair)
    if abs(births[0] - births[1]) > (0.5 if both_stated else AGE_TOLERANCE * DAYS_A_YEAR):
        what = f"dates of birth: {listed([long_date(round(day)) for day in births])}" if both_stated else "ages"
        raise RefusalError(
            f"The two IDs have different {what}.",
            "If they are one woman, correct the wrong date of birth first.",
        )
    groups = {woman.rows.risk_group[0] for woman in pair if known(woman.records.entries.risk_group).any()}
    if len(groups) > 1:
        raise RefusalError(
            f"The two IDs have different risk groups: {listed(sorted(groups))}.", "Import the right one first."
        )
    for time, one, other in zip(*np.intersect1d(dropped.rows.time, kept.rows.time, return_indices=True), strict=True):
        ours, theirs = _movable(dropped, one), _movable(kept, other)
        if clash := [marker for marker in ours if theirs.get(marker, ours[marker]) != ours[marker]]:
            when = long_date(time) if known(kept.rows.day).any() else f"age {time:g}"
            raise RefusalError(f"The two IDs have different {listed(clash)} for {when}.", "Void the wrong one first.")


def _keep_her_listed(editor: Editor, kept_id: str, flagged_id: str, was: Need) -> None:
    """What was recorded under one ID was not recorded with the other's flag in view."""
    now = Need(read_worklist(editor.connection, [kept_id]).need[0])
    worst = read_risks(editor.connection, [kept_id]).managed_as.max(initial=0)
    if (was >= Need.SCAN > now and worst >= Category.ELEVATED) or (was > Need.ROUTINE and now == Need.STOPPED):
        raise RefusalError(
            f"{quoted(flagged_id)} is waiting for {was.word.lower()}, and the merge would take her off the lists.",
            "Record her scan, review or stop under that ID first, or retract what the other ID has.",
        )


def merge_ids(dropped_id: str, kept_id: str, editor: Editor) -> None:
    """Later files may go on using either ID."""
    dropped, kept = _two_women(editor, dropped_id, kept_id)
    _check_one_woman(dropped, kept)
    pair = read_worklist(editor.connection, [dropped_id, kept_id])
    editor.check = partial(
        _keep_her_listed, editor, kept_id, pair.patient_id[pair.need.argmax()], Need(pair.need.max())
    )
    told = f"The ID {dropped_id} was merged into {kept_id}, as they are one woman"
    connection, change = editor.connection, editor.begin(told, [dropped_id, kept_id])
    entries, own = dropped.records.entries, kept.records.entries
    # Her latest entry speaks for her, and these become the latest: a cancer must not turn back into a control.
    outcomes = own.outcome[known(own.outcome)]
    unsaid = {"outcome": ""} if len(outcomes) and outcomes[-1] == "case" else {}
    for key in entries.key.tolist():
        amendments.reissue_entry(connection, key, change, patient_id=kept_id, **unsaid)
    for event in dropped.records.context.events.get(dropped_id, ()):
        events.retire_event(connection, dropped_id, event, change)
        events.add_event(connection, kept_id, event)
    amendments.note(connection, change, dropped_id, "patient_id", dropped_id, kept_id, f"{told}.")
    amendments.note(connection, change, kept_id, "merged", dropped_id, kept_id, f"{told}.")
