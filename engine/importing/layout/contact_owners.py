"""Whose name, address, phone or email a column holds, where her GP or her next of kin has the same header."""

import re
from collections.abc import Sequence
from dataclasses import replace

from engine.importing.cell_parsers.headers import STATED, VAGUE, Meaning
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.options import IGNORE

AS_THE_GPS = dict.fromkeys(("address", "house", "address_part"), "gp_part") | {"phone": "gp_phone", "email": "gp_email"}
_HAVE_AN_ADDRESS = ("gp", "gp_part", "requester", "location")
_OF_AN_ADDRESS = ("address", "house", "address_part")
_BEFORE_HER_NAME = ("patient_id", "national_id", "given_name", "family_name")
_PLAINLY_HERS = re.compile(r"patient|home", re.I)


def _may_be_a_doctors(label: str, meaning: Meaning, before: Meaning) -> bool:
    """Tell an address straight after a doctor or a practice. A field's own name, as in the template, is always hers."""
    follows_one = before.role in _HAVE_AN_ADDRESS and before.rank != VAGUE
    return follows_one and meaning.role in _OF_AN_ADDRESS and label != meaning.role and not _PLAINLY_HERS.search(label)


def with_only_her_name(labels: Sequence[str], meanings: list[Meaning]) -> list[Meaning]:
    """Where her name has come in parts, a bare "Name" among later columns is a doctor's, a relative's or a test's."""
    kept, roles = list(meanings), [meaning.role for meaning in meanings]
    for index, (label, meaning) in enumerate(zip(labels, meanings, strict=True)):
        is_bare = meaning.role == "name" and meaning.rank != STATED and label.casefold() == "name"
        if is_bare and "family_name" in roles[:index] and roles[index - 1] not in _BEFORE_HER_NAME:
            kept[index] = replace(meaning, role=IGNORE)
    return kept


def with_only_her_contacts(labels: Sequence[str], meanings: list[Meaning]) -> list[Meaning]:
    """A header that comes again after the GP's name is the GP's.

    Any other second address, and whatever comes straight after another person or a practice, is left to be settled.
    """
    headers = [re.sub(r" \(column [A-Z]+\)$", "", label).casefold() for label in labels]
    first, kept = dict[object, int](), list(meanings)
    gp, is_anothers = -1, False
    for index, (header, meaning) in enumerate(zip(headers, meanings, strict=True)):
        if meaning.role not in AS_THE_GPS:
            is_anothers = mentions(header, "other_people") or (is_anothers and "relation" in header)
            gp = -1 if is_anothers else index if meaning.role in ("gp", "gp_part") else gp
            continue
        if meaning.rank == STATED:
            continue
        # "Home address" and "Postal address" are two addresses, and "Address 1" and "Address 2" are lines of one.
        earlier = first.setdefault(("address", meaning.visit) if meaning.role == "address" else header, index)
        is_again = any(each != header for each in headers[earlier:index])
        is_anothers |= index > 0 and _may_be_a_doctors(labels[index], meaning, meanings[index - 1])
        if is_again and earlier < gp:
            kept[index] = replace(meaning, role=AS_THE_GPS[meaning.role])
        elif is_again or is_anothers:
            kept[index] = replace(meaning, role=IGNORE)
    return kept
