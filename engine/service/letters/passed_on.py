"""What a woman who has left would need next, had she stayed. The service that takes her on must be told."""

from copy import deepcopy
from dataclasses import replace

import sqlalchemy as sa

from engine.pathway.events import DEPARTURES
from engine.pathway.journey import journeys
from engine.pathway.next_step import next_step
from engine.pathway.transitions import advance
from engine.pathway.worklist import Worklist
from engine.service.lab import Lab
from engine.service.reporting.patients import find_woman
from engine.service.worklist_rows import set_step
from engine.store.calls import read_calls
from engine.store.entries_and_results import read_records
from engine.store.risks import read_risks, stored_for, with_regrades


def had_she_stayed(lab: Lab, connection: sa.Connection, listed: Worklist) -> Worklist:
    """Give her row with the step that the pathway would set if her leaving were retracted. Nothing is stored."""
    her, scorer = find_woman(connection, listed.patient_id[0]), lab.scorer(connection)
    visits, calls = scorer.visits(read_records(connection, her)), read_calls(connection, her)
    risks = stored_for(visits, with_regrades(connection, her, read_risks(connection, her)))
    (journey,) = journeys(visits, risks, risks.raised_by, scorer.rules, calls, her.merged_by)
    journey = replace(journey, events=[event for event in journey.events if event.kind not in DEPARTURES])
    step = next_step(journey, advance(journey, calls.get(journey.patient_id, ()), 0, (), ()))
    step = replace(step, is_referred=False)  # her referral ended when she left
    row = deepcopy(listed)
    set_step(row, 0, step)
    return row
