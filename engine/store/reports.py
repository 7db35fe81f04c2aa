"""Issued reports: their frozen bytes, what they rest on, and the later changes that have made them wrong."""

import datetime as dt
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.domain.audit_records import AuditRecord
from engine.reports.issued import IssuedReport, ReportData
from engine.store.arrays import among, rows_where
from engine.store.changes import Change
from engine.store.damage import damaged
from engine.store.register import Women
from engine.store.schema import (
    audit,
    definitions,
    entries,
    imports,
    report_changes,
    report_data,
    report_files,
    reports,
    results,
    risks,
)

_SIGNED = (
    sa.select(audit, *reports.c["number", "woman_id", "sample", "time", "file_name", "sha256", "replaced_by"])
    .add_columns(report_data.c.content)
    .join_from(reports, audit, reports.c.id == audit.c.id)
    .outerjoin(report_data, report_data.c.report_id == reports.c.id)
)


def as_json(data: ReportData) -> str:
    return data.model_dump_json(exclude_defaults=True)


def _data(row: sa.Row[Any]) -> ReportData:
    try:
        return ReportData.model_validate_json(row.content or "")
    except ValueError:
        raise damaged(f"The lab's copy of report {row.number} is damaged.") from None


def _issued(connection: sa.Connection, rows: list[sa.Row[Any]]) -> list[IssuedReport]:
    query = sa.select(audit, report_changes.c.report_id).join(report_changes, report_changes.c.added_by == audit.c.id)
    query = query.where(report_changes.c.retired_by.is_(None)).order_by(audit.c.id)
    changes: dict[int, list[AuditRecord]] = {row.id: [] for row in rows}
    for row in rows_where(connection, query, among(report_changes.c.report_id, changes)):
        changes[row.report_id].append(AuditRecord.of(row))
    return [
        IssuedReport(
            r.number,
            r.woman_id,
            AuditRecord.of(r),
            _data(r),
            r.sample,
            r.time,
            r.file_name,
            r.sha256,
            r.replaced_by,
            changes[r.id],
        )
        for r in sorted(rows, key=lambda row: row.id)
    ]


def reports_of(connection: sa.Connection, women: Women) -> list[IssuedReport]:
    """List these women's reports, under any ID that they have had, the oldest first."""
    return _issued(connection, rows_where(connection, _SIGNED, women.conditions(reports.c.woman_id)))


def find_report(connection: sa.Connection, number: str) -> IssuedReport:
    found = _issued(connection, rows_where(connection, _SIGNED, [reports.c.number == number.strip().upper()]))
    if not found:
        raise RefusalError("The lab has issued no report with that number.", "It is at the foot of each page.")
    return found[0]


def latest_bases(connection: sa.Connection, women: Women) -> dict[str, str]:
    """Give the basis of the latest report that was issued under each ID."""
    query = sa.select(reports.c.patient_id, reports.c.basis).order_by(reports.c.id)
    return {row.patient_id: row.basis for row in rows_where(connection, query, women.conditions(reports.c.woman_id))}


def ids_reported_since(connection: sa.Connection, date: dt.date) -> set[str]:
    query = sa.select(reports.c.patient_id).join(audit, audit.c.id == reports.c.id)
    return set(connection.scalars(query.where(audit.c.at >= date.isoformat())))


def reports_to_amend(connection: sa.Connection) -> list[sa.Row[Any]]:
    """List the woman and the standing of each report that is wrong, and has not been replaced."""
    is_wrong = reports.c.id.in_(sa.select(report_changes.c.report_id).where(report_changes.c.retired_by.is_(None)))
    query = sa.select(reports.c.woman_id, reports.c.standing).where(is_wrong, reports.c.replaced_by.is_(None))
    return list(connection.execute(query))


def mark_wrong(change: Change, wrong: Iterable[IssuedReport]) -> None:
    """Note that this change has made these reports wrong."""
    for report in wrong:
        if report.replaced_by is None and change.key not in [each.key for each in report.changes]:
            change.connection.execute(report_changes.insert().values(added_by=change.key, report_id=report.key))


def add_report(
    change: Change,
    key: int,
    data: ReportData,
    pdf: bytes,
    sources: Mapping[str, list[int]],
    replaces: Iterable[int],
    **facts: object,
) -> None:
    """Freeze a report under the key of its signature. `facts` are its other columns in `reports`."""
    connection, digest = change.connection, hashlib.sha256(pdf).hexdigest()
    facts |= {"patient_id": data.patient_id, "standing": int(data.category), "verdict": data.verdict}
    connection.execute(reports.insert().values(id=key, sha256=digest, sources=json.dumps(sources), **facts))
    connection.execute(report_data.insert().values(report_id=key, added_by=key, content=as_json(data)))
    connection.execute(report_files.insert().values(report_id=key, pdf=pdf))
    connection.execute(reports.update().where(reports.c.id.in_(list(replaces))).values(replaced_by=key))


def read_pdf(connection: sa.Connection, report: IssuedReport) -> bytes:
    pdf = bytes(connection.scalar(sa.select(report_files.c.pdf).where(report_files.c.report_id == report.key)) or b"")
    if hashlib.sha256(pdf).hexdigest() != report.sha256:
        raise damaged(f"The lab's copy of report {report.number} is damaged.")
    return pdf


def damaged_reports(connection: sa.Connection) -> Iterator[str]:
    query = sa.select(reports.c.number, reports.c.sha256, report_files.c.pdf).outerjoin_from(reports, report_files)
    rows = connection.execute(query.execution_options(yield_per=500))  # or a server would send every PDF at once
    return (row.number for row in rows if hashlib.sha256(row.pdf or b"").hexdigest() != row.sha256)


def _sources(connection: sa.Connection, report: IssuedReport, kind: str) -> list[int]:
    text = connection.execute(sa.select(reports.c.sources).where(reports.c.id == report.key)).scalar_one()
    return list(json.loads(text)[kind])


def source_results(connection: sa.Connection, report: IssuedReport) -> list[sa.Row[Any]]:
    """Read each result as the report had it, whatever has happened to it since."""
    query = (
        sa.select(results, *entries.c["day", "age", "sheet", "row", "source"], imports.c.file_name, imports.c.file_hash)
        .join_from(results, entries)
        .join(imports, entries.c.source == imports.c.id)
        .order_by(entries.c.day, entries.c.age, results.c.marker)
    )
    return rows_where(connection, query, among(results.c.id, _sources(connection, report, "results")))


def source_definitions(connection: sa.Connection, report: IssuedReport, role: str) -> list[sa.Row[Any]]:
    """List the models or rules behind its risks, each with the software that applied it."""
    query = sa.select(*definitions.c["id", "name", "sha256"], risks.c.protocol, risks.c.software).distinct()
    query = query.join_from(risks, definitions, risks.c[role] == definitions.c.id)
    return rows_where(connection, query, among(risks.c.id, _sources(connection, report, "risks")))


def source_events(connection: sa.Connection, report: IssuedReport) -> list[AuditRecord]:
    return list(
        map(
            AuditRecord.of,
            rows_where(connection, sa.select(audit), among(audit.c.id, _sources(connection, report, "events"))),
        )
    )


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(reports)).scalar_one()
