"""A call: the lab's stored obligation to get a woman a scan or a clinical assessment.

`transitions.py` says when one is opened, and what answers it. The window and the manual call it a request.
"""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from engine.domain.records import UNSTORED


class Need(IntEnum):
    """What a woman needs next, in order of urgency. The last two are met through calls."""

    STOPPED = 0
    ROUTINE = 1
    REPEAT = 2
    RESULT = 3  # a row is held back, or her latest visit has no full risk
    SCAN = 4
    ASSESSMENT = 5

    @property
    def word(self) -> str:
        return ("Stopped", "Routine test", "Repeat test", "New result", "Test and scan", "Assessment")[self]


class CallFor(StrEnum):
    SCAN = "scan"
    SECOND_SCAN = "second-scan"
    ASSESSMENT = "assessment"

    @property
    def need(self) -> Need:
        return Need.ASSESSMENT if self == CallFor.ASSESSMENT else Need.SCAN

    @classmethod
    def meeting(cls, need: Need) -> "CallFor":
        return cls.ASSESSMENT if need == Need.ASSESSMENT else cls.SCAN


class Finding(StrEnum):
    """What a person recorded. A normal scan is judged together with her blood."""

    CLEAR = "clear"  # a normal scan, with her risk below Elevated
    STILL_ELEVATED = "still-elevated"  # a normal scan, with her risk Elevated or more
    UNSATISFACTORY = "unsatisfactory"
    ABNORMAL = "abnormal"
    REFERRAL = "referral"
    REVIEW = "review"
    STOP = "stop"  # surgery, death or a diagnosis
    DECLINED = "declined"
    TRANSFERRED = "transferred"
    LOST = "lost"


FINAL_FINDINGS = (Finding.REVIEW, Finding.STOP, Finding.DECLINED, Finding.TRANSFERRED, Finding.LOST)


class Cause(StrEnum):
    RESULT = "result"
    STILL_ELEVATED = Finding.STILL_ELEVATED.value
    UNSATISFACTORY = Finding.UNSATISFACTORY.value
    ABNORMAL = Finding.ABNORMAL.value
    REFERRAL = Finding.REFERRAL.value
    CARRIED_OVER = "carried-over"  # she was on the list before the lab stored calls
    RESTORED = "restored"  # a restore took away what she was on the list for
    RESTORED_ALARM = "restored-alarm"  # likewise, and nobody had yet been told of it


RESTORED_CAUSES = (Cause.RESTORED, Cause.RESTORED_ALARM)


class CallState(StrEnum):
    OPEN = "open"
    CAUSE_GONE = "cause-gone"  # it is still open
    ANSWERED = "answered"
    CLOSED = "closed"  # by a person, with a reason, once its cause had gone
    WITHDRAWN = "withdrawn"  # the import that raised it was undone, or later history shows it to be long past


@dataclass(frozen=True)
class Call:
    """Its fields from `time` on can change, and the store keeps each step."""

    filed_under: str  # the ID of its sample or scan, which it follows if a merge is undone
    call_for: CallFor
    cause: Cause
    raised_by: int  # the change that brought its cause. What was recorded before that cannot answer it
    sample: int | None  # the origin of the sample that raised it, or that its scan was judged with
    scan: int | None  # the key of the scan or referral that raised it
    time: float  # of its cause, among her visits
    due_day: float
    state: CallState = CallState.OPEN
    answer: Finding | None = None
    answered_by: int | None = None  # the change in which a person recorded the answer, or closed it
    key: int = UNSTORED

    @property
    def need(self) -> Need:
        return self.call_for.need

    @property
    def is_open(self) -> bool:
        return self.state in (CallState.OPEN, CallState.CAUSE_GONE)
