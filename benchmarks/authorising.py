"""Authorising 250 routine reports, beside release 0.1.0: python benchmarks/authorising.py CHECKOUT_OF_0.1.0"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measure import MAIN, Verdicts, run

REPORTS, ROUNDS = 250, 3
# The first report loads the fonts and the model, as a window has done before anyone signs.
AUTHORISE = """
import sys, time
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from {progress} import silent
from {lab} import Lab
from {signing} import authorise, routine_drafts
lab = Lab(Path(sys.argv[2]))
first, *rest = routine_drafts(lab).as_shown.items()
authorise(lab, dict([first]), "A. Signer", "", silent)
assert len(batch := dict(rest[:{count}])) == {count}
start = time.perf_counter()
authorise(lab, batch, "A. Signer", "", silent)
print(time.perf_counter() - start)
"""
MODULES = {
    "0.1.0": {"progress": "engine.progress", "lab": "engine.workflows.lab", "signing": "engine.workflows.signing"},
    "now": {
        "progress": "engine.core.progress",
        "lab": "engine.service.lab",
        "signing": "engine.service.reporting.signing",
    },
}


def one_report(checkout, modules, lab):
    """Its seconds, and its kilobytes."""
    shutil.copytree(lab, copy := lab.with_suffix(".copy"), dirs_exist_ok=True)
    printed = run(sys.executable, "-c", AUTHORISE.format(count=REPORTS, **modules), checkout, copy).output
    with closing(sqlite3.connect(copy / "lab.sqlite")) as connection:
        (size,) = connection.execute("SELECT avg(length(pdf)) FROM report_files").fetchone()
    return float(printed.split()[-1]) / REPORTS, size / 1000


if __name__ == "__main__":
    verdicts, (released,) = Verdicts(), sys.argv[1:] or sys.exit(__doc__)
    checkouts = {"0.1.0": Path(released), "now": MAIN.parent}
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, Path(__file__).with_name("large_file.py"), cohort := Path(scratch, "cohort.csv"), 2800)
        for name, checkout in checkouts.items():
            run(sys.executable, checkout / "main.py", "import", cohort, "--lab", Path(scratch, name[0]))
        rounds = [
            [one_report(checkout, MODULES[name], Path(scratch, name[0])) for name, checkout in checkouts.items()]
            for _ in range(ROUNDS)
        ]
    (old_seconds, old_size), (seconds, size) = map(min, zip(*rounds, strict=True))
    verdicts.check(f"a report's time, {seconds:.3f} s ÷ {old_seconds:.3f} s", seconds / old_seconds, high=0.5)
    verdicts.check(f"its size, {size:.1f} kB ÷ {old_size:.1f} kB", size / old_size, high=0.5)
    verdicts.finish()
