"""Try or make an amendment, and say whose category, which calls and which issued reports it changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, counted, listed, long_date, one_in, quoted
from engine.core.progress import Progress
from engine.domain.audit_records import Position
from engine.domain.unsampled import facts_by_woman
from engine.domain.visits import Visits
from engine.pathway.calls import Call, CallState, Need
from engine.pathway.worklist import Worklist
from engine.reports.call_wording import called_for
from engine.reports.issued import IssuedReport
from engine.service.after_a_change import follow_through
from engine.service.lab import Lab
from engine.service.reporting.patients import find_woman
from engine.store import amendments, audit, entries_and_results, register, reports
from engine.store.calls import read_calls, write_calls
from engine.store.changes import Change
from engine.store.permissions import Permission
from engine.store.positions import Since, latest_position, since
from engine.store.register import Women
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

MOST_LINES_SHOWN = 4
_AWAITED = {Need.STOPPED: "recall stopped"} | {
    need: f"{need.word.lower()} awaited" for need in Need if need >= Need.SCAN
}
_BEAR_ON_AN_IMPACT = (*audit.CHANGES_RECORDS, audit.Kind.REPORT)


def id_of(woman: Visits) -> str:
    return str(woman.records.entries.patient_id[0])


def is_dated(woman: Visits) -> bool:
    """Say whether her visits have dates, as against ages alone. With no visit yet, they will have."""
    return not len(woman) or bool(known(woman.rows.day).any())


def birth_of(woman: Visits) -> float:
    """Give the day of her birth, as it was stated or as her ages imply. NaN if nothing says."""
    stated = float(facts_by_woman(woman.records.entries)[1].birth_day[0])
    implied = float(np.fmax.reduce(woman.rows.day - woman.rows.age * DAYS_A_YEAR, initial=np.nan))
    return implied if np.isnan(stated) else stated


@dataclass(frozen=True)
class Impact:
    summary: str
    moves: list[str]  # each woman's standing before and after
    without_cause: list[str]  # the women with an open call whose cause it takes away
    closes_calls: bool  # those are closed with it
    reports: list[IssuedReport]  # that it makes wrong
    women: frozenset[int]  # the keys of those whom it changes
    position: Position  # of the lab that it was tried on

    @property
    def lines(self) -> list[str]:
        lines = [f"{self.summary}.", *self.moves[:MOST_LINES_SHOWN]]
        if (more := len(self.moves) - MOST_LINES_SHOWN) > 0:
            lines.append(f"… and {more:,} more women.")
        if self.without_cause:
            then = "and closes that request" if self.closes_calls else "which stays open until someone closes it"
            lines.append(
                f"It takes away the cause of a request for {listed(self.without_cause, MOST_LINES_SHOWN)}, {then}."
            )
        named = [
            f"{report.number} ({report.signature.patient_id}, {report.sample}: {report.verdict})"
            for report in self.reports
        ]
        if not named:
            return [*lines, "It changes no issued report."]
        changed = (
            f"It changes {counted(len(named), 'issued report')}, to be amended: {listed(named, MOST_LINES_SHOWN)}."
        )
        return [*lines, changed]


@dataclass
class Editor:
    """What an amendment works through: it reads and checks, calls `begin` once, and then writes."""

    change: Change
    lab: Lab
    summary: str = ""
    women_before: Women = field(init=False)
    listed_before: Worklist = field(init=False)
    calls_before: dict[str, list[Call]] = field(init=False)
    check: Callable[[], None] = lambda: None  # may refuse, once everyone has been rescored

    @property
    def connection(self) -> sa.Connection:
        return self.change.connection

    def woman(self, patient_id: str) -> Visits:
        records = entries_and_results.read_records(self.connection, find_woman(self.connection, patient_id))
        return self.lab.scorer(self.connection).visits(records)

    def key_of(self, patient_id: str) -> int:
        return register.find(self.connection, [patient_id]).key_of[patient_id]

    def women(self) -> Women:
        """Find the women that it changes, as they are now merged."""
        return register.with_keys(self.connection, self.women_before.keys, self.women_before.with_unidentified_rows)

    def sample(self, woman: Visits, time: float) -> int:
        found = np.flatnonzero((woman.rows.time == time) & woman.rows.accepted)
        if not len(found):
            raise RefusalError(
                f"{quoted(id_of(woman))} has no such sample.",
                "A row that is held back is corrected on the Import page.",
            )
        return int(found[0])

    def when(self, woman: Visits, visit: int) -> str:
        day = woman.rows.day[visit]
        return long_date(day) if day == day else f"age {woman.rows.time[visit]:g}"

    def begin(self, summary: str, patient_ids: list[str], kind: audit.Kind = audit.Kind.AMENDMENT) -> int:
        """Make the audit record, and return its key."""
        women = register.find(self.connection, patient_ids)
        self.summary, self.women_before = summary, women
        self.listed_before = read_worklist(self.connection, women.key_of)
        self.calls_before = read_calls(self.connection, women)
        return self.change.record(
            kind, summary, women.keys, "" if kind == audit.Kind.CONVERSION else ", ".join(patient_ids)
        )

    def note(self, patient_id: str, field: str, was: object, now: object, told: str) -> None:
        amendments.add_amendment(self.change, self.key_of(patient_id), field, was, now, told)

    def close(self, calls: Sequence[Call]) -> None:
        """Close calls whose cause has gone, for the amendment's reason."""
        self.change.actor.require(Permission.ANSWER_CALLS)
        closed = [replace(call, state=CallState.CLOSED, answered_by=self.change.key) for call in calls]
        write_calls(self.change, self.women(), closed)
        for call in calls:
            told = f"The request for {called_for(call)} was closed, as its cause had gone."
            self.note(call.filed_under, "call", call.key, "", told)

    def follow_through(self, progress: Progress) -> None:
        follow_through(self.change, self.lab, self.women(), progress)
        self.check()


