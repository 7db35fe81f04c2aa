"""What a result that has not been taken would make her. Nothing here is stored."""

import bisect
import math

import numpy as np

from engine.core.columns import known, objects
from engine.core.formatting import DAYS_A_YEAR
from engine.core.progress import silent
from engine.domain.critical_rules import NEVER
from engine.domain.protocol import Category
from engine.domain.records import Entries, Records, Results
from engine.domain.visits import Visits
from engine.reports.history import NextLimit
from engine.service.scoring.scorer import Scorer
from engine.triage.assessment import Assessments
from engine.triage.critical import concentrations


def with_next_result(
    scorer: Scorer, visits: Visits, assessed: Assessments, days: float, value: float
) -> tuple[Visits, Assessments]:
    """Assess one woman as if the leading marker alone were measured that many days on, on the same platform.

    The new visit is the last. Her earlier ones keep the scores that they have in `assessed`.
    """
    rows, entries = visits.rows, visits.records.entries
    entry = Entries.of(
        1,
        patient_id=rows.patient_id[-1:],
        is_visit=np.array([True]),
        day=rows.day[-1:] + days,
        age=rows.age[-1:] + days / DAYS_A_YEAR,
        platform=entries.platform[rows.entry[-1:]],
    )
    result = Results.of(1, entry=np.array([0]), marker=objects([scorer.disease.lead]), value=np.array([float(value)]))
    future = scorer.visits(visits.records.followed_by(Records(entry, result)))
    scores = scorer.scores(future, np.arange(len(future)) == len(visits), silent)
    log_factors = scorer.log_factors(future, scores)
    scores[:-1], log_factors[:-1] = assessed.score, assessed.log_factor
    return future, scorer.assess(future, scores, log_factors)


def next_limit(scorer: Scorer, records: Records, assessed: Assessments) -> NextLimit | None:
    """Find the lowest whole result, measured alone when she is due, that moves a Normal or Intermediate woman up.

    It must be above her latest. `scorer` is the one that her next result will meet, whichever gave `assessed`.
    """
    visits = scorer.visits(records)
    rows, protocol = visits.rows, scorer.rules.protocol_for(visits.rows.risk_group[-1])
    lead, critical_level = scorer.disease.lead, protocol.critical.lead.severe_level
    applies = lead in scorer.model.markers and critical_level != NEVER and assessed.complete[-1]
    if (
        not applies
        or rows.waiting[-1]
        or not visits.assays[lead].usable[-1]
        or any(assays.restarts.any() or assays.converted[-1] for assays in visits.assays.values())
        or assessed.managed_as[-1] > Category.INTERMEDIATE
        or (concentrations(visits, lead) >= critical_level).any()
        or scorer.model.card.transform != "log"
    ):
        return None
    target, step = Category(assessed.category[-1] + 1), protocol.steps[Category(assessed.category[-1])]
    days = assessed.due_day[-1] - rows.day[-1]
    days = days if days == days else step.months / 12 * DAYS_A_YEAR + 7 * step.weeks
    prior = scorer.rules.prior(rows.age[-1:] + days / DAYS_A_YEAR, rows.risk_group[-1:])
    if days <= 0 or not known(prior)[0]:
        return None

    def moves_her_up(value: int) -> bool:
        return bool(with_next_result(scorer, visits, assessed, days, value)[1].category[-1] >= target)

    latest, critical = math.floor(visits.results[lead].value[-1]), math.ceil(critical_level)
    half_up = min(latest * 3 // 2, critical)  # most limits are below this, and trying it first saves a third
    low, high = (latest, half_up) if moves_her_up(half_up) else (half_up + 1, critical)
    value = bisect.bisect_left(range(high), True, lo=min(low, high), key=moves_her_up)
    return NextLimit(lead, value, target.word) if value > latest else None
