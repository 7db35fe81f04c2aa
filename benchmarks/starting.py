"""How soon the window appears, against an empty PySide6 window. Linux, with Xvfb; it watches the screen's own pixels.

python benchmarks/starting.py [--program COMMAND] [--python COMMAND]
"""

import argparse
import mmap
import os
import shlex
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import MAIN, Verdicts, ovscreen

sys.path.append(str(MAIN.parent / "installer"))
from screen import HEIGHT, WIDTH, virtual_screen

EMPTY_WINDOW = (
    "from PySide6.QtWidgets import QApplication, QWidget; application = QApplication([]); window = QWidget(); "
    f"window.resize({WIDTH}, {HEIGHT}); window.show(); application.exec()"
)
# Prints how long the kernels took, and the longest that the window then left an event waiting.
FIRST_LAUNCH = """
import pathlib, sys, time
from PySide6.QtCore import QTimer
from ovscreen_gui.shell import application
qt, ticks = application.prepare(), []
start = application.Start(qt, pathlib.Path(sys.argv[1]), demo=False)
def tick():
    if hasattr(start.window, "workspace"):
        ticks.append(time.perf_counter())
        if hasattr(start.window.workspace, "overview") and start.window.workspace.jobs.idle:
            qt.quit()
QTimer(qt, interval=10, timeout=tick).start()
qt.exec()
print(ticks[-1] - ticks[0], max(later - earlier for earlier, later in zip(ticks, ticks[1:])))
"""
REPEATS, WOMEN = 9, 500
PATIENCE_SECONDS = 120


class Pixels:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            self._map = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        header = struct.unpack(">25I", self._map[:100])  # the XWD format's
        self._start, self._line = header[0] + 12 * header[19], header[12]

    def at(self, x: int, y: int) -> bytes:
        place = self._start + y * self._line + 4 * x
        return self._map[place : place + 3]

    def has_window(self) -> bool:
        return any(self.at(WIDTH // 2, HEIGHT // 4))

    def has_worklist(self) -> bool:
        """Only its rows put text low on the left."""
        return len({self.at(x, y) for x in range(150, 260, 2) for y in range(HEIGHT - 200, HEIGHT - 160, 2)}) > 8


def wait(holds: Callable[[], bool]) -> float:
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while not holds():
        if time.perf_counter() > deadline:
            sys.exit("The window did not appear, or did not go.")
        time.sleep(0.002)
    return time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=shlex.split, default=[sys.executable, str(MAIN)], help="such as a frozen one")
    parser.add_argument("--python", type=shlex.split, default=[sys.executable], help="for the empty window")
    options, verdicts = parser.parse_args(), Verdicts()
    with tempfile.TemporaryDirectory() as scratch, virtual_screen("-fbdir", scratch) as display:
        pixels = Pixels(Path(scratch, "Xvfb_screen0"))
        home, cohort = Path(scratch, "home"), Path(scratch, "cohort.csv")
        ovscreen("simulate", "--women", WOMEN, "--out", cohort)
        ovscreen("import", cohort, "--lab", home / "lab")

        def launch(command: list[str], *sights: Callable[[], bool]) -> list[float]:
            variables = os.environ | display | {"OVSCREEN_HOME": str(home)}
            wait(lambda: not pixels.has_window())
            start = time.perf_counter()
            with subprocess.Popen(command, env=variables) as program:
                try:
                    return [wait(sight) - start for sight in sights]
                finally:
                    program.kill()

        rounds = [
            launch([*options.python, "-c", EMPTY_WINDOW], pixels.has_window)
            + launch(options.program, pixels.has_window, pixels.has_worklist)
            for _ in range(REPEATS)
        ]
        cold = os.environ | display | {"OVSCREEN_HOME": scratch, "OVSCREEN_CACHE": scratch}
        printed = subprocess.check_output(
            [sys.executable, "-c", FIRST_LAUNCH, f"{scratch}/lab"], env=cold, cwd=MAIN.parent
        )
    compiling, stall = map(float, printed.split())
    print(f"        the checkout's first launch: {compiling:.1f} s compiling, with a longest stall of {stall:.2f} s")
    empty, first_view, worklist = map(statistics.median, zip(*rounds, strict=True))
    print(f"        medians: empty window {empty:.2f} s, first view {first_view:.2f} s, worklist {worklist:.2f} s")
    verdicts.check("first view ÷ empty window", first_view / empty, high=3)
    verdicts.check("worklist ÷ empty window", worklist / empty, high=8)
    verdicts.finish()


if __name__ == "__main__":
    main()
