"""AUCs in which a case is set only against controls of her own age, site, lot, platform or matched set.

This is the covariate-adjusted AUC of Janes and Pepe (2009): the mean, over cases, of the share of her own controls that
score below her. It takes the screens of the headline.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask, distinct, known
from engine.methods.baselines import on_log_scale
from engine.methods.roc import placements
from engine.research.evaluation.analyses.delong import influences, two_sided
from engine.research.evaluation.analyses.estimates import Estimate, Metrics, Z, averaged, variance_of_mean
from engine.research.evaluation.analyses.matching import (
    Contrast,
    contrast_of,
    controls_cut_to,
    kept_open,
    within_horizon,
)
from engine.research.evaluation.analyses.sample import Participants

BY_AGE, BY_SET = "within-age", "within-matched-sets"
AGE_BAND = 2  # years
SHUFFLES = 1999
CHANCE = 0.01  # below it, cases and controls are said to differ
FEWEST_GROUPS_ALONE = 20  # from here, the spread between groups gives the variance
FEWEST_CASES = 3
MOST_UNSHARED = 0.1  # of the cases, in batches that have no control


@dataclass(frozen=True)
class Groups:
    """A contrast for each group that has both cases and controls."""

    contrasts: list[Contrast]
    are_sampled: bool  # there are many, each drawn as a whole, as matched sets are

    @property
    def cases(self) -> int:
        return sum(each.cases for each in self.contrasts)

    @property
    def controls(self) -> int:
        return sum(each.controls for each in self.contrasts)

    @cached_property
    def _shares(self) -> Floats:
        """How much of the AUC rests on each control."""
        weights = [(each.cases, each.weight[~each.is_case]) for each in self.contrasts]
        return np.concatenate([cases / self.cases * own / len(own) for cases, own in weights])

    @cached_property
    def _widening(self) -> float:
        """Student's t over Z, for the controls' part of the error. It is large if the cases' groups have few."""
        from scipy.special import stdtrit  # slow to load

        squares = self._shares**2
        worth = float(squares.sum() ** 2 / (squares @ squares))  # by Satterthwaite's rule
        return float(stdtrit(max(worth - 1, 1), 0.975)) / Z

    def _mean_and_error(self, scores: Floats, others: Floats | None = None) -> tuple[float, float]:
        """Give the AUC of one repeat's scores, or its gain over that of `others`, with its standard error."""
        by_group = [placements(scores[each.visits], each.is_case, each.weight) for each in self.contrasts]
        if others is not None:
            by_group = [
                own - placements(others[each.visits], each.is_case, each.weight)
                for own, each in zip(by_group, self.contrasts, strict=True)
            ]
        of_cases = [own[each.is_case] for own, each in zip(by_group, self.contrasts, strict=True)]
        places = np.concatenate(of_cases)
        area = float(places.mean())
        if self.are_sampled:
            group = np.repeat(np.arange(len(of_cases)), list(map(len, of_cases)))
            return area, math.sqrt(variance_of_mean(places, group))
        pulls, strays = [], []
        for own, each in zip(by_group, self.contrasts, strict=True):
            pull = influences(own, each.is_case, each.weight, each.stratum)
            pulls.append(pull[each.is_case] - own[each.is_case].mean())
            strays.append(_strays(own[~each.is_case], each.stratum[~each.is_case], area))
        of_controls = np.sum((self._widening * self._shares * np.concatenate(strays)) ** 2)
        return area, math.sqrt(of_controls + np.concatenate(pulls).var(ddof=1) / self.cases)

    def _score_limits(self, area: float) -> tuple[float, float]:
        """Give the AUCs from which `area` lies Z of their own errors away, as Newcombe (2006) does.

        A few controls who all score low show no spread. These limits go by how many there are, and not by their scores.
        """
        from scipy.optimize import brentq  # slow to load

        squares = self._shares**2
        her_cases = np.concatenate([np.full(np.sum(~each.is_case), each.cases) for each in self.contrasts])
        of_women, of_pairs = squares.sum() + 1 / self.cases, np.sum(squares / her_cases)
        area = min(max(area, 1e-9), 1 - 1e-9)

        def excess(true: float) -> float:
            alike = ((1 - true) / (2 - true) + true / (1 + true)) / 2  # the correlation of two pairs that share a woman
            variance = true * (1 - true) * (alike * of_women + (1 - 2 * alike) * of_pairs)
            return float((area - true) ** 2 - Z**2 * variance)

        return float(brentq(excess, 0, area)), float(brentq(excess, area, 1))

    def _interval(self, scores: Floats) -> Estimate:
        area, error = self._mean_and_error(scores)
        lower, upper = self._score_limits(area)
        return Estimate(area, max(min(area - Z * error, lower), 0), min(max(area + Z * error, upper), 1))

    def auc(self, scores: Floats) -> Estimate:
        return kept_open(averaged(map(self._interval, scores)), min(self.cases, self.controls))

    def auc_gain(self, scores: Floats, others: Floats) -> tuple[Estimate, float]:
        """Give the gain, and its p-value."""
        gain, error = np.mean(list(map(self._mean_and_error, scores, others)), axis=0).tolist()
        z = 0.0 if abs(gain) < 1e-12 else gain / max(error, 1e-12)
        return Estimate(gain, gain - Z * error, gain + Z * error), two_sided(z)


