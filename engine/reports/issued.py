"""A report that has been signed, and what has become of it."""

from dataclasses import dataclass

from engine.domain.audit_records import AuditRecord
from engine.triage.standing import Standing


@dataclass(frozen=True)
class IssuedReport:
    number: str
    woman: int
    signature: AuditRecord  # its key is the report's, and its reason the signer's comment
    sample: str
    verdict: str
    standing: Standing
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
