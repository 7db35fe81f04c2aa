"""Read what a restore would take from a lab, and what it must keep, however old or damaged the lab is."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.checking import check_snapshot
from engine.service.upkeep.restore_losses import Losses, find_losses
from engine.store import audit, backups, schema, seals
from engine.store.backend import SoleUse
from engine.store.damage import DamageError
from engine.store.revisions import is_earlier, revision_of
from engine.store.settings import changes_in_force, read_settings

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


def _in_stages(lab: Lab, sole_use: SoleUse, backup: Path) -> Iterator[Losses]:
    """Yield ever more of what is known, since damage may cut the reading short."""
    with sole_use.reading() as connection:
        revision = revision_of(connection)
        yield (as_it_is := find_losses(connection, backup))
        if revision == schema.REVISION and not sole_use.is_damaged:
            audit.refuse_if_clock_is_wrong(connection)
        yield replace(as_it_is, settings=_lasting_settings(connection, backup))
    if is_earlier(revision):
        # Its lists can be read only in today's format. The records of that trial upgrade are no loss.
        with _snapshot(lab, sole_use) as copy, lab.database.reading_snapshot(copy) as connection:
            yield (upgraded := replace(find_losses(connection, backup), records=as_it_is.records))
            yield replace(upgraded, settings=_lasting_settings(connection, backup))


def read_losses(lab: Lab, sole_use: SoleUse, backup: Path) -> Losses:
    """Compare the lab with an unpacked backup. Most damage leaves it readable, and none may stop the restore."""
    known = [Losses([], [])]
    try:
        known.extend(_in_stages(lab, sole_use, backup))
    except _SIGNS_OF_DAMAGE:
        if not sole_use.is_damaged and (lab.is_shared or not _fails_its_check(lab, sole_use)):
            raise
        return replace(known[-1], may_be_incomplete=True)
    return replace(known[-1], may_be_incomplete=sole_use.is_damaged)
