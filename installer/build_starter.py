"""Rebuild bundled starter models from the simulator: python installer/dev.py starter [NAME...]

Without a name it rebuilds them all.
"""

import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engine.methods.model_file import SEEN_WOMEN
from engine.service.scoring.scorer import STARTERS
from ovscreen_gui.launcher import run_command


@dataclass(frozen=True)
class Part:
    """One simulated programme in a starter's cohort."""

    preset: str
    women: int
    enrichment: float
    seed: int


@dataclass(frozen=True)
class Recipe:
    cohort: tuple[Part, ...]
    options: tuple[str, ...]  # of `ovscreen fit`


# The carriers bring the premenopausal women.
CHANGE_POINT_COHORT = (Part("screening", 40_000, 15, seed=1), Part("carriers", 2000, 0, seed=2))

NETWORK_COHORT = (Part("screening", 100_000, 15, seed=1), Part("carriers", 6000, 2, seed=2))
# So large a cohort bears a larger network, and more training.
NETWORK = ("--method", "lstm", "--units", "16", "--epochs", "120", "--batch", "64")

RECIPES = {
    "starter": Recipe(CHANGE_POINT_COHORT, ("--name", "Starter")),
    # The second engine.
    "starter-lstm": Recipe(NETWORK_COHORT, ("--name", "Starter LSTM", *NETWORK)),
    "starter-lstm-ca125": Recipe(
        NETWORK_COHORT, ("--name", "Starter LSTM, CA125 alone", *NETWORK, "--markers", "CA125")
    ),
}


def run(*arguments: object) -> None:
    if status := run_command(list(map(str, arguments))):
        sys.exit(status)


def write_cohort(path: Path, parts: tuple[Part, ...]) -> None:
    tables = []
    for part in parts:
        size = ("--women", part.women, "--enrich", part.enrichment)
        run("simulate", "--preset", part.preset, *size, "--seed", part.seed, "--out", path)
        table = pd.read_csv(path, dtype=str)
        tables.append(table.assign(patient_id=table.patient_id + f"-{part.seed}"))
    pd.concat(tables).to_csv(path, index=False)


def forget_women(path: Path) -> None:
    """Drop the hashes of the training women. They are simulated, so a real woman could match one only by chance."""
    with zipfile.ZipFile(path) as archive:
        parts = [(part, archive.read(part)) for part in archive.infolist() if part.filename != f"{SEEN_WOMEN}.npy"]
    with zipfile.ZipFile(path, "w") as archive:
        for part, content in parts:
            archive.writestr(part, content)


def build(path: Path, recipe: Recipe) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cohort = Path(scratch) / "simulated-screening.csv"
        write_cohort(cohort, recipe.cohort)
        run("fit", cohort, *recipe.options, "--seed", 1, "--out", path)
    forget_women(path)
    path.chmod(0o644)  # outputs are private by default, and these ship with the program


def main(names: list[str]) -> None:
    paths = {path.stem: path for path in STARTERS}
    if unknown := [name for name in names if name not in paths]:
        sys.exit(f"There is no starter called {unknown[0]}. The starters are {', '.join(paths)}.")
    for name in names or paths:
        build(paths[name], RECIPES[name])


if __name__ == "__main__":
    main(sys.argv[1:])
