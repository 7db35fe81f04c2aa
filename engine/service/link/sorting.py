"""Whether the patient in a message is one of the lab's women, may be, or is a stranger."""

import datetime as dt
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum, auto

import sqlalchemy as sa

from engine.core.formatting import listed, to_day
from engine.domain.logged_messages import State
from engine.domain.records import id_key
from engine.hl7.contents import Patient, chosen_id, patients_in
from engine.hl7.other_news import words_in
from engine.hl7.segments import parse
from engine.importing.cell_parsers.names import name_key
from engine.importing.cell_parsers.words import read_national_id
from engine.importing.layout.message_rows import date_cell, specimen_of
from engine.store import messages, register
from engine.store.other_cells import filed_samples, owners_of_samples, said_of_samples, women_like


class Whose(Enum):
    OWN = auto()
    MAY_BE_OWN = auto()
    STRANGER = auto()


def _day(written: str) -> float:
    date = date_cell(written)
    return to_day(date) if isinstance(date, dt.date) else math.nan


def birth_day(patient: Patient) -> float:
    return _day(patient.segment.first(7))


def _samples(*patients: Patient) -> set[tuple[str, float]]:
    found = ((order.sample_id, _day(order.taken)) for patient in patients for order in patient.orders)
    return {(sample_id, day) for sample_id, day in found if sample_id and not math.isnan(day)}


def _numbers(patient: Patient) -> set[str]:
    """Any of her identifiers may be what the lab has as her national number."""
    return {read_national_id(each.value)[0] for each in patient.identifiers} - {""}


def _merging(connection: sa.Connection, authority: str) -> list[set[str]]:
    """Give the two IDs of each merge that waits for a person."""
    waiting = messages.contents(connection, messages.keys_with_content(connection, State.MERGE))
    return [
        {chosen_id(each, authority)[0] for each in (patient.identifiers, patient.former_identifiers)} - {""}
        for content in waiting.values()
        for patient in patients_in(parse(content))
    ]


def merge_in_words(patient: Patient, new: str, current: Mapping[str, str]) -> tuple[str, str] | None:
    """Give one of the lab's women and what the sender has merged, unless that is done. `current` is her ID by each."""
    own = [each.value for each in (*patient.identifiers, *patient.former_identifiers) if each.value in current]
    if not own or {current.get(each.value) for each in patient.former_identifiers} == {current.get(new)}:
        return None
    olds, news = (listed(list(map(str, each))) for each in (patient.former_identifiers, patient.identifiers))
    return current[own[0]], f"The sender has merged {olds} into {new or news}."


def _sentences(text: str) -> set[str]:
    return set(re.split(r"(?<=[.!?]) ", " ".join(text.split())))


def _words_stored(connection: sa.Connection, patient: Patient, sample_ids: set[str]) -> set[str]:
    """Give those of her words that the lab has with these samples. A file's messages are not in the link's log."""
    found = set[str]()
    for day, specimen, comment in said_of_samples(connection, sample_ids):
        found |= {each for each in words_in(patient) if _sentences(each) <= _sentences(comment)}
        for order in patient.orders:
            found.update(order.notes if " ".join(order.notes) == comment else ())
            found.update([order.taken[:8]] if _day(order.taken[:8]) == day else ())
            codes = (order.segment.first(15), order.specimen.first(4))
            found.update(codes if specimen and specimen == specimen_of(order) else ())
    return found


def samples_named(connection: sa.Connection, patient: Patient, her: str) -> tuple[list[tuple[str, str]], set[str]]:
    """List the lab's samples that she names, each with its woman's ID, and give what has been read of them before.

    It may name only the order that one came for.
    """
    if not (named := patient.numbers):
        return [], set()
    read = [each.key for each in messages.about(connection, [her] if her else []) if each.state == State.READ]
    earlier = (each for content in messages.contents(connection, read).values() for each in patients_in(parse(content)))
    same = [each for each in earlier if each.numbers & named]
    by_order = {order.sample_id for each in same for order in each.orders if order.numbers & named}
    sample_ids = (named | by_order) - {""}
    owners, said = owners_of_samples(connection, sample_ids), set[str]().union(*map(words_in, same))
    return owners, said | _words_stored(connection, patient, sample_ids) if owners else said


class Register:
    """The lab's women whom some patients could be."""

    def __init__(self, connection: sa.Connection, patients: Sequence[Patient], authority: str) -> None:
        self._authority = authority
        values = {each.value for patient in patients for each in (*patient.identifiers, *patient.former_identifiers)}
        self._merging = [pair for pair in _merging(connection, authority) if pair & values]
        women = register.find(connection, values.union(*self._merging), with_lookalikes=True)
        now = {her: women.current_id[key] for her, key in women.key_of.items()}
        unknown = [each for each in patients if self.id_in(each) not in now]
        births = {day for each in unknown if not math.isnan(day := birth_day(each))}
        found = women_like(connection, set(now.values()), set[str]().union(*map(_numbers, unknown)), births)
        by_id = {each.patient_id: each for each in found}
        self.current_id = {her: hers for her, hers in now.items() if hers in by_id}  # by every ID that she has had
        self._by_id, self._by_birth = defaultdict(list), defaultdict(list)
        for her, hers in self.current_id.items():
            self._by_id[id_key(her)].append(by_id[hers])
        for each in by_id.values():
            self._by_birth[each.birth_day].append(each)
        self._by_number = {each.national_id: each for each in found}
        self._own_samples = set[tuple[str, float]]()  # which a sender may since have given to someone else
        if samples := _samples(*unknown):
            own = (each for each in patients if self.id_in(each) in now)
            self._own_samples = filed_samples(connection, samples) | _samples(*own)

    def id_in(self, patient: Patient) -> str:
        return chosen_id(patient.identifiers, self._authority)[0]

    def with_her_number(self, patient: Patient) -> list[str]:
        return sorted({self._by_number[each].patient_id for each in _numbers(patient) if each in self._by_number})

    def women_like(self, patient: Patient) -> list[str]:
        """List the women with her national number; her birth and one of her names; or such an ID and no other birth.

        So is any woman whom the sender has merged with her.
        """
        born, names = birth_day(patient), set(name_key(" ".join(patient.names)).split())
        found = [
            each
            for each in self._by_birth[born]
            if not (names and each.name) or names & set(name_key(each.name).split())
        ]
        for identifier in patient.identifiers:
            alike = self._by_id[id_key(identifier.value)]
            found += [each for each in alike if math.isnan(born) or each.birth_day in (None, born)]
        merged = {her for pair in self._merging if self.id_in(patient) in pair for her in pair & self.current_id.keys()}
        alike_ids = {each.patient_id for each in found} | {self.current_id[her] for her in merged}
        return sorted(alike_ids.union(self.with_her_number(patient)))

    def concerned(self, patient: Patient) -> list[str]:
        """List the women whom it is of or may be of, under her ID now or under one that it says that she had."""
        her, before = self.id_in(patient), (each.value for each in patient.former_identifiers)
        named = [self.current_id[each] for each in (her, *before) if each in self.current_id]
        return named if her in self.current_id else [*named, *self.women_like(patient)]

    def whose(self, patient: Patient) -> Whose:
        if (her := self.id_in(patient)) in self.current_id:
            return Whose.OWN
        could_be_anyone = not her and math.isnan(birth_day(patient))
        has_our_sample = not self._own_samples.isdisjoint(_samples(patient))
        return Whose.MAY_BE_OWN if could_be_anyone or has_our_sample or self.women_like(patient) else Whose.STRANGER
