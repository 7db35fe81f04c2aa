"""The names of wards, clinics and surgeries, which come and go in any lab's files and say nothing of her."""

import re

from engine.importing.cell_parsers.known_words import is_one_of, listed_phrases, plain_words

_WORD_AND_NUMBER = re.compile(r"\b([^\W\d_]+)[ .:#]*\d+[A-Za-z]?\b(?![.,]\d)")
_SHORT_CODE = re.compile(r"[a-z]?\d{0,2}[a-z]?")


def without_room_numbers(text: str) -> str:
    """Leave out each number that only labels something, as in "Clinic 305" or "bleep 4471"."""
    return _WORD_AND_NUMBER.sub(lambda found: found[1] if is_one_of(found[1], "numbered_things") else found[0], text)


def is_a_named_place(text: str) -> bool:
    """Tell a name such as "Oakfield Medical Centre"."""
    plain = plain_words(text)
    is_a_name = all(word[0].isupper() for word in text.split()) and "?" not in text
    return is_a_name and any(found.end() == len(plain) for found in listed_phrases("named_places").finditer(plain))


def is_a_plain_place(text: str) -> bool:
    """Tell whether the whole of a cell is an everyday place or priority, such as "Gynae Clinic 305"."""
    plain = plain_words(without_room_numbers(text))
    rest, everyday_words = listed_phrases("place_words", "numbered_things").subn("", plain)
    is_everyday = everyday_words > 0 and _SHORT_CODE.fullmatch(rest.strip()) and not re.search(r"[?>≥†]", text)
    return bool(is_everyday) or is_a_named_place(text)
