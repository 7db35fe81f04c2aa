"""Authorise reports, and trace an issued one back to what it rests on."""

import os
import secrets
from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import sqlalchemy as sa

from engine.core.columns import is_among, known
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, to_day, written_date, written_moment
from engine.core.progress import Progress
from engine.domain.audit_records import AuditRecord
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff, Worklist
from engine.reports.issued import IssuedReport
from engine.reports.pdf import Issue, Letterhead, Printout, Section, report_pdf
from engine.reports.wording import SECOND_SIMULATED, model_caution
from engine.service.lab import Lab
from engine.service.reporting.cautions import cautions_for_signer, refuse_unprintable
from engine.service.reporting.documents import letterhead, replacement_notice, report_name
from engine.service.reporting.report_contents import ReportContent, ReportReader
from engine.service.sharing.second_person import left_for_another, refuse_if_left_for_another
from engine.service.waiting import read_waits
from engine.store import audit, register, reports
from engine.store.changes import Change
from engine.store.entries_and_results import read_records
from engine.store.permissions import Permission
from engine.store.register import Women
from engine.store.settings import read_settings
from engine.store.worklist import mark_issued, read_worklist
from engine.triage.standing import Standing

REPORTS_AT_A_TIME = 50  # to a transaction, so that others are not kept waiting


def _normal_drafts(connection: sa.Connection) -> Worklist:
    women = read_worklist(connection)
    women = women.take((women.standing == Standing.NORMAL) & (women.need == Need.ROUTINE) & women.is_draft)
    women = women.take(~known(women.histology_due_day))
    # A Normal that takes back a flag needs someone to look at it.
    flags = [report.woman_id for report in reports.reports_to_amend(connection) if report.standing != Standing.NORMAL]
    return women.take(~is_among(women.patient_id, register.with_keys(connection, flags).key_of))


def _cautions(connection: sa.Connection, lab: Lab, drafts: Worklist) -> dict[str, list[str]]:
    women = register.find(connection, drafts.patient_id)
    scorer = lab.scorer(connection)
    cautions = cautions_for_signer(connection, women, scorer.visits(read_records(connection, women)), scorer.disease)
    for her, reason in left_for_another(connection, lab.actor.account, drafts.patient_id).items():
        cautions.setdefault(her, []).append(reason)
    return cautions


def _routine_drafts(connection: sa.Connection, lab: Lab) -> Worklist:
    drafts = _normal_drafts(connection)
    return drafts.take(~is_among(drafts.patient_id, _cautions(connection, lab, drafts)))


def normals_to_look_at(lab: Lab) -> dict[str, list[str]]:
    """List the Normals that are signed only one at a time, with what the signer must see of each."""
    with lab.database.reading() as connection:
        return _cautions(connection, lab, _normal_drafts(connection))


def columns_holding_normals(lab: Lab) -> set[str]:
    """Name the unsettled columns for which some Normal is not signed in bulk."""
    with lab.database.reading() as connection:
        waits = read_waits(connection, register.find(connection, _normal_drafts(connection).patient_id))
    return {label for hers in waits.values() for wait in hers for label in wait.columns}


def routine_drafts(lab: Lab) -> Worklist:
    """List the Normals that may be authorised together. An open call makes her need more than routine."""
    with lab.database.reading() as connection:
        return _routine_drafts(connection, lab)


def _check_unchanged(connection: sa.Connection, seen: Mapping[str, str]) -> None:
    women = read_worklist(connection, list(seen))
    if issued := [quoted(patient_id) for patient_id in women.patient_id[women.sign_off == SignOff.ISSUED]]:
        raise RefusalError(
            f"The report of {listed(issued, 3)} has already been issued, and nothing since has made a new draft.",
            "Look at the list again." if len(seen) > 1 else "It can be printed as it is.",
        )
    now = women.as_shown
    if changed := [quoted(patient_id) for patient_id, basis in seen.items() if now.get(patient_id) != basis]:
        raise RefusalError(
            f"The report of {listed(changed, 3)} has changed since it was shown.",
            "It was not authorised. Look at it again.",
        )


