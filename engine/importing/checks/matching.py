"""Whose each row is, by all that it has: her ID, national number, name and date of birth."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, any_in_group, first_row, group_by, known, map_distinct
from engine.core.formatting import counted, long_date, quoted
from engine.domain.records import Entries
from engine.importing.cell_parsers.names import is_nearly, is_small_change, name_key, whole_words
from engine.importing.incoming import (
    Incoming,
)
from engine.importing.questions import Question, digest, question_key

SAME, UPDATE, TWO = "same", "update", "two"
SMALL_CHANGES, SITES = "names", "sites"
MOST_CHANGES_SHOWN = 200
NO_ID = "No ID "  # with a code, what a critical row goes by until someone says whose it is


@dataclass
class _Details:
    """What some rows say of a woman, or what stands for her."""

    patient_id: str
    name: str
    national_id: str
    birth_day: float
    latest: float  # the time of her latest row; a row of details comes after every sample
    entries: Ints
    in_lab: bool = False
    last_sample: float = -math.inf
    names: set[str] = field(default_factory=set)  # the key of each name that she has had
    national_ids: set[str] = field(default_factory=set)

    @property
    def number(self) -> str:
        """Her national number, without the leading zeros that Excel drops."""
        return self.national_id.lstrip("0")

    @property
    def links(self) -> list[tuple[str, float]]:
        """What would be the same under another ID. A single name is too common to go by."""
        key = name_key(self.name)
        by_name = [(key, self.birth_day)] if " " in key and not math.isnan(self.birth_day) else []
        return [(self.number, 0.0), *by_name] if self.national_id else by_name

    @property
    def loose_links(self) -> list[tuple[str, float]]:
        """Each word of her name with her date of birth. One would be the same if the name were respelt."""
        return [] if math.isnan(self.birth_day) else [(word, self.birth_day) for word in sorted(whole_words(self.name))]

    def __str__(self) -> str:
        born = long_date(self.birth_day)
        return ", ".join(filter(None, [self.name, born and f"born {born}", self.national_id]))


def _details_in(entries: Entries, national_ids: Objects, among: Mask) -> Iterator[_Details]:
    """One for each way in which the entries describe someone."""
    chosen = np.flatnonzero(among)
    ways = group_by(*(each[chosen] for each in (entries.patient_id, entries.name, national_ids, entries.birth_day)))
    order, time = np.argsort(ways, kind="stable"), np.nan_to_num(entries.time, nan=np.inf)
    for rows in np.split(chosen[order], np.flatnonzero(np.diff(ways[order])) + 1) if len(chosen) else ():
        first = rows[0]
        own = entries.patient_id[first], entries.name[first], national_ids[first], entries.birth_day[first]
        yield _Details(*own, time[rows].max(), rows)


def _side_by_side(her: _Details, row: _Details) -> list[tuple[str, str, str]]:
    lines = [
        ("", "In the lab" if her.in_lab else "Elsewhere in the file", "In this row"),
        ("ID", her.patient_id, row.patient_id),
        ("Name", her.name, row.name),
        ("Born", long_date(her.birth_day), long_date(row.birth_day)),
        ("National number", her.national_id, row.national_id),
    ]
    return [line for line in lines if any(line[1:])]


class _Matcher:
    """Takes the file's descriptions one at a time, each against the women known so far."""

    def __init__(self, incoming: Incoming) -> None:
        self.incoming, self.entries, self.questions = incoming, incoming.entries, incoming.questions
        self.women: dict[str, _Details] = {}
        self.owners: dict[tuple[str, float], list[_Details]] = {}  # of each link
        self.alike: dict[tuple[str, float], list[_Details]] = defaultdict(list)  # the rows with each loose link
        self.joined: dict[str, str] = {}  # a new ID → that of the woman whose it is
        self.choice_on_joining: dict[str, str] = {}
        self.in_doubt: dict[str, str] = {}  # a new ID → why its rows are held
        self.small_changes: list[tuple[_Details, _Details]] = []
        self.renamed: dict[str, str] = {}  # with her new name, if a sample's row could not give it to her
        choices = {UPDATE: "The same women: the new names stand", SAME: "The same women: the old names stand"}
        self.all_small_changes = Question(SMALL_CHANGES, "", choices)

    def learn(self, row: _Details) -> _Details:
        """Take the row's details for hers, from now on."""
        if (her := self.women.get(row.patient_id)) is None:
            her = self.women[row.patient_id] = replace(row, names=set(), national_ids=set())
        her.last_sample = max(her.last_sample, row.latest if row.latest < math.inf else -math.inf)
        if name_key(row.name) and (row.latest >= her.latest or not her.names):
            her.name, her.latest = row.name, row.latest
        her.national_id = row.national_id or her.national_id
        her.birth_day = her.birth_day if math.isnan(row.birth_day) else row.birth_day
        her.names |= {name_key(row.name)} - {""}
        her.national_ids |= {row.number} - {""}
        for link in {*her.links, *row.links}:
            if not self._owns(her, link):
                self.owners.setdefault(link, []).append(her)
        for link in row.loose_links:
            self.alike[link].append(row)
        return her

    def _owns(self, her: _Details | None, link: tuple[str, float]) -> bool:
        return any(owner is her for owner in self.owners.get(link, ()))

    def _other_with(self, row: _Details, her: _Details | None) -> _Details | None:
        """Another woman whom the row describes. Two national numbers tell namesakes apart."""
        numbers = {row.number, *(her.national_ids if her and not row.national_id else ())} - {""}
        for link in (link for link in row.links if not self._owns(her, link)):
            for other in self.owners.get(link, ()):
                if not (numbers and other.national_ids) or numbers & other.national_ids:
                    return other
        return None

    def _other_nearly(self, row: _Details) -> _Details | None:
        """A woman who was born on the same day and has nearly the same name, as when a typed ID is one key out."""
        number = row.number
        for earlier in (each for link in row.loose_links for each in self.alike.get(link, ())):
            other = self.women[earlier.patient_id]
            if not (number and other.national_ids) and is_nearly(earlier.name, row.name):
                return other
        return None

    def _hold(self, row: _Details, role: str, cause: str) -> None:
        places = self.incoming.origin.places(role if self.incoming.origin.has(role) else "patient_id")
        self.incoming.holds.add(row.entries, places[row.entries], cause)

    def _refile(self, row: _Details, patient_id: str, keeps_its_id: bool) -> _Details:
        self.entries.patient_id[row.entries] = patient_id
        if not keeps_its_id:
            self.entries.filed_under[row.entries] = patient_id
        return replace(row, patient_id=patient_id)

    def take(self, row: _Details) -> None:
        own_id = row.patient_id
        if own_id not in self.women and own_id not in self.joined and own_id not in self.in_doubt:
            self._meet(row)
        if cause := self.in_doubt.get(own_id):
            self._hold(row, "patient_id", cause)
            return
        if own_id in self.joined:
            row = self._refile(row, self.joined[own_id], keeps_its_id=True)
        if (her := self.women.get(row.patient_id)) is None:
            self.learn(row)
        else:
            self._compare(her, row, self.choice_on_joining.get(own_id, ""))

    def _choices(self, her: _Details, row: _Details, differ: bool) -> dict[str, str]:
        if not differ:
            return {SAME: "The same woman"}
        choices = {SAME: f"The same woman: keep {her.name or her.national_id}"}
        if name_key(row.name) in her.names | {""}:
            return {
                SAME: f"The same woman: keep {her.national_id}",
                UPDATE: f"The same woman: change it to {row.national_id}",
            }
        # An earlier sample's row cannot rename her.
        return (
            choices | {UPDATE: f"The same woman: change her name to {row.name}"}
            if row.latest >= her.last_sample
            else choices
        )

    def _meet(self, row: _Details) -> None:
        """A new ID may be a new number for a woman who is known."""
        if (other := self._other_with(row, None) or self._other_nearly(row)) is None:
            return
        cause = f"The new ID {quoted(row.patient_id)} has the details of {quoted(other.patient_id)}: {other}."
        question = Question(
            question_key("woman", row.patient_id, other.patient_id),
            f"{cause} Is she the same woman?",
            self._choices(other, row, any(self._differences(other, row))) | {TWO: "Two women"},
            [TWO],
            _side_by_side(other, row),
        )
        choice = self.questions.ask(question, row.entries)
        if not choice:
            self.in_doubt[row.patient_id] = cause
        elif choice != TWO:
            self.joined[row.patient_id], self.choice_on_joining[row.patient_id] = other.patient_id, choice

    def _differences(self, her: _Details, row: _Details) -> tuple[bool, bool]:
        """Whether its name, and its national number, are none that she has had."""
        return (
            bool(her.names) and name_key(row.name) not in her.names | {""},
            bool(her.national_ids) and row.number not in her.national_ids | {""},
        )

    def _keep_her_details(self, her: _Details, row: _Details) -> _Details:
        """So that a former name, or capitals, do not rename her."""
        name = her.name if row.name and her.names else row.name
        national_id = her.national_id if row.national_id and her.national_ids else row.national_id
        self.entries.name[row.entries], self.incoming.particulars.national_id[row.entries] = name, national_id
        return replace(row, name=name, national_id=national_id)

    def _compare(self, her: _Details, row: _Details, earlier_choice: str) -> None:
        new_name, new_number = self._differences(her, row)
        other = self._other_with(row, her)
        if not (new_name or new_number):
            if other is None or self._is_kept_apart(other, row):
                self.learn(self._keep_her_details(her, row))
            return
        is_born_apart = abs(row.birth_day - her.birth_day) > 0
        is_small = not (new_number or other or is_born_apart) and is_small_change(her.name, row.name)
        cause = f"The ID {quoted(her.patient_id)} belongs to {her}, and this row is of {row}."
        own_id = other.patient_id if other else f"{her.patient_id} ({row.name or row.national_id})"
        question = Question(
            question_key("woman", her.patient_id, digest(name_key(row.name), row.number)),
            f"{cause} Is she the same woman?",
            self._choices(her, row, differ=True) | {TWO: f"Two women: file it under {own_id}"},
            [SAME, TWO],
            _side_by_side(her, row),
        )
        if is_small and not earlier_choice:
            confirmed = UPDATE if self.incoming.options.accept_changes else ""
            earlier_choice = self.questions.answer_to(self.all_small_changes, confirmed)
        if earlier_choice and earlier_choice not in question.choices:
            earlier_choice = SAME
        choice = self.questions.ask(question, row.entries, earlier_choice)
        if choice == TWO:
            self.learn(self._refile(row, own_id, keeps_its_id=False))
        elif choice == SAME:
            self.learn(self._keep_her_details(her, row))
        elif choice == UPDATE:
            is_outranked = new_name and row.latest < her.latest  # by the register's
            if her.in_lab or is_outranked:
                self.renamed[her.patient_id] = row.name if is_outranked else self.renamed.get(her.patient_id, "")
            self.learn(replace(row, latest=her.latest) if is_outranked else row)
        else:
            self._hold(row, "national_id" if new_number else "name", cause)
            self.small_changes += [(replace(her), row)] if is_small else []

    def _is_kept_apart(self, other: _Details, row: _Details) -> bool:
        """Both IDs have rows already, so making them one is an amendment, which shows what it would change."""
        cause = f"This row has the details of {quoted(other.patient_id)}: {other}."
        question = Question(
            question_key("woman", row.patient_id, other.patient_id),
            f"{cause} If the row is hers, correct its ID. If the two IDs are one woman, keep the row where it is, "
            "and then merge them with Amend.",
            {TWO: f"Keep it under {row.patient_id}"},
            [TWO],
            _side_by_side(other, row),
        )
        if not (choice := self.questions.ask(question, row.entries)):
            self._hold(row, "patient_id", cause)
        return bool(choice)

    def offer_small_changes_together(self) -> None:
        shown = [(her.patient_id, her.name, row.name) for her, row in self.small_changes[:MOST_CHANGES_SHOWN]]
        text = f"{counted(len(self.small_changes), 'name is', 'names are')} respelt, or have a new surname."
        question = replace(self.all_small_changes, text=text, side_by_side=[("ID", "Was", "Is"), *shown])
        self.questions.ask_of_all(question, [row.entries for _, row in self.small_changes])


