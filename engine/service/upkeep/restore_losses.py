"""Work out what a restore would take away, and say it. Nothing here changes a lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import sqlalchemy as sa

from engine.core.columns import group_by, group_minimum, is_among, known
from engine.core.formatting import counted, listed, long_date, today, written_moment
from engine.domain.audit_records import AuditRecord
from engine.domain.details import CHANGES_UNDONE, WHERE_LETTERS_GO, Detail, standing_details
from engine.domain.facts import CASE
from engine.domain.records import Entries, Event, EventKind
from engine.domain.unsampled import facts_by_woman
from engine.pathway.calls import Finding, Need
from engine.pathway.events import EVENT_WORDS, PAUSES, STOPS
from engine.service.upkeep.restoring_clinic import lasting_records
from engine.store import audit, backups, register, schema, seals
from engine.store.activity import women_ever_called_cases, women_with_results_since
from engine.store.amendments import last_corrected
from engine.store.calls import read_calls, women_called_since
from engine.store.details import read_statements, unchecked_news
from engine.store.entries_and_results import read_records
from engine.store.events import read_events
from engine.store.register import Women
from engine.store.revisions import revision_of
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

MOST_NAMED = 20
_DO_IT_AGAIN = "Import and record again all that has come since the backup, or a flagged woman may be on no list."
_Item = TypeVar("_Item")
_SAID = {EventKind.DEATH: Detail.SAID_DEAD, EventKind.DIAGNOSIS: Detail.SAID_DIAGNOSED}
_MAY_END_A_STOP = (audit.Kind.PATHWAY, audit.Kind.OUTCOME, audit.Kind.AMENDMENT)
_KINDS_TOLD = {
    audit.Kind.REPORT: ("issued report", "issued reports"),
    audit.Kind.PATHWAY: ("record of her follow-up", "records of follow-up"),
    audit.Kind.LETTER: ("batch of letters, which may be sent again", "batches of letters, which may be sent again"),
    audit.Kind.OUTCOME: ("outcome", "outcomes"),
    audit.Kind.AMENDMENT: ("amendment", "amendments"),
    audit.Kind.IMPORT: ("import", "imports"),
}


def _counted_and_named(records: Sequence[AuditRecord], one: str, many: str) -> str:
    whose = sorted({record.patient_id for record in records} - {""})
    return counted(len(records), one, many) + (f": {listed(whose, MOST_NAMED)}." if whose else ".")


def _either(these: Sequence[_Item], those: Sequence[_Item]) -> list[_Item]:
    seen = set(map(repr, these))  # an unknown day does not equal itself
    return [*these, *(each for each in those if repr(each) not in seen)]


def note_of_lost_stop(her: str, kind: EventKind, day: float) -> tuple[str, Detail, str]:
    """Give what a restored lab is told of a stop that it no longer has."""
    return (
        her,
        _SAID.get(kind, Detail.SAID_LEFT),
        f"a restore took away the record “{EVENT_WORDS[kind]}, {long_date(day)}”",
    )


class KeptWoman(NamedTuple):
    """Her row of the worklist before a restore."""

    patient_id: str
    name: str
    birth_day: float
    risk_group: str
    need: Need
    due_day: float
    is_urgent: bool


@dataclass(frozen=True)
class Losses:
    """What the lab has that the backup has not."""

    records: list[AuditRecord]  # without exports, which change nothing
    called: list[str]  # the woman of each call that has been opened since
    stops: Sequence[tuple[str, EventKind, float]] = ()  # each with her ID and its day
    reports: Sequence[tuple[str, Detail, str]] = ()  # that she may have died, left or been diagnosed
    may_be_incomplete: bool = False  # as the lab is damaged
    to_keep: Sequence[KeptWoman] = ()  # on a list of the restored lab, even if the backup lacks them
    ids_of: Mapping[str, Sequence[str]] = field(default_factory=dict)  # any of which the backup may know her by
    lasting: Sequence[tuple[str, Event]] = ()  # the clinic's open records and objections, each with her ID
    flagged: Sequence[str] = ()  # those whose flag, or any of whose results, the backup lacks
    corrected: Sequence[str] = ()  # those whose results it has as they were before a correction
    stopped_again: Sequence[str] = ()  # those whose recall is running, and is stopped or paused in it
    changes: Sequence[tuple[str, Detail, str]] = ()  # each risk group, address or GP that would be put back
    samples: Mapping[str, float] = field(default_factory=dict)  # the day of her latest, if the backup lacks it
    unconfirmed: Sequence[tuple[str, str]] = ()  # her ID, and what is kept that only a damaged lab had
    settings: Mapping[str, object] = field(default_factory=dict, repr=False)  # those that stay as they are
    damage: str = ""  # what is wrong with a backup that is restored all the same
    later_backup: Path | None = None  # which has stood in for a database that has lost its work
    unread_backup: Path | None = None  # which would have, but is damaged

    def along_with(self, other: "Losses") -> "Losses":
        """Add what another copy of the lab would lose. The two may have some of that work in common."""
        records = _either(self.records, other.records)
        return Losses(
            records=sorted(records, key=lambda record: record.at),
            called=_either(self.called, other.called),
            stops=_either(self.stops, other.stops),
            reports=_either(self.reports, other.reports),
            may_be_incomplete=self.may_be_incomplete or other.may_be_incomplete,
            to_keep=_either(self.to_keep, other.to_keep),
            ids_of={**self.ids_of, **other.ids_of},
            lasting=_either(self.lasting, other.lasting),
            flagged=_either(self.flagged, other.flagged),
            corrected=_either(self.corrected, other.corrected),
            stopped_again=_either(self.stopped_again, other.stopped_again),
            changes=_either(self.changes, other.changes),
            samples=dict(sorted([*self.samples.items(), *other.samples.items()])),  # her latest comes last
            unconfirmed=_either(self.unconfirmed, other.unconfirmed),
            settings={**other.settings, **self.settings},
            later_backup=self.later_backup or other.later_backup,
            unread_backup=self.unread_backup or other.unread_backup,
        )

    @property
    def awaited(self) -> list[KeptWoman]:
        return [her for her in self.to_keep if her.need >= Need.SCAN]

    def in_restored_lab(self, connection: sa.Connection, patient_id: str) -> Women:
        return register.find(connection, self.ids_of.get(patient_id, [patient_id]))

    @property
    def lines(self) -> list[str]:
        if not self.unread_backup:
            return self._known_lines()
        unread = (
            f"There is a later backup, {self.unread_backup}, which has work that this one lacks, and cannot be read. "
            f"So OvScreen cannot tell all that is lost. {_DO_IT_AGAIN}"
        )
        return [unread, *(self._known_lines() if self.records else ())]

    def _known_lines(self) -> list[str]:
        if self.may_be_incomplete and not self.records:
            return [f"The lab is damaged, so OvScreen cannot tell what restoring takes away. {_DO_IT_AGAIN}"]
        if not self.records:
            return ["The lab holds nothing that is not in the backup."]
        lines = [f"Restoring takes away what has been done since {written_moment(self.records[0].at, 'long')}:"]
        if self.later_backup:
            lines.insert(0, f"There is a later backup, {self.later_backup}, which has work that this one lacks.")
        for stop in STOPS:
            if named := [f"{her} ({long_date(day)})" for her, its_kind, day in self.stops if its_kind == stop]:
                lines.append(f"{EVENT_WORDS[stop]}: {listed(named, len(named))}.")
        if self.stops:
            lines.append(
                "Their letters wait until each of those is recorded afresh. "
                "Recall starts again for any of them who was not already stopped in the backup."
            )
        if self.called:
            names = listed(sorted(set(self.called)), MOST_NAMED)
            lines.append(f"{counted(len(self.called), 'request')} for a scan or an assessment: {names}.")
            if {her.patient_id for her in self.awaited}.intersection(self.called):
                lines.append("Anyone who still awaits or has declined one stays on the lists, and any alarm goes on.")
        if self.flagged:
            names = listed(self.flagged, len(self.flagged))
            lines.append(f"The flag, or a result behind the flag, of {names}. Import or enter that again.")
        if self.corrected:
            names = listed(self.corrected, MOST_NAMED)
            lines.append(f"A correction to the record of {names}. Reassuring letters wait until it is made again.")
        if self.samples:
            names = listed(sorted(self.samples), MOST_NAMED)
            lines.append(f"The latest sample of {names}. Invitations and reminders wait until it is imported again.")
        if self.stopped_again:
            names = listed(self.stopped_again, len(self.stopped_again))
            lines.append(
                f"The return to recall of {names}, whose recall is stopped or paused again until someone resumes it."
            )
        for detail, what in CHANGES_UNDONE.items():
            if named := [her for her, its_detail, _ in self.changes if its_detail == detail]:
                lines.append(f"The new {what} of {listed(named, len(named))}. Letters wait until it is entered again.")
        for kind, (one, many) in _KINDS_TOLD.items():
            if these := [record for record in self.records if record.kind == kind]:
                lines.append(_counted_and_named(these, one, many))
        if others := [record for record in self.records if record.kind not in _KINDS_TOLD]:
            lines.append(_counted_and_named(others, "other change", "other changes"))
        if whose := sorted({her for her, _ in self.lasting}):
            lines.append(
                "Any objection to research, place on the meeting's list, plan for surgery or awaited histology of her "
                f"tubes is kept: {listed(whose, MOST_NAMED)}."
            )
        if whose := sorted({her for her, _ in self.unconfirmed}):
            lines.append(
                f"No good backup bears out what is kept of {listed(whose, len(whose))}. "
                "Letters wait until someone has confirmed it."
            )
        if self.may_be_incomplete:
            lines.append(f"The lab is damaged, so restoring may take away more than this. {_DO_IT_AGAIN}")
        return lines


def _stops_since(connection: sa.Connection, shared: int) -> list[tuple[str, EventKind, float]]:
    """List the deaths, diagnoses and other stops that have been recorded after a change, and not taken back."""
    women, found = register.everyone(connection), []
    for her, events in read_events(connection, women).items():
        resumed = max((event.key for event in events if event.kind == EventKind.RESUME), default=0)
        found += [
            (her, each.kind, each.day) for each in events if each.kind in STOPS and each.key > max(shared, resumed)
        ]
    cases = register.with_keys(connection, women_ever_called_cases(connection))
    ids, facts = facts_by_woman(read_records(connection, cases).entries)
    is_new = (facts.outcome == CASE) & (facts.diagnosis_source > shared)
    days = facts.diagnosis_day[is_new].tolist()
    return sorted(found + [(her, EventKind.DIAGNOSIS, day) for her, day in zip(ids[is_new], days, strict=True)])


def _to_keep(connection: sa.Connection, losses: Losses, shared: int) -> list[KeptWoman]:
    """List those who are urgent or await a call's answer, and those whose stop or lasting record it would take.

    What a woman has declined since the backup is still advised, so without that answer she awaits it again.
    """
    women = read_worklist(connection)
    declining = np.flatnonzero(women.answer == EventKind.DECLINED.value)
    calls = read_calls(connection, register.find(connection, women.patient_id[declining].tolist()))
    for her in declining:
        for call in calls.get(women.patient_id[her], ()):
            if call.answer == Finding.DECLINED and (call.answered_by or 0) > shared and call.need > women.need[her]:
                women.need[her], women.due_day[her] = call.need, call.due_day
    women.need[women.is_urgent] = Need.ASSESSMENT  # which an alarm for a held row may not yet ask for
    has_left = is_among(women.patient_id, {her for her, _, _ in (*losses.stops, *losses.reports)})
    has_lasting = is_among(women.patient_id, {her for her, _ in losses.lasting})
    women = women.take(((women.need >= Need.SCAN) | has_left | has_lasting) & known(women.patient_id))
    return sorted(
        map(KeptWoman._make, zip(*(getattr(women, name).tolist() for name in KeptWoman._fields), strict=True))
    )


def _ids_of(women: Women) -> dict[str, list[str]]:
    """List every ID of each woman who has had more than one."""
    found: dict[str, list[str]] = {}
    for former, now in sorted(women.former_ids.items()):
        found.setdefault(now, [now]).append(former)
    return found


def _flags_lost(connection: sa.Connection, backup: Path, everyone: Women, shared: int) -> list[str]:
    """List the flagged women whose flag the backup lacks, or any of whose results.

    A correction or a late result can matter without changing her category, as from 210 to 21,000.
    """
    rows = schema.worklist.c
    flags = sa.select(rows.patient_id, rows.day, rows.standing).where(rows.standing > Standing.NORMAL)
    with backups.reading_snapshot(backup) as other:
        if not sa.inspect(other).has_table(schema.worklist.name):  # the earliest backups have none
            return []
        kept = set(map(tuple, other.execute(flags)))
    newer = {everyone.current_id[key] for key in women_with_results_since(connection, shared)}
    now = connection.execute(flags)
    return sorted(row.patient_id for row in now if tuple(row) not in kept or row.patient_id in newer)


def _stopped_again(connection: sa.Connection, backup: Path) -> list[str]:
    """List those whose stop or pause has been ended, cut short or taken back since the backup."""
    rows = schema.worklist.c
    with backups.reading_snapshot(backup) as other:
        if not sa.inspect(other).has_table(schema.worklist.name):
            return []
        stopped = set(other.scalars(sa.select(rows.patient_id).where(rows.need == Need.STOPPED)))
        pauses = other.execute(sa.select(rows.patient_id, rows.paused_until).where(rows.paused_until > today()))
        until = dict.fromkeys(stopped, np.inf) | {row.patient_id: row.paused_until for row in pauses}
    women = read_worklist(connection, until)
    is_put_off_now = women.paused_until >= [until[her] for her in women.patient_id]
    return sorted(women.patient_id[~women.is_stopped & ~is_put_off_now])


def _stops_given_back(backup: Path, losses: Losses) -> set[tuple[str, Detail, str]]:
    """Find the notes of stops that an earlier restore took away, and that this backup holds.

    If anyone has checked the note, or recorded more of her since, the stop may no longer be true.
    """
    with backups.reading_snapshot(backup) as other:
        if not losses.reports or revision_of(other) != schema.REVISION:
            return set()
        stops = _stops_since(other, 0)
    seen_to = {record.patient_id for record in losses.records if record.kind in _MAY_END_A_STOP}
    return {note_of_lost_stop(*stop) for stop in stops if stop[0] not in seen_to}.intersection(losses.reports)


def _pauses_given_back(connection: sa.Connection, backup: Path, losses: Losses) -> set[str]:
    """Find those whose pause in this backup was ended by an earlier restore, and by no person."""
    if not any(record.kind == audit.Kind.RESTORE for record in losses.records):
        return set()
    seen_to = {record.patient_id for record in losses.records if record.kind in _MAY_END_A_STOP}
    whose = set(losses.stopped_again) - seen_to

    def pauses(source: sa.Connection) -> set[tuple[str, int, float]]:
        events = read_events(source, register.find(source, whose))
        return {(her, each.key, each.day) for her, hers in events.items() for each in hers if each.kind in PAUSES}

    with backups.reading_snapshot(backup) as other:
        if not whose or revision_of(other) != schema.REVISION:
            return set()
        theirs, rows = pauses(other), read_worklist(other, whose)
    return {her for her, _, _ in theirs - pauses(connection)}.intersection(rows.patient_id[~rows.is_stopped])


def _groups_and_addresses(connection: sa.Connection, patient_ids: set[str]) -> set[tuple[str, Detail, str]]:
    """Give these women's risk groups, addresses and GPs, each as the note of a restore that undid it."""
    women = register.find(connection, patient_ids)
    ids, facts = facts_by_woman(read_records(connection, women).entries)
    found = {(her, Detail.GROUP_UNDONE, group) for her, group in zip(ids, facts.risk_group, strict=True)}
    stated = read_statements(connection, women, WHERE_LETTERS_GO.values())
    for her in ids:
        standing = standing_details(stated.get(her, []))
        for undone, detail in WHERE_LETTERS_GO.items():
            found.add((her, undone, standing[detail].value if detail in standing else ""))
    return found