def _check_dated_after_its_sample(patient: ReportContent) -> None:
    """A lab whose clock was wrong from the start has no audit record to show it."""
    times = [visit.time for visit in patient.page.visits if visit.time is not None]
    if patient.is_dated and max(times, default=0) > to_day(audit.now()):
        raise RefusalError(
            f"By this computer's clock, the latest sample of {quoted(patient.page.patient_id)} is in the future.",
            "Put the clock right, or correct the sample's date.",
        )


def _sign(change: Change, heading: Letterhead, patient: ReportContent, women: Women, serial: int) -> tuple[int, Issue]:
    """Record the signature, and give its key with what the report is to say of it."""
    _check_dated_after_its_sample(patient)
    page, style, comment = patient.page, patient.date_format, change.reason
    printed = (page.patient_id, page.name, heading.name, heading.address, comment)
    refuse_unprintable(f"The report of {quoted(page.patient_id)} was not issued", *printed)
    # The random part keeps numbers apart even if the lab is put back to an earlier backup.
    number = f"R{serial}-{secrets.token_hex(2).upper()}"
    summary = f"Authorised report {number} ({page.sample}: {page.verdict})"
    if replaced := [report.number for report in patient.wrong_reports]:
        summary += f", replacing {listed(replaced)}"
    key = change.record(audit.Kind.REPORT, summary, women.keys_of([page.patient_id]), page.patient_id)
    signature = audit.read_record(change.connection, key)
    words = f"{signature.who} on {written_moment(signature.at, style)}"
    date = written_date(to_day(signature.at), style)
    return key, Issue(signature.at.date(), date, replacement_notice(patient), number, words, comment)


def _freeze(change: Change, patient: ReportContent, woman: int, key: int, number: str, pdf: bytes) -> None:
    page = patient.page
    assert patient.data, "Only a woman with a sample has a report"
    reports.add_report(
        change,
        key,
        patient.data,
        pdf,
        patient.sources,
        [report.key for report in patient.wrong_reports],
        number=number,
        woman_id=woman,
        basis=patient.basis,
        sample=page.sample,
        time=max((visit.time for visit in page.visits if visit.time is not None), default=None),
        file_name=report_name(patient, number),
    )
    mark_issued(change, page.patient_id)


def _issue(change: Change, lab: Lab, heading: Letterhead, patient_ids: list[str], typesetters: Executor) -> None:
    """One report is typeset, outside Python, while the next is being read."""
    women, signed = register.find(change.connection, patient_ids), []
    reader = ReportReader(lab, change.connection, women, to_print=True)
    for serial, patient_id in enumerate(patient_ids, reports.count(change.connection) + 1):
        patient, woman = reader.to_report(patient_id), women.key_of[patient_id]
        key, issue = _sign(change, heading, patient, women, serial)
        signed.append((patient, woman, key, issue.number, typesetters.submit(report_pdf, patient.page, heading, issue)))
    for patient, woman, key, number, pdf in signed:
        _freeze(change, patient, woman, key, number, pdf.result())


def authorise(lab: Lab, seen: Mapping[str, str], name: str, comment: str, progress: Progress) -> None:
    """Sign and freeze reports. `seen` is each woman as the signer saw her. If stopped, those issued stay so."""
    if not (name := " ".join(name.split())):
        raise RefusalError("A report needs the name of whoever authorises it.", "Enter yours.")
    refuse_unprintable("Nothing was issued", name)
    with lab.database.changing(Permission.AUTHORISE) as change:
        connection = change.connection
        _check_unchanged(connection, seen)
        refuse_if_left_for_another(connection, lab.actor.account, seen)
        if len(seen) > 1 and (others := sorted(seen.keys() - set(_routine_drafts(connection, lab).patient_id))):
            raise RefusalError(
                "Only routine Normals are authorised together, which leaves out "
                f"{listed(list(map(quoted, others)), 3)}.",
                "Authorise each of the others from her own page.",
            )
        change.set_display_name(name)
    heading, patient_ids = letterhead(lab), list(seen)
    with ThreadPoolExecutor(os.cpu_count()) as typesetters:
        for start in range(0, len(seen), REPORTS_AT_A_TIME):
            progress("Authorising", start / len(seen))
            batch = patient_ids[start : start + REPORTS_AT_A_TIME]
            with lab.database.changing(Permission.AUTHORISE, comment.strip()) as change:
                _check_unchanged(change.connection, {patient_id: seen[patient_id] for patient_id in batch})
                _issue(change, lab, heading, batch, typesetters)


