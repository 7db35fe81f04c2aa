"""Whose address, phone or email a column holds, where her GP or her next of kin has the same header."""

import re
from collections.abc import Sequence
from dataclasses import replace

from engine.importing.cell_parsers.headers import STATED, Meaning
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.options import IGNORE

AS_THE_GPS = dict.fromkeys(("address", "house", "address_part"), "gp_part") | {"phone": "gp_phone", "email": "gp_email"}


def with_only_her_contacts(labels: Sequence[str], meanings: list[Meaning]) -> list[Meaning]:
    """A header that comes again after the GP's name is the GP's.

    Any other second address, and whatever comes straight after another person, is left for someone to settle.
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
        if is_again and earlier < gp:
            kept[index] = replace(meaning, role=AS_THE_GPS[meaning.role])
        elif is_again or is_anothers:
            kept[index] = replace(meaning, role=IGNORE)
    return kept
