"""Everything known about one woman, as the lab stored it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.columns import Floats, Ints, known
from engine.core.formatting import DAYS_A_YEAR, DateFormat, written_date
from engine.domain.cohort import Cohort
from engine.domain.disease import Disease
from engine.domain.protocol import Category, Protocol, risk_from
from engine.domain.records import POPULATION, Event, Particulars
from engine.domain.visits import Visits
from engine.methods.contract import Card, MarkerFit, Model
from engine.pathway.calls import Need
from engine.triage.assessment import Assessments
from engine.triage.rules import Rules
from engine.triage.standing import Standing
from engine.triage.steps import Steps, find_steps


@dataclass(frozen=True)
class NextLimit:
    """The lowest result at her next visit that would by itself move her up a category. It is above her latest."""

    marker: str
    value: int
    category: str


@dataclass(frozen=True)
class SecondOpinion:
    """Another model's view of each visit. It decides nothing."""

    card: Card
    model_hash: str
    risk: Floats
    category: Ints


@dataclass(frozen=True)
class WhatIf:
    """What a result that she has not given would make of her. It is never stored or printed."""

    marker: str
    value: float  # converted, if her platform's results are
    age: float
    moment: float  # on her time axis
    risk: float
    category: Category


@dataclass(frozen=True)
class History:
    """The model, rules and software are those of her latest risk."""

    visits: Visits
    assessed: Assessments
    standing: Standing
    model: Model
    model_hash: str
    weighs_menopause: bool  # the model takes it as a chance, rather than as a yes or no
    rules: Rules
    software: str
    fits: dict[str, MarkerFit]
    fitted: Ints  # the visits that the fits rest on
    as_scored: Cohort  # their results, as the model read them
    next_limit: NextLimit | None
    second: SecondOpinion | None
    pathway: str  # what takes the place of her latest visit's action, if anything does
    due_day: float
    date_format: DateFormat
    need: Need
    national_id: str
    particulars: Particulars  # of each of her entries

    def date(self, day: float) -> str:
        return written_date(day, self.date_format)

    @property
    def disease(self) -> Disease:
        return self.rules.disease

    @property
    def events(self) -> Sequence[Event]:
        return self.visits.records.context.events.get(self.visits.rows.patient_id[0], ())

    @property
    def protocol(self) -> Protocol:
        return self.rules.protocol_for(self.visits.rows.risk_group[0])

    @property
    def group_lacks_figures(self) -> bool:
        """Her risk group has no incidence of its own, so her risk rests on the population's."""
        return self.visits.rows.risk_group[-1] not in (POPULATION, *self.rules.incidence.cumulative_percent)

    @property
    def driver(self) -> str | None:
        """The marker with the most evidence of a rise, if her latest risk is enough to flag her."""
        strongest = max(self.fits, key=lambda marker: self.fits[marker].log_factor)
        return strongest if self.is_flagged_by_risk and self.fits[strongest].log_factor > 0 else None

    def category_by_risk(self, risk: float, visit: int) -> Category:
        """What a risk alone would make her at that visit."""
        starts = self.thresholds(self.visits.rows.age[[visit]])
        return max((level for level, start in starts.items() if risk >= start[0]), default=Category.NORMAL)

    def usual_risk(self, prior: Floats) -> Floats:
        """Give the risk for her age and group alone: the tables' `prior`, at the level of any recalibration."""
        line = self.model.card.recalibration
        return risk_from(np.log(np.full_like(prior, line.level)), prior) if line else prior

    def thresholds(self, ages: Floats) -> dict[Category, Floats]:
        return self.rules.thresholds(ages, self.visits.rows.risk_group[0], self.model.card.incidence_level)

    @cached_property
    def is_flagged_by_risk(self) -> bool:
        latest = self.fitted[-1]
        return self.category_by_risk(self.assessed.risk[latest], latest) > Category.NORMAL

    @property
    def is_set_by_a_rule(self) -> bool:
        """Her latest visit has a full risk, and a higher category than that would give."""
        assessed = self.assessed
        if self.protocol.by_score or not assessed.complete[-1]:
            return False
        return bool(assessed.category[-1] > self.category_by_risk(assessed.risk[-1], -1))

    @cached_property
    def steps(self) -> Steps:
        return find_steps(self.visits, self.disease.lead)

    @cached_property
    def latest_in_a_climb(self) -> int | None:
        """Her last accepted result of the leading marker, if a climb to tell of goes on at it.

        That has two steps or more, and she is flagged or well above her baseline. Chance makes many a lesser one.
        """
        if (lead := self.disease.lead) not in self.visits.assays:
            return None
        steps, measured = self.steps, np.flatnonzero(self.visits.rows.accepted & self.visits.assays[lead].usable)
        if not len(measured) or steps.count[latest := int(measured[-1])] < 2:
            return None
        is_far_up = steps.level[latest] >= self.protocol.critical.lead.climb_times_baseline * steps.baseline[latest]
        return latest if is_far_up or self.assessed.category[latest] > Category.NORMAL else None

    def is_rising(self, marker: str) -> bool:
        """Whether it adds to a flag, so that the words and the chart tell of the same rises."""
        return self.driver is not None and (marker == self.driver or self.fits[marker].log_factor > 1)

    @property
    def marker_to_try(self) -> str:
        """The marker whose next result can be tried. There is none with a held row, no risk, or recall stopped."""
        if self.need == Need.STOPPED:
            return ""
        lead = self.disease.lead
        can_try = lead in self.fits and not self.visits.rows.waiting[-1] and known(self.assessed.risk)[-1]
        return lead if can_try and not self.visits.catalogue[lead].log_scale else ""

    @property
    def is_dated(self) -> bool:
        rows = self.visits.rows
        return bool((known(rows.day) & known(rows.age)).any())

    def moments(self, ages: Floats) -> Floats:
        """Ages as places on her time axis: days if her visits have dates, otherwise the ages themselves."""
        if not self.is_dated:
            return ages
        rows = self.visits.rows
        return np.asarray(np.nanmax(rows.day - rows.age * DAYS_A_YEAR) + ages * DAYS_A_YEAR)

    def ages_at(self, moments: Floats) -> Floats:
        """Give her age at places on her time axis."""
        return (moments - self.moments(np.zeros(1))) / DAYS_A_YEAR if self.is_dated else moments
