"""Try or make an amendment, and say whose category and which issued reports it changes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from engine.errors import RefusalError
from engine.formatting import counted, listed, long_date, one_in, quoted
from engine.progress import Progress
from engine.records import Records
from engine.store import audit, ledger, reports
from engine.store.worklist import Worklist, read_worklist
from engine.triage.pathway import Need
from engine.triage.standing import Standing
from engine.visits import Visits
from engine.workflows.lab import Lab
from engine.workflows.patients import IssuedReport, unknown_id
from engine.workflows.rescoring import only, rescore

MOST_LINES_SHOWN = 4


@dataclass(frozen=True)
class Impact:
    summary: str
    moves: list[str]  # each woman's standing before and after
    reports: list[IssuedReport]  # that it makes wrong
    revision: str  # of the lab that it was tried on

    @property
    def lines(self) -> list[str]:
        more = len(self.moves) - MOST_LINES_SHOWN
        named = [
            f"{report.number} ({report.signature.patient_id}, {report.sample}: {report.verdict})"
            for report in self.reports
        ]
        changed = (
            f"It changes {counted(len(named), 'issued report')}, to be amended: {listed(named, MOST_LINES_SHOWN)}."
        )
        return [
            f"{self.summary}.",
            *self.moves[:MOST_LINES_SHOWN],
            *[f"… and {more:,} more women."] * (more > 0),
            changed if named else "It changes no issued report.",
        ]


@dataclass
class Editor:
    """What an amendment works through: it reads and checks, calls `begin` once, and then writes."""

    connection: sa.Connection
    lab: Lab
    reason: str
    summary: str = ""
    change: int = 0
    patient_ids: list[str] = field(default_factory=list)
    before: Records = field(default_factory=Records.empty)
    check: Callable[[], None] = lambda: None  # may refuse, once everyone has been rescored

    def woman(self, patient_id: str) -> Visits:
        if not len(read_worklist(self.connection, [patient_id])):
            raise unknown_id(self.connection, patient_id)
        return self.lab.scorer(self.connection).visits(
            only(ledger.read_records(self.connection, [patient_id]), [patient_id])
        )

    def sample(self, woman: Visits, time: float) -> int:
        found = np.flatnonzero((woman.rows.time == time) & woman.rows.accepted)
        if not len(found):
            raise RefusalError(
                f"{quoted(woman.rows.patient_id[0])} has no such sample.",
                "A row that is held back is corrected on the Import page.",
            )
        return int(found[0])

    def when(self, woman: Visits, visit: int) -> str:
        day = woman.rows.day[visit]
        return long_date(day) if day == day else f"age {woman.rows.time[visit]:g}"

    def begin(self, summary: str, patient_ids: list[str], kind: audit.Kind = audit.Kind.AMENDMENT) -> int:
        whose = "" if kind == audit.Kind.CONVERSION else ", ".join(patient_ids)
        self.summary, self.patient_ids = summary, patient_ids
        self.before = ledger.read_records(self.connection, patient_ids)
        self.change = audit.record(self.connection, kind, summary, self.reason, whose)
        return self.change

    def follow_through(self, progress: Progress) -> None:
        after = ledger.read_records(self.connection, self.patient_ids)
        rescore(self.connection, self.lab, self.change, self.before, after, self.patient_ids, progress)
        self.check()


Amendment = Callable[[Editor], None]


def _verdicts(women: Worklist) -> dict[str, tuple[str, str, str]]:
    return {
        her: (Standing(standing).word, one_in(risk), f"{Need(need).word.lower()} awaited" * (need >= Need.SCAN))
        for her, standing, risk, need in zip(
            women.patient_id, women.standing, women.risk.tolist(), women.need.tolist(), strict=True
        )
    }


def _carry_out(connection: sa.Connection, lab: Lab, amendment: Amendment, reason: str, progress: Progress) -> Impact:
    revision, editor = audit.revision(connection), Editor(connection, lab, reason)
    amendment(editor)
    women = editor.patient_ids
    was = _verdicts(read_worklist(connection, women))
    editor.follow_through(progress)
    after = read_worklist(connection, women)
    now, names = _verdicts(after), dict(zip(after.patient_id, after.name, strict=True))
    moves = [
        f"{' '.join(filter(None, [her, names[her]]))}: {', '.join(filter(None, was[her]))} → "
        f"{', '.join(filter(None, now[her]))}"
        for her in now
        if len(now) <= 2 or was[her][::2] != now[her][::2]
    ]
    changed = [r for r in reports.reports_of(connection, women) if editor.change in [c.key for c in r.changes]]
    return Impact(editor.summary, moves, changed, revision)


def try_amendment(lab: Lab, amendment: Amendment, progress: Progress) -> Impact:
    """Carry it out, and keep nothing."""
    with lab.database.writing() as connection:
        impact = _carry_out(connection, lab, amendment, "", progress)
        connection.rollback()
    return impact


def amend(lab: Lab, amendment: Amendment, reason: str, progress: Progress, tried: Impact | None = None) -> Impact:
    if not (reason := " ".join(reason.split())):
        raise RefusalError("An amendment needs a reason.", "It goes in the audit trail and on any amended report.")
    with lab.database.writing() as connection:
        if tried and tried.revision != audit.revision(connection):
            raise RefusalError(
                "The lab has changed since this amendment was checked.", "Nothing was stored. Check it again."
            )
        impact = _carry_out(connection, lab, amendment, reason, progress)
        progress("Storing", 1.0)
    return impact
