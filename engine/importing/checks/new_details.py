"""Which of a file's addresses, doctors and other details are news to the register."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from engine.core.columns import Mask, any_in_group, group_by, known, last_row, map_distinct
from engine.core.formatting import fold, iso_date, quoted, spelling_key, today
from engine.domain.details import FIRST_TEST_DAYS, Detail, Statement
from engine.importing.cell_parsers.known_words import is_one_of, words_of
from engine.importing.cell_parsers.words import read_label
from engine.importing.checks.consistency import Comparison


def _is_said_by(earlier: Statement, detail: Detail, text: str) -> bool:
    """Lab systems often hold only the first line of an address, or a doctor's name without her practice."""
    if earlier.detail != detail:
        return False
    whole = spelling_key(earlier.value)
    if spelling_key(text) == whole or detail not in (Detail.ADDRESS, Detail.GP, Detail.CONSULTANT):
        return spelling_key(text) == whole
    begins_alike = detail != Detail.ADDRESS or whole.startswith(spelling_key(text.partition(",")[0]))
    return begins_alike and _words(text) <= _words(earlier.value)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", fold(text)))


def new_statements(both: Comparison, had: Mapping[str, Sequence[Statement]]) -> list[tuple[int, Statement]]:
    """List each with its entry in the file. `had` is all that the lab has been told, by ID.

    One that she has had is no news, so a lab system that still sends her old address cannot bring it back.
    """
    start, found = both.first_incoming, []
    entries, passing, woman = both.records.entries, both.passing[start:], both.woman[start:]
    day = np.nan_to_num(entries.day[start:], nan=today())
    for detail, values in both.incoming.stated.items():
        rows = np.flatnonzero(passing & known(values))
        rows = rows[np.argsort(day[rows], kind="stable")]
        keys = map_distinct(values[rows], spelling_key)
        is_latest = last_row(group_by(woman[rows], keys), np.ones(len(rows), bool)) == np.arange(len(rows))
        found += [
            (row, Statement(detail, values[row], float(day[row])))
            for row in rows[is_latest].tolist()
            if not any(_is_said_by(each, detail, values[row]) for each in had.get(entries.patient_id[start + row], ()))
        ]
    return [*_usual_first_tests(both), *found]


def _is_known(both: Comparison) -> Mask:
    return any_in_group(both.woman, both.in_lab | (both.passing & both.records.entries.is_visit))


def _says_she_has_left(label: str, text: str) -> bool:
    if is_one_of(label, "has_left"):
        return bool(read_label(text)[0] and words_of(text)) and not is_one_of(text, "no")
    return "status" in words_of(label) and is_one_of(text, "has_left")


def hold_those_who_have_left(both: Comparison) -> None:
    """A register's list often keeps its dead, who must not be enrolled and invited. A diagnosis stops that itself."""
    origin, start = both.incoming.origin, both.first_incoming
    if both.incoming.entries.is_visit.any():
        return
    is_new = (both.passing & ~_is_known(both) & ~known(both.records.entries.diagnosis_day))[start:]
    for index, label in enumerate(origin.labels):
        cells = origin.written(np.arange(len(is_new)), index)
        for row in np.flatnonzero(is_new & map_distinct(cells, partial(_says_she_has_left, label), bool)).tolist():
            cause = f"{quoted(label)} says {quoted(cells[row])}. Dismiss the row, unless she is to be invited."
            both.holds.add(np.array([start + row]), np.array([index]), cause)


def _usual_first_tests(both: Comparison) -> list[tuple[int, Statement]]:
    """A woman who is enrolled with no date for her first test gets one, or she could never become overdue."""
    start, passing = both.first_incoming, both.passing
    if both.records.entries.is_visit[passing].all():
        return []
    new = np.flatnonzero(~_is_known(both) & (last_row(both.woman, passing) == np.arange(len(passing))))
    usual = Statement(Detail.FIRST_DUE, iso_date(today() + FIRST_TEST_DAYS), today())
    return [(entry - start, usual) for entry in new.tolist()]
