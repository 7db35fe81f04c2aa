"""One woman's page: her results and risks, her place in the pathway, and her reports."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine.cohort import Cohort
from engine.columns import known
from engine.errors import RefusalError
from engine.formatting import DAYS_A_YEAR, DateFormat, quoted
from engine.records import Event
from engine.reports.history import History, NextStep, SecondOpinion
from engine.reports.patient import PatientPage, patient_page
from engine.store import amendments, ledger, reports
from engine.store.audit import AuditRecord
from engine.store.reports import IssuedReport
from engine.store.risks import read_risks
from engine.store.settings import read_settings
from engine.store.worklist import SignOff, read_worklist
from engine.triage.assessment import Assessments
from engine.triage.guards import FLOORS, LEAD_MARKER, high_level_is_explained
from engine.triage.pathway import REPORTED_EVENTS, Need
from engine.triage.platforms import as_scored
from engine.triage.protocol import Category
from engine.triage.standing import Standing, standings
from engine.visits import USUAL_MENOPAUSE_AGE, Visits
from engine.workflows.lab import Lab, stored_for
from engine.workflows.scorer import Scorer

__all__ = ["AuditRecord", "IssuedReport"]

HIGHEST_RESULT_TRIED = 10_000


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
        date_format = read_settings(connection).date_format
        newest = hers[np.argmax(stored.id[hers])]
        scorer = lab.scorer_of(connection, int(stored.model_id[newest]), int(stored.rules_id[newest]))
        second = lab.scorer_of(connection, int(stored.second_model_id[newest]), int(stored.rules_id[newest]))
    visits = scorer.visits(records)
    assessed = stored_for(visits, stored)
    second_risk = np.where(assessed.second_model_id == stored.second_model_id[newest], assessed.second_risk, np.nan)
    opinion = SecondOpinion(second.model.card, second.fingerprint, second_risk, assessed.second_category)

    cohort, positions = visits.cohort(scorer.model.markers)
    scored = np.flatnonzero(known(assessed.score[positions])).max(initial=-1) + 1
    cohort, pathway = as_scored(scorer.model, visits, cohort.first_visits(scored), positions), standing.pathway[0]
    history = History(
        visits,
        assessed,
        Standing(standings(visits, assessed)[1][0]),
        scorer.model,
        scorer.fingerprint,
        scorer.disease,
        scorer.rules,
        stored.software[newest],
        scorer.model.explain(cohort) if scored else {},
        positions[:scored],
        cohort,
        None if pathway else _next_step(scorer, visits, assessed, cohort),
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


def _next_step(scorer: Scorer, visits: Visits, assessed: Assessments, cohort: Cohort) -> NextStep | None:
    """Search for the lowest whole CA125, measured alone when she is due, that reaches the next category."""
    rows = visits.rows
    protocol = scorer.rules.protocol_for(rows.risk_group[-1])
    applies = LEAD_MARKER in scorer.model.markers and scorer.disease == "ovarian" and assessed.complete[-1]
    if (
        not applies
        or rows.waiting[-1]
        or any(assays.restarts.any() or assays.converted[-1] for assays in visits.assays.values())
        or assessed.category[-1] >= max(protocol.flagged)
        or scorer.model.card.transform != "log"
    ):
        return None
    target = Category(assessed.category[-1] + 1)
    step = protocol.steps[Category(assessed.managed_as[-1])]
    days = assessed.due_day[-1] - rows.day[-1]
    age = rows.age[-1:] + (days / DAYS_A_YEAR if days == days else step.months / 12 + 7 * step.weeks / DAYS_A_YEAR)
    prior = scorer.rules.incidence.ovarian.annual(age, rows.risk_group[-1:])
    if not known(prior)[0] or age[0] <= rows.age[-1]:
        return None
    threshold = protocol.flagged[target].threshold(prior)
    needed = np.log(threshold / (1 - threshold) * (1 - prior) / prior)[0]
    turns_fifty = rows.age[-1] < USUAL_MENOPAUSE_AGE <= age[0] and not known(visits.records.entries.menopause).any()

    def reaches(value: int) -> bool:
        future = cohort.with_visit(
            float(age[0]), bool(rows.premenopausal[-1] and not turns_fifty), {LEAD_MARKER: value}
        )
        scores = scorer.model.score(future, np.arange(len(future)) == len(cohort))
        return bool(scorer.model.log_factor(scores, future.intervals)[-1] >= needed)

    is_explained = target == Category.INTERMEDIATE and high_level_is_explained(visits)[-1]
    limit = FLOORS.get(Category.ELEVATED if is_explained else target, HIGHEST_RESULT_TRIED)
    value = bisect.bisect_left(range(limit), True, lo=1, key=reaches)
    return NextStep(LEAD_MARKER, value if value < HIGHEST_RESULT_TRIED else None, target.word)
