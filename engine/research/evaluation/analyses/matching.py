"""Set cases' screens against controls' with histories as long.

Any serial method's score depends on how many results it has seen, and a case's history ends when she is diagnosed.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.research.evaluation.analyses.delong import auc_difference, auc_interval, two_sided
from engine.research.evaluation.analyses.estimates import Estimate, averaged, proportion
from engine.research.evaluation.analyses.sample import Participants

FEWEST_AS_LONG = 5  # controls
FEWEST_FOR_DELONG = 10  # cases, and controls
LONGEST_RATIO = 1.25  # of a case's history to theirs


def kept_open(area: Estimate, fewest: int) -> Estimate:
    """Widen DeLong's interval, which shuts when a few cases all stand out, to the exact limits for finding them all."""
    if fewest >= FEWEST_FOR_DELONG and area.lower < area.upper:
        return area
    surest = 0.025 ** (1 / fewest)
    return Estimate(area.value, min(area.lower, surest), max(area.upper, 1 - surest))


@dataclass(frozen=True)
class Contrast:
    """Some visits. The controls' weights give them the cases' mix of strata, and average 1."""

    visits: Ints
    is_case: Mask
    woman: Ints
    stratum: Ints
    weight: Floats

    @property
    def cases(self) -> int:
        return int(self.is_case.sum())

    @property
    def controls(self) -> int:
        return int(np.count_nonzero(self.weight[~self.is_case]))

    def has(self, fewest: int) -> bool:
        return min(self.cases, self.controls) >= fewest

    def auc(self, scores: Floats) -> Estimate:
        """Here and below, the arguments are by repeat and by every visit of the sample."""
        own = (self.is_case, self.woman, self.weight, self.stratum)
        area = averaged(auc_interval(repeat, *own) for repeat in scores[:, self.visits])
        return kept_open(area, min(self.cases, self.controls))

    def auc_gain(self, scores: Floats, others: Floats) -> tuple[Estimate, float, float]:
        """With DeLong's Z and p. Repeats are of the same women, so Z is their mean."""
        own = (self.is_case, self.woman, self.weight, self.stratum)
        pairs = zip(scores[:, self.visits], others[:, self.visits], strict=True)
        gains, z = zip(*(auc_difference(ours, theirs, *own) for ours, theirs in pairs), strict=True)
        return averaged(gains), float(np.mean(z)), two_sided(float(np.mean(z)))

    def share(self, flags: Mask, side: Mask) -> Estimate:
        side = side & (self.weight > 0)
        return averaged(proportion(each, self.woman[side], self.weight[side]) for each in flags[:, self.visits[side]])


def contrast_of(sample: Participants, cases: Ints, controls: Ints) -> Contrast:
    """Set those visits against each other. A case in a round that no control is in takes the nearest."""
    visits = np.concatenate([cases, controls])
    is_case, stratum, weight = sample.of_case[visits], np.zeros(len(visits), dtype=np.int64), np.ones(len(visits))
    if len(cases) and len(controls) and not sample.settings.unmatched:
        rounds, own = np.unique(sample.rounds[controls], return_inverse=True)
        nearest = np.abs(sample.rounds[cases, None] - rounds).argmin(axis=1)
        stratum = np.concatenate([nearest, own])
        wanted = np.bincount(nearest, minlength=len(rounds)) * len(controls) / len(cases)
        weight[len(cases) :] = (wanted / np.bincount(own))[own]
    return Contrast(visits, is_case, sample.cohort.woman[visits], stratum, weight)


def controls_cut_to(sample: Participants, among: Mask, rounds: Ints) -> Ints:
    """Give each control's last visit among those that is in no later round than hers in `rounds`, or else her first."""
    theirs = np.flatnonzero(among & ~sample.of_case)
    woman = sample.cohort.woman[theirs]
    is_first = np.diff(woman, prepend=-1) != 0
    return sample.last_of(sample.mask_of(theirs[is_first | (sample.rounds[theirs] <= rounds[woman])]))


def by_woman(sample: Participants, among: Mask) -> Contrast:
    """Each case's last screen among those, and one screen of each control.

    Both sides are ranked by length of history, and a control is cut to that of the case who ranks as she does.
    """
    among, woman = among & sample.is_screen, sample.cohort.woman
    cases, controls = (sample.last_of(among & side) for side in (sample.of_case, ~sample.of_case))
    if len(cases) and len(controls) and not sample.settings.unmatched:
        ranked = controls[np.argsort(sample.rounds[controls], kind="stable")]
        alike = ((np.arange(len(ranked)) + 0.5) * len(cases) / len(ranked)).astype(int)
        longest = np.zeros(len(sample.has_cancer), dtype=np.int64)
        longest[woman[ranked]] = np.sort(sample.rounds[cases])[alike]
        controls = controls_cut_to(sample, among, longest)
    return contrast_of(sample, cases, controls)


def by_screen(sample: Participants, among: Mask) -> Contrast:
    """Each case's last screen if it is within the horizon, and every screen of the controls (Blyuss 2018)."""
    among = among & sample.is_screen
    return contrast_of(
        sample, sample.last_of(among & sample.of_case & ~sample.is_too_early), np.flatnonzero(among & ~sample.of_case)
    )


def in_window(sample: Participants, among: Mask, name: str) -> Contrast:
    return by_woman(sample, among & (sample.window(name) | ~sample.of_case))


def within_horizon(sample: Participants, among: Mask) -> Contrast:
    """As `by_woman`, without the cancers that came too long after her last screen for a risk to speak of them."""
    return by_woman(sample, among & ~sample.is_too_early)


def by_sample(sample: Participants, among: Mask) -> Contrast:
    """Every screen among those, of cases as of controls (Russell 2019, and Nené)."""
    among = among & sample.is_screen
    return contrast_of(sample, np.flatnonzero(among & sample.of_case), np.flatnonzero(among & ~sample.of_case))


HEADLINE = "within-horizon"
UNITS = {"last-visit": by_woman, "by-screen": by_screen, HEADLINE: within_horizon}


def matchable_visits(sample: Participants) -> Mask:
    """All but the earliest of a case whose history is far longer than the controls'."""
    whole = sample.rounds[sample.cohort.last_visits]
    if sample.settings.unmatched or sample.has_cancer.all():
        return np.ones(len(sample.cohort), dtype=bool)
    longest = max(int(LONGEST_RATIO * np.sort(whole[~sample.has_cancer])[-FEWEST_AS_LONG:][0]), 1)
    surplus = (whole - longest)[sample.cohort.woman]
    return np.asarray(~sample.of_case | (surplus <= 0) | (sample.rounds > surplus))
