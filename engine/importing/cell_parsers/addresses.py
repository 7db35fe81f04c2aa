"""How to reach her or her doctor: lines with commas between them, a phone number or an email address."""

import re

from engine.core.formatting import fold
from engine.domain.details import EMAILS, Detail
from engine.domain.names import split_suffix
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.known_words import has_word, is_one_of, listed_phrases, mentions, word_set, words_of
from engine.importing.readers.cells import Cell, cell_text

_NOT_GIVEN = re.compile(
    r"\W*(?:none|nil|same|as (?:above|before)|tb[ac]|nfa|no (?:gp|address|fixed \w+)"
    r"|(?:un|not )(?:registered|recorded|given|stated)|(?:gp|address) (?:unknown|not known))?\W*",
    re.I,
)
_NO_POSTCODE = re.compile(r"\bZZ99\b", re.I)  # the NHS's, for no fixed abode or an unknown address
_NO_HOME = re.compile(r"\b(?:nfa|no fixed \w+|homeless)\b", re.I)
_DATE = re.compile(r"\b(?:\d\d?[/.-]\d\d?[/.-]\d\d(?:\d\d)?|\d\d?[/.]20\d\d|20\d\d-\d\d-\d\d)\b")
_ENDS_IN_A_YEAR = re.compile(r"[^\d,]+ 20\d\d")  # on a later line, that may be a postcode
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.[^\s@]+")
_IN_BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]?")
_BIRTH_NAME = re.compile(r"\b(?:n[eé]e|geb\.?) (?:[^\s()]{2,3} )*[^\s()]+", re.I)
_WORD = re.compile(r"[^\W_](?:[^\W_]|[-'’`.?\u0300-\u0dff])*")  # with the marks that some scripts add to letters
_PLAIN_NAME = re.compile(r"(?:[A-Z]+, )?[A-Z][a-z]+(?:,? [A-Z][a-z]*)*|[A-Z]+(?:,? [A-Z]+)*")
_PLAIN_LINES = re.compile(r"[A-Z\d][A-Za-z\d]*(?:,? [A-Z\d][A-Za-z\d]*)*")
_PET_ENDING = re.compile(r"(?:(?<=(.))\1)?(?:ie|y|i)$")
_BEFORE_A_HOUSE = re.compile(r"([^\W\d_]+) \d{1,4}[A-Za-z]? [^\W\d_]{2}")
_NUMBER_SIGNS = re.compile(r"[#№º°ª&\"“”]|(?<=\d)[/:]|/(?=\d)|\b[Cc]/ |\b[Ss]/[Nn]\b|'(?=[st]\b)")
FEWEST_PHONE_DIGITS = 6
NAMES = ("name", "given_name", "family_name")
WORDED_CONTACTS = (*NAMES, "address", "address_part", "phone", "email")


def read_lines(cell: Cell) -> str:
    lines = (words.read_label(line.strip(" ,"))[0] for line in cell_text(cell).splitlines())
    text = "" if words.fault_in(cell) else ", ".join(filter(None, lines))
    return "" if _NOT_GIVEN.fullmatch(text) else text


def says_she_has_no_home(text: str) -> bool:
    return bool(_NO_POSTCODE.search(text) or _NO_HOME.search(text))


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


def _is_small(word: str) -> bool:
    return word.islower() and has_word(word) and "-" not in word


def _is_a_nickname(word: str, name: str) -> bool:
    """Tell a known one, or a piece of her own name, as "Liz" and "Jenny" are of Elizabeth and Jennifer."""
    return is_one_of(word, "nicknames") or (word.isalpha() and _PET_ENDING.sub("", fold(word)) in fold(name))


def has_mixed_capitals(name: str) -> bool:
    """Tell a name such as "Kay KALE", in which only some words are in capitals. "KALE, Kay" is not one."""
    family, comma, given = name.partition(",")
    name = given if comma and family.isupper() else name
    long = [word for word in _WORD.findall(name) if len(word) > 2 and word[0].isupper() and "." not in word]
    return len({word.isupper() for word in long if not is_one_of(word, "female_titles")}) > 1


