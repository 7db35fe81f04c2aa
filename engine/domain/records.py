"""What files said, row by row. A file being scored and a lab's database both take this form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat

from engine.core.columns import (
    Array,
    Columns,
    Floats,
    Ints,
    Mask,
    Objects,
    first_row,
    group_minimum,
    is_among,
    known,
    last_known,
    repeated,
)
from engine.core.datafiles import Data
from engine.core.formatting import DAYS_A_YEAR
from engine.domain.details import Detail, Statement

UNSTORED = -1
POPULATION = "population"  # the risk group of a woman who has no other
BUNDLED_GENES = ("BRCA1", "BRCA2", "RAD51C", "RAD51D", "BRIP1", "PALB2")  # each is a risk group in every lab
ROUTINE, REPEAT, SYMPTOMATIC = "routine", "repeat", "symptomatic"
BY_HAND = "Entered by hand"  # in place of a file's name
_SEPARATORS = str.maketrans("", "", " -./_")


class Blankable(Columns):
    @classmethod
    def of(cls, length: int, **given: Array) -> Self:
        """A table with the columns given, and the rest unknown."""
        blanks = {Objects: "", Floats: np.nan, Ints: UNSTORED, Mask: False}
        for column in fields(cls):
            if column.name not in given:
                blank = blanks[column.type]  # type: ignore[index]
                given[column.name] = repeated(blank, length) if blank == "" else np.full(length, blank)
        return cls(**given)


@dataclass
class Entries(Blankable):
    """One row of a file, or one visit of a row that holds several."""

    key: Ints  # in the database
    origin: Ints  # the key under which it was first stored, which a corrected copy keeps
    patient_id: Objects
    filed_under: Objects  # in a lab, the ID that it came with; after a merge, that is not the one that she goes by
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
    histology: Objects
    followed_to_day: Floats  # she is known to have been free of cancer until then
    followed_to_age: Floats
    visit_type: Objects  # ROUTINE, REPEAT or SYMPTOMATIC
    source: Ints  # the audit record with which it reached the lab
    file_name: Objects
    file_hash: Objects
    is_history: Mask  # its file was loaded as already reported
    sheet: Objects
    row: Ints
    held_cell: Objects
    held_role: Objects  # the field of that cell
    held_cause: Objects  # an entry with a cause is held back: kept and shown, never scored

    @property
    def held(self) -> Mask:
        return known(self.held_cause)

    @property
    def arrival(self) -> Floats:
        """To set against the audit records of events. One that is not yet stored comes after them all."""
        return np.where(self.source == UNSTORED, np.inf, self.source)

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
class Results(Blankable):
    key: Ints
    entry: Ints  # position in the entries
    marker: Objects
    value: Floats  # in the catalogue's unit; NaN if the cell gave none
    qualifier: Objects  # "<" or ">" when the value is a limit
    flag: Objects
    reported: Objects  # the value or the words, tidied
    raw: Objects  # the cell as written
    column: Objects
    replaced: Mask  # by a confirmed change or an amendment
    amended: Mask  # by an amendment, so no file brings it back

    @property
    def precision(self) -> Ints:
        """A number says more than a limit, and a limit more than words."""
        return np.where(known(self.value), np.where(known(self.qualifier), 1, 2), 0)


@dataclass
class Particulars(Blankable):
    """What else each of some entries said. No score rests on it."""

    national_id: Objects
    remarks: Objects  # for whoever signs, one to a line
    requester: Objects
    location: Objects
    specimen: Objects
    comment: Objects
    minute_taken: Floats  # from midnight
    received: Floats  # a day, with its fraction if the time is known


class Conversion(Data):
    """A result on `platform` stands for intercept + slope × result on `onto`."""

    marker: str
    platform: str = Field(min_length=1)
    onto: str = Field(min_length=1)
    slope: PositiveFloat
    intercept: float = 0.0
    basis: str = ""  # where the figures came from


class EventKind(StrEnum):
    SCAN_NORMAL = "scan-normal"
    SCAN_UNSATISFACTORY = "scan-unsatisfactory"
    SCAN_ABNORMAL = "scan-abnormal"
    REVIEW = "review"
    REFERRED = "referred"
    INVESTIGATING = "investigating"  # she has been assessed, and it is not yet known what she has
    ASSESSED = "assessed"
    NOTE = "note"
    TOLD = "told"  # someone was reached, and told of her urgent result
    NOT_REACHED = "not-reached"
    SPOKE = "spoke"  # to her, about anything but an urgent result
    PHONED = "phoned"  # up to release 0.2.0. It does not say whether anyone was reached
    SCAN_BOOKED = "scan-booked"
    MISSED = "missed"
    PREGNANCY = "pregnancy"
    PAUSE = "pause"
    SURGERY = "surgery"
    WITHDRAWAL = "withdrawal"
    DEATH = "death"
    DECLINED = "declined"  # she was told, and does not want the scan or the assessment
    TRANSFERRED = "transferred"  # another service has accepted her
    LOST = "lost"  # she cannot be found
    RESUME = "resume"
    DISCUSS = "discuss"  # she is on the meeting's list
    DECISION = "decision"  # of the meeting
    SURGERY_PLANNED = "surgery-planned"
    SURGERY_CANCELLED = "surgery-cancelled"
    TUBES_REMOVED = "tubes-removed"  # and not both ovaries, so she stays under surveillance
    YEARLY_REVIEW = "yearly-review"
    CONSENT = "consent"  # to surveillance
    RESEARCH_OBJECTION = "research-objection"
    RESEARCH_ALLOWED = "research-allowed"
    DIAGNOSIS = "diagnosis"  # never stored: it follows from her outcome


REVIEWS = (EventKind.REVIEW, EventKind.ASSESSED)  # a clinician has returned her to routine


@dataclass(frozen=True)
class Event:
    """Something that happened to a woman between blood tests."""

    key: int  # of the audit record, so also the order in which the lab learnt of it
    kind: EventKind
    day: float  # of a phone call, with its fraction if the time is known
    time: float  # among her visits: its day or, if they have no dates, her age at the latest of them
    until: float  # when she is next due, after a pause or a review; or the day of a scan, meeting or operation
    note: str
    filed_under: str  # the ID that she went by then
    may_answer: bool = True  # a clerk's stop leaves her calls as they are
    puts_off_scan: bool = False  # a clinician chose that this pause should


class Level(NamedTuple):
    value: float  # as it was reported
    is_off_scale: bool = False  # it is known only to be above that


@dataclass(frozen=True)
class Seen:
    """Her results as they stood when a person recorded something."""

    levels: Mapping[int, Mapping[str, Level]]  # by the origin of each sample, and then by marker
    is_reconstructed: bool = False  # by an upgrade, from the history of her results


class FirstOperations(NamedTuple):
    """Of the operations recorded before a lab's upgrade, only those from a day on await their histology."""

    upgrade: int = 0
    day: float = 0.0


