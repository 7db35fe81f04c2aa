"""Documents, typeset by Typst. Data go in as JSON, so a name is never read as markup."""

import datetime as dt
import json
import threading
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal

import typst

import resources
from engine.formatting import long_date, to_day
from engine.reports.patient import PatientPage
from engine.reports.wording import SYMPTOMS

_local = threading.local()


@dataclass(frozen=True)
class Letterhead:
    name: str
    address: str
    paper: str


@cache
def _fonts() -> typst.Fonts:
    # The system's fonts only fill in for scripts that the bundled font lacks.
    return typst.Fonts(include_system_fonts=True, include_embedded_fonts=False, font_paths=[resources.ROOT / "fonts"])


def _compile(template: str, data: object, **options: Any) -> list[bytes]:
    compilers = vars(_local)
    if template not in compilers:
        path = resources.ROOT / "templates" / f"{template}.typ"
        compilers[template] = typst.Compiler(path, root=resources.ROOT, font_paths=_fonts())
    inputs = {"report": json.dumps(data, allow_nan=False, default=asdict)}
    made = compilers[template].compile(sys_inputs=inputs, **options)
    return made if isinstance(made, list) else [made]


def typeset(template: str, data: object, issued: dt.date) -> bytes:
    """A PDF. `data` is JSON's own types and dataclasses of them, and the same data give the same bytes."""
    return _compile(template, data, format="pdf", timestamp=dt.datetime.combine(issued, dt.time(), dt.UTC))[0]


def pictures(template: str, data: object, kind: Literal["png", "svg"], dots_an_inch: float = 200) -> list[bytes]:
    """One for each page."""
    return _compile(template, data, format=kind, ppi=dots_an_inch)


def _report(page: PatientPage, lab: Letterhead, issued: dt.date) -> dict[str, Any]:
    return asdict(page) | {"lab": lab, "issued": long_date(to_day(issued)), "symptoms": SYMPTOMS}


def report_pdf(page: PatientPage, lab: Letterhead, issued: dt.date) -> bytes:
    return typeset("patient", _report(page, lab, issued), issued)


def report_images(page: PatientPage, lab: Letterhead, issued: dt.date, dots_an_inch: float) -> list[bytes]:
    """A PNG of each page, for the preview and the printer."""
    return pictures("patient", _report(page, lab, issued), "png", dots_an_inch)
