"""The names of the months, in the languages that labs write dates in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from babel import Locale

from engine.core.formatting import spelling_key

LANGUAGES = "en bg ca cs cy da de el es et fi fr ga hr hu id is it lt lv nl no pl pt ro ru sk sl sr sv tr uk"
_ENGLISH = "january february march april may june july august september october november december"
_NOT_IN_BABEL = {"de": [("Mrz", 3), ("Jänner", 1)]}  # as Excel and Austria write them


def _with_short_forms(names: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Each name and its first three or four letters, unless two months share those."""
    whole = {spelling_key(name): month for name, month in names}
    short = defaultdict(set)
    for name, month in whole.items():
        short[name[:3]].add(month)
        short[name[:4]].add(month)
    return {name: min(months) for name, months in short.items() if len(months) == 1} | whole


ENGLISH_MONTHS = _with_short_forms((name, month) for month, name in enumerate(_ENGLISH.split(), 1))


@cache
def _months_in(language: str) -> dict[str, int]:
    forms = Locale(language).months
    names = [
        (name.removeprefix("de "), month)
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for month, name in forms[context][width].items()
    ]
    return _with_short_forms([*names, *_NOT_IN_BABEL.get(language, [])])


@cache
def _calendar_words(language: str) -> frozenset[str]:
    locale = Locale(language)
    widths = ("wide", "abbreviated") if language == "en" else ("wide",)  # short ones abroad are often other words
    forms = (
        each[context][width]
        for each in (locale.months, locale.days)
        for context in ("format", "stand-alone")
        for width in widths
    )
    return frozenset(spelling_key(name.removeprefix("de ")) for form in forms for name in form.values())


def is_a_month_or_weekday(word: str) -> bool:
    key = spelling_key(word)
    return key in ENGLISH_MONTHS or any(key in _calendar_words(language) for language in LANGUAGES.split())


def months_named(words: set[str]) -> Mapping[str, int]:
    """Give the month of each of a column's words, by the languages that know the most of them.

    "Listopad" is November in Polish and October in Croatian. A word that stays in doubt is left out.
    """
    if words <= ENGLISH_MONTHS.keys():
        return ENGLISH_MONTHS
    languages = [(len(words & months.keys()), months) for months in map(_months_in, LANGUAGES.split())]
    found = {}
    for word in words:
        most = max((count for count, months in languages if word in months), default=0)
        meanings = {months[word] for count, months in languages if word in months and count == most}
        if len(meanings) == 1:
            found[word] = meanings.pop()
    return found
