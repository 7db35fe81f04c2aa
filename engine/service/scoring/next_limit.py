"""The CA125 that would move a Normal or Intermediate woman up a category at her next visit."""

import bisect
import math

import numpy as np

from engine.core.columns import known
from engine.core.formatting import DAYS_A_YEAR
from engine.domain.cohort import Cohort
from engine.domain.menopause import USUAL_MENOPAUSE_AGE
from engine.domain.visits import Visits
from engine.reports.history import NextLimit
from engine.service.scoring.scorer import Scorer
from engine.triage.assessment import Assessments
from engine.triage.critical import concentrations
from engine.triage.guards import HIGH_LEVEL, LEAD_MARKER, high_level_is_explained
from engine.triage.protocol import Category, log_factor_from


def next_limit(scorer: Scorer, visits: Visits, assessed: Assessments, cohort: Cohort) -> NextLimit | None:
    """Find the lowest whole CA125, measured alone when she is due, that moves her up. It must be above her latest."""
    rows = visits.rows
    protocol = scorer.rules.protocol_for(rows.risk_group[-1])
    applies = LEAD_MARKER in scorer.model.markers and scorer.disease == "ovarian" and assessed.complete[-1]
    if (
        not applies
        or rows.waiting[-1]
        or any(assays.restarts.any() or assays.converted[-1] for assays in visits.assays.values())
        or assessed.managed_as[-1] > Category.INTERMEDIATE
        or (concentrations(visits, LEAD_MARKER) >= protocol.critical.ca125).any()
        or scorer.model.card.transform != "log"
    ):
        return None
    target, step = Category(assessed.category[-1] + 1), protocol.steps[Category(assessed.category[-1])]
    days = assessed.due_day[-1] - rows.day[-1]
    age = rows.age[-1:] + (days / DAYS_A_YEAR if days == days else step.months / 12 + 7 * step.weeks / DAYS_A_YEAR)
    prior = scorer.rules.incidence.ovarian.annual(age, rows.risk_group[-1:])
    if not known(prior)[0] or age[0] <= rows.age[-1]:
        return None
    needed = log_factor_from(scorer.rules.thresholds("ovarian", age, rows.risk_group[-1])[target], prior)[0]
    turns_fifty = rows.age[-1] < USUAL_MENOPAUSE_AGE <= age[0] and not known(visits.records.entries.menopause).any()

    def reaches(value: int) -> bool:
        future = cohort.with_visit(
            float(age[0]), bool(rows.premenopausal[-1] and not turns_fifty), {LEAD_MARKER: value}
        )
        scores = scorer.model.score(future, np.arange(len(future)) == len(cohort))
        return bool(scorer.model.log_factor(scores, future.intervals)[-1] >= needed)

    has_floor = target == Category.INTERMEDIATE and not high_level_is_explained(visits)[-1]
    by_rule = math.ceil(min(protocol.critical.ca125, HIGH_LEVEL if has_floor else math.inf))
    value = bisect.bisect_left(range(by_rule), True, lo=1, key=reaches)
    return NextLimit(LEAD_MARKER, value, target.word) if value > visits.results[LEAD_MARKER].value[-1] else None
