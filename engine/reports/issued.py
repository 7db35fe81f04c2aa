"""A report that has been signed: what it says, as numbers and codes, and what has become of it."""

import datetime as dt
import math
from dataclasses import dataclass

from engine.core.datafiles import Data
from engine.core.formatting import one_in
from engine.domain.audit_records import AuditRecord
from engine.pathway.calls import Need
from engine.triage.standing import Standing


class ReportedResult(Data):
    marker: str
    text: str  # as printed: the number, or the words in its place
    value: float | None = None
    qualifier: str = ""  # "<" or ">" when the value is a limit
    unit: str = ""
    flag: str = ""
    is_held: bool = False  # its row is in doubt, so the value may not be her result


class ReportedSample(Data):
    date: dt.date | None = None
    age: float | None = None
    minute_taken: int | None = None  # from midnight
    received: float | None = None  # a day, with its fraction if the time is known
    numbers: tuple[str, ...] = ()  # several rows can describe one sample, so this and the next four are lists
    specimens: tuple[str, ...] = ()
    requesters: tuple[str, ...] = ()
    locations: tuple[str, ...] = ()
    comments: tuple[str, ...] = ()
    results: tuple[ReportedResult, ...] = ()


class ReportedModel(Data):
    name: str
    sha256: str
    is_simulated: bool
    protocol: str
    software: str  # the version of OvScreen that gave the risk


class ReportData(Data):
    """What a report says of a woman and her latest sample. A field is blank where it says nothing.

    It is sealed as JSON, so a field is never renamed or removed, and a new one needs a blank default.
    """

    patient_id: str
    name: str = ""
    national_id: str = ""
    birth_date: dt.date | None = None
    risk_group: str = ""
    sample: ReportedSample = ReportedSample()
    lead_marker: str = ""  # whose result the worklist and her letters give
    category: Standing
    risk: float | None = None  # of diagnosis within 12 months
    prior: float | None = None  # the same, from her age and risk group alone
    need: Need | None = None  # none only in a report from release 0.2.0 or earlier
    action: str = ""  # the need in the protocol's words, as printed
    due: dt.date | None = None
    model: ReportedModel | None = None
    replaces: tuple[str, ...] = ()  # the number of each report that it amends

    @property
    def lead_result(self) -> ReportedResult | None:
        """The result of her lead marker, if it is a number."""
        results = self.sample.results
        return next((each for each in results if each.marker == self.lead_marker and each.value is not None), None)

    @property
    def verdict(self) -> str:
        """Her category and risk in words, for people to read."""
        return self.category.word if self.risk is None else f"{self.category.word}, {one_in(self.risk)}"


@dataclass(frozen=True)
class IssuedReport:
    number: str
    woman: int
    signature: AuditRecord  # its key is the report's, and its reason the signer's comment
    data: ReportData
    sample: str  # its date or her age, as printed
    time: float | None  # of its latest accepted visit
    file_name: str
    sha256: str
    replaced_by: int | None
    changes: list[AuditRecord]  # that have made it wrong

    @property
    def key(self) -> int:
        return self.signature.key

    @property
    def verdict(self) -> str:
        return self.data.verdict

    @property
    def needs_amending(self) -> bool:
        return bool(self.changes) and self.replaced_by is None


def number_or_none(value: float) -> float | None:
    """Convert a number from a column, where unknown is NaN, for `ReportData`."""
    return float(value) if math.isfinite(value) else None
