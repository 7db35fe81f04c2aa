"""A method's screens as a population would give them, each with whether a cancer was diagnosed within the year."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.domain.protocol import risk_from
from engine.methods.training import FEWEST_CASES
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.validation import Outcome


@dataclass(frozen=True)
class Screens:
    visits: Ints
    woman: Ints
    occurs: Mask
    weight: Floats  # in a cohort, for follow-up alone; otherwise it takes the cases back to the incidence
    risk: Floats  # by repeat and screen

    @property
    def prevalence(self) -> float:
        return float(np.average(self.occurs, weights=self.weight))

    @property
    def is_last_before_cancer(self) -> Mask:
        """One screen for each cancer. A woman who is screened every four months has up to three in its year."""
        before = np.flatnonzero(self.occurs)
        last = before[np.diff(self.woman[before], append=-1) != 0]
        return np.bincount(last, minlength=len(self.visits)) > 0

    @property
    def cancers(self) -> int:
        return int(self.is_last_before_cancer.sum())

    @property
    def highest_threshold(self) -> float:
        """Beyond it, one false alarm would outweigh a fifth of the cancers, so net benefit cannot be known."""
        odds = float(self.weight @ self.occurs / self.weight.max()) / 5
        return odds / (1 + odds)

    def share(self, chosen: Mask) -> float:
        """Of the population's screens, on average over the repeats."""
        return float((chosen @ self.weight).mean() / self.weight.sum())


def screens_of(sample: Participants, outcome: Outcome, among: Mask | None = None) -> Screens | None:
    """None if the arm gives no risks, no case has a screen within a year of diagnosis, or the cohort is not whole."""
    if sample.overstates_incidence:
        return None
    risk = risk_from(outcome.log_factor, sample.prior)
    usable = known(risk).all(axis=0) & sample.is_screen & ~sample.is_past_closing & (True if among is None else among)
    soon = sample.window("within-1-year")
    soon[sample.last_of(usable & sample.of_case & ~known(sample.years_to_diagnosis))] = True
    visits = np.flatnonzero(usable)
    of_case, occurs = sample.of_case[visits], soon[visits]
    if not occurs.any() or of_case.all():
        return None
    weight = sample.follow_up_weight[visits]
    if not sample.settings.is_cohort:
        # A case's earlier screens come with her, and the controls' make up the rest.
        incidence = sample.assumed_incidence
        if among is not None:
            incidence *= float(sample.prior[visits[~of_case]].mean()) / sample.tabled_incidence
        others = max(1 - incidence * of_case.sum() / occurs.sum(), incidence)
        weight = np.where(of_case, incidence / occurs.sum() * (~of_case).sum() / others, 1.0)
    return Screens(visits, sample.cohort.woman[visits], occurs, weight, risk[:, visits])


def population_screens(sample: Participants, outcome: Outcome, screens: Screens) -> Screens | None:
    """Leave the carriers out of `screens`. None if too few cancers are then left to speak for other women."""
    if sample.of_population.all():
        return screens
    own = screens_of(sample, outcome, sample.of_population)
    return own if own and own.cancers >= FEWEST_CASES else None