def find_report(lab: Lab, number: str) -> IssuedReport:
    """Find an issued report by its number, or refuse the number."""
    with lab.database.reading() as connection:
        return reports.find_report(connection, number)


def _source_of(result: sa.Row[Any]) -> str:
    cell = f"cell {result.column}{result.row}" if result.column else ""
    if "-" in result.column:  # a field of a message
        cell = f"segment {result.row}, {result.column}"
    source = ", ".join(filter(None, [f"{result.file_name} ({result.file_hash[:8]})", result.sheet, cell]))
    return source if result.added_by == result.source else f"{source}; amended in record {result.added_by}"


def trace(lab: Lab, report: IssuedReport) -> Printout:
    """Set out a report's signer, its models and rules, and the cell behind each of its results."""
    with lab.database.reading() as connection:
        style = read_settings(connection).date_format
        report = reports.find_report(connection, report.number)
        models, seconds, rules = (
            reports.source_definitions(connection, report, role) for role in ("model_id", "second_model_id", "rules_id")
        )
        cards = [lab.scorer_of(connection, model.id, rules[0].id).model.card for model in (*models, *seconds)]
        results = reports.source_results(connection, report)
        records = {key: audit.read_record(connection, key) for key in {row.added_by for row in results}}
        events = reports.source_events(connection, report)
        replacement = audit.read_record(connection, report.replaced_by) if report.replaced_by else None

    def lines(these: list[AuditRecord]) -> list[list[str]]:
        return [[written_moment(each.at, style), each.who, f"{each.summary}. {each.reason}".strip()] for each in these]

    signature, used = report.signature, {model.sha256 for model in models}
    facts = [
        ["Patient ID", signature.patient_id],
        ["Latest sample", f"{report.sample}: {report.verdict}"],
        ["Authorised", f"{signature.who}, {written_moment(signature.at, style)}. {signature.reason}".strip()],
        ["Its SHA-256", report.sha256],
        *(["Model", f"{each.name}, SHA-256 {each.sha256}, in OvScreen {each.software}"] for each in models),
        *(["Second opinion", f"{each.name}, SHA-256 {each.sha256}"] for each in seconds if each.sha256 not in used),
        *(["Protocol", f"{each.protocol}, with its incidence, SHA-256 {each.sha256}"] for each in rules),
    ]
    cells = [
        [
            f"Age {row.age:g}" if row.day is None else written_date(row.day, style),
            f"{row.marker} {row.reported}",
            quoted(row.raw),
            _source_of(row),
        ]
        for row in results
    ]
    caution = max(map(model_caution, cards[: len(models)]))
    if not caution and any(card.simulated for card in cards):
        caution = SECOND_SIMULATED
    headers = ["When", "Who", "What"]
    sections = [
        Section("", [], [list(fact) for fact in dict.fromkeys(map(tuple, facts))]),
        Section("Results", ["Sample", "Result", "As written", "From"], cells),
        Section(
            "How they reached the lab", headers, lines(sorted([*records.values(), *events], key=lambda each: each.key))
        ),
        Section("What has changed it since", headers, lines([*report.changes, *filter(None, [replacement])])),
    ]
    return Printout(
        f"Trace of report {report.number}", "What the report rested on when it was authorised.", sections, caution
    )
