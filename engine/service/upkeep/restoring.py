"""Put a backup in a lab's place, after saying what that takes away."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from engine.core.columns import is_among, known
from engine.core.errors import RefusalError
from engine.core.formatting import counted, iso_date, listed, long_date, today, written_moment
from engine.core.progress import Progress, silent
from engine.domain.audit_records import AuditRecord
from engine.domain.details import Detail, Statement
from engine.domain.facts import CASE
from engine.domain.records import Event, EventKind
from engine.domain.unsampled import facts_by_woman
from engine.importing.checks.matching import NO_ID
from engine.pathway.calls import Call, CallFor, CallState, Cause, Finding, Need
from engine.pathway.events import EVENT_WORDS, STOPS
from engine.service.after_a_change import follow_through
from engine.service.lab import Lab
from engine.service.upkeep.backup_trouble import DAMAGED, note_trouble
from engine.service.upkeep.checking import check_snapshot
from engine.service.upkeep.restoring_clinic import lasting_records, record_again
from engine.store import audit, backups, register, schema, seals
from engine.store.activity import women_ever_called_cases, women_with_results_since
from engine.store.amendments import last_corrected, state_facts
from engine.store.backend import SoleUse
from engine.store.calls import read_calls, women_called_since, write_calls
from engine.store.changes import Change
from engine.store.damage import DamageError
from engine.store.details import add_statements, unchecked_news
from engine.store.entries_and_results import read_records
from engine.store.events import read_events
from engine.store.lab_settings import BackupKey
from engine.store.permissions import Permission
from engine.store.register import Women
from engine.store.revisions import check_revision, revision_of
from engine.store.settings import change_settings, read_backup_key, read_settings
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

MOST_NAMED = 20
_SAID = {EventKind.DEATH: Detail.SAID_DEAD, EventKind.DIAGNOSIS: Detail.SAID_DIAGNOSED}
_KINDS_TOLD = {
    audit.Kind.REPORT: ("issued report", "issued reports"),
    audit.Kind.PATHWAY: ("record of her follow-up", "records of follow-up"),
    audit.Kind.LETTER: ("batch of letters, which may be sent again", "batches of letters, which may be sent again"),
    audit.Kind.OUTCOME: ("outcome", "outcomes"),
    audit.Kind.AMENDMENT: ("amendment", "amendments"),
    audit.Kind.IMPORT: ("import", "imports"),
}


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
    is_unreadable: bool = False
    to_keep: Sequence[KeptWoman] = ()  # on a list of the restored lab, even if the backup lacks them
    ids_of: Mapping[str, Sequence[str]] = field(default_factory=dict)  # any of which the backup may know her by
    lasting: Sequence[tuple[str, Event]] = ()  # the clinic's open records and objections, each with her ID
    flagged: Sequence[str] = ()  # those whose flag, or any of whose results, the backup lacks
    corrected: Sequence[str] = ()  # those whose results it has as they were before a correction
    stopped_again: Sequence[str] = ()  # those whose recall is running, and is stopped in it
    damage: str = ""  # what is wrong with a backup that is restored all the same

    @property
    def awaited(self) -> list[KeptWoman]:
        return [her for her in self.to_keep if her.need >= Need.SCAN]

    def in_restored_lab(self, connection: sa.Connection, patient_id: str) -> Women:
        return register.find(connection, self.ids_of.get(patient_id, [patient_id]))

    @property
    def lines(self) -> list[str]:
        if self.is_unreadable:
            return ["The lab is damaged, so OvScreen cannot tell what restoring takes away."]
        if not self.records:
            return ["The lab holds nothing that is not in the backup."]
        lines = [f"Restoring takes away what has been done since {written_moment(self.records[0].at, 'long')}:"]
        for stop in STOPS:
            if named := [f"{her} ({long_date(day)})" for her, its_kind, day in self.stops if its_kind == stop]:
                lines.append(f"{EVENT_WORDS[stop]}: {listed(named, len(named))}.")
        if self.stops:
            lines.append("Their recall starts again, and their letters wait until each of those is recorded afresh.")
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
        if self.stopped_again:
            names = listed(self.stopped_again, len(self.stopped_again))
            lines.append(f"The return to recall of {names}, whose recall is stopped again until someone resumes it.")
        for kind, (one, many) in _KINDS_TOLD.items():
            if these := [record for record in self.records if record.kind == kind]:
                whose = sorted({record.patient_id for record in these} - {""})
                lines.append(counted(len(these), one, many) + (f": {listed(whose, MOST_NAMED)}." if whose else "."))
        if others := sum(record.kind not in _KINDS_TOLD for record in self.records):
            lines.append(f"{counted(others, 'other change')}.")
        if whose := sorted({her for her, _ in self.lasting}):
            lines.append(
                "Any objection to research, place on the meeting's list, plan for surgery or awaited histology of her "
                f"tubes is kept: {listed(whose, MOST_NAMED)}."
            )
        return lines


def needs_passphrase(path: Path) -> bool:
    """Say whether a backup is encrypted, or refuse it if it cannot be read."""
    return backups.is_encrypted(path)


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


def _hold_their_letters(change: Change, losses: Losses) -> None:
    """The restored lab does not know who has died, left, come back or had a correction, so it is told as by a file."""
    said = list(losses.reports)
    said += [(her, Detail.CORRECTION_UNDONE, "A restore undid a correction of her record") for her in losses.corrected]
    said += [(her, Detail.STOPPED_AGAIN, "A restore stopped her recall again") for her in losses.stopped_again]
    for her, kind, day in losses.stops:
        words = f"a restore took away the record “{EVENT_WORDS[kind]}, {long_date(day)}”"
        said.append((her, _SAID.get(kind, Detail.SAID_LEFT), words))
    made = []
    for her, detail, words in said:
        women = losses.in_restored_lab(change.connection, her)
        made += [(women.key_of[each], Statement(detail, words, today())) for each in sorted(_current_ids(women))]
    add_statements(change, made)


def _current_ids(women: Women) -> set[str]:
    return {women.current_id[key] for key in women.keys}


def _enrol_again(change: Change, lab: Lab, losses: Losses) -> None:
    """A woman who joined after the backup needs a record, to hold her call or the word that she has died or left."""
    connection = change.connection
    for her in losses.to_keep:
        if len(read_worklist(connection, _current_ids(losses.in_restored_lab(connection, her.patient_id)))):
            continue
        women = register.enrol(change, [her.patient_id])
        key = women.key_of[her.patient_id]
        state_facts(change, key, her.patient_id, name=her.name, birth_day=her.birth_day, risk_group=her.risk_group)
        if not her.patient_id.startswith(NO_ID):  # which is nobody to invite
            # Her results are expected back, so she is not invited for a first test meanwhile.
            due = lab.scorer(connection).rules.protocol_for(her.risk_group).normal.due_after(today())
            add_statements(change, [(key, Statement(Detail.FIRST_DUE, iso_date(due), today()))])
        change.link(change.key, [key])
        follow_through(change, lab, women, silent)


def _keep_them_listed(change: Change, lab: Lab, losses: Losses) -> None:
    """A restore is no answer. Whoever it would take off the lists, or calm, gets a call whose cause has gone."""
    connection, kept = change.connection, dict[str, Call]()
    for her in sorted(losses.awaited, key=lambda each: (each.need, each.is_urgent)):
        rows = read_worklist(connection, _current_ids(losses.in_restored_lab(connection, her.patient_id)))
        call_for, cause = CallFor.meeting(her.need), Cause.RESTORED_ALARM if her.is_urgent else Cause.RESTORED
        for place in np.flatnonzero((rows.need < her.need) | (her.is_urgent & ~rows.is_urgent)):
            day, age, patient_id = rows.day[place], rows.age[place], rows.patient_id[place]
            time = float(next((each for each in (day, age) if rows.has_sample[place] and each == each), 0))
            call = Call(patient_id, call_for, cause, change.key, None, None, time, her.due_day)
            kept[patient_id] = replace(call, state=CallState.CAUSE_GONE)
    if kept:
        women = register.find(connection, kept)
        write_calls(change, women, kept.values())
        follow_through(change, lab, women, silent)


def _keep_the_clinics_records(change: Change, lab: Lab, losses: Losses) -> None:
    for her, event in losses.lasting:
        for patient_id in sorted(_current_ids(losses.in_restored_lab(change.connection, her))):
            record_again(change, lab, patient_id, event)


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
    """List those whose stop has been ended or taken back since the backup."""
    rows = schema.worklist.c
    with backups.reading_snapshot(backup) as other:
        if not sa.inspect(other).has_table(schema.worklist.name):
            return []
        stopped = set(other.scalars(sa.select(rows.patient_id).where(rows.need == Need.STOPPED)))
    women = read_worklist(connection, stopped)
    return sorted(women.patient_id[~women.is_stopped])


def _losses(connection: sa.Connection, backup: Path) -> Losses:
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
    flagged = _flags_lost(connection, backup, everyone, shared)
    corrected = sorted(her for her, change in last_corrected(connection, everyone, shared).items() if change > shared)
    losses = replace(losses, corrected=corrected, stopped_again=_stopped_again(connection, backup))
    losses = replace(losses, lasting=lasting_records(connection, shared), flagged=flagged)
    return replace(losses, to_keep=_to_keep(connection, losses, shared), ids_of=_ids_of(everyone))


def _lasting_keys(sole_use: SoleUse, backup: Path) -> dict[str, object]:
    """A lab that goes back to its own past keeps its codes for research, its passphrase and its second signer."""
    if sole_use.is_damaged:
        return {}
    with sole_use.reading() as connection, backups.reading_snapshot(backup) as other:
        if revision_of(connection) != schema.REVISION or not audit.since_parting(connection, other)[0]:
            return {}
        lasting = {"pseudonym_key", "backup_key", "second_person"}
        return read_settings(connection).model_dump(include=lasting, exclude_defaults=True)


def _secret_for_kept_copy(lab: Lab, sole_use: SoleUse, passphrase: str) -> str | BackupKey:
    """A shared lab's copy leaves its server, so it is open only if the backup that replaces it was."""
    if lab.database.may_keep_open_copies:
        return ""
    with sole_use.reading() as connection:
        return read_backup_key(connection) or passphrase


