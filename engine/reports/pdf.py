"""The patient report, typeset by Typst. Data go in as JSON, so a name is never read as markup."""

import datetime as dt
import json
import threading
from dataclasses import asdict, dataclass
from functools import cache
from typing import cast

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


def _compiler() -> typst.Compiler:
    if not hasattr(_local, "compiler"):
        template = resources.ROOT / "templates" / "patient.typ"
        _local.compiler = typst.Compiler(template, root=resources.ROOT, font_paths=_fonts())
    return cast(typst.Compiler, _local.compiler)


def _inputs(page: PatientPage, lab: Letterhead, issued: dt.date) -> dict[str, str]:
    data = asdict(page) | {"lab": asdict(lab), "issued": long_date(to_day(issued)), "symptoms": SYMPTOMS}
    return {"report": json.dumps(data, allow_nan=False)}


def report_pdf(page: PatientPage, lab: Letterhead, issued: dt.date) -> bytes:
    midnight = dt.datetime.combine(issued, dt.time(), dt.UTC)  # the same report gives the same bytes
    return cast(bytes, _compiler().compile(sys_inputs=_inputs(page, lab, issued), format="pdf", timestamp=midnight))


def report_images(page: PatientPage, lab: Letterhead, issued: dt.date, dots_an_inch: float) -> list[bytes]:
    """A PNG of each page, for the preview and the printer."""
    pages = _compiler().compile(sys_inputs=_inputs(page, lab, issued), format="png", ppi=dots_an_inch)
    return pages if isinstance(pages, list) else [cast(bytes, pages)]
