"""HL7 messages as a source of rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from engine.core.errors import RefusalError
from engine.core.formatting import listed, shortened
from engine.core.progress import Progress
from engine.hl7.contents import MERGES, Patient, deaths_among, patients_in, refused_among, why_unsupported
from engine.hl7.other_news import is_news, may_move_records, unread_news
from engine.hl7.segments import Message, has_segments, parse, split

LARGEST_FILE_OF_MESSAGES = 200_000_000


class Received(NamedTuple):
    number: int  # in its file, or in the link's log
    message: Message
    patients: list[Patient]

    @property
    def title(self) -> str:
        control_id = shortened(self.message.control_id, 40)
        return f"Message {self.number} ({control_id})" if control_id else f"Message {self.number}"


def number_in(title: str) -> int:
    """Give the number of the message with that title, or 0 if it is the name of a sheet."""
    return int(found[1]) if (found := re.match(r"Message (\d+)", title)) else 0


@dataclass(frozen=True)
class Messages:
    name: str
    digest: str
    received: list[Received]
    unread: Counter[str] = field(default_factory=Counter)  # how many others there are, by what they are
    earlier: Sequence[Received] = ()  # those that the link has read already, and that may be of the same samples
    news: list[Received] = field(default_factory=list)  # of kinds that give no row, and that may speak against a sample
    moves: list[Received] = field(default_factory=list)  # that merge IDs, or may move records between them
    other_news: list[Received] = field(default_factory=list)  # with only what is unread, such as a diagnosis


def in_words(unread: Counter[str]) -> str:
    return listed([f"{count:,} {what}" for what, count in unread.items()], 12)


def read_messages(name: str, digest: str, content: bytes, progress: Progress) -> Messages:
    if len(content) > LARGEST_FILE_OF_MESSAGES:
        limit = LARGEST_FILE_OF_MESSAGES // 10**6
        raise RefusalError(f"{name} is past the limit of {limit} MB for a file of messages.", "Split it.")
    batch, found = split(content), Messages(name, digest, [])
    if batch.fault:
        raise RefusalError(f"{name} is not whole. {batch.fault}", "Have it sent again.")
    for number, each in enumerate(batch.messages, 1):
        if number % 1000 == 0:
            progress(f"Reading {name}", number / len(batch.messages))
        try:
            message = parse(each)
        except RefusalError as refusal:
            if not has_segments(each):
                found.unread["with no segment, such as a line of a log"] += 1
                continue
            raise RefusalError(f"Message {number} of {name} cannot be read. {refusal}", "Have it sent again.") from None
        patients = patients_in(message)
        is_unread = message.kind in MERGES or why_unsupported(message)
        if is_unread and (heard := [*deaths_among(patients), *refused_among(patients)]):
            found.received.append(Received(number, message, heard))
        if why_unsupported(message) and (news := [her for her in patients if her.numbers and is_news(her)]):
            found.news.append(Received(number, message, news))
        if moved := [her for her in patients if message.kind in MERGES or may_move_records(message, her)]:
            found.moves.append(Received(number, message, moved))
        elif said := [replace(her, unread=words) for her in patients if (words := unread_news(message, her, False))]:
            found.other_news.append(Received(number, message, said))
        if message.kind in MERGES:
            found.unread[f"of the kind {message.kind}, whose merge of IDs is for a person to make"] += 1
        elif why_unsupported(message) and moved:
            found.unread[f"of the kind {message.kind}, which may move records that must then be moved with Amend"] += 1
        elif why_unsupported(message):
            found.unread[f"of the kind {message.kind}, in version {message.header.first(12) or 'unknown'}"] += 1
        elif not patients:
            found.unread["with no patient or result"] += 1
        else:
            found.received.append(Received(number, message, patients))
    return found
