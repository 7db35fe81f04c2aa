"""A line of the link's log: a message in or out, and what became of it."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

THE_LINK = "The link"  # in place of a file's name
BY_HAND = "Imported by hand"  # the route of a message in a file that a person imported


class State(StrEnum):
    UNREAD = "unread"
    READ = "read"
    PASSED_OVER = (
        "passed over"  # it is purged, unless it may speak of a result that one of the lab's women is yet to have
    )
    NOTED = "noted"  # it was in an imported file, and only its notes on other tests are kept
    TEST = "test"  # it is not marked as live
    STRANGER = "stranger"  # this and the next two wait for a person
    MERGE = "merge"
    FAILED = "failed"
    SET_ASIDE = "set aside"
    QUEUED = "queued"  # this and the rest are of reports
    REFUSED = "refused"
    SENT = "sent"


WAITING = (State.STRANGER, State.MERGE, State.FAILED)
UNSENT = (State.QUEUED, State.REFUSED)


class TubeNote(NamedTuple):
    """Words on another test, which may speak of the whole sample."""

    sample_id: str
    words: str


@dataclass(frozen=True)
class LoggedMessage:
    key: int
    at: dt.datetime
    changed_at: dt.datetime  # when it reached its state
    report_key: int | None  # of one that goes out
    route: str  # MLLP, or the name of a file or a folder
    sender: str
    control_id: str
    kind: str
    sha256: str
    reuses_id: bool  # its sender has given that ID to another message
    state: State
    patient_id: str
    outcome: str  # for people to read

    @property
    def direction(self) -> str:
        return "in" if self.report_key is None else "out"
