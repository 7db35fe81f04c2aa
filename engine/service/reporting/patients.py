"""One woman's page: her results and risks, her place in the pathway, and all that has been recorded of her."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, quoted, today, written_date
from engine.domain.audit_records import AuditRecord
from engine.domain.details import Detail, Statement, standing_details
from engine.domain.facts import CASE, Facts
from engine.domain.records import Event, Records
from engine.domain.unsampled import facts_by_woman
from engine.pathway.calls import CallState, Need
from engine.pathway.events import REPORTED_EVENTS
from engine.pathway.worklist import SignOff, Worklist
from engine.reports import register_wording, timeline
from engine.reports.amended import what_changed
from engine.reports.call_wording import CallLine, call_line
from engine.reports.history import History, SecondOpinion
from engine.reports.issued import IssuedReport
from engine.reports.letters import WORDINGS
from engine.reports.patient import PatientPage, page_before_a_sample, patient_page
from engine.reports.timeline import TimelineLine
from engine.reports.wording import when
from engine.service.lab import Lab
from engine.service.reporting.cautions import cautions_for_signer
from engine.service.scoring.next_limit import next_limit
from engine.store import amendments, audit, entries_and_results, other_cells, register, reports
from engine.store.calls import read_calls
from engine.store.details import read_statements
from engine.store.lab_settings import Settings
from engine.store.letters import SentLetter, read_letters
from engine.store.register import Women
from engine.store.risks import read_risks, stored_for, with_regrades
from engine.store.settings import read_settings
from engine.store.worklist import is_listed, read_worklist
from engine.triage.platforms import as_scored
from engine.triage.standing import Standing


@dataclass(frozen=True)
class Patient:
    page: PatientPage
    listed: Worklist  # her row
    facts: Facts  # likewise
    details: dict[Detail, Statement]
    reports: list[IssuedReport]  # the oldest first, as are the next four
    amendments: list[AuditRecord]
    events: Sequence[Event]
    calls: list[CallLine]
    letters: list[SentLetter]
    trail: dict[int, AuditRecord]  # every audit record that touched her, by key
    merged_ids: list[str]  # that can be parted from hers again
    outcome: str  # in words
    sources: dict[str, list[int]]  # the keys of the results, risks and events on her page
    changed_since_report: list[str]  # if an issued one is now wrong
    is_dated: bool
    date_format: DateFormat
    cautions: list[str]  # for whoever signs
    kept_cells: list[tuple[str, str, str]]  # each sample's other cells, the latest first: when, header and text

    @property
    def need(self) -> Need:
        return Need(self.listed.need[0])

    @property
    def sign_off(self) -> SignOff:
        return SignOff(self.listed.sign_off[0])

    @property
    def basis(self) -> str:
        """What a signature on this page would stand for."""
        return str(self.listed.basis[0])

    @property
    def as_shown(self) -> dict[str, str]:
        return self.listed.as_shown

    @property
    def current_report(self) -> IssuedReport | None:
        hers = [report for report in self.reports if report.signature.patient_id == self.page.patient_id]
        return hers[-1] if self.sign_off == SignOff.ISSUED else None

    @property
    def has_call_to_close(self) -> bool:
        return any(line.call.state == CallState.CAUSE_GONE for line in self.calls)

    @property
    def wrong_reports(self) -> list[IssuedReport]:
        return [report for report in self.reports if report.needs_amending]

    def timeline(self) -> list[TimelineLine]:
        """List her results, scans, calls, reports, letters, notes and amendments, the latest first."""
        style, trail = self.date_format, self.trail
        lines = [
            *timeline.sample_lines(self.page.visits),
            *timeline.event_lines(self.events, trail, style),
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


def _read_history(
    lab: Lab,
    connection: sa.Connection,
    her: Women,
    records: Records,
    listed: Worklist,
    settings: Settings,
    to_print: bool,
) -> tuple[History, list[int]]:
    """Gather her results with their stored risks, and give the keys of those risks."""
    stored = read_risks(connection, her)
    newest = int(np.argmax(stored.id))
    scorer = lab.scorer_of(connection, int(stored.model_id[newest]), int(stored.rules_id[newest]))
    second = lab.scorer_of(connection, int(stored.second_model_id[newest]), int(stored.rules_id[newest]))
    visits = scorer.visits(records)
    assessed = with_regrades(connection, her, stored_for(visits, stored))
    second_risk = np.where(assessed.second_model_id == stored.second_model_id[newest], assessed.second_risk, np.nan)
    opinion = SecondOpinion(second.model.card, second.fingerprint, second_risk, assessed.second_category)
    has_opinion = known(second_risk).any() and (settings.prints_second_opinion or not to_print)

    cohort, positions = visits.cohort(scorer.model.markers)
    scored = np.flatnonzero(known(assessed.score[positions])).max(initial=-1) + 1
    cohort, pathway = as_scored(scorer.model, visits, cohort.first_visits(scored), positions), listed.pathway[0]
    history = History(
        visits=visits,
        assessed=assessed,
        standing=Standing(listed.standing[0]),
        model=scorer.model,
        model_hash=scorer.fingerprint,
        disease=scorer.disease,
        rules=scorer.rules,
        software=stored.software[newest],
        fits=scorer.model.explain(cohort) if scored else {},
        fitted=positions[:scored],
        as_scored=cohort,
        next_limit=None if pathway or to_print else next_limit(scorer, visits, assessed, cohort),
        second=opinion if has_opinion else None,
        pathway=pathway,
        due_day=float(listed.due_day[0]),
        date_format=settings.date_format,
        need=Need(listed.need[0]),
        national_id=listed.national_id[0],
        particulars=other_cells.read_particulars(connection, records.entries.origin),
    )
    return history, assessed.id.tolist()


def _changed_since(connection: sa.Connection, page: PatientPage, issued: Sequence[IssuedReport]) -> list[str]:
    report = next((report for report in reversed(issued) if report.needs_amending), None)
    if report is None or report.time is None:
        return []
    rows = reports.source_results(connection, report)
    reported = {
        (round(row.age, 3) if row.day is None else row.day, row.marker): row.reported
        for row in rows
        if row.day or row.age
    }
    return what_changed(page, reported, report.time, report.verdict)


def open_patient(lab: Lab, patient_id: str, to_print: bool = False) -> Patient:
    """Read all that her page shows; or, `to_print`, her report."""
    with lab.database.reading_about(patient_id) as connection:
        her, listed = find_woman(connection, patient_id), read_worklist(connection, [patient_id])
        settings, records = read_settings(connection), entries_and_results.read_records(connection, her)
        style, facts = settings.date_format, facts_by_woman(records.entries)[1]
        details = standing_details(read_statements(connection, her).get(patient_id, ()))
        issued, trail = reports.reports_of(connection, her), register.audit_records(connection, her)
        events, is_dated = records.context.events.get(patient_id, ()), True
        if listed.has_sample[0]:
            history, risks = _read_history(lab, connection, her, records, listed, settings, to_print)
            page, is_dated, disease = patient_page(history), history.is_dated, history.disease
            shown = np.concatenate([results.key for results in history.visits.results.values()])
            sources = {"results": shown[shown >= 0].tolist(), "risks": risks}
            cautions = cautions_for_signer(connection, her, history.visits).get(patient_id, [])
            cells = _kept_cells(history, other_cells.read_kept_cells(connection, records.entries.origin))
        else:
            page, disease = (
                page_before_a_sample(listed, facts.risk_group[0], today(), style),
                lab.scorer(connection).disease,
            )
            sources, cautions, cells = {}, [], []
        who: dict[int | None, str] = {
            key: ". ".join(filter(None, [each.who, each.reason])) for key, each in trail.items()
        }
        return Patient(
            page=page,
            listed=listed,
            facts=facts,
            details=details,
            reports=issued,
            amendments=amendments.amendments_of(connection, her),
            events=events,
            calls=[call_line(call, who, is_dated, style) for call in read_calls(connection, her).get(patient_id, [])],
            letters=read_letters(connection, her).get(patient_id, []),
            trail=trail,
            merged_ids=[her.own_id[merge.dropped] for merge in her.merges],
            outcome=register_wording.outcome(facts, details, disease, style),
            sources=sources | {"events": [event.key for event in events if event.kind in REPORTED_EVENTS]},
            changed_since_report=_changed_since(connection, page, issued),
            is_dated=is_dated,
            date_format=style,
            cautions=cautions,
            kept_cells=cells,
        )


def open_to_report(lab: Lab, patient_id: str) -> Patient:
    patient = open_patient(lab, patient_id, to_print=True)
    if patient.sign_off == SignOff.NO_RESULT:
        raise RefusalError(f"{quoted(patient_id)} has given no sample, so she has no report.")
    return patient
