"""The words for a call: what it is for, why it was opened, and what has become of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from engine.core.formatting import DateFormat, written_date
from engine.pathway.calls import RESTORED_CAUSES, Call, CallFor, CallState, Cause, Finding

_CALLED_FOR = {CallFor.SCAN: "a scan", CallFor.SECOND_SCAN: "a second scan", CallFor.ASSESSMENT: "clinical assessment"}
_CAUSES = {
    Cause.RESULT: "Her result",
    Cause.STILL_ELEVATED: "Still Elevated at her scan",
    Cause.UNSATISFACTORY: "Unsatisfactory scan",
    Cause.ABNORMAL: "Abnormal scan",
    Cause.REFERRAL: "Referral",
    Cause.CARRIED_OVER: "Listed before the upgrade, at her result",
}
_ANSWERS = {
    Finding.CLEAR: "a normal scan",
    Finding.STILL_ELEVATED: "a normal scan",
    Finding.UNSATISFACTORY: "an unsatisfactory scan",
    Finding.ABNORMAL: "an abnormal scan",
    Finding.REFERRAL: "a referral",
    Finding.REVIEW: "a review or an assessment",
    Finding.STOP: "her operation, diagnosis or death",
    Finding.DECLINED: "her declining it",
    Finding.TRANSFERRED: "her transfer to another service",
    Finding.LOST: "her loss to follow-up",
}
_STATES = {
    CallState.OPEN: "Open",
    CallState.CAUSE_GONE: "Open, though what raised it has changed",
    CallState.CLOSED: "Closed",
    CallState.WITHDRAWN: "Withdrawn",
}


@dataclass(frozen=True)
class CallLine:
    call: Call
    what: str
    why: str
    due: str
    state: str  # with who answered or closed it


def called_for(call: Call) -> str:
    return _CALLED_FOR[call.call_for]


def call_line(call: Call, who: Mapping[int | None, str], is_dated: bool, style: DateFormat) -> CallLine:
    """Put a call into words. `who` names the person behind each audit record."""
    when = f"of {written_date(call.time, style)}" if is_dated else f"at age {call.time:g}"
    state = f"Answered by {_ANSWERS[call.answer]}" if call.answer else _STATES[call.state]
    return CallLine(
        call,
        called_for(call).removeprefix("a ").capitalize(),
        "Listed before a restore" if call.cause in RESTORED_CAUSES else f"{_CAUSES[call.cause]} {when}",
        "Now" if math.isnan(call.due_day) else written_date(call.due_day, style),
        f"{state}: {who[call.answered_by]}" if call.answered_by in who else state,
    )
