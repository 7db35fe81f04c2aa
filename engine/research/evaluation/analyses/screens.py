"""A method's screens as a population would give them, each with whether a cancer was diagnosed within the year."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask, known
from engine.domain.protocol import risk_from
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
    def highest_threshold(self) -> float:
        """Beyond it, one false alarm would outweigh a fifth of the cancers, so net benefit cannot be known."""
        odds = float(self.weight @ self.occurs / self.weight.max()) / 5
        return odds / (1 + odds)

    def share(self, chosen: Mask) -> float:
        """Of the population's screens, on average over the repeats."""
        return float((chosen @ self.weight).mean() / self.weight.sum())


def screens_of(sample: Participants, outcome: Outcome) -> Screens | None:
    """None if the arm gives no risks, or no case has a screen within a year of diagnosis."""
    risk = risk_from(outcome.log_factor, sample.prior)
    usable = known(risk).all(axis=0) & sample.is_screen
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
        others = max(1 - incidence * of_case.sum() / occurs.sum(), incidence)
        weight = np.where(of_case, incidence / occurs.sum() * (~of_case).sum() / others, 1.0)
    return Screens(visits, sample.cohort.woman[visits], occurs, weight, risk[:, visits])
