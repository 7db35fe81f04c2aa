"""Gather what a woman's report says, as the numbers and codes that are frozen when it is signed."""

import datetime as dt
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.core.columns import Array, known
from engine.core.formatting import to_date
from engine.reports import wording
from engine.reports.history import History
from engine.reports.issued import ReportData, ReportedModel, ReportedResult, ReportedSample, number_or_none
from engine.triage.standing import Standing


def latest_sample(history: History) -> int:
    """Find her latest visit that has a time. Held rows with none come after it."""
    return int(np.flatnonzero(known(history.visits.rows.age)).max(initial=0))


def said_of(history: History, visit: int, column: Array) -> tuple[Any, ...]:
    """List the different things that a visit's rows say in one column. Held rows count only if it has no others."""
    visits = history.visits
    own = (visits.of_entry == visit) & (visits.records.entries.held != visits.rows.accepted[visit]) & known(column)
    return tuple(dict.fromkeys(column[own].tolist()))


def _date(day: float) -> dt.date | None:
    return None if math.isnan(day) else to_date(day)


def _sample(history: History, visit: int) -> ReportedSample:
    visits, entries, given = history.visits, history.visits.records.entries, history.particulars
    minutes = said_of(history, visit, given.minute_taken)
    return ReportedSample(
        date=_date(visits.rows.day[visit]),
        age=number_or_none(visits.rows.age[visit]),
        minute_taken=round(minutes[0]) if minutes else None,
        received=next(iter(said_of(history, visit, given.received)), None),
        numbers=said_of(history, visit, entries.sample_id),
        specimens=said_of(history, visit, given.specimen),
        requesters=said_of(history, visit, given.requester),
        locations=said_of(history, visit, given.location),
        comments=said_of(history, visit, given.comment),
        results=tuple(
            ReportedResult(
                marker=marker,
                text=results.reported[visit],
                value=number_or_none(results.value[visit]),
                qualifier=results.qualifier[visit],
                unit=visits.catalogue[marker].unit,
                flag=results.flag[visit],
                is_held=bool(entries.held[results.entry[visit]]),
            )
            for marker, results in visits.results.items()
            if results.reported[visit]
        ),
    )


def report_data(history: History, lead_marker: str, replaces: Sequence[str]) -> ReportData:
    """Say what her report would, if it were signed now."""
    rows, assessed, latest = history.visits.rows, history.assessed, latest_sample(history)
    waits, category, is_accepted = rows.waiting[-1], Standing.of(assessed.category[-1]), rows.accepted.any()
    shows_risk = (assessed.complete[-1] and not waits) or category > Standing.UNRESOLVED
    return ReportData(
        patient_id=rows.patient_id[-1],
        name=rows.name[-1],
        national_id=history.national_id,
        birth_date=_date(rows.birth_day[-1]) if is_accepted else None,
        risk_group=rows.risk_group[-1],
        sample=_sample(history, latest),
        lead_marker=lead_marker,
        category=history.standing if waits or history.standing == Standing.UNRESOLVED else category,
        risk=number_or_none(assessed.risk[-1]) if shows_risk else None,
        prior=number_or_none(history.usual_risk(assessed.prior)[latest]) if is_accepted else None,
        need=history.need,
        action=wording.instruction(history),
        due=_date(history.due_day),
        model=ReportedModel(
            name=history.model.card.name,
            sha256=history.model_hash,
            is_simulated=history.model.card.simulated,
            protocol=history.protocol.name,
            software=history.software,
        ),
        replaces=tuple(replaces),
    )
