"""Signs that rows are not of the women or the visits that they claim."""

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, disagrees, first_row, group_by, known, last_row
from engine.core.formatting import DAYS_A_YEAR, quoted, spelling_key
from engine.importing.advice import ANY_COLUMN, map_option
from engine.importing.checks.consistency import Comparison
from engine.importing.incoming import HeldFor
from engine.importing.options import MappingError

VAGUE_IDS = ("id", "recordid")
RESENT_WITHIN_DAYS = 3


def _count(groups: Ints, among: Mask) -> int:
    return int(np.count_nonzero(np.bincount(groups[among])))


def _refuse_row_numbers(both: Comparison) -> None:
    """Taken as IDs, they would score every visit as a woman's first."""
    entries, label = both.records.entries, both.incoming.label("patient_id")
    if spelling_key(label) not in VAGUE_IDS or label in both.incoming.options.roles:
        return
    told = both.offered & known(entries.name) & known(entries.birth_day) & known(entries.day)
    if not told.any():
        return
    people = group_by(entries.name, entries.birth_day)
    visits = _count(group_by(people, entries.day), told)
    if _count(both.woman, told) == told.sum() and 2 < 2 * _count(people, told) <= visits:
        raise MappingError(
            f"{quoted(label)} seems to number the rows: it never repeats, though names with their birth dates do.",
            f"Name the patient ID with {map_option({'patient_id': ANY_COLUMN})}.",
        )


def _hold_shared_samples(both: Comparison) -> None:
    entries, results = both.records.entries, both.records.results
    told = (both.offered | both.in_lab) & known(entries.sample_id) & known(entries.day) & known(entries.patient_id)
    if not told.any():
        return
    sample = group_by(entries.sample_id)
    is_shared = disagrees(sample, entries.patient_id, told)
    if 2 * _count(sample, told & is_shared) >= max(_count(sample, told), 3):  # they only number each woman's samples
        return
    entry = results.entry
    copy = group_by(sample[entry], entries.day[entry], results.marker, results.value)
    measured = told[entry] & known(results.value) & ~results.replaced
    copied = disagrees(copy, entries.patient_id[entry], measured) & measured
    stored = first_row(copy, copied & both.in_lab[entry])
    owners = {entry[at]: entries.patient_id[entry[stored[at]]] for at in np.flatnonzero(copied & (stored >= 0))}

    disputed = [at for at, owner in owners.items() if owner != entries.patient_id[at]]
    both.hold(
        np.isin(np.arange(len(entries)), disputed),
        "sample_id",
        lambda at: (
            f"The lab has this sample ID under {quoted(owners[at])}, with the same date and result. "
            "If it was filed under the wrong woman, move it with Amend. Then dismiss this row."
        ),
        HeldFor.ANOTHERS_SAMPLE,
    )
    is_copy = np.isin(np.arange(len(entries)), entry[copied])
    both.hold(is_copy, "sample_id", "Another woman has this sample ID, with the same date and result.")


def _hold_resent_visits(both: Comparison) -> None:
    """One whose date or age was put right upstream would count twice, and so strengthen its own evidence."""
    entries, results, entry = both.records.entries, both.records.results, both.records.results.entry
    if not both.in_lab.any():
        return
    measured = known(results.value) & ~known(results.qualifier)
    same = group_by(both.woman[entry], results.marker, results.value)
    stored = entry[found := last_row(same, measured & both.in_lab[entry] & ~results.replaced)]
    time, visit = entries.time, group_by(both.woman, entries.time)
    days = np.abs(time[entry] - time[stored]) * np.where(known(entries.day[entry]), 1, DAYS_A_YEAR)
    is_new, is_listed = ~any_in_group(visit, both.in_lab), any_in_group(visit, both.offered)
    sample, other = entries.sample_id[entry], entries.sample_id[stored]
    is_own_sample = known(sample) & known(other) & (sample != other)
    echoes = measured & (found >= 0) & (days <= RESENT_WITHIN_DAYS) & ~is_listed[stored] & ~is_own_sample
    first = first_row(entry, echoes)
    resent = (first >= 0) & ~any_in_group(entry, measured & ~echoes)
    source = dict(zip(entry[resent].tolist(), stored[first[resent]].tolist(), strict=True))
    both.hold(
        np.isin(np.arange(len(entries)), list(source)) & is_new,
        "sample_date" if both.incoming.origin.has("sample_date") else "age",
        lambda e: (
            f"The lab has the same results within {RESENT_WITHIN_DAYS} days, from {both.where(source[e])}. "
            "If it is one sample, dismiss this row, and amend the lab's date if that is wrong."
        ),
    )


def check_mix_ups(both: Comparison) -> None:
    _refuse_row_numbers(both)
    _hold_shared_samples(both)
    _hold_resent_visits(both)
