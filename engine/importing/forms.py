"""What was typed in a form, as one incoming entry."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from engine.core.columns import Ints, Objects, known, objects, repeated
from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, listed, quoted
from engine.domain.catalogue import Catalogue, Marker
from engine.domain.details import CONTACT_DETAILS, Detail
from engine.domain.records import Entries, Particulars, Results
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.addresses import WORDED_CONTACTS, read_contact, read_lines, says_more_than_a_contact
from engine.importing.cell_parsers.numbers import Reading, decimal_evidence, read_feature, read_result
from engine.importing.cell_parsers.units import in_catalogue_unit
from engine.importing.incoming import COMMENT, CONTACT, NOWHERE, OUT_OF_PLACE, Aside, Holds, Incoming, ReadResults
from engine.importing.options import Customs, ImportOptions
from engine.importing.questions import Questions
from engine.importing.readers.cells import tidy

_OF_THE_ENTRY = {
    "name": words.read_name,
    "risk_group": words.read_risk_group,
    "menopause": words.read_menopause,
    "sample_id": words.read_sample_id,
    "platform": words.read_label,
    "lot": words.read_label,
    "site": words.read_label,
}
_PARTICULARS = {"national_id": words.read_national_id, "requester": words.read_label, "location": words.read_label}
_OF_THE_REGISTER = (Detail.ADDRESS, Detail.GP, Detail.CONSULTANT)


@dataclass(frozen=True)
class Form:
    """A woman to enrol or, with a sample's day, her results."""

    title: str
    patient_id: str
    born: float = math.nan
    first_due: float = math.nan
    sample_day: float = math.nan
    texts: Mapping[str, str] = field(default_factory=dict)  # by field, such as "name"
    results: Mapping[str, str] = field(default_factory=dict)  # by marker

    @property
    def filled(self) -> dict[str, str]:
        """All that was typed, by field or marker."""
        days = {"date_of_birth": self.born, "first_due": self.first_due, "sample_date": self.sample_day}
        typed = {"patient_id": self.patient_id, **{name: iso_date(day) for name, day in days.items()}}
        return {str(name): tidy(text) for name, text in {**typed, **self.texts, **self.results}.items() if tidy(text)}


class FormOrigin:
    """A form is one row, and each field that was filled in is a place."""

    def __init__(self, form: Form) -> None:
        self._filled, self._markers = form.filled, set(form.results)
        self.name, self.labels, self.rows = form.title, list(self._filled), np.zeros(1, dtype=np.int64)
        self.digest = hashlib.sha256(self.as_received(0).encode()).hexdigest()

    def has(self, field: str) -> bool:
        return field in self._filled

    def places(self, field: str) -> Ints:
        return np.array([self.labels.index(field) if self.has(field) else NOWHERE])

    def field_at(self, entry: int, place: int) -> str:
        return "" if place == NOWHERE else "result" if self.labels[place] in self._markers else self.labels[place]

    def address(self, entry: int, place: int) -> str:
        return "the form" if place == NOWHERE else self.labels[place]

    def written(self, entries: Ints, place: int) -> Objects:
        return repeated(self._filled[self.labels[place]], len(entries))

    def signature(self, entry: int, patient_id: str) -> str:
        return self.digest

    def as_received(self, entry: int) -> str:
        return json.dumps(self._filled)

    def kept_as_written(self, entries: Ints) -> Objects:
        return repeated(json.dumps({COMMENT: self._filled[COMMENT]}) if self.has(COMMENT) else "", len(entries))

    def describe(self, options: ImportOptions) -> str:
        return json.dumps({"fields": self.labels, "answers": dict(options.answers)})


def _reading(marker: Marker, text: str) -> Reading:
    if decimal_evidence([text])[1] and "," in text:
        as_point, as_comma = (read_result(text, mark).reported for mark in ".,")
        return Reading(reported=text, cause=f"{quoted(text)} is ambiguous. Write it as {as_point} or {as_comma}.")
    reading = (read_feature if marker.takes_words else read_result)(text, ".")
    return in_catalogue_unit(reading, marker, reading.unit, "")


