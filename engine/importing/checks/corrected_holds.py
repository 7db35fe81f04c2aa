"""Which of a lab's held rows a new file puts right. In doubt a row stays held, so that nothing is lost."""

from collections import defaultdict

import numpy as np

from engine.core.columns import Mask, is_among, known, map_distinct
from engine.domain.records import are_one_sample, are_two_samples, id_key
from engine.importing.checks.alarms import Levels
from engine.importing.checks.consistency import Comparison
from engine.importing.checks.matching import NO_ID
from engine.importing.checks.reruns import Novelty
from engine.importing.readers.messages import number_in

TIME_ROLES = ("sample_date", "age")
DETAILS = {
    "risk_group": "risk_group",
    "menopause": "menopause",
    "outcome": "outcome",
    "date_of_birth": "birth_day",
    "diagnosis_date": "diagnosis_day",
    "diagnosis_age": "diagnosis_age",
    "followed_to": "followed_to_day",
    "followed_to_age": "followed_to_age",
}


def _key_of_real_id(patient_id: str) -> str:
    return "" if patient_id.startswith(NO_ID) else id_key(patient_id)


def _calms(was: dict[str, float], now: dict[str, float], levels: Levels) -> bool:
    """Say whether a result that may be critical would give way to one that is not."""
    return any(
        was.get(marker, np.nan) >= level > now.get(marker, np.nan) for marker in levels for level in levels[marker]
    )


def settled_by(both: Comparison, novelty: Novelty, levels: Levels) -> Mask:
    """Those read again from the same row of the same file, and those that a new row repeats with the fault mended."""
    entries, results, start = both.records.entries, both.records.results, both.first_incoming
    waiting = np.flatnonzero(entries.held[:start])
    settled = np.zeros(start, dtype=bool)
    if not len(waiting):
        return settled
    time, woman = entries.time, map_distinct(entries.patient_id, _key_of_real_id)
    incoming = start + np.flatnonzero(~both.incoming.is_note)
    read_again = set(zip(entries.sheet[incoming], entries.row[incoming].tolist(), strict=True))

    # The lab's own rows, read again, are no second opinion on another that it holds back.
    is_news = (novelty.adds | novelty.annotates) & (not both.incoming.options.restates_the_lab)
    nearby = is_news & (is_among(woman, woman[waiting]) | np.isin(time, time[waiting]))
    new_rows: dict[object, list[int]] = defaultdict(list)
    for entry in np.flatnonzero(nearby).tolist():
        new_rows[woman[entry]].append(entry)
        new_rows[time[entry]].append(entry)
    values: dict[int, dict[str, float]] = defaultdict(dict)
    for index in np.flatnonzero((nearby | entries.held)[results.entry]).tolist():
        values[results.entry[index]][results.marker[index]] = results.value[index]

    def mends(new: int, old: int) -> bool:
        role = entries.held_role[old]
        if role in DETAILS and not known(getattr(entries, DETAILS[role])[[new]])[0]:
            return False
        if not entries.is_visit[old]:
            if role in DETAILS and entries.is_visit[new] and number_in(entries.sheet[old]):
                detail = getattr(entries, DETAILS[role])  # a result may still have what a message has since corrected
                return bool(woman[old] and detail[new] == detail[old])
            return bool(woman[old]) and (role in DETAILS or not entries.is_visit[new])
        if role != "sample_id" and are_two_samples(entries.sample_id[old], entries.sample_id[new]):
            return False
        was, now = values[old], values[new]
        # Only a sender's messages say which of two results is its last word. Between tables, a person must.
        is_sequel = both.incoming.is_of_messages and number_in(entries.sheet[old])
        if _calms(was, now, levels) and not (is_sequel and are_one_sample(*entries.sample_id[[old, new]])):
            return False
        if role == "result":
            return time[new] == time[old] and all(not np.isnan(now.get(marker, np.nan)) for marker in was)
        if any(now.get(marker) != value for marker, value in was.items() if not np.isnan(value)):
            return False
        if not woman[old] and known(entries.birth_day[[old]])[0]:
            return bool(was) and entries.birth_day[new] == entries.birth_day[old]
        # With no ID or no time to go by, equal results could be chance.
        if not woman[old] or role in TIME_ROLES:
            in_place = entries.row[new] == entries.row[old]
            return bool(was) and (in_place or (bool(woman[old]) and entries.file_name[new] == entries.file_name[old]))
        return bool(time[new] == time[old])

    for old in waiting.tolist():
        same_file = entries.file_hash[old] == both.incoming.origin.digest
        settled[old] = (same_file and (entries.sheet[old], entries.row[old]) in read_again) or any(
            mends(new, old) for new in new_rows[woman[old] or time[old]]
        )
    return settled