def _earliest(time: Floats, rows: list[_Details]) -> dict[str, float]:
    earliest: dict[str, float] = {}
    for row in rows:
        earliest[row.patient_id] = min(earliest.get(row.patient_id, np.inf), time[row.entries].min())
    return earliest


def match_women(
    incoming: Incoming, lab: Entries, national_ids: Objects, offered: Mask
) -> tuple[dict[str, str], dict[str, str]]:
    """Hold each row whose details are not its ID's, or file it as the user has said.

    `national_ids` are those of the lab's entries. Returns the new IDs that are to be merged into known ones, and the
    women who get new details, each with any name that the register is to be given.
    """
    entries, own_numbers = incoming.entries, incoming.particulars.national_id
    if not any(map(incoming.origin.has, ("name", "given_name", "family_name", "national_id"))):
        return {}, {}
    matcher = _Matcher(incoming)
    for stored in sorted(_details_in(lab, national_ids, ~lab.held), key=lambda each: (each.latest, each.entries[-1])):
        matcher.learn(stored).in_lab = True
    rows = list(_details_in(entries, own_numbers, offered & known(entries.patient_id)))
    # Of two IDs the older is taken as hers; of two descriptions the fuller, then the commoner, then the earlier.
    since = _earliest(np.nan_to_num(entries.time, nan=np.inf), rows)
    rows.sort(key=lambda row: (since[row.patient_id], -len(row.links), -len(row.entries), row.latest))
    for row in sorted(rows, key=lambda row: row.patient_id not in matcher.women):
        matcher.take(row)
    matcher.offer_small_changes_together()
    return matcher.joined, matcher.renamed


