"""A column that is passed over is harmless only for cells like those that it is known for.

The lab learns the words of each such column from the first file that has it. A cell with any other word is a remark on
its row, so no list has to know what the word means.
"""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from engine.core.columns import Ints, Mask, known
from engine.core.formatting import fold
from engine.domain.details import Detail
from engine.domain.facts import CASE
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.cell_parsers.known_words import is_one_of, mentions, word_set
from engine.importing.cell_parsers.places import is_a_named_place, is_a_plain_place
from engine.importing.cell_parsers.words import read_label
from engine.importing.checks.remarks import is_routine
from engine.importing.incoming import CONTACT, IDENTIFIER, IGNORED, ODD, Aside, Incoming
from engine.importing.options import Customs, column_answer
from engine.importing.questions import digest

FEWEST_FREE_TEXTS, SHARE_OF_FREE_TEXTS = 5, 0.7  # with so many different cells, a column's values do not repeat
SHARE_OF_EXCEPTIONS = 1 / 3

_DATES = ("order_date", "result_date", "received", "sample_time", "received_time", "first_due")
_DOCTORS = ("gp", "consultant")
_NAMES = (*_DOCTORS, "requester", "house", "address_part", "gp_part")
_PLACES = ("location", "site")
_CHANGE_FOR_EVERYONE = ("platform", "lot")
_NUMBERED = (*_DOCTORS, "national_id", "sample_id", "platform", "lot", "house", "address_part", "gp_part")
_READ_ELSEWHERE = ("histology", "cancer_site")
_OF_A_CANCER = ("site", "cancer_stage", "how_found")

# A column's memory may have these among its words.
_IS_FREE, _PROSE, _SOMEBODY, _UNTITLED = "(free)", "(prose)", "(somebody)", "(untitled)"
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])|[>≥†]")
_DIGIT = re.compile(r"\d")
_HIGH_NUMBER = re.compile(r"(?<![\d.,/<-])(?!20\d\d\b)[2-9]\d\d|^\d{4,}$")  # and no year, or end of a range
_TITLES = ("female_titles", "male_titles", "other_titles")


def _words(text: str) -> list[str]:
    """List a cell's words. A date has none, and the short runs of letters in a code are none."""
    if not (words := _WORD.findall(text)) or not read_label(text)[0]:
        return []
    if not _DIGIT.search(text):
        return words
    shortest = 3 if " " in text else 5
    words = [word for word in words if len(word) >= shortest or word == ">" or not word.isascii()]
    return [] if words and looks_like_a_date(text) else words


def _reads_as_a_name(words: list[str]) -> bool:
    return sum(not word[0].islower() for word in words) >= min(len(words), 2)


def _marks(words: list[str], is_free: bool) -> set[str]:
    """Give what a cell is compared by. Where any name may stand, that is only whether it reads as one."""
    if is_free:
        return set() if _reads_as_a_name(words) else {_PROSE}
    if len(words) > 1 and is_one_of(words[0], *_TITLES) and _reads_as_a_name(words):
        return {_SOMEBODY}
    return {digest(fold(word)) for word in words}  # what the lab keeps of a column must name nobody


def _is_surely_a_doctor(text: str) -> bool:
    """Tell by a title, an initial or a surgery's name. Capitals alone would pass "Left Practice"."""
    return mentions(text, *_TITLES) or any(len(word) == 1 for word in _WORD.findall(text)) or is_a_named_place(text)


