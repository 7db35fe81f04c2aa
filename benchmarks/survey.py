"""Every other command, page and Python function, on a large lab ÷ a small one: python benchmarks/survey.py

Times are this process's CPU time, so a busy machine changes them little. Work on one woman should hardly grow with
the lab, and no work should grow faster than the lab does. Backups are left to safe_keeping.py.
"""

import argparse
import gc
import io
import os
import shlex
import shutil
import tempfile
import time
import warnings
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from unittest import mock

import busy_lab
import pandas as pd
from measure import Verdicts
from window_timings import User

import ovscreen
from engine.cli.console import REFUSED
from engine.pathway.worklist import SignOff
from engine.service.imports.held_rows import held_rows
from engine.service.lab import Lab
from engine.service.reporting.patients import open_patient
from engine.service.reporting.signing import routine_drafts
from ovscreen_gui.launcher import run_command
from ovscreen_gui.shell.pages import LATER_PAGES

FEW_WOMEN = 300
MOST_FOR_ONE_WOMAN = 2
ON_ONE_WOMAN = (
    "details {her}",
    "details {her} --phone 07700900999 --reason Moved",
    "details {her} --name 'Ann Other' --reason Married",
    "enrol NEW-1 --born 1955-05-05 --name 'Bea Newcomer' --national-id 9990000018",
    "enter NEW-1 {today} CA125=14 --sample-id X1",
    "undo",
    "enter {other} {today} CA125=900",
    "record {other} told --whom 'Her GP'",
    "record {other} referred --note Gynaecology",
    "letters referral --patient {other} --out {out}",
    "report --patient {her} --out {out}",
    "authorise --patient {her} --name 'A. Signer'",
    "letters result --patient {her} --out {out}",
    "trace {report}",
    "subject-access {her} --out {out}/hers",
    "audit --search {her} --out {out}/audit.csv",
    "amend correct {her} {sampled} CA125 17 --reason Mistyped",
    "report --patient {her} --patient {other} --out {out}",
    "amend birth {her} 1955-05-05 --reason Mistyped",
    "amend merge NEW-1 {her} --reason Twice",
    "amend unmerge NEW-1 --reason Mistaken",
    "record {other} scan-normal",
    "record {other} case --site ovary",
    "held dismiss {held} --reason Repeated",
    "meeting --out {out}/meeting.pdf",
)
ON_NO_WOMAN = ("answers", "phrases --add haemolysed", "wording normal", "add-marker CA72-4", "columns", "link status")
ON_EVERYONE = (
    "held list",
    "waiting",
    "recall urgent --out {out}/list.csv",
    "recall overdue --out {out}/list.csv",
    "recall due --out {out}/list.xlsx",
    "recall flagged --out {out}/list.pdf",
    "audit --out {out}/audit.xlsx",
    "quality --out {out}/quality.pdf",
    "service-report --from 1990-01-01 --to 2100-01-01 --out {out}/service.pdf",
    "letters not-reached --out {out}",
    "risk-group Lynch2 --by-age 40=1 --by-age 70=10 --source Invented",
    "evaluate --out {out}/evaluation",
    "backup --no-passphrase --out {out}/lab.ovbackup",
    "restore {out}/lab.ovbackup --replace",
)


def cpu_seconds(act):
    gc.collect()
    start = time.process_time()
    act()
    return time.process_time() - start


def command(line, lab):
    with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
        status = run_command([*shlex.split(line), "--lab", str(lab)])
    if status == REFUSED:
        raise RuntimeError(f"{line}: {said.getvalue()}")


def commands(folder):
    lab = Lab(folder / "copy")
    drafts, listed = routine_drafts(lab), lab.overview().worklist
    words = {
        "her": drafts.patient_id[0],
        "other": drafts.patient_id[1],
        "sampled": pd.Timestamp(int(drafts.day[0]), unit="D").date(),
        "held": held_rows(lab)[0].key,
        "report": open_patient(lab, listed.patient_id[listed.sign_off == SignOff.ISSUED][0]).reports[0].number,
        "today": pd.Timestamp.today().date(),
        "out": shlex.quote(str(folder / "out")),
    }
    for line in (*ON_ONE_WOMAN, *ON_NO_WOMAN, *ON_EVERYONE):
        yield line.partition(" --out")[0], line in ON_EVERYONE, partial(command, line.format(**words), lab.folder)


