"""Write a simulated cohort to a file."""

from pathlib import Path

from engine import __version__
from engine.core.outputs import write_table
from engine.core.progress import Progress
from engine.simulation.presets import simulate


def save_simulation(
    path: Path, preset: str, women: int | None, enrichment: float, seed: int, progress: Progress
) -> None:
    about = [f"Every woman here is simulated: OvScreen {__version__}, preset {preset}, seed {seed}."]
    write_table(path, simulate(preset, women, enrichment, seed), progress, about)
