"""Check a lab along with its latest daily backup, which may have been damaged since it was written."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.service.upkeep.background_backup import keep_backed_up
from engine.service.upkeep.backup_series import DAILY, automatic_backups, lacks_work_of
from engine.service.upkeep.checking import check_lab
from engine.store.backups import fails_its_checksum
from engine.store.damage import DamageError


def _make_again(lab: Lab, daily: Path, progress: Progress) -> str:
    """The lab has just passed its check, so the file is of no use, unless it has work that the lab lacks."""
    with lab.database.reading() as connection:
        if lacks_work_of(connection, daily):
            return "It has work that the lab lacks, so it is left as it is."
    with suppress(OSError):
        daily.unlink(missing_ok=True)
        return keep_backed_up(lab, progress) or "A new one takes its place. Have the disk looked at."
    return "It could not be replaced. Back the lab up to another disk."


def check_lab_and_backup(lab: Lab, progress: Progress) -> str:
    """Say that the lab is whole, or refuse it with what is wrong. Either way, tell of a damaged daily backup."""
    if lab.is_shared or not (dailies := automatic_backups(lab, DAILY)):
        return check_lab(lab, progress)
    daily, given_up = dailies[-1], Event()
    found = f"The latest daily backup, {daily.name}, is damaged."
    with ThreadPoolExecutor(1) as pool:  # zlib lets the check go on meanwhile
        is_damaged = pool.submit(fails_its_checksum, daily, given_up)
        try:
            verdict = check_lab(lab, progress)
            needs_replacing = is_damaged.result()
        except DamageError as damage:
            if is_damaged.result():
                damage.add_to_summary(f"{found} Use a scheduled backup, or an earlier one.")
            raise
        finally:
            given_up.set()
    return f"{verdict} {found} {_make_again(lab, daily, progress)}" if needs_replacing else verdict
