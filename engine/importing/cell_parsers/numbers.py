"""Results and ages as people write them: decimal commas, thousands, limits, flags, units and words."""

import datetime as dt
import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from engine.core.formatting import plain_number, quoted, spelling_key
from engine.importing.cell_parsers.known_words import listed_phrases, plain_words, word_set
from engine.importing.cell_parsers.words import fault_in, is_blank
from engine.importing.readers.cells import Cell, cell_text

LARGEST_RESULT = 1e9
OLDEST_AGE = 120
MARKS = {"point": ".", "comma": ","}
SIGNS = {  # the numbers are OMOP's concepts
    word: sign
    for sign, words in (
        ("<", "<, <=, =<, ≤, &lt;, lt, le, less than, below, kleiner, inf, menor, 4171756, 4171754"),
        (">", ">, >=, =>, ≥, &gt;, gt, ge, greater than, more than, above, grösser, sup, mayor, 4172704, 4172755"),
        ("", "=, ==, eq, equal, equals, 4172703"),
    )
    for word in words.split(", ")
}

SPACE = r"[^\S\r\n]"  # it may group thousands, whereas a new line starts another number
_FLAG = r"(?:[*!↑↓†]+|[(\[]?\b(?:HH?|LL?|A|N|hi|lo|high|low)\b[)\]]?)"
_RESULT = re.compile(
    rf"(?P<before>{_FLAG})?\s*(?P<limit>[<>]=?|[≤≥]|less than|greater than|more than)?\s*"
    r"(?P<number>[-+−]?(?:[0-9][0-9.,'’\s]*?|[.,])?[0-9]+(?:e[-+]?[0-9]{1,3})?)\.?\s*"
    r"(?P<unit>[^\W\d_]{1,5}\s?/\s?[^\W\d_]{1,2}|[pn]M\b|NPX)?\s*"
    r"(?P<after>(?:[*!↑↓†]+|[(\[]?(?:HH?|LL?|A|N|hi|lo|high|low)[)\]]?|[(\[](?:c|corrected)[)\]]|\s)*)",
    re.I,
)
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WITH_MARK = {
    mark: re.compile(
        rf"[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{other}'’]|{SPACE})[0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]+)?(?:e[-+]?[0-9]+)?",
        re.I,
    )
    for mark, other in ((".", ","), (",", "."))
}
_YEARS = re.compile(r"\s*(?:y|yr|yrs|years?|yo|years old)\.?$", re.I)

_FEATURE_WORDS = {
    word: value
    for words, value in (
        ("yes y true male m", 1.0),
        ("no n false female f", 0.0),
        ("lod lloq loq bdl blq low belowlod belowdetection notdetected undetectable", -math.inf),
    )
    for word in words.split()
}


class Reading(NamedTuple):
    value: float = math.nan
    qualifier: str = ""
    flag: str = ""
    unit: str = ""
    reported: str = ""
    cause: str = ""
    in_unknown_unit: bool = False


def _digits(cell: Cell) -> str:
    match = _RESULT.fullmatch(_YEARS.sub("", cell)) if isinstance(cell, str) and len(cell) < 60 else None
    return match["number"].replace("−", "-") if match else ""


def decimal_evidence(cells: Iterable[Cell]) -> tuple[set[str], str]:
    """The decimal marks that some cells prove, and a cell such as 1,250 that could be read either way."""
    proved, doubtful = set(), ""
    for cell in cells:
        digits = _digits(cell)
        if _EITHER_WAY.fullmatch(digits):
            doubtful = doubtful or cell_text(cell)
        elif len(fits := [mark for mark, form in _WITH_MARK.items() if form.fullmatch(digits)]) == 1:
            proved.add(fits[0])
    return proved, doubtful


