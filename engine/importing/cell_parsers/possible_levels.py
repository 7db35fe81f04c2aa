"""The highest level that some words may be giving, where they are no plain result. Infinity is "above the range"."""

import datetime as dt
import math
import re
from contextlib import suppress
from functools import cache

from engine.core.formatting import fold
from engine.domain.disease import usual_disease
from engine.importing.cell_parsers.known_words import asserts, listed_phrases, mentions, plain_words, word_set
from engine.importing.cell_parsers.numbers import MARKS, SPACE, read_result
from engine.importing.cell_parsers.places import without_room_numbers

BEYOND_ANY_ASSAY = 1_000_000
WORDS_BEFORE_A_LIMIT, WORDS_OF_A_LABEL = 4, 3
_EXCEL_ORIGIN, _LAST_DAY_OF_A_LEVEL = dt.date(1899, 12, 30), dt.date(1990, 1, 1)
_NO_LEVEL = re.compile(
    r"\b\d{1,4}([-/.])\d{1,2}\1\d{2,4}\b|\b\d{1,2}[- ][^\W\d_]{3,9}[- ]\d{4}\b"  # a date
    r"|\b\d{1,2}\s?:\s?\d+|\b1\s?(?:/|in)\s?\d+"  # a time, or a dilution
    r"|(?<![\d.,])\b0\d[\d ]*"  # a phone number
    r"|(?:[<≤]=?|less than|below)\s*[\d.,]+"
)
_PERCENTAGE = re.compile(r"\W*(?:(?:is|was)\W+)?[\d.,]+\s?%")
_LINK = re.compile(r"(?:\W|\b(?:is|was|of|now|ist|est|es)\b)*$")
_NUMBER = re.compile(rf"\d+(?:[.,]\d+|(?:['’]|{SPACE})\d{{3}}\b)*(?:e\+?\d{{1,2}}\b)?")
# 4.8 x10^3, 4.8k and 4.8 kU/mL
_POWER = re.compile(r"(\d)(?:\s?[x×*]\s?10(?:\^|\*\*|e)(\d)\b|k\b(?!\s?/)|\s?k(?=i?u/ml))")
_RAISED_POWER = re.compile(r"(?<=10)(?=[¹²³⁴-⁹])")
_DILUTION = re.compile(r"\b1\s?(?::|/|in)\s?(\d+)\b(?![/:])|[x×]\s?(\d+)\b(?![*^])|\b(\d+)[x×](?!\s?\d)", re.I)
_YEAR = re.compile(r"(?<![\d./-])\b20[0-3]\d\b")
_TYPED_NOUGHTS = re.compile(r"(?<=\d)o+(?![a-z])")
_BARE = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")  # has no words to search, as in a column of other results
_WITHIN_A_NAME = r"(?:[^\w<>≤≥=:]|_)?"  # CA19-9 is also CA19.9 and CA 19/9, but "CA>125" gives a limit
_ARROW = re.compile(r"→|[-=]>")
# A code, a year of birth or a dose
_OF_SOMETHING_ELSE = re.compile(r"\b[^\W\d_]+\d+\b|\b19[2-9]\d\b(?!\s?k?i?u/)|\b\d+\s?(?:mg|mcg|ml)\b")
_ABOVE = re.compile(r"(?:[>≥]|&gt;)=?\s*$")
_ABOVE_ALONE = re.compile(r"[>≥](?![=\s]*\d)|↑|\+\+|^#{3,}$")  # Excel shows a number that is too wide as ####


@cache
def any_name(names: tuple[str, ...]) -> re.Pattern[str]:
    """Match these names of markers, or else the usual disease's, however they are spaced or punctuated."""
    names = names or tuple(name for marker in usual_disease().markers for name in marker.spellings)
    spellings = (_WITHIN_A_NAME.join(re.findall(r"\d+|[^\W\d_]+", fold(name))) for name in names)
    return re.compile(rf"\b(?:{'|'.join(sorted(filter(None, spellings), key=len, reverse=True))})\b")


def _without_names(text: str, names: tuple[str, ...]) -> str:
    """Put "result" for each marker's name, whose digits are no level. "Free PSA 25%" states no result."""
    return any_name(names).sub(lambda name: " share " if _PERCENTAGE.match(text, name.end()) else " result ", text)


