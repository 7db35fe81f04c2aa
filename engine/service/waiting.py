"""Reassurance needs everything to be understood: whose bulk signing and letters wait, since when, and why.

Signing and letters ask this module, and decide nothing of it themselves.
"""

import datetime as dt
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import sqlalchemy as sa

from engine.core.formatting import listed, long_date, quoted, to_day, today
from engine.domain.details import CHANGES_UNDONE, OF_A_RESTORE, WHERE_LETTERS_GO, Detail, Statement
from engine.domain.facts import is_of_unknown_site
from engine.domain.logged_messages import State
from engine.domain.records import EventKind
from engine.domain.unsampled import facts_by_woman
from engine.importing.cell_parsers.words import is_blank
from engine.importing.checks.remarks import is_standard_comment, was_called_routine
from engine.importing.incoming import DEATH, WITHDRAWAL
from engine.importing.layout.unsettled_columns import weighty_meaning
from engine.importing.options import SET_ASIDE
from engine.pathway.events import PAUSES, STOPS
from engine.pathway.journey import is_diagnosed
from engine.service.imports.known_columns import MetColumn, unsettled_files
from engine.service.other_ids import flagged_under_other_ids, waiting_merges
from engine.store import audit, messages, register
from engine.store.activity import latest_outcomes
from engine.store.amendments import last_corrected
from engine.store.details import last_stated, unchecked_news
from engine.store.entries_and_results import read_records
from engine.store.events import read_events
from engine.store.import_answers import read_answers
from engine.store.met_columns import kept_rows
from engine.store.other_cells import disputed_samples, notes_on_their_tubes, unread_remarks
from engine.store.permissions import Permission
from engine.store.register import Women
from engine.store.worklist import read_worklist

# What each report says may have happened, and the events by which a person has dealt with it.
_REPORTS = {
    Detail.SAID_DEAD: ("died", (EventKind.DEATH,)),
    Detail.SAID_LEFT: ("left screening", (*STOPS, EventKind.RESUME)),
    Detail.SAID_DIAGNOSED: ("been diagnosed", (EventKind.DEATH, EventKind.RESUME)),
}
_OR_CHECK = "or say that it has been checked"


class Stops(Enum):
    """Which of her letters wait. Bulk signing waits in every case."""

    REASSURANCE = auto()
    ROUTINE_LETTERS = auto()  # and an invitation or a reminder for a routine test
    BLOOD_TESTS = auto()  # and one for any other blood test
    EVERY_LETTER = auto()


@dataclass(frozen=True)
class Wait:
    since: float
    why: str
    stops: Stops
    columns: Sequence[str] = ()  # that must be settled
    is_note: bool = False
    is_listed_if_stopped: bool = False  # as her recall being stopped does not settle it
    is_for_a_held_row: bool = False  # or an unread message, and ends only with that


def _for_columns(connection: sa.Connection, women: Women) -> Iterator[tuple[str, Wait]]:
    files = {file.key: (file, labels) for file, labels in unsettled_files(connection)}
    of_leaving = {
        label for _, labels in files.values() for label in labels if weighty_meaning(label, []) in (DEATH, WITHDRAWAL)
    }
    found: dict[str, Wait] = {}
    for row in kept_rows(connection, files, women):
        (file, labels), her = files[row.source], women.current_id[row.woman]
        if not (labels := [label for label in labels if label in row.cells or file.is_in_every_row(label)]):
            continue
        may_have_left = any(not is_blank(row.cells.get(label, "")) for label in of_leaving.intersection(labels))
        stops = Stops.EVERY_LETTER if may_have_left else Stops.REASSURANCE if row.is_visit else Stops.ROUTINE_LETTERS
        earlier = found.get(her, Wait(file.day, "", stops))
        columns = list(dict.fromkeys([*earlier.columns, *labels]))
        verb = "means" if len(columns) == 1 else "mean"
        why = f"Nobody has said what {listed(list(map(quoted, columns)), 4)} {verb} in her row."
        found[her] = Wait(earlier.since, why, max(stops, earlier.stops, key=lambda each: each.value), columns)
    yield from found.items()


