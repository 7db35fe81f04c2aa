"""What a message says of a patient, as rows: one for each observation, and one for other news of her."""

import datetime as dt
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from engine.core.formatting import quoted
from engine.domain.logged_messages import TubeNote
from engine.hl7.contents import UPDATES, Observation, Order, Patient, chosen_id
from engine.hl7.segments import Message, Segment, padded
from engine.hl7.unread_fields import Unread, in_words, unread_fields, unread_segment
from engine.importing.cell_parsers.known_words import asserts, is_blood, is_one_of, listed_phrases, mentions
from engine.importing.cell_parsers.other_tests import speaks_of_the_sample
from engine.importing.incoming import A_DOCUMENT, Stage
from engine.importing.layout.message_tests import Test, Tests
from engine.importing.options import IGNORE
from engine.importing.readers.cells import Cell, Fault, Moment, cell_text
from engine.importing.readers.messages import Received


class Row(NamedTuple):
    """Each but the last is named for the field that it is read as."""

    patient_id: Cell
    national_id: str = ""
    family_name: str = ""
    given_name: str = ""
    date_of_birth: Cell = ""
    recorded_sex: str = ""
    sample_date: Cell = ""
    received: Cell = ""
    sample_id: str = ""
    specimen_type: str = ""
    requester: str = ""
    location: str = ""
    order: str = ""
    patient_class: str = ""
    test: str = ""
    test_code: str = ""
    result: Cell = ""
    unit: str = ""
    flag: str = ""
    result_status: str = ""
    comment: str = ""
    address: str = ""
    phone: str = ""
    death: Cell = ""
    unread: Unread = ()  # each of which gets a column of its own


COLUMNS = {  # each one's label, and its place in a message
    "Patient ID": "PID-3",
    "National number": "PID-3",
    "Family name": "PID-5",
    "Given name": "PID-5",
    "Date of birth": "PID-7",
    "Sex": "PID-8",
    "Sample date": "SPM-17 or OBR-7",
    "Received": "SPM-18 or OBR-14",
    "Sample ID": "SPM-2 or OBR-3",
    "Specimen": "SPM-4 or OBR-15",
    "Requester": "OBR-16",
    "Location": "PV1-3",
    "Order": "OBR-4",
    "Patient class": "PV1-2",
    "Test": "OBX-3",
    "LOINC": "OBX-3",
    "Result": "OBX-5",
    "Unit": "OBX-6",
    "Flag": "OBX-8",
    "Result status": "OBX-11",
    "Comment": "NTE-3",
    "Address": "PID-11",
    "Phone": "PID-13",
    "Deceased": "PID-29 or PID-30",
}
LABELS = dict(zip(Row._fields[:-1], COLUMNS, strict=True))
ROLES = {label: IGNORE if name in ("order", "patient_class") else name for name, label in LABELS.items()}

_STAGES = {
    **dict.fromkeys("FVBAX", Stage.FINAL),
    **dict.fromkeys("PRS", Stage.PRELIMINARY),
    **dict.fromkeys("INO", Stage.PENDING),
    **dict.fromkeys("DW", Stage.WITHDRAWN),
    "C": Stage.CORRECTED,
    "U": Stage.NOW_FINAL,
}
CANCELLED, UNNAMED = "Cancelled", "Unnamed"
_REFUSED = "Sent in a message that was refused"
_NO_NUMBERS = ("CE", "CWE", "CNE", "CF", "ED", "RP", "DT", "DTM", "TS", "TM", "DR", "XAD", "XCN", "XPN", "CX", "EI")
_DOCUMENTS = ("ED", "RP")
_WORDS = ("TX", "FT", "ST", "CE", "CWE", "CNE", "")
_CODED, _LEVEL = ("CE", "CWE", "CNE"), re.compile(r">\d+|\d{3,5}(?:\.\d+)?")
_TIME = re.compile(r"(\d{4})(-?)(\d\d)\2(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?\d\d(?:\.\d+)?)?)?)?(?:Z|[+-]\d\d:?\d\d)?")


@lru_cache(4096)
def date_cell(text: str) -> Cell:
    """The day as it is written, whatever its zone."""
    if found := _TIME.fullmatch(text):
        try:
            date, minute = dt.date(*map(int, found.group(1, 3, 4))), 60 * int(found[5] or 0) + int(found[6] or 0)
            return Moment.on(date, minute) if 0 < minute < 24 * 60 else date
        except ValueError:
            pass
    return text and Fault(text, f"{quoted(text)} is not a whole date.")