def file_the_nameless(incoming: Incoming, lab: Entries, national_ids: Objects, alarming: Mask) -> None:
    """List each critical row that has no ID under the woman whose details it has or, failing one, by itself.

    It stays held, and is scored under nobody's ID until a person gives it one.
    """
    entries, own_numbers = incoming.entries, incoming.particulars.national_id
    if not (nameless := alarming & ~known(entries.patient_id)).any():
        return
    owners = defaultdict(set)
    in_file = known(entries.patient_id) & ~incoming.holds.held
    for her in (*_details_in(lab, national_ids, ~lab.held), *_details_in(entries, own_numbers, in_file)):
        for link in her.links:
            owners[link].add(her.patient_id)
    for row in _details_in(entries, own_numbers, nameless):
        likely = set().union(*(owners[link] for link in row.links))
        for entry in row.entries.tolist():
            by_itself = NO_ID + digest(incoming.origin.signature(entry, ""))
            entries.patient_id[entry] = entries.filed_under[entry] = min(likely) if len(likely) == 1 else by_itself


def part_by_site(incoming: Incoming, lab: Entries, offered: Mask) -> None:
    """With no birth date to tell them apart, one subject number at two sites may be two women."""
    own = incoming.entries
    if not incoming.origin.has("site") or known(own.birth_day).all():
        return
    both = Entries.join([lab, own])
    woman, site = group_by(both.patient_id), map_distinct(both.site, name_key)
    stated = np.concatenate([~lab.held, offered]) & known(site) & known(both.patient_id)
    in_lab = stated & (np.arange(len(both)) < len(lab))
    elsewhere = stated & (site != site[first_row(woman, stated)]) & ~any_in_group(group_by(woman, site), in_lab)
    elsewhere &= ~any_in_group(woman, known(both.birth_day))
    if not len(moved := np.flatnonzero(elsewhere[len(lab) :])):
        return
    first, home = moved[0], both.site[first_row(woman, stated)][len(lab) :]
    choices = {SAME: "One woman, seen at both", TWO: "Each site numbers its own women"}
    text = f"The ID {quoted(own.patient_id[first])} is at both {quoted(home[first])} and {quoted(own.site[first])}."
    choice = incoming.questions.ask(Question(SITES, f"{text} Is that one woman?", choices, choices), moved)
    if choice == TWO:
        own.patient_id[moved] = own.filed_under[moved] = own.patient_id[moved] + " (" + own.site[moved] + ")"
    elif not choice:
        incoming.holds.add(
            moved,
            incoming.origin.places("site")[moved],
            lambda at: (
                f"This ID is also at {quoted(home[moved[at]])}, and no date of birth shows that she is one woman."
            ),
        )