def _for_a_change_undone(
    connection: sa.Connection, patient_id: str, change: int, day: float, undone: Statement
) -> Iterator[tuple[str, Wait]]:
    """No letter may go to an old address or GP. Her risk group sets what is normal for her, and when she is due."""
    her, stops = register.find(connection, [patient_id]), Stops.EVERY_LETTER
    if detail := WHERE_LETTERS_GO.get(undone.detail):
        is_made_again = last_stated(connection, her, detail).get(patient_id, 0) > change
    else:
        entries, stops = read_records(connection, her).entries, Stops.ROUTINE_LETTERS
        is_made_again = undone.value in entries.risk_group[(entries.source > change) & ~entries.held]
    if not is_made_again:
        what = f"her {CHANGES_UNDONE[undone.detail]} to {quoted(undone.value) if undone.value else 'none'}"
        yield patient_id, Wait(day, f"A restore undid the change of {what}. Change it again, {_OR_CHECK}.", stops)


def _for_samples_undone(
    connection: sa.Connection, undone: Sequence[tuple[str, float, Statement]]
) -> Iterator[tuple[str, Wait]]:
    """She has given the sample, so no letter may ask for it, or reassure her without it."""
    if not undone:
        return
    entries = read_records(connection, register.find(connection, {her for her, _, _ in undone})).entries
    for her, day, statement in undone:
        taken = to_day(dt.date.fromisoformat(statement.value))
        if not (entries.day[entries.is_visit & (entries.patient_id == her)] >= taken).any():
            why = f"A restore took away her sample of {long_date(taken)}. Import or enter it again, {_OR_CHECK}."
            yield her, Wait(day, why, Stops.BLOOD_TESTS)


def _diagnosed(connection: sa.Connection, patient_ids: set[str]) -> set[str]:
    if not patient_ids:
        return set()
    records = read_records(connection, register.find(connection, patient_ids))
    ids, facts = facts_by_woman(records.entries)
    return {her for her in ids[is_diagnosed(facts)] if not is_of_unknown_site(records, her)}


def _for_reports(connection: sa.Connection, women: Women) -> Iterator[tuple[str, Wait]]:
    if not (reports := unchecked_news(connection, women)):
        return
    events, outcomes = read_events(connection, women), latest_outcomes(connection, women)
    restored = register.find(connection, {her for her, _, _, each in reports if each.detail in OF_A_RESTORE})
    corrected = last_corrected(connection, restored) if restored.keys else {}
    restores = audit.made_with(connection, {change for _, change, _, _ in reports}, Permission.RESTORE)
    diagnosed = _diagnosed(connection, {her for her, _, _, each in reports if each.detail == Detail.SAID_DIAGNOSED})
    yield from _for_samples_undone(
        connection, [(her, day, each) for her, _, day, each in reports if each.detail == Detail.SAMPLE_UNDONE]
    )
    for her, change, day, statement in reports:
        since = {event.kind for event in events.get(her, ()) if event.key > change}
        if statement.detail == Detail.CORRECTION_UNDONE:
            if corrected.get(her, 0) < change:
                yield her, Wait(day, f"{statement.value}. Correct it again, {_OR_CHECK}.", Stops.REASSURANCE)
        elif statement.detail == Detail.FROM_DAMAGE:
            why = f"{statement.value}. Confirm that, and say that it has been checked."
            yield her, Wait(day, why, Stops.EVERY_LETTER, is_listed_if_stopped=True)
        elif statement.detail in CHANGES_UNDONE:
            yield from _for_a_change_undone(connection, her, change, day, statement)
        elif statement.detail == Detail.STOPPED_AGAIN:
            row = read_worklist(connection, [her])
            if since.isdisjoint((*STOPS, *PAUSES)) and (row.is_stopped | (row.paused_until > today())).any():
                why = f"{statement.value}. Resume it or take the stop back, {_OR_CHECK}."
                yield her, Wait(day, why, Stops.REASSURANCE, is_listed_if_stopped=True)
        elif statement.detail in _REPORTS and (
            statement.detail != Detail.SAID_DIAGNOSED or outcomes.get(her, 0) <= change
        ):
            what, answers = _REPORTS[statement.detail]
            if since.isdisjoint(answers):
                why = f"She may have {what}: {statement.value}. Record that, or that it is a mistake."
                # Her outcome is wanted even if she has left, or was lost with a flag.
                is_news = change in restores or (statement.detail == Detail.SAID_DIAGNOSED and her not in diagnosed)
                yield her, Wait(day, why, Stops.EVERY_LETTER, is_listed_if_stopped=is_news)


