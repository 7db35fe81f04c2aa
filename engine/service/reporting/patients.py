"""One woman's page: her results and risks, her place in the pathway, and her reports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, quoted
from engine.domain.audit_records import AuditRecord
from engine.domain.records import Event
from engine.pathway.calls import Call, CallState, Need
from engine.pathway.events import REPORTED_EVENTS
from engine.pathway.worklist import SignOff
from engine.reports.call_wording import CallLine, call_line
from engine.reports.history import History, SecondOpinion
from engine.reports.issued import IssuedReport
from engine.reports.patient import PatientPage, patient_page
from engine.reports.wording import when
from engine.service.lab import Lab
from engine.service.reporting.cautions import cautions_for_signer
from engine.service.scoring.next_limit import next_limit
from engine.store import amendments, audit, entries_and_results, other_cells, register, reports
from engine.store.calls import read_calls
from engine.store.register import Women
from engine.store.risks import read_risks, stored_for, with_regrades
from engine.store.settings import read_settings
from engine.store.worklist import is_listed, read_worklist
from engine.triage.platforms import as_scored
from engine.triage.standing import Standing


@dataclass(frozen=True)
class Patient:
    page: PatientPage
    need: Need
    sign_off: SignOff
    basis: str  # what a signature on this page would stand for
    as_shown: dict[str, str]  # for `authorise`
    reports: list[IssuedReport]  # the oldest first, as are the next three
    amendments: list[AuditRecord]
    events: Sequence[Event]
    calls: list[CallLine]
    merged_ids: list[str]  # that can be parted from hers again
    outcome: str
    sources: dict[str, list[int]]  # the keys of the results, risks and events on her page
    is_dated: bool
    birth_day: float
    date_format: DateFormat
    national_id: str
    cautions: list[str]  # for whoever signs
    kept_cells: list[tuple[str, str, str]]  # each sample's other cells, the latest first: when, header and text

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


def find_woman(connection: sa.Connection, patient_id: str) -> Women:
    """Find the woman who goes by this ID, or refuse it."""
    women = register.find(connection, [patient_id])
    if kept := women.former_ids.get(patient_id):
        raise RefusalError(f"The ID {quoted(patient_id)} has been merged into {quoted(kept)}.", "Use that one.")
    if not is_listed(connection, patient_id):
        raise RefusalError(
            f"The lab has no results for the ID {quoted(patient_id)}.", "Check it, with any leading zeros."
        )
    return women


def _answered_by(connection: sa.Connection, calls: Sequence[Call]) -> dict[int | None, str]:
    records = (audit.read_record(connection, key) for key in {call.answered_by for call in calls} if key)
    return {record.key: ". ".join(filter(None, [record.who, record.reason])) for record in records}


def _kept_cells(history: History, cells: dict[int, dict[str, str]]) -> list[tuple[str, str, str]]:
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
        her, listed = find_woman(connection, patient_id), read_worklist(connection, [patient_id])
        stored, date_format = read_risks(connection, her), read_settings(connection).date_format
        issued, amended = reports.reports_of(connection, her), amendments.amendments_of(connection, her)
        calls = read_calls(connection, her).get(patient_id, [])
        who = _answered_by(connection, calls)
        newest = int(np.argmax(stored.id))
        scorer = lab.scorer_of(connection, int(stored.model_id[newest]), int(stored.rules_id[newest]))
        second = lab.scorer_of(connection, int(stored.second_model_id[newest]), int(stored.rules_id[newest]))
        visits = scorer.visits(entries_and_results.read_records(connection, her))
        assessed = with_regrades(connection, her, stored_for(visits, stored))
        entries = visits.records.entries
        numbers = other_cells.read_particulars(connection, entries.origin[~entries.held]).national_id
        cells = other_cells.read_kept_cells(connection, entries.origin)
        cautions = cautions_for_signer(connection, her, visits).get(patient_id, [])
    second_risk = np.where(assessed.second_model_id == stored.second_model_id[newest], assessed.second_risk, np.nan)
    opinion = SecondOpinion(second.model.card, second.fingerprint, second_risk, assessed.second_category)

    cohort, positions = visits.cohort(scorer.model.markers)
    scored = np.flatnonzero(known(assessed.score[positions])).max(initial=-1) + 1
    cohort, pathway = as_scored(scorer.model, visits, cohort.first_visits(scored), positions), listed.pathway[0]
    history = History(
        visits,
        assessed,
        Standing(listed.standing[0]),
        scorer.model,
        scorer.fingerprint,
        scorer.disease,
        scorer.rules,
        stored.software[newest],
        scorer.model.explain(cohort) if scored else {},
        positions[:scored],
        cohort,
        None if pathway else next_limit(scorer, visits, assessed, cohort),
        opinion if known(second_risk).any() else None,
        pathway,
        float(listed.due_day[0]),
        date_format,
    )
    shown = np.concatenate([results.key for results in visits.results.values()])
    return Patient(
        patient_page(history),
        Need(listed.need[0]),
        SignOff(listed.sign_off[0]),
        listed.basis[0],
        listed.as_shown,
        issued,
        amended,
        history.events,
        [call_line(call, who, history.is_dated, date_format) for call in calls],
        [her.own_id[merge.dropped] for merge in her.merges],
        visits.facts.outcome[0],
        {
            "results": shown[shown >= 0].tolist(),
            "risks": assessed.id.tolist(),
            "events": [event.key for event in history.events if event.kind in REPORTED_EVENTS],
        },
        history.is_dated,
        float(visits.rows.birth_day[0]),
        date_format,
        next(filter(None, numbers[::-1]), ""),
        cautions,
        _kept_cells(history, cells),
    )
