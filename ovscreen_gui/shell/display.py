"""Whether there is a screen, and opening the window on it. Qt loads only then."""

import os
import sys
from pathlib import Path

from engine.core.errors import RefusalError


def has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal")):
        return False
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def open_window(place: Path | str, demo: bool = False) -> None:
    if not has_display() and "QT_QPA_PLATFORM" not in os.environ:
        raise RefusalError("There is no display for the window.", "See ovscreen --help for the commands.")
    from ovscreen_gui.shell.application import run

    run(place, demo)
