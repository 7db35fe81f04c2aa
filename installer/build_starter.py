"""Rebuild the bundled starter models from the simulator: python installer/dev.py starter"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from engine.service.scoring.scorer import STARTERS
from ovscreen_gui.launcher import run_command

NETWORK = ["--method", "lstm", "--epochs", "60", "--dropout", "0.1"]  # so large a cohort bears more training


def run(*arguments: object) -> None:
    if status := run_command(list(map(str, arguments))):
        sys.exit(status)


def write_cohort(path: Path, carriers_enrichment: int) -> None:
    """The carriers bring the premenopausal women."""
    parts = []
    for seed, (preset, women, enrichment) in enumerate(
        (("screening", 40_000, 15), ("carriers", 2000, carriers_enrichment)), 1
    ):
        run("simulate", "--preset", preset, "--women", women, "--enrich", enrichment, "--seed", seed, "--out", path)
        part = pd.read_csv(path, dtype=str)
        parts.append(part.assign(patient_id=part.patient_id + f"-{preset}"))
    pd.concat(parts).to_csv(path, index=False)


def main() -> None:
    change_point, both, alone = STARTERS
    with tempfile.TemporaryDirectory() as scratch:
        cohort = Path(scratch) / "simulated-screening.csv"
        for path, carriers_enrichment, options in (
            (both, 2, ["--name", "Starter LSTM", *NETWORK]),
            (alone, 2, ["--name", "Starter LSTM, CA125 alone", *NETWORK, "--markers", "CA125"]),
            (change_point, 0, ["--name", "Starter", "--iterations", "2400"]),
        ):
            write_cohort(cohort, carriers_enrichment)
            run("fit", cohort, *options, "--seed", 1, "--out", path)
            path.chmod(0o644)  # outputs are private by default, and these ship with the program


if __name__ == "__main__":
    main()
