"""What a message has that is neither read nor known to be harmless. A field that these lists lack is asked about."""

import re
from collections.abc import Iterable
from functools import lru_cache

from engine.hl7.segments import Delimiters, Segment

Unread = tuple[tuple[str, str], ...]  # each place, such as "OBR-31", with its words

# The sender's software, a message's event, and her kin, allergies, insurers, bills and the staff who took part.
_HARMLESS_SEGMENTS = ("SFT", "UAC", "EVN", "NK1", "AL1", "GT1", "IN1", "IN2", "IN3", "FT1", "ROL", "PRT", "CTD")
_READ = {
    "MSH": (3, 4, 7, 9, 10, 11, 12, 15, 16, 18),
    "PID": (2, 3, 5, 7, 8, 29, 30),
    "PV1": (2, 3, 36),
    "ORC": (12, 29),
    "OBR": (3, 4, 7, 13, 14, 15, 16, 22, 25),
    "OBX": (2, 3, 5, 6, 8, 11, 14),
    "SPM": (2, 4, 17, 18, 21, 24),
}
# Only the first repeat of these is read, so one that has more is unread.
_READ_ONCE = {"PV1": (2, 36), "ORC": (29,), "OBR": (4, 7, 25), "OBX": (3, 6, 11), "SPM": (4, 17)}
# These number, time or route something, name a person or a place, or are her demographics or a reference range.
_HARMLESS = {
    "MSH": (1, 2, 5, 6, 8, 13, 17, *range(19, 26)),
    "PID": (1, 4, 6, *range(9, 29), 33, 34, 39, 40),
    "PD1": (3, 4),
    "PV1": (1, *range(5, 10), 17, *range(19, 36), 39, *range(44, 53)),
    "ORC": (2, 3, 4, *range(6, 12), 13, 14, 15, 17, 18, 19, *range(21, 25), 27, 30, 31),
    "OBR": (1, 2, 5, 6, 8, 9, 10, 17, 23, 24, *range(26, 30), *range(32, 38), 44),
    "NTE": (1, 3, 5, 6, 7, 8),  # NTE-3 is read with whatever it follows
    "TQ1": (1, 2, 7, 8, 9),
    "OBX": (1, 4, 7, 10, 12, 15, 16, 19, 21, 23, 24, 25),
    "SPM": (1, 3, 12, 19, 26, 27, 30, 31),
}
_KNOWN_CODES = {  # with any other code, the field is unread
    ("PID", 31): ("N",),  # her identity is not unknown
    ("PV1", 4): ("R", "C"),  # routine or elective
    ("ORC", 1): ("RE", "NW", "SC", "OK", "SN", "NA", "SR", "CN", "CA", "OC", "CR"),
    ("ORC", 5): ("CM", "IP", "SC", "A", "CA"),
    ("OBR", 11): ("A", "G", "L", "O", "P", "S"),  # who was to take the sample
    ("NTE", 2): ("L", "P", "O"),  # who wrote it
    ("NTE", 4): ("RE", "GI", "AI", "PI", "GR", "1R", "2R"),  # what kind of comment it is
    ("OBX", 29): ("RSLT",),
    ("SPM", 11): ("P",),  # a patient's, and not a control or a pool
    ("SPM", 20): ("Y",),  # it is still available
}
# A sender fills these from its own tables, so long words in them are no sign of a comment.
_CODED_PLACES = ("PV1-10", "PV1-18", "PV2", "DG1", "ORC-16", "OBR-31", "OBX-17", "OBX-18", "SPM-7", "SPM-8", "SAC")
_CODING_SYSTEM = re.compile(r"HL7\d{4}|99\w+|L|LN|SCT|SNM")
LAST_FIELD = 60  # no version has so many, so any later ones are taken together


def in_words(segment: Segment, fields: Iterable[int], skipped: int = 0) -> str:
    """Give all that some fields say, less their coding systems and the first few components."""
    mark, said = segment.delimiters.subcomponent, []
    for parts in (parts for field in fields for parts in segment.repeats(field)):
        own = [part for each in parts[skipped:] for part in each.split(mark) if not _CODING_SYSTEM.fullmatch(part)]
        own = [" ".join(words) for part in own if (words := part.split())]
        is_a_number = not any(map(str.isalpha, "".join(own)))  # such as >^5000 or ^1^:^100
        said += ["".join(own)] if is_a_number else own
    return "; ".join(filter(None, said))


def may_be_a_comment(place: str, texts: Iterable[str]) -> bool:
    """Tell someone's own sentence from a row of codes and names."""
    return place not in _CODED_PLACES and any(len(part.split()) > 2 for text in texts for part in text.split("; "))


@lru_cache(1024)
def _open_fields(name: str, count: int) -> list[int]:
    return [field for field in range(1, count) if field not in (*_READ.get(name, ()), *_HARMLESS[name])]


@lru_cache(4096)
def _said_by(name: str, field: int, text: str, delimiters: Delimiters, encoding: str) -> str:
    """Most fields say the same in every message, so each text is taken apart once."""
    alone = Segment(0, [name, *text.split(delimiters.field)], delimiters, encoding)
    is_known = all(each[0] in _KNOWN_CODES.get((name, field), ()) for each in alone.repeats(1))
    return "" if is_known and len(alone.fields) == 2 else in_words(alone, range(1, len(alone.fields)))


def unread_fields(segment: Segment) -> Unread:
    """Give what is left of a segment that has been read."""
    name, fields = segment.name, segment.fields
    if not name:
        return ()
    if len(fields) > LAST_FIELD:
        fields = [*fields[:LAST_FIELD], segment.delimiters.field.join(fields[LAST_FIELD:])]
    mark = segment.delimiters.repeat
    repeated = [field for field in _READ_ONCE.get(name, ()) if field < len(fields) and mark in fields[field]]
    return tuple(
        (f"{name}-{field}", words)
        for field in _open_fields(name, len(fields)) + repeated
        if fields[field] and (words := _said_by(name, field, fields[field], segment.delimiters, segment.encoding))
    )


def unread_segment(segment: Segment) -> Unread:
    """Give what is said by a segment that has not been read, such as a Z segment or a second SPM."""
    name = segment.name
    if name in _HARMLESS and name not in _READ:
        return unread_fields(segment)
    first = 2 if len(segment.fields) > 2 and re.fullmatch(r"\d", segment.prose(1)) else 1  # after its set ID
    words = "" if name in _HARMLESS_SEGMENTS else in_words(segment, range(first, len(segment.fields)))
    return ((f"Extra {name}" if name in _READ else name, words),) if words else ()
