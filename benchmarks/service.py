"""A service of 50,000 women: python benchmarks/service.py

Its report and its Quality page are timed beside importing the women, and letters beside reports. It takes 3 minutes.
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
from large_lab import HERE, WEEK, in_window
from measure import Verdicts, note, ovscreen, run

from engine.simulation.invented_people import invented_details

VISITS = 367_000  # of some 50,000 women


def write_files(folder):
    run(sys.executable, HERE / "large_file.py", folder / "all.csv", VISITS + 2 * WEEK)
    table = pd.read_csv(folder / "all.csv")
    latest = table.groupby("patient_id").tail(1)
    week = latest[latest.CA125.median() > latest.CA125].iloc[::40].head(2 * WEEK)
    week.to_csv(folder / "week.csv", index=False)
    table.drop(week.index).to_excel(folder / "trial.xlsx", index=False)
    women = latest.patient_id.to_numpy(dtype=object)
    details = invented_details(women)
    del details["name"]  # the demo's few would be namesakes
    pd.DataFrame({"patient_id": women, "name": [f"Woman Number{her[-5:]}" for her in women], **details}).to_csv(
        folder / "register.csv", index=False
    )
    return len(women)


def measure(verdicts, folder):
    os.environ |= {"QT_QPA_PLATFORM": "offscreen", "OVSCREEN_HOME": str(folder / "home")}
    women, lab = write_files(folder), ("--lab", folder / "lab")
    ovscreen("score", folder / "week.csv")  # the kernels compile once for an installation
    imported = note(f"importing {women:,} women", ovscreen("import", folder / "trial.xlsx", "--history", *lab))
    note("their names, addresses and doctors", ovscreen("import", folder / "register.csv", *lab))
    for what, command in (
        (
            "the service report, of every year",
            ("service-report", "--from", "1990-01-01", "--to", "2100-01-01", "--out", folder / "service.pdf"),
        ),
        ("the Quality page", ("quality",)),
    ):
        verdicts.check(
            f"{what} ÷ importing", note(what, ovscreen(*command, *lab)).seconds / imported.seconds, high=0.25
        )

    ovscreen("import", folder / "week.csv", *lab)
    times = in_window("letters", folder / "lab", folder / "pdf")
    print(
        f"        {WEEK} letters, each with its doctor's: {times['letters']:.2f} s; reports: {times['reports']:.2f} s"
    )
    verdicts.check("letters ÷ reports", times["letters"] / times["reports"], high=1)
    longest = in_window("pages", folder / "lab")
    idle = longest.pop("idle")
    for what, seconds in longest.items():
        verdicts.check(f"longest stall in {what}, less idle's, ms", 1000 * (seconds - idle), high=100)


if __name__ == "__main__":
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as scratch:
        measure(verdicts, Path(scratch))
    verdicts.finish()
