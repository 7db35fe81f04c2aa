"""An issued report as an HL7 message, made from its frozen numbers and codes."""

import base64
import datetime as dt
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.core.formatting import one_in, plain_number
from engine.core.people import People
from engine.domain.disease import Disease
from engine.domain.link_settings import LinkSettings
from engine.hl7.acknowledgements import timestamp
from engine.hl7.segments import Delimiters
from engine.pathway.calls import Need
from engine.reports.issued import IssuedReport, ReportData, ReportedResult
from engine.reports.wording import SIMULATED, small_print
from engine.triage.standing import Standing

KIND = "ORU^R01"
OWN_CODES = "99OVS"  # HL7 keeps 99zzz for local coding systems
_FLAGS = {Standing.NORMAL: "N", Standing.SEVERE: "AA"}  # in table 0078, AA is critical


class _Observation(NamedTuple):
    kind: str
    code: str
    title: str
    value: str | Sequence[str]
    unit: str = ""
    flag: str = ""


def _date(date: dt.date | None, minute: int | None = None) -> str:
    return "" if date is None else f"{date:%Y%m%d}" + ("" if minute is None else f"{minute // 60:02}{minute % 60:02}")


def _family_and_given(name: str) -> list[str]:
    family, comma, given = name.partition(",")
    return [family, given.strip()] if comma else list(name.rpartition(" ")[::-2])


def _in_words(result: ReportedResult) -> str:
    text = " ".join(filter(None, [result.marker, result.text, result.unit if result.value is not None else ""]))
    return f"{text} (in doubt, and not scored)" if result.is_held else text


def _observations(data: ReportData, pdf: bytes, people: People) -> Iterator[_Observation]:
    flag = _FLAGS.get(data.category, "A")
    yield _Observation(
        "CWE", "CATEGORY", "Risk category", [data.category.name, data.category.word, OWN_CODES], "", flag
    )
    if data.risk is not None:
        percent = plain_number(float(f"{100 * data.risk:.4g}"))
        yield _Observation("NM", "RISK", "Risk of diagnosis within 12 months", percent, "%")
        yield _Observation("ST", "ODDS", "The same risk, in words", one_in(data.risk))
    if data.need is not None:
        # An earlier result may call her in though her latest is Normal, and a report with no flag may be filed unread.
        step, flag = [data.need.name, people.reworded(data.action), OWN_CODES], "A" if data.need >= Need.SCAN else ""
        yield _Observation("CWE", "ACTION", "Next step", step, "", flag)
    if data.due:
        yield _Observation("DT", "DUE", "Next step due", _date(data.due))
    # As words, so that the receiver does not file them as results a second time.
    yield _Observation("ST", "BASIS", "Latest results", "; ".join(map(_in_words, data.sample.results)))
    if pdf:
        yield _Observation("ED", "PDF", "Report", ["", "AP", "PDF", "Base64", base64.b64encode(pdf).decode()])


def report_message(
    report: IssuedReport, superseded: Sequence[str], pdf: bytes, link: LinkSettings, lab_name: str, disease: Disease
) -> bytes:
    """Write it, the same each time. `superseded` are the reports whose place it takes, the latest first."""
    data, marks, signature = report.data, Delimiters(), report.signature
    signed, taken = timestamp(signature.at), _date(data.sample.date, data.sample.minute_taken)
    status, first_number = ("C", superseded[-1]) if superseded else ("F", report.number)
    replaced = data.replaces or superseded[:1]
    header = {3: "OvScreen", 4: lab_name, 5: link.receiver, 7: signed, 10: report.number, 12: "2.5.1"}
    mode = {11: "T" if link.takes_tests else "P", 18: "UNICODE UTF-8"}
    her = {3: [data.patient_id, "", "", link.id_authority, "MR"], 5: _family_and_given(data.name)}
    order = {3: [first_number, "OvScreen"], 4: ["OVSCREEN", "Screening risk", OWN_CODES]}
    notes = [
        f"This report replaces {', '.join(replaced)}." if replaced else "",
        signature.reason,
        f"Report {report.number}, authorised by {signature.who}.",
        SIMULATED if data.model and data.model.is_simulated else "",
        small_print(disease),
    ]
    segments = [
        marks.segment("MSH", {**header, **mode, 9: ["ORU", "R01", "ORU_R01"]}),
        marks.segment("PID", {1: "1", **her, 7: _date(data.birth_date)}),
        marks.segment("OBR", {1: "1", **order, 7: taken, 22: signed, 25: status}),
        *(marks.segment("NTE", {1: str(n), 2: "L", 3: note}) for n, note in enumerate(filter(None, notes), 1)),
    ]
    for number, each in enumerate(_observations(data, pdf, disease.people), 1):
        named = {1: str(number), 2: each.kind, 3: [each.code, each.title, OWN_CODES]}
        segments.append(
            marks.segment("OBX", {**named, 5: each.value, 6: each.unit, 8: each.flag, 11: status, 14: taken})
        )
    return "".join(segments).encode(errors="replace")
