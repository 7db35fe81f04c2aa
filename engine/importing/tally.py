"""What becomes of each incoming row. The counts always add up to the rows read."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from engine.core.columns import Ints, Objects
from engine.core.formatting import counted
from engine.importing.incoming import HeldFor, Origin
from engine.importing.questions import HIGH, Question


class Fate(IntEnum):
    """A row that holds several visits takes the highest of theirs."""

    NOTE = 0
    OTHER_TEST = 1
    DUPLICATE = 2
    IN_LAB = 3
    DETAILS = 4  # it has no sample, and adds to what is known of a woman in the lab
    NEW = 5
    DISMISSED = 6
    CHANGED = 7
    HELD = 8


FATE_NAMES = {
    Fate.NEW: ("new", "new"),
    Fate.DETAILS: ("with details of a woman in the lab", "with details of women in the lab"),
    Fate.IN_LAB: ("already in the lab", "already in the lab"),
    Fate.CHANGED: ("changed", "changed"),
    Fate.HELD: ("held back", "held back"),
    Fate.DISMISSED: ("dismissed", "dismissed"),
    Fate.DUPLICATE: ("duplicate", "duplicates"),
    Fate.OTHER_TEST: ("of another test", "of other tests"),
    Fate.NOTE: ("note", "notes"),
}


@dataclass(frozen=True)
class RowTally:
    origin: Origin
    entries: Ints  # of each row, the one that decides its fate
    fates: Ints
    causes: Objects  # why a row is held back, or how it changed
    codes: Ints  # what it is held for
    places: Ints  # where in the row that is
    changes_confirmed: bool
    settles: int  # rows held back by earlier imports that this one puts right
    notices: list[str]
    questions: list[tuple[Question, int]]  # that are unanswered, each with how many rows it is about
    has_alarm: bool  # a held row may be critical
    is_of_messages: bool  # which are sent once, and on which a later message may build

    @property
    def disputes_a_sample(self) -> bool:
        """A held row has a sample that the lab has filed under another woman, who must then wait."""
        return HeldFor.ANOTHERS_SAMPLE in self.codes[self.fates == Fate.HELD]

    @property
    def doubts_a_high_result(self) -> bool:
        """A held row is high, and so may be a leap even if it is not critical."""
        return any(question.key.startswith(f"{HIGH}:") for question, _ in self.questions)

    def count(self, fate: Fate) -> int:
        return int((self.fates == fate).sum())

    @property
    def held_back(self) -> Ints:
        """The rows that will not be scored until someone attends to them."""
        unconfirmed = (self.fates == Fate.CHANGED) & (not self.changes_confirmed)
        return np.flatnonzero((self.fates == Fate.HELD) | unconfirmed)

    def cell(self, row: int) -> str:
        return self.origin.address(self.entries[row], self.places[row])

    def equation(self, new: str = "new") -> str:
        """Such as "250 rows = 221 new + 19 already in the lab + 4 changed + 6 held back"."""
        names = FATE_NAMES | {Fate.NEW: (new, new)}
        terms = [counted(self.count(fate), *words) for fate, words in names.items() if self.count(fate)]
        return f"{counted(len(self.fates), 'row')} = {' + '.join(terms) or 'nothing to read'}"
