"""Derive each woman's row of the worklist from her visits, stored risks and calls."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, Ints, Objects, is_among, known, objects, repeated
from engine.domain.visits import Visits
from engine.pathway.calls import Call, CallState, Need
from engine.pathway.events import REPORTED_EVENTS
from engine.pathway.journey import Journey, own_needs
from engine.pathway.next_step import next_step
from engine.pathway.worklist import SignOff, Worklist
from engine.store import reports
from engine.store.register import Women
from engine.store.risks import StoredRisks
from engine.triage.rules import Rules
from engine.triage.standing import Standing, standings

# What she needs sets her place: a flag that has been dealt with sinks, and a scan still awaited does not.
_URGENCY_OF_NEED = np.array(
    [0, Standing.NORMAL, Standing.INTERMEDIATE, Standing.UNRESOLVED, Standing.ELEVATED, Standing.SEVERE]
)


def _bases(visits: Visits, added_by: Ints, last: Ints, calls: Mapping[str, Sequence[Call]]) -> Objects:
    """The latest change to her risks, her scans, reviews and closed calls, whether a row is held, and her name."""
    rows, events = visits.rows, visits.records.context.events
    scored = np.maximum.reduceat(added_by, visits.starts[:-1]) if len(last) else last
    told = {
        her: ",".join(
            [str(event.key) for event in events.get(her, ()) if event.kind in REPORTED_EVENTS]
            + [str(call.answered_by) for call in calls.get(her, ()) if call.state == CallState.CLOSED]
        )
        for her in {*events, *calls}
    }
    return objects(
        f"{change}/{told.get(her, '')}/{waits:d}/{name}"
        for change, her, waits, name in zip(
            scored.tolist(), rows.patient_id[last], rows.waiting[last].tolist(), rows.name[last], strict=True
        )
    )


def _sign_offs(connection: sa.Connection, women: Women, patient_ids: Objects, bases: Objects) -> Ints:
    issued = reports.latest_bases(connection, women)
    wrong = {women.current_id.get(report.woman_id) for report in reports.reports_to_amend(connection)}
    states = (
        SignOff.AMENDED if her in wrong else SignOff.ISSUED if issued.get(her) == now else SignOff.DRAFT
        for her, now in zip(patient_ids, bases, strict=True)
    )
    return np.fromiter(states, dtype=np.int64)


def worklist_rows(
    connection: sa.Connection,
    women: Women,
    visits: Visits,
    risks: StoredRisks,
    journeys: Iterable[Journey],
    calls: Mapping[str, Sequence[Call]],
    rules: tuple[int, Rules],
) -> Worklist:
    """Derive a row for each woman in `visits`. `rules` are given with their key."""
    last, standing = standings(visits, risks, rules[1])
    rows, latest = visits.rows.take(last), risks.take(last)
    need, due, paused_until = own_needs(latest), latest.due_day, np.full(len(last), np.nan)
    words = repeated("", len(last))
    for journey in journeys:
        her, step = (
            np.searchsorted(last, journey.samples[-1].visit),
            next_step(journey, calls.get(journey.patient_id, ())),
        )
        need[her], due[her], paused_until[her], words[her] = step.need, step.due_day, step.paused_until, step.words
    basis = _bases(visits, risks.added_by, last, calls)
    without_cause = (her for her, hers in calls.items() if any(call.state == CallState.CAUSE_GONE for call in hers))
    columns: dict[str, Array] = rows.arrays() | {
        "standing": standing,
        "risk": np.where(latest.complete & ~rows.waiting, latest.risk, np.nan),
        "need": need,
        "due_day": due,
        "paused_until": paused_until,
        "urgency": np.maximum(_URGENCY_OF_NEED[need], np.where(rows.waiting | (need > Need.REPEAT), standing, 0)),
        "cause_gone": is_among(rows.patient_id, without_cause),
        "rules_id": np.full(len(last), rules[0]),
        "sign_off": _sign_offs(connection, women, rows.patient_id, basis),
        "action": latest.action,
        "pathway": words,
        "basis": basis,
    }
    return Worklist(**{field.name: columns[field.name] for field in fields(Worklist)}).take(known(rows.patient_id))