@dataclass(frozen=True)
class Context:
    """What a lab knows beyond its files."""

    conversions: Sequence[Conversion] = ()
    events: Mapping[str, Sequence[Event]] = field(default_factory=dict)  # by ID, in order of time
    details: Mapping[str, Mapping[Detail, Sequence[Statement]]] = field(default_factory=dict)  # likewise
    seen: Mapping[int, Seen] = field(default_factory=dict)  # by the change that recorded an event or closed a call
    first_operations: FirstOperations = field(default_factory=FirstOperations)


@dataclass(frozen=True)
class Records:
    entries: Entries
    results: Results
    context: Context = field(default_factory=Context)

    @classmethod
    def empty(cls) -> "Records":
        return cls(Entries.of(0), Results.of(0))

    def followed_by(self, other: "Records") -> "Records":
        if not len(self.entries):
            return Records(other.entries, other.results, self.context)
        results = Results.join([self.results, other.results])
        results.entry[len(self.results) :] += len(self.entries)
        return Records(Entries.join([self.entries, other.entries]), results, self.context)

    def of_women(self, patient_ids: Iterable[str]) -> "Records":
        return self.keep(is_among(self.entries.patient_id, patient_ids))

    def keep(self, entries: Mask, results: Mask | None = None) -> "Records":
        chosen = entries[self.results.entry]
        chosen = chosen if results is None else chosen & results
        if entries.all() and chosen.all():
            return self
        kept = self.results.take(chosen)
        kept.entry = (np.cumsum(entries) - 1)[kept.entry]
        return Records(self.entries.take(entries), kept, self.context)


def are_two_samples(sample_id: str, other: str) -> bool:
    """Only two IDs that differ show it."""
    return bool(sample_id and other and sample_id != other)


def are_one_sample(sample_id: str, other: str) -> bool:
    """Only the same ID on both shows it."""
    return bool(sample_id and sample_id == other)


def id_key(patient_id: str) -> str:
    """The same for IDs that differ only in case, punctuation or leading zeros, as one ID does after retyping."""
    return patient_id.removesuffix(".0").translate(_SEPARATORS).lstrip("0").casefold()
