"""Search and export the audit trail."""

from pathlib import Path

from engine.core.columns import objects
from engine.core.formatting import counted
from engine.core.outputs import check_table_path, write_table
from engine.core.progress import Progress
from engine.domain.audit_records import AuditRecord
from engine.service.lab import Lab
from engine.store import audit

KINDS = [kind.value for kind in audit.Kind]


def search_trail(lab: Lab, text: str = "", kind: str = "", most: int | None = None) -> list[AuditRecord]:
    with lab.database.reading() as connection:
        return audit.search(connection, text, kind, most)


def export_trail(lab: Lab, text: str, kind: str, path: Path, progress: Progress) -> int:
    check_table_path(path)
    records = search_trail(lab, text, kind)[::-1]
    columns = {
        "record": objects(str(record.key) for record in records),
        "at": objects(record.at.isoformat() for record in records),
        **{
            name: objects(getattr(record, name) for record in records)
            for name in ("account", "person", "kind", "patient_id", "summary", "reason")
        },
    }
    with lab.exporting(f"{counted(len(records), 'audit record')} to {path}"):
        write_table(path, columns, progress)
    return len(records)
