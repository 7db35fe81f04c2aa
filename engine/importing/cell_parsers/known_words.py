"""The words by which columns and their cells are known, from `resources/import-words.json`."""

import json
import re
from collections.abc import Iterable
from functools import cache

import resources
from engine.core.formatting import fold, names

_FIRST_UNSPACED = "\u1100"  # from Hangul on, scripts run their words together
_HAS_WORD = re.compile(r"[^\W\d_]{2}")


def words_of(text: str) -> list[str]:
    """Split text into words, without case or accents. "isDeleted" is two."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)))


def plain_words(text: str) -> str:
    return " ".join(words_of(text))


@cache
def _lists() -> dict[str, list[str]]:
    lines = json.loads((resources.ROOT / "import-words.json").read_text(encoding="utf-8"))
    return {name: names(", ".join(each)) for name, each in lines.items()}


@cache
def word_set(*lists: str) -> frozenset[str]:
    return frozenset(plain_words(entry) for name in lists for entry in _lists()[name])


def phrase_pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    """Make a pattern that finds any of the phrases in `plain_words`. One that ends in * may have any ending."""

    def pattern(phrase: str) -> str:
        plain = plain_words(phrase)
        if plain[0] >= _FIRST_UNSPACED:
            return re.escape(plain)
        return rf"\b{re.escape(plain)}" + ("" if phrase.endswith("*") else r"\b")

    return re.compile("|".join(pattern(phrase) for phrase in phrases if words_of(phrase)) or r"(?!)")


@cache
def listed_phrases(*lists: str) -> re.Pattern[str]:
    return phrase_pattern(entry for name in lists for entry in _lists()[name])


def mentions(text: str, *lists: str) -> bool:
    return listed_phrases(*lists).search(plain_words(text)) is not None


def is_one_of(text: str, *lists: str) -> bool:
    return "?" not in text and plain_words(text) in word_set(*lists)


def says_only(text: str, wanted: str, fillers: str) -> bool:
    """Tell whether the text has a word of one list, and otherwise only fillers and small numbers."""
    words = {word for word in words_of(text) if not re.fullmatch(r"\d{1,2}(ml)?", word)}
    return "?" not in text and bool(words & word_set(wanted)) and words <= word_set(wanted, fillers)


def asserts(text: str, phrases: re.Pattern[str]) -> bool:
    """Tell whether the text has one of the phrases, other than as in "not haemolysed"."""
    plain = plain_words(text)
    negations = tuple(f" {negation} " for negation in word_set("negations"))
    # Without this, the full stop in "Fasting: no. Haemolysed" would be lost.
    clauses = map(plain_words, re.split(r"[.,;:!]", text)) if phrases.search(plain) else ()
    return any(
        not f" {clause[: found.start()]}".endswith(negations)
        for clause in clauses
        for found in phrases.finditer(clause)
    )


def has_word(text: str) -> bool:
    return _HAS_WORD.search(text) is not None


def is_blood(text: str) -> bool:
    return says_only(text, "blood", "blood_fillers")


def is_accepted_status(text: str) -> bool:
    return says_only(text, "accepted_statuses", "status_fillers")
