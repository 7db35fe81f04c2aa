"""Checks that need all of a woman's rows, from the file and from the lab: who she is, and when each visit was."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.columns import (
    Floats,
    Ints,
    Mask,
    any_in_group,
    disagrees,
    distinct,
    first_row,
    group_by,
    group_minimum,
    known,
    last_row,
    objects,
)
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, listed, long_date, quoted, today
from engine.domain.records import Entries, Particulars, Records, id_key
from engine.importing.cell_parsers.numbers import OLDEST_AGE
from engine.importing.incoming import (
    NOWHERE,
    HeldFor,
    Holds,
    Incoming,
)

MOST_VISITS = 1000
LONG_ID = 9
AGE_TOLERANCE = 1.5  # two ages in whole years can each be up to a year short


@dataclass(frozen=True)
class Comparison:
    """The lab's records for some women, followed by the incoming ones."""

    incoming: Incoming
    records: Records
    is_incoming: Mask
    in_lab: Mask  # accepted by an earlier import
    dismissed: Mask
    woman: Ints
    holds: Holds
    particulars: Particulars

    @classmethod
    def of(cls, incoming: Incoming, stored: Records, particulars: Particulars, dismissed: Mask) -> "Comparison":
        records = stored.followed_by(incoming.records)
        before = len(stored.entries)
        holds = Holds(len(records.entries))
        holds.cause[before:], holds.place[before:] = incoming.holds.cause, incoming.holds.place
        holds.code[before:] = incoming.holds.code
        earlier = np.zeros(before, dtype=bool)
        is_incoming = np.concatenate([earlier, ~incoming.is_note & ~incoming.other_test])
        in_lab = ~records.entries.held & (np.arange(len(is_incoming)) < before)
        dismissed = np.concatenate([earlier, dismissed]) & is_incoming
        particulars = Particulars.join([particulars, incoming.particulars]) if before else incoming.particulars
        return cls(
            incoming, records, is_incoming, in_lab, dismissed, group_by(records.entries.patient_id), holds, particulars
        )

    @property
    def first_incoming(self) -> int:
        return len(self.is_incoming) - len(self.incoming)

    @property
    def offered(self) -> Mask:
        return self.is_incoming & ~self.dismissed

    @property
    def passing(self) -> Mask:
        return self.offered & ~self.holds.held

    def places(self, role: str) -> Ints:
        return np.concatenate([np.full(self.first_incoming, NOWHERE), self.incoming.origin.places(role)])

    def hold(self, mask: Mask, role: str, cause: str | Callable[[int], str], code: HeldFor = HeldFor.OTHER) -> None:
        if mask.any():
            self.holds.where(mask & self.offered, self.places(role), cause, code)

    def remark(self, entry: int, text: str) -> None:
        """Add a line for the signer of an incoming entry."""
        remarks, own = self.incoming.particulars.remarks, entry - self.first_incoming
        remarks[own] += f"{text}\n"
        self.particulars.remarks[entry] = remarks[own]

    def where(self, entry: int) -> str:
        entries = self.records.entries
        if entry < self.first_incoming:
            return f"row {entries.row[entry]} of {entries.file_name[entry]}"
        return self.incoming.origin.address(entry - self.first_incoming, NOWHERE).replace("Row", "row")


def check_identities(both: Comparison) -> None:
    entries, woman = both.records.entries, both.woman
    named = known(entries.patient_id)
    birth = entries.birth_day
    on_record = last_row(woman, both.in_lab & known(birth))
    both.hold(
        (on_record >= 0) & known(birth) & (birth != birth[on_record]),
        "date_of_birth",
        lambda e: (
            f"Her date of birth is {long_date(birth[e])} here, and {long_date(birth[on_record[e]])} in the lab. "
            "If the lab's is wrong, amend it."
        ),
    )
    for role, values, what, written in (
        ("date_of_birth", birth, "dates of birth", long_date),
        ("risk_group", entries.risk_group, "risk groups", str),
    ):
        stated = both.offered & named & known(values) & ((on_record < 0) | (role == "risk_group"))
        split = disagrees(woman, values, stated)
        seen = defaultdict(set)
        for entry in np.flatnonzero(split & stated):
            seen[woman[entry]].add(values[entry])
        causes = {
            her: f"This ID has different {what}: {listed(list(map(written, sorted(seen[her]))), 3)}." for her in seen
        }
        both.hold(split, role, lambda entry, causes=causes: causes[woman[entry]])  # type: ignore[misc]
    _check_lookalikes(both)


def _check_lookalikes(both: Comparison) -> None:
    """Excel drops leading zeros and people vary case. Either would split one woman's history in two."""
    entries = both.records.entries
    codes, ids = distinct(entries.patient_id)
    keys = group_by(objects(map(id_key, ids)))
    families = defaultdict(list)
    for code in np.flatnonzero(np.bincount(keys)[keys] > 1).tolist():
        families[keys[code]].append(code)
    if not (alike := list(families.values())):
        return
    rows = defaultdict(list)
    for entry in np.flatnonzero(np.isin(codes, list(itertools.chain(*alike))) & (both.offered | both.in_lab)).tolist():
        rows[codes[entry]].append(entry)

    lookalike, time, in_lab, offered = {}, entries.time, both.in_lab, both.offered
    for one, other in (pair for family in alike for pair in itertools.permutations(family[:8], 2)):
        mine, theirs = rows[one], rows[other]
        is_new = mine and theirs and ids[one] and ids[other] and not in_lab[mine].any()
        if is_new and _may_be_one_woman(entries, time, mine, theirs, bool(offered[theirs].any())):
            lookalike[one] = ids[other]
    both.hold(
        np.isin(codes, list(lookalike)),
        "patient_id",
        lambda e: (
            f"The ID {quoted(ids[codes[e]])} differs from {quoted(lookalike[codes[e]])} only in zeros, case or "
            "punctuation. If she is one woman, write it one way."
        ),
    )


