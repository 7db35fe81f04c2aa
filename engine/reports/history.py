"""Everything known about one woman, as the lab stored it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.catalogue import Disease
from engine.cohort import Cohort
from engine.columns import Floats, Ints, known
from engine.formatting import DAYS_A_YEAR, DateFormat, written_date
from engine.methods.contract import Card, MarkerFit, Model
from engine.records import Event
from engine.triage.assessment import Assessments
from engine.triage.protocol import Protocol
from engine.triage.rules import Rules
from engine.triage.standing import Standing
from engine.visits import Visits


@dataclass(frozen=True)
class NextStep:
    """The lowest result at her next visit that would move her up a category."""

    marker: str
    value: int | None  # none if no result would
    category: str


@dataclass(frozen=True)
class SecondOpinion:
    """Another model's view of each visit. It decides nothing."""

    card: Card
    model_hash: str
    risk: Floats
    category: Ints


@dataclass(frozen=True)
class History:
    """The model, rules and software are those of her latest risk."""

    visits: Visits
    assessed: Assessments
    standing: Standing
    model: Model
    model_hash: str
    disease: Disease
    rules: Rules
    software: str
    fits: dict[str, MarkerFit]
    fitted: Ints  # the visits that the fits rest on
    as_scored: Cohort  # their results, as the model read them
    next_step: NextStep | None
    second: SecondOpinion | None
    pathway: str  # what takes the place of her latest visit's action, if anything does
    due_day: float
    date_format: DateFormat

    def date(self, day: float) -> str:
        return written_date(day, self.date_format)

    @property
    def events(self) -> Sequence[Event]:
        return self.visits.records.context.events.get(self.visits.rows.patient_id[0], ())

    @property
    def protocol(self) -> Protocol:
        return self.rules.protocol_for(self.visits.rows.risk_group[0])

    @property
    def driver(self) -> str | None:
        """The marker with the most evidence of a rise, if her latest risk is enough to flag her."""
        strongest = max(self.fits, key=lambda marker: self.fits[marker].log_factor)
        return strongest if self.is_flagged_by_risk and self.fits[strongest].log_factor > 0 else None

    @property
    def is_flagged_by_risk(self) -> bool:
        latest = self.fitted[-1:]
        return bool(
            self.assessed.risk[latest][0] >= self.protocol.intermediate.threshold(self.assessed.prior[latest])[0]
        )

    @property
    def is_raised_by_a_guard(self) -> bool:
        """Her last scored visit has a higher category than its risk would give."""
        assessed, latest = self.assessed, self.fitted[-1:]
        by_risk = self.protocol.categories(assessed.risk[latest], assessed.prior[latest])
        return not self.protocol.by_score and bool((assessed.category[latest] > by_risk).any())

    def is_rising(self, marker: str) -> bool:
        """Whether it adds to a flag, so that the words and the chart tell of the same rises."""
        return self.driver is not None and (marker == self.driver or self.fits[marker].log_factor > 1)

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
