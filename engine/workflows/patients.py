"""One woman's page: her results and risks, her place in the pathway, and her reports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine.columns import known
from engine.errors import RefusalError
from engine.formatting import DateFormat, quoted
from engine.records import Event
from engine.reports.history import History, SecondOpinion
from engine.reports.patient import PatientPage, patient_page
from engine.store import amendments, ledger, reports
from engine.store.audit import AuditRecord
from engine.store.reports import IssuedReport
from engine.store.risks import read_risks, stored_for
from engine.store.settings import read_settings
from engine.store.worklist import SignOff, read_worklist
from engine.triage.earlier_risks import with_critical_rules
from engine.triage.pathway import REPORTED_EVENTS, Need
from engine.triage.platforms import as_scored
from engine.triage.rules import load_rules
from engine.triage.standing import Standing
from engine.workflows.lab import Lab
from engine.workflows.next_limit import next_limit

__all__ = ["AuditRecord", "IssuedReport"]


@dataclass(frozen=True)
class Patient:
    page: PatientPage
    need: Need
    sign_off: SignOff
    basis: str  # what a signature on this page would stand for
    as_shown: dict[str, str]  # for `authorise`
    reports: list[IssuedReport]  # the oldest first, as are the next two
    amendments: list[AuditRecord]
    events: Sequence[Event]
    outcome: str
    sources: dict[str, list[int]]  # the keys of the results, risks and events on her page
    is_dated: bool
    birth_day: float
    date_format: DateFormat

    @property
    def current_report(self) -> IssuedReport | None:
        hers = [report for report in self.reports if report.signature.patient_id == self.page.patient_id]
        return hers[-1] if self.sign_off == SignOff.ISSUED else None

    @property
    def wrong_reports(self) -> list[IssuedReport]:
        return [report for report in self.reports if report.needs_amending]


def unknown_id(connection: sa.Connection, patient_id: str) -> RefusalError:
    if kept := amendments.merged_ids(connection).get(patient_id):
        return RefusalError(f"The ID {quoted(patient_id)} has been merged into {quoted(kept)}.", "Use that one.")
    return RefusalError(f"The lab has no results for the ID {quoted(patient_id)}.", "Check it, with any leading zeros.")


def open_patient(lab: Lab, patient_id: str) -> Patient:
    with lab.database.reading() as connection:
        standing = read_worklist(connection, [patient_id])
        if not len(standing):
            raise unknown_id(connection, patient_id)
        records = ledger.read_records(connection, [patient_id])
        records = records.keep((records.entries.patient_id == patient_id) & known(records.entries.patient_id))
        stored = read_risks(connection, [patient_id])
        hers = np.flatnonzero(np.isin(stored.entry_id, records.entries.key))
        issued, amended = (
            reports.reports_of(connection, [patient_id]),
            amendments.amendments_of(connection, [patient_id]),
        )
        settings = read_settings(connection)
        date_format, rules = settings.date_format, load_rules(settings.protocol, settings.protocols, settings.incidence)
        newest = hers[np.argmax(stored.id[hers])]
        scorer = lab.scorer_of(connection, int(stored.model_id[newest]), int(stored.rules_id[newest]))
        second = lab.scorer_of(connection, int(stored.second_model_id[newest]), int(stored.rules_id[newest]))
    visits = scorer.visits(records)
    own = stored_for(visits, stored)
    assessed, _ = with_critical_rules(visits, own, own.added_by, own.raised_by, scorer.disease, rules)
    second_risk = np.where(assessed.second_model_id == stored.second_model_id[newest], assessed.second_risk, np.nan)
    opinion = SecondOpinion(second.model.card, second.fingerprint, second_risk, assessed.second_category)

    cohort, positions = visits.cohort(scorer.model.markers)
    scored = np.flatnonzero(known(assessed.score[positions])).max(initial=-1) + 1
    cohort, pathway = as_scored(scorer.model, visits, cohort.first_visits(scored), positions), standing.pathway[0]
    history = History(
        visits,
        assessed,
        Standing(standing.standing[0]),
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
        float(standing.due_day[0]),
        date_format,
    )
    shown = np.concatenate([results.key for results in visits.results.values()])
    outcomes = records.entries.outcome[known(records.entries.outcome) & ~records.entries.held]
    return Patient(
        patient_page(history),
        Need(standing.need[0]),
        SignOff(standing.sign_off[0]),
        standing.basis[0],
        standing.as_shown,
        issued,
        amended,
        history.events,
        outcomes[-1] if len(outcomes) else "",
        {
            "results": shown[shown >= 0].tolist(),
            "risks": assessed.id.tolist(),
            "events": [event.key for event in history.events if event.kind in REPORTED_EVENTS],
        },
        history.is_dated,
        float(visits.rows.birth_day[0]),
        date_format,
    )