def _changes_in_the_backup(connection: sa.Connection, backup: Path, losses: Losses) -> set[tuple[str, Detail, str]]:
    """Find the changes that seem undone, though this backup holds them, as after going back and then forward.

    An earlier restore's note stays if she has been seen to since, and the lab now says otherwise.
    """
    notes = {note for note in (*losses.reports, *losses.changes) if note[1] in CHANGES_UNDONE}
    whose = {her for her, _, _ in notes}
    with backups.reading_snapshot(backup) as other:
        if not notes or revision_of(other) != schema.REVISION:
            return set()
        held = notes & _groups_and_addresses(other, whose)
    seen_to, now = {record.patient_id for record in losses.records}, _groups_and_addresses(connection, whose)
    return {note for note in held if note in now or note[0] not in seen_to}


def _samples_since(entries: Entries, shared: int) -> dict[str, float]:
    """Give, by ID, the day of her latest sample, if the backup has her, and none so late."""
    is_in_the_backup = is_among(entries.patient_id, entries.patient_id[entries.source <= shared])
    samples = entries.take(entries.is_visit & known(entries.day) & is_in_the_backup)
    woman = group_by(samples.patient_id)
    kept_until = -group_minimum(woman, np.where(samples.source <= shared, -samples.day, np.inf))
    is_lost = (samples.day > kept_until) & (samples.day == -group_minimum(woman, -samples.day))
    return dict(zip(samples.patient_id[is_lost], samples.day[is_lost].tolist(), strict=True))