def _damage_in(lab: Lab, path: Path, unpacked: Path, even_if_damaged: bool, progress: Progress) -> str:
    try:
        check_snapshot(lab, unpacked, progress)
    except DamageError as damage:
        found = f"The lab in {path.name} is damaged. {damage.summary.replace(f'The lab at {lab.place}', 'It')}"
        if even_if_damaged:
            return found
        advice = "Restore an earlier backup. If no other will do, use ovscreen restore with --even-if-damaged."
        raise RefusalError(found, f"Nothing has been changed. {advice}") from None
    return ""


@contextmanager
def _taken_over(
    lab: Lab, path: Path, passphrase: str, progress: Progress, even_if_damaged: bool
) -> Iterator[tuple[SoleUse, Path, Losses]]:
    """Take sole use of the lab, with the backup checked and unpacked beside it."""
    backend = lab.database.backend
    lab.actor.require(Permission.RESTORE)
    needs_passphrase(path)  # a file that cannot be read is refused before a folder is made
    with backend.explained():
        backend.create()
        with backend.sole_use() as sole_use, backups.scratch_database(lab.folder) as unpacked:
            backups.read_backup(path, unpacked, passphrase, progress)
            with backups.reading_snapshot(unpacked) as connection:
                check_revision(revision_of(connection), f"The lab in {path.name}")
            damage = _damage_in(lab, path, unpacked, even_if_damaged, progress)
            losses = Losses([], [], is_unreadable=True)
            if not sole_use.is_damaged:
                with sole_use.reading() as connection:
                    losses = _losses(connection, unpacked)
                    if revision_of(connection) == schema.REVISION:
                        audit.refuse_if_clock_is_wrong(connection)
            yield sole_use, unpacked, replace(losses, damage=damage)


