"""What a woman's report says and rests on. The lab is read once for any number of women."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import sqlalchemy as sa

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, quoted, today
from engine.domain.audit_records import AuditRecord
from engine.domain.records import Records
from engine.domain.unsampled import facts_by_woman
from engine.pathway.calls import Need
from engine.pathway.events import REPORTED_EVENTS
from engine.pathway.worklist import SignOff, Worklist
from engine.reports.amended import what_changed
from engine.reports.history import History, SecondOpinion
from engine.reports.issued import IssuedReport, ReportData
from engine.reports.patient import PatientPage, page_before_a_sample, patient_page
from engine.reports.report_data import report_data
from engine.service.lab import Lab
from engine.service.register.other_women import Known, OtherWomen
from engine.service.reporting.held_rows import page_without_causes, private_causes, without_causes
from engine.service.scoring.next_result import next_limit
from engine.store import amendments, other_cells, reports
from engine.store.arrays import positions_in
from engine.store.audit import Kind
from engine.store.entries_and_results import read_records
from engine.store.register import Women
from engine.store.risks import read_risks, stored_for, with_regrades
from engine.store.settings import read_settings
from engine.store.worklist import read_worklist
from engine.triage.platforms import as_scored
from engine.triage.standing import Standing


@dataclass(frozen=True)
class ReportContent:
    data: ReportData | None  # none before her first sample
    page: PatientPage
    listed: Worklist  # her row
    reports: list[IssuedReport]  # the oldest first, as are the next
    amendments: list[AuditRecord]
    printed_reasons: dict[int, str]  # of the amendments that have made a report wrong, naming no other woman
    sources: dict[str, list[int]]  # the keys of the results, risks and events on her page
    changed_since_report: list[str]  # if an issued one is now wrong
    private_causes: list[str]  # why rows are held, where that may name another woman
    is_dated: bool
    date_format: DateFormat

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
    def wrong_reports(self) -> list[IssuedReport]:
        return [report for report in self.reports if report.needs_amending]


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


class ReportReader:
    """`to_print` leaves out what only her page in the window shows."""

    def __init__(self, lab: Lab, connection: sa.Connection, women: Women, to_print: bool) -> None:
        self._connection, self._women, self._to_print = connection, women, to_print
        self._scorer_of = cache(partial(lab.scorer_of, connection))
        self._active_scorer = cache(partial(lab.scorer, connection))
        self._known = cache(partial(Known, connection))
        self._settings = read_settings(connection)
        self._listed = read_worklist(connection, {women.current_id[key] for key in women.keys})
        self.records = read_records(connection, women)
        self._risks = with_regrades(connection, women, read_risks(connection, women))
        self._particulars = other_cells.read_particulars(connection, self.records.entries.origin)

    def _printed_reasons(self, her: Women, records: Records, issued: Sequence[IssuedReport]) -> dict[int, str]:
        changes = (change for report in issued if report.needs_amending for change in report.changes)
        if not (reasons := {each.key: each.reason for each in changes if each.kind == Kind.AMENDMENT and each.reason}):
            return {}
        others = OtherWomen(self._connection, self._known(), her, records.results.reported, reasons.values())
        return {key: others.taken_out(reason) for key, reason in reasons.items()}

    def _history(self, records: Records, listed: Worklist) -> tuple[History, list[int]]:
        """Gather her results with their stored risks, and give the keys of those risks."""
        stored = self._risks.take(np.isin(self._risks.entry_id, records.entries.key))
        newest = int(np.argmax(stored.id))
        scorer = self._scorer_of(int(stored.model_id[newest]), int(stored.rules_id[newest]))
        second = self._scorer_of(int(stored.second_model_id[newest]), int(stored.rules_id[newest]))
        visits = scorer.visits(records)
        assessed = stored_for(visits, stored)
        second_risk = np.where(assessed.second_model_id == stored.second_model_id[newest], assessed.second_risk, np.nan)
        opinion = SecondOpinion(second.model.card, second.fingerprint, second_risk, assessed.second_category)
        has_opinion = known(second_risk).any() and (self._settings.prints_second_opinion or not self._to_print)

        cohort, positions = visits.cohort(scorer.model.markers)
        scored = np.flatnonzero(known(assessed.score[positions])).max(initial=-1) + 1
        cohort, pathway = as_scored(scorer.model, visits, cohort.first_visits(scored), positions), listed.pathway[0]
        history = History(
            visits=visits,
            assessed=assessed,
            standing=Standing(listed.standing[0]),
            model=scorer.model,
            model_hash=scorer.fingerprint,
            weighs_menopause=scorer.weighs_menopause,
            rules=scorer.rules,
            software=stored.software[newest],
            fits=scorer.model.explain(cohort) if scored else {},
            fitted=positions[:scored],
            as_scored=cohort,
            next_limit=None if pathway or self._to_print else next_limit(self._active_scorer(), records, assessed),
            second=opinion if has_opinion else None,
            pathway=pathway,
            due_day=float(listed.due_day[0]),
            date_format=self._settings.date_format,
            need=Need(listed.need[0]),
            national_id=listed.national_id[0],
            particulars=self._particulars.take(positions_in(self.records.entries.key, records.entries.key)),
        )
        return history, assessed.id.tolist()

    def read(self, patient_id: str) -> tuple[ReportContent, History | None]:
        """She has no history before her first sample."""
        connection, her, style = self._connection, self._women.only(patient_id), self._settings.date_format
        records, listed = self.records.of_women([patient_id]), self._listed.take(self._listed.patient_id == patient_id)
        events = records.context.events.get(patient_id, ())
        sources = {"events": [event.key for event in events if event.kind in REPORTED_EVENTS]}
        history, data, issued = None, None, reports.reports_of(connection, her)
        to_replace = [report.number for report in issued if report.needs_amending]
        if listed.has_sample[0]:
            history, sources["risks"] = self._history(records, listed)
            shown = np.concatenate([results.key for results in history.visits.results.values()])
            data = report_data(history, listed.marker[0], to_replace)
            page, sources["results"] = patient_page(history, data), shown[shown >= 0].tolist()
        else:
            risk_group, people = facts_by_woman(records.entries)[1].risk_group[0], self._active_scorer().disease.people
            page = page_before_a_sample(listed, risk_group, today(), style, people)
        causes = private_causes(records.entries, listed)
        content = ReportContent(
            data=data and data.model_copy(update={"action": without_causes(data.action, causes)}),
            page=page_without_causes(page, causes) if self._to_print else page,
            listed=listed,
            reports=issued,
            amendments=amendments.amendments_of(connection, her) if to_replace or not self._to_print else [],
            printed_reasons=self._printed_reasons(her, records, issued) if self._to_print else {},
            sources=sources,
            changed_since_report=_changed_since(connection, page, issued),
            private_causes=causes,
            is_dated=history is None or history.is_dated,
            date_format=style,
        )
        return content, history

    def to_report(self, patient_id: str) -> ReportContent:
        content, _ = self.read(patient_id)
        if content.sign_off == SignOff.NO_RESULT:
            raise RefusalError(f"{quoted(patient_id)} has given no sample, so she has no report.")
        return content
