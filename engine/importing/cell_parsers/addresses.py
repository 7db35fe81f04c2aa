"""How to reach her or her doctor: lines with commas between them, a phone number or an email address."""

import re

from engine.domain.details import EMAILS, Detail
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.known_words import has_word, mentions, word_set, words_of
from engine.importing.readers.cells import Cell, cell_text

_NOT_GIVEN = re.compile(
    r"\W*(?:none|nil|same|as (?:above|before)|tb[ac]|nfa|no (?:gp|address|fixed \w+)"
    r"|(?:un|not )(?:registered|recorded|given|stated)|(?:gp|address) (?:unknown|not known))?\W*",
    re.I,
)
_NO_POSTCODE = re.compile(r"\bZZ99\b", re.I)  # the NHS's, for no fixed abode or an unknown address
_DATE = re.compile(r"\b(?:\d\d?[/.-]\d\d?[/.-]\d\d(?:\d\d)?|\d\d?[/.]20\d\d|20\d\d-\d\d-\d\d)\b")
_ENDS_IN_A_YEAR = re.compile(r"[^\d,]+ 20\d\d")  # on a later line, that may be a postcode
_NICKNAME = re.compile(r"(?<=[^\W\d_] )\(([^\W\d_]+)\)(?= [^\W\d_])")
_COUNTY = re.compile(r"((?:^(?=[^,]*$)|,)[^\d,(]+)\(([^\W\d_]+)\)")  # after a town, on a line of its own
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.[^\s@]+")
_IN_BRACKETS = re.compile(r"[(\[]\s*(?!n[eé]e\b|geb\b)([^)\]]*)", re.I)
_SET_APART = re.compile(r"(?:\s[-–—/]+\s|[*+!:])(.*)")
_BEFORE_A_HOUSE = re.compile(r"([^\W\d_]+) \d{1,4}[A-Za-z]? [^\W\d_]{2}")
FEWEST_PHONE_DIGITS = 6
NAMES = ("name", "given_name", "family_name")
WORDED_CONTACTS = (*NAMES, "address", "phone", "email")


def read_lines(cell: Cell) -> str:
    lines = (words.read_label(line.strip(" ,"))[0] for line in cell_text(cell).splitlines())
    text = "" if words.fault_in(cell) else ", ".join(filter(None, lines))
    return "" if _NOT_GIVEN.fullmatch(text) else text


def is_address(text: str) -> bool:
    """Tell a first line from words that stand in for one, such as "*** No address given ***" or a code."""
    if not re.search(r"[^\W\d_]{2}", text) or re.fullmatch(r"[A-Za-z]{0,2}\d{4,}", text) or _NO_POSTCODE.search(text):
        return False
    is_apology = not text[0].isalnum() or mentions(text, "negations", "unknown_words")
    return any(map(str.isdigit, text)) or not is_apology


def can_replace(address: str, earlier: str) -> bool:
    """Tell a new address from words in any language: it has a number, or two lines if the earlier one had none."""
    has_number, had_number = (any(map(str.isdigit, _DATE.sub("", each))) for each in (address, earlier))
    is_a_stand_in = _NO_POSTCODE.search(address) or mentions(address.partition(",")[0], "unknown_words")
    is_shaped_as_one = has_number or ("," in address and not had_number)
    return is_shaped_as_one and not (is_a_stand_in or _ENDS_IN_A_YEAR.fullmatch(address))


def _may_be_a_name(word: str) -> bool:
    return word.istitle() and not mentions(word, "address_doubts", "earlier_words", "unknown_words", "relatives")


def _added_to_a_name(role: str, text: str) -> list[str]:
    """List what is in brackets or set apart, and words in small letters beside a name that is whole without them."""
    text = _NICKNAME.sub(lambda found: "" if _may_be_a_name(found[1]) else found[0], text)
    added = [*_IN_BRACKETS.findall(text), *_SET_APART.findall(text)]
    parts = re.split(r"[(\[]", text)[0].split()
    if sum(part[0].isupper() for part in parts) > (role == "name"):
        added += [part for part in parts if part.islower() and "-" not in part]
    return added


def _added_to_an_address(text: str) -> list[str]:
    """List what is in brackets, a phrase set apart, and a word that leads up to her house, as "of 4 High St"."""
    text = _COUNTY.sub(lambda found: found[1] if _may_be_a_name(found[2]) else found[0], text)
    added = [each for each in _IN_BRACKETS.findall(text) if len(each) > 2]  # "(MI)" is a province
    for rest in map(str.strip, _SET_APART.findall(_IN_BRACKETS.sub("", text).replace(")", ""))):
        is_a_place = any(map(str.isdigit, rest)) or (rest[:1].isupper() and (" " not in rest or rest.istitle()))
        added += [] if is_a_place else [rest]
    if not text.islower():
        added += [word for word in _BEFORE_A_HOUSE.findall(text) if word.islower()]
    return added


def says_more_than_a_contact(role: str, text: str, has_other_lines: bool = False) -> bool:
    """Tell whether a cell for her name, address, phone or email has words that are none of those, in any language.

    With its other lines, a house's name is an address.
    """
    usual = word_set("contact_words", "negations", "unknown_words")
    if role == "address" and (has_other_lines or can_replace(text, "")):
        rest, usual = " ".join(_added_to_an_address(text)), word_set("address_words")
    elif role == "address":
        rest = text
    elif role in ("phone", "email"):
        rest = _EMAIL.sub(" ", text)
    elif has_word(text) and ("?" in (text[0], text[-1]) or _DATE.search(text)):  # a doubt, or the day of some event
        return True
    else:
        rest, usual = " ".join(_added_to_a_name(role, text)), usual | word_set("name_particles")
    if not has_word(rest) or not read_lines(rest):
        return False
    return any(word.isalpha() and has_word(word) and word not in usual for word in words_of(rest))


def read_contact(detail: Detail, cell: Cell) -> str:
    """Give a phone number or an email address as it is written, or nothing if it is none."""
    text = words.read_id(cell)[0]
    if detail in EMAILS:
        return text if _EMAIL.search(text) else ""
    digits = re.sub(r"\D", "", text)
    return text if len(digits) >= FEWEST_PHONE_DIGITS and len(set(digits)) > 1 else ""
