"""Words outside a table's rows that speak of some of them: a title, a sheet's name, a heading or a footnote."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engine.core.formatting import shortened
from engine.importing.cell_parsers.known_words import has_word, word_set, words_of
from engine.importing.cell_parsers.months import ENGLISH_MONTHS
from engine.importing.incoming import CAPTION, UNEXPLAINED

_COUNT_OR_DATE = re.compile(r"(?<!\w)\d[\d/.:-]*(?!\w)")
_AUTHOR = re.compile(r"\b(?:by|user):? \S+(?: [A-Z]\w+)?", re.I)
_LISTS_OF_HARMLESS_WORDS = ("title_words", "institutions", "furniture_words", "counted_things", "plain_sheet_names")
MOST_WORDS_OF_A_NAME = 4


class Caption(NamedTuple):
    kind: str  # of aside
    label: str  # what a person would call it
    text: str
    sheet: str
    first: int  # this and the last are the rows that it speaks of, as Excel numbers them
    last: int


def standing_words(text: str) -> str:
    """Leave out the counts and dates, so that an answer about this week's title holds for next week's."""
    return " ".join(_COUNT_OR_DATE.sub(" ", text).split())


def is_plain_title(text: str) -> bool:
    """Tell whether every word is harmless, or is part of an institution's name, as in "St Anne's Biochemistry"."""
    harmless, names_left = word_set(*_LISTS_OF_HARMLESS_WORDS), 0
    for written in reversed(_AUTHOR.sub(" ", text).split()):
        words = [word for word in words_of(written) if has_word(word)]
        if names_left and written[0].isupper():
            names_left -= 1
        elif all({word, word.rstrip("0123456789")} & harmless or word in ENGLISH_MONTHS for word in words):
            names_left = 0 if word_set("institutions").isdisjoint(words) else MOST_WORDS_OF_A_NAME
        else:
            return False
    return True


def with_its_question(caption: Caption) -> Iterator[Caption]:
    """Give a caption and, unless it is plain, its words as something for the lab to settle."""
    yield caption
    if caption.kind == CAPTION and not is_plain_title(caption.text):
        yield caption._replace(kind=UNEXPLAINED, label=f"Title: {shortened(caption.text.replace('=', ' '), 200)}")
