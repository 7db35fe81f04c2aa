"""Take the names and numbers of the lab's other women out of free text."""

import re
from collections.abc import Iterable
from itertools import combinations

import sqlalchemy as sa

from engine.core.columns import is_among
from engine.core.formatting import fold
from engine.store import register
from engine.store.register import Women
from engine.store.worklist import read_worklist

ANOTHER_WOMAN = "[another woman]"
MOST_WORDS = 5  # in a name or a number
FEWEST_DIGITS = 4  # a shorter number, out of quotation marks, is more likely a result
_WORD = re.compile(r"[^\W_]+")
_QUOTED = re.compile("“([^”]*)”")


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def _as_number(words: Iterable[str]) -> str:
    return "".join(words).lstrip("0")


def _as_name(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(words))


def _forms_of(name: str) -> set[tuple[str, ...]]:
    """A name is known in any order, and by any two of its words."""
    words = [word for word in _words(name) if len(word) > 1]
    pairs = {_as_name(pair) for pair in combinations(words, 2)}
    return {_as_name(words), *pairs} if words else set()


class OtherWomen:
    """It counts what it has taken out, as `found`."""

    def __init__(self, connection: sa.Connection, her: Women) -> None:
        listed = read_worklist(connection)
        is_hers = is_among(listed.patient_id, her.key_of)
        others, hers = listed.take(~is_hers), listed.take(is_hers)
        self._ids = register.everyone(connection).key_of.keys() - her.key_of.keys()
        numbers = {_as_number(_words(each)) for each in (*self._ids, *others.national_id)}
        numbers -= {_as_number(_words(each)) for each in (*her.key_of, *hers.national_id)}
        self._numbers = {each for each in numbers if len(each) >= (FEWEST_DIGITS if each.isdecimal() else 2)}
        self._names = {form for name in others.name for form in _forms_of(name)} - _forms_of(hers.name[0])
        self.found = 0

    def _is_another(self, words: list[str]) -> bool:
        return _as_number(words) in self._numbers or _as_name(words) in self._names

    def taken_out(self, text: str) -> str:
        """Give the text with a mark in place of each of their names, IDs and national numbers."""
        cleared = _QUOTED.sub(lambda quote: ANOTHER_WOMAN if quote[1] in self._ids else quote[0], text)
        words, kept, start, place = list(_WORD.finditer(cleared)), [], 0, 0
        folded = [fold(word[0]) for word in words]
        while place < len(words):
            lengths = range(min(MOST_WORDS, len(words) - place), 0, -1)
            length = next((each for each in lengths if self._is_another(folded[place : place + each])), 0)
            if length:
                kept += [cleared[start : words[place].start()], ANOTHER_WOMAN]
                start = words[place + length - 1].end()
            place += length or 1
        cleared = "".join([*kept, cleared[start:]])
        self.found += cleared != text
        return cleared
