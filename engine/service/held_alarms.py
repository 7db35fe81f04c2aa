"""The alarm for a Severe result that is held back: since when it has sounded, and what is in doubt."""

from typing import NamedTuple

import numpy as np

from engine.domain.visits import Visits
from engine.pathway.calls import Need
from engine.pathway.journey import Journey
from engine.triage.critical import reaches
from engine.triage.rules import Rules
from engine.triage.standing import Standing


class HeldAlarm(NamedTuple):
    since: int  # the change that brought the row
    doubt: str


def held_alarm(visits: Visits, journey: Journey, standing: int, rules: Rules) -> HeldAlarm | None:
    """Give her alarm, if a held row makes her Severe, or is clearly worse than the Severe result that stands."""
    if not journey.has_held_row or standing != Standing.SEVERE or journey.is_diagnosed:
        return None
    entries, results = visits.records.entries, visits.records.results
    held = np.flatnonzero(np.isin(visits.of_entry, [each.visit for each in journey.samples]) & entries.held)
    critical = rules.protocol_for(visits.rows.risk_group[journey.samples[-1].visit]).critical
    lead, level = critical.lead.marker, critical.lead.severe_level
    accepted = [sample for sample in journey.samples if sample.is_accepted]
    is_called = bool(accepted) and accepted[-1].need_of_action == Need.ASSESSMENT
    if is_called and lead in visits.results:
        rise = 1 + critical.rise_after_assessment_percent / 100
        level = np.fmax(level, rise * visits.results[lead].value[accepted[-1].visit])
    own = results.take(np.isin(results.entry, held) & (results.marker == lead) & (results.qualifier != "<"))
    alarming = own.entry[reaches(own.value, np.where(own.qualifier == ">", critical.lead.severe_level, level))]
    if is_called and not len(alarming):
        return None
    latest = max(alarming if len(alarming) else held, key=lambda entry: entries.source[entry])
    return HeldAlarm(int(entries.source[latest]), f"In doubt: {entries.held_cause[latest]}")
