"""The link's log, searched, exported, and printed as a record for the lab to sign."""

import re
from collections.abc import Sequence
from pathlib import Path

from engine.core.columns import objects
from engine.core.errors import RefusalError
from engine.core.formatting import counted, shortened, written_moment
from engine.core.outputs import Column, write_table
from engine.core.progress import Progress
from engine.domain.logged_messages import LoggedMessage, State
from engine.importing.readers.messages import number_in
from engine.importing.saved_rows import SavedRow
from engine.importing.tally import FATE_NAMES, Fate
from engine.reports.pdf import Printout, Section
from engine.service.lab import Lab
from engine.service.reporting.documents import Batch, printed_sheet
from engine.store import messages

MOST_IN_A_RECORD, USUAL_IN_A_RECORD = 200, 20
LONGEST_SEGMENT_PRINTED = 600
REUSED = "Its sender has given this ID to another message."
_TELLS_OF_HELD_ROWS = re.compile(rf"\d {FATE_NAMES[Fate.HELD][0]}")


def search_log(lab: Lab, text: str = "", most: int | None = None, states: Sequence[State] = ()) -> list[LoggedMessage]:
    with lab.database.reading() as connection:
        return messages.search(connection, text, most, states)


def outcome_of(line: LoggedMessage) -> str:
    return f"{line.outcome} {REUSED}".strip() if line.reuses_id else line.outcome


def outcome_today(line: LoggedMessage, held: Sequence[SavedRow]) -> str:
    """The log keeps what was said at the time, so add that a message's held rows have since been dealt with."""
    if not _TELLS_OF_HELD_ROWS.search(line.outcome):
        return outcome_of(line)
    hers = line.patient_id.split(", ")  # a row that is sent again stays under the first message's number
    if any(number_in(row.sheet) == line.key or row.file_name == line.route or row.patient_id in hers for row in held):
        return outcome_of(line)
    return f"No longer held. When it came: {outcome_of(line)}"


def segments_of(lab: Lab, keys: Sequence[int]) -> dict[int, list[str]]:
    """Give the text of each message that the lab still has."""
    with lab.database.reading() as connection:
        found = messages.contents(connection, keys)
    texts = {key: content.decode(errors="replace").split("\r") for key, content in found.items()}
    return {key: [shortened(each, LONGEST_SEGMENT_PRINTED) for each in lines if each] for key, lines in texts.items()}


def export_log(lab: Lab, path: Path, text: str, progress: Progress) -> int:
    """Write the lines that have every word of `text`, the oldest first. Returns how many."""
    lines = search_log(lab, text)[::-1]
    named = ("direction", "route", "sender", "control_id", "kind", "patient_id", "state")
    columns: dict[str, Column] = {
        "number": objects(str(each.key) for each in lines),
        "at": objects(each.at.isoformat() for each in lines),
        **{name: objects(str(getattr(each, name)) for each in lines) for name in named},
        "outcome": objects(map(outcome_of, lines)),
        "sha256": objects(each.sha256 for each in lines),
    }
    with lab.exporting(f"{counted(len(lines), 'line')} of the link's log to {path}"):
        write_table(path, columns, progress)
    return len(lines)


def verification_record(lab: Lab, keys: Sequence[int] = ()) -> Batch:
    """Set each of these messages, or of the latest, beside what was stored from it."""
    if len(keys) > MOST_IN_A_RECORD:
        raise RefusalError(f"A record has up to {MOST_IN_A_RECORD} messages.", "Choose fewer.")
    with lab.database.reading() as connection:
        lines = (
            messages.with_keys(connection, keys) if keys else messages.search(connection, most=USUAL_IN_A_RECORD)[::-1]
        )
    if absent := sorted(set(keys) - {each.key for each in lines}):
        raise RefusalError(f"The link's log has no message {absent[0]}.")
    if not lines:
        raise RefusalError("The link has had no message.", "Have the laboratory system send some test messages.")
    texts, style = segments_of(lab, [each.key for each in lines]), lab.settings().date_format

    def section(line: LoggedMessage) -> Section:
        rows = [[f"Segment {number}", text] for number, text in enumerate(texts[line.key], 1)]
        rows += [["What became of it", f"{line.state.capitalize()}. {outcome_of(line)}"], ["Right?", "Yes  /  No"]]
        heading = f"Message {line.key}, {line.direction}: {line.kind} {line.control_id}"
        return Section(heading, [], rows, f"{written_moment(line.at, style)}, by way of {line.route}.")

    sections = list(map(section, lines))
    about = (
        "Each message is shown as it came, with what OvScreen stored from it. Check each against its sender's record."
    )
    words = [cell for each in sections for row in each.rows for cell in row]
    sheet = Printout("Check of the link", about, sections, signatures=("Checked by", "Approved by"), users_words=words)
    return printed_sheet(lab, "Check of the link", lambda: sheet)
