"""A note of why the automatic backups are failing, left for whichever command or window comes next."""

from contextlib import suppress

from engine.core.errors import RefusalError
from engine.core.outputs import write_bytes
from engine.service.lab import Lab

NOTE = "backup-trouble.txt"  # beside the database, which may be what is damaged
# It names nobody, since it also goes to the link's console.
DAMAGED = (
    "The lab is damaged, so it is no longer being backed up. Its earlier backups are kept. Check the lab, in Settings "
    "or with ovscreen check, to see what is wrong, and then restore the latest backup."
)


def noted_trouble(lab: Lab) -> str:
    try:
        return (lab.folder / NOTE).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def is_known_to_be_damaged(lab: Lab) -> bool:
    return noted_trouble(lab) == DAMAGED


def note_trouble(lab: Lab, trouble: str) -> None:
    """Leave the note or, if nothing is wrong, take it away."""
    with suppress(OSError, RefusalError):  # the folder may be read-only, or its disk full
        if trouble:
            write_bytes(lab.folder / NOTE, trouble.encode(errors="replace"))
        else:
            (lab.folder / NOTE).unlink(missing_ok=True)


def note_no_damage(lab: Lab) -> None:
    if is_known_to_be_damaged(lab):
        note_trouble(lab, "")
