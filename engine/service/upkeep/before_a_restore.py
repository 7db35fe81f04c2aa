"""Read what a restore would take from a lab, and what it must keep, however old or damaged the lab is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.backup_series import DAILY, automatic_backups, gone_back_from, lacks_work_of
from engine.service.upkeep.checking import check_snapshot
from engine.service.upkeep.restore_losses import KeptWoman, Losses, find_losses
from engine.store import audit, backups, schema, seals
from engine.store.backend import SoleUse
from engine.store.damage import DamageError
from engine.store.revisions import is_earlier, revision_of
from engine.store.settings import changes_in_force, read_settings
from engine.store.worklist import read_worklist

LASTING_SETTINGS = ("pseudonym_key", "backup_key", "second_person")
# Damage can give a column any name, and a value any form.
_SIGNS_OF_DAMAGE = (DamageError, sa.exc.SQLAlchemyError, backups.SNAPSHOT_ERROR, ValueError, TypeError, LookupError)


@contextmanager
def _snapshot(lab: Lab, sole_use: SoleUse) -> Iterator[Path]:
    with backups.scratch_database(lab.folder) as copy:
        sole_use.snapshot(copy, silent)
        yield copy


def _fails_its_check(lab: Lab, sole_use: SoleUse) -> bool:
    with _snapshot(lab, sole_use) as copy:
        try:
            check_snapshot(lab, copy, silent)
        except DamageError:
            return True
    return False


def _has_hidden_damage(lab: Lab, sole_use: SoleUse) -> bool:
    """Say whether a lab that can be read fails its check. A newer release's lab cannot be checked."""
    with sole_use.reading() as connection:
        revision = revision_of(connection)
    return (revision == schema.REVISION or is_earlier(revision)) and _fails_its_check(lab, sole_use)


def _lasting_settings(connection: sa.Connection, backup: Path) -> dict[str, object]:
    """A lab that goes back to its own past keeps its codes for research, its passphrase and its second signer.

    A damaged one is left behind: under a key with one wrong bit, no later backup could be opened.
    """
    with backups.reading_snapshot(backup) as other:
        if revision_of(connection) != schema.REVISION or not audit.since_parting(connection, other)[0]:
            return {}
    broken, made_by = set(seals.broken_seals(connection, silent)), changes_in_force(connection)
    whole = {name for name in LASTING_SETTINGS if made_by.get(name) not in broken}
    return read_settings(connection).model_dump(include=whole, exclude_defaults=True)


def _in_stages(lab: Lab, sole_use: SoleUse, backup: Path, is_stand_in: bool) -> Iterator[Losses]:
    """Yield ever more of what is known, since damage may cut the reading short."""
    with sole_use.reading() as connection:
        revision = revision_of(connection)
        yield (as_it_is := find_losses(connection, backup))
        if revision == schema.REVISION and not (sole_use.is_damaged or is_stand_in):
            audit.refuse_if_clock_is_wrong(connection)
        yield replace(as_it_is, settings=_lasting_settings(connection, backup))
    if is_earlier(revision):
        # Its lists can be read only in today's format. The records of that trial upgrade are no loss.
        with _snapshot(lab, sole_use) as copy, lab.database.reading_snapshot(copy) as connection:
            yield (upgraded := replace(find_losses(connection, backup), records=as_it_is.records))
            yield replace(upgraded, settings=_lasting_settings(connection, backup))


def _compared(lab: Lab, sole_use: SoleUse, backup: Path, is_stand_in: bool = False) -> Losses:
    """Most damage leaves a lab readable, and none may stop the restore."""
    known = [Losses([], [])]
    try:
        known.extend(_in_stages(lab, sole_use, backup, is_stand_in))
    except _SIGNS_OF_DAMAGE:
        if not sole_use.is_damaged and (lab.is_shared or not _fails_its_check(lab, sole_use)):
            raise
        return replace(known[-1], may_be_incomplete=True)
    return replace(known[-1], may_be_incomplete=sole_use.is_damaged)


