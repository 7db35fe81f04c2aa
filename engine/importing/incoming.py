"""Incoming results: what every way in gives, and all that the checks, the plan and the store may see of it.

A way in only reads. It gives typed values, says why any could not be read, and passes on the words that stand beside
them. Whether they can be believed is for `checks/` to say, so that no guard covers only one way in.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple, Protocol

import numpy as np

from engine.core.columns import Ints, Mask, Objects, known, repeated
from engine.domain.catalogue import Catalogue
from engine.domain.details import Detail
from engine.domain.disease import Disease
from engine.domain.records import Entries, Particulars, Records, Results
from engine.importing.options import ImportOptions
from engine.importing.questions import Questions

NOWHERE = -1  # the place of a field that was not given

# The kinds of aside. Those as far as DILUTION are also fields, which a column can be mapped to.
STATUS, SPECIMEN, VOID_FLAG, VALID_FLAG = "result_status", "specimen_type", "void_flag", "valid_flag"
COMMENT, SEX, SIGN, FLAG, TEST_CODE = "comment", "recorded_sex", "qualifier", "flag", "test_code"
DEATH, WITHDRAWAL, DILUTION = "death", "withdrawal", "dilution"
CONCEALMENT, IGNORED = "concealment", "ignored"
POSSIBLE_RESULT = "possible result"  # a cell that would be a result, if its row or its test were understood
CAPTION = "caption"  # a title, a footer or a sheet's name, which is heard only if it has a telling word
HEADING = "heading"  # it parts the women of a list, and so says something of them
NEARBY = "nearby"  # a line that may be a comment on this row, or on its neighbour, and so is never printed as hers
CONTACT = "contact"  # her name, or a cell that says how to reach her, where clerks also write what has become of her
IDENTIFIER = "identifier"  # the name of a sample, a platform, a lot or a site, in place of which anything may be typed
OUT_OF_PLACE = "out of place"  # words in such a cell that are no name, address or number
ODD = "odd"  # a cell that is unlike those that its column is known for, where the column is otherwise passed over
UNEXPLAINED = "unexplained"  # words outside the columns, whose label is settled as a column's is
HIDDEN, STRUCK_OUT = "hidden", "struck out"  # the texts of a concealment
STAGE, PATIENT_CLASS = "stage", "patient class"  # only a message has these, and the next
ORDERED = "ordered"  # its order, its requester or its location

A_DOCUMENT = "a document"  # in place of a result. Each has its own, so no answer holds for them all


class Stage(StrEnum):
    """How far a result in a message has got."""

    PENDING = "Pending"
    PRELIMINARY = "Preliminary"
    REOPENED = "Unfinished again"  # after it was final
    NOW_FINAL = "Now final"  # and not sent again
    FINAL = "Final"
    CORRECTED = "Corrected"
    WITHDRAWN = "Withdrawn"


class HeldFor(IntEnum):
    """The causes of a hold that something is later decided on. The numbers are stored."""

    OTHER = 0
    PRELIMINARY = 1
    WITHDRAWAL = 2  # it withdraws a result, or is withdrawn
    ANOTHERS_SAMPLE = 3  # the lab has filed its sample under another woman
    LAST_YEAR = 4  # its date may have last year's number


class Expectation(Protocol):
    """The markers to look for, and those whose bad results hold a row back."""

    @property
    def catalogue(self) -> Catalogue: ...

    @property
    def disease(self) -> Disease: ...

    @property
    def needed(self) -> set[str]: ...

    @property
    def reads_outcomes(self) -> bool: ...

    @property
    def critical_levels(self) -> Mapping[str, Sequence[float]]:
        """For each marker that has one, its critical level under each protocol. The leading marker is first."""


class Origin(Protocol):
    """Where some entries came from.

    A row is what its sender would count as one: a line of a table, or a form. It gives one entry for each visit in
    it. A place is the number of a spot in a row, such as a column, and its label is what the sender calls that spot.
    """

    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str:
        """A hash of all that was sent."""

    @property
    def rows(self) -> Ints:
        """The row of each entry, counted from nought. They never go down."""

    @property
    def labels(self) -> Sequence[str]:
        """The label of each place."""

    def has(self, field: str) -> bool:
        """Say whether the sender has a place for the field, even if it is empty."""

    def places(self, field: str) -> Ints:
        """Give the field's place for each entry, or NOWHERE."""

    def field_at(self, entry: int, place: int) -> str:
        """Name the field that a place holds for an entry. It is "result" for any marker."""

    def address(self, entry: int, place: int) -> str:
        """Say where a person would find it, as in "D14"."""

    def written(self, entries: Ints, place: int) -> Objects:
        """Give the text at one place for each of these entries, with any correction made."""

    def signature(self, entry: int, patient_id: str) -> str:
        """Give a hash that is the same whenever this entry comes again, wherever it then stands."""

    def as_received(self, entry: int) -> str:
        """Give JSON from which a held entry can be read again."""

    def kept_as_written(self, entries: Ints) -> Objects:
        """Give, for each entry, JSON of the texts that no field holds, by label. It is empty if there are none."""

    def describe(self, options: ImportOptions) -> str:
        """Give JSON of how it was all read."""