def _changes_since(
    connection: sa.Connection, everyone: Women, entries: Entries, shared: int
) -> list[tuple[str, Detail, str]]:
    """List each risk group, address and GP that has replaced the backup's, by hand or from a file."""
    was, now = (
        dict(zip(ids, facts.risk_group, strict=True))
        for ids, facts in map(facts_by_woman, (entries.take(entries.source <= shared), entries))
    )
    found = [(her, Detail.GROUP_UNDONE, now[her]) for her in was if was[her] != now[her]]
    for undone, detail in WHERE_LETTERS_GO.items():
        stated = read_statements(connection, everyone, [detail])
        for her, earlier in read_statements(connection, everyone, [detail], shared).items():
            old, new = (standing_details(each).get(detail) for each in (earlier, stated[her]))
            if old and old.value != (value := new.value if new else ""):
                found.append((her, undone, value))
    return sorted(found)


def find_losses(connection: sa.Connection, backup: Path) -> Losses:
    """Compare the lab with an unpacked backup."""
    if (revision := revision_of(connection)) is None:
        return Losses([], [])
    with backups.reading_snapshot(backup) as other:
        shared, later = audit.since_parting(connection, other)
    called, gone = [], set()
    if revision == schema.REVISION:
        called, gone = women_called_since(connection, shared), seals.without_rows(connection, shared)
    later = [record for record in later if record.kind not in _KINDS_TOLD or record.key not in gone]
    ids = register.with_keys(connection, called).current_id if called else {}
    records = [record for record in later if record.kind not in audit.CHANGES_NOTHING]
    if revision != schema.REVISION:
        return Losses(records, [])
    everyone = register.everyone(connection)
    said = unchecked_news(connection, everyone)
    reports = [(her, each.detail, each.value) for her, change, _, each in said if change > shared]
    losses = Losses(records, [ids[key] for key in called], _stops_since(connection, shared), reports)
    # Another lab's backup may have other women under the same IDs.
    if not (shared and records):
        return losses
    corrected = sorted(her for her, change in last_corrected(connection, everyone, shared).items() if change > shared)
    entries = read_records(connection, everyone).entries
    entries = entries.take(known(entries.patient_id))
    given_back = _stops_given_back(backup, losses)
    losses = replace(
        losses,
        reports=[report for report in reports if report not in given_back],
        flagged=_flags_lost(connection, backup, everyone, shared),
        corrected=corrected,
        stopped_again=sorted(set(_stopped_again(connection, backup)) - {her for her, _, _ in given_back}),
        changes=_changes_since(connection, everyone, entries, shared),
        samples=_samples_since(entries, shared),
        lasting=lasting_records(connection, shared),
    )
    held = _changes_in_the_backup(connection, backup, losses)
    losses = replace(
        losses,
        reports=[report for report in losses.reports if report not in held],
        changes=[change for change in losses.changes if change not in held],
        stopped_again=sorted(set(losses.stopped_again) - _pauses_given_back(connection, backup, losses)),
    )
    return replace(losses, to_keep=_to_keep(connection, losses, shared), ids_of=_ids_of(everyone))