def _strays(places: Floats, stratum: Ints, area: float) -> Floats:
    """Give how far each control lies from the others of her round. One who is alone there is set against the AUC."""
    alike = np.bincount(stratum)[stratum]
    from_her_round = places - np.bincount(stratum, places)[stratum] / alike
    return np.where(alike > 1, from_her_round * np.sqrt(alike / np.maximum(alike - 1, 1)), places - area)


def _grouped(sample: Participants, visits: Ints, labels: Sequence[Array], are_sets: bool = False) -> Groups:
    """Group the visits that agree in all the labels. Within a group, controls take its cases' mix of rounds."""
    codes = np.column_stack([np.unique(label, return_inverse=True)[1] for label in labels])
    group = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    order, contrasts = np.argsort(group, kind="stable"), []
    for own in np.split(visits[order], np.flatnonzero(np.diff(group[order])) + 1):
        is_case = sample.of_case[own]
        if is_case.any() and not is_case.all():
            contrasts.append(contrast_of(sample, own[is_case], own[~is_case]))
    return Groups(contrasts, are_sets and len(contrasts) >= FEWEST_GROUPS_ALONE)


def _matched_sets(sample: Participants, among: Mask, cases: Ints) -> Groups:
    """A control gives her screen at the round of her own set's case."""
    woman, (sets, names) = sample.cohort.woman, distinct(sample.matched_set)
    rounds = np.full(len(names), sample.rounds.max() if sample.settings.unmatched else 0)
    np.maximum.at(rounds, sets[woman[cases]], sample.rounds[cases])
    visits = np.concatenate([cases, controls_cut_to(sample, among & sample.is_screen, rounds[sets])])
    visits = visits[known(sample.matched_set)[woman[visits]]]
    return _grouped(sample, visits, [sets[woman[visits]]], are_sets=True)


