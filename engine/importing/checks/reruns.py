"""Results that meet at one visit: duplicates, re-runs, and changes to what the lab holds."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from engine.core.columns import (
    Array,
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
from engine.importing.incoming import NOWHERE


@dataclass(frozen=True)
class Novelty:
    adds: Mask  # entries that say something not yet known
    annotates: Mask  # entries that bring a name, a remark or her follow-up, which makes no new visit
    repeats_lab: Mask  # entries that only repeat the lab, as opposed to another row of the file
    change: Objects  # for each entry, how it differs from the lab
    change_place: Ints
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


def _most_precise(measurement: Ints, results: Results, among: Mask) -> Ints:
    best, precision = np.full(len(measurement), -1), results.precision
    for level in range(3):
        found = first_row(measurement, among & (precision == level))
        best = np.where(found >= 0, found, best)
    return best


class _Meetings:
    """Every result, the lab's and the incoming, grouped by what it measures and by what it says."""

    def __init__(self, both: Comparison) -> None:
        self.both, self.entries, self.results = both, both.records.entries, both.records.results
        results, own_places = self.results, both.incoming.read.place
        self.entry = results.entry
        self.visit = group_by(both.woman, self.entries.time)  # of each entry
        self.measurement = group_by(self.visit[self.entry], results.marker)  # one marker at one visit
        said = np.where(known(results.value), results.qualifier, results.reported)
        self.statement = group_by(self.measurement, results.value, said)  # one value for a measurement
        self.place = np.concatenate([np.full(len(results) - len(own_places), NOWHERE), own_places])
        self.stands_in_lab = both.in_lab[self.entry] & ~results.replaced
        self.offered = both.passing[self.entry]
        self.same_in_lab = last_row(self.statement, self.stands_in_lab)  # the lab's result that says the same, or -1
        self.on_record = _most_precise(self.measurement, results, self.stands_in_lab)
        # Among the incoming results for its measurement is the one that stands in the lab.
        self.is_restated = any_in_group(self.measurement, self.offered & (self.same_in_lab >= 0))


def _superseded(met: _Meetings) -> Mask:
    """Find the incoming results that the lab has since corrected, voided or moved."""
    return met.offered & any_in_group(met.statement, met.results.amended) & (met.same_in_lab < 0)


def _heard_before(met: _Meetings) -> Mask:
    """Find the results that the lab holds, or once held. A replaced one comes back in cumulative exports."""
    replaced, file = last_row(met.statement, met.results.replaced), met.entries.file_hash
    is_from_its_own_file = file[met.entry[replaced]] == file[met.entry]
    return np.asarray((met.same_in_lab >= 0) | ((replaced >= 0) & (met.is_restated | is_from_its_own_file)))


def _on_another_platform(met: _Meetings) -> Mask:
    """Find the results that repeat the lab's, but name a platform that the lab has never had for them."""
    if not (met.both.in_lab & known(met.entries.platform)).any():
        return np.zeros(len(met.entry), dtype=bool)
    platform = map_distinct(met.entries.platform, spelling_key)[met.entry]
    is_told = (met.same_in_lab >= 0) & known(platform) & known(platform[met.same_in_lab]) & known(met.results.value)
    return met.offered & is_told & ~any_in_group(group_by(met.statement, platform), met.both.in_lab[met.entry])


def _hold_clashes(met: _Meetings, chosen: Mask, other: Ints) -> None:
    """Hold each chosen result, naming the `other` one that it contradicts."""
    clashing, results = np.flatnonzero(chosen), met.results

    def cause(position: int) -> str:
        here, there = clashing[position], other[clashing[position]]
        dated = known(met.entries.day[met.entry[[here]]])[0]
        return (
            f"{results.marker[here]} is {results.reported[here]} here and {results.reported[there]} in "
            f"{met.both.where(met.entry[there])}, for the same {'sample' if dated else 'age'}. "
            + ("Keep the result that stands." if dated else "Give exact ages or dates, or keep one result.")
        )

    met.both.holds.add(met.entry[clashing], met.place[clashing], cause)


def _hold_reruns_that_disagree(met: _Meetings, is_news: Mask) -> None:
    best = _most_precise(met.measurement, met.results, is_news)
    contradicts_best = is_news & ~_agrees(met.results, best)
    first_to_contradict = first_row(met.measurement, contradicts_best)
    _hold_clashes(met, is_news & (first_to_contradict >= 0), np.where(contradicts_best, best, first_to_contradict))


def _differing_from_the_lab(met: _Meetings, is_news: Mask) -> Mask:
    has_stored_value = (met.on_record >= 0) & known(met.results.value[met.on_record])
    return is_news & has_stored_value & ~(met.is_restated & _agrees(met.results, met.on_record))


