"""Her page and the worklist in a real window: python benchmarks/charts.py CHECKOUT_OF_0.2.0

Linux, with Xvfb. Each time is given on the clock and as the window's own CPU time, which is less
swayed by whatever else the computer is doing. `starting.py` checks that the worklist still shows as soon.
"""

import datetime as dt
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import MAIN, Verdicts, ovscreen, run
from window_timings import User

sys.path.append(str(MAIN.parent / "installer"))
from screen import virtual_screen

WOMEN, RESULTS, LARGE_LAB = 8, 40, 50_000
CLOCKS = ("on the clock", "in CPU time")
ROUNDS, DRAG_SECONDS, SCROLLS = 3, 3, 300


def write_results(path, women, results):
    """Write two markers every four months, with a new lot each year. Every fourth woman ends with a rise."""
    chance, lines = random.Random(1), ["patient_id,date_of_birth,sample_date,CA125,HE4,lot"]
    for her in range(women):
        for visit in range(results):
            day = dt.date.today() - dt.timedelta(10 + 122 * (results - 1 - visit))
            rise = 1.5 ** max(visit + 3 - results, 0) if her % 4 == 0 and results == RESULTS else 1
            ca125, he4 = 14 * rise * chance.lognormvariate(0, 0.15), 50 * chance.lognormvariate(0, 0.08)
            lines.append(f"W{her:05},1958-03-02,{day},{ca125:.1f},{he4:.0f},L{visit // 3}")
    path.write_text("\n".join(lines))
    return path


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def taken(user, act):
    """Time an act until its jobs have ended and the window is painted."""
    start = clocks()
    user.timed(act)
    user.application.processEvents()
    return clocks() - start


def opened(folder):
    user = User(folder)
    user.window.resize(1366, 768)
    user.wait(lambda: user.window.worklist.table.isVisible() and user.jobs.idle)
    return user


def show(user, her):
    """Time her page from the list, until it is painted."""
    user.window.worklist.show_list()
    user.timed(lambda: None, 0.05)
    seconds = taken(user, lambda: user.window.worklist.show_woman(f"W{her:05}"))
    assert user.window.worklist.patient.isVisible()
    return seconds


def opening(user):
    first, *rest = (show(user, her % WOMEN) for her in range(3 * WOMEN + 1))
    return np.array([first, np.median(rest, axis=0)])


def dragging(user):
    """Count the frames a second in which her charts, enlarged and zoomed in, have moved and been painted."""
    from PySide6.QtCore import QEvent, QPointF, Qt
    from PySide6.QtGui import QMouseEvent

    show(user, 0)
    charts = user.window.worklist.patient.charts
    charts.enlarge_button.click()
    charts.view.zoom(1.5)
    user.timed(lambda: None, 0.2)
    plot, left = charts.view.plots[1], Qt.MouseButton.LeftButton

    def send(kind, x, button):
        where = QPointF(x, plot.height() / 2)
        event = QMouseEvent(kind, where, plot.mapToGlobal(where), button, left, Qt.KeyboardModifier.NoModifier)
        user.application.sendEvent(plot.viewport(), event)
        user.application.processEvents()

    send(QEvent.Type.MouseButtonPress, 300, left)
    frames, start = 0, clocks()
    while time.perf_counter() < start[0] + DRAG_SECONDS:
        before = charts.view.plots[0].x_range
        send(QEvent.Type.MouseMove, 520 - abs(200 - 5 * frames % 400), Qt.MouseButton.NoButton)
        frames += charts.view.plots[0].x_range != before
    return frames / (clocks() - start)


def scrolling(user):
    """Give the longest that a jump to any part of the list takes to be painted."""
    worklist = user.window.worklist
    user.timed(worklist.everyone.click)
    bar, chance = worklist.table.verticalScrollBar(), random.Random(1)
    assert worklist.table.cells.rows == LARGE_LAB
    return np.max([taken(user, lambda: bar.setValue(chance.randrange(bar.maximum()))) for _ in range(SCROLLS)], axis=0)


def in_window(checkout, measure, lab):
    return np.array(json.loads(run(sys.executable, __file__, checkout, measure.__name__, lab).output.splitlines()[-1]))


def main(earlier):
    verdicts, now = Verdicts(), MAIN.parent
    with tempfile.TemporaryDirectory() as scratch, virtual_screen() as display:
        folder = Path(scratch)
        os.environ |= display | {"OVSCREEN_HOME": scratch}
        os.environ.pop("PYTHONPATH", None)
        labs = {earlier: folder / "earlier", now: folder / "now"}
        for checkout, lab in labs.items():
            results = write_results(folder / "few.csv", WOMEN, RESULTS)
            run(sys.executable, checkout / "main.py", "import", results, "--lab", lab)
        rounds = [[in_window(checkout, opening, lab) for checkout, lab in labs.items()] for _ in range(ROUNDS)]
        (first_was, was), (first, seconds) = np.min(rounds, axis=0)
        frames = in_window(now, dragging, labs[now])
        ovscreen("import", write_results(folder / "many.csv", LARGE_LAB, 7), "--lab", folder / "large")
        stall = in_window(now, scrolling, folder / "large")
    for at, clock in enumerate(CLOCKS):
        print(f"        {clock}, opening a woman: {seconds[at]:.3f} s, and in 0.2.0 {was[at]:.3f} s")
        print(f"        the first that is opened: {first[at]:.3f} s, and in 0.2.0 {first_was[at]:.3f} s")
        verdicts.check(f"opening a woman with {RESULTS} results ÷ 0.2.0", seconds[at] / was[at], high=2)
        verdicts.check("frames a second in dragging her charts", frames[at], low=30)
        verdicts.check("longest stall in scrolling, in ms", 1000 * stall[at], high=100)
    verdicts.finish()


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]).resolve())
    sys.path.insert(0, sys.argv[1])
    user = opened(Path(sys.argv[3]))
    print(json.dumps({each.__name__: each for each in (opening, dragging, scrolling)}[sys.argv[2]](user).tolist()))
    user.window.close()
