"""Whether her last result letter has turned out to be wrong, and why."""

from collections.abc import Sequence

import sqlalchemy as sa

from engine.reports.amended import MOVED, VOIDED
from engine.reports.issued import IssuedReport, ReportedResult
from engine.reports.letters import Correction, Mistake
from engine.store import amendments
from engine.store.letters import SentLetter
from engine.store.register import Women

_OF_FIELDS = {"day": Mistake.DATE, **dict.fromkeys(("birth_day", "merge", "event"), Mistake.RECORD)}
_NO_FAULTS = ("call", "outcome")


def _fault(field: str, now: str) -> Mistake:
    """Any other field is a marker."""
    return _OF_FIELDS.get(field) or {MOVED: Mistake.NOT_HERS, VOIDED: Mistake.VOIDED}.get(now, Mistake.RESULT)


def _figure(result: ReportedResult | None) -> tuple[str, str, float | None] | None:
    return (result.marker, result.qualifier, result.value) if result else None


def correction_to(
    connection: sa.Connection, her: Women, letter: SentLetter, issued: Sequence[IssuedReport]
) -> Correction | None:
    """A letter is wrong once the report that it told of is. One that later events have overtaken was right."""
    told_of = [report for report in issued if report.woman == letter.woman and report.key < letter.sent_by][-1:]
    if not any(change.key > letter.sent_by for report in told_of for change in report.changes):
        return None
    changes = amendments.changed_since(connection, her, letter.sent_by)
    faults = {_fault(field, now) for field, now in changes if field not in _NO_FAULTS} or {Mistake.LATER_NEWS}
    if Mistake.NOT_HERS in faults:  # a swap also gives her the right results, which nobody had recorded wrongly
        faults.discard(Mistake.RESULT)
    told, now = told_of[0].data.lead_result, issued[-1].data.lead_result
    has_new_figure = told is not None and _figure(told) != _figure(now)
    return Correction(
        letter.day, letter.wording, told, has_new_figure, tuple(each for each in Mistake if each in faults)
    )
