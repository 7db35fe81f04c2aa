"""Eight processes import, sign, amend and record in one shared lab for five minutes, through kills and restarts."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "installer"))
from support.team_runs import run

if __name__ == "__main__":
    run(seconds=300, seed=2)