Amendment = Callable[[Editor], None]


class _Verdict(NamedTuple):
    standing: str
    risk: str
    awaited: str

    def __str__(self) -> str:
        return ", ".join(filter(None, self))


def _verdicts(women: Worklist) -> dict[str, _Verdict]:
    return {
        her: _Verdict(Standing(standing).word, one_in(risk), _AWAITED.get(need, ""))
        for her, standing, risk, need in zip(
            women.patient_id, women.standing, women.risk.tolist(), women.need.tolist(), strict=True
        )
    }


def _moves(before: Worklist, after: Worklist, women: Women) -> list[str]:
    """A line for each ID from before or after. Of many women, only those whose category or need changes."""
    was, now = _verdicts(before), _verdicts(after)
    names = {her: name for each in (before, after) for her, name in zip(each.patient_id, each.name, strict=True)}
    lines = []
    for her in {**now, **was}:
        old, new = was.get(her), now.get(women.current_id[women.key_of[her]])
        if len(names) <= 2 or not old or not new or (old.standing, old.awaited) != (new.standing, new.awaited):
            lines.append(f"{f'{her} {names[her]}'.strip()}: {old or 'merged'} → {new or 'no results'}")
    return lines


def _carry_out(change: Change, lab: Lab, amendment: Amendment, close_calls: bool, progress: Progress) -> Impact:
    connection, editor = change.connection, Editor(change, lab)
    position = latest_position(connection)
    amendment(editor)
    editor.follow_through(progress)
    women = editor.women()
    already = {call.key for hers in editor.calls_before.values() for call in hers if call.state == CallState.CAUSE_GONE}
    without_cause = {
        her: lost
        for her, hers in read_calls(connection, women).items()
        if (lost := [call for call in hers if call.state == CallState.CAUSE_GONE and call.key not in already])
    }
    if close_calls and without_cause:
        editor.close([call for lost in without_cause.values() for call in lost])
        editor.follow_through(progress)
    moves = _moves(editor.listed_before, read_worklist(connection, women.key_of), women)
    wrong = [r for r in reports.reports_of(connection, women) if change.key in [each.key for each in r.changes]]
    return Impact(editor.summary, moves, sorted(without_cause), close_calls, wrong, frozenset(women.keys), position)


def try_amendment(lab: Lab, amendment: Amendment, progress: Progress, close_calls: bool = False) -> Impact:
    """Carry an amendment out, and keep nothing."""
    with lab.database.changing(Permission.AMEND, keep=False) as change:
        return _carry_out(change, lab, amendment, close_calls, progress)


def _refuse_if_changed(changed: Since | None, impact: Impact | None) -> None:
    if changed and impact and (changed.is_replaced or changed.women & impact.women):
        raise RefusalError(
            "The lab has changed since this amendment was checked.", "Nothing was stored. Check it again."
        )


def amend(
    lab: Lab,
    amendment: Amendment,
    reason: str,
    progress: Progress,
    tried: Impact | None = None,
    close_calls: bool = False,
) -> Impact:
    """Make an amendment. With `close_calls`, any call whose cause it takes away is closed for the same reason."""
    if not (reason := " ".join(reason.split())):
        raise RefusalError("An amendment needs a reason.", "It goes in the audit trail and on any amended report.")
    with lab.database.changing(Permission.AMEND, reason) as change:
        changed = since(change.connection, tried.position, _BEAR_ON_AN_IMPACT) if tried else None
        _refuse_if_changed(changed, tried)
        impact = _carry_out(change, lab, amendment, close_calls, progress)
        _refuse_if_changed(changed, impact)  # a conversion may by now reach more women than it did
        progress("Storing", 1.0)
    return impact
