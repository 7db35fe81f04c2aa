"""Corrections to results, samples and dates. Each is an amendment, and is given its `Editor` last, by `amend`."""

import math
from collections.abc import Sequence

import numpy as np

from engine.core.columns import Ints, known
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, listed, long_date, quoted, today
from engine.domain.unsampled import facts_by_woman
from engine.domain.visits import Visits
from engine.importing.cell_parsers.numbers import OLDEST_AGE, decimal_evidence, read_result
from engine.reports.amended import MOVED, VOIDED
from engine.service.amendments.editor import Editor, birth_of, id_of, is_dated
from engine.store import amendments

_NO_VALUE = {"value": None, "qualifier": "", "flag": ""}
# What a row says of the woman, which must not travel with her sample.
_PERSONAL: dict[str, object] = {
    **dict.fromkeys(("name", "risk_group", "menopause", "outcome", "histology", "sample_id", "site", "visit_type"), ""),
    **dict.fromkeys(("birth_day", "age", "diagnosis_day", "diagnosis_age", "followed_to_day", "followed_to_age")),
}


def _current_results(woman: Visits, time: float, marker: str) -> Ints:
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
        if len(_current_results(woman, time, marker))
    }


def results_in_use(woman: Visits, visit: int) -> dict[str, str]:
    """Give a sample's results as reported, by marker, without any that were voided or moved."""
    return {marker: text for marker, text in _results_at(woman, visit).items() if text not in (VOIDED, MOVED)}


def _replace(editor: Editor, woman: Visits, visit: int, marker: str, told: str, **new: object) -> None:
    results, her = woman.results[marker], woman.rows.patient_id[0]
    for key in _current_results(woman, woman.rows.time[visit], marker).tolist():
        amendments.retire_result(editor.change, key)
    amendments.copy_result(editor.change, int(results.key[visit]), **new)
    editor.note(her, marker, results.reported[visit], new["reported"], told)


def correct_result(patient_id: str, time: float, marker: str, text: str, editor: Editor) -> None:
    """Replace one result of a sample, keeping the old one on record."""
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
    """Void a sample's results: all, if no `markers` are named. The visit stays, so she is asked for another test."""
    woman = editor.woman(patient_id)
    visit, markers = editor.sample(woman, time), list(map(woman.catalogue.spelt, markers))
    chosen = {marker: text for marker, text in results_in_use(woman, visit).items() if marker in markers or not markers}
    if not chosen or (absent := [marker for marker in markers if marker not in chosen]):
        raise RefusalError(f"That sample has no {listed(absent) if chosen else 'such result'} to void.")
    told = f"{_as_text(chosen)} of {editor.when(woman, visit)} {'was' if len(chosen) == 1 else 'were'} voided"
    editor.begin(told, [patient_id])
    for marker in chosen:
        _replace(editor, woman, visit, marker, f"{told}.", reported=VOIDED, **_NO_VALUE)


def _as_text(results: dict[str, str]) -> str:
    return listed([f"{marker} {text}" for marker, text in results.items()], len(results))


def _check_sample_day(woman: Visits, day: float) -> None:
    if not is_dated(woman):
        raise RefusalError(f"The results of {quoted(id_of(woman))} have ages and no dates.")
    if not 0 <= (day - birth_of(woman)) / DAYS_A_YEAR <= OLDEST_AGE or day > today():
        raise RefusalError(f"{quoted(id_of(woman))} cannot have given a sample on {long_date(day)}.")


def _take_away(editor: Editor, woman: Visits, visit: int, markers: Sequence[str], told: str) -> None:
    for marker in markers:
        _replace(editor, woman, visit, marker, told, reported=MOVED, **_NO_VALUE)


