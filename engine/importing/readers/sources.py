"""Open a file or pasted cells as sheets."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from engine.core.datafiles import read_limited
from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.hl7.segments import is_hl7
from engine.importing.readers.cells import LARGEST_FILE, Source
from engine.importing.readers.messages import Messages, read_messages
from engine.importing.readers.text_files import decode, read_text
from engine.importing.readers.workbooks import read_workbook

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
ZIPPED_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods")
SUFFIXES = (*ZIPPED_SUFFIXES, ".xls", ".csv", ".tsv", ".txt", ".hl7")
STATISTICS_FILES = {".dta": "Stata", ".sav": "SPSS", ".sas7bdat": "SAS", ".xpt": "SAS", ".rds": "R", ".rdata": "R"}
_MARKUP = re.compile(rb"\W{0,20}<\s*(!doctype|html|table|meta|head|body|style|div|\?xml)\b|MIME-Version", re.I)


def open_file(path: Path, progress: Progress, encoding: str = "", code_page: str = "") -> Source | Messages:
    """The kind of file is judged from its content: lab systems often call text or a web page ".xls"."""
    progress(f"Reading {path.name}", 0.0)
    if path.name.startswith("~$"):
        raise RefusalError(
            f"{path.name} is the lock that Excel keeps while a workbook is open.", f"Choose {path.name[2:]}."
        )
    if program := STATISTICS_FILES.get(path.suffix.lower()):
        raise RefusalError(f"{path.name} is in {program}'s own format.", f"Export it from {program} as CSV.")
    content = read_limited(path, LARGEST_FILE)
    digest = hashlib.sha256(content).hexdigest()
    if not content.strip():
        raise RefusalError(f"{path.name} is empty.", "Export the results again.")
    if _MARKUP.match(content[:400].replace(b"\0", b"")):
        raise RefusalError(
            f"{path.name} is a web page (HTML or XML), not a workbook.",
            "Open it in Excel, choose Save As, Excel Workbook (.xlsx), and import that.",
        )
    if is_hl7(content):
        return read_messages(path.name, digest, content, progress)
    if content.startswith((ZIP, OLE)) or path.suffix.lower() in ZIPPED_SUFFIXES:
        return read_workbook(path.name, digest, content, progress)
    text, encoding = decode(path.name, content, encoding, code_page)
    return replace(read_text(path.name, digest, text, progress), encoding=encoding)


def open_list(path: Path, progress: Progress, encoding: str = "", code_page: str = "") -> Source:
    """Open a file that gives details of women."""
    if isinstance(source := open_file(path, progress, encoding, code_page), Messages):
        raise RefusalError(
            f"{path.name} holds HL7 messages, and a list of women is needed.", "Give it as .xlsx or .csv."
        )
    return source


def from_clipboard(text: str, progress: Progress) -> Source:
    if not text.strip():
        raise RefusalError("There are no cells to paste.", "Copy them in Excel, with their header row.")
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return read_text("Pasted cells", digest, text.removesuffix("\n") + "\n", progress)
