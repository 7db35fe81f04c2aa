"""Words outside a table's rows that speak of some of them: a title, a sheet's name, a heading or a footnote."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engine.core.formatting import fold, shortened
from engine.importing.cell_parsers.known_words import has_word, is_one_of, mentions, plain_words, word_set, words_of
from engine.importing.cell_parsers.months import ENGLISH_MONTHS, is_a_month_or_weekday
from engine.importing.cell_parsers.possible_levels import any_name
from engine.importing.incoming import CAPTION, UNEXPLAINED

_COUNT_OR_DATE = re.compile(r"(?<!\w)\d[\d/.:-]*(?:st|nd|rd|th|[ap]m)?(?!\w)", re.I)
_DAY_AND_WORD = re.compile(
    r"(?:(?<![\w/.:-])\d\d?(?:st|nd|rd|th)?[. -]+)?\b(?P<word>[^\W\d_]{3,})\b(?:[ -]+\d{4}\b|-\d\d\b)?", re.I
)
_ENDS_IN_A_NUMBER = re.compile(r"\d(?:st|nd|rd|th)?\W*(?:\w\w )?$", re.I)  # as "14 de" or "14th of" does
_NUMBER_SOON = re.compile(r"\W*(?:\w+\W+)?\d")  # a month may come between a weekday and its number
_PLAIN_NUMBER, _RATIO = re.compile(r"\d+(?:\.\d*)?"), re.compile(r"\d+(?:[:/]\d+)?\.?")
_RATIO_THAT_IS_NO_TIME = re.compile(r"1:\d00+\.?")
_FACTOR = re.compile(r"(?:\bx|×)\d|\d[x×](?!\w)", re.I)
_AUTHOR = re.compile(
    r"(?:\b(?:by|user)|(?<=gedruckt )von|(?<=imprimé )par|(?<=impreso )por):? \S+(?: (?-i:[A-Z])\w+\b(?!:))?", re.I
)
_LISTS_OF_HARMLESS_WORDS = ("title_words", "institutions", "furniture_words", "counted_things", "plain_sheet_names")
MOST_WORDS_OF_A_NAME = 4


class Caption(NamedTuple):
    kind: str  # of aside
    label: str  # what a person would call it
    text: str
    sheet: str
    first: int  # this and the last are the rows that it speaks of, as Excel numbers them
    last: int


def _is_harmless(word: str) -> bool:
    return bool({word, word.rstrip("0123456789")} & word_set(*_LISTS_OF_HARMLESS_WORDS)) or word in ENGLISH_MONTHS


def _without_dates_in_words(text: str) -> str:
    """Leave out each month and weekday that stands beside a number, and the day of that month."""

    def rest(found: re.Match[str]) -> str:
        word, name = plain_words(found["word"]), found.span("word")
        is_by_a_number = _ENDS_IN_A_NUMBER.search(text[: name[0]]) or _NUMBER_SOON.match(text, name[1])
        may_be_one = is_by_a_number and (word in ENGLISH_MONTHS or not _is_harmless(word))
        return " " if may_be_one and is_a_month_or_weekday(word) else found[0]

    return _DAY_AND_WORD.sub(rest, text)


def _comes_before_a_level(text: str, names: tuple[str, ...]) -> bool:
    return bool(re.search(rf"(?:{any_name(names).pattern}(?: is| was)?[\s:=<>]+|(?:\bx|×)\s*)$", fold(text)))


def standing_words(text: str, names: tuple[str, ...]) -> str:
    """Leave out the counts and dates, so that an answer about this week's title holds for next week's.

    A number stays if it is a factor, or the level of a marker with one of these `names`, since another such number
    says something else.
    """
    text, is_of_a_dilution = _without_dates_in_words(text), mentions(text, "dilution_words")

    def rest(found: re.Match[str]) -> str:
        is_a_level = _PLAIN_NUMBER.fullmatch(found[0]) and _comes_before_a_level(text[: found.start()], names)
        is_a_factor = (_RATIO if is_of_a_dilution else _RATIO_THAT_IS_NO_TIME).fullmatch(found[0])
        is_a_divisor = re.fullmatch("10+", found[0]) and re.search(r"[^\d\s]\s*[/÷*]\s*$", text[: found.start()])
        return found[0] if is_a_level or is_a_factor or is_a_divisor else " "

    return " ".join(word for word in _COUNT_OR_DATE.sub(rest, text).split() if word.strip(",."))


def is_plain_title(text: str) -> bool:
    """Tell whether every word is harmless, or is part of an institution's name, as in "St Anne's Biochemistry"."""
    if _COUNT_OR_DATE.search(text) or _FACTOR.search(text):
        return False
    if is_one_of(text, "furniture_words", "counted_things"):
        return True
    names_left = 0
    for written in reversed(_AUTHOR.sub(" ", text).split()):
        words = [word for word in words_of(written) if has_word(word)]
        if not word_set("institutions").isdisjoint(words) and all(map(_is_harmless, words)):
            names_left = MOST_WORDS_OF_A_NAME
        elif names_left and written[0].isupper():
            names_left -= 1
        elif all(map(_is_harmless, words)):
            names_left = 0
        else:
            return False
    return True


def with_its_question(caption: Caption) -> list[Caption]:
    return [caption, *question_about(caption)]


def question_about(caption: Caption) -> Iterator[Caption]:
    """Unless a caption is plain, give its words as something for the lab to settle, whoever printed them."""
    if caption.kind == CAPTION and not is_plain_title(caption.text):
        is_printed = mentions(caption.text, "furniture_words")
        words = " ".join((_AUTHOR.sub(" ", caption.text) if is_printed else caption.text).replace("=", " ").split())
        yield caption._replace(kind=UNEXPLAINED, label=f"Title: {shortened(words, 200)}", text=words)
