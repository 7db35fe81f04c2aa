"""Answer a message in the mode that it asks for, and read the answer to one."""

import datetime as dt
import secrets
from enum import StrEnum
from typing import NamedTuple

from engine.core.errors import RefusalError
from engine.hl7.segments import Delimiters, Message, parse, split


class Verdict(StrEnum):
    """The second letter of MSA-1."""

    ACCEPTED = "A"
    ERROR = "E"
    REJECTED = "R"


def timestamp(moment: dt.datetime) -> str:
    return moment.strftime("%Y%m%d%H%M%S%z")


def _is_wanted(condition: str, verdict: Verdict) -> bool:
    return condition.upper() in ("AL", "SU" if verdict == Verdict.ACCEPTED else "ER")


def _code(message: Message | None, verdict: Verdict, is_always_original: bool) -> str:
    """A connection carries one answer to each message: the commit's if that is asked for, or else the application's."""
    on_commit, on_reading = (message.header.first(15), message.header.first(16)) if message else ("", "")
    if is_always_original or not {on_commit.upper(), on_reading.upper()} & {"AL", "NE", "ER", "SU"}:
        return f"A{verdict}"
    return f"C{verdict}" if _is_wanted(on_commit, verdict) else f"A{verdict}" if _is_wanted(on_reading, verdict) else ""


def acknowledgement(message: Message | None, verdict: Verdict, why: str, is_always_original: bool) -> bytes:
    """Write the answer, which is empty if the sender wants none. Without a `message`, its header could not be read."""
    if not (code := _code(message, verdict, is_always_original)):
        return b""
    fields: dict[int, str | list[str]] = {3: "OvScreen", 9: "ACK", 11: "P", 12: "2.5.1"}
    if message:
        header = message.header
        swapped = {ours: header.components(theirs, 3) for ours, theirs in ((3, 5), (4, 6), (5, 3), (6, 4))}
        fields |= {number: each for number, each in swapped.items() if any(each)}
        fields |= {9: ["ACK", header.components(9, 2)[1]], 11: header.first(11) or "P", 12: header.first(12) or "2.5.1"}
    fields |= {7: timestamp(dt.datetime.now().astimezone()), 10: secrets.token_hex(10)}
    marks, answer = Delimiters(), {1: code, 2: message.control_id if message else ""} | ({3: why[:80]} if why else {})
    text = marks.segment("MSH", fields) + marks.segment("MSA", answer)
    return text.encode(message.header.encoding if message else "utf-8", "replace")


class Answer(NamedTuple):
    control_id: str  # of the message that it answers
    is_accepted: bool
    words: str


def read_answer(frame: bytes) -> Answer:
    messages = [parse(each) for each in split(frame).messages[:1]]
    if not (found := [segment for message in messages for segment in message.named("MSA")]):
        raise RefusalError("The answer has no MSA segment.")
    code = found[0].first(1).upper()
    errors = [each.prose(8) or each.prose(3) or each.prose(1) for each in messages[0].named("ERR")]
    return Answer(found[0].prose(2), code in ("AA", "CA"), " ".join(filter(None, [code, found[0].prose(3), *errors])))