def _coded_words(segment: Segment, field: int) -> str:
    """The text of a coded field or, failing that, its code, its original text, or its alternative text or code."""
    return _words_of_a_code(segment, segment.components(field, 9))


def _words_of_a_code(segment: Segment, parts: list[str]) -> str:
    code, text = (each.split(segment.delimiters.subcomponent) for each in parts[:2])
    return text[0] or "".join(code[1:2]) or code[0] or parts[8] or parts[4] or parts[3]


def _with_code(code: str, text: str) -> str:
    return f"{text} ({code})" if code and text and code != text else text or code


def _value(segment: Segment) -> Cell:
    kind, text = segment.first(2).upper(), segment.prose(5)
    if kind in _DOCUMENTS:
        return text and Fault(A_DOCUMENT, "Its result is in a document, which is not read. Type the result in.")
    if kind in _CODED:
        return _coded_words(segment, 5) or text.strip(segment.delimiters.component)
    if kind in ("SN", "NM") and text.count(segment.delimiters.component):
        text = " ; ".join("".join(each).removeprefix("=") for each in segment.repeats(5))
        if any(segment.components(5, 4)[2:]) or not re.fullmatch(r"[<>=]*", segment.components(5, 1)[0]):
            return Fault(" ".join(filter(None, segment.components(5, 4))), "A range or a ratio is not one result.")
    if re.search(r"\d,\d{3}\b", text):
        return Fault(text, f"{quoted(text)} is ambiguous: its comma may be a decimal mark. Write it without one.")
    return " ".join(text.replace(segment.delimiters.repeat, " ~ ").split())


def _status(own: str, of_order: str, doubt: str) -> str:
    """Give its stage, or else words that hold it until a person has answered for them."""
    if (stage := _STAGES.get(own)) in (Stage.PRELIMINARY, Stage.PENDING, Stage.WITHDRAWN):
        return stage
    if doubt or not stage:
        return f"{own or 'Not given'}, and {doubt}" if doubt else own or "Not given"
    return stage if of_order in ("", "F", "C") or own == "X" else f"{own}, in an order whose status is {of_order}"


def _of_her(patient: Patient, authority: str) -> Row:
    pid, (her, cause) = patient.segment, chosen_id(patient.identifiers, authority)
    sex = pid.first(8)
    return Row(
        Fault("", cause) if cause else her,
        "" if patient.national_id == her else patient.national_id,
        *patient.names,
        date_cell(pid.first(7)),
        "" if sex.upper() in ("U", "N") else sex,
    )


@lru_cache(1024)
def _specimen_named_by(order: str) -> str:
    """A test of a fluid may have the blood test's code, so that only its order's name tells them apart."""
    return order if mentions(order, "other_specimens") else ""


def _unread_beside(header: Segment, patient: Patient, order: Order) -> Unread:
    """Give all that is unread of the message, the patient and the order."""
    request, found = order.segment, list[tuple[str, str]]()
    for segment in (header, patient.segment, patient.visit, order.common, request, order.specimen):
        found += unread_fields(segment)
    for segment in (*patient.others, *order.others):
        found += unread_segment(segment)
    if request.prose(15):  # of which the specimen is read, unless SPM-4 gives one, and not its free text or its site
        is_read = not order.specimen.prose(4) or is_blood(_coded_words(request, 15))
        found += [("OBR-15", words)] if (words := in_words(request, [15], skipped=2 if is_read else 0)) else []
    return tuple(found)


def specimen_of(order: Order) -> str:
    return _coded_words(order.specimen, 4) or _coded_words(order.segment, 15)


def _of_the_order(her: Row, patient: Patient, order: Order) -> Row:
    request, specimen = order.segment, order.specimen
    code, family, given = request.components(16, 3) if request.prose(16) else order.common.components(12, 3)
    place, ordered = patient.visit.components(3, 4), _with_code(*request.components(4, 2))
    return her._replace(
        sample_date=date_cell(order.taken),
        received=date_cell(specimen.first(18) or request.first(14)),
        sample_id=order.sample_id,
        specimen_type=specimen_of(order) or _specimen_named_by(ordered),
        requester=_with_code(code, f"{given} {family.partition(request.delimiters.subcomponent)[0]}".strip()),
        location=(place[0] or place[3]).partition(request.delimiters.subcomponent)[0],
        order=ordered,
        patient_class=patient.visit.first(2) or order.common.first(29),
    )


