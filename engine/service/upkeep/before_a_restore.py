"""Read what a restore would take from a lab, and what it must keep, however old or damaged the lab is."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.backup_series import DAILY, automatic_backups
from engine.service.upkeep.checking import check_snapshot
from engine.service.upkeep.restore_losses import Losses, find_losses
from engine.store import audit, backups, schema, seals
from engine.store.backend import SoleUse
from engine.store.damage import DamageError
from engine.store.revisions import is_earlier, revision_of
from engine.store.settings import changes_in_force, read_settings
from engine.store.sqlite import SqliteFile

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


def _compared_with_latest_daily(lab: Lab, backup: Path) -> Losses:
    """The latest daily backup that can be read is the best record of what a lost database held."""
    for daily in reversed(automatic_backups(lab, DAILY)):
        with suppress(RefusalError), backups.scratch_database(lab.folder) as unpacked:
            backups.read_backup(daily, unpacked, "", silent)
            with SqliteFile(unpacked).sole_use() as stand_in:
                return replace(_compared(lab, stand_in, backup, is_stand_in=True), later_backup=daily)
    return Losses([], [])


def read_losses(lab: Lab, sole_use: SoleUse, backup: Path) -> Losses:
    """Compare an unpacked backup with the lab or, if its database is lost or unreadable, with its last backup."""
    losses = _compared(lab, sole_use, backup)
    is_lost = not lab.database.exists or (losses.may_be_incomplete and not losses.records)
    if is_lost and (later := _compared_with_latest_daily(lab, backup)).records:
        return replace(later, may_be_incomplete=losses.may_be_incomplete or later.may_be_incomplete)
    return losses