def _numbers(text: str, names: tuple[str, ...] = ()) -> list[tuple[float, str]]:
    """List each number, as high as either decimal mark makes it, with the text that stands before it."""
    text = _RAISED_POWER.sub("^", text)  # before folding makes 102 of 10²
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), fold(text))  # in any script
    text = _POWER.sub(lambda found: f"{found[1]}e{found[2] or 3} ", text)
    text = _TYPED_NOUGHTS.sub(lambda noughts: "0" * len(noughts[0]), _NO_LEVEL.sub(" ", _without_names(text, names)))
    found = []
    for number in _NUMBER.finditer(text):
        spellings = (number[0], *re.findall(r"\d+,\d{3}\b", number[0]))  # a comma may also part two numbers
        values = (read_result(spelling, mark).value for spelling in spellings for mark in MARKS.values())
        if possible := [value for value in values if value < BEYOND_ANY_ASSAY]:
            found.append((max(possible), text[: number.start()]))
    return found


def _is_a_limit(before: str) -> bool:
    last_words = " ".join(plain_words(before).split()[-WORDS_BEFORE_A_LIMIT:])
    return bool(_ABOVE.search(before)) or mentions(last_words, "more_than", "dilution_words")


def _is_called_the_result(before: str) -> bool:
    """As in "CA125 is 4800" or "actual value 4800", but not "previous CA125 480"."""
    words = plain_words(_LINK.sub("", before)).split()
    return mentions(" ".join(words[-1:]), "result_words") and not mentions(before, "earlier_words")


def _corrected_levels(text: str, names: tuple[str, ...]) -> list[float]:
    """List what a correction may be putting in the result's place: any number that is not plainly something else."""
    if not (mentions(text, "correction_words") or _ARROW.search(text)):
        return []
    rest = _without_names(_NO_LEVEL.sub(" ", fold(text)), names)
    rest = _OF_SOMETHING_ELSE.sub(" ", without_room_numbers(_YEAR.sub(" ", rest)))
    return [value for value, before in _numbers(rest, names) if not _is_the_old_value(before)]


def _is_the_old_value(before: str) -> bool:
    """As in "corrected from 481" or "previously reported as 481"."""
    words = " ".join(plain_words(re.split(r"[\d;,.]", before)[-1]).split()[-WORDS_OF_A_LABEL:])
    return words.endswith("from") or (mentions(words, "earlier_words") and not mentions(words, "correction_words"))


def _says_above_range(text: str) -> bool:
    return not _BARE.fullmatch(text) and asserts(text, listed_phrases("above_range"))


def level_in_result(text: str) -> float:
    """Give the highest level that a result's own cell may mean. It is nought if the cell gives no sign of one."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text) and _EXCEL_ORIGIN.isoformat() < text < _LAST_DAY_OF_A_LEVEL.isoformat():
        with suppress(ValueError):
            return float((dt.date.fromisoformat(text) - _EXCEL_ORIGIN).days)  # a number shown as a date
    if _says_above_range(text) or _ABOVE_ALONE.search(text):
        return math.inf
    if not (numbers := _numbers(text)):
        return math.inf if asserts(text, listed_phrases("above_range_as_a_result")) and "low" not in fold(text) else 0.0
    factors = [float(found[1] or found[2] or found[3]) for found in _DILUTION.finditer(text)]
    undiluted = [value * factor for value, _ in _numbers(_DILUTION.sub(" ", text)) for factor in factors]
    return max([value for value, _ in numbers] + [value for value in undiluted if value < BEYOND_ANY_ASSAY])


def calls_something_else_high(text: str) -> bool:
    """Tell "High grade" from "High" or "Markedly raised, phoned to the ward", where no number or marker is given."""
    high = listed_phrases("above_range_as_a_result")
    clauses = [each for each in map(plain_words, re.split(r"[.,;:!()\n]|\s[-–]", text)) if high.search(each)]
    if not clauses or _numbers(text) or any_name(()).search(fold(text)):
        return False
    is_of_a_level = any(set(high.sub(" ", each).split()) <= word_set("level_fillers") for each in clauses)
    return not (is_of_a_level or _says_above_range(text) or _ABOVE_ALONE.search(text))


def level_in_comment(text: str, names: tuple[str, ...], any_number: bool) -> float:
    """Give the highest level that words beside a result claim: a limit, a stated or corrected result, or `any_number`.

    `names` are the spellings of the markers that have a critical level.
    """
    if _BARE.fullmatch(text) and not any_number:
        return 0.0
    any_number = any_number or mentions(text, "dilution_words", "rerun_words")
    numbers = [
        value
        for value, before in _numbers(text, names)
        if any_number or _is_a_limit(before) or _is_called_the_result(before)
    ]
    return math.inf if _says_above_range(text) else max(numbers + _corrected_levels(text, names), default=0.0)


def level_in_odd_cell(text: str, names: tuple[str, ...]) -> float:
    """Take any number but a year or a room's for a level, since no list has every word that may call it one."""
    rest = without_room_numbers(_YEAR.sub(" ", text))
    return max(level_in_comment(text, names, any_number=False), level_in_comment(rest, names, any_number=True))