def too_exact_for_its_column(cells: Iterable[Cell], mark: str, is_coarse: bool) -> str:
    """Find a cell that `mark` would give three decimals, where its neighbours have fewer: nothing that writes 13.2
    writes 4.8 as 4.800. Where assays are `is_coarse`, nor does 4.812 belong among results with one decimal.
    """
    numbers = {cell_text(cell): digits for cell in cells if (digits := _digits(cell))}
    doubtful = [text for text, digits in numbers.items() if _EITHER_WAY.fullmatch(digits) and mark in digits]
    others = [numbers[text] for text in numbers.keys() - set(doubtful) if text[0].isdecimal()]
    if not doubtful or not others or (decimals := max(len(digits.partition(mark)[2]) for digits in others)) >= 3:
        return ""
    is_rare = is_coarse and decimals <= 1 and len(doubtful) <= len(others)
    return next((text for text in doubtful if is_rare or numbers[text].endswith("0")), "")


def _plain(digits: str, mark: str) -> str:
    """The digits with a decimal point and no grouping; empty if they make no number. `mark` breaks a tie."""
    for candidate in (mark, *MARKS.values()):
        if _WITH_MARK[candidate].fullmatch(digits):
            return re.sub(rf"[^-+0-9eE{candidate}]", "", digits).replace(",", ".")
    return ""


def says_no_result(text: str) -> bool:
    """Tell whether the whole text says that there is none. "Above range, result to follow" says more."""
    rest, found = re.subn(
        rf"(?:{listed_phrases('no_result', 'result_to_come', 'result_elsewhere').pattern})\w*", " ", plain_words(text)
    )
    return bool(found) and not re.search(r"[\d>≥↑]", text) and set(rest.split()) <= word_set("no_result_fillers")


def read_result(cell: Cell, mark: str) -> Reading:
    if isinstance(cell, float) and abs(cell) < LARGEST_RESULT:
        return Reading(cell, reported=plain_number(cell))
    text = cell_text(cell)
    if cause := fault_in(cell):
        return Reading(reported=text, cause=cause)
    if isinstance(cell, dt.date):
        return Reading(reported=text, cause=f"Excel has turned this result into the date {text}. Enter it again.")
    match = _RESULT.fullmatch(text) if len(text) < 60 else None
    plain = _plain(match["number"].replace("−", "-"), mark) if match else ""
    if match and plain and abs(float(plain)) < LARGEST_RESULT:
        limit = (match["limit"] or " ")[0].lower()
        qualifier = "<" if limit in "<≤l" else ">" if limit in ">≥gm" else ""
        flag = " ".join(re.sub(r"[][()]", " ", f"{match['before'] or ''} {match['after']}").split())
        reported = qualifier + plain if qualifier else plain_number(float(plain))
        return Reading(float(plain), qualifier, flag, match["unit"] or "", reported)
    if says_no_result(text):
        return Reading(reported=text)
    return Reading(reported=text, cause=f"{quoted(text)} is not a number.")


def read_feature(cell: Cell, mark: str) -> Reading:
    """As a result, or one of the words that wide panels and their covariates use."""
    read = read_result(cell, mark)
    if read.value == read.value or (text := cell_text(cell)).startswith(">"):
        return read
    value = _FEATURE_WORDS.get(spelling_key(text))
    return read if value is None else Reading(value, reported=text)


def read_dilution_factor(text: str) -> float:
    """Read 10, x10, 1:10 or "1 in 10" as ten. NaN for anything else."""
    found = re.fullmatch(r"(?:1\s?(?::|/|in)\s?|[x×]\s?)?(\d+(?:\.\d+)?)\s?[x×]?", text, re.I)
    return float(found[1]) if found else math.nan


def read_age(cell: Cell) -> tuple[float, str]:
    """No age reaches a thousand, so either mark is a decimal one."""
    if is_blank(cell):
        return math.nan, ""
    if cause := fault_in(cell):
        return math.nan, cause
    text = _YEARS.sub("", cell_text(cell)).replace(",", ".")
    if re.fullmatch(r"[0-9]+\.?[0-9]*", text) and float(text) <= OLDEST_AGE:
        return cell if isinstance(cell, float) else float(text), ""
    return math.nan, f"{quoted(cell_text(cell))} is not an age in years."