def _may_be_one_woman(entries: Entries, time: Floats, mine: list[int], theirs: list[int], in_one_file: bool) -> bool:
    """Given the entries of two IDs that look alike."""
    births = [set(days[known(days)]) for days in (entries.birth_day[mine], entries.birth_day[theirs])]
    if all(births) and not births[0] & births[1]:
        return False
    one, other = (entries.patient_id[own[0]].removesuffix(".0").replace(" ", "").casefold() for own in (mine, theirs))
    is_distinctive = all(births) or len(one) >= LONG_ID
    if one.lstrip("0") != other.lstrip("0") and not is_distinctive:
        return False  # "1-12" and "11-2" may well be two women, at two sites
    side_by_side = set(time[mine]) & set(time[theirs])
    is_likely = is_distinctive or one == other or not entries.is_visit[mine].any()
    return not in_one_file or (is_likely and not side_by_side)


def check_times(both: Comparison) -> None:
    entries, woman = both.records.entries, both.woman
    timed = (both.offered | both.in_lab) & known(entries.time) & known(entries.patient_id)

    if np.bincount(woman[timed]).max(initial=0) > MOST_VISITS:
        visits = first_row(group_by(woman, entries.time), timed) == np.arange(len(woman))
        counts = np.bincount(woman[visits])
        if counts.max() > MOST_VISITS:
            crowded = entries.patient_id[np.argmax(woman == counts.argmax())]
            raise RefusalError(
                f"The ID {quoted(crowded)} has {counts.max():,} visits, past the limit of {MOST_VISITS:,}.",
                "Check that the right column is taken as the patient ID.",
            )

    dated, undated = timed & known(entries.day), timed & ~known(entries.day)
    both.hold(
        undated & any_in_group(woman, dated & both.in_lab),
        "age",
        "Her results in the lab have dates, so this one needs a date too.",
    )
    both.hold(
        dated & any_in_group(woman, undated & both.in_lab),
        "sample_date",
        "Her results in the lab have ages and no dates, so this one needs her age in place of a date.",
    )

    entries.held_cause[both.first_incoming :] = objects(["Set aside", ""])[
        both.passing[both.first_incoming :].astype(int)
    ]
    age = entries.ages(woman)
    visit = entries.is_visit
    both.hold(visit & ~known(age), "date_of_birth", "There is no date of birth or age for her.")
    both.hold(
        visit & (age < 0),
        "sample_date",
        lambda e: f"The sample date, {long_date(entries.day[e])}, is before her birth.",
    )
    both.hold(
        visit & (age > OLDEST_AGE),
        "date_of_birth",
        lambda e: f"She would be {age[e]:.0f} years old at this sample.",
    )
    had_birth = any_in_group(woman, both.in_lab & known(entries.birth_day))
    contradicted = last_row(woman, both.in_lab & ~had_birth & (np.abs(age - entries.age) > AGE_TOLERANCE))
    both.hold(
        (contradicted >= 0) & known(entries.birth_day),
        "date_of_birth",
        lambda e: (
            f"The lab has her as {entries.age[contradicted[e]]:g} on {long_date(entries.day[contradicted[e]])}, "
            "which this date of birth does not fit."
        ),
    )
    stated = both.offered & known(entries.menopause) & known(entries.time)
    if stated.any():
        clash = disagrees(group_by(woman, entries.time), entries.menopause, stated)
        both.hold(clash, "menopause", "Two rows for this visit differ on her menopause.")
    without_birth = ~any_in_group(woman, known(entries.birth_day))
    both.hold(
        visit & without_birth & (np.abs(age - entries.age) > AGE_TOLERANCE),
        "age",
        lambda e: f"Her age is given as {entries.age[e]:g}, and her first visit would make it {age[e]:.0f}.",
    )
    _hold_ages_that_do_not_fit(both, age, visit & ~without_birth)


def _hold_ages_that_do_not_fit(both: Comparison, age: Floats, among: Mask) -> None:
    """An age that she never had is another woman's, or shows a slip in her date of birth.

    Exports also give her age when she joined, or on the day of printing, so any from her first sample until today fits.
    """
    entries = both.records.entries
    if (among := among & both.offered & known(entries.age)).any():
        youngest, oldest = group_minimum(both.woman, age), age + (today() - entries.day) / DAYS_A_YEAR
        both.hold(
            among & ((entries.age < youngest - AGE_TOLERANCE) | (entries.age > oldest + AGE_TOLERANCE)),
            "age",
            lambda e: (
                f"Her age is given as {entries.age[e]:g}, and her date of birth would make it {age[e] // 1:.0f}. "
                "Check that the ID and the date of birth are hers."
            ),
        )
