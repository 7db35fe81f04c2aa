"""Take whatever identifies another woman out of free text: her names, her numbers, and how she is reached."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations, permutations

import sqlalchemy as sa

from engine.core.formatting import fold
from engine.domain.details import Detail
from engine.domain.names import PARTICLES
from engine.importing.cell_parsers.names import name_key
from engine.store import register
from engine.store.details import read_statements
from engine.store.register import Women
from engine.store.worklist import names_and_numbers, read_worklist

ANOTHER_WOMAN = "[another woman]"
MOST_WORDS = 7  # in a name, a number, an email address or the first line of an address
FEWEST_DIGITS = 4  # a shorter number, out of quotation marks, is more likely a result
FEWEST_DIGITS_IN_GROUPS = 7  # a shorter one, unless an ID is grouped so, is a figure such as 14.25 or 2,400
_CONTACTS = (Detail.PHONE, Detail.EMAIL, Detail.ADDRESS)
_WORD = re.compile(r"[^\W_]+")
_QUOTED = re.compile("“([^”]*)”")
_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = re.compile(rf"\b(?:(?:{_MONTH})[a-z]* (?:19|20)\d\d|\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{4}})\b")
_DOCTOR = re.compile(r"\b(?:Dr|Doctor|Mr|Prof|Professor|Nurse)\b\.?(?: [A-Z]\.?)*(?: [A-Z][\w'’-]+){1,2}")
_DAY_AND_MONTH = re.compile(r"(?:\d(?:st|nd|rd|th)?|\b[Ii]n) (?:April|May|June|Jan|Mar)\b|\b(?:April|May|June) \d")
_AS_A_NAME = re.compile(r"\b(?:mrs|ms|miss|mx)\b\.? ([^\W_]+)|([^\W_]+)['’]s\b", re.IGNORECASE)
_HER_TITLES = {"mrs", "ms", "miss", "mx", "dr", "prof"}
_GRAMMAR = {"her", "she", "he", "an", "the", "to", "so", "do", "no", "in", "on"}  # each is somebody's name
_UNACCENTED = str.maketrans({"ø": "o", "æ": "a", "œ": "o", "ł": "l", "đ": "d", "\u0131": "i"})


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def _joined(words: Iterable[str]) -> str:
    return "".join(words).lstrip("0")


def _one_spelling(word: str) -> str:
    """Give the same for a folded Müller, Mueller and Muller."""
    word = word.translate(_UNACCENTED)
    return re.sub("(?<=[aou])e|(?<=a)a", "", word) if len(word) > 3 else word


def _as_name(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(_one_spelling(word) for word in words if len(word) > 1))


def _as_names(names: Iterable[str]) -> set[tuple[str, ...]]:
    spellings = {each for name in names for each in (name, re.sub("['’]", "", name))}
    return {_as_name(_words(each)) for each in spellings} - {()}


def _masked(text: str, *patterns: re.Pattern[str]) -> str:
    """Blank out what names no woman, and leave every other word in its place."""
    for pattern in patterns:
        text = pattern.sub(lambda found: "_" * len(found[0]), text)
    return text


def _possible_names(typed: Iterable[str]) -> set[str]:
    """Give the words that are written as a name is: not in small letters, or after a title, or before an 's."""
    found: set[str] = set()
    for text in (_masked(each, _DATE, _DAY_AND_MONTH, _DOCTOR) for each in set(typed)):
        found |= {fold(word) for word in _WORD.findall(text) if not word.islower()} - _GRAMMAR
        found |= {fold(titled or owner) for titled, owner in _AS_A_NAME.findall(text)}
    return set(_as_name(word for word in found - _HER_TITLES - PARTICLES if word.isalpha()))


