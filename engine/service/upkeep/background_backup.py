"""Leave a large lab's automatic backups to a process of their own, which outlasts the command or the window."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

import resources
from engine.core.errors import RefusalError
from engine.core.folders import discard
from engine.core.progress import Progress, silent
from engine.service.lab import Lab
from engine.service.sharing.signing_in import SharedLab
from engine.service.upkeep.backing_up import back_up_automatically, is_behind
from engine.service.upkeep.backup_trouble import noted_trouble
from engine.store import backups, locks

COMMAND = "back-up-in-background"
PAUSE_SECONDS = 10  # so that one backup serves a run of commands
LATE_SECONDS = 600
# In the lab's folder. The first is dated by the earliest change that was handed over, and goes when that is backed up.
DUE, NEXT_LOCK, WORKING_LOCK = "backup.due", "backup-next.lock", "backup.lock"


def _seconds_due(lab: Lab) -> float | None:
    try:
        return abs(time.time() - (lab.folder / DUE).stat().st_mtime)
    except OSError:
        return None


def is_under_way(lab: Lab) -> bool:
    seconds = _seconds_due(lab)
    return seconds is not None and seconds <= LATE_SECONDS


def _has_been_cut_short(lab: Lab) -> bool:
    """The computer was shut down, or whatever ran the command ended all that it had started."""
    if _seconds_due(lab) is None or is_under_way(lab):
        return False
    with locks.holding(lab.folder / WORKING_LOCK, 0) as is_idle:
        return is_idle


def _start_process(lab: Lab) -> None:
    if getattr(sys, "frozen", False):
        program, settings = [sys.executable], {"PYINSTALLER_RESET_ENVIRONMENT": "1"}  # so as to outlast this one
    else:  # this very copy of OvScreen, and nothing from the current folder
        program = [sys.executable, "-P", "-m", "ovscreen_gui.launcher"]
        settings = {"PYTHONPATH": os.pathsep.join([str(resources.ROOT.parent), *filter(None, sys.path)])}
    place, password = (lab.place, lab.server.password) if isinstance(lab, SharedLab) else (lab.folder.resolve(), "")
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    process = subprocess.Popen(
        [*program, COMMAND, "--lab", place, "--pause", str(PAUSE_SECONDS)],
        stdin=subprocess.PIPE,  # for the password, which other users could read among the arguments
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
        start_new_session=True,
        creationflags=flags,
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(password.encode())
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay in the system's list


def _mark_due(lab: Lab) -> None:
    with suppress(FileExistsError):
        (lab.folder / DUE).touch(0o600, exist_ok=False)


def _has_one_waiting(lab: Lab) -> bool:
    """Such a process has yet to copy the lab, and so will take every change so far."""
    with locks.holding(lab.folder / NEXT_LOCK, 0) as is_free:
        return not is_free


def _hand_over(lab: Lab) -> None:
    _mark_due(lab)
    if not _has_one_waiting(lab):
        _start_process(lab)


def _is_large(lab: Lab) -> bool:
    with lab.database.reading() as connection:
        return backups.is_slow_to_back_up(connection)


def _back_up(lab: Lab, progress: Progress) -> str:
    trouble = back_up_automatically(lab, progress)
    with suppress(OSError):
        if (due := lab.folder / DUE).exists() and _has_one_waiting(lab):
            due.touch()  # for the changes that came meanwhile
        else:
            discard(due)
    return trouble


def keep_backed_up(lab: Lab, progress: Progress) -> str:
    """See that the automatic backups catch up with the work. Returns the latest trouble with them, if there is any."""
    with suppress(OSError, RefusalError):  # backing up here and now either works, or says what is wrong
        if lab.database.exists and _is_large(lab) and is_behind(lab) and not _has_been_cut_short(lab):
            _hand_over(lab)
            return noted_trouble(lab)
    return _back_up(lab, progress)


def back_up_in_background(lab: Lab, pause_seconds: float = 0) -> None:
    """Be that process. At most one is at work on a lab, and one more waits its turn."""
    with ExitStack() as turn:
        with locks.holding(lab.folder / NEXT_LOCK, 1) as is_next:  # a command may be looking at that lock
            if not is_next:
                return
            _mark_due(lab)
            time.sleep(pause_seconds)
            turn.enter_context(locks.holding(lab.folder / WORKING_LOCK, LATE_SECONDS))
        _back_up(lab, silent)
