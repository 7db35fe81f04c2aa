"""Which reports are to leave, and what became of each.

The queue is the lab's issued reports themselves, from the moment that sending was turned on. So a report is queued by
the very transaction that signs it, whichever computer that is on.
"""

import datetime as dt
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.outputs import write_bytes
from engine.domain.link_settings import LinkSettings
from engine.domain.logged_messages import UNSENT, LoggedMessage, State
from engine.pathway.calls import Need
from engine.reports.issued import IssuedReport, ReportData
from engine.reports.report_message import KIND, report_message
from engine.service.lab import Lab
from engine.service.waiting import holding_a_letter, read_waits
from engine.store import audit, messages, register, reports
from engine.store.messages import LogWriter
from engine.store.other_cells import has_a_row_held_since
from engine.store.register import Women
from engine.store.settings import read_settings
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

MLLP, OUTBOX = "MLLP", "outbox"
MOST_MADE_TOGETHER = 100
RETRY_REFUSED = dt.timedelta(minutes=5)


class Outgoing(NamedTuple):
    line: LoggedMessage
    content: bytes  # none while it must wait
    why_not: str = ""


def _take_up_new_reports(lab: Lab, link: LinkSettings) -> None:
    with lab.database.reading() as connection:
        if not messages.reports_to_log(connection, link.sends_after):
            return
    with closing(LogWriter(lab.database)) as writer, writer.writing() as connection:
        for report in messages.reports_to_log(connection, link.sends_after):
            for route in (route for route, place in ((MLLP, link.send), (OUTBOX, link.outbox)) if place):
                messages.add_outgoing(connection, report, route, KIND)


def _reassures(connection: sa.Connection, report: IssuedReport, her: Women) -> bool:
    """Say whether it is her latest, and calm. Doubt of such a report never holds back a later one."""
    is_calm = report.data.category in (Standing.NORMAL, Standing.INTERMEDIATE)
    return is_calm and reports.reports_of(connection, her)[-1].key == report.key


def _why_it_waits(connection: sa.Connection, report: IssuedReport, link: LinkSettings) -> str:
    if report.needs_amending:
        return "It has become wrong since it was signed, so it waits for its amended report."
    her = register.with_keys(connection, [report.woman])
    reassures, waits = _reassures(connection, report, her), read_waits(connection, her).values()
    if said := [wait for hers in waits for wait in holding_a_letter(hers, reassures, False)]:
        return f"It waits, as her letters do. {said[0].why}"
    if reassures and has_a_row_held_since(connection, her, report.key):
        return "A row of hers has been held since it was signed, so it waits until that is settled."
    is_severe = report.data.category == Standing.SEVERE
    is_kept_back = link.holds_severe and (is_severe or report.data.need == Need.ASSESSMENT)
    if is_kept_back and read_worklist(connection, her.key_of).is_urgent.any():
        return f"It {'is Severe' if is_severe else 'calls for an assessment'}, and waits until someone has been told."
    return ""


def _is_of_the_same_sample(one: ReportData, other: ReportData) -> bool:
    numbers = [set(each.sample.numbers) for each in (one, other)]
    is_another = all(numbers) and numbers[0].isdisjoint(numbers[1])
    return not is_another and len({(each.patient_id, each.sample.date, each.sample.age) for each in (one, other)}) == 1


def _superseded(connection: sa.Connection, report: IssuedReport) -> list[str]:
    """List the reports whose place it takes at the receiver, the latest first. One sample has only one report there."""
    hers, chain = reports.reports_of(connection, register.with_keys(connection, [report.woman])), list[str]()
    while True:
        same = [each for each in hers if each.key < report.key and _is_of_the_same_sample(each.data, report.data)]
        if not (before := report.data.replaces or [each.number for each in same]):
            return chain
        report = reports.find_report(connection, before[-1])
        chain.append(report.number)


def _made(connection: sa.Connection, lab: Lab, report: IssuedReport, link: LinkSettings) -> bytes:
    pdf = reports.read_pdf(connection, report) if link.attaches_pdf else b""
    disease = lab.scorer(connection).disease
    return report_message(report, _superseded(connection, report), pdf, link, read_settings(connection).name, disease)


def _in_turn(connection: sa.Connection, lab: Lab, link: LinkSettings, route: str) -> Iterator[Outgoing]:
    """A woman's reports leave in the order in which they were signed, so one that waits holds back her later ones."""
    has_both, waiting = bool(link.send and link.outbox), set[int]()
    for line in (each for each in messages.in_states(connection, UNSENT) if each.route == route or not has_both):
        try:
            report = reports.find_report(connection, line.control_id)
            why = "It waits behind an earlier report of hers." if report.woman in waiting else ""
            why = why or _why_it_waits(connection, report, link)
            is_resting = line.state == State.REFUSED and audit.now() < line.changed_at + RETRY_REFUSED
            if why or is_resting:
                waiting.add(report.woman)
                yield Outgoing(line, b"", line.outcome if is_resting else why)
            else:
                yield Outgoing(line, _made(connection, lab, report, link))
        except RefusalError as damage:
            yield Outgoing(line, b"", str(damage))


def reports_to_send(lab: Lab, link: LinkSettings, route: str) -> list[Outgoing]:
    """Make the next messages for one route, and note why any other waits."""
    _take_up_new_reports(lab, link)
    ready, waiting = list[Outgoing](), list[Outgoing]()
    with lab.database.reading() as connection:
        for each in _in_turn(connection, lab, link, route):
            if each.content and any(other.line.patient_id == each.line.patient_id for other in ready):
                break  # it must not overtake that one, which may yet be refused
            (ready if each.content else waiting).append(each)
            if len(ready) == MOST_MADE_TOGETHER:
                break
    for each in waiting:
        note(lab, each.line, each.line.state, each.why_not)
    return ready


def note(lab: Lab, line: LoggedMessage, state: State, outcome: str) -> None:
    """Log what has become of a report. A refusal is logged each time, since that times the next attempt."""
    if (state, outcome) != (line.state, line.outcome):
        record_attempt(lab, line, state, outcome)


def record_attempt(lab: Lab, line: LoggedMessage, state: State, outcome: str) -> None:
    with closing(LogWriter(lab.database)) as writer, writer.writing() as connection:
        messages.mark(connection, line.key, state, outcome)


def put_in_outbox(outgoing: Outgoing, link: LinkSettings) -> str:
    """Write it so that it appears whole, and say where."""
    folder = Path(link.outbox)
    if not folder.is_dir():  # to make it again could hide that a network drive has gone
        raise RefusalError(f"The outbox, {folder}, is not there.")
    # A receiver that reads by name must not take an amendment before the report that it replaces.
    write_bytes(path := folder / f"{outgoing.line.key:010}-{outgoing.line.control_id}.hl7", outgoing.content)
    return f"Written to {path}."