def _forms_of(names: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """A name is known in any order, and by any two of its words."""
    return names | {pair for words in names for pair in combinations(words, 2)}


def _with_initials(names: set[tuple[str, ...]]) -> set[tuple[str, str]]:
    return {(one[0], other) for name in names for one, other in permutations(name, 2)}


def _identifiers(texts: Iterable[str]) -> set[str]:
    joined = {_joined(_words(text)) for text in set(texts)}
    return {each for each in joined if len(each) >= (FEWEST_DIGITS if each.isdecimal() else 2)}


def _contacts(connection: sa.Connection, women: Women) -> list[str]:
    """List phone numbers, emails and each address's first line. One with no number may only be a town."""
    stated = [each for hers in read_statements(connection, women, _CONTACTS).values() for each in hers]
    lines = [each.value.partition(",")[0] for each in stated if each.detail == Detail.ADDRESS]
    others = [each.value for each in stated if each.detail != Detail.ADDRESS]
    return [*others, *(line for line in lines if re.search(r"\d", line))]


class Known:
    """All that identifies any of the lab's women. It is slow to gather, so one serves a whole batch of reports."""

    def __init__(self, connection: sa.Connection) -> None:
        listed, everyone = names_and_numbers(connection), register.everyone(connection)
        self.ids = everyone.key_of.keys()
        self.identifiers = _identifiers([*self.ids, *(each.national_id for each in listed)])
        self.identifiers |= _identifiers(_contacts(connection, everyone))
        self.given = register.names_ever_given(connection)
        own, given = {each.name for each in listed}, {name for _, name, _ in self.given}
        names = _as_names(own | {name for name in given - own if len(_words(name)) > 1})
        self.names, self.initials = _forms_of(names), _with_initials(names)
        self.name_words = {word for name in names for word in name} - PARTICLES

    @cached_property
    def groups(self) -> set[tuple[str, ...]]:
        return {tuple(_words(each)) for each in self.ids}


class OtherWomen:
    """It counts what it has taken out, as `found`. Her own `results` are never taken for an ID.

    Many a name is also a word, so one alone counts only if it is in what people have `typed` on her record.
    """

    def __init__(
        self, connection: sa.Connection, known: Known, her: Women, results: Iterable[str], typed: Iterable[str]
    ) -> None:
        listed = read_worklist(connection, her.key_of)
        self._known, self._ids = known, known.ids - her.key_of.keys()
        own = _identifiers([*her.key_of, *listed.national_id, *_contacts(connection, her)])
        self._identifiers = known.identifiers - own.union(results)

        keys = set(her.keys)
        given = [(name, is_held) for key, name, is_held in known.given if key in keys]
        hers = {*listed.name, *(name for name, is_held in given if not is_held)}
        self._names = known.names - _forms_of(_as_names(hers))
        self._initials = known.initials - _with_initials(_as_names(hers))
        self._typed = _possible_names(typed)
        self._lone_names = (self._typed & known.name_words) - {word for name in _as_names(hers) for word in name}
        self.came_under_her_id = bool({name_key(name) for name, _ in given} - {"", *map(name_key, hers)})
        self.found = 0

    def _is_another(self, written: Sequence[str], words: Sequence[str]) -> bool:
        if (joined := _joined(words)) in self._identifiers:
            is_figure = len(words) > 1 and joined.isdecimal() and len(joined) < FEWEST_DIGITS_IN_GROUPS
            return not is_figure or tuple(words) in self._known.groups
        if len(words[0]) > 1 and len(words[-1]) > 1:
            return _as_name(words) in self._names
        spelt = tuple(map(_one_spelling, words))
        is_initial_last = spelt[0] in self._typed and spelt[::-1] in self._initials
        return (spelt in self._initials or is_initial_last) and all(word[0].isupper() for word in written)

    def _without_lone_names(self, text: str) -> str:
        masked = _masked(text, re.compile(re.escape(ANOTHER_WOMAN)), _DATE, _DAY_AND_MONTH, _DOCTOR)
        marked = {found.start(found.lastindex or 0) for found in _AS_A_NAME.finditer(masked)}
        for word in reversed(list(_WORD.finditer(masked))):
            if _one_spelling(fold(word[0])) in self._lone_names and (word.start() in marked or not word[0].islower()):
                text = text[: word.start()] + ANOTHER_WOMAN + text[word.end() :]
        return text

    def taken_out(self, text: str) -> str:
        """Give the text with a mark in place of each of their names, numbers and addresses."""
        cleared = _QUOTED.sub(lambda quote: ANOTHER_WOMAN if quote[1] in self._ids else quote[0], text)
        undated = _DATE.sub(lambda date: re.sub(r"\d", "x", date[0]), cleared)  # a year may be somebody's ID
        words, kept, start, place = list(_WORD.finditer(undated)), [], 0, 0
        written = [word[0] for word in words]
        folded = list(map(fold, written))
        while place < len(words):
            ends = range(min(place + MOST_WORDS, len(words)), place, -1)
            if end := next((each for each in ends if self._is_another(written[place:each], folded[place:each])), 0):
                kept += [cleared[start : words[place].start()], ANOTHER_WOMAN]
                start = words[end - 1].end()
            place = end or place + 1
        cleared = self._without_lone_names("".join([*kept, cleared[start:]]))
        self.found += cleared != text
        return cleared
