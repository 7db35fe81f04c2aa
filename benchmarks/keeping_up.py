"""In a large shared lab: how soon a window shows a colleague's change.

FOLDER, if given, keeps the cohort's lab for the next run, as it does for shared_lab.py.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from measure import Verdicts
from shared_lab import OWNER, PASSWORD, Team, running_server, write_lab
from window_timings import User

from engine.core.formatting import iso_date, today
from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.sharing.moving import share

CHANGES = 12


def follow(verdicts, team):
    user, colleague, delays, stalls = User(team.url()), team.service(), [], []
    workspace = user.window.workspace
    user.wait(lambda: hasattr(workspace, "overview") and user.jobs.idle)
    idle, arrived = user.timed(lambda: None, 3)[1], []
    workspace.women_changed.connect(arrived.append)  # after the pages, which have then been told

    def change(her, pause):
        time.sleep(pause)
        colleague.record(her, "note", iso_date(today()))
        return time.perf_counter()

    with ThreadPoolExecutor(1) as elsewhere:
        for number, her in enumerate(workspace.overview.worklist.patient_id[:CHANGES]):
            arrived.clear()
            stored = elsewhere.submit(change, her, number / CHANGES)  # at every phase of the window's asking
            stalls.append(user.timed(lambda: user.wait(lambda: arrived))[1])
            delays.append(time.perf_counter() - stored.result())
    user.window.close()
    print(f"        {len(workspace.overview.worklist):,} women; the median delay is {statistics.median(delays):.2f} s")
    verdicts.check("longest delay before a colleague's change is shown, s", max(delays), high=2)
    verdicts.check("longest stall meanwhile, less idle's, ms", 1000 * (max(stalls) - idle), high=100)


def main():
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as scratch, running_server(settings={}) as server:
        os.environ |= {"OVSCREEN_HOME": scratch, "QT_QPA_PLATFORM": "offscreen", "PGPASSWORD": PASSWORD}
        cohort = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (cohort / "lab").exists():
            write_lab(cohort)
        lab = Lab(shutil.copytree(cohort / "lab", Path(scratch, "moved")))
        server.make_database("lab", OWNER)
        with closing(Team(server, "lab")) as team:
            share(lab, team.lab(), silent)
            follow(verdicts, team)
    verdicts.finish()


if __name__ == "__main__":
    main()