class Holds:
    """Why entries are held back. Each keeps the first cause found, with its code and the place that it was in."""

    def __init__(self, entries: int) -> None:
        self.cause = repeated("", entries)
        self.code = np.full(entries, HeldFor.OTHER)
        self.place = np.full(entries, NOWHERE)

    @property
    def held(self) -> Mask:
        return known(self.cause)

    def add(
        self, entries: Ints, places: Ints, cause: str | Callable[[int], str], code: HeldFor = HeldFor.OTHER
    ) -> None:
        """Hold these entries. `cause` may be a function of the position in `entries`."""
        for position in np.flatnonzero(self.cause[entries] == "")[::-1].tolist():
            self.cause[entries[position]] = cause if isinstance(cause, str) else cause(position)
            self.code[entries[position]], self.place[entries[position]] = code, places[position]

    def where(self, mask: Mask, places: Ints, cause: str | Callable[[int], str], code: HeldFor = HeldFor.OTHER) -> None:
        """Hold the entries that are chosen. `cause` may be a function of the entry."""
        entries = np.flatnonzero(mask)
        self.add(entries, places[entries], cause if isinstance(cause, str) else lambda at: cause(entries[at]), code)


@dataclass(frozen=True)
class Aside:
    """Words that stand beside results and may speak against them, such as a status, a specimen or a comment."""

    label: str
    kind: str  # empty if it is of no known kind
    place: int
    texts: Sequence[str]  # the distinct ones
    codes: Ints  # each entry's position among the texts
    markers: Sequence[str] = ()  # those that it speaks of; with none, it speaks of them all
    role: str = ""  # the field of its column, if that has one
    has_high_numbers: bool = False  # in the ordinary cells of its column, so that one in an odd cell is no sign

    def entries_by_text(self, wanted: Callable[[str], object]) -> dict[str, Ints]:
        """Find the entries of each text that is `wanted`. An empty one never is."""
        chosen = np.array([bool(text and wanted(text)) for text in self.texts], dtype=bool)
        entries = np.flatnonzero(chosen[self.codes])
        found = defaultdict(list)
        for entry, code in zip(entries.tolist(), self.codes[entries].tolist(), strict=True):
            found[self.texts[code]].append(entry)
        return {text: np.array(own) for text, own in found.items()}


@dataclass(frozen=True)
class ReadResults:
    """Results in the catalogue's units."""

    results: Results
    place: Ints
    causes: Objects  # why each cannot be taken
    converted: Mask  # from another unit
    in_unknown_unit: Mask  # and that is why it cannot be taken

    def set_aside(self, chosen: Ints | Mask, cause: str | Objects) -> None:
        """Leave these as they were written, so that they reach no score or guard."""
        self.causes[chosen], self.results.value[chosen], self.results.qualifier[chosen] = cause, np.nan, ""
        self.in_unknown_unit[chosen] = False


@dataclass(frozen=True)
class Unsettled:
    """A place whose label nobody has explained. Its words are kept, and are an aside meanwhile."""

    label: str
    place: int
    texts: Sequence[str]  # the commonest first
    suggestion: str  # a field, or empty to set it aside
    telling: Sequence[str]  # the texts that speak for the suggestion


class Alarm(NamedTuple):
    """A critical level that a result may have. While its row is held, that stands as its value."""

    value: float
    qualifier: str
    words: str


