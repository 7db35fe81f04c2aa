"""What a message may mean where it gives no result. These lists say what is harmless, and the rest is asked about."""

import re

from engine.hl7.contents import MERGES, RESULTS, UPDATES, Order, Patient, why_unsupported
from engine.hl7.segments import Message, Segment
from engine.hl7.unread_fields import Unread, in_words, unread_fields, unread_segment

# Admissions, transfers, discharges, registrations, leave and changes of doctor, and their cancelling.
_VISITS = {
    f"ADT^A{number:02}" for number in (*range(1, 18), 19, 20, 21, 22, 25, 26, 27, 28, 32, 33, 38, *range(52, 56))
}
_VISITS |= {"ADT^A60", "ADT^A61", "ADT^A62"}
# These move or join visits and accounts. That is harmless if MRG says that they were hers already.
_WITHIN_A_RECORD = tuple(f"ADT^A{number}" for number in (35, 41, 42, 44, 45, 49, 50, 51))
_ORDERS = ("ORM", "OML", "OMG", "OMI")
# Orders, appointments, bills, medicines, vaccines, questions and answers.
_ROUTINE_TYPES = (
    *_ORDERS,
    *("ORR", "ORL", "ORG", "SIU", "DFT", "BAR"),
    *("OMP", "RDE", "RDS", "RAS", "RGV", "VXU", "QRY", "QBP", "ACK"),
)
_PROGRESS = {  # of an order that goes as it should
    ("ORC", 1): ("", "NW", "OK", "SC", "SN", "NA", "SR", "RE", "CN"),
    ("ORC", 5): ("", "SC", "IP", "A", "CM"),
    ("ORC", 16): ("",),  # the reason for a change
    ("OBR", 25): ("", "O", "I", "S", "A", "P", "R", "F"),
    ("SPM", 21): ("",),  # the reason for a rejection
}
# Her doctors, visits, bills, allergies and accidents, and then those that are looked at elsewhere.
_SEEN_TO = ("PD1", "PV1", "PV2", "DB1", "DRG", "ACC", "UB1", "UB2", "IAM", "ARV", "PDA", "MRG", "NTE", "ORC", "SPM")
_DIAGNOSES = ("DG1", "PR1")
# ICD-10, but for tumours, the pelvic organs, pregnancy, the abdomen's symptoms, markers, death, and such a history.
_UNRELATED_DIAGNOSIS = re.compile(r"(?!I46)(?:[ABE-MS-Y]\d|D[5-8]|N[0-6]|R[02-6]|Z[0-2])\d\.?[0-9A-Z]{0,4}")


def may_move_records(message: Message, patient: Patient) -> bool:
    """Say whether it may take records from one patient or give them to another, and is not a merge that can be made."""
    if message.kind in MERGES and not why_unsupported(message):
        return False
    if any(each.name == "MRG" for each in patient.others):
        now, before = ({each.value for each in some} for some in (patient.identifiers, patient.former_identifiers))
        is_known = message.kind in (*_WITHIN_A_RECORD, *_VISITS, *UPDATES, *RESULTS)
        return not (is_known and before and before <= now)
    return message.kind.startswith("ADT") and message.kind not in (*_VISITS, *UPDATES)


def _segments(orders: list[Order]) -> list[Segment]:
    return [each for order in orders for each in (order.common, order.segment, order.specimen, *order.others)]


def is_only_progress(patient: Patient) -> bool:
    """Say whether each of its codes is one of an order that goes as it should."""
    return all(
        segment.first(field).upper() in codes
        for segment in (*patient.others, *_segments(patient.orders))
        for (name, field), codes in _PROGRESS.items()
        if segment.name == name
    )


def is_of_orders(kind: str) -> bool:
    return kind.partition("^")[0] in _ORDERS


def is_new(order: Order) -> bool:
    return order.common.first(1).upper() == "NW"


def has_no_result_yet(order: Order) -> bool:
    """If so, in a message of orders, its observations answer the questions on a request form."""
    control, progress = (order.common.first(field).upper() for field in (1, 5))
    is_under_way = control not in ("", "RE", "CN") and progress not in ("A", "CM")
    return is_new(order) or (is_under_way and order.status in ("", "O", "I", "S", "X"))


def remarks_in(patient: Patient) -> set[str]:
    """Gather its notes, and the reasons that it gives for changing an order or rejecting a sample."""
    found = set(patient.notes)
    for order in patient.orders:
        found |= {*order.notes, order.segment.prose(13), order.common.prose(16)}
        found |= {order.specimen.prose(21), order.specimen.prose(24)}
        found |= {note for each in order.observations for note in each.notes}
    return found - {""}


def is_news(patient: Patient) -> bool:
    return bool(remarks_in(patient)) or not is_only_progress(patient)


def words_in(patient: Patient) -> set[str]:
    """Gather what it says of its samples: their days, their specimens, and every note and observation."""
    found = set(patient.notes)
    for order in patient.orders:
        found |= {*order.notes, order.taken[:8], order.segment.prose(13), order.segment.first(15)}
        found |= {order.specimen.first(4), order.specimen.prose(24)}
        for each in order.observations:
            found |= {*each.notes, "|".join(map(each.segment.prose, (3, 5, 11)))}
    return found - {""}


def _diagnosis_in(segment: Segment) -> str:
    """Give a diagnosis or an operation, unless it is known to have nothing to do with screening."""
    code, _, system = segment.components(3, 3)
    is_icd_10 = (system or segment.first(2) or "I10").upper().replace("-", "").startswith(("I10", "ICD10"))
    is_unrelated = segment.name == "DG1" and is_icd_10 and _UNRELATED_DIAGNOSIS.fullmatch(code)
    return "" if is_unrelated else in_words(segment, (3, 4))


def unread_news(message: Message, patient: Patient, is_of_her_sample: bool) -> Unread:
    """Give what is not known to be harmless in a message with no marker, such as a diagnosis or its very kind."""
    kind, rest = message.kind, [each for each in patient.others if each.name not in _DIAGNOSES]
    found = [(each.name, _diagnosis_in(each)) for each in patient.others if each.name in _DIAGNOSES]
    is_of_something_else = kind in RESULTS or kind.partition("^")[0] in _ROUTINE_TYPES
    if is_of_her_sample:
        found += [each for segment in _segments(patient.orders) for each in unread_fields(segment)]
    elif kind.startswith("ADT"):
        found += [("NTE", note) for note in patient.notes]
    if not (is_of_something_else or kind.startswith("ADT")):
        found.append((kind.replace("^", " ") or "MSH-9", "Sent"))
    if is_of_her_sample or not is_of_something_else:
        found += [each for segment in rest if segment.name not in _SEEN_TO for each in unread_segment(segment)]
    return tuple((place, words) for place, words in found if words)
