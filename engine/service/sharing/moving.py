"""Share a lab that has been in a folder."""

from pathlib import Path

from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.service.sharing.signing_in import SharedLab
from engine.service.upkeep.backing_up import automatic_backups, backups_folder, hand_schedule_on
from engine.service.upkeep.checking import check_lab
from engine.store.postgresql.moving import OCCASION, move


def share(lab: Lab, shared: SharedLab, progress: Progress) -> Path:
    """Move a folder's lab, whole, into an empty database: `shared` is `sign_in` to that, as its owner.

    From then on `shared` is the lab, and opening the folder raises `LabMovedError` with its address. Returns the backup
    of the folder's copy. If it is cut short, the lab is live in at most one place, and calling it again finishes.
    """
    move(lab.database, shared.database, lambda: check_lab(lab, progress), progress)
    hand_schedule_on(lab, shared)
    shared.refresh_actor()
    return max(automatic_backups(lab, OCCASION), default=backups_folder(lab))
