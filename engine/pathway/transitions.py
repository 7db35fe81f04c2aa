"""The pathway: what opens a call, what answers it, and what follows.

A flagged result opens a call: for a scan if it is managed as Elevated, and for assessment if it is Severe. From there
only `PATHWAY` moves it on, and each row of that starts from something that a person has recorded.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.formatting import DAYS_A_YEAR
from engine.domain.records import Event, EventKind
from engine.pathway.calls import FINAL_FINDINGS, RESTORED_CAUSES, Call, CallFor, CallState, Cause, Finding, Need
from engine.pathway.events import SCANS, STOPS
from engine.pathway.journey import Journey, Sample

HISTORY_YEARS = 0.5
NO_CALL = None

# fmt: off
PATHWAY: dict[tuple[CallFor | None, Finding], CallFor | None] = {
    # She awaits          This is recorded         She then awaits
    (CallFor.SCAN,        Finding.CLEAR):          NO_CALL,
    (CallFor.SCAN,        Finding.STILL_ELEVATED): CallFor.SECOND_SCAN,
    (CallFor.SCAN,        Finding.UNSATISFACTORY): CallFor.SECOND_SCAN,
    (CallFor.SCAN,        Finding.ABNORMAL):       CallFor.ASSESSMENT,
    (CallFor.SCAN,        Finding.REFERRAL):       CallFor.ASSESSMENT,

    (CallFor.SECOND_SCAN, Finding.CLEAR):          NO_CALL,
    (CallFor.SECOND_SCAN, Finding.STILL_ELEVATED): CallFor.ASSESSMENT,
    (CallFor.SECOND_SCAN, Finding.UNSATISFACTORY): CallFor.ASSESSMENT,
    (CallFor.SECOND_SCAN, Finding.ABNORMAL):       CallFor.ASSESSMENT,
    (CallFor.SECOND_SCAN, Finding.REFERRAL):       CallFor.ASSESSMENT,

    # A review, a stop, or that she has declined, is transferred or is lost. Nothing else answers an assessment.
    **{(awaited, finding): NO_CALL for awaited in CallFor for finding in FINAL_FINDINGS},

    (NO_CALL,             Finding.UNSATISFACTORY): CallFor.SECOND_SCAN,
    (NO_CALL,             Finding.ABNORMAL):       CallFor.ASSESSMENT,
    (NO_CALL,             Finding.REFERRAL):       CallFor.ASSESSMENT,
}
# fmt: on


@dataclass(frozen=True)
class Occasion:
    """What sort of change moves her calls on, which says how it treats old results."""

    today: float
    loads_history: bool  # results that were reported and dealt with before
    is_amendment: bool  # by a person, so whatever it raises is news, however old
    may_recast_history: bool  # she has only history, and nobody has acted on it


def advance(
    journey: Journey,
    calls: Sequence[Call],
    change: int,
    raised: Collection[int],
    first_graded: Collection[int],
    occasion: Occasion | None = None,
) -> list[Call]:
    """Bring her calls up to date after a change. They keep their order, and new ones follow them.

    `raised` are the visits whose own category the change raised, and `first_graded` those that had no full risk before.
    """
    calls, past = [_reconsidered(journey, call) for call in calls], set[int]()
    if occasion and occasion.may_recast_history and not journey.events:
        calls = _recast(journey, calls, change)
    if occasion and occasion.loads_history:
        past = _long_past(journey, occasion.today)
        calls = [_unless_long_past(journey, call, past, change) for call in calls]
    if occasion and raised and not occasion.is_amendment:
        past |= _past_though_rescored(journey, change, occasion.today)
    for sample in _new_flags(journey, calls, raised, first_graded):
        if sample.visit not in past:
            calls.append(call_for_result(sample, change))
    for event in journey.events:
        calls = _after_event(journey, calls, event, is_new=event.key == change)
    return calls


def _past_though_rescored(journey: Journey, change: int, today: float) -> set[int]:
    """The visits that would have raised no call, had the lab known all that it now does of her when they came."""
    earlier = {sample.visit for sample in journey.samples if sample.arrived_by != change}
    return earlier & (_long_past(journey, today) | _history(journey, (), earlier))


def _recast(journey: Journey, calls: Sequence[Call], change: int) -> list[Call]:
    """Give her the calls that her history would have raised, had the register come before it."""
    kept, new = list(calls), []
    for place, call in enumerate(calls):
        sample = journey.sample(call.sample) if call.is_open and call.cause == Cause.RESULT else None
        if sample and sample.is_history and sample.is_complete and sample.arrived_by != change:
            if sample.need != call.need:
                kept[place] = replace(call, state=CallState.WITHDRAWN, answered_by=change)
                new += [call_for_result(sample, change)] if sample.need >= Need.SCAN else []
            else:
                kept[place] = replace(call, due_day=sample.due_day)
    return kept + new


def call_for_result(sample: Sample, raised_by: int) -> Call:
    origin = sample.origins[0] if sample.origins else None
    call_for = CallFor.meeting(Need(sample.need))
    return Call(sample.filed_under, call_for, Cause.RESULT, raised_by, origin, None, sample.time, sample.due_day)


def _long_past(journey: Journey, today: float) -> set[int]:
    """The visits loaded as history that are months old, and that a full risk loaded as history follows."""
    loaded = [sample for sample in journey.samples if sample.is_history and sample.is_accepted]
    last = max((sample.visit for sample in loaded if sample.is_complete), default=-1)
    return {each.visit for each in loaded if each.visit < last and not today - each.day < HISTORY_YEARS * DAYS_A_YEAR}


def _unless_long_past(journey: Journey, call: Call, long_past: Collection[int], change: int) -> Call:
    """History that comes in several files leaves the same calls as in one, unless someone has since acted on them."""
    sample = journey.sample(call.sample) if call.is_open and call.cause == Cause.RESULT else None
    if sample is None or sample.visit not in long_past or any(each.key > call.raised_by for each in journey.events):
        return call
    return replace(call, state=CallState.WITHDRAWN, answered_by=change)


def _cause_stands(journey: Journey, call: Call) -> bool:
    if call.cause in (Cause.CARRIED_OVER, *RESTORED_CAUSES):
        return call.cause == Cause.CARRIED_OVER
    if call.cause == Cause.RESULT:
        sample = journey.sample(call.sample)
        return sample is not None and sample.need >= call.need
    scan = journey.event(call.scan)
    return scan is not None and journey.finding(scan) == Finding(call.cause)


def _answer_stands(journey: Journey, call: Call) -> bool:
    """It does not if it is retracted or has ended, or if its sample turns out to be worse or to follow it."""
    event, sample = journey.event(call.answered_by), journey.sample(call.sample)
    if event is None or journey.is_worse_since(event.key, sample):
        return False
    if call.cause == Cause.RESULT and sample and event.kind not in SCANS and sample.time > event.time:
        return False
    if event.kind in (*STOPS, EventKind.DECLINED):
        return journey.finding(event) == call.answer and call.time <= event.time
    return call.answer != Finding.CLEAR or journey.finding(event) == Finding.CLEAR


def _reconsidered(journey: Journey, call: Call) -> Call:
    """Nothing here closes a call. It can only open again, or be marked as having lost or regained its cause."""
    has_cause = _cause_stands(journey, call)
    stays_shut = {
        CallState.WITHDRAWN: True,
        CallState.CLOSED: not (has_cause or journey.is_worse_since(call.answered_by, journey.sample(call.sample))),
        CallState.ANSWERED: call.state == CallState.ANSWERED and _answer_stands(journey, call),
    }
    if stays_shut.get(call.state):
        return call
    call = replace(call, state=CallState.OPEN if has_cause else CallState.CAUSE_GONE, answer=None, answered_by=None)
    if call.cause == Cause.RESULT and (sample := journey.sample(call.sample)):
        due = call.due_day + (sample.time - call.time)  # it moves with a corrected date
        if sample.need == call.need:
            due = float(np.fmin(due, sample.due_day))
        call = replace(call, time=sample.time, due_day=due)
    return call


def _new_flags(
    journey: Journey, calls: Sequence[Call], raised: Collection[int], first_graded: Collection[int]
) -> list[Sample]:
    """The samples that open a call. Her latest full risk always does, if it is flagged and has never had one.

    So does one that still asks for a scan when its call for assessment is closed, since closing answers nothing.
    """
    history = _history(journey, calls, first_graded)
    latest = next((sample for sample in reversed(journey.samples) if sample.is_complete), None)

    def opens_a_call(sample: Sample) -> bool:
        own = [c for c in calls if c.cause == Cause.RESULT and c.sample in sample.origins and c.need >= sample.need]
        if sample.visit in raised and sample.visit not in history:
            return not any(call.is_open for call in own)
        states = {call.state for call in own} - {CallState.WITHDRAWN}
        return states == {CallState.CLOSED} or (sample is latest and not states)

    return [s for s in journey.samples if s.is_accepted and s.need >= Need.SCAN and opens_a_call(s)]


def _stands(journey: Journey, flag: Sample, later: Sample) -> bool:
    """Say whether a flag outlasts a milder one. A Severe does, and so does any that she has risen from."""
    has_risen = any(
        journey.protocol.critical.lead.is_for(marker)
        and marker in flag.levels
        and now.value > flag.levels[marker].value
        for marker, now in later.levels.items()
    )
    return flag.need > later.need >= Need.REPEAT and (flag.need == Need.ASSESSMENT or has_risen)


def _history(journey: Journey, calls: Sequence[Call], first_graded: Collection[int]) -> set[int]:
    """Flags that came in one file with a result from months later were dealt with before the lab had either."""
    called_since = min((call.time for call in calls if call.is_open), default=np.inf)
    called_for = max((call.need for call in calls if call.is_open), default=Need.ROUTINE)
    history: set[int] = set()
    flags: list[Sample] = []
    for sample in journey.samples:
        if sample.visit not in first_graded:
            continue
        if flags and sample.is_complete and sample.age - flags[-1].age >= HISTORY_YEARS:
            standing = [flag for flag in flags if flag.need > called_for and _stands(journey, flag, sample)]
            history |= {flag.visit for flag in flags if flag.file_hash == sample.file_hash and flag not in standing}
            flags = standing
        if sample.need >= Need.SCAN and sample.time < called_since:
            flags.append(sample)
    return history


def _answered_by(journey: Journey, calls: Sequence[Call], event: Event, finding: Finding) -> list[int]:
    """The positions of the open calls that the event answers."""
    judged = journey.judged_with(event) if event.kind in SCANS else None
    in_view = [
        place
        for place, call in enumerate(calls)
        if call.is_open and (call.call_for, finding) in PATHWAY and journey.had_in_view(event, call)
    ]
    answered = [place for place in in_view if calls[place].time <= event.time]
    if answered and judged:
        answered = [place for place in in_view if calls[place].time <= max(event.time, judged.time)]
    if judged and finding == Finding.CLEAR:
        # The scan was recorded before its blood arrived, and so was judged with the result that had called for it.
        answered += [
            place
            for place, call in enumerate(calls)
            if call.is_open and call.scan == event.key and _is_taken_after(judged, journey.sample(call.sample))
        ]
    return answered


def _is_taken_after(sample: Sample, other: Sample | None) -> bool:
    return other is not None and sample.time > other.time


def _after_event(journey: Journey, calls: Sequence[Call], event: Event, is_new: bool) -> list[Call]:
    """Apply the table. An event that answers nothing is looked up under NO_CALL once, when it is recorded."""
    calls = list(calls)
    if (finding := journey.finding(event)) is None:
        return calls
    awaited: list[CallFor | None] = []
    for place in _answered_by(journey, calls, event, finding):
        awaited.append(calls[place].call_for)
        calls[place] = replace(calls[place], state=CallState.ANSWERED, answer=finding, answered_by=event.key)
    if is_new and not awaited:
        awaited.append(NO_CALL)
    following = [then for each in awaited if (then := PATHWAY.get((each, finding)))]
    if following:
        call_for = max(following, key=lambda each: each.need)
        if not any(call.is_open and call.scan == event.key and call.need >= call_for.need for call in calls):
            calls.append(_call_after(journey, event, finding, call_for))
    return calls


def _call_after(journey: Journey, event: Event, finding: Finding, call_for: CallFor) -> Call:
    judged = journey.judged_with(event)
    origin = judged.origins[0] if judged and judged.origins else None
    due = event.day if call_for == CallFor.ASSESSMENT else journey.protocol.elevated.due_after(event.day)
    return Call(event.filed_under, call_for, Cause(finding), event.key, origin, event.key, event.time, due)
