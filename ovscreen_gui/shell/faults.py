"""A record of OvScreen's own faults that holds no patient data: where in the code each arose, and of what kind."""

import datetime as dt
import faulthandler
import os
import platform
import sys
import traceback
from contextlib import suppress

from engine import __version__
from engine.core.folders import fault_log, make_private_folder

LARGEST_LOG_BYTES = 1_000_000


def describe(error: BaseException) -> str:
    """It and the errors that led to it. Their messages, notes and variables are left out, as they may quote a cell."""
    chain = [error]
    while (earlier := chain[0].__cause__ or chain[0].__context__) and earlier not in chain:
        chain.insert(0, earlier)
    return "\nwhich led to\n".join(
        "".join([*traceback.format_tb(each.__traceback__), type(each).__name__]) for each in chain
    )


def _open_log() -> int:
    path = fault_log()
    make_private_folder(path.parent)
    is_full = path.exists() and path.stat().st_size > LARGEST_LOG_BYTES
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if is_full else 0), 0o600)


def record(error: BaseException) -> str:
    """Add it to the log, and return a sentence for the user about that."""
    heading = f"{dt.datetime.now().astimezone():%Y-%m-%d %H:%M:%S %z}, OvScreen {__version__}, {platform.platform()}"
    try:
        with os.fdopen(_open_log(), "wb") as log:
            log.write(f"{heading}\n{describe(error)}\n\n".encode(errors="replace"))
    except OSError:
        return f"The details could not be written to {fault_log()}."
    return f"The details hold no patient data, and will help to mend it. They are in {fault_log()}."


def record_crashes() -> None:
    """A crash in compiled code allows no message, but can still leave the names of the functions that were running."""
    if sys.platform == "win32":  # there it also fires on exceptions that file dialogs raise and handle themselves
        return
    with suppress(OSError):
        faulthandler.enable(_open_log())
