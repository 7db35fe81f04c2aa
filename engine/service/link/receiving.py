"""Put what has come on disk, and say how each message is to be acknowledged."""

import hashlib
from typing import NamedTuple

from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, today
from engine.domain.link_settings import LinkSettings
from engine.domain.logged_messages import State
from engine.hl7.acknowledgements import Verdict, acknowledgement
from engine.hl7.contents import why_malformed, why_unsupported
from engine.hl7.segments import Message, parse, split
from engine.store import messages
from engine.store.messages import LogWriter

MESSAGES_AT_A_TIME = 1000  # to a transaction, so that others are not kept waiting
NOT_LIVE = "It is not marked as live (P) in MSH-11."


class Arrival(NamedTuple):
    content: bytes
    message: Message | None  # unless it has no header
    verdict: Verdict
    why: str

    @classmethod
    def of(cls, content: bytes, link: LinkSettings) -> "Arrival":
        try:
            message = parse(content)
        except RefusalError as refusal:
            return cls(content, None, Verdict.ERROR, refusal.summary)
        why = why_unsupported(message)
        if not why and (fault := why_malformed(message)):
            return cls(content, message, Verdict.ERROR, fault)
        why = why or ("" if message.is_live or link.takes_tests else NOT_LIVE)
        return cls(content, message, Verdict.REJECTED if why else Verdict.ACCEPTED, why)

    def answer(self, link: LinkSettings, is_stored: bool) -> bytes:
        verdict, why = (
            (self.verdict, self.why) if is_stored else (Verdict.REJECTED, "It was not stored. Send it again.")
        )
        return acknowledgement(self.message, verdict, why, link.is_always_aa)


def store(writer: LogWriter, route: str, arrivals: list[Arrival]) -> None:
    with writer.writing() as connection:
        for content, message, _, _ in arrivals:
            heading = (message.sender, message.control_id, message.kind) if message else ("", "", "")
            messages.add_incoming(connection, route, hashlib.sha256(content).hexdigest(), content, heading)


def log_fault(writer: LogWriter, route: str, fault: str) -> None:
    """Log something that has kept messages from being stored, once a day, for a person to see."""
    with writer.writing() as connection:
        digest = hashlib.sha256(f"{iso_date(today())} {route} {fault}".encode(errors="replace")).hexdigest()
        messages.add_incoming(connection, route, digest, state=State.FAILED, outcome=fault)


def store_file(writer: LogWriter, name: str, content: bytes, link: LinkSettings) -> None:
    """Store a file's messages. A fault in its counts delays none of them."""
    batch = split(content)
    for start in range(0, len(batch.messages), MESSAGES_AT_A_TIME):
        store(writer, name, [Arrival.of(each, link) for each in batch.messages[start : start + MESSAGES_AT_A_TIME]])
    if batch.fault:
        log_fault(writer, name, f"{batch.fault} What it has was read. Ask for it to be sent again.")
