"""Everything that has happened to one woman, as one list."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from engine.core.formatting import DateFormat, listed, time_of_day, to_day, written_date
from engine.domain.audit_records import AuditRecord
from engine.domain.records import Event, EventKind, Records
from engine.pathway.calls import Need
from engine.pathway.events import EVENT_WORDS, REFERRALS, until_in_words
from engine.pathway.journey import ANSWERS
from engine.reports.call_wording import CallLine
from engine.reports.issued import IssuedReport
from engine.reports.patient import VisitLine

_EVENT_TONES = {
    **dict.fromkeys((EventKind.SCAN_ABNORMAL, *REFERRALS), "severe"),
    **dict.fromkeys((EventKind.SCAN_UNSATISFACTORY, EventKind.MISSED, EventKind.NOT_REACHED), "elevated"),
}


@dataclass(frozen=True)
class TimelineLine:
    day: float  # with no date, it comes before all that have one
    key: float  # sets the order within a day
    when: str
    title: str
    text: str = ""
    tone: str = ""
    report: IssuedReport | None = None
    letter: int | None = None  # its key
    visit: int | None = None  # its place among her visits, the earliest first
    event: int | None = None  # its key


def _sentences(*parts: str) -> str:
    return " ".join(part if part[-1] in ".?!" else f"{part}." for part in filter(None, parts))


def _by(record: AuditRecord | None) -> str:
    return f"Recorded by {record.person or record.account}" if record else ""


def sample_lines(visits: Sequence[VisitLine]) -> Iterator[TimelineLine]:
    for place, visit in enumerate(visits):
        results = ", ".join(f"{marker} {text}" for marker, text in visit.reported.items()) or "No result"
        verdict = f"{visit.badge.shape} {visit.badge.word}" + (f", {visit.risk}" if visit.risk != "–" else "")
        day = math.nan if visit.day is None else visit.day
        text = _sentences(results, "Held back" if visit.time is None else "", visit.comment)
        yield TimelineLine(day, -place, visit.when, verdict, text, visit.badge.tone, visit=len(visits) - 1 - place)


def given_on(records: Records) -> dict[int, str]:
    """Say, by its key, which results each answer was given on: those of her latest sample at the time."""
    times, said = dict(zip(records.entries.origin.tolist(), records.entries.time.tolist(), strict=True)), {}
    for event in (event for events in records.context.events.values() for event in events):
        seen = records.context.seen.get(event.key)
        samples = (
            [each for each in seen.levels if seen.levels[each] and times.get(each, math.inf) <= event.time]
            if seen
            else []
        )
        if seen and samples and event.kind in (EventKind.TOLD, EventKind.DECISION, *ANSWERS):
            levels = seen.levels[max(samples, key=times.__getitem__)].items()
            results = [f"{marker} {'>' if each.is_off_scale else ''}{each.value:,.10g}" for marker, each in levels]
            said[event.key] = f"Her result then stood at {listed(results, len(results))}"
    return said


def event_lines(
    events: Sequence[Event], trail: Mapping[int, AuditRecord], seen: Mapping[int, str], style: DateFormat
) -> Iterator[TimelineLine]:
    for event in events:
        title, until = EVENT_WORDS[event.kind], written_date(event.until, style)
        if clock := time_of_day(event.day):
            title += f" at {clock}"
        if until:
            title += until_in_words(event.kind, until)
        if event.puts_off_scan:
            title += "; her scan is put off too"
        text = _sentences(event.note, seen.get(event.key, ""), _by(trail.get(event.key)))
        tone = _EVENT_TONES.get(event.kind, "")
        yield TimelineLine(
            math.floor(event.day), event.key, written_date(event.day, style), title, text, tone, event=event.key
        )


def call_lines(calls: Sequence[CallLine], is_dated: bool, style: DateFormat) -> Iterator[TimelineLine]:
    for line in calls:
        call = line.call
        day = call.time // 1 if is_dated else math.nan
        tone = ("severe" if call.need == Need.ASSESSMENT else "elevated") if call.is_open else "muted"
        text = _sentences(
            line.why, f"{line.state}, due {line.due.replace('Now', 'now')}" if call.is_open else line.state
        )
        yield TimelineLine(day, call.raised_by + 0.5, written_date(day, style), f"{line.what} needed", text, tone)


def audited_line(
    record: AuditRecord, title: str, style: DateFormat, *told: str, letter: int | None = None
) -> TimelineLine:
    day, text = to_day(record.at), _sentences(*told, record.reason, _by(record))
    return TimelineLine(day, record.key, written_date(day, style), title, text, letter=letter)


def report_lines(reports: Sequence[IssuedReport], style: DateFormat) -> Iterator[TimelineLine]:
    for report in reports:
        signature, day = report.signature, to_day(report.signature.at)
        state = ": to amend" if report.needs_amending else ": replaced" if report.replaced_by else ""
        text = _sentences(f"{report.sample}: {report.verdict}", signature.reason, f"Authorised by {signature.who}")
        tone = "severe" if report.needs_amending else "muted" if state else ""
        yield TimelineLine(
            day, report.key, written_date(day, style), f"Report {report.number}{state}", text, tone, report
        )


def latest_first(lines: Sequence[TimelineLine]) -> list[TimelineLine]:
    return sorted(lines, key=lambda line: (-math.inf if math.isnan(line.day) else line.day, line.key), reverse=True)
