"""The women being evaluated, and what is known of each of their visits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, known
from engine.core.formatting import DAYS_A_YEAR, listed
from engine.domain.cohort import Cohort
from engine.domain.disease import Disease
from engine.domain.records import POPULATION, ROUTINE
from engine.domain.visits import Visits
from engine.methods.examples import PROMPT, SAME_DAY, lateness
from engine.methods.training import Training
from engine.research.cohorts import FollowUp
from engine.research.evaluation.analyses.settings import EvaluationSettings
from engine.triage.rules import Rules

MOST_OFF_SCALE = 0.05  # of a whole cohort's samples. Cancers look commoner by about as much
WINDOWS = {"within-1-year": (-np.inf, 1), "1-to-2-years": (1, 2), "over-2-years": (2, np.inf)}


@dataclass(frozen=True)
class Participants:
    """Everyone here is a case or a control. A case whose samples are all too early is tested and never trained on."""

    settings: EvaluationSettings
    training: Training
    visits: Visits  # all that were read, which the guards need
    positions: Ints  # of the cohort's among them
    subgroups: dict[str, Objects]
    matched_set: Objects  # by woman; blank if she is in none
    batches: dict[str, Objects]  # the site, lot and platform of every visit that was read, where any is given
    may_train: Mask  # by woman
    may_test: Mask
    follow_up: FollowUp
    off_scale_share: float  # of the samples, which are left out as being from before a change of platform
    horizon_months: float | None
    rules: Rules

    @property
    def disease(self) -> Disease:
        return self.rules.disease

    @property
    def cohort(self) -> Cohort:
        return self.training.cohort

    @property
    def has_cancer(self) -> Mask:
        return ~self.training.is_control

    @cached_property
    def patient_id(self) -> Objects:
        return np.asarray(self.visits.rows.patient_id[self.positions[self.cohort.last_visits]])

    @property
    def overstates_incidence(self) -> bool:
        """A woman who stays well meets a new platform and loses her earlier screens. One who fell ill keeps hers."""
        return self.settings.is_cohort and self.off_scale_share > MOST_OFF_SCALE

    def only(self, kept: Mask) -> "Participants":
        """Those visits, among which each woman must have one."""
        training = replace(self.training, cohort=self.cohort.only(kept))
        return replace(self, training=training, positions=self.positions[kept])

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
    def is_too_early(self) -> Mask:
        """A case's visit that is further from her diagnosis than the horizon."""
        return 12 * (self.years_to_diagnosis - SAME_DAY) > (self.horizon_months or np.inf)

    @cached_property
    def has_stated_type(self) -> Mask:
        return known(self.visits.facts.visit_type[self.positions])

    @cached_property
    def is_routine(self) -> Mask:
        """As the file says. Where it does not, a repeat is a visit that comes in under half the usual interval."""
        stated = self.visits.facts.visit_type[self.positions]
        return np.where(self.has_stated_type, stated == ROUTINE, ~(lateness(self.training) < PROMPT))

    @cached_property
    def is_screen(self) -> Mask:
        """The visits that the analyses take. A repeat was called by a high result, so it would flatter any method."""
        return self.is_routine | (self.settings.visits == "all")

    @cached_property
    def rounds(self) -> Ints:
        """Her screens so far, this one included: the length of her history."""
        so_far = np.cumsum(self.is_screen)
        return np.asarray(so_far - (so_far - self.is_screen)[self.cohort.starts[self.cohort.woman]])

    @cached_property
    def risk_group(self) -> Objects:
        return np.asarray(self.visits.rows.risk_group[self.positions])

    @cached_property
    def of_population(self) -> Mask:
        """The others follow the carriers' protocol, or their own group's."""
        return np.asarray(self.risk_group == POPULATION)

    @property
    def protocols_in_words(self) -> str:
        """Name those that these women follow."""
        names = list(dict.fromkeys(each.name for each, hers in self.rules.protocols(self.risk_group) if hers.any()))
        return f"the {listed(names)} protocol{'s' if len(names) > 1 else ''}"

    @cached_property
    def prior(self) -> Floats:
        return self.rules.prior(self.cohort.age, self.risk_group)

    @cached_property
    def tabled_incidence(self) -> float:
        """A year's, for women like the controls. NaN if there is no disease to look up."""
        priors = self.prior[known(self.prior) & ~self.of_case & self.is_screen]
        return float(priors.mean()) if len(priors) else np.nan

    @property
    def assumed_incidence(self) -> float:
        """What a case-control study's cases are weighted back to, in every table."""
        return self.settings.incidence / 1e5 if self.settings.incidence else self.tabled_incidence

    @cached_property
    def last_screen_incidence(self) -> float:
        """The assumed share of screens that are the last before a cancer, which may have several in its year."""
        soon = self.is_screen & self.window("within-1-year")
        undated = len(self.last_of(self.is_screen & self.of_case & ~known(self.years_to_diagnosis)))
        screens, cancers = int(soon.sum()) + undated, len(self.last_of(soon)) + undated
        return self.assumed_incidence * (cancers / screens if screens else 1)

    @cached_property
    def years_to_closing(self) -> Floats:
        return np.asarray((self.follow_up.closing_day - self.visits.rows.day[self.positions]) / DAYS_A_YEAR)

    @cached_property
    def is_diagnosed_late(self) -> Mask:
        """A cohort's cancer that came after follow-up closed, as when the clinic is ahead of the registry."""
        return (self.years_to_diagnosis > self.years_to_closing + SAME_DAY) & self.settings.is_cohort

    @cached_property
    def is_past_closing(self) -> Mask:
        """Late cancers have no healthy women beside them, so a cohort that has any is counted only until it closed."""
        is_open = self.years_to_closing < self.follow_up.years - SAME_DAY
        return np.asarray(is_open & (self.is_diagnosed_late | ~self.of_case) & self.is_diagnosed_late.any())

    @cached_property
    def follow_up_weight(self) -> Floats:
        """A cancer is seen even where follow-up was to be short, and a control's visit is then lost.

        So that this does not make cancers look commoner, a visit before one counts for the chance that its follow-up
        would have lasted: the inverse probability of censoring, by Kaplan and Meier's estimate.
        """
        counts = ~self.is_past_closing
        ends = np.sort(np.maximum(np.append(self.follow_up.cut_short, self.years_to_closing[~counts]), 0))
        is_seen = counts & (self.years_to_diagnosis <= self.follow_up.years + SAME_DAY)
        diagnoses = np.sort(self.years_to_diagnosis[is_seen])
        at_risk = counts.sum() + len(ends) - np.arange(len(ends)) - np.searchsorted(diagnoses, ends, side="right")
        lasts = np.append(1, np.cumprod(1 - 1 / at_risk))
        return np.where(is_seen, lasts[-1] / lasts[np.searchsorted(ends, self.years_to_diagnosis)], counts)

    def last_of(self, among: Mask) -> Ints:
        """Each woman's last visit among those."""
        visits = np.flatnonzero(among)
        return np.asarray(visits[np.diff(self.cohort.woman[visits], append=-1) != 0])

    def mask_of(self, visits: Ints) -> Mask:
        return np.bincount(visits, minlength=len(self.cohort)) > 0

    def window(self, name: str) -> Mask:
        """Cases' visits that long before diagnosis."""
        nearest, furthest = WINDOWS[name]
        years = self.years_to_diagnosis - SAME_DAY
        return (years > nearest) & (years <= furthest)
