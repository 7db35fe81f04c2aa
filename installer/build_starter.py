"""Rebuild the bundled starter models from the simulator: python installer/dev.py starter"""

import sys
import tempfile
from pathlib import Path

from engine.workflows.scorer import STARTERS
from ovscreen_gui.launcher import run_command

COHORT = ["--preset", "screening", "--women", "20000", "--enrich", "15", "--seed", "1"]


def main() -> int:
    change_point, both, alone = STARTERS
    fits = {
        change_point: ["--name", "Starter"],
        both: ["--name", "Starter LSTM", "--method", "lstm"],
        alone: ["--name", "Starter LSTM, CA125 alone", "--method", "lstm", "--markers", "CA125"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        cohort = str(Path(scratch) / "simulated-screening.csv")
        status = run_command(["simulate", *COHORT, "--out", cohort])
        for path, options in fits.items():
            status = status or run_command(["fit", cohort, *options, "--seed", "1", "--out", str(path)])
            path.chmod(0o644)  # outputs are private by default, and these ship with the program
    return status


if __name__ == "__main__":
    sys.exit(main())
