"""A shared lab of 50,000 women beside the same lab in a folder, on a throwaway server with its default settings.

Each figure is the median of several, taken by turns. FOLDER, if given, keeps the cohort's lab for the next run.
"""

import gc
import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
from large_file import write_cohort
from measure import Verdicts, ovscreen

from engine.core.progress import silent
from engine.service.imports.reading import ImportOptions, open_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.reporting.patients import open_patient
from engine.service.sharing.moving import share
from engine.service.sharing.news import catch_up
from engine.service.sharing.people import Role, add_person
from engine.service.sharing.signing_in import sign_in
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "installer"))
from support.relay import Relay
from support.shared_labs import OWNER, PASSWORD, Team, running_server

VISITS, WEEK, WEEKS = 370_000, 250, 6


def write_lab(folder):
    """Each week is the latest visit of some of the trial's women."""
    write_cohort(folder / "all.csv", VISITS + WEEK * WEEKS)
    table = pd.read_csv(folder / "all.csv")
    weeks = table.groupby("patient_id").tail(1).sample(WEEK * WEEKS, random_state=1)
    for week in range(WEEKS):
        weeks.iloc[week::WEEKS].to_csv(folder / f"week-{week}.csv", index=False)
    table.drop(weeks.index).to_csv(folder / "trial.csv", index=False)
    ovscreen("import", folder / "trial.csv", "--lab", folder / "lab")


def seconds(work, *arguments):
    gc.collect()
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def compare(verdicts, what, work, labs, cases):
    """The first case only warms each side up."""
    times = [[seconds(work, lab, case) for lab in labs] for case in cases][1:]
    local, shared = map(statistics.median, zip(*times, strict=True))
    verdicts.check(f"{what}, {shared:.3f} s ÷ {local:.3f} s in a folder", shared / local, high=2)


def import_week(lab, path):
    commit_import(lab, preview_import(lab, open_upload(path, silent), ImportOptions(), silent), silent)


def measure(verdicts, cohort, scratch, team):
    local, moved = (Lab(shutil.copytree(cohort / "lab", scratch / name)) for name in ("local", "moved"))
    print(f"        moving the lab, with its check and backup: {seconds(share, moved, team.lab(), silent):.0f} s")
    add_person(team.lab(), "scientist", Role.SCIENTIST, PASSWORD)
    team.server.as_superuser("VACUUM", "CHECKPOINT", database=team.database)  # as it would soon have by itself
    labs = (local, shared := team.lab("scientist"))
    seen = shared.overview()
    ((size,),) = team.sql(OWNER, "SELECT pg_database_size(current_database())")
    print(f"        {len(seen.worklist):,} women, in {size / 1e6:,.0f} MB")

    compare(verdicts, f"importing {WEEK} results", import_week, labs, sorted(cohort.glob("week-*.csv")))
    compare(verdicts, "opening the worklist", lambda lab, _: lab.overview(), labs, range(8))
    everyone = seen.worklist.patient_id
    women = [*everyone[:20], *everyone[:: len(everyone) // 20]]
    compare(verdicts, "opening a woman", open_patient, labs, women)
    verdicts.check(f"catching up with {WEEK * WEEKS:,} changed women, s", seconds(catch_up, shared, seen), high=1)
    print(f"        asking for news when there is none: {1000 * seconds(catch_up, shared, shared.overview()):.1f} ms")

    with closing(Relay(team.server.port)) as relay, closing(sign_in(relay.url(team, "scientist"), PASSWORD)) as far:
        trips = []
        for her in women:
            before = relay.round_trips
            open_patient(far, her)
            trips.append(relay.round_trips - before)
    verdicts.check("round trips to open a woman, at most", max(trips), high=15)
    print(f"        check: {seconds(check_lab, shared, silent):.0f} s")
    print(f"        backup: {seconds(back_up, shared, scratch / 'lab.ovbackup', '', silent):.0f} s")


def main():
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as scratch, running_server(settings={}) as server:
        os.environ["OVSCREEN_HOME"] = scratch
        cohort = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (cohort / "lab").exists():
            write_lab(cohort)
        server.make_database("lab", OWNER)
        with closing(Team(server, "lab")) as team:
            measure(verdicts, cohort, Path(scratch), team)
    verdicts.finish()


if __name__ == "__main__":
    main()