class Withdrawal(NamedTuple):
    entry: int
    marker: str  # empty for the whole sample
    value: float  # NaN if the row gives none
    reason: str


@dataclass
class Incoming:
    """Entries and their results, as they were sent. The checks add to the holds and the questions."""

    origin: Origin
    entries: Entries
    read: ReadResults
    particulars: Particulars
    stated: dict[Detail, Objects]  # for the register, by entry
    asides: list[Aside]
    faults: dict[str, Objects]  # for some fields, why each entry's value could not be read
    tested: Objects  # each entry's marker, where an entry is one result
    is_note: Mask  # a footnote, a page title, a total, or a row of another form
    other_test: Mask  # it is of a test that is no marker
    holds: Holds
    questions: Questions
    options: ImportOptions  # with whatever reading it showed, such as the order of its dates
    notices: list[str]
    skipped: Mask = field(kw_only=True)  # left out by an answer
    result_markers: list[str] = field(default_factory=list)  # that have a place of their own
    unsettled: Sequence[Unsettled] = ()
    unexplained: Mapping[str, Objects] = field(default_factory=dict)  # each entry's unsettled words from no column
    fragments: Mapping[Detail, Objects] = field(default_factory=dict)  # of an address or a GP that is not stated
    captions: Sequence[str] = ()  # the labels of all such words, settled or not
    strays: Sequence[int] = ()  # the entries that only stand for a result from outside what was read
    updates: Sequence[int] = ()  # the entries that only bring news of someone, if she is the lab's
    risk_groups: Sequence[str] = ()  # those that are defined
    is_id_national: bool = False  # her national number serves as her ID
    withdrawals: list[Withdrawal] = field(default_factory=list)
    alarms: dict[int, Alarm] = field(default_factory=dict)  # by position among the results

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def records(self) -> Records:
        return Records(self.entries, self.read.results)

    @property
    def is_offered(self) -> Mask:
        """The entries that speak of a woman or her sample, and that no answer has left out."""
        return ~(self.is_note | self.other_test | self.skipped)

    @property
    def result_places(self) -> Ints:
        """The place of each entry's result, where an entry is one result."""
        places = np.full(len(self), NOWHERE)
        places[self.read.results.entry] = self.read.place
        return places

    @property
    def is_of_messages(self) -> bool:
        return any(aside.kind == STAGE for aside in self.asides)

    def label(self, field: str) -> str:
        """Give what the sender calls a field that it has."""
        places = self.origin.places(field)
        return self.origin.labels[int(places[places != NOWHERE][0])]

    def results_of(self, entries: Ints, marker: str, place: int) -> Ints:
        """Find these entries' results for a marker or, with none, for their own tests. Any that they lack is added."""
        results, wanted = self.read.results, repeated(marker, len(self)) if marker else self.tested
        entries = entries[known(wanted[entries]) & (~known(self.tested) | (self.tested == wanted))[entries]]
        own = np.flatnonzero(np.isin(results.entry, entries) & (results.marker == wanted[results.entry]))
        lacking = np.setdiff1d(entries, results.entry[own])
        if not len(lacking):
            return own
        self.read = ReadResults(
            Results.join([results, Results.of(len(lacking), entry=lacking, marker=wanted[lacking])]),
            np.append(self.read.place, np.full(len(lacking), place)),
            np.append(self.read.causes, repeated("", len(lacking))),
            np.append(self.read.converted, np.zeros(len(lacking), dtype=bool)),
            np.append(self.read.in_unknown_unit, np.zeros(len(lacking), dtype=bool)),
        )
        return np.append(own, len(results) + np.arange(len(lacking)))

    def end_alarms(self, results: Ints) -> None:
        for result in results.tolist():
            self.alarms.pop(result, None)

    def hold(self, mask: Mask, field: str, cause: str | Callable[[int], str]) -> None:
        """Hold the entries that are chosen, for what one field says. `cause` may be a function of the entry."""
        if mask.any():
            self.holds.where(mask, self.origin.places(field), cause)

    def hold_faults(self, field: str, among: Mask | bool = True) -> None:
        """Hold the entries whose value for the field could not be read."""
        if (causes := self.faults.get(field)) is not None:
            self.hold(known(causes) & among, field, causes.__getitem__)
