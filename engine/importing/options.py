"""What the user has said about a file, and the questions that a file can raise."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from engine.core.errors import RefusalError
from engine.core.formatting import listed, spelling_key
from engine.core.options import Bare, known_as
from engine.domain.link_settings import LinkSettings
from engine.domain.records import BUNDLED_GENES
from engine.importing.saved_rows import SavedRow

IGNORE = ""
RowKey = tuple[str, int]  # sheet and row number

# What a lab can remember of a column, besides a field or a marker. One that is MET is read as if it were harmless.
SET_ASIDE, UNSETTLED, MET = "ignore", "unsettled", "met"
COLUMN_ANSWER = "column:"
DATE_ORDER = "date-order"  # the answer that says whether the day or the month comes first


def headers_key(labels: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(sorted(map(spelling_key, labels))).encode()).hexdigest()[:16]


def column_answer(label: str, labels: Sequence[str] = ()) -> str:
    """Give the key under which a lab remembers a column. One with no header is known only among the same `labels`."""
    name = " ".join(label.casefold().replace("_", " ").split())
    return COLUMN_ANSWER + (
        f"{name} {headers_key(labels)}" if labels and re.fullmatch(r"Column [A-Z]+", label) else name
    )


@dataclass(frozen=True)
class ImportOptions:
    roles: Mapping[str, str] = field(default_factory=dict)  # column or test → field, marker or IGNORE
    units: Mapping[str, str] = field(default_factory=dict)  # marker → the unit that its results are really in
    sheet: str = ""
    date_order: str = ""  # "dmy" or "mdy"
    decimal: str = ""  # "point" or "comma"
    trust_dates: str = ""
    doubted: frozenset[str] = frozenset()  # markers whose whole column was found far from their scale
    codes: frozenset[float] = frozenset()  # numbers that were found to stand for a missing result
    recognised: Mapping[str, str] = field(default_factory=dict)  # column → the kind that its values showed it to be
    usual_words: Mapping[str, Sequence[str]] = field(default_factory=dict)  # that it teaches, by `column_answer`
    answers: Mapping[str, str] = field(default_factory=dict)  # a question's key → the choice
    accept_changes: bool = False
    fixes: Mapping[tuple[RowKey, str], str] = field(default_factory=dict)  # row and column → corrected text
    dismissed: frozenset[RowKey] = frozenset()
    why_dismissed: Mapping[RowKey, str] = field(default_factory=dict)
    id_authority: str = ""  # that assigns her ID, where a message gives several
    enrols: bool = True  # as a person's import does, and the link's does not
    is_history: bool = False  # its results were reported and dealt with before
    restates_the_lab: bool = False  # its rows are the lab's own, read again with a column's new meaning

    @property
    def reason(self) -> str:
        """Say for the audit trail why rows are dismissed."""
        rows: dict[str, list[str]] = {}
        for sheet, row in sorted(self.dismissed & self.why_dismissed.keys()):
            rows.setdefault(" ".join(self.why_dismissed[sheet, row].split()), []).append(f"{sheet} {row}".strip())
        return " ".join(
            f"Dismissed row {listed(each, 50)}: {why.removesuffix('.')}." for why, each in rows.items() if why
        )


@dataclass(frozen=True)
class Customs:
    """What a lab has settled about its files."""

    mappings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # the roles for each set of headers
    answers: Mapping[str, str] = field(default_factory=dict)
    phrases: Sequence[str] = ()  # its own, for comments that hold a result
    risk_groups: Sequence[str] = BUNDLED_GENES  # those that have an incidence of their own
    is_a_lab: bool = False  # as against a file that is only scored or fitted
    national_number: str = ""  # the kind that it uses, if it has said
    usual_words: Mapping[str, Collection[str]] = field(default_factory=dict)  # of the columns that it passes over
    women: Callable[[], Mapping[str, str]] = dict  # each one's name by her ID, read only if it is needed
    held_rows: Callable[[], Sequence[SavedRow]] = list  # likewise
    link: LinkSettings = field(default_factory=LinkSettings)

    @property
    def date_order(self) -> str:
        return self.answers.get(DATE_ORDER, "")

    def meaning_of(self, label: str, labels: Sequence[str]) -> str | None:
        """Give the role that a person has given a column or a test of this name, if one has."""
        answer = self.answers.get(column_answer(label, labels), UNSETTLED)
        return None if answer in (UNSETTLED, MET) else IGNORE if answer == SET_ASIDE else answer

    def has_settled(self, label: str, labels: Sequence[str]) -> bool:
        return self.answers.get(column_answer(label, labels), UNSETTLED) != UNSETTLED


class QuestionError(RefusalError):
    """The file can be read in more than one way. Setting `option` to one of the `choices` settles it."""

    def __init__(self, summary: str, option: str, choices: Mapping[str, str]) -> None:
        answers = [
            known_as(option, caption, value if " " in value else Bare(value)) for value, caption in choices.items()
        ]
        super().__init__(summary, f"Answer with {' or '.join(answers)}.")
        self.option = option
        self.choices = choices


class MappingError(RefusalError):
    """The columns' meanings are incomplete or in conflict."""
