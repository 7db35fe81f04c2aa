"""The `ovscreen` program: it opens the window or runs a command, and turns what goes wrong into an exit status."""

import gc
import multiprocessing
import os
import sys
from pathlib import Path

from engine.cli.console import FAILED, REFUSED, say, speak_of
from engine.core.errors import RefusalError
from engine.core.folders import default_lab
from engine.core.people import WOMEN
from ovscreen_gui.shell import faults
from ovscreen_gui.shell.display import open_window


def run_command(arguments: list[str]) -> int:
    speak_of(WOMEN)
    try:
        if not arguments:  # loading the commands would make the window a third later
            open_window(default_lab())
            return 0
        from ovscreen_gui.shell.commands import invoke

        return invoke(arguments)
    except RefusalError as refusal:
        say(str(refusal))
    except MemoryError:
        say("This computer ran out of memory. Split the file, or close other programs.")
    return REFUSED


def main() -> None:
    gc.set_threshold(50_000)  # the default spends a tenth of a large import looking for cycles
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # as in the windowed program on Windows
            setattr(sys, name, Path(os.devnull).open("r+", encoding="utf-8"))  # noqa: SIM115
    multiprocessing.freeze_support()  # a frozen build starts its workers as copies of itself
    try:
        status = run_command(sys.argv[1:])
        gc.freeze()  # a last search for cycles would only delay the exit
        sys.exit(status)
    except Exception as error:
        say(f"OvScreen met a fault of its own ({type(error).__name__}), and stopped. {faults.record(error)}")
        if os.environ.get("OVSCREEN_DEBUG"):
            raise
        say("To see its message, which may quote your data, set OVSCREEN_DEBUG=1 and try again.")
        sys.exit(FAILED)


if __name__ == "__main__":  # as the background backup starts it
    main()
