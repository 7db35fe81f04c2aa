"""What a woman needs next and by when: her most urgent open call or, without one, her next blood test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.core.formatting import long_date
from engine.domain.records import REVIEWS, Event, EventKind
from engine.pathway.calls import Call, CallFor, CallState, Cause, Finding, Need
from engine.pathway.events import PAUSES, SCANS, STOPS, event_and_date
from engine.pathway.journey import Journey, Sample, was_known
from engine.pathway.transitions import call_for_result

AWAITED = {Need.SCAN: "scan", Need.ASSESSMENT: "clinical assessment"}


@dataclass(frozen=True)
class NextStep:
    need: Need
    due_day: float
    words: str = ""  # what to do and why, where that is not simply the action of her latest visit
    paused_until: float = math.nan
    is_stopped: bool = False  # her recall is, even if something that came later keeps her on the lists
    has_repeat: bool = False  # she awaits a scan, and the blood test that goes with it has been done
    is_referred: bool = False
    booked_day: float = math.nan  # of the scan that she awaits


def next_step(journey: Journey, calls: Sequence[Call]) -> NextStep:
    """Work out what she needs. No stop hides an open call, and only a clinician's pause puts off a scan in view."""
    awaited = [call for call in calls if call.is_open] + _held_flags(journey)
    step = _meeting_a_call(journey, awaited) if awaited else _next_blood_test(journey, calls)

    def holds(event: Event) -> bool:
        covers_calls = all(call.time <= event.time and journey.had_in_view(event, call) for call in awaited)
        return step.need == Need.ROUTINE or (covers_calls and not journey.is_flagged_since(event))

    stop, pause = _in_force(journey, STOPS), _in_force(journey, PAUSES)
    is_stopped = stop is not None and not awaited and holds(stop)
    if journey.has_held_row and (step.need < Need.RESULT or is_stopped):
        return NextStep(Need.RESULT, math.nan, is_stopped=stop is not None)
    if stop and is_stopped:
        return NextStep(Need.STOPPED, math.nan, f"{event_and_date(stop)}: recall is stopped.", is_stopped=True)
    may_wait = pause is not None and step.need < (Need.ASSESSMENT if pause.may_answer else Need.SCAN)
    if pause and may_wait and holds(pause) and not step.due_day >= pause.until:
        words = f"{event_and_date(pause)}: recall is put off. Next: {step.need.word.lower()}."
        return replace(step, due_day=pause.until, words=words, paused_until=pause.until, is_stopped=stop is not None)
    if stop:
        words, why = step.words or f"{journey.samples[-1].action}.", event_and_date(stop)
        if awaited and not stop.may_answer:
            return replace(step, words=f"{words} Recall is stopped ({why}); a clinician must answer.", is_stopped=True)
        return replace(step, words=f"{words} This came after recall was stopped ({why}).", is_stopped=True)
    return step


def is_urgent(journey: Journey, calls: Sequence[Call], held_severe_since: int | None) -> bool:
    """Say whether she has a Severe result that is unanswered, and that nobody has recorded telling anyone of.

    `held_severe_since` is the change that brought a held row that makes her Severe, if one does. A phone call
    from before her sample, or about another ID that has since been merged with hers, told nobody of it.
    """
    phoned = [event for event in journey.events if event.kind == EventKind.PHONED]
    if held_severe_since is not None and all(event.key < held_severe_since for event in phoned):
        return True
    return any(
        not any(call.time <= event.time and journey.had_in_view(event, call) for event in phoned)
        for call in calls
        if call.state == CallState.OPEN and call.need == Need.ASSESSMENT and call.cause == Cause.RESULT
    )


def _in_force(journey: Journey, kinds: Sequence[EventKind]) -> Event | None:
    """The latest that has not been ended. Nothing takes the place of her death."""
    events = [event for event in journey.events if event.kind in kinds and not journey.has_ended(event)]
    return next((event for event in events if event.kind == EventKind.DEATH), events[-1] if events else None)


def _covers(event: Event, sample: Sample) -> bool:
    return sample.time <= event.time and (sample.need == Need.ROUTINE or was_known(sample.raised_by, event))


def _held_flags(journey: Journey) -> list[Call]:
    """A flagged row that is held back may not be hers, so it opens no call. Until it is settled, it counts as one."""
    flags = [sample for sample in journey.samples if not sample.is_accepted and sample.need >= Need.SCAN]
    answers = [event for event in journey.events if flags and journey.finding(event) in (Finding.REVIEW, Finding.STOP)]
    return [call_for_result(flag, flag.raised_by) for flag in flags if not any(_covers(a, flag) for a in answers)]