def _give(editor: Editor, giver: Visits, visit: int, taker: Visits, time: float, told: str) -> None:
    """Each result keeps its file, row, platform and lot."""
    her, copies = id_of(taker), {}
    when = {"day": time} if is_dated(taker) else {"day": None, "age": time}
    for marker, text in results_in_use(giver, visit).items():
        results, assays = giver.results[marker], giver.assays[marker]
        source = int(giver.records.entries.key[results.entry[visit]])
        if source not in copies:
            own = _PERSONAL | when | {"platform": assays.platform[visit], "lot": assays.lot[visit]}
            copies[source] = amendments.copy_entry(
                editor.change, source, woman_id=editor.key_of(her), filed_under=her, **own
            )
        amendments.copy_result(editor.change, int(results.key[visit]), entry_id=copies[source])
        editor.note(her, marker, "", text, told)


def two_women(editor: Editor, patient_id: str, other_id: str) -> tuple[Visits, Visits]:
    if patient_id == other_id:
        raise RefusalError("That is her own ID.", "Enter the other one.")
    return editor.woman(patient_id), editor.woman(other_id)


def move_sample(patient_id: str, time: float, other_id: str, editor: Editor) -> None:
    """File a sample under the woman whose it really is."""
    woman, other = two_women(editor, patient_id, other_id)
    visit = editor.sample(woman, time)
    moving, when = results_in_use(woman, visit), editor.when(woman, visit)
    if not moving:
        raise RefusalError("That sample has no results to move.")
    if math.isnan(woman.rows.day[visit]):
        raise RefusalError("That sample has no date.", "Void it, and import it under her ID with her own age.")
    _check_sample_day(other, time)
    for hers in np.flatnonzero((other.rows.time == time) & other.rows.accepted).tolist():
        if clash := [m for m in moving if m in results_in_use(other, hers) and known(other.results[m].value)[hers]]:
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
    """Exchange the results of two samples. Each woman keeps the date of her own."""
    pair = [
        (woman, editor.sample(woman, at))
        for woman, at in zip(two_women(editor, patient_id, other_id), (time, other_time), strict=True)
    ]
    if not all(results_in_use(*sample) for sample in pair):
        raise RefusalError("One of the samples has no results.", "Move the other instead.")
    named = [
        f"{woman.rows.patient_id[0]} of {editor.when(woman, visit)} ({_as_text(results_in_use(woman, visit))})"
        for woman, visit in pair
    ]
    editor.begin(f"Swapped the samples of {named[0]} and {named[1]}", [patient_id, other_id])
    for (woman, visit), theirs in (pair, pair[::-1]):
        was, now = results_in_use(woman, visit), results_in_use(*theirs)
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
    editor.begin(told, [patient_id])
    entries = woman.records.entries
    entries = entries.take((entries.day == time) & ~entries.held)
    for key, origin in zip(entries.key.tolist(), entries.origin.tolist(), strict=True):
        amendments.reissue_entry(editor.change, key, origin, day=day)
    for her in set(entries.filed_under):  # so that it still stands if a merge is undone
        editor.note(her, "day", time, day, f"{told}.")


def correct_birth_date(patient_id: str, day: float, editor: Editor) -> None:
    woman = editor.woman(patient_id)
    was = float(facts_by_woman(woman.records.entries)[1].birth_day[0])
    ages = ((woman.rows.day[woman.rows.accepted] if len(woman) else np.array([today()])) - day) / DAYS_A_YEAR
    if not known(ages).any():
        raise RefusalError("She has no dated results, so a date of birth would not be used.")
    if day == was or not np.all((ages >= 0) & (ages <= OLDEST_AGE)):
        fault = "her date of birth already" if day == was else "not a date of birth that fits her samples"
        raise RefusalError(f"{long_date(day)} is {fault}.")
    told = f"Her date of birth was corrected from {long_date(was) or 'none'} to {long_date(day)}"
    editor.begin(told, [patient_id])
    amendments.state_facts(editor.change, editor.key_of(patient_id), patient_id, birth_day=day)
    editor.note(patient_id, "birth_day", was, day, f"{told}.")
