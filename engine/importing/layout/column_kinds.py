"""Know the columns that speak for or against a result, by their values as well as their headers."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np

from engine.core.columns import Objects, distinct
from engine.core.formatting import spelling_key
from engine.importing.cell_parsers.codings import header_coding, without_coding
from engine.importing.cell_parsers.headers import Meaning, Vocabulary
from engine.importing.cell_parsers.known_words import (
    has_word,
    is_accepted_status,
    is_blood,
    is_one_of,
    mentions,
    plain_words,
    word_set,
)
from engine.importing.cell_parsers.numbers import SIGNS
from engine.importing.cell_parsers.words import is_blank
from engine.importing.incoming import (
    COMMENT,
    DEATH,
    DILUTION,
    SEX,
    SIGN,
    SPECIMEN,
    STATUS,
    VALID_FLAG,
    VOID_FLAG,
    WITHDRAWAL,
)
from engine.importing.layout.table import Table
from engine.importing.options import IGNORE, ImportOptions
from engine.importing.readers.cells import cell_text

KINDS = (STATUS, SPECIMEN, VOID_FLAG, VALID_FLAG, COMMENT, SEX, DEATH, WITHDRAWAL, DILUTION)
COMMONEST_JUDGED = 200
_HL7_STATUSES = set("FCPXDWRI")  # F, for final, would alone be a sex


def _is_status(text: str) -> bool:
    is_withdrawal = len(text.split()) <= 3 and mentions(text, "withdrawing_phrases")
    return is_accepted_status(text) or is_withdrawal or is_one_of(text, "unfinished_statuses")


def _is_specimen(text: str) -> bool:
    return is_blood(text) or (len(text.split()) <= 3 and mentions(text, "other_specimens"))


@cache
def _header_pattern(words: str) -> re.Pattern[str]:
    """One of the words among fillers, run together as German and column names run them."""
    wanted, fillers = ("|".join(sorted(map(spelling_key, word_set(name)))) for name in (words, "header_fillers"))
    return re.compile(f"(?:{fillers}){{0,3}}(?:{wanted})(?:{fillers}){{0,3}}")


class _Values:
    """A column's commonest cells that are not blank."""

    def __init__(self, label: str, cells: Objects) -> None:
        codes, kinds = distinct(cells)
        counts, coding = np.bincount(codes), header_coding(label)
        self.rows, self.counts = len(cells), Counter[str]()
        for code in np.argsort(-counts, kind="stable")[:COMMONEST_JUDGED].tolist():
            if not is_blank(kinds[code]):
                text = cell_text(kinds[code])
                self.counts[coding.get(text, text)] += int(counts[code])
        self.is_sparse = 2 * sum(counts[code] for code in np.flatnonzero(kinds == "")) > len(cells)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(count for text, count in self.counts.items() if test(text)) >= max(self.counts.total(), 1)

    @property
    def are_yes_or_no(self) -> bool:
        return all(is_one_of(text, "yes", "no") for text in self.counts)


def _by_header(label: str, stem: str, values: _Values) -> str:
    if mentions(label, "void_headers"):
        return VOID_FLAG
    if mentions(label, "comment_headers"):
        return COMMENT
    if _header_pattern("status_headers").fullmatch(stem):
        return STATUS
    if _header_pattern("specimen_headers").fullmatch(stem):
        are_sample_ids = values.mostly(lambda text: re.search(r"\d{3}", text) and not is_blood(text))
        return "" if are_sample_ids or values.mostly(re.compile(r"\D?\d+").fullmatch) else SPECIMEN
    if mentions(label, "sex_headers"):
        return SEX
    if mentions(label, "spoilt_headers") and values.are_yes_or_no and not mentions(label, "clerical_headers"):
        return VOID_FLAG
    if _header_pattern("valid_headers").fullmatch(stem) and values.mostly(lambda text: is_one_of(text, "yes", "no")):
        return VALID_FLAG
    return ""


def _by_values(values: _Values) -> str:
    if values.mostly(lambda text: text.casefold() in SIGNS) and any(SIGNS.get(t.casefold()) for t in values.counts):
        return SIGN
    if not any(re.search(r"[^\d\s.,:/+-]", text) or is_blood(text) for text in values.counts):
        return ""
    is_hl7 = len(values.counts) > 1 and values.counts.keys() <= _HL7_STATUSES and values.mostly("F".__eq__)
    if is_hl7 or values.mostly(_is_status):
        return STATUS
    if values.mostly(_is_specimen):
        return SPECIMEN
    sexes = set(map(plain_words, values.counts))
    if sexes <= word_set("female", "male") and sexes & word_set("male") and (len(sexes) > 1 or len(min(sexes)) > 1):
        return SEX
    return COMMENT if values.is_sparse and values.mostly(has_word) and not values.are_yes_or_no else ""


def kind_by_header(label: str, cells: Objects, vocabulary: Vocabulary) -> str:
    """Give the kind that a column's header says that it is, if any."""
    if (named := vocabulary.meaning(label)) and named.role in KINDS:
        return "" if named.role == DILUTION else named.role  # which is no kind without its marker's column
    bare = re.sub(r"\(.*?\)|\[.*?\]", "", without_coding(label))
    return _by_header(bare, re.sub(r"\d+$", "", vocabulary.without_markers(bare)), _Values(label, cells))


def recognise_columns(
    table: Table, meanings: list[Meaning], vocabulary: Vocabulary, options: ImportOptions
) -> dict[str, str]:
    """Give the kind of each column that has one, though its header is no field's name."""
    found = {}
    for label, meaning, cells in zip(table.labels, meanings, table.cells.T, strict=True):
        if label in options.roles or meaning.role not in (IGNORE, "site", "location"):
            continue
        values = _Values(label, cells)
        if meaning.role != IGNORE:  # of the body, in some lab systems
            kind = SPECIMEN if values.mostly(is_blood) else ""
        else:
            kind = kind_by_header(label, cells, vocabulary)
            kind = kind or (SPECIMEN if values.mostly(is_blood) else "")
            kind = kind or ("" if mentions(label, "clerical_headers") else _by_values(values))
            if kind == COMMENT and table.place_in_messages(label):  # it is blank wherever a row is of another test
                kind = ""
        # Held rows alone may not show what their whole file did.
        if kind := options.recognised.get(label, kind):
            found[label] = kind
    return found