def _meeting_a_call(journey: Journey, awaited: Sequence[Call]) -> NextStep:
    def precedence(call: Call) -> tuple[int, bool, bool, float]:
        return -call.need, call.state == CallState.CAUSE_GONE, call.cause != Cause.ABNORMAL, call.due_day

    call = min(awaited, key=precedence)
    has_repeat = call.need == Need.SCAN and _has_repeat(journey, awaited)
    words = _why(journey, call, has_repeat)
    referrals = [each for each in awaited if each.cause == Cause.REFERRAL and each.state == CallState.OPEN]
    if referral := journey.event(referrals[-1].scan if referrals else None):
        earlier = "" if call.cause == Cause.REFERRAL else words or f"{journey.samples[-1].action}."
        words = f"{earlier} {event_and_date(referral)}: the result of her assessment is awaited.".strip()
    if call.state == CallState.CAUSE_GONE and any(each.state == CallState.OPEN for each in awaited):
        words += " She also awaits a scan."
    booked = _booked_day(journey, call)
    return NextStep(
        call.need, call.due_day, words, has_repeat=has_repeat, is_referred=bool(referral), booked_day=booked
    )


def _has_repeat(journey: Journey, awaited: Sequence[Call]) -> bool:
    """Say whether she has been bled since her last call for a scan, and that result asks for no scan of its own."""
    since = max(call.time for call in awaited)
    return any(each.is_complete and each.time > since and each.need < Need.SCAN for each in journey.samples[-1:])


def _booked_day(journey: Journey, call: Call) -> float:
    """A booking holds until she misses it or has a scan. One from before her call is not for it."""
    kinds = (EventKind.SCAN_BOOKED, EventKind.MISSED, *SCANS)
    latest = max((event for event in journey.events if event.kind in kinds), key=lambda event: event.key, default=None)
    return latest.until if latest and latest.kind == EventKind.SCAN_BOOKED and latest.key > call.raised_by else math.nan


def _why(journey: Journey, call: Call, has_repeat: bool) -> str:
    what = AWAITED[call.need]
    if call.state == CallState.CAUSE_GONE:
        return f"The {what} is still awaited, though what called for it has changed: arrange it, or close the call."
    if call.cause == Cause.CARRIED_OVER:
        return f"Arrange the {what} that she was listed for before the lab was upgraded."
    if scan := journey.event(call.scan):
        why = event_and_date(scan)
        if call.cause == Cause.STILL_ELEVATED:
            why += ", with her risk still Elevated"
        if call.call_for == CallFor.SECOND_SCAN:
            return f"{why}: repeat the {'scan' if has_repeat else 'blood test and the scan'}."
        if call.cause != Cause.ABNORMAL:
            why += ", after a second repeat"
        return f"{why}: clinical assessment now."
    normal_scans = [e for e in journey.events if e.kind == EventKind.SCAN_NORMAL and e.time >= call.time]
    if call.need == Need.ASSESSMENT and normal_scans:
        return f"Clinical assessment now: the normal scan of {long_date(normal_scans[0].day)} does not take its place."
    latest = journey.samples[-1]
    if latest.need_of_action != call.need:
        return f"Arrange the {what} that an earlier result called for: none is recorded."
    return f"{latest.action}. An earlier result called for it too." if latest.due_day > call.due_day else ""


def _next_blood_test(journey: Journey, calls: Sequence[Call]) -> NextStep:
    if not journey.samples:
        later = [event.until for event in journey.events if event.kind in REVIEWS and not math.isnan(event.until)]
        return NextStep(Need.ROUTINE, later[-1] if later else journey.first_due_day, "Take her first sample.")
    latest, routine = journey.samples[-1], journey.protocol.normal
    scored = [sample for sample in journey.samples if sample.is_complete]
    answers = {call.answered_by for call in calls if call.state == CallState.ANSWERED}
    for event in reversed(journey.events):
        if event.kind in REVIEWS and _covers(event, latest):
            due = routine.due_after(scored[-1].day if scored else event.day)
            return NextStep(Need.ROUTINE, due if math.isnan(event.until) else event.until, f"{event_and_date(event)}.")
        is_clear = event.key in answers and journey.finding(event) == Finding.CLEAR
        if is_clear and latest.is_complete and journey.judged_with(event) is latest:
            words = f"{event_and_date(event)}: back to routine screening."
            return NextStep(Need.ROUTINE, routine.due_after(latest.day), words)
    if latest.is_complete and latest.need < Need.SCAN:
        return NextStep(Need(latest.need), latest.due_day)
    if latest.is_complete:
        return NextStep(Need.REPEAT, latest.due_day, "Her call has been answered. Repeat the blood test.")
    if latest.need_of_action >= Need.SCAN:
        return NextStep(Need.RESULT, latest.day, "Her latest visit has no full risk: repeat the blood test.")
    return NextStep(Need.RESULT, latest.due_day)
