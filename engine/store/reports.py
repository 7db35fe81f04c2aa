"""Issued reports: their frozen bytes, what they rest on, and the later changes that have made them wrong."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from engine.errors import RefusalError
from engine.store.amendments import merged_ids, with_former_ids
from engine.store.arrays import rows_among
from engine.store.audit import AuditRecord
from engine.store.backups import RESTORE_ADVICE
from engine.store.schema import (
    audit,
    definitions,
    entries,
    imports,
    report_changes,
    report_files,
    reports,
    results,
    risks,
)

_SIGNED = sa.select(audit, *(c for c in reports.c if c.name not in ("id", "patient_id", "sources"))).join_from(
    reports, audit, reports.c.id == audit.c.id
)
_OUTSTANDING = (report_changes.c.retired_by.is_(None), reports.c.replaced_by.is_(None))


@dataclass(frozen=True)
class IssuedReport:
    number: str
    signature: AuditRecord  # its key is the report's, and its reason the signer's comment
    sample: str
    verdict: str
    time: float | None
    file_name: str
    sha256: str
    replaced_by: int | None
    changes: list[AuditRecord]  # that have made it wrong

    @property
    def key(self) -> int:
        return self.signature.key

    @property
    def needs_amending(self) -> bool:
        return bool(self.changes) and self.replaced_by is None


def _issued(connection: sa.Connection, rows: list[sa.Row[Any]]) -> list[IssuedReport]:
    query = sa.select(audit, report_changes.c.report_id).join(report_changes, report_changes.c.added_by == audit.c.id)
    query = query.where(report_changes.c.retired_by.is_(None)).order_by(audit.c.id)
    changes: dict[int, list[AuditRecord]] = {row.id: [] for row in rows}
    for row in rows_among(connection, query, report_changes.c.report_id, changes):
        changes[row.report_id].append(AuditRecord.of(row))
    return [
        IssuedReport(
            r.number,
            AuditRecord.of(r),
            r.sample,
            r.verdict,
            r.time,
            r.file_name,
            r.sha256,
            r.replaced_by,
            changes[r.id],
        )
        for r in sorted(rows, key=lambda row: row.id)
    ]


def reports_of(connection: sa.Connection, patient_ids: Iterable[str]) -> list[IssuedReport]:
    """The oldest first, with those issued under an ID that has been merged into one of these."""
    return _issued(
        connection, rows_among(connection, _SIGNED, reports.c.patient_id, with_former_ids(connection, patient_ids))
    )


def find_report(connection: sa.Connection, number: str) -> IssuedReport:
    found = _issued(connection, rows_among(connection, _SIGNED, reports.c.number, [number.strip().upper()]))
    if not found:
        raise RefusalError("The lab has issued no report with that number.", "It is at the foot of each page.")
    return found[0]


def latest_bases(connection: sa.Connection, patient_ids: Iterable[str]) -> dict[str, str]:
    query = sa.select(reports.c.patient_id, reports.c.basis).order_by(reports.c.id)
    return {row.patient_id: row.basis for row in rows_among(connection, query, reports.c.patient_id, patient_ids)}


def women_to_amend(connection: sa.Connection) -> set[str]:
    merged = merged_ids(connection)
    query = sa.select(reports.c.patient_id).where(
        reports.c.id.in_(sa.select(report_changes.c.report_id).where(_OUTSTANDING[0])), _OUTSTANDING[1]
    )
    return {merged.get(patient_id, patient_id) for patient_id in connection.scalars(query)}


def mark_changed(connection: sa.Connection, changed: Iterable[IssuedReport], by: int) -> None:
    for report in changed:
        if report.replaced_by is None and by not in [change.key for change in report.changes]:
            connection.execute(report_changes.insert().values(added_by=by, report_id=report.key))


def add_report(
    connection: sa.Connection,
    key: int,
    pdf: bytes,
    sources: Mapping[str, list[int]],
    replaces: Iterable[int],
    **facts: object,
) -> None:
    digest = hashlib.sha256(pdf).hexdigest()
    connection.execute(reports.insert().values(id=key, sha256=digest, sources=json.dumps(sources), **facts))
    connection.execute(report_files.insert().values(report_id=key, pdf=pdf))
    connection.execute(reports.update().where(reports.c.id.in_(list(replaces))).values(replaced_by=key))


def read_pdf(connection: sa.Connection, report: IssuedReport) -> bytes:
    pdf = bytes(connection.scalar(sa.select(report_files.c.pdf).where(report_files.c.report_id == report.key)) or b"")
    if hashlib.sha256(pdf).hexdigest() != report.sha256:
        raise RefusalError(f"The lab's copy of report {report.number} is damaged.", RESTORE_ADVICE)
    return pdf


def damaged_reports(connection: sa.Connection) -> Iterator[str]:
    query = sa.select(reports.c.number, reports.c.sha256, report_files.c.pdf).outerjoin_from(reports, report_files)
    return (row.number for row in connection.execute(query) if hashlib.sha256(row.pdf or b"").hexdigest() != row.sha256)


def _sources(connection: sa.Connection, report: IssuedReport, kind: str) -> list[int]:
    text = connection.execute(sa.select(reports.c.sources).where(reports.c.id == report.key)).scalar_one()
    return list(json.loads(text)[kind])


def source_results(connection: sa.Connection, report: IssuedReport) -> list[sa.Row[Any]]:
    """Each result as the report had it, whatever has happened to it since."""
    query = (
        sa.select(results, *entries.c["day", "age", "sheet", "row", "source"], imports.c.file_name, imports.c.file_hash)
        .join_from(results, entries)
        .join(imports, entries.c.source == imports.c.id)
        .order_by(entries.c.day, entries.c.age, results.c.marker)
    )
    return rows_among(connection, query, results.c.id, _sources(connection, report, "results"))


def source_definitions(connection: sa.Connection, report: IssuedReport, role: str) -> list[sa.Row[Any]]:
    """The models or rules behind its risks, each with the software that applied it."""
    query = sa.select(*definitions.c["id", "name", "sha256"], risks.c.protocol, risks.c.software).distinct()
    query = query.join_from(risks, definitions, risks.c[role] == definitions.c.id)
    return rows_among(connection, query, risks.c.id, _sources(connection, report, "risks"))


def source_events(connection: sa.Connection, report: IssuedReport) -> list[AuditRecord]:
    return list(
        map(
            AuditRecord.of, rows_among(connection, sa.select(audit), audit.c.id, _sources(connection, report, "events"))
        )
    )


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(reports)).scalar_one()
