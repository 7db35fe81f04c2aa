"""Each woman's latest standing and need, searched and sorted for the window."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import repeat
from operator import contains

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask, Objects, known, map_distinct
from engine.core.formatting import DateFormat, fold, spelling_key, to_date, written_date
from engine.domain.records import Blankable
from engine.pathway.calls import Need
from engine.triage.standing import Standing

BOOKING_DAYS = 42  # a scan that is booked for later than this, after it is due, is not in hand
MOST_LEVELS = 8
OLD_CALL_DAYS = 183
_OF_A_STEP = ("need", "due_day", "booked_day", "has_repeat", "action", "pathway")
_WRITTEN_DATE = re.compile(r"\d{1,4}(?:st|nd|rd|th)?[-/. ]+\w{1,9}[-/. ]+\d{1,4}")


class SignOff(IntEnum):
    """Of her report as it would read now."""

    AMENDED = 0  # a draft that replaces an issued report
    DRAFT = 1
    ISSUED = 2
    HISTORY = 3  # her latest result was reported before the lab had it
    NO_RESULT = 4

    @property
    def word(self) -> str:
        return ("To amend", "Draft", "Issued", "History", "")[self]


@dataclass
class Worklist(Blankable):
    patient_id: Objects
    name: Objects
    national_id: Objects
    sample_ids: Objects  # all of hers, to search by
    standing: Ints
    waiting: Mask
    birth_day: Floats
    age: Floats
    day: Floats
    marker: Objects  # the first in the catalogue that she has had measured
    result: Objects  # of that, at her latest visit
    level: Floats  # that result as a number, if it is one
    levels: Objects  # her latest accepted results of that marker, the oldest first, with spaces between
    other_results: Objects  # of that visit, as "HE4 620", if she is flagged and they may be why
    risk_group: Objects
    risk: Floats
    due_day: Floats
    paused_until: Floats
    booked_day: Floats
    test_due_day: Floats  # of a blood test that is owed beside what she needs
    histology_due_day: Floats
    meeting_day: Floats  # this and the next three are those of `ClinicDates`
    surgery_day: Floats
    tubes_day: Floats
    consent_day: Floats
    review_due_day: Floats  # of her yearly review, if she is in a risk group
    phone: Objects
    email: Objects
    gp_phone: Objects
    gp_email: Objects
    need: Ints
    urgency: Ints
    is_urgent: Mask  # she is Severe, and nobody has been told
    is_stopped: Mask
    is_referred: Mask
    has_repeat: Mask
    is_outside_ages: Mask  # for which a risk is given
    answer: Objects  # the kind of event that last dealt with her latest result
    cause_gone: Mask  # she has an open call whose cause has gone
    rules_id: Ints
    sign_off: Ints
    action: Objects  # of her latest visit
    pathway: Objects  # what takes the place of that
    basis: Objects  # changes whenever her report would

    @property
    def as_shown(self) -> dict[str, str]:
        """What a signer would see of each. A pause or a stop changes a draft, but leaves an issued report alone."""
        return dict(zip(self.patient_id, self.basis + self.pathway, strict=True))

    @property
    def has_sample(self) -> Mask:
        return np.asarray(self.sign_off != SignOff.NO_RESULT)

    @property
    def is_draft(self) -> Mask:
        return self.sign_off <= SignOff.DRAFT

    @cached_property
    def has_names(self) -> bool:
        return bool(known(self.name).any())

    @cached_property
    def has_dates(self) -> bool:
        return bool(known(self.day).any() or known(self.due_day).any())

    @cached_property
    def risk_groups(self) -> list[str]:
        return sorted(set(self.risk_group.tolist()) - {""})

    def with_old_calls_lower(self, today: float) -> "Worklist":
        """Move the scans and assessments that fell due long ago below the current ones, and no further.

        A woman keeps her place if nobody has been told of her, or if a recent result is itself flagged or unresolved.
        """
        is_called, long_ago = self.urgency >= Standing.ELEVATED, today - OLD_CALL_DAYS
        is_flagged_lately = (self.standing >= Standing.UNRESOLVED) & ~(self.day < long_ago)
        is_old = is_called & (self.due_day < long_ago) & ~is_flagged_lately
        if not is_old.any():
            return self
        return self.take(np.argsort(np.select([self.is_urgent, is_old, is_called], [0, 2, 1], 3), kind="stable"))

    def is_booked_too_late(self, her: int, today: float) -> bool:
        return bool(self.booked_day[her] > _last_day_in_hand(self.due_day[her : her + 1], today)[0])

    def to_do(self, today: float) -> Mask:
        """Say who needs something of the lab today: a signature, a decision, an arrangement, or chasing for a flag."""
        is_booked_soon = (self.booked_day >= today) & (self.booked_day <= _last_day_in_hand(self.due_day, today))
        is_booked = is_booked_soon & (self.need == Need.SCAN) & ~(self.test_due_day < today)
        is_in_hand = is_booked | (self.paused_until > today)
        is_flagged = (self.need >= Need.RESULT) | ((self.need == Need.REPEAT) & (self.due_day < today))
        is_to_settle = self.is_draft | self.waiting | self.cause_gone | (self.histology_due_day < today)
        is_to_ask_about = (self.meeting_day < today) | (self.surgery_day < today)
        return np.asarray(self.is_urgent | is_to_settle | is_to_ask_about | (is_flagged & ~is_in_hand))

    def as_blood_tests(self, chosen: Mask) -> "Worklist":
        """Give the rows with those `chosen` showing the test that is owed beside what they need, in its place."""
        shown = replace(self, **{name: getattr(self, name).copy() for name in _OF_A_STEP})
        for her in np.flatnonzero(chosen).tolist():
            shown.pathway[her] = f"Take her blood test, which is due too. {self.pathway[her] or self.action[her]}"
        is_a_repeat = np.isin(self.standing[chosen], (Standing.INTERMEDIATE, Standing.ELEVATED))
        shown.need[chosen] = np.where(is_a_repeat, Need.REPEAT, Need.ROUTINE)
        shown.due_day[chosen], shown.booked_day[chosen] = self.test_due_day[chosen], np.nan
        shown.has_repeat[chosen], shown.action[chosen] = False, ""
        return shown

    def results_in_words(self, her: int, with_marker: bool = True) -> str:
        """Give her latest result, and any other that may have flagged her. A column's header may name the marker."""
        own = f"{self.marker[her]} {self.result[her]}" if with_marker and self.result[her] else self.result[her]
        return ", ".join(filter(None, [own, self.other_results[her]]))

    def need_word(self, her: int) -> str:
        if self.need[her] == Need.STOPPED and known(self.histology_due_day[her : her + 1])[0]:
            return "Histology"
        if self.has_repeat[her]:
            return "Scan"
        is_first = self.need[her] == Need.ROUTINE and self.sign_off[her] == SignOff.NO_RESULT
        return "First test" if is_first else Need(self.need[her]).word

    @cached_property
    def searchable(self) -> list[str]:
        """It is slow to make for a large lab, so ask for it off the window's thread."""
        texts = map(" ".join, zip(self.patient_id, self.name, self.national_id, self.sample_ids, strict=True))
        return list(map(fold, texts))

    @cached_property
    def only_marker(self) -> str:
        """The marker of every result that is listed, if that is one."""
        markers = set(self.marker.tolist()) - {""}
        return markers.pop() if len(markers) == 1 else ""

    @cached_property
    def _national_ids(self) -> set[str]:
        return set(self.national_id.tolist()) - {""}

    def _with_words(self, among: Ints, words: list[str]) -> Ints:
        for word in words:
            texts = self.searchable if len(among) == len(self) else [self.searchable[her] for her in among.tolist()]
            among = among[np.fromiter(map(contains, texts, repeat(word)), bool, len(among))]
        return among

    def _born_on(self, text: str, style: DateFormat) -> Mask:
        """In the lab's order of day and month, with the year first, or with the month named."""

        def parts(date: str) -> tuple[str, ...]:
            return tuple(
                part.lstrip("0")[: 4 if part.isdecimal() else 3] for part in re.findall(r"\d+|[a-z]{3,}", date)
            )

        def fits(day: float) -> bool:
            styles: tuple[DateFormat, ...] = ("long", "iso", "mdy" if style == "mdy" else "dmy")
            if day != day or not {year := str(to_date(day).year), year[2:].lstrip("0")} & set(wanted):
                return False
            in_full = [written_date(day, each).lower() for each in styles]
            short = [date.removesuffix(year) + year[2:] for date in in_full if date.endswith(year)]
            return wanted in map(parts, [*in_full, *short])

        wanted = parts(text)
        return map_distinct(self.birth_day, fits, bool)

    def find(self, text: str, style: DateFormat) -> Ints:
        """Find women by the words of a name in any order, an ID, a national or sample number, or a date of birth."""
        text, everyone = fold(text).strip(), np.arange(len(self))
        found = self._with_words(everyone, text.replace(",", " ").split())
        if date := _WRITTEN_DATE.search(text):
            others = text.replace(date[0], " ").replace(",", " ").split()
            born = self._with_words(np.flatnonzero(self._born_on(date[0], style)), others)
            found = np.union1d(born, self._with_words(found, [date[0]]))
        if (number := spelling_key(text).upper()) in self._national_ids:
            found = np.flatnonzero(self.national_id == number)  # however it was spaced
        return found

    def in_order(self, women: Ints, column: str, reverse: bool = False) -> Ints:
        """Sort some of its positions by a column. With none they stay as they are: the most urgent first."""
        if column:
            women = women[np.argsort(_sort_keys(column, getattr(self, column)[women]), kind="stable")]
        return women[::-1] if reverse else women


def _last_day_in_hand(due: Floats, today: float) -> Floats:
    return np.asarray(np.fmax(due, today) + BOOKING_DAYS)


def _sort_keys(column: str, values: Array) -> Array:
    if column == "result":
        return -map_distinct(values, _as_number, float)
    if values.dtype == object:
        return map_distinct(values, _natural_order)
    return -values if column in ("risk", "need", "standing") else values


def _as_number(result: str) -> float:
    number = re.search(r"-?[0-9]+(\.[0-9]+)?", result)
    return float(number[0]) if number else np.nan


def _natural_order(text: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), fold(text))