class _Column:
    """The cells with words in one column, each with the women who have it."""

    def __init__(self, aside: Aside, woman: Ints, among: Mask) -> None:
        self.label, self.role = aside.label, aside.role
        self.is_filled = any(aside.texts[code] for code in np.unique(aside.codes[among]).tolist())
        words = {text: own for text in aside.texts if (own := _words(text))}
        found = {text: own[among[own]] for text, own in aside.entries_by_text(words.get).items()} if words else {}
        self.entries = {text: own for text, own in found.items() if len(own)}
        self.words = {text: words[text] for text in self.entries}
        self.names = {fold(text) for text, own in self.words.items() if _reads_as_a_name(own)}
        self.women = {text: set(woman[own].tolist()) for text, own in self.entries.items()}
        self.everyone = len(np.unique(woman[among])) if words else 0
        self.is_of_titles = is_one_of(aside.label, "title_headers")
        self.is_of_places = self.role in _PLACES or is_one_of(aside.label, "place_headers")

    def marks(self, text: str, is_free: bool) -> set[str]:
        if self.role == "address_part" and fold(text) in self.names:
            return set()  # as "leeds" is where others have "Leeds"
        marks = _marks(self.words[text], is_free)
        return marks or ({_UNTITLED} if self.role == "gp" and not _is_surely_a_doctor(text) else set())

    def is_free(self, usual: Collection[str]) -> bool:
        """Tell a column of names, or one in which most women have words of their own."""
        if self.role in (*_PLACES, *_DATES) or self.is_of_titles:
            return False
        if self.role in _NAMES or _IS_FREE in usual or mentions(self.label, "name_headers"):
            return True
        new = sum(any(mark not in usual for mark in _marks(words, False)) for words in self.words.values())
        return new >= max(FEWEST_FREE_TEXTS, SHARE_OF_FREE_TEXTS * self.everyone)

    def exceptions(self, marks: dict[str, set[str]]) -> set[str]:
        """With nothing else to go by, find the few cells with a word that no other woman has."""
        having: dict[str, set[int]] = {}
        for text, own in marks.items():
            for mark in own:
                having.setdefault(mark, set()).update(self.women[text])
        lone = {text for text, own in marks.items() if any(len(having[mark]) == 1 for mark in own)}
        theirs = {her for text in lone for her in self.women[text]}
        return lone if len(theirs) <= SHARE_OF_EXCEPTIONS * self.everyone else set()

    def judge(self, remembered: Collection[str] | None, is_shown: bool) -> tuple[set[str], set[str]]:
        """Give its odd texts, and what the rest teach. One that `is_shown` is before whoever settles it."""
        usual = set(remembered or ())
        is_free = self.is_free(usual)
        if self.is_of_titles:
            usual |= {digest(title) for title in word_set(*_TITLES)}
        new = {text: marks for text in self.words if (marks := self.marks(text, is_free) - usual)}
        if is_shown:
            odd = set()
        elif remembered is None or self.role in _CHANGE_FOR_EVERYONE:
            odd = self.exceptions(new)
            if self.is_of_titles or self.role in _DATES:
                odd |= {text for text in new if not _DIGIT.search(text)}
        else:
            odd = set(new)
        odd = {text for text in odd if not (self.is_of_places and is_a_plain_place(text))}
        learnt = {mark for text in new.keys() - odd for mark in new[text]}
        return odd, (learnt | {_IS_FREE} if is_free else learnt) - usual


def note_odd_cells(incoming: Incoming, woman: Ints, customs: Customs) -> None:
    """Add an aside of the cells that are unlike their column, and note what the lab is to learn of each column."""
    unsettled, labels = {each.place for each in incoming.unsettled}, incoming.origin.labels
    of_cancer = (Detail.CANCER_SITE, Detail.OTHER_CANCER, Detail.SAID_DIAGNOSED)
    told = [incoming.stated[detail] for detail in of_cancer if detail in incoming.stated]
    has_cancer = np.logical_or.reduce([incoming.entries.outcome == CASE, *map(known, told)])
    learnt = {}
    for aside in [aside for aside in incoming.asides if aside.kind in ("", IGNORED, IDENTIFIER, CONTACT)]:
        role, key = aside.role, column_answer(aside.label, labels)
        if role in _READ_ELSEWHERE or (aside.kind == CONTACT and role not in _DOCTORS):
            continue
        among = incoming.is_offered & ~has_cancer if role in _OF_A_CANCER else incoming.is_offered
        if not (column := _Column(aside, woman, among)).is_filled:
            continue
        remembered = customs.usual_words.get(key)
        is_set_aside_now = aside.kind == IGNORED and not customs.has_settled(aside.label, labels)
        odd, usual = column.judge(remembered, is_shown=is_set_aside_now or aside.place in unsettled)
        if usual or remembered is None:
            learnt[key] = sorted(usual)
        odd = {text for text in odd if not is_routine(aside, text, incoming.questions)}
        if odd:
            texts = [text if text in odd else "" for text in aside.texts]
            is_numbered = role in _NUMBERED or any(_HIGH_NUMBER.search(text) for text in set(aside.texts) - odd)
            is_numbered |= incoming.is_of_messages  # whose fields are full of codes, and of names such as "Cobas 8000"
            incoming.asides.append(replace(aside, kind=ODD, texts=texts, has_high_numbers=is_numbered))
    incoming.options = replace(incoming.options, usual_words=learnt)
