"""Results that meet at one visit: duplicates, re-runs, and changes to what the lab holds."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import (
    Ints,
    Mask,
    Objects,
    any_in_group,
    first_row,
    group_by,
    group_minimum,
    known,
    last_row,
    map_distinct,
    repeated,
)
from engine.core.formatting import long_date, spelling_key
from engine.domain.facts import outcomes_that_count
from engine.domain.records import Results
from engine.importing.checks.consistency import Comparison
from engine.importing.layout.mapping import ABSENT


@dataclass(frozen=True)
class Novelty:
    adds: Mask  # entries that say something not yet known
    annotates: Mask  # entries that bring a name, a remark or her follow-up, which makes no new visit
    repeats_lab: Mask  # entries that only repeat the lab, as opposed to another row of the file
    change: Objects  # for each entry, how it differs from the lab
    change_column: Ints
    fresh: Mask  # results not yet known
    replaced: Mask  # the lab's results that confirmed changes replace
    superseded: int  # how many of the file's results the lab has amended


def _agrees(results: Results, other: Ints) -> Mask:
    """Whether each result is the `other` one, or a vaguer form of it, as ">5000" is of 7300."""
    pairs = np.flatnonzero((other >= 0) & (other != np.arange(len(other))) & known(results.value))
    one, two = results.take(pairs), results.take(other[pairs])
    same = (one.value == two.value) & (one.qualifier == two.qualifier)
    beyond = ((one.qualifier == ">") & (two.value >= one.value)) | ((one.qualifier == "<") & (two.value <= one.value))
    agrees = np.ones(len(results), dtype=bool)
    agrees[pairs] = same | (beyond & ~known(two.qualifier))
    return agrees


def _most_precise(cell: Ints, results: Results, among: Mask) -> Ints:
    best, precision = np.full(len(cell), -1), results.precision
    for level in range(3):
        found = first_row(cell, among & (precision == level))
        best = np.where(found >= 0, found, best)
    return best


def _on_another_platform(both: Comparison, statement: Ints, twin: Ints) -> Mask:
    """Results that repeat their `twin` in the lab, but name a platform that the lab has never had for it."""
    entry = both.records.results.entry
    if not (both.in_lab & known(both.records.entries.platform)).any():
        return np.zeros(len(entry), dtype=bool)
    platform = map_distinct(both.records.entries.platform, spelling_key)[entry]
    is_told = (twin >= 0) & known(platform) & known(platform[twin]) & known(both.records.results.value)
    return is_told & ~any_in_group(group_by(statement, platform), both.in_lab[entry])


def _renamings(both: Comparison) -> Mask:
    """The latest row that gives a woman a new name, since her latest row is the one that names her."""
    entries, woman = both.records.entries, both.woman
    if not (was_named := both.in_lab & known(entries.name)).any():
        return was_named
    renames = both.passing & known(entries.name) & any_in_group(woman, was_named)
    renames &= ~any_in_group(group_by(woman, entries.name), both.in_lab)
    return np.asarray(renames & (-entries.time == group_minimum(woman, np.where(renames, -entries.time, np.nan))))


def compare(both: Comparison, accept_changes: bool) -> Novelty:
    entries, results, entry = both.records.entries, both.records.results, both.records.results.entry
    visit = group_by(both.woman, entries.time)
    cell = group_by(visit[entry], results.marker)
    statement = group_by(cell, results.value, np.where(known(results.value), results.qualifier, results.reported))
    column = np.concatenate([np.full(len(results) - len(both.draft.result_columns), ABSENT), both.draft.result_columns])
    current = both.in_lab[entry] & ~results.replaced
    offered = both.passing[entry]

    # A value that was confirmed as replaced comes back in the same file, and in cumulative exports.
    restated = any_in_group(cell, offered & any_in_group(statement, current))
    old = last_row(statement, results.replaced)
    familiar = any_in_group(statement, current) | (
        (old >= 0) & (restated | (entries.file_hash[entry[old]] == entries.file_hash[entry]))
    )
    superseded = offered & any_in_group(statement, results.amended) & ~any_in_group(statement, current)
    familiar |= superseded
    twin = last_row(statement, current)
    moved = offered & _on_another_platform(both, statement, twin)
    familiar &= ~moved
    unfamiliar = offered & ~familiar

    def hold_reruns(mask: Mask, other: Ints) -> None:
        clashing = np.flatnonzero(mask)

        def cause(position: int) -> str:
            here, there = clashing[position], other[clashing[position]]
            dated = known(entries.day[entry[[here]]])[0]
            return (
                f"{results.marker[here]} is {results.reported[here]} here and {results.reported[there]} in "
                f"{both.where(entry[there])}, for the same {'sample' if dated else 'age'}. "
                + ("Keep the result that stands." if dated else "Give exact ages or dates, or keep one result.")
            )

        both.holds.add(entry[clashing], column[clashing], cause)

    best = _most_precise(cell, results, unfamiliar)
    dissents = unfamiliar & ~_agrees(results, best)
    dissenter = first_row(cell, dissents)
    hold_reruns(unfamiliar & (dissenter >= 0), np.where(dissents, best, dissenter))

    on_record = _most_precise(cell, results, current)
    differs = (
        unfamiliar & (on_record >= 0) & known(results.value[on_record]) & ~(restated & _agrees(results, on_record))
    )
    differs |= moved
    hold_reruns(differs & ~known(entries.day[entry]), on_record)

    change, change_column = repeated("", len(entries)), np.full(len(entries), ABSENT)
    for index in np.flatnonzero(differs & both.passing[entry])[::-1]:
        was, now = results.reported[on_record[index]], results.reported[index]
        if moved[index]:
            was, now = (f"on {entries.platform[entry[each]]}" for each in (twin[index], index))
        text = f"{results.marker[index]} was {was} and is now {now}."
        change[entry[index]], change_column[entry[index]] = (
            f"{text} {change[entry[index]]}".strip(),
            column[index],
        )
    _note_changed_details(both, visit, change, change_column)
    if not accept_changes:
        both.holds.where(known(change), change_column, lambda e: f"{change[e]} The change has not been confirmed.")

    accepted = both.passing
    fresh = accepted[entry] & ~familiar & (first_row(statement, accepted[entry]) == np.arange(len(results)))
    adds = accepted & known(change)
    adds[entry[fresh]] = True
    counts = accepted | both.in_lab
    adds |= accepted & entries.is_visit & (first_row(visit, counts & entries.is_visit) == np.arange(len(entries)))
    for scope, names in (
        (both.woman, ("birth_day", "risk_group", "outcome", "diagnosis_day", "diagnosis_age")),
        (visit, ("menopause", "sample_id", "platform", "lot", "site")),
    ):
        for values in (getattr(entries, name) for name in names):
            if (says := counts & known(values)).any():
                adds |= accepted & (first_row(group_by(scope, values), says) == np.arange(len(entries)))
    annotates = accepted & _renamings(both)
    for scope, values in (
        (both.woman, entries.name),
        (both.woman, both.particulars.national_id),
        *((visit, getattr(both.particulars, name)) for name in ("remarks", "requester", "location", "received")),
        (visit, entries.visit_type),
        (both.woman, entries.histology),
        (both.woman, entries.followed_to_day),
        (both.woman, entries.followed_to_age),
    ):
        if (says := counts & known(values)).any():
            annotates |= accepted & (first_row(group_by(scope, values), says) == np.arange(len(entries)))
    adds |= annotates & ~entries.is_visit
    repeats_lab = any_in_group(np.where(entries.is_visit, visit, visit.max(initial=0) + 1 + both.woman), both.in_lab)
    repeats_lab |= ~entries.is_visit & any_in_group(both.woman, both.in_lab)
    replaced = current & any_in_group(cell, differs & accepted[entry])
    return Novelty(adds, annotates, repeats_lab, change, change_column, fresh, replaced, int(superseded.sum()))


def _note_changed_details(both: Comparison, visit: Ints, change: Objects, change_column: Ints) -> None:
    entries, passing = both.records.entries, both.passing
    outcomes = np.where(both.in_lab, outcomes_that_count(entries, both.woman, both.in_lab), entries.outcome)
    for role, values, scope, among, written in (
        ("risk_group", entries.risk_group, both.woman, passing, str),
        ("menopause", entries.menopause, visit, passing, str),
        ("outcome", outcomes, both.woman, passing & ~entries.is_visit, str),
        ("diagnosis_date", entries.diagnosis_day, both.woman, passing & ~entries.is_visit, long_date),
    ):
        stated = both.in_lab & known(values)
        if not stated.any():
            continue
        on_record = last_row(scope, stated)
        said_before = any_in_group(group_by(scope, values, entries.file_hash), stated)
        columns = both.columns(role)
        for entry in np.flatnonzero(
            among & known(values) & (on_record >= 0) & (values != values[on_record]) & ~said_before
        ):
            was, now = written(values[on_record[entry]]), written(values[entry])
            text = f"Her {role.replace('_', ' ')} was {was} and is now {now}."
            change[entry], change_column[entry] = f"{change[entry]} {text}".strip(), columns[entry]
