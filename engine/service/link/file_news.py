"""What a file of messages says against samples. It needs no lab, so that scoring a file loads no database."""

import hashlib
from typing import NamedTuple

from engine.core.formatting import counted
from engine.domain.logged_messages import BY_HAND, State, TubeNote
from engine.hl7.segments import Message


class Heard(NamedTuple):
    message: Message
    women: list[str]
    why: str  # it waits. Otherwise it is kept, in case its result is yet to come
    waits_as: State = State.FAILED

    @property
    def digest(self) -> str:
        """It differs from the link's, which must still read the message if it comes that way too."""
        return hashlib.sha256(BY_HAND.encode() + self.message.content).hexdigest()


class Noted(NamedTuple):
    message: Message
    patient_id: str
    notes: list[TubeNote]


class News(NamedTuple):
    heard: tuple[Heard, ...] = ()
    raised: tuple[int, ...] = ()  # the kept messages that speak against one of the file's results
    noted: tuple[Noted, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.heard or self.raised or self.noted)

    @property
    def notices(self) -> list[str]:
        count = sum(bool(each.why) for each in self.heard) + len(self.raised)
        told = f"{counted(count, 'message')} may cancel, correct or move a sample, and will wait on the Link page."
        return [f"{told} See ovscreen link status."] if count else []
