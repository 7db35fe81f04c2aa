"""Whether the risks that a lab gave came true (docs/watch.md). Times are in years, on any one clock."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, known
from engine.domain.protocol import Category

SHORTEST_GAP = 0.9  # between two screens that are counted, so that a yearly one which comes early still is
FEWEST_CANCERS = 10  # observed or expected, for any verdict
FEW_MISSED = 0.03  # of the cancers; the trials' programmes missed 12% or more
DRIFT = 2.5  # the ratio of observed to expected, or its inverse, that the alert is built to find
ALERT_AT = 7.0  # a ln likelihood ratio


@dataclass
class GivenRisks(Columns):
    """By visit, in order of woman and time."""

    woman: Ints
    time: Floats
    risk: Floats  # NaN where none was given
    managed_as: Ints
    diagnosed: Floats  # when; infinite if she has not been
    left: Floats  # when the lab stopped hearing of her; infinite if it has not

    @property
    def is_screen(self) -> Mask:
        """Find the routine visits with a risk. A repeat follows a flag, so it would count that flag twice."""
        follows_a_flag = (np.diff(self.woman, prepend=-1) == 0) & (np.roll(self.managed_as, 1) > Category.NORMAL)
        return np.asarray(known(self.risk) & ~follows_a_flag & (self.time <= self.diagnosed))

    @property
    def has_cancer(self) -> Mask:
        """Find the visits with a diagnosis in the year for which their risk was given."""
        return np.asarray(self.diagnosed - self.time <= 1)


@dataclass
class RiskYears(Columns):
    """One screen a year of each woman, the earliest first, so that no cancer is expected twice."""

    time: Floats
    expected: Floats  # her risk, less the part of the year after she left
    observed: Mask
    is_complete: Mask  # its year is over


def risk_years(given: GivenRisks, among: Mask, now: float) -> RiskYears:
    """Choose the screens by their dates alone. A choice that looked at her results would bend the count."""
    chosen, last_woman, last_time = [], -1, -np.inf
    screens = np.flatnonzero(given.is_screen & among)
    for visit, woman, time in zip(screens, given.woman[screens].tolist(), given.time[screens].tolist(), strict=True):
        if woman != last_woman or time - last_time >= SHORTEST_GAP:
            chosen.append(visit)
            last_woman, last_time = woman, time
    own = given.take(np.array(chosen, dtype=np.int64))
    followed = np.where(own.has_cancer | (own.left < own.time), 1, np.minimum(own.left - own.time, 1))
    years = RiskYears(own.time, own.risk * followed, own.has_cancer, own.time + 1 <= now)
    return years.take(np.argsort(own.time, kind="stable"))


class Verdict(Enum):
    TOO_FEW_TO_TELL = auto()
    NO_DRIFT = auto()
    RISKS_TOO_LOW = auto()
    RISKS_TOO_HIGH = auto()


def evidence_of_drift(years: RiskYears, ratio: float) -> Floats:
    """Give Page's cumulative sum after each screen: the ln likelihood ratio that her odds are `ratio` times too low.

    It starts afresh whenever it falls to 0 (Steiner et al. 2000, Biostatistics 1:441).
    """
    total = np.cumsum(years.observed * np.log(ratio) - np.log1p((ratio - 1) * years.expected))
    return np.asarray(total - np.minimum.accumulate(np.minimum(total, 0)))


def verdict(years: RiskYears) -> Verdict:
    """A year that is not over may still bring a cancer, so it can show that risks are too low and never too high."""
    complete = years.take(years.is_complete)
    for own, ratio, found in ((years, DRIFT, Verdict.RISKS_TOO_LOW), (complete, 1 / DRIFT, Verdict.RISKS_TOO_HIGH)):
        evidence = evidence_of_drift(own, ratio)
        # An alert lasts until the screens since have outweighed it.
        since = np.flatnonzero(evidence[: len(complete)] <= 0).max(initial=0)
        if evidence[since:].max(initial=0) >= ALERT_AT:
            return found
    is_enough = max(complete.observed.sum(), complete.expected.sum()) >= FEWEST_CANCERS
    return Verdict.NO_DRIFT if is_enough else Verdict.TOO_FEW_TO_TELL


def found_by_screening(given: GivenRisks, among: Mask, by_symptoms: Mask, now: float) -> Mask:
    """For each cancer whose last screen is `among` those chosen and in the year before it, say if she was flagged.

    Any flag from that screen until her diagnosis counts, unless her cancer came to light `by_symptoms`: a sample that
    is taken for them looks like a screen. The others are interval cancers. They come later than those that are found,
    so a screen counts only once its year is over.
    """
    before = np.flatnonzero(given.has_cancer & (given.time <= given.diagnosed))
    is_screen, found = given.is_screen, []
    for woman in np.unique(given.woman[before]).tolist():
        hers = before[given.woman[before] == woman]
        last_screen = hers[is_screen[hers]].max(initial=hers[0])
        if among[last_screen] and given.time[last_screen] + 1 <= now:
            is_flagged = (given.managed_as[hers[hers >= last_screen]] > Category.NORMAL).any()
            found.append(is_flagged and not by_symptoms[last_screen])
    return np.array(found, dtype=bool)


def lacks_interval_cancers(is_found: Mask) -> bool:
    """Say whether so few cancers were missed that the lab may not be hearing of those that were."""
    return len(is_found) >= FEWEST_CANCERS and bool((~is_found).mean() <= FEW_MISSED)
