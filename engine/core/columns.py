"""Tables held as one array a column, and the grouped operations that they need."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Objects = NDArray[np.object_]
Array = NDArray[Any]

FEW = 1024  # most columns have few distinct values, and a small hash table stays in the cache
MOST_WITHOUT_PANDAS = 2000


@dataclass
class Columns:
    """Base of dataclasses whose fields are arrays of one length. An unknown value is NaN or empty text."""

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def take(self, rows: Array) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(**{name: array[rows] for name, array in self.arrays().items()})

    def take_or(self, rows: Ints, blank: Self) -> Self:
        """Where a row is -1, the one row of `blank` stands in."""
        taken = self.take(rows) if len(self) else blank.take(rows)
        for name, array in taken.arrays().items():
            array[rows < 0] = getattr(blank, name)
        return taken

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(**{f.name: np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)})


def objects(values: Iterable[Any]) -> Objects:
    return np.fromiter(values, dtype=object)


def repeated(value: object, length: int) -> Objects:
    column = np.empty(length, dtype=object)
    column.fill(value)  # np.full would make a separate string for every row
    return column


def _starts_of_runs(values: Array) -> Ints:
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def distinct(values: Array) -> tuple[Ints, Array]:
    """Give each value's position among the distinct values, and those values in order of appearance.

    None and every NaN count as one value, NaN.
    """
    if len(values) > MOST_WITHOUT_PANDAS:
        if values.dtype == object and len(starts := _starts_of_runs(values)) < len(values) / 2:
            codes, uniques = distinct(values[starts])  # comparing neighbours is much quicker than hashing them
            return codes.repeat(np.diff(starts, append=len(values))), uniques

        from pandas import factorize  # slower to load than a small file is to score

        codes, uniques = factorize(values, size_hint=FEW)
        if codes.min() < 0:  # giving NaN a place takes three times as long, and few columns of text have one
            codes, uniques = factorize(values, use_na_sentinel=False, size_hint=FEW)
        return codes, uniques
    keys = values.tolist()
    if values.dtype.kind not in "iub":
        keys = [np.nan if value is None or value != value else value for value in keys]
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    codes = np.fromiter(map(places.__getitem__, keys), np.int64, len(values))
    return codes, np.fromiter(places, values.dtype, len(places))


def examples(groups: Ints, count: int) -> Ints:
    """A row of each of `count` groups."""
    rows = np.empty(count, dtype=np.int64)
    rows[groups] = np.arange(len(groups))
    return rows


def rows_by_value(values: Array) -> dict[Any, Ints]:
    """Give the rows that have each value, in order."""
    codes, uniques = distinct(values)
    rows, ends = np.argsort(codes, kind="stable"), np.bincount(codes).cumsum().tolist()
    return {value: rows[start:end] for value, (start, end) in zip(uniques.tolist(), pairwise([0, *ends]), strict=True)}


def map_distinct(values: Array, function: Callable[[Any], Any], dtype: type = object) -> Array:
    """Apply a slow function once to each distinct value."""
    codes, uniques = distinct(values)
    return np.fromiter(map(function, uniques.tolist()), dtype=dtype, count=len(uniques))[codes]


def is_among(values: Array, wanted: Iterable[Any]) -> Mask:
    wanted = set(wanted)
    return map_distinct(values, wanted.__contains__, bool) if wanted else np.zeros(len(values), dtype=bool)


def known(values: Array) -> Mask:
    """Find the values that are not NaN, or not empty text."""
    return np.asarray(values != "" if values.dtype == object else ~np.isnan(values))


def group_by(*keys: Array) -> Ints:
    """A small number, not negative, for each distinct combination of the keys. Whole-number keys must be such too."""
    groups = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        if len(groups) <= 1 or (key is not keys[0] and np.bincount(groups).max() <= 1):
            break
        codes = key if key.dtype == np.int64 else distinct(key)[0]
        groups = groups * (codes.max() + 1) + codes
        if groups.max() > 2 * len(groups):
            groups = distinct(groups)[0]
    return groups


def last_row(groups: Ints, among: Mask) -> Ints:
    """For each row, the last row of its group that is `among` those chosen, or -1."""
    if not among.any():
        return np.full(len(groups), -1)
    last = np.full(groups.max(initial=-1) + 1, -1)
    np.maximum.at(last, groups[among], np.flatnonzero(among))
    return last[groups]


def first_row(groups: Ints, among: Mask) -> Ints:
    rows = np.flatnonzero(among)
    first = np.full(groups.max(initial=-1) + 1, len(groups))
    np.minimum.at(first, groups[rows], rows)
    first[first == len(groups)] = -1
    return first[groups]


def any_in_group(groups: Ints, mask: Mask) -> Mask:
    found = np.zeros(groups.max(initial=-1) + 1, dtype=bool)
    found[groups[mask]] = True
    return found[groups]


def group_minimum(groups: Ints, values: Floats) -> Floats:
    """For each row, the least value in its group, ignoring NaN."""
    least = np.full(groups.max(initial=-1) + 1, np.nan)
    np.fmin.at(least, groups, values)
    return least[groups]


def last_known(groups: Ints, values: Array) -> Array:
    """For each row, the last value that any row of its group has."""
    source = last_row(groups, known(values))
    return values[np.where(source < 0, np.arange(len(values)), source)]


def disagrees(groups: Ints, values: Array, among: Mask) -> Mask:
    """Rows whose group has more than one value in the rows `among` those chosen."""
    return any_in_group(groups, among & (values != values[last_row(groups, among)]))


def previous_row(groups: Ints, among: Mask) -> Ints:
    """With each group's rows together: the nearest chosen row of the group at or before each row, or -1."""
    nearest = np.maximum.accumulate(np.where(among, np.arange(len(groups)), -1))
    return np.where((nearest >= 0) & (groups[nearest] == groups), nearest, -1)


def append_text(column: Objects, rows: Array, text: str | Objects) -> None:
    """Add a sentence to some rows of a column of notes."""
    before = column[rows]
    column[rows] = np.where(before == "", before, before + " ") + text