class Line(NamedTuple):
    sheet: str
    segment: int
    row: Row
    is_sample: bool = True
    markers: tuple[str, ...] = ()  # that it is, or may be, a result of
    is_an_order: bool = False  # with no observation
    written: tuple[str, str] = ("", "")  # when its order was reported, and when its message was made
    is_unknown: bool = False  # a result that is not known to be of a marker, or of anything else

    @property
    def is_an_update(self) -> bool:
        return bool(self.row.address or self.row.phone)


def _is_in_words(segment: Segment) -> bool:
    return segment.first(2).upper() in _WORDS and not segment.prose(5).lstrip("<>= ").replace(".", "").isdecimal()


def _comments_among(observed: list[tuple[Observation, Test]]) -> list[bool]:
    """Many senders write a comment as an observation in words, under its marker's code or under another."""
    measured = {test.marker for each, test in observed if test.marker and not _is_in_words(each.segment)}
    has_marker = any(test.marker for _, test in observed)
    return [
        has_marker and (test.marker in measured or not test.alike) and _is_in_words(each.segment)
        for each, test in observed
    ]


@lru_cache(4096)
def _with_its_name(name: str, value: str) -> str:
    """A grade of haemolysis, a dilution or a gene means nothing without its name. Give "" for anything else."""
    return f"{name}: {value}" if speaks_of_the_sample(name, value) and not mentions(name, "comment_headers") else ""


def _named_remark(segment: Segment, test: Test) -> str:
    return "" if test.alike or test.is_ignored else _with_its_name(_coded_words(segment, 3), cell_text(_value(segment)))


def _as_a_comment(segment: Segment, test: Test) -> str:
    """A bare yes or no answers a question that was asked with the order, such as whether she is pregnant."""
    name, value = _coded_words(segment, 3), cell_text(_value(segment))
    is_understood = test.alike or test.is_ignored or speaks_of_the_sample(name, "yes")  # as "Haemolysed: No" is
    is_an_answer = is_one_of(value, "yes", "no") and not (is_understood or mentions(name, "comment_headers"))
    return f"{name}: {value}" if is_an_answer else _named_remark(segment, test) or value


def _notes_of_the_sample(patient: Patient, order: Order) -> list[str]:
    specimen = order.specimen  # which says why it was rejected, and its condition
    state = (_words_of_a_code(specimen, padded(each, 9)) for field in (21, 24) for each in specimen.repeats(field))
    return [*patient.notes, *order.notes, order.segment.prose(13), *state]


def _without_observations(sample: Row, order: Order, ordered: Test, notes: list[str], tests: Tests) -> Row:
    status = order.status
    row = sample._replace(
        test=ordered.name or UNNAMED, comment=" ".join(filter(None, notes)), result_status=Stage.FINAL
    )
    if ordered.marker and status in ("F", "C"):
        return row._replace(result=Fault("", "Its order is final, and has no result. The message may be cut off."))
    if status in ("F", "C") and not ordered.is_ignored and tests.is_named_in(said := " ".join(order.notes)):
        return row._replace(result=said)  # its notes are all the result that it has
    return row._replace(result=CANCELLED) if order.is_given_up else row._replace(result_status=Stage.PENDING)


def _is_of_an_earlier_day(segment: Segment, taken: Cell) -> bool:
    """A cumulative report repeats old results under a new order. A day's difference may be only a time zone's."""
    observed = date_cell(segment.first(14))
    return isinstance(observed, dt.date) and isinstance(taken, dt.date) and taken.toordinal() - observed.toordinal() > 1


def _is_a_coded_level(segment: Segment, test: Test) -> bool:
    return segment.first(2).upper() in _CODED and not test.is_another and bool(_LEVEL.fullmatch(segment.first(5)))