def differs(label: Array, is_case: Mask) -> bool:
    """Test whether cases and controls are spread differently over the labels.

    Chi-square is judged by shuffling, since many a lot meets too few cases for its tables.
    """
    _, level, totals = np.unique(label, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(0).multivariate_hypergeometric(totals, is_case.sum(), SHUFFLES)
    counts, expected = np.vstack([np.bincount(level, is_case), shuffled]), totals * is_case.mean()
    chi_square = ((counts - expected) ** 2 / expected).sum(axis=1)
    return bool(np.mean(chi_square >= chi_square[0] - 1e-9) < CHANCE)


def differing_flags(flags: Mask, is_case: Mask) -> Mask:
    """Find the columns of flags in which cases differ from controls.

    Each is set against the largest difference in a shuffle, since one of many would differ by chance.
    """
    if not (varies := flags.any(axis=0) & ~flags.all(axis=0)).any():
        return np.asarray(varies)
    kinds, kind, totals = np.unique(flags, axis=0, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(0).multivariate_hypergeometric(totals, is_case.sum(), SHUFFLES)
    counts, share = np.vstack([np.bincount(kind.ravel(), is_case), shuffled]) @ kinds, flags.mean(axis=0)
    gaps = np.abs(counts - share * is_case.sum()) / np.sqrt(np.where(varies, share * (1 - share), np.inf))
    return np.asarray(np.mean(gaps.max(axis=1)[:, None] >= gaps[0] - 1e-9, axis=0) < CHANCE)


def tested_visits(sample: Participants) -> Ints:
    """Give the screens that the headline rests on."""
    contrast = within_horizon(sample, np.ones(len(sample.cohort), dtype=bool))
    return contrast.visits[contrast.weight > 0]


def confounders(sample: Participants) -> list[str]:
    """List the batches, such as site, lot and platform, in which the cases' screens differ from the controls'."""
    visits = tested_visits(sample)
    is_case, found = sample.of_case[visits], []
    for name, labels in sample.batches.items():
        own = labels[sample.positions[visits]]
        # A site that only cases have is that of the cancer. A lot or platform that only they have is a difference.
        is_of_the_cancer = name == "site" and not known(own[~is_case]).any()
        if not is_of_the_cancer and differs(own, is_case):
            found.append(name)
    return found


def within(batches: Sequence[str]) -> str:
    """Name the analysis that holds all of those alike."""
    return f"within-{'-and-'.join(batches)}".replace(" ", "-")


def covers_most_cases(sample: Participants, metrics: Metrics, confounded: Sequence[str]) -> bool:
    """Say whether the AUC within those batches can speak for the cohort.

    The few cases who share a batch with controls may be picked by their results. If each case's last sample was run
    apart, they are those whose screen was high enough for a repeat.
    """
    covered = metrics.get((within(confounded), "cases"), Estimate(0)).value
    return bool(2 * covered >= sample.of_case[tested_visits(sample)].sum())


def batch_shift(sample: Participants, confounded: Sequence[str], transform: str) -> float:
    """Give how much higher or lower healthy results read in the cases' batches than in all, as a log of their ratio.

    It is that of the marker which differs most, and is infinite if the controls are too few there to tell.
    """
    labels = reduce(lambda a, b: a + "\n" + b, (sample.batches[name][sample.positions] for name in confounded))
    batch, tested, shifts = np.unique(labels, return_inverse=True)[1], tested_visits(sample), [0.0]
    for results in sample.cohort.results.values():
        is_usable = known(results)
        cases = batch[tested[sample.of_case[tested] & is_usable[tested]]]
        is_healthy = is_usable & sample.is_screen & ~sample.of_case
        values, own = on_log_scale(results[is_healthy], transform), batch[is_healthy]
        counts, totals = (np.bincount(own, weights, batch.max() + 1) for weights in (None, values))
        if len(cases) - len(shared := cases[counts[cases] > 0]) > MOST_UNSHARED * len(cases):
            return math.inf
        if len(shared):
            shifts.append(abs(float(np.mean(totals[shared] / counts[shared]) - values.mean())))
    return max(shifts)


def adjustments(sample: Participants, among: Mask, confounded: Sequence[str]) -> Iterator[tuple[str, Groups]]:
    """Give each adjusted analysis, by its name."""
    headline = within_horizon(sample, among)
    if not headline.has(1):
        return
    visits = headline.visits
    yield BY_AGE, _grouped(sample, visits, [sample.cohort.age[visits] // AGE_BAND])
    if sample.settings.matched_sets:
        yield BY_SET, _matched_sets(sample, among, visits[headline.is_case])
    batches = {name: labels[sample.positions[visits]] for name, labels in sample.batches.items()}
    for name, own in batches.items():
        if len(set(own[~headline.is_case])) > 1 or name in confounded:
            yield within([name]), _grouped(sample, visits, [own])
    if len(confounded) > 1:
        yield within(confounded), _grouped(sample, visits, [batches[name] for name in confounded])


def adjusted_areas(sample: Participants, scores: Floats, baseline: Floats | None, confounded: Sequence[str]) -> Metrics:
    """Give each adjusted AUC, and its gain over the baseline's scores on the people that both have scored."""
    metrics: Metrics = {}
    for name, groups in adjustments(sample, known(scores[0]), confounded):
        metrics |= {(name, "cases"): Estimate(groups.cases), (name, "controls"): Estimate(groups.controls)}
        if min(groups.cases, groups.controls) >= FEWEST_CASES:
            metrics[name, "auc"] = groups.auc(scores)
    if baseline is not None:
        for name, groups in adjustments(sample, known(scores[0]) & known(baseline[0]), confounded):
            if min(groups.cases, groups.controls) >= FEWEST_CASES:
                metrics[name, "auc-difference"], chance = groups.auc_gain(scores, baseline)
                metrics[name, "delong-p"] = Estimate(chance)
    return metrics