def _is_a_name(role: str, text: str, may_mix_capitals: bool) -> bool:
    """It is words that are written alike, with perhaps her birth name, a nickname or letters after it."""
    text = _BIRTH_NAME.sub("", split_suffix(text)[0])
    bare = _IN_BRACKETS.sub(" ", text)
    for aside in map(str.strip, _IN_BRACKETS.findall(text)):
        if aside and not (_is_a_nickname(aside, bare) or is_one_of(aside, "female_titles", "other_titles")):
            return False
    parts = [part for part in re.split(r"[\s,^~_]+|(?<=\S)/(?=\S)", bare) if part not in ("", "-", ".")]
    if not all(map(_WORD.fullmatch, parts)) or text.endswith("?") or _DATE.search(text) or " - " in bare.strip():
        return False
    needed = 2 if role == "name" else 1  # words, without which it would be no name
    if len(parts) > needed and not may_mix_capitals and has_mixed_capitals(bare):
        return False
    is_whole = sum(part[0].isupper() for part in parts) >= needed
    return not is_whole or all(is_one_of(part, "name_particles", "contact_words") for part in filter(_is_small, parts))


def _is_a_line(line: str, is_all_small: bool) -> bool:
    """It is a street with its number, or the name of a house or a place."""
    parts = _NUMBER_SIGNS.sub(" ", line).split()
    if not all(map(_WORD.fullmatch, parts)):
        return False
    if any(map(str.isdigit, line)):
        parts = _BEFORE_A_HOUSE.findall(line)
        return is_all_small or all(is_one_of(part, "address_words") for part in filter(_is_small, parts))
    known_small = ("address_words", "name_particles", "place_particles")
    return is_all_small or all(is_one_of(part, *known_small) for part in filter(_is_small, parts))


def _is_an_address(text: str) -> bool:
    """It is lines, with perhaps a flat, a region or a province's letters in brackets."""
    for aside in _IN_BRACKETS.findall(text):
        words = {word for word in words_of(aside) if word.isalpha() and has_word(word)}
        if len(aside) > 2 and not (is_one_of(aside, "regions") or words <= word_set("address_words")):
            return False
    first, *set_apart = re.split(r"\s[-–—/]+\s", _IN_BRACKETS.sub(" ", text))
    if not all(any(map(str.isdigit, rest)) or rest.istitle() or len(rest.split()) < 2 for rest in set_apart):
        return False
    lines = re.split(r"[,;\n^]|(?<=\w\w)/(?=\w\w)", ",".join([first, *set_apart]))
    return all(_is_a_line(line, text.islower()) for line in lines if read_lines(line))


def says_more_than_a_contact(role: str, text: str, is_usual: bool = False) -> bool:
    """Tell whether a cell for her name, address, phone or email is anything but that, or words for having none.

    `is_usual` says that an address has other lines, so that it may be a house's name, or that most names in the column
    have only some words in capitals.
    """
    is_lines = role == "address_part" or (role == "address" and is_usual)
    if (role in NAMES and _PLAIN_NAME.fullmatch(text)) or (is_lines and _PLAIN_LINES.fullmatch(text)):
        return bool(listed_phrases("record_doubts").search(text.lower()))  # most cells, without the slow part
    rest = _EMAIL.sub(" ", text) if role in ("phone", "email") else text
    if not has_word(rest) or not read_lines(rest):
        return False
    for_none = word_set("contact_words", "negations", "unknown_words")
    if all(word in for_none for word in words_of(rest) if word.isalpha() and has_word(word)) and role not in NAMES:
        return False
    if mentions(text, "record_doubts"):
        return True
    if role in NAMES:
        return not _is_a_name(role, text, is_usual)
    return not ((is_lines or (role == "address" and can_replace(text, ""))) and _is_an_address(text))


def read_contact(detail: Detail, cell: Cell) -> str:
    """Give a phone number or an email address as it is written, or nothing if it is none."""
    text = words.read_id(cell)[0]
    if detail in EMAILS:
        return text if _EMAIL.search(text) else ""
    digits = re.sub(r"\D", "", text)
    return text if len(digits) >= FEWEST_PHONE_DIGITS and len(set(digits)) > 1 else ""
