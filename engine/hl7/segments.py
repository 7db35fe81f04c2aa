"""Split HL7 v2 text into messages, segments and fields, and write it. docs/link.md says why no library does this."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from engine.core.errors import RefusalError

ENCODINGS = {  # HL7's table 0211
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
    "GB 18030-2000": "gb18030",
    "BIG-5": "big5",
    "KS X 1001": "euc-kr",
    "WINDOWS-1252": "cp1252",
}
_FRAMING = b"\xef\xbb\xbf\x0b\x1c\x1a\0"  # a byte order mark, MLLP's marks, and a file's padding
_HEADER = re.compile(rb"(?:MSH|BHS|FHS)([^\w\s])[^\w\s]{4,5}?(?:\1|\r|\n|$)")
_AFTER_A_LOG = re.compile(rb"(?<=[\s\x0b])MSH\|\^~\\&#?\|")  # such as an engine's line about the message
_SEGMENT = re.compile(rb"(?:^|[\r\n])\s*[A-Z][A-Z0-9]{2}\|")
_OPENING = 8000  # bytes, in which the first header is sought
_BATCH_MARKS = (b"FHS", b"BHS", b"BTS", b"FTS")


class Delimiters(NamedTuple):
    field: str = "|"
    component: str = "^"
    repeat: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"

    @property
    def by_code(self) -> dict[str, str]:
        return dict(zip("FSRET", self, strict=True))

    def unescaped(self, text: str, encoding: str) -> str:
        """Spell out each escape that HL7 defines. Anything else, such as the path C:\\temp, stays as it is."""
        if self.escape not in text:
            return text

        def meant(found: re.Match[str]) -> str:
            code = found[1]
            if code[0] == "X":
                return bytes.fromhex(code[1:]).decode(encoding, "replace")
            return self.by_code.get(code, "#" if code == "P" else "" if code in "HN" else "\n")

        mark = re.escape(self.escape)
        return re.sub(rf"{mark}([FSRETHNP]|X(?:[0-9A-Fa-f]{{2}})+|\.[a-z]{{2}} ?[+-]?\d*){mark}", meant, text)

    def escaped(self, text: str) -> str:
        codes = {mark: code for code, mark in self.by_code.items()} | {"\n": ".br"}
        table = dict.fromkeys(range(32), " ") | {
            ord(mark): f"{self.escape}{codes[mark]}{self.escape}" for mark in codes
        }
        return text.translate(table)

    def segment(self, name: str, fields: Mapping[int, str | Sequence[str]]) -> str:
        """Write a segment from its fields by number. Each is a text, or the texts of its components."""
        first = 3 if name == "MSH" else 1
        cells = [fields.get(number, "") for number in range(first, max(fields) + 1)]
        parts = ([cell] if isinstance(cell, str) else cell for cell in cells)
        written = (self.component.join(map(self.escaped, each)).rstrip(self.component) for each in parts)
        return self.field.join([name, *(["".join(self[1:])] if name == "MSH" else []), *written]) + "\r"


class Segment(NamedTuple):
    """Fields and components are numbered from 1, as HL7 does. One that is absent or null is empty."""

    number: int  # in its message, from 1
    fields: list[str]
    delimiters: Delimiters
    encoding: str

    @property
    def name(self) -> str:
        return self.fields[0]

    def _plain(self, text: str) -> str:
        text = "" if text == '""' else self.delimiters.unescaped(text, self.encoding)
        return (text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)).strip()

    def repeats(self, field: int) -> list[list[str]]:
        """Give the components of each repeat of a field."""
        _, fields, marks, _ = self
        if field >= len(fields) or (raw := fields[field]) in ("", '""'):
            return []
        plain = str.strip if marks.escape not in raw and '"' not in raw and raw.isprintable() else self._plain
        return [list(map(plain, each.split(marks.component))) for each in raw.split(marks.repeat)]

    def components(self, field: int, count: int) -> list[str]:
        """Give so many components of a field's first repeat."""
        return padded(found[0], count) if (found := self.repeats(field)) else [""] * count

    def first(self, field: int) -> str:
        """Give a field's first component."""
        _, fields, marks, _ = self
        raw = fields[field] if field < len(fields) else ""
        if not raw or raw.isalnum():  # as most are, and no delimiter is
            return raw
        return self._plain(raw.partition(marks.repeat)[0].partition(marks.component)[0])

    def prose(self, field: int) -> str:
        """Give a field that is free text. Senders seldom escape its delimiters, so none of them ends it."""
        raw = self.fields[field] if field < len(self.fields) else ""
        return raw if not raw or raw.isalnum() else self._plain(raw)


def is_earlier(these: Iterable[str], those: Iterable[str]) -> bool:
    """Go by the first time that tells them apart. One sender keeps one clock, so its zone is not read."""
    for times in zip(these, those, strict=True):
        own, its = (re.sub(r"[+-]\d\d:?\d\d$|\D", "", each) for each in times)
        if own[: len(its)] != its[: len(own)]:
            return own < its
    return False


def padded(components: list[str], count: int) -> list[str]:
    return (components + [""] * count)[:count]


