"""What files said, row by row. A file being scored and a lab's database both take this form."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from engine.columns import (
    Array,
    Columns,
    Floats,
    Ints,
    Mask,
    Objects,
    first_row,
    group_minimum,
    known,
    last_known,
    repeated,
)
from engine.formatting import DAYS_A_YEAR

UNSTORED = -1
_SEPARATORS = str.maketrans("", "", " -./_")


class _Blankable(Columns):
    @classmethod
    def of(cls, length: int, **given: Array) -> Self:
        """A table with the columns given, and the rest unknown."""
        blanks = {Objects: "", Floats: np.nan, Ints: UNSTORED, Mask: False}
        for field in fields(cls):
            if field.name not in given:
                blank = blanks[field.type]  # type: ignore[index]
                given[field.name] = repeated(blank, length) if blank == "" else np.full(length, blank)
        return cls(**given)


@dataclass
class Entries(_Blankable):
    """One row of a file, or one visit of a row that holds several."""

    key: Ints  # in the database
    patient_id: Objects
    name: Objects
    birth_day: Floats
    risk_group: Objects
    menopause: Objects  # "pre" or "post"
    is_visit: Mask  # otherwise it only gives details of the woman
    day: Floats
    age: Floats  # as the file gave it
    sample_id: Objects
    platform: Objects
    lot: Objects
    site: Objects
    outcome: Objects  # "case" or "control"
    diagnosis_day: Floats
    diagnosis_age: Floats
    file_name: Objects
    file_hash: Objects
    sheet: Objects
    row: Ints
    held_cell: Objects
    held_role: Objects  # the field of that cell
    held_cause: Objects  # an entry with a cause is held back: kept and shown, never scored

    @property
    def held(self) -> Mask:
        return known(self.held_cause)

    @property
    def time(self) -> Floats:
        """What tells one of a woman's visits from another: its date or, without one, her age."""
        return np.where(known(self.day), self.day, np.round(self.age, 3))

    def ages(self, woman: Ints) -> Floats:
        """Her age at each entry: from her date of birth, or counted on from her first stated age."""
        accepted = ~self.held
        birth = last_known(woman, np.where(accepted, self.birth_day, np.nan))
        from_birth = (self.day - np.where(known(birth), birth, group_minimum(woman, self.birth_day))) / DAYS_A_YEAR

        # Ages in whole years would put a repeat 12 weeks later at the same moment.
        dated = np.where(accepted & known(self.age), self.day, np.nan)
        anchor = first_row(woman, dated == group_minimum(woman, dated))
        counted_on = np.where(anchor < 0, np.nan, self.age[anchor] + (self.day - self.day[anchor]) / DAYS_A_YEAR)
        stated = np.where(np.abs(counted_on - self.age) > 0.0012, np.nan, self.age)
        return np.where(known(from_birth), from_birth, np.where(known(stated), stated, counted_on))


@dataclass
class Results(_Blankable):
    key: Ints
    entry: Ints  # position in the entries
    marker: Objects
    value: Floats  # in the catalogue's unit; NaN if the cell gave none
    qualifier: Objects  # "<" or ">" when the value is a limit
    flag: Objects
    reported: Objects  # the value or the words, tidied
    raw: Objects  # the cell as written
    column: Objects
    replaced: Mask  # by a confirmed change

    @property
    def precision(self) -> Ints:
        """A number says more than a limit, and a limit more than words."""
        return np.where(known(self.value), np.where(known(self.qualifier), 1, 2), 0)


@dataclass(frozen=True)
class Records:
    entries: Entries
    results: Results

    @classmethod
    def empty(cls) -> "Records":
        return cls(Entries.of(0), Results.of(0))

    def followed_by(self, other: "Records") -> "Records":
        if not len(self.entries):
            return other
        results = Results.join([self.results, other.results])
        results.entry[len(self.results) :] += len(self.entries)
        return Records(Entries.join([self.entries, other.entries]), results)

    def keep(self, entries: Mask, results: Mask | None = None) -> "Records":
        chosen = entries[self.results.entry]
        chosen = chosen if results is None else chosen & results
        if entries.all() and chosen.all():
            return self
        kept = self.results.take(chosen)
        kept.entry = (np.cumsum(entries) - 1)[kept.entry]
        return Records(self.entries.take(entries), kept)


def id_key(patient_id: str) -> str:
    """The same for IDs that differ only in case, punctuation or leading zeros, as one ID does after retyping."""
    return patient_id.removesuffix(".0").translate(_SEPARATORS).lstrip("0").casefold()
