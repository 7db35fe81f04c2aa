"""For scale.py: a lab of a trial's size beside a small one."""

import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
from large_file import VISITS
from measure import note, ovscreen, run

HERE = Path(__file__).parent
WEEK = REPORTS = 250
IMPORT = """
import gc, sys, time
from pathlib import Path
from engine.core.progress import silent
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.imports.reading import ImportOptions, open_upload
for folder in sys.argv[2:]:  # the first only loads the libraries
    gc.collect()  # or a collection of what the libraries left falls in one run and not the other
    lab, start = Lab(Path(folder)), time.perf_counter()
    commit_import(lab, preview_import(lab, open_upload(Path(sys.argv[1]), silent), ImportOptions(), silent), silent)
print(time.perf_counter() - start)
"""
FIGURE = """
import io, time
from matplotlib.figure import Figure
def save():
    figure = Figure()
    for axes in figure.subplots(3):
        axes.plot(range(8))
    figure.savefig(io.BytesIO(), format="pdf")
save()
start = time.perf_counter()
for _ in range(20):
    save()
print((time.perf_counter() - start) / 20)
"""


def in_window(*arguments):
    return json.loads(run(sys.executable, HERE / "window_timings.py", *arguments).output.splitlines()[-1])


def write_files(folder):
    """The week is the latest visit of some of the trial's women."""
    run(sys.executable, HERE / "large_file.py", folder / "all.csv", VISITS + WEEK)
    table = pd.read_csv(folder / "all.csv")
    week = table.groupby("patient_id").tail(1).iloc[:: table.patient_id.nunique() // WEEK].head(WEEK)
    week.to_csv(folder / "week.csv", index=False)
    table.drop(week.index).to_excel(folder / "trial.xlsx", index=False)
    for women in (500, REPORTS):
        table[table.patient_id.isin(table.patient_id.unique()[:women])].to_csv(folder / f"{women}.csv", index=False)
        ovscreen("import", folder / f"{women}.csv", "--lab", folder / f"lab-{women}")
    ovscreen("simulate", "--women", 2000, "--enrich", 15, "--out", folder / "cohort.csv")


def measure(verdicts, folder, python_with_matplotlib):
    os.environ |= {"QT_QPA_PLATFORM": "offscreen", "OVSCREEN_HOME": str(folder / "home")}
    write_files(folder)
    note("importing the trial", ovscreen("import", folder / "trial.xlsx", "--lab", folder / "large"))

    def import_week(into):
        for scratch in ("warm", "target"):
            shutil.rmtree(folder / scratch, ignore_errors=True)
        if into:
            shutil.copytree(into, folder / "target")
            os.sync()
        return float(run(sys.executable, "-c", IMPORT, folder / "week.csv", folder / "warm", folder / "target").output)

    empty, large = (min(import_week(into) for _ in range(3)) for into in (None, folder / "large"))
    verdicts.check(f"a week's import, {large:.2f} s ÷ {empty:.2f} s in an empty lab", large / empty, high=2)
    small, large = (in_window("browse", folder / name) for name in ("lab-500", "large"))
    for what in small:
        verdicts.check(
            f"{what}, {large[what]:.3f} s ÷ {small[what]:.3f} s with 500 women", large[what] / small[what], high=2
        )
    longest = in_window("stalls", folder / "new", *(folder / name for name in ("trial.xlsx", "week.csv", "cohort.csv")))
    idle = longest.pop("idle")
    for what, seconds in longest.items():
        verdicts.check(f"longest stall in {what}, less idle's, ms", 1000 * (seconds - idle), high=100)

    before = os.times()
    batch = note(
        f"{REPORTS} reports, whole process",
        ovscreen("report", "--lab", folder / f"lab-{REPORTS}", "--all", "--out", folder / "pdf"),
    )
    verdicts.check("cores in use", (os.times().children_user - before.children_user) / batch.seconds, low=1.2)
    figure = float(run(python_with_matplotlib, "-c", FIGURE).output.split()[-1])
    verdicts.check(f"a report ÷ matplotlib's figure, {figure:.3f} s", batch.seconds / REPORTS / figure, high=2)
