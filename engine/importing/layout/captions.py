"""Words outside a table's rows that speak of some of them: a title, a sheet's name, a heading or a footnote."""

import re
from typing import NamedTuple

_COUNT_OR_DATE = re.compile(r"(?<!\w)\d[\d/.:-]*(?!\w)")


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
