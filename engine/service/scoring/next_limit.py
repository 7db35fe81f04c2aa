"""The CA125 that would move a Normal or Intermediate woman up a category at her next visit."""

import bisect
import math

import numpy as np

from engine.core.columns import Ints, known
from engine.core.formatting import DAYS_A_YEAR
from engine.domain.climbs import LONGEST_PAUSE, ROUNDING, STEP_RATIO
from engine.domain.menopause import USUAL_MENOPAUSE_AGE
from engine.domain.records import REVIEWS, Records
from engine.domain.visits import Visits
from engine.reports.history import NextLimit
from engine.service.scoring.scorer import Scorer
from engine.triage.assessment import Assessments
from engine.triage.critical import concentrations
from engine.triage.guards import HIGH_LEVEL, LEAD_MARKER, high_level_is_explained
from engine.triage.protocol import Category, CriticalRules, log_factor_from
from engine.triage.rises import highest_at_a_step
from engine.triage.steps import find_steps


def _by_her_climb(visits: Visits, category: Ints, age: float, target: Category, rules: CriticalRules) -> float:
    """Find the lowest whole CA125 at that age at which the rules for a climb give her the `target` category."""
    steps = find_steps(visits)
    last = steps.latest[-1]
    if last < 0 or age - visits.rows.age[last] > LONGEST_PAUSE + ROUNDING:
        return math.inf
    baseline, needed = steps.baseline[-1], math.inf
    if highest_at_a_step(steps, category)[last] >= target:
        needed = rules.climb_keeps_times_baseline * baseline
    if steps.count[-1] + 1 >= rules.climb_steps:
        needed = min(needed, max(math.floor(rules.climb_ca125) + 1, rules.climb_times_baseline * baseline))
    return float(np.ceil(max(needed, STEP_RATIO * steps.level[last]) * (1 - ROUNDING)))


def next_limit(scorer: Scorer, records: Records, assessed: Assessments) -> NextLimit | None:
    """Find the lowest whole CA125, measured alone when she is due, that moves her up. It must be above her latest.

    `scorer` is the one that her next result will meet, whichever gave the risks in `assessed`.
    """
    visits = scorer.visits(records)
    rows, cohort = visits.rows, visits.cohort(scorer.model.markers)[0]
    protocol = scorer.rules.protocol_for(rows.risk_group[-1])
    applies = LEAD_MARKER in scorer.model.markers and scorer.disease == "ovarian" and assessed.complete[-1]
    if (
        not applies
        or rows.waiting[-1]
        or not visits.assays[LEAD_MARKER].usable[-1]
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
    category = scorer.assess(visits, assessed.score, assessed.log_factor).category
    if (by_climb := _by_her_climb(visits, category, age[0], target, protocol.critical)) < value:
        if any(event.kind in REVIEWS for event in records.context.events.get(rows.patient_id[-1], ())):
            return None  # those rules may be resting
        value = int(by_climb)
    return NextLimit(LEAD_MARKER, value, target.word) if value > visits.results[LEAD_MARKER].value[-1] else None
