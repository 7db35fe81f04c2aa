"""Cells of an .xlsx whose parts differ in style, such as a 13 that is struck out beside the 148 that corrects it.

Read as plain text, the parts would run together into a number that nobody wrote.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from engine.importing.readers.cells import Fault, column_index, tidy

STRUCK = "Part of this cell is struck out. Leave only what stands."
RAISED = "This cell has a raised number, which may be a footnote or a power. Write it without one."


def _element(name: bytes) -> re.Pattern[bytes]:
    """Make a pattern that gives an element's attributes and content, both empty if it has none."""
    return re.compile(rb"<(?:\w+:)?%s( [^>]*?)?(?:/>|>(.*?)</(?:\w+:)?%s>)" % (name, name), re.S)


_SHARED_STRING, _CELL, _RUN, _TEXT, _VALUE = map(_element, (b"si", b"c", b"r", b"t", b"v"))
_STRIKE = re.compile(rb'[<:]strike(?! val="(?:0|false)")')
_ATTRIBUTE = re.compile(rb'(\w+)="([^"]*)"')
_ADDRESS = re.compile(rb"([A-Z]+)(\d+)")


@dataclass(frozen=True)
class _Run:
    text: str
    is_struck: bool | None  # None if it has the font of its cell
    is_raised: bool


def _runs(xml: bytes) -> Iterator[_Run]:
    for _, run in _RUN.findall(xml):
        if text := tidy(html.unescape(b"".join(text for _, text in _TEXT.findall(run)).decode(errors="replace"))):
            yield _Run(text, bool(_STRIKE.search(run)) if b"rPr" in run else None, b'val="superscript"' in run)


def _has_runs(xml: bytes) -> bool:
    return b"rPr>" in xml


def _fault(runs: list[_Run], is_struck: bool) -> Fault | None:
    """`is_struck` is said of the cell's own font."""
    struck = [is_struck if run.is_struck is None else run.is_struck for run in runs]
    text = runs[0].text + "".join(("^" if run.is_raised else " | ") + run.text for run in runs[1:]) if runs else ""
    if any(struck) and not (is_struck and all(struck)):
        return Fault(text, STRUCK)
    return Fault(text, RAISED) if any(run.is_raised and run.text[0].isdigit() for run in runs[1:]) else None


def shared_runs(strings: bytes) -> dict[bytes, bytes]:
    """Give those of a workbook's shared strings that have parts, by the number that cells know them by."""
    found = _SHARED_STRING.findall(strings) if _has_runs(strings) else []
    return {b"%d" % number: xml for number, (_, xml) in enumerate(found) if _has_runs(xml)}


def marked_cells(sheet: bytes, shared: dict[bytes, bytes], struck_styles: list[int]) -> dict[tuple[int, int], Fault]:
    """Find the cells that are struck out in part, or have a raised number."""
    inline = b"inlineStr" in sheet and _has_runs(sheet)
    # Most parts are only bold or coloured, and going through a sheet's cells is slow.
    fonts = {False, bool(struck_styles)}
    shared = {key: xml for key, xml in shared.items() if any(_fault(list(_runs(xml)), font) for font in fonts)}
    faults = {}
    for tag, content in _CELL.findall(sheet) if shared or inline else ():
        value = _VALUE.search(content) if b't="s"' in tag else None
        if not _has_runs(xml := shared.get(value[2], b"") if value else content):
            continue
        attributes = dict(_ATTRIBUTE.findall(tag))
        fault = _fault(list(_runs(xml)), int(attributes.get(b"s", 0)) in struck_styles)
        if fault and (address := _ADDRESS.fullmatch(attributes.get(b"r", b""))):
            faults[int(address[2]) - 1, column_index(address[1].decode())] = fault
    return faults
