"""What the clinic has in hand for a woman beside her tests: a meeting, an operation, her review and her consent.

All of it follows from her events, in the order in which the lab learnt of them. None of it bears on a call.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from engine.domain.records import Event, EventKind, Records

DAYS_TO_A_MEETING = 7  # unless its date is given
DAYS_BETWEEN_REVIEWS = 365
DAYS_AN_OPERATION_MAY_MOVE = 90  # a plan for later than this, once her tubes are out, is a plan for her ovaries
_END_A_PLAN = (EventKind.SURGERY, EventKind.TRANSFERRED, EventKind.DEATH)


class ClinicDates(NamedTuple):
    """Each is NaN if she has none."""

    meeting_day: float  # at which she is to be discussed
    surgery_day: float  # for which risk-reducing surgery is planned
    tubes_day: float  # on which her tubes alone were removed
    reviewed_day: float  # of her latest yearly review
    consent_day: float


def last_recorded(events: Sequence[Event], kinds: Collection[EventKind]) -> Event | None:
    return max((event for event in events if event.kind in kinds), key=lambda event: event.key, default=None)


def _is_ended(opened: Event, events: Sequence[Event], by: EventKind) -> bool:
    """Only what was both recorded after it and dated no earlier ends it, since old papers are often typed in late."""
    return any(event.kind == by and event.key > opened.key and event.day >= opened.day for event in events)


def _latest_day(events: Sequence[Event], kind: EventKind) -> float:
    return max((event.day for event in events if event.kind == kind), default=math.nan)


def _planned_day(events: Sequence[Event]) -> float:
    plan = last_recorded(events, (EventKind.SURGERY_PLANNED, *_END_A_PLAN))
    if plan is None or plan.kind != EventKind.SURGERY_PLANNED or _is_ended(plan, events, EventKind.SURGERY_CANCELLED):
        return math.nan
    is_carried_out = any(
        event.kind == EventKind.TUBES_REMOVED
        and event.key > plan.key
        and event.day >= max(plan.day, plan.until - DAYS_AN_OPERATION_MAY_MOVE)
        for event in events
    )
    return math.nan if is_carried_out else plan.until


def clinic_dates(events: Sequence[Event]) -> ClinicDates:
    """Work out the dates of one woman from her events."""
    questions = questions_for_the_meeting(events)
    consent_day = _latest_day(events, EventKind.CONSENT)
    withdrawal_day = _latest_day(events, EventKind.WITHDRAWAL)
    return ClinicDates(
        meeting_day=questions[-1].until if questions else math.nan,
        surgery_day=_planned_day(events),
        tubes_day=_latest_day(events, EventKind.TUBES_REMOVED),
        reviewed_day=_latest_day(events, EventKind.YEARLY_REVIEW),
        consent_day=math.nan if withdrawal_day >= consent_day else consent_day,
    )


def questions_for_the_meeting(events: Sequence[Event]) -> list[Event]:
    """List what the meeting has yet to decide, the latest last. A decision to look again is such a question."""
    asked = [
        each for each in events if each.kind in (EventKind.DISCUSS, EventKind.DECISION) and not math.isnan(each.until)
    ]
    undecided = (each for each in asked if not _is_ended(each, events, EventKind.DECISION))
    return sorted(undecided, key=lambda event: (event.day, event.key))


def objection_to_research(events: Sequence[Event]) -> Event | None:
    """Find her objection, if it stands."""
    objections = [event for event in events if event.kind == EventKind.RESEARCH_OBJECTION]
    return next((each for each in objections if not _is_ended(each, events, EventKind.RESEARCH_ALLOWED)), None)


def objectors(records: Records) -> set[str]:
    """Give the ID of each woman whose records may not be used for research."""
    return {patient_id for patient_id, events in records.context.events.items() if objection_to_research(events)}