@dataclass(frozen=True)
class Message:
    content: bytes  # with each segment ended by a carriage return
    segments: list[Segment]
    doubt: str  # of its text

    @property
    def header(self) -> Segment:
        return self.segments[0]

    @cached_property
    def sender(self) -> str:
        return " ".join(filter(None, (self.header.first(3), self.header.first(4))))

    @cached_property
    def kind(self) -> str:
        """Its type and event, such as "ORU^R01"."""
        return "^".join(filter(None, self.header.components(9, 2))).upper()

    @cached_property
    def control_id(self) -> str:
        return self.header.prose(10)

    @property
    def is_live(self) -> bool:
        return self.header.first(11).upper() == "P"

    @property
    def is_a_test(self) -> bool:
        """Tell one that says that it is for training or debugging from one that only fails to say that it is live."""
        return self.header.first(11).upper() in ("T", "D")

    def named(self, name: str) -> list[Segment]:
        return [segment for segment in self.segments if segment.name == name]


def _has_a_header(content: bytes) -> bool:
    if _HEADER.match(content[:200].lstrip(_FRAMING + b" \t\r\n")):
        return True
    return bool((found := _AFTER_A_LOG.search(content)) and has_segments(content[found.end() :]))


def has_segments(content: bytes) -> bool:
    return bool(_SEGMENT.search(content))


def narrowed(content: bytes) -> bytes:
    """Turn messages in UTF-16, as Windows often writes them, into UTF-8. A broken letter stays a broken one."""
    for encoding in ("utf-16-le", "utf-16-be") if b"\0" in content[:400] else ():
        if _has_a_header(content[:_OPENING].decode(encoding, "replace").encode()):
            return content.decode(encoding, "replace").encode().replace("\ufffd".encode(), b"\xff")
    return content


def is_hl7(content: bytes) -> bool:
    return _has_a_header(narrowed(content[:_OPENING]))


def _decoded(content: bytes, named: str) -> tuple[str, str, str]:
    """Give the text, its encoding and any doubt. MSH-18 is often wrong about UTF-8, which nothing else passes for."""
    for encoding in ("utf-8", ENCODINGS.get(named.upper(), "utf-8")):
        try:
            return content.decode(encoding), encoding, ""
        except UnicodeDecodeError:
            continue
    return content.decode(encoding, "replace"), encoding, f"some of its letters are not in {named or 'UTF-8'}"


@lru_cache(16)
def _segment_start(separator: str) -> re.Pattern[str]:
    return re.compile(rf"[A-Z][A-Z0-9]{{2}}{re.escape(separator)}")


def parse(content: bytes) -> Message:
    """Read one message, as `split` gives it."""
    if not (content.startswith(b"MSH") and _HEADER.match(content)):
        raise RefusalError("It does not start with an MSH segment.")
    delimiters = Delimiters(*content[3:8].decode("latin-1"))
    header = content.partition(b"\r")[0].decode("latin-1").split(delimiters.field)
    text, encoding, doubt = _decoded(content, padded(header, 18)[17].partition(delimiters.repeat)[0].strip())
    lines, starts_a_segment = list[list[str]](), _segment_start(delimiters.field).match
    for line in text.split("\r"):
        if starts_a_segment(line.lstrip()) or not lines:
            lines.append([line.lstrip()])
        elif line.strip():  # a stray line end has broken the segment before
            lines[-1].append(line)
    fields = [" ".join(parts).split(delimiters.field) for parts in lines]
    fields[0].insert(1, delimiters.field)  # MSH-1 is that separator itself
    segments = [Segment(number, each, delimiters, encoding) for number, each in enumerate(fields, 1)]
    return Message(content, segments, doubt)


class Batch(NamedTuple):
    messages: list[bytes]  # anything before the first MSH is one of them, so that it is accounted for
    fault: str  # in its counts


def _count_fault(trailer: bytes, found: int, what: str) -> str:
    stated = trailer[4:].partition(trailer[3:4] or b"|")[0].strip()
    is_wrong = stated.isdigit() and len(stated) < 10 and int(stated) != found
    return f"Its {trailer[:3].decode()} segment counts {int(stated)} {what}, and it has {found}." if is_wrong else ""


def split(content: bytes) -> Batch:
    """Part a file or a frame into messages, and check its counts."""
    messages, faults, opened = list[list[bytes]](), list[str](), dict[bytes, int]()
    batches = before_batch = 0
    written = narrowed(content).splitlines()
    for line in filter(None, (line.lstrip(_FRAMING[:3]).strip(_FRAMING[3:]) for line in written)):
        name = line[:3]
        if name in _BATCH_MARKS and not line[3:4].isalnum() and line[3:4] != b" ":
            if name == b"BTS":
                faults.append(_count_fault(line, len(messages) - before_batch, "messages"))
                batches += 1
            elif name == b"FTS":
                faults.append(_count_fault(line, batches or 1, "batches"))
            opened[name[:1]] = opened.get(name[:1], 0) + (1 if name[1:2] == b"H" else -1)
            before_batch = len(messages)
        elif _HEADER.match(line.lstrip()):
            messages.append([line.lstrip()])
        elif (header := _AFTER_A_LOG.search(line)) and not has_segments(line):
            messages += [[line[: header.start()].strip(_FRAMING + b" ")], [line[header.start() :]]]
        elif line.strip() and not messages:
            messages.append([line.lstrip()])
        elif messages:
            messages[-1].append(line)
    if any(count > 0 for count in opened.values()):
        faults.append("It opens a batch that never ends, so it may have been cut off.")
    return Batch([b"\r".join(lines) + b"\r" for lines in messages], next(filter(None, faults), ""))
