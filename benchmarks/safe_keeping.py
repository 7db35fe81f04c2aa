"""A small change, and `check`, on 50,000 women: python benchmarks/safe_keeping.py CHECKOUT_OF_0.2.0 [FOLDER]

Release 0.2.0 makes each lab, and this one upgrades a copy. FOLDER, if given, keeps them for the next run. Times are
the least of several, taken by turns. The wall's are only worth reading on two idle cores.
"""

import os
import secrets
import shutil
import sys
import tempfile
import time
from pathlib import Path

from large_file import write_cohort
from measure import Verdicts, ovscreen, run

from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.background_backup import is_under_way
from engine.service.upkeep.backing_up import back_up_automatically, is_behind

VISITS = {"small": 3_700, "large": 370_000}  # of 500 women, and 50,000
CHANGES, CHECKS = 3, 2


def compare(verdicts, what, peer, pairs, high):
    for clock, name in (("seconds", "wall"), ("cpu_seconds", "CPU")):
        ours, theirs = (min(getattr(cost, clock) for cost in costs) for costs in zip(*pairs, strict=True))
        verdicts.check(f"{what}, {name}, {ours:.2f} s ÷ {theirs:.2f} s {peer}", ours / theirs, high=high)


def wait_for_backup(lab):
    start = time.perf_counter()
    while is_under_way(lab):
        time.sleep(0.2)
    return time.perf_counter() - start


def measure(verdicts, folder, released):
    def old(*arguments):
        return run(sys.executable, released / "main.py", *arguments)

    def letterhead(command, name):
        return command("letterhead", "--name", secrets.token_hex(4), "--lab", folder / name)

    def note(name):
        return ovscreen("record", "SIM-00001", "discuss", "--note", secrets.token_hex(4), "--lab", folder / name)

    for name, visits in VISITS.items():
        if not (folder / name).exists():
            write_cohort(folder / f"{name}.csv", visits)
            old("import", folder / f"{name}.csv", "--lab", folder / f"{name}-old")
            Lab(shutil.copytree(folder / f"{name}-old", folder / name)).settings()
    large = Lab(folder / "large")

    pairs = [
        (ovscreen("check", "--lab", large.folder), old("check", "--lab", folder / "large-old")) for _ in range(CHECKS)
    ]
    compare(verdicts, "check", "in 0.2.0", pairs, high=0.5)

    # This release's small lab checks its backup at once, so 0.2.0's is the harder to match.
    costs = [
        (letterhead(ovscreen, "large"), letterhead(ovscreen, "small"), letterhead(old, "small-old"))
        for _ in range(CHANGES)
    ]
    compare(verdicts, "letterhead", "on 500 women", [each[:2] for each in costs], high=1.5)
    compare(verdicts, "letterhead", "on 500 women in 0.2.0", [each[::2] for each in costs], high=1.5)
    compare(verdicts, "a note", "on 500 women", [(note("large"), note("small")) for _ in range(CHANGES)], high=1.5)
    verdicts.check("the backup trails the last change by, s", wait_for_backup(large), high=600)
    verdicts.check("backups that lack the last change", is_behind(large), high=0)

    large.change(name=secrets.token_hex(4))
    start = time.process_time()
    back_up_automatically(large, silent)
    print(
        f"        checking and writing that backup, which nobody waits for: {time.process_time() - start:.1f} s of CPU"
    )


if __name__ == "__main__":
    verdicts, (checkout, *kept) = Verdicts(), sys.argv[1:] or sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OVSCREEN_HOME"] = scratch
        measure(verdicts, Path(kept[0] if kept else scratch), Path(checkout))
    verdicts.finish()
