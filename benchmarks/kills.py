"""Kill OvScreen 25 times in each of import, sign-off, backup, migration and restore. Takes about five minutes."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.kill_runs import run

if __name__ == "__main__":
    run(kills_of_each=25, women=1500, seed=1)
