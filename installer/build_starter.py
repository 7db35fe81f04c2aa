"""Rebuild the bundled starter model from the simulator: python installer/dev.py starter"""

import sys
import tempfile
from pathlib import Path

from engine.workflows.scorer import STARTER
from ovscreen_gui.launcher import run_command

COHORT = ["--preset", "screening", "--women", "20000", "--enrich", "15", "--seed", "1"]


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        cohort = str(Path(scratch) / "simulated-screening.csv")
        fit = ["fit", cohort, "--name", "Starter", "--seed", "1", "--out", str(STARTER)]
        return run_command(["simulate", *COHORT, "--out", cohort]) or run_command(fit)


if __name__ == "__main__":
    sys.exit(main())