def _as_a_result(sample: Row, message: Message, order: Order, segment: Segment, test: Test, notes: list[str]) -> Row:
    own, value = segment.first(11).upper(), _value(segment)
    doubt = message.doubt or ("" if message.control_id else "its message has no ID")
    if _is_of_an_earlier_day(segment, sample.sample_date):
        doubt = "its own date, in OBX-14, is before its sample's"
    if len(segment.fields) <= 11 and segment is message.segments[-1]:
        doubt = "its message may be cut off"
    status = _status(own, order.status, doubt)
    if (own == "X" and re.search(r"\d", cell_text(value))) or (own == "C" and value == ""):
        status = Stage.WITHDRAWN
    elif own == "X":
        value, notes = CANCELLED, [*notes, cell_text(value)]
    elif _is_a_coded_level(segment, test):
        value = (
            value if (code := segment.first(5)) == value else f"{code} {cell_text(value)}"
        )  # its code may be the result itself
    unit = segment.first(6) or segment.components(6, 2)[1]
    return sample._replace(
        test=test.marker or test.name,
        test_code=test.loinc,
        result=value,
        unit=re.sub(r"\[(?:arb')?(\w+)\]", r"\1", unit) if "[" in unit else unit,  # UCUM writes k[IU]/L
        flag=" ".join(each[0] for each in segment.repeats(8)),
        result_status=status,
        comment=" ".join(filter(None, notes)),
        unread=() if test.is_another else (*sample.unread, *unread_fields(segment)),
    )


def _words_in_place_of_results(order: Order, sender: str, tests: Tests) -> list[str]:
    """Some senders give a comment on a sample an order of its own."""
    segments = [each.segment for each in order.observations]
    named = [tests.of(sender, order.segment, 4), *(tests.of(sender, each, 3) for each in segments)]
    if not segments or not all(map(_is_in_words, segments)) or any(test.alike or test.is_ignored for test in named):
        return []
    said = (text for each in order.observations for text in (cell_text(_value(each.segment)), *each.notes))
    return [*order.notes, *said]


def warnings_in(order: Order, sender: str, tests: Tests) -> list[str]:
    """Give what another test's order says against the whole tube: that it may not be hers."""
    if any(tests.of(sender, each.segment, 3).alike for each in order.observations):
        return []
    notes = [*order.notes, *(note for each in order.observations for note in each.notes)]
    notes += [order.specimen.prose(21), order.specimen.prose(24), order.common.prose(16)]
    notes += [each.segment.prose(5) for each in order.observations if each.segment.first(2).upper() in _WORDS]
    wrong = (each.segment for each in order.observations if each.segment.first(11).upper() == "W")
    return [
        *(note for note in notes if note and asserts(note, listed_phrases("misidentifying_phrases"))),
        *(f"{_coded_words(each, 3)} of this sample was posted in error, as for the wrong patient." for each in wrong),
    ]


def speaks_only_of_its_sample(order: Order, sender: str, tests: Tests) -> bool:
    """Say whether it may bear on a marker's result, though it has none."""
    ordered = tests.of(sender, order.segment, 4)
    if not order.observations and ordered.alike:
        return False
    is_another_result = ordered.is_another and bool(order.observations)  # whose words are `notes_on_other_tests`
    return (not is_another_result and _is_without_a_result(order, sender, tests)) or bool(
        warnings_in(order, sender, tests)
    )


def _is_of_another_test(order: Order, sender: str, tests: Tests) -> bool:
    if not order.observations:
        return tests.of(sender, order.segment, 4).is_another
    return not any(tests.of(sender, each.segment, 3).alike for each in order.observations)


def _words_on(patient: Patient, order: Order, sender: str, tests: Tests) -> Iterator[str]:
    yield from (*_notes_of_the_sample(patient, order), order.common.prose(16))
    for each in order.observations:
        yield from each.notes
        segment = each.segment
        if _is_in_words(segment) and not tests.of(sender, segment, 3).is_ignored:
            yield (value := cell_text(_value(segment))) and f"{_coded_words(segment, 3)}: {value}"


def notes_on_other_tests(patient: Patient, sender: str, tests: Tests) -> list[TubeNote]:
    """Give all the words on her other tests, but for those that a marker's row of this message carries."""
    others, found = [each for each in patient.orders if _is_of_another_test(each, sender, tests)], []
    for order in others:
        if not (words := list(filter(str.strip, _words_on(patient, order, sender, tests)))) or not order.sample_id:
            continue
        own = [
            each
            for each in patient.orders
            if each.sample_id == order.sample_id and each.observations and each not in others
        ]
        if own and _words_in_place_of_results(order, sender, tests):
            continue
        carried = {note for each in own for note in _notes_of_the_sample(patient, each)}
        carried.update(warnings_in(order, sender, tests) if own else ())
        found += [TubeNote(order.sample_id, " ".join(each.split())) for each in words if each not in carried]
    return [each for each in dict.fromkeys(found) if not is_one_of(each.words, "no_comment")]