def _for_disputed_samples(connection: sa.Connection, women: Women) -> Iterator[tuple[str, Wait]]:
    for her, day, sample_id in disputed_samples(connection, women):
        why = f"A held row gives her sample {quoted(sample_id)} to another woman. Move the sample, or dismiss that row."
        yield her, Wait(day, why, Stops.REASSURANCE, is_for_a_held_row=True)


def _for_unread_messages(connection: sa.Connection, women: Women) -> Iterator[tuple[str, Wait]]:
    for line in messages.in_states(connection, [State.FAILED]):
        why = f"The link could not read message {line.key}, which concerns her. Look at it, and set it aside."
        for her in {
            women.current_id[women.key_of[each]] for each in line.patient_id.split(", ") if each in women.key_of
        }:
            yield her, Wait(to_day(line.at), why, Stops.REASSURANCE, is_for_a_held_row=True)


def _for_other_ids(connection: sa.Connection, women: Women) -> Iterator[tuple[str, Wait]]:
    merges = waiting_merges(connection)
    for her, other, day in flagged_under_other_ids(connection, [ids for _, ids in merges]):
        if her in women.key_of and (her := women.current_id[women.key_of[her]]) != other:
            why = f"She may also be {quoted(other)}, who is flagged. Settle that ID's held row, or its merge."
            yield her, Wait(day or today(), why, Stops.REASSURANCE, is_for_a_held_row=True)
    since = {line.key: to_day(line.at) for line in messages.with_keys(connection, {key for key, _ in merges})}
    for key, ids in merges:  # results that are calm apart may not be so together
        why = f"The link's message {key} merges her ID with another. Make the merge, or set it aside."
        for her in {women.current_id[women.key_of[each]] for each in ids if each in women.key_of}:
            yield her, Wait(since[key], why, Stops.REASSURANCE, is_for_a_held_row=True)


def _for_other_tests(connection: sa.Connection, women: Women) -> Iterator[tuple[str, Wait]]:
    notes = [each for each in notes_on_their_tubes(connection, women) if each.is_unread]
    answers = read_answers(connection) if notes else {}
    for her, day, words, _ in notes:
        if not is_standard_comment(words, answers):
            yield her, Wait(day, f"Comment on another test of her sample: {words}", Stops.REASSURANCE, is_note=True)


def _for_a_listed_note(day: float, remark: str) -> Wait:
    """She may have no report, so no signer would ever see it."""
    return Wait(day, f"Nobody has read “{remark}” in a list. Say that it has been checked.", Stops.ROUTINE_LETTERS)


def read_waits(connection: sa.Connection, women: Women) -> dict[str, list[Wait]]:
    """List, by ID, all that is not yet understood about these women."""
    remarks = unread_remarks(connection, women)
    answers = read_answers(connection) if remarks else {}
    notes = (
        (her, Wait(day, remark, Stops.REASSURANCE, is_note=True) if is_of_a_sample else _for_a_listed_note(day, remark))
        for her, day, remark, is_of_a_sample in remarks
        if not was_called_routine(remark, answers)
    )
    found = defaultdict(list)
    finders = (
        _for_reports,
        _for_columns,
        _for_disputed_samples,
        _for_unread_messages,
        _for_other_ids,
        _for_other_tests,
    )
    others = (wait for find in finders for wait in find(connection, women))
    for her, wait in (*others, *notes):
        found[her].append(wait)
    return dict(found)


def holding_a_letter(
    waits: Iterable[Wait], reassures: bool, is_routine: bool, asks_for_blood: bool = False
) -> list[Wait]:
    """Choose those of her waits that hold back a letter. One that calls her in for a result waits for few."""
    otherwise = Stops.BLOOD_TESTS if asks_for_blood else Stops.EVERY_LETTER
    least = Stops.REASSURANCE if reassures else Stops.ROUTINE_LETTERS if is_routine else otherwise
    return [wait for wait in waits if wait.stops.value >= least.value]


def settling_command(columns: Iterable[MetColumn], place: str) -> str:
    """Write the command that gives each of these columns its suggested meaning."""
    pairs = (shlex.quote(f"{column.label}={column.suggestion or SET_ASIDE}") for column in columns)
    return " ".join(["ovscreen columns --lab", shlex.quote(place), *(f"--set {pair}" for pair in pairs)])
