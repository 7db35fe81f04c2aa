"""What a woman needs next and by when: her most urgent open call or, without one, her next blood test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.core.formatting import long_date
from engine.domain.records import REVIEWS, Event, EventKind
from engine.pathway.calls import FINAL_FINDINGS, RESTORED_CAUSES, Call, CallFor, CallState, Cause, Finding, Need
from engine.pathway.events import PAUSES, SCANS, STOPS, event_and_date
from engine.pathway.journey import ANSWERS, Journey, Sample
from engine.pathway.transitions import call_for_result

AWAITED = {Need.SCAN: "scan", Need.ASSESSMENT: "clinical assessment"}
HISTOLOGY_DAYS = 28  # after her operation
STILL_OFFERED = "The assessment that she declined is still offered."
_PAST_ASSESSING = (EventKind.SURGERY, EventKind.DEATH, EventKind.DIAGNOSIS)
_PUT_OFF = {Need.ROUTINE: "routine test", Need.REPEAT: "repeat test", Need.RESULT: "new test", Need.SCAN: "scan"}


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
    answer: str = ""  # the kind of event that last dealt with her latest result, if one has
    test_due_day: float = math.nan  # of a blood test that the lab is owed beside this step
    histology_due_day: float = math.nan


def next_step(journey: Journey, calls: Sequence[Call]) -> NextStep:
    """Work out what she needs. Nothing hides an open call, and an open call hides neither a test nor her histology."""
    awaited = [call for call in calls if call.is_open] + _held_flags(journey)
    step = _meeting_a_call(journey, awaited) if awaited else _next_blood_test(journey, calls)

    def holds(event: Event) -> bool:
        covers_calls = all(journey.is_about(event, call) for call in awaited)
        return step.need == Need.ROUTINE or (covers_calls and not journey.is_flagged_since(event))

    stop, pause = _in_force(journey, STOPS), _in_force(journey, PAUSES)
    is_stopped, is_paused = stop is not None and not awaited and holds(stop), pause is not None and holds(pause)
    if journey.has_held_row and (step.need < Need.RESULT or is_stopped):
        step = NextStep(Need.RESULT, math.nan)
    elif stop and is_stopped:
        step = NextStep(Need.STOPPED, math.nan, f"{event_and_date(stop)}: recall is stopped.")
        if not _in_force(journey, _PAST_ASSESSING):
            step = _still_offering(journey, step, calls)
    else:
        step = _during_a_pause(journey, step, pause) if pause and is_paused else step
        step = _still_offering(journey, step, calls)
        step = _despite_a_stop(journey, step, stop, bool(awaited)) if stop else step
    if not stop and step.need >= Need.RESULT:
        step = replace(step, test_due_day=_test_beside(journey, calls, step, pause if is_paused else None))
    return _with_histology(journey, replace(step, is_stopped=stop is not None))


def _in_words(journey: Journey, step: NextStep) -> str:
    return step.words or f"{journey.samples[-1].action}."


def _still_offering(journey: Journey, step: NextStep, calls: Sequence[Call]) -> NextStep:
    """Add any assessment that she declined to a lesser step, since neither a test nor a scan takes its place."""
    if step.need == Need.ASSESSMENT or not (declined := _declined_assessment(journey, calls)):
        return step
    scan = journey.event(declined.scan) if declined.cause == Cause.ABNORMAL else None
    why = f"Her abnormal scan of {long_date(scan.day)} has not been assessed." if scan else STILL_OFFERED
    return replace(step, words=f"{_in_words(journey, step)} {why}", answer=EventKind.DECLINED.value)


def _declined_assessment(journey: Journey, calls: Sequence[Call]) -> Call | None:
    """Find a call for assessment that she declined. No blood result takes its place: only a review of its cause."""
    reviews = [event for event in journey.events if event.kind in REVIEWS]
    declined = [
        call
        for call in reversed(calls)
        if call.need == Need.ASSESSMENT
        and call.answer == Finding.DECLINED
        and not any(review.key > (call.answered_by or 0) and journey.is_about(review, call) for review in reviews)
    ]
    return max(declined, key=lambda call: call.cause == Cause.ABNORMAL, default=None)


def _during_a_pause(journey: Journey, step: NextStep, pause: Event) -> NextStep:
    """A pause puts off her blood tests; a scan only if a clinician chose that; and an assessment never."""
    if step.due_day >= pause.until:
        return step
    if step.need >= (Need.ASSESSMENT if pause.puts_off_scan else Need.SCAN):
        kept = f"Her pause ({event_and_date(pause)}) does not put off the {AWAITED[step.need]}."
        return replace(step, words=f"{_in_words(journey, step)} {kept}")
    was_due = "" if math.isnan(step.due_day) else f", which was due {long_date(step.due_day)},"
    words = f"{event_and_date(pause)}: her {_PUT_OFF[step.need]}{was_due} is put off."
    is_booked_since = any(each.kind == EventKind.SCAN_BOOKED and each.key > pause.key for each in journey.events)
    if pause.day < step.booked_day < pause.until and not is_booked_since:  # it is this booking that was put off
        step = replace(step, booked_day=math.nan)
    return replace(step, due_day=pause.until, words=words, paused_until=pause.until)


def _despite_a_stop(journey: Journey, step: NextStep, stop: Event, is_called: bool) -> NextStep:
    words, why = _in_words(journey, step), event_and_date(stop)
    if is_called and (stop.kind == EventKind.WITHDRAWAL or not stop.may_answer):
        return replace(step, words=f"{words} Recall is stopped ({why}); a clinician must answer.")
    return replace(step, words=f"{words} This came after recall was stopped ({why}).")


def _test_beside(journey: Journey, calls: Sequence[Call], step: NextStep, pause: Event | None) -> float:
    """Give the day of her next blood test, unless the step asks for one by then."""
    accepted = [sample for sample in journey.samples if sample.is_accepted]
    test = _next_blood_test(replace(journey, samples=accepted), calls)
    due = test.due_day
    if accepted and (test.need == Need.RESULT or (step.need == Need.ASSESSMENT and accepted[-1].need >= Need.SCAN)):
        due = journey.protocol.normal.due_after(accepted[-1].day)
    due = max(due, pause.until) if pause else due
    asks_for_one = step.need == Need.SCAN and not step.has_repeat
    return math.nan if asks_for_one and due >= step.due_day else due


def _with_histology(journey: Journey, step: NextStep) -> NextStep:
    if not journey.without_histology:
        return step
    due = min(operation.day for operation in journey.without_histology) + HISTOLOGY_DAYS
    words = f"{_in_words(journey, step)} Her histology is awaited: record her outcome by {long_date(due)}."
    return replace(step, words=words, histology_due_day=due)


def is_urgent(journey: Journey, calls: Sequence[Call], held_severe: tuple[int, float] | None) -> bool:
    """Say whether she has a Severe result that is unanswered, and that nobody has recorded telling anyone of.

    If a held row makes her Severe, `held_severe` is the change that brought it and the day of its sample. Nobody was
    told of a result before her sample, or under another ID that has since been merged with hers, or while it was much
    lower. One that was corrected down and back is news again, as whoever was told may since have been reassured. A
    woman who declined had been told, and the results of one who is diagnosed raise no alarm.
    """
    told = [event for event in journey.events if event.kind in (EventKind.TOLD, EventKind.DECLINED)]
    if held_severe:
        since, day = held_severe
        if all(event.key < since or event.day < day for event in told):
            return True

    def is_alarm(call: Call) -> bool:
        if call.cause == Cause.RESTORED_ALARM:
            return call.is_open
        is_severe = call.state == CallState.OPEN and call.need == Need.ASSESSMENT and call.cause == Cause.RESULT
        return is_severe and not journey.is_diagnosed

    def tells_of(event: Event, call: Call) -> bool:
        sample = journey.sample(call.sample)
        is_as_told = sample is None or journey.saw(event, sample)
        return is_as_told and journey.is_about(event, call)

    return any(not any(tells_of(event, call) for event in told) for call in filter(is_alarm, calls))


def _in_force(journey: Journey, kinds: Sequence[EventKind]) -> Event | None:
    """The latest that has not been ended. Nothing takes the place of her death."""
    events = [event for event in journey.events if event.kind in kinds and not journey.has_ended(event)]
    return next((event for event in events if event.kind == EventKind.DEATH), events[-1] if events else None)


def _covers(journey: Journey, event: Event, sample: Sample) -> bool:
    return sample.time <= event.time and (sample.need == Need.ROUTINE or journey.saw(event, sample))


def _held_flags(journey: Journey) -> list[Call]:
    """A flagged row that is held back may not be hers, so it opens no call. Until it is settled, it counts as one."""
    flags = [sample for sample in journey.samples if not sample.is_accepted and sample.need >= Need.SCAN]
    answers = [event for event in journey.events if flags and journey.finding(event) in FINAL_FINDINGS]
    unanswered = [flag for flag in flags if not any(_covers(journey, answer, flag) for answer in answers)]
    return [call_for_result(flag, flag.raised_by) for flag in unanswered]


def _meeting_a_call(journey: Journey, awaited: Sequence[Call]) -> NextStep:
    referrals = [each for each in awaited if each.cause == Cause.REFERRAL and each.state == CallState.OPEN]
    referral = next((each for each in reversed(journey.events) if each.key in {call.scan for call in referrals}), None)
    shortfall = _why_a_referral_falls_short(journey, referral, awaited) if referral else ""
    is_referred = referral is not None and not shortfall
    operations = [each for each in journey.events if each.kind == EventKind.SURGERY and each.may_answer]

    def precedence(call: Call) -> tuple[int, bool, bool, bool, float]:
        # A new flag opens again what her operation had answered, but it is the new flag that she is listed for.
        is_operated_on = call not in referrals and any(journey.is_about(each, call) for each in operations)
        is_outdated = is_operated_on or (call in referrals and not is_referred)
        return -call.need, call.state == CallState.CAUSE_GONE, is_outdated, call.cause != Cause.ABNORMAL, call.due_day

    call = min(awaited, key=precedence)
    has_repeat = call.need == Need.SCAN and _has_repeat(journey, awaited)
    words = _why(journey, call, has_repeat, is_referred)
    if referral:
        earlier = "" if call.cause == Cause.REFERRAL else words or f"{journey.samples[-1].action}."
        then = f", {shortfall}: refer her again." if shortfall else ": the result of her assessment is awaited."
        words = f"{earlier} {event_and_date(referral)}{then}".strip()
    if call.state == CallState.CAUSE_GONE and any(each.state == CallState.OPEN for each in awaited):
        words += " She also awaits a scan."
    booked = _booked_day(journey, call)
    step = NextStep(call.need, call.due_day, words, has_repeat=has_repeat, booked_day=booked)
    return replace(step, is_referred=True, answer=referral.kind.value) if referral and is_referred else step


def _why_a_referral_falls_short(journey: Journey, referral: Event, awaited: Sequence[Call]) -> str:
    """A referral is only for the Severe results that its author saw. A stop ends it, even if its call opens again."""
    severe = (call for call in awaited if call.need == Need.ASSESSMENT and call.cause == Cause.RESULT)
    if not all(journey.is_about(referral, call) for call in severe):
        return "but not for this result"
    stops = (each for each in journey.events if each.kind in STOPS and each.kind in ANSWERS and each.may_answer)
    if any(stop.time >= referral.time and stop.key > referral.key for stop in stops):
        return "before her recall was stopped"
    return ""


def _has_repeat(journey: Journey, awaited: Sequence[Call]) -> bool:
    """Say whether she has been bled since her last call for a scan, and that result asks for no scan of its own."""
    since = max(call.time for call in awaited)
    return any(each.is_complete and each.time > since and each.need < Need.SCAN for each in journey.samples[-1:])


def _booked_day(journey: Journey, call: Call) -> float:
    """A booking holds until she misses it or has a scan. One from before her call is not for it."""
    kinds = (EventKind.SCAN_BOOKED, EventKind.MISSED, *SCANS)
    latest = max((event for event in journey.events if event.kind in kinds), key=lambda event: event.key, default=None)
    return latest.until if latest and latest.kind == EventKind.SCAN_BOOKED and latest.key > call.raised_by else math.nan


def _why(journey: Journey, call: Call, has_repeat: bool, is_referred: bool) -> str:
    what = AWAITED[call.need]
    if call.cause in RESTORED_CAUSES:
        return f"A restore took away what called for her {what}: enter that again and arrange it, or close the request."
    if call.state == CallState.CAUSE_GONE:
        return f"The {what} is still awaited, though what called for it has changed: arrange it, or close the request."
    if answer := journey.outgrown_answer(call):
        return f"Her result is worse than when it was answered ({event_and_date(answer)}): arrange the {what} now."
    if call.cause == Cause.CARRIED_OVER:
        return f"Arrange the {what} that she was listed for before the lab was upgraded."
    if scan := journey.event(call.scan):
        why = event_and_date(scan)
        if call.cause == Cause.STILL_ELEVATED:
            why += ", with her risk still Elevated"
        if call.call_for == CallFor.SECOND_SCAN:
            return f"{why}: repeat the {'scan' if has_repeat else 'blood test and the scan'}."
        if call.cause != Cause.ABNORMAL:
            why += ", on a repeat scan"
        return f"{why}: clinical assessment now."
    normal_scans = [e for e in journey.events if e.kind == EventKind.SCAN_NORMAL and e.time >= call.time]
    if call.need == Need.ASSESSMENT and normal_scans:
        return f"Clinical assessment now: the normal scan of {long_date(normal_scans[0].day)} does not take its place."
    latest = journey.samples[-1]
    if latest.need_of_action != call.need:
        if is_referred:
            return f"An earlier result called for a {what}."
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
        if event.kind in REVIEWS and _covers(journey, event, latest):
            due = routine.due_after(scored[-1].day if scored else event.day) if math.isnan(event.until) else event.until
            return NextStep(Need.ROUTINE, due, f"{event_and_date(event)}.", answer=event.kind.value)
        if journey.finding(event) == Finding.DECLINED and _covers(journey, event, latest):
            return _after_declining(journey, event)
        is_clear = event.key in answers and journey.finding(event) == Finding.CLEAR
        if is_clear and latest.is_complete and journey.judged_with(event) is latest:
            words = f"{event_and_date(event)}: back to routine screening."
            return NextStep(Need.ROUTINE, routine.due_after(latest.day), words, answer=event.kind.value)
    if latest.is_complete and latest.need < Need.SCAN:
        return NextStep(Need(latest.need), latest.due_day)
    if latest.is_complete:
        return NextStep(Need.REPEAT, latest.due_day, "Her request has been answered. Repeat the blood test.")
    if latest.need_of_action >= Need.SCAN:
        return NextStep(Need.RESULT, latest.day, "Her latest visit has no full risk: repeat the blood test.")
    return NextStep(Need.RESULT, latest.due_day)


def _after_declining(journey: Journey, declined: Event) -> NextStep:
    """Nobody has found out why she was flagged, so she is not returned to routine unless her blood has settled."""
    latest, protocol = journey.samples[-1], journey.protocol
    need, due = Need(latest.need), latest.due_day
    if need > Need.REPEAT:
        need, due = Need.REPEAT, min(protocol.elevated.due_after(declined.day), protocol.normal.due_after(latest.day))
    words = f"{event_and_date(declined)}: offer her the next blood test."
    return NextStep(need, due if math.isnan(declined.until) else declined.until, words, answer=declined.kind.value)