def preview_restore(lab: Lab, path: Path, passphrase: str, progress: Progress, even_if_damaged: bool = False) -> Losses:
    """Say what restoring this backup would take away, and change nothing."""
    with _taken_over(lab, path, passphrase, progress, even_if_damaged) as (_, _, losses):
        return losses


def unless_changed(seen: Losses) -> Callable[[Losses], None]:
    """Give a `tell` for `restore` that refuses to take away more than was previewed."""

    def tell(losses: Losses) -> None:
        if repr(losses) != repr(seen):  # an unknown day does not equal itself
            raise RefusalError(
                "The lab has changed since this backup was checked.", "Nothing was restored. Check it again."
            )

    return tell


def restore(
    lab: Lab,
    path: Path,
    passphrase: str,
    progress: Progress,
    tell: Callable[[Losses], None] = lambda losses: None,
    even_if_damaged: bool = False,
) -> Path | None:
    """Put the backup in the lab's place. Returns where what the lab held has been kept, if it held anything.

    Nobody else can use the lab meanwhile. `tell` is first given what will be taken away, and may refuse.
    """
    with _taken_over(lab, path, passphrase, progress, even_if_damaged) as (sole_use, unpacked, losses):
        kept, summary = None, f"Restored the lab from {path}"
        if lab.database.exists:
            tell(losses)
            kept = backups.automatic_path(lab.folder, "before-restore")
            kept = kept.with_suffix(".damaged") if sole_use.is_damaged else kept
            summary += f"; what it held is kept in {kept.name}. {' '.join(losses.lines)}"
        if losses.damage:
            summary += f" {losses.damage}"
        keys = _lasting_keys(sole_use, unpacked)
        if kept and sole_use.is_damaged:
            sole_use.set_aside(kept)
        elif kept:
            backups.write_backup(sole_use, lab.folder, kept, _secret_for_kept_copy(lab, sole_use, passphrase), progress)
        with lab.database.replacing(
            sole_use, unpacked, Permission.RESTORE, audit.Kind.RESTORE, summary, progress
        ) as change:
            _enrol_again(change, lab, losses)
            _hold_their_letters(change, losses)
            _keep_them_listed(change, lab, losses)
            change_settings(change, **keys)
            _keep_the_clinics_records(change, lab, losses)
    note_trouble(lab, DAMAGED if losses.damage else "")
    return kept