def _compared_with_dailies(lab: Lab, dailies: Sequence[Path], backup: Path) -> Losses:
    """The latest of these that can be read is the best record of the work that the database has lost."""
    unread = Losses([], [])
    for daily in reversed(dailies):
        with suppress(RefusalError), backups.scratch_database(lab.folder) as unpacked:
            backups.read_backup(daily, unpacked, "", silent)
            with backups.standing_in(unpacked) as stand_in:
                found = _compared(lab, stand_in, backup, is_stand_in=True)
                return replace(found, later_backup=daily).along_with(unread) if found.records else unread
        with backups.reading_snapshot(backup) as other:
            if not unread.unread_backup and lacks_work_of(other, daily):
                unread = Losses([], [], unread_backup=daily)
    return unread


def _gone_back_from(lab: Lab, sole_use: SoleUse) -> list[Path]:
    """A restore ends the warning that the lab has gone back, so it must answer for that backup's work too."""
    if lab.is_shared:
        return []
    daily = None
    with suppress(*_SIGNS_OF_DAMAGE):
        with sole_use.reading() as connection:
            if (revision := revision_of(connection)) == schema.REVISION:
                daily = gone_back_from(lab, connection)
        if is_earlier(revision):
            with _snapshot(lab, sole_use) as copy, lab.database.reading_snapshot(copy) as connection:
                daily = gone_back_from(lab, connection)
    return [daily] if daily else []


def _who_they_are(lab: Lab, snapshot: Path, losses: Losses) -> dict[str, KeptWoman]:
    """Give those of the women to be kept whom a backup has, with its name, date of birth and risk group for each."""
    found = {}
    with lab.database.reading_snapshot(snapshot) as connection:
        for her in losses.to_keep:
            if len(row := read_worklist(connection, losses.ids_of.get(her.patient_id, [her.patient_id]))):
                found[her.patient_id] = her._replace(
                    name=str(row.name[0]), birth_day=float(row.birth_day[0]), risk_group=str(row.risk_group[0])
                )
    return found


def _from_latest_good_daily(lab: Lab, backup: Path, losses: Losses) -> tuple[Losses, dict[str, KeptWoman]]:
    for daily in [] if lab.is_shared else reversed(automatic_backups(lab, DAILY)):
        with suppress(RefusalError), backups.scratch_database(lab.folder) as unpacked:
            backups.read_backup(daily, unpacked, "", silent)
            check_snapshot(lab, unpacked, silent)
            women = _who_they_are(lab, unpacked, losses)
            with backups.standing_in(unpacked) as stand_in:
                found = _compared(lab, stand_in, backup, is_stand_in=True)
            return replace(found, later_backup=daily) if found.records else Losses([], []), women
    return Losses([], []), {}


def _distrusted(lab: Lab, backup: Path, losses: Losses) -> Losses:
    """Take what a damaged lab says from its latest good backup, and have the rest confirmed.

    Where the two differ, the lab may have been damaged or corrected, so that is confirmed too.
    """
    good, borne_out = _from_latest_good_daily(lab, backup, losses)
    restored = _who_they_are(lab, backup, losses)
    unconfirmed = [
        (her.patient_id, "her ID, name, date of birth and risk group")
        for her in losses.to_keep
        if her.patient_id not in restored and repr(borne_out.get(her.patient_id)) != repr(her)
    ]
    lasting = {(her, event.key): (her, event) for her, event in (*losses.lasting, *good.lasting)}
    known = set(map(repr, good.lasting))
    unconfirmed += [(each[0], "a record of the clinic") for each in losses.lasting if repr(each) not in known]
    to_keep = [borne_out.get(her.patient_id, her) for her in losses.to_keep]
    both = good.along_with(replace(losses, to_keep=to_keep, unconfirmed=unconfirmed, may_be_incomplete=True))
    # A record of the clinic that the lab has closed since that backup is not brought back.
    still_open = [lasting[her, event.key] for her, event in losses.lasting]
    return replace(both, lasting=still_open, settings={**good.settings, **losses.settings})


def read_losses(lab: Lab, sole_use: SoleUse, backup: Path) -> Losses:
    """Compare an unpacked backup with the lab, and with any daily backup whose work the database has lost."""
    losses = _compared(lab, sole_use, backup)
    is_lost = not lab.database.exists or (losses.may_be_incomplete and not losses.records)
    if not is_lost and losses.records and (losses.may_be_incomplete or _has_hidden_damage(lab, sole_use)):
        losses = _distrusted(lab, backup, losses)
    dailies = automatic_backups(lab, DAILY) if is_lost else _gone_back_from(lab, sole_use)
    later = _compared_with_dailies(lab, dailies, backup)
    return later.along_with(losses) if later.records or later.unread_backup else losses
