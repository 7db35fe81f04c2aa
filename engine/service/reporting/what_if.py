"""What one more result would make of a woman. It is scored as a real one would be, and nothing is stored."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, one_in, plain_number, today
from engine.core.progress import silent
from engine.domain.protocol import Category
from engine.pathway.calls import Need
from engine.reports.chart import Chart
from engine.reports.history import History, WhatIf
from engine.reports.risk_charts import risk_charts
from engine.service.lab import Lab
from engine.service.reporting.patients import find_woman
from engine.service.reporting.report_contents import ReportReader
from engine.service.scoring.next_result import with_next_result
from engine.service.scoring.rescoring import second_opinion
from engine.triage.standing import Standing

DAYS_IF_DUE_AT_ONCE = 28  # for a woman whose next step is due on the day of her latest sample
HIGHEST_TRIED = 1e6


@dataclass(frozen=True)
class Tried:
    outcome: WhatIf
    words: str
    charts: list[Chart]


def _days_to_next(history: History) -> float:
    """Count from her latest sample to when she is due, or to today if that has passed."""
    if history.is_dated:
        days = np.fmax(history.due_day, today()) - history.visits.rows.day[-1]
    else:
        step = history.protocol.steps.get(Category(history.assessed.category[-1]))
        days = step.months * DAYS_A_YEAR / 12 + 7 * step.weeks if step else 0
    return float(days) if days >= 1 else DAYS_IF_DUE_AT_ONCE


def _words(history: History, value: float, outcome: WhatIf, second_risk: float) -> str:
    result = f"{outcome.marker} {plain_number(value)} {history.visits.catalogue[outcome.marker].unit}".strip()
    when = f"on {history.date(outcome.moment)}" if history.is_dated else f"at age {outcome.age:.1f}"
    verdict = ", ".join(filter(None, [outcome.category.word if outcome.category else "", one_in(outcome.risk)]))
    second = f" (second opinion {one_in(second_risk)})" if one_in(second_risk) else ""
    words = f"{result} alone {when} would {f'read {verdict}' if verdict else 'not be scored'}{second}."
    is_flagged = history.standing > Standing.NORMAL or history.need > Need.ROUTINE
    return f"{words} It does not change what she needs now." if is_flagged else words


def try_next_result(lab: Lab, patient_id: str, value: float) -> Tried:
    """Score a result of her leading marker as if it came when she is next due."""
    if not 0 < value <= HIGHEST_TRIED:
        raise RefusalError(f"Try a number above 0, up to {HIGHEST_TRIED:,.0f}.")
    with lab.database.reading_about(patient_id) as connection:
        _, history = ReportReader(lab, connection, find_woman(connection, patient_id), to_print=False).read(patient_id)
        scorer, second = lab.scorer(connection), lab.second_scorer(connection)
    if history is None or not history.marker_to_try:
        raise RefusalError("A result can be tried only if she has a risk, no held row, and is still recalled.")
    marker, so_far = history.marker_to_try, scorer.visits(history.visits.records)
    visits, assessed = with_next_result(scorer, so_far, history.assessed, _days_to_next(history), value)
    rows, second_risk = visits.rows, np.nan
    if second.content != scorer.content:
        is_new = np.arange(len(visits)) == len(so_far)
        second_risk = second_opinion(second, visits, assessed, assessed.log_factor, is_new, silent)[0][-1]
    outcome = WhatIf(
        marker,
        float(visits.assays[marker].value[-1]),
        float(rows.age[-1]),
        float(rows.day[-1] if known(rows.day)[-1] else history.moments(rows.age[-1:])[0]),
        float(assessed.risk[-1]),
        Category(assessed.category[-1]),
    )
    words = f"{_words(history, value, outcome, second_risk)} {assessed.notes[-1]}".strip()
    return Tried(outcome, words, risk_charts(history, outcome))