def _read_results(form: Form, origin: FormOrigin, catalogue: Catalogue) -> ReadResults:
    if unknown := [name for name in form.results if not catalogue.find(name)]:
        names = listed([marker.name for marker in catalogue.markers], 40, "or")
        raise RefusalError(f"There is no marker {quoted(unknown[0])}.", f"Use {names}.")
    typed = {name: text for name, text in form.filled.items() if name in form.results and not words.is_blank(text)}
    markers = [catalogue[catalogue.spelt(name)] for name in typed]
    readings = [_reading(marker, text) for marker, text in zip(markers, typed.values(), strict=True)]

    def each(part: str) -> Objects:
        return objects(getattr(reading, part) for reading in readings)

    results = Results.of(
        len(typed),
        entry=np.zeros(len(typed), dtype=np.int64),
        marker=objects(marker.name for marker in markers),
        value=each("value").astype(float),
        qualifier=each("qualifier"),
        flag=each("flag"),
        reported=each("reported"),
        raw=objects(typed.values()),
    )
    places = np.array([origin.labels.index(name) for name in typed], dtype=np.int64)
    return ReadResults(results, places, each("cause"), known(each("unit")), each("in_unknown_unit").astype(bool))


def _asides(origin: FormOrigin, filled: Mapping[str, str]) -> Iterator[Aside]:
    """Give its comment, and her name and contacts, where a clerk may also type what has become of her."""
    yield Aside(COMMENT, COMMENT, origin.places(COMMENT)[0], [filled.get(COMMENT, "")], origin.rows)
    for name in filter(origin.has, WORDED_CONTACTS):
        label, place, text = name.capitalize(), origin.places(name)[0], filled[name]
        yield Aside(label, CONTACT, place, [text], origin.rows)
        if says_more_than_a_contact(name, text):
            yield Aside(label, OUT_OF_PLACE, place, [text], origin.rows)


def read_form(form: Form, catalogue: Catalogue, options: ImportOptions, customs: Customs) -> Incoming:
    """Type what a form says. It then meets the checks that a file's row does."""
    if unknown := sorted(
        form.texts.keys() - {*_OF_THE_ENTRY, *_PARTICULARS, *_OF_THE_REGISTER, *CONTACT_DETAILS, COMMENT}
    ):
        raise RefusalError(f"A form has no field {quoted(unknown[0])}.")
    origin, filled = FormOrigin(form), form.filled
    readers = {"patient_id": words.read_id, **_OF_THE_ENTRY, **_PARTICULARS}
    readings = {name: reader(filled.get(name, "")) for name, reader in readers.items()}
    values = {name: objects([value]) for name, (value, _) in readings.items()}
    stated = {detail: objects([read_lines(filled[detail])]) for detail in _OF_THE_REGISTER if detail in filled}
    stated |= {
        detail: objects([read_contact(detail, filled[detail])]) for detail in CONTACT_DETAILS if detail in filled
    }
    if Detail.FIRST_DUE in filled:
        stated[Detail.FIRST_DUE] = objects([filled[Detail.FIRST_DUE]])
    particulars = Particulars.of(1, **{name: values.pop(name) for name in _PARTICULARS})
    entries = Entries.of(
        1,
        birth_day=np.array([form.born]),
        day=np.array([form.sample_day]),
        is_visit=np.array([bool(form.results)]),
        file_name=objects([origin.name]),
        file_hash=objects([origin.digest]),
        row=np.ones(1, dtype=np.int64),
        **values,
    )
    return Incoming(
        origin=origin,
        entries=entries,
        read=_read_results(form, origin, catalogue),
        particulars=particulars,
        stated=stated,
        asides=list(_asides(origin, filled)),
        faults={name: objects([cause]) for name, (_, cause) in readings.items()},
        tested=objects([""]),
        is_note=np.zeros(1, dtype=bool),
        other_test=np.zeros(1, dtype=bool),
        skipped=np.zeros(1, dtype=bool),
        holds=Holds(1),
        questions=Questions(options.answers, customs.answers),
        options=options,
        notices=[],
    )