def _describe_changes(met: _Meetings, differs: Mask, has_moved: Mask) -> tuple[Objects, Ints]:
    """Say for each entry how its results differ from the lab's, and at which place."""
    results, entry = met.results, met.entry
    change, change_place = repeated("", len(met.entries)), np.full(len(met.entries), NOWHERE)
    for index in np.flatnonzero(differs & met.both.passing[entry])[::-1]:
        was, now = results.reported[met.on_record[index]], results.reported[index]
        if has_moved[index]:
            was, now = (f"on {met.entries.platform[entry[each]]}" for each in (met.same_in_lab[index], index))
        change[entry[index]] = f"{results.marker[index]} was {was} and is now {now}. {change[entry[index]]}".strip()
        change_place[entry[index]] = met.place[index]
    return change, change_place


def _renamings(both: Comparison) -> Mask:
    """The latest row that gives a woman a new name, since her latest row is the one that names her."""
    entries, woman = both.records.entries, both.woman
    if not (was_named := both.in_lab & known(entries.name)).any():
        return was_named
    renames = both.passing & known(entries.name) & any_in_group(woman, was_named)
    renames &= ~any_in_group(group_by(woman, entries.name), both.in_lab)
    return np.asarray(renames & (-entries.time == group_minimum(woman, np.where(renames, -entries.time, np.nan))))


def _first_to_say(both: Comparison, facts: Iterable[tuple[Ints, Array]]) -> Mask:
    """Find the accepted entries that are the first to give some value. Each fact is its groups and its values."""
    accepted = both.passing
    counts, is_first = accepted | both.in_lab, np.zeros(len(accepted), dtype=bool)
    for groups, values in facts:
        if (says := counts & known(values)).any():
            is_first |= first_row(group_by(groups, values), says) == np.arange(len(accepted))
    return accepted & is_first


def _with_new_visits_or_facts(both: Comparison, visit: Ints) -> Mask:
    entries, accepted = both.records.entries, both.passing
    opens_visit = first_row(visit, (accepted | both.in_lab) & entries.is_visit) == np.arange(len(entries))
    of_woman = (entries.birth_day, entries.risk_group, entries.outcome, entries.diagnosis_day, entries.diagnosis_age)
    of_visit = (entries.menopause, entries.sample_id, entries.platform, entries.lot, entries.site)
    facts = [*((both.woman, values) for values in of_woman), *((visit, values) for values in of_visit)]
    return np.asarray((accepted & opens_visit) | _first_to_say(both, facts))


def _with_new_annotations(both: Comparison, visit: Ints) -> Mask:
    entries, rest = both.records.entries, both.particulars
    of_woman = (entries.name, rest.national_id, entries.histology, entries.followed_to_day, entries.followed_to_age)
    of_visit = (rest.remarks, rest.requester, rest.location, rest.received, entries.visit_type)
    facts = [*((both.woman, values) for values in of_woman), *((visit, values) for values in of_visit)]
    return (both.passing & _renamings(both)) | _first_to_say(both, facts)


def _repeating_the_lab(both: Comparison, visit: Ints) -> Mask:
    is_visit = both.records.entries.is_visit
    return np.where(is_visit, any_in_group(visit, both.in_lab & is_visit), any_in_group(both.woman, both.in_lab))


def compare(both: Comparison, accept_changes: bool) -> Novelty:
    """Say what is new in each entry, and hold those that contradict each other or, unconfirmed, the lab."""
    met = _Meetings(both)
    superseded, has_moved = _superseded(met), _on_another_platform(met)
    is_news = met.offered & (has_moved | ~(_heard_before(met) | superseded))
    _hold_reruns_that_disagree(met, is_news)

    differs = _differing_from_the_lab(met, is_news) | has_moved
    _hold_clashes(met, differs & ~known(met.entries.day[met.entry]), met.on_record)  # it may be another visit
    change, change_place = _describe_changes(met, differs, has_moved)
    _note_changed_details(both, met.visit, change, change_place)
    if not accept_changes:
        both.holds.where(known(change), change_place, lambda e: f"{change[e]} The change has not been confirmed.")

    accepted = both.passing[met.entry]
    fresh = is_news & (first_row(met.statement, accepted) == np.arange(len(accepted)))
    annotates = _with_new_annotations(both, met.visit)
    adds = _with_new_visits_or_facts(both, met.visit) | (both.passing & known(change))
    adds |= annotates & ~met.entries.is_visit
    adds[met.entry[fresh]] = True
    return Novelty(
        adds=adds,
        annotates=annotates,
        repeats_lab=_repeating_the_lab(both, met.visit),
        change=change,
        change_place=change_place,
        fresh=fresh,
        replaced=met.stands_in_lab & any_in_group(met.measurement, differs & accepted),
        superseded=int(superseded.sum()),
    )


def _note_changed_details(both: Comparison, visit: Ints, change: Objects, change_place: Ints) -> None:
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
        places = both.places(role)
        for entry in np.flatnonzero(
            among & known(values) & (on_record >= 0) & (values != values[on_record]) & ~said_before
        ):
            was, now = written(values[on_record[entry]]), written(values[entry])
            text = f"Her {role.replace('_', ' ')} was {was} and is now {now}."
            change[entry], change_place[entry] = f"{change[entry]} {text}".strip(), places[entry]
