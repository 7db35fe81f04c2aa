"""Kill OvScreen 25 times each in import, sign-off, backup, migration, an upgrade from 0.1.0 and restore."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.kill_runs import run

if __name__ == "__main__":
    run(kills_of_each=25, women=1500, seed=1)