def _is_without_a_result(order: Order, sender: str, tests: Tests) -> bool:
    """Say whether no row of a marker could carry what it says of its sample, and nothing else is measured in it."""
    if not order.observations:
        return order.status != "X"
    return bool(_words_in_place_of_results(order, sender, tests))


def _document_in_place_of_a_result(ordered: Test, observed: list[tuple[Observation, Test]]) -> Observation | None:
    """Find a document that is all the result of an order that may be a marker's."""
    kinds = [(each, each.segment.first(2).upper()) for each, _ in observed]
    document = next((each for each, kind in kinds if kind in _DOCUMENTS and each.segment.prose(5)), None)
    if not document or ordered.is_another or ordered.is_ignored or any(test.alike for _, test in observed):
        return None
    beside = (
        each
        for (each, kind), (_, test) in zip(kinds, observed, strict=True)
        if kind not in _NO_NUMBERS and not (ordered.alike and test.is_another)
    )
    return document if all(_is_in_words(each.segment) for each in beside) else None


def _has_its_result(patient: Patient, order: Order, sender: str, tests: Tests, markers: tuple[str, ...]) -> bool:
    """Say whether any order of that day gives one of these markers."""
    same_day = (each for each in patient.orders if each.taken[:8] == order.taken[:8])
    return any(tests.of(sender, each.segment, 3).marker in markers for other in same_day for each in other.observations)


def _lines_of_an_order(
    sample: Row, received: Received, patient: Patient, order: Order, notes: list[str], tests: Tests
) -> Iterator[Line]:
    message, title = received.message, received.title
    ordered = tests.of(message.sender, order.segment, 4)
    observed = [(each, tests.of(message.sender, each.segment, 3)) for each in order.observations]
    if not observed:
        row = _without_observations(sample, order, ordered, notes, tests)
        row = row if ordered.alike or row.result else row._replace(unread=())
        yield Line(title, order.segment.number, row, True, ordered.alike, is_an_order=True)
    if ordered.marker and not any(ordered.marker in test.alike for _, test in observed):
        observed = [(each, tests.under(test, ordered)) for each, test in observed]
    reported = tests.of_its_document(ordered)
    if reported is not ordered and _has_its_result(patient, order, message.sender, tests, reported.alike):
        reported = ordered
    document = _document_in_place_of_a_result(reported, observed)
    if document and ordered.name:  # one code may serve for the documents of every test, so its order is asked about
        observed = [(each, reported if each is document else test) for each, test in observed]
    are_comments = _comments_among(observed)
    for (each, test), is_comment in zip(observed, are_comments, strict=True):
        if is_comment:
            notes += [_as_a_comment(each.segment, test), *each.notes]
        elif not (test.alike or test.is_ignored):  # another test's note may speak of the whole sample
            notes += [_named_remark(each.segment, test)]
            notes += [f"{_coded_words(each.segment, 3)}: {note}" for note in each.notes]
    for (each, test), is_comment in zip(observed, are_comments, strict=True):
        segment = each.segment
        may_be_a_result = each is document or _is_a_coded_level(segment, test)
        has_no_number = segment.first(2).upper() in _NO_NUMBERS and not may_be_a_result
        if is_comment or test.is_ignored or (not test.alike and has_no_number):
            name = "A comment" if is_comment else test.name or UNNAMED
            yield Line(title, segment.number, sample._replace(test=name, unread=()))
        else:
            row = _as_a_result(
                sample, message, order, segment, test, [*notes, *each.notes] if test.alike else each.notes
            )
            yield Line(title, segment.number, row, True, test.alike, is_unknown=not (test.alike or test.is_another))


