"""One woman's page: her results and risks, her place in the pathway, and all that has been recorded of her."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import quoted, written_date
from engine.domain.audit_records import AuditRecord
from engine.domain.details import Detail, Statement, standing_details
from engine.domain.facts import CASE, Facts
from engine.domain.records import Event, EventKind
from engine.domain.unsampled import facts_by_woman
from engine.pathway.calls import CallState, Finding, Need
from engine.pathway.clinic import last_recorded
from engine.pathway.worklist import SignOff
from engine.reports import register_wording, timeline
from engine.reports.call_wording import CallLine, call_line
from engine.reports.history import History
from engine.reports.letters import WORDINGS, Handover
from engine.reports.timeline import TimelineLine
from engine.reports.wording import when
from engine.service.lab import Lab
from engine.service.reporting.cautions import cautions_for_signer
from engine.service.reporting.report_contents import ReportContent, ReportReader
from engine.store import audit, other_cells, register
from engine.store.calls import read_calls
from engine.store.details import read_statements
from engine.store.letters import SentLetter, read_letters
from engine.store.register import Women
from engine.store.worklist import is_listed


@dataclass(frozen=True)
class Patient(ReportContent):
    facts: Facts  # her row
    details: dict[Detail, Statement]
    events: Sequence[Event]  # the oldest first, as are the next two
    calls: list[CallLine]
    letters: list[SentLetter]
    trail: dict[int, AuditRecord]  # every audit record that touched her, by key
    given_on: dict[int, str]  # the results that each answer was given on, by its key
    merged_ids: list[str]  # that can be parted from hers again
    outcome: str  # in words
    cautions: list[str]  # for whoever signs
    kept_cells: list[tuple[str, str, str]]  # each sample's other cells, the latest first: when, header and text

    @property
    def need(self) -> Need:
        return Need(self.listed.need[0])

    @property
    def is_lost(self) -> bool:
        """Say whether her loss to follow-up is what answers a request of hers, and stops her recall."""
        return bool(self.listed.is_stopped[0]) and any(line.call.answer == Finding.LOST for line in self.calls)

    @property
    def has_call_to_close(self) -> bool:
        return any(line.call.state == CallState.CAUSE_GONE for line in self.calls)

    @property
    def referral(self) -> Event | None:
        """Give the referral whose answer is awaited. She may be under investigation with none, or long after one."""
        awaited = {line.call.scan for line in self.calls if line.call.state == CallState.OPEN}
        events = [event for event in self.events if event.key in awaited]
        return last_recorded(events, (EventKind.REFERRED,)) if self.listed.is_referred[0] else None

    @property
    def lacks_referral_letter(self) -> bool:
        """Say whether she is referred, with no referral letter printed or saved since the day of that referral."""
        if not (referral := self.referral):
            return False
        return not any(letter.kind == Handover.REFERRAL and letter.day >= referral.day for letter in self.letters)

    @property
    def users_words(self) -> list[str]:
        """List what people and files have written on her record."""
        return [
            *(self.page.patient_id, self.page.name),
            *(source.removesuffix(".") for source in self.page.sources),
            *(event.note for event in self.events),
            *(each.value for each in self.details.values()),
            *(record.reason for record in self.trail.values()),
            *(visit.comment for visit in self.page.visits),
            *(text for cell in self.kept_cells for text in cell[1:]),
        ]

    def timeline(self) -> list[TimelineLine]:
        """List her results, scans, calls, reports, letters, notes and amendments, the latest first."""
        style, trail = self.date_format, self.trail
        lines = [
            *timeline.sample_lines(self.page.visits),
            *timeline.event_lines(self.events, trail, self.given_on, style),
            *timeline.call_lines(self.calls, self.is_dated, style),
            *timeline.report_lines(self.reports, style),
        ]
        for letter in self.letters:
            what = WORDINGS[letter.wording][0]
            lines.append(timeline.audited_line(trail[letter.sent_by], "Letter sent", style, what, letter=letter.key))
        for record in (each for each in self.amendments if each.kind != audit.Kind.OUTCOME):
            lines.append(timeline.audited_line(record, "Amended", style, record.summary))
        for record in (each for each in trail.values() if each.kind == audit.Kind.REGISTER):
            lines.append(timeline.audited_line(record, "Details changed", style, record.summary))
        if self.facts.outcome[0] == CASE and (day := float(self.facts.diagnosis_day[0])) == day:
            lines.append(
                TimelineLine(day, np.inf, written_date(day, style), "Cancer diagnosed", f"{self.outcome}.", "severe")
            )
        if self.sign_off == SignOff.NO_RESULT or Detail.FIRST_DUE in self.details:
            lines += [timeline.audited_line(trail[key], "Enrolled", style) for key in sorted(trail)[:1]]
        return timeline.latest_first(lines)


def find_woman(connection: sa.Connection, patient_id: str) -> Women:
    """Find the woman who goes by this ID, or refuse it."""
    women = register.find(connection, [patient_id])
    if kept := women.former_ids.get(patient_id):
        raise RefusalError(
            f"The ID {quoted(patient_id)} has been merged into {quoted(kept)}, or changed to it.", "Use that one."
        )
    if not is_listed(connection, patient_id):
        raise RefusalError(
            f"The lab has no results for the ID {quoted(patient_id)}, and she is not enrolled.",
            "Check it, with any leading zeros.",
        )
    return women


def _kept_cells(history: History, cells: Mapping[int, Mapping[str, str]]) -> list[tuple[str, str, str]]:
    visits = history.visits
    rows = sorted(zip(visits.of_entry.tolist(), visits.records.entries.origin.tolist(), strict=True), reverse=True)
    lines = (
        (when(history, visit) if visit >= 0 else "Her details", header, text)
        for visit, origin in rows
        for header, text in cells.get(origin, {}).items()
    )
    return list(dict.fromkeys(lines))


def open_patient(lab: Lab, patient_id: str) -> Patient:
    """Read all that her page shows."""
    with lab.database.reading_about(patient_id) as connection:
        her = find_woman(connection, patient_id)
        reader = ReportReader(lab, connection, her, to_print=False)
        (content, history), records = reader.read(patient_id), reader.records
        style, facts = content.date_format, facts_by_woman(records.entries)[1]
        details = standing_details(read_statements(connection, her).get(patient_id, ()))
        trail, calls = register.audit_records(connection, her), read_calls(connection, her).get(patient_id, [])
        if history:
            disease = history.disease
            cautions = cautions_for_signer(connection, her, history.visits, disease).get(patient_id, [])
            cells = _kept_cells(history, other_cells.read_kept_cells(connection, records.entries.origin))
        else:
            disease, cautions, cells = lab.scorer(connection).disease, [], []
        who: dict[int | None, str] = {
            key: ". ".join(filter(None, [each.who, each.reason])) for key, each in trail.items()
        }
        return Patient(
            **vars(content),
            facts=facts,
            details=details,
            events=records.context.events.get(patient_id, ()),
            calls=[call_line(call, who, content.is_dated, style) for call in calls],
            letters=read_letters(connection, her).get(patient_id, []),
            trail=trail,
            given_on=timeline.given_on(records),
            merged_ids=[her.own_id[merge.dropped] for merge in her.merges],
            outcome=register_wording.outcome(facts, details, disease, style),
            cautions=cautions,
            kept_cells=cells,
        )


def open_to_report(lab: Lab, patient_id: str) -> ReportContent:
    with lab.database.reading_about(patient_id) as connection:
        return ReportReader(lab, connection, find_woman(connection, patient_id), to_print=True).to_report(patient_id)
