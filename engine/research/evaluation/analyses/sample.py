"""The women being evaluated, and which of their visits each analysis takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, known
from engine.domain.catalogue import Disease
from engine.domain.cohort import Cohort
from engine.methods.examples import SAME_DAY, is_routine
from engine.methods.training import Training
from engine.triage.rules import Rules

WINDOWS = {"within-1-year": (-np.inf, 1), "1-to-2-years": (1, 2), "over-2-years": (2, np.inf)}


@dataclass(frozen=True)
class Sample:
    """Everyone here is a case or a control. A case whose samples are all too early is tested and never trained on."""

    training: Training
    patient_id: Objects
    risk_group: Objects
    subgroups: dict[str, Objects]
    horizon_months: float | None
    disease: Disease
    rules: Rules

    @property
    def cohort(self) -> Cohort:
        return self.training.cohort

    @property
    def has_cancer(self) -> Mask:
        return ~self.training.is_control

    @cached_property
    def of_case(self) -> Mask:
        """By visit, as is all that follows."""
        return self.has_cancer[self.cohort.woman]

    @cached_property
    def years_to_diagnosis(self) -> Floats:
        return np.where(self.of_case, self.training.diagnosis_age[self.cohort.woman] - self.cohort.age, np.nan)

    @cached_property
    def years_to_end(self) -> Floats:
        """To diagnosis or, without one, to her last sample."""
        to_last = self.cohort.age[self.cohort.last_visits][self.cohort.woman] - self.cohort.age
        return np.where(known(self.years_to_diagnosis), self.years_to_diagnosis, to_last)

    @cached_property
    def is_routine(self) -> Mask:
        return is_routine(self.training)

    @cached_property
    def prior(self) -> Floats:
        if self.disease == "none":
            return np.full(len(self.cohort), np.nan)
        incidence = getattr(self.rules.incidence, self.disease)
        return np.asarray(incidence.annual(self.cohort.age, self.risk_group[self.cohort.woman]))

    def last_of(self, among: Mask) -> Ints:
        """Each woman's last visit among those."""
        visits = np.flatnonzero(among)
        return np.asarray(visits[np.diff(self.cohort.woman[visits], append=-1) != 0])

    def screens(self, among: Mask) -> Ints:
        """Every control's routine visit, and each case's last one if it is within the horizon (Blyuss 2018)."""
        too_early = 12 * (self.years_to_diagnosis - SAME_DAY) > (self.horizon_months or np.inf)
        routine = among & self.is_routine
        return np.union1d(np.flatnonzero(routine & ~self.of_case), self.last_of(routine & self.of_case & ~too_early))

    def window(self, name: str) -> Mask:
        """Cases' visits that long before diagnosis."""
        nearest, furthest = WINDOWS[name]
        years = self.years_to_diagnosis - SAME_DAY
        return (years > nearest) & (years <= furthest)
