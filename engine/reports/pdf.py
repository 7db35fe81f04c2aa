"""Documents, typeset by Typst. Data go in as JSON, so a name is never read as markup."""

import datetime as dt
import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

import typst

import resources
from engine.reports.chart import Chart
from engine.reports.letters import Letter
from engine.reports.patient import PatientPage

_local = threading.local()


@dataclass(frozen=True)
class Letterhead:
    name: str
    address: str
    paper: str
    logo: list[int] | None = None  # the bytes of a PNG or JPEG


@dataclass(frozen=True)
class Issue:
    """A report with no number is a draft."""

    day: dt.date
    date: str
    replaces: list[str]  # which reports, and why
    number: str = ""
    signed: str = ""  # by whom, and when
    comment: str = ""


@dataclass(frozen=True)
class Section:
    heading: str
    headers: list[str]  # none for a list of facts
    rows: list[list[str]]
    about: str = ""
    charts: Sequence[Chart] = ()
    figures_from: int | None = None  # the first of its columns of numbers. The first column then takes the room
    paragraphs: Sequence[str] = ()  # before its charts and its table
    starts_page: bool = False
    chart_height: float = 26  # millimetres, as is the next
    room_to_write: float = 0


@dataclass(frozen=True)
class Printout:
    """Any printed list or record. The last column of each section takes the room that is left."""

    title: str
    about: str
    sections: list[Section]
    caution: str = ""
    landscape: bool = False
    signatures: Sequence[str] = ()  # lines to sign on
    footnote: str = ""
    users_words: Sequence[str] = ()  # in it, which are never reworded


@cache
def _fonts() -> typst.Fonts:
    # The system's fonts only fill in for scripts that the bundled font lacks.
    return typst.Fonts(include_system_fonts=True, include_embedded_fonts=False, font_paths=[resources.ROOT / "fonts"])


def _plain(part: Any) -> dict[str, Any]:
    return dict(vars(part))


@cache
def _source(template: str) -> bytes:
    return (resources.ROOT / "templates" / f"{template}.typ").read_bytes()


def _compile(template: str, data: object, **options: Any) -> list[bytes]:
    """The template finds them in `data`. As `sys.inputs` they would make Typst forget all that it has laid out."""
    compilers = vars(_local)
    if template not in compilers:
        compilers[template] = typst.Compiler(root=resources.ROOT, font_paths=_fonts())
    # JSON is printable ASCII, whose only escapes in a string, of the quote and the backslash, are Typst's too.
    string = json.dumps(json.dumps(data, allow_nan=False, default=_plain))
    made = compilers[template].compile(f"#let data = json(bytes({string}))\n".encode() + _source(template), **options)
    return made if isinstance(made, list) else [made]


def typeset(template: str, data: object, issued: dt.date, is_tagged: bool = True) -> bytes:
    """A PDF. `data` is JSON's own types and dataclasses of them, and the same data give the same bytes."""
    timestamp = dt.datetime.combine(issued, dt.time(), dt.UTC)
    return _compile(template, data, format="pdf", timestamp=timestamp, pdf_tags=is_tagged)[0]


def pictures(template: str, data: object, kind: Literal["png", "svg"], dots_an_inch: float = 200) -> list[bytes]:
    """One for each page."""
    return _compile(template, data, format=kind, ppi=dots_an_inch)


def report_pdf(page: PatientPage, lab: Letterhead, issue: Issue) -> bytes:
    """It has no structure tags, which would double the size of every report that the lab keeps."""
    data = _plain(page) | {"lab": lab, "issue": _plain(issue) | {"day": None}}
    # The quick layout has one footer. It fails if it leaves the charts no room, and can also run on to another page.
    with suppress(typst.TypstError):
        if count_pages(pdf := typeset("patient", data | {"is_long": False}, issue.day, is_tagged=False)) == 1:
            return pdf
    return typeset("patient", data | {"is_long": True}, issue.day, is_tagged=False)


def letters_pdf(letters: Sequence[Letter], lab: Letterhead, day: dt.date) -> bytes:
    return typeset("letter", {"letters": letters, "lab": lab}, day)


@lru_cache(maxsize=20_000)
def _can_print(word: str) -> bool:
    try:  # an archival PDF may have no missing glyph, where an ordinary one silently prints a box
        _compile("glyphs", word, format="pdf", pdf_standards="a-2b", timestamp=0)
    except typst.TypstError:
        return False
    return True


def _is_foreign_letter(character: str) -> bool:
    return character.isalpha() and not character.isascii()


def without_a_font(*texts: str) -> list[str]:
    """List the words of these texts that no font on this computer can print."""
    words = dict.fromkeys(
        word for text in texts if not text.isascii() for word in text.split() if any(map(_is_foreign_letter, word))
    )
    return [word for word in words if not _can_print(word)]


def sheet_pdf(sheet: Printout, lab: Letterhead) -> bytes:
    return typeset("sheet", _plain(sheet) | {"lab": lab}, dt.date.today())


def count_pages(pdf: bytes) -> int:
    """Typst writes the page tree first, ahead of any text of a user's."""
    return int(re.findall(rb"/Type\s*/Pages\s*/Count\s+(\d+)", pdf)[0])


def pdf_pictures(pdf: bytes, pages: int, dots_an_inch: float) -> list[bytes]:
    """A PNG of each of its first `pages`, for the preview and the printer, so that both show what the file does."""
    return pictures("reprint", {"pdf": list(pdf), "pages": pages}, "png", dots_an_inch)