def pages(folder):
    user = User(folder / "copy")
    window, worklist = user.window, user.window.worklist
    user.wait(lambda: worklist.table.cells.rows and user.jobs.idle)
    women = window.workspace.overview.worklist.patient_id

    def step(what, is_on_everyone, act):
        return what, is_on_everyone, partial(user.timed, act)

    yield step("listing everyone", True, worklist.everyone.click)
    yield step("sorting by name", True, lambda: worklist.sort_by(1))
    yield step("searching", True, lambda: worklist.search.setText("001"))
    yield step("opening a woman", False, lambda: worklist.show_woman(women[100]))
    yield step("opening another", False, lambda: worklist.show_woman(women[101]))
    worklist.show_list()
    yield step("refreshing", True, window.workspace.refresh)
    for page in LATER_PAGES:
        yield step(f"the {page} page", True, partial(window.go_to, page))
    window.go_to("Worklist")
    yield step("refreshing, with every page built", True, window.workspace.refresh)
    window.close()


def functions(folder):
    women = pd.read_csv(folder / "all.csv").patient_id.nunique()
    simulate = partial(ovscreen.simulate, "screening", women=women, enrich=40, seed=31)
    cohort = simulate()
    yield "simulate()", True, simulate
    yield "read()", True, partial(ovscreen.read, folder / "history.csv")
    yield "score(aligned=True)", True, partial(ovscreen.score, cohort, aligned=True)
    yield "evaluate(models)", True, partial(ovscreen.evaluate, cohort, models=["starter"], design="cohort")
    yield "evaluate(methods)", True, partial(ovscreen.evaluate, cohort, ["cutoff", "peb"], design="cohort")
    yield "recalibrate()", True, partial(ovscreen.recalibrate, cohort, design="cohort")


def survey(part, folder):
    for name in ("copy", "out"):
        shutil.rmtree(folder / name, ignore_errors=True)
    shutil.copytree(folder / "lab", folder / "copy")
    (folder / "out").mkdir()
    gc.freeze()
    return {(what, is_on_everyone): cpu_seconds(act) for what, is_on_everyone, act in part(folder)}


def measure(verdicts, folder, women, parts):
    small, large = folder / str(FEW_WOMEN), folder / str(women)
    for lab in (small, large):
        if not lab.exists():
            busy_lab.build(lab, int(lab.name))
    for part in parts:
        survey(part, small)  # loads the libraries
        few, many = survey(part, small), survey(part, large)
        for (what, is_on_everyone), seconds in many.items():
            least = few[what, is_on_everyone]
            most = women / FEW_WOMEN if is_on_everyone else MOST_FOR_ONE_WOMAN
            verdicts.check(f"{what}, {seconds:.3f} s ÷ {least:.3f} s", seconds / least, high=round(most))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, functions, pages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--women", type=int, default=10_000)
    parser.add_argument("--labs", type=Path, help="a folder in which to keep the labs, for another run today")
    parser.add_argument("--only", choices=parts)
    given, verdicts = parser.parse_args(), Verdicts()
    warnings.simplefilter("ignore", ovscreen.HeldRowsWarning)
    gc.set_threshold(50_000)  # as the program does
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch("engine.service.upkeep.background_backup.keep_backed_up", return_value=""),
        mock.patch("ovscreen_gui.backup_keeper.keep_backed_up", return_value=""),
    ):
        os.environ |= {"QT_QPA_PLATFORM": "offscreen", "OVSCREEN_HOME": scratch}
        chosen = [parts[given.only]] if given.only else parts.values()
        measure(verdicts, given.labs or Path(scratch), given.women, chosen)
    verdicts.finish()
