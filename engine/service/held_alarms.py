"""The alarm for a Severe result that is held back: since when it has sounded, and what is in doubt."""

from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from engine.domain.visits import Visits
from engine.pathway.calls import Need
from engine.pathway.journey import Journey
from engine.store import audit
from engine.triage.critical import reaches
from engine.triage.rules import Rules
from engine.triage.standing import Standing


class HeldAlarm(NamedTuple):
    since: int  # the change that brought the row
    day: float  # nobody can have been told of it earlier
    doubt: str


def held_alarm(
    connection: sa.Connection, visits: Visits, journey: Journey, standing: int, rules: Rules
) -> HeldAlarm | None:
    """Give her alarm, if a held row makes her Severe.

    If she is Severe already, the row must be Severe in itself. A change to that very result must be clearly worse.
    """
    if not journey.has_held_row or standing != Standing.SEVERE or journey.is_diagnosed:
        return None
    entries, results = visits.records.entries, visits.records.results
    held = np.flatnonzero(np.isin(visits.of_entry, [each.visit for each in journey.samples]) & entries.held)
    critical = rules.protocol_for(visits.rows.risk_group[journey.samples[-1].visit]).critical
    lead, level = critical.lead.marker, critical.lead.severe_level
    accepted = [sample for sample in journey.samples if sample.is_accepted]
    is_called = bool(accepted) and accepted[-1].need_of_action == Need.ASSESSMENT
    own = results.take(np.isin(results.entry, held) & (results.marker == lead) & (results.qualifier != "<"))
    levels = np.full(len(own), level, dtype=float)
    if is_called and lead in visits.results:
        visit, rise = accepted[-1].visit, 1 + critical.rise_after_assessment_percent / 100
        is_a_change = (visits.of_entry[own.entry] == visit) & (own.qualifier != ">")
        levels[is_a_change] = np.fmax(level, rise * visits.results[lead].value[visit])
    severe = [each.visit for each in journey.samples if not each.is_accepted and each.need == Need.ASSESSMENT]
    alarming = own.entry[reaches(own.value, levels) | np.isin(visits.of_entry[own.entry], severe)]
    if is_called and not len(alarming):
        return None
    latest = max(alarming if len(alarming) else held, key=lambda each: (entries.source[each], visits.of_entry[each]))
    since = int(entries.source[latest])
    # The sample's date may be what is in doubt, but it was taken by the day that its row came.
    day = np.minimum(visits.rows.day[visits.of_entry[latest]], audit.days_of(connection, {since})[since])
    return HeldAlarm(since, float(day), f"In doubt: {entries.held_cause[latest]}")
