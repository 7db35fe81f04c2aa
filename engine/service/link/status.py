"""How the link stands: its last messages, what waits, and what is wrong."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from engine.core.formatting import counted, listed, quoted, written_moment
from engine.domain.link_settings import LinkSettings
from engine.domain.logged_messages import UNSENT, WAITING, LoggedMessage, State
from engine.importing.layout.message_rows import unread_label
from engine.service.imports.known_columns import unsettled_files
from engine.service.lab import Lab
from engine.store import audit, messages
from engine.store.settings import read_settings

LATE = dt.timedelta(minutes=2)  # for a message to be read, or a report to be sent


@dataclass(frozen=True)
class LinkStatus:
    settings: LinkSettings
    latest_in: LoggedMessage | None
    latest_out: LoggedMessage | None
    waiting: list[LoggedMessage]  # for a person, and the reports that have not left
    alerts: list[str]  # which name nobody


def _alerts(connection: sa.Connection, link: LinkSettings, waiting: list[LoggedMessage]) -> Iterator[str]:
    now, style = audit.now(), read_settings(connection).date_format
    if link.receives:
        latest, set_up = messages.latest_in(connection), messages.set_up_at(connection)
        if now - (since := latest.at if latest else set_up) > dt.timedelta(hours=link.silence_hours):
            yield f"No message has come since {written_moment(since, style)}."
    if any(each.at < now - LATE for each in messages.in_states(connection, [State.UNREAD], most=1)):
        yield "Messages have come that have not been read. Check that the link is running."
    unsent = sum(each.state in UNSENT and bool(each.outcome or each.at < now - LATE) for each in waiting)
    signed = messages.reports_to_log(connection, link.sends_after) if link.sends else []
    if signed and audit.read_record(connection, signed[0].id).at < now - LATE:
        unsent += len(signed)
    if unsent and link.sends:
        yield f"{counted(unsent, 'report has', 'reports have')} not been sent."
    if count := sum(each.state in WAITING for each in waiting):
        yield f"{counted(count, 'message waits', 'messages wait')} for a person."


def unsettled_fields(lab: Lab) -> str:
    """Say which fields of the messages keep women waiting. It reads every import, so it is not among the alerts."""
    with lab.database.reading() as connection:
        labels = {label for _, own in unsettled_files(connection) for label in own}
    if not (fields := sorted(label for label in labels if label.startswith(unread_label("")))):
        return ""
    return (
        f"Nobody has given a meaning to {listed(list(map(quoted, fields)), 8)}. Signing in bulk and reassuring letters "
        "wait for the women whose messages have them."
    )


def link_status(lab: Lab) -> LinkStatus:
    with lab.database.reading() as connection:
        link, waiting = read_settings(connection).link, messages.in_states(connection, (*WAITING, *UNSENT))
        alerts = list(_alerts(connection, link, waiting))
        return LinkStatus(link, messages.latest_in(connection), messages.latest_out(connection), waiting, alerts)
