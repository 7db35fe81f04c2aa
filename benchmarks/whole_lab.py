"""Importing, exporting and previewing a model in a large lab, each beside its peer. XlsxWriter must be installed.

Times are the least of several, taken by turns. The wall's are only worth reading on two idle cores. A large lab's
backup trails the command, and is waited for off the clock.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from large_file import write_cohort
from measure import MAIN, Verdicts, note, ovscreen, run, timed
from safe_keeping import compare, wait_for_backup

from engine.cli.console import REFUSED
from engine.service.lab import Lab

FEW_WOMEN, WEEK, VISITS_EACH = 500, 250, 7.4
SETUP = """
import pandas
from pathlib import Path
from engine.core.progress import silent
from engine.service.imports.reading import ImportOptions, open_upload, preview
from engine.service.lab import Lab
from engine.service.scoring.score_table import file_scorer, score_plan
folder, scorer = Path({folder!r}), file_scorer()
"""
SCORES = {
    "export": "scores = Lab(folder / 'large').scores(silent)",
    "score": "plan = preview(open_upload(folder / 'large.csv', silent), ImportOptions(), scorer, silent).ready()\n"
    "scores = score_plan(plan, scorer, silent)",
}


def write_files(folder, name, women):
    """Write a lab's history, and a week: the latest visit of some of its women."""
    write_cohort(folder / f"{name}.csv", round(women * VISITS_EACH))
    table = pd.read_csv(folder / f"{name}.csv", dtype=str)
    week = table.groupby("patient_id").tail(1).sample(WEEK, random_state=1)
    week.to_csv(folder / f"{name}-week.csv", index=False)
    table.drop(week.index).to_csv(folder / f"{name}.csv", index=False)


def import_into(lab, file, main=MAIN, copy_of=None):
    shutil.rmtree(lab, ignore_errors=True)
    if copy_of:
        shutil.copytree(copy_of, lab)
    os.sync()
    cost = run(sys.executable, main, "import", file, "--lab", lab)
    wait_for_backup(Lab(lab))
    return cost


def measure_imports(verdicts, folder, released, repeats):
    def history(name):
        file = folder / f"{name}.csv"
        return import_into(folder / name, file), import_into(folder / f"{name}-old", file, released)

    def week(name):
        return import_into(folder / "copy", folder / f"{name}-week.csv", copy_of=folder / name)

    history("small")  # which also compiles each release's kernels
    compare(verdicts, "importing the history", "in 0.2.0", [history("large") for _ in range(repeats)], high=0.5)
    pairs = [(week("large"), week("small")) for _ in range(repeats)]
    compare(verdicts, "importing a week", f"on {FEW_WOMEN} women", pairs, high=1.5)


def measure_previews(verdicts, folder, released, repeats):
    def preview(main, model, lab):
        file = main.parent / "resources" / "models" / f"{model}.ovmodel"
        cost = run(sys.executable, main, "activate", file, "--lab", folder / lab, exit_status=REFUSED)
        assert "would be in another category" in cost.output, cost.output
        return cost

    for model in ("starter", "starter-lstm"):
        pairs = [(preview(MAIN, model, "large"), preview(released, model, "large-old")) for _ in range(repeats)]
        compare(verdicts, f"previewing {model}", "in 0.2.0", pairs, high=0.5)


def measure_exports(verdicts, folder, repeats):
    commands = {"export": ("export", "--lab", folder / "large"), "score": ("score", folder / "large.csv")}
    pairs = [
        [ovscreen(*command, "--out", folder / f"{name}.csv") for name, command in commands.items()]
        for _ in range(repeats)
    ]
    compare(verdicts, "export as CSV", "for score", pairs, high=1)

    setup = SETUP.format(folder=str(folder))
    reading = "table = pandas.read_csv(folder / 'export.csv', parse_dates=['sample_date', 'next_due'])"
    peer = timed(setup + reading, "table.to_excel(folder / 'peer.xlsx', index=False, engine='xlsxwriter')").seconds
    for name, command in commands.items():
        ours = timed(setup + SCORES[name], "scores.save(folder / 'ours.xlsx', silent)", repeats).seconds
        what = f"writing the workbook of {name}, {ours:.2f} s ÷ {peer:.2f} s for pandas with XlsxWriter"
        verdicts.check(what, ours / peer, high=0.5)
        note(f"{name} as a workbook, whole process", ovscreen(*command, "--out", folder / "ours.xlsx"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of release 0.2.0")
    parser.add_argument("--women", type=int, default=50_000, help=f"in the large lab; at least {FEW_WOMEN}")
    parser.add_argument("--repeats", type=int, default=2)
    options, verdicts = parser.parse_args(), Verdicts()
    run(sys.executable, "-c", "import xlsxwriter")  # so as to fail now, and not at the end
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OVSCREEN_HOME"] = scratch
        folder, released = Path(scratch), options.checkout / "main.py"
        write_files(folder, "small", FEW_WOMEN)
        write_files(folder, "large", options.women)
        measure_imports(verdicts, folder, released, options.repeats)
        measure_previews(verdicts, folder, released, options.repeats)
        measure_exports(verdicts, folder, options.repeats)
    verdicts.finish()