def _said_in(patient: Patient, order: Order, sender: str, tests: Tests) -> Iterator[str]:
    """Give all the words of an order but those of its markers' own observations."""
    yield from (*patient.notes, *order.notes, order.segment.prose(13))
    for each in order.observations:
        if not (test := tests.of(sender, each.segment, 3)).alike:
            yield from each.notes
            is_unasked = test.is_another or each.segment.first(2).upper() in _NO_NUMBERS
            yield cell_text(_value(each.segment)) if is_unasked and _is_in_words(each.segment) else ""
    # A report in text may have a marker's name on one line, and its level on the next.
    for first, second in pairwise(each.segment for each in order.observations):
        if first.first(3) == second.first(3) and _is_in_words(first) and not tests.of(sender, first, 3).alike:
            name, level = (cell_text(_value(each)) for each in (first, second))
            if re.match(r"[<>=\s]*\d", level) and not tests.given_a_level_in(name):
                yield f"{name} {level}"


def _hear_of_a_level(lines: list[Line], own: Line, marker: str, words: str) -> None:
    """Words anywhere may give a marker's result. Put them beside that result, or else hold them in its place."""
    sample = own.row
    its = [at for at, each in enumerate(lines) if marker in each.markers and each.row.sample_date == sample.sample_date]
    for at in its:
        if words not in (row := lines[at].row).comment and words != cell_text(row.result):
            lines[at] = lines[at]._replace(row=row._replace(comment=f"{row.comment} {words}".strip()))
    if not its:
        result = Fault(words, f"A note on something else may give her {marker}: {quoted(words)}.")
        row = sample._replace(test=marker, result=result, result_status=Stage.FINAL)
        lines.append(own._replace(sheet=f"{own.sheet}, a note on {marker}", row=row, markers=(marker,)))


def _lines_of_her_orders(her: Row, received: Received, patient: Patient, tests: Tests) -> list[Line]:
    orders = [(order, _of_the_order(her, patient, order)) for order in patient.orders]
    lines, levels = list[Line](), list[tuple[Line, str, str]]()
    for order, sample in orders:
        notes = _notes_of_the_sample(patient, order)
        for other, its_sample in orders:
            if other is not order and sample.sample_id and its_sample.sample_id == sample.sample_id:
                said = _words_in_place_of_results(other, received.message.sender, tests)
                notes += dict.fromkeys([*said, *warnings_in(other, received.message.sender, tests)])
        written = order.segment.first(22), received.message.header.first(7)
        if unread := _unread_beside(received.message.header, patient, order):
            sample = sample._replace(unread=unread)
        lines += (
            line._replace(written=written)
            for line in _lines_of_an_order(sample, received, patient, order, notes, tests)
        )
        for words in filter(None, _said_in(patient, order, received.message.sender, tests)):
            own = Line(received.title, order.segment.number, sample, written=written)
            levels += [(own, marker, words) for marker in tests.given_a_level_in(words)]
    for each in levels:
        _hear_of_a_level(lines, *each)
    return lines


def _may_be_critical(line: Line, tests: Tests) -> bool:
    row = line.row
    beside = [row.comment, *(words for _, words in row.unread)]
    return tests.may_be_critical(line.markers, cell_text(row.result), row.unit, row.flag, beside)


def lines_of(received: Received, patient: Patient, authority: str, tests: Tests) -> Iterator[Line]:
    """Give the rows of one patient in a message."""
    her, pid = _of_her(patient, authority), patient.segment
    if patient.unread:
        yield Line(f"{received.title}, other news", pid.number, Row(her.patient_id, unread=patient.unread), False)
        return
    lines = _lines_of_her_orders(her, received, patient, tests)
    if patient.is_refused:  # its status holds each, and the usual checks then raise the alarm
        critical = (line for line in lines if _may_be_critical(line, tests))
        yield from (line._replace(row=line.row._replace(result_status=_REFUSED)) for line in critical)
        return
    yield from lines
    if received.message.kind in UPDATES and not patient.is_only_her_death:
        details = her._replace(address=patient.address, phone=pid.first(13))
        yield Line(received.title, pid.number, details, False, written=("", received.message.header.first(7)))
    if patient.death:
        # It has a row of its own, so that no doubt of her other details can keep it from stopping her letters.
        day = date_cell(pid.first(29))
        died = day if isinstance(day, dt.date) else "Y" if pid.first(29) else patient.death
        yield Line(f"{received.title}, her death", pid.number, Row(her.patient_id, death=died), False)


def unread_label(place: str) -> str:
    """Name the column for a field or a segment that is not read. "PID-18" alone would pass for an ID's header."""
    return f"HL7 {place}"


def sample_of(row: Row) -> tuple[Cell, ...]:
    return row.patient_id, row.sample_date, row.test
