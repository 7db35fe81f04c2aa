"""A simulated lab to look around in."""

import datetime as dt
from pathlib import Path

from engine.importing.options import ImportOptions
from engine.outputs import write_table
from engine.progress import Progress
from engine.simulation.presets import working_lab
from engine.workflows.imports import commit_import, preview_import
from engine.workflows.lab import Lab
from engine.workflows.reading import open_upload


def build_demo(folder: Path, progress: Progress, women: int = 240) -> Lab:
    """In a scratch `folder`. Cancers are far commoner here than in life, so that every category appears."""
    results = folder / "simulated-results.csv"
    write_table(results, working_lab(women, dt.date.today(), seed=2), progress)
    lab = Lab(folder / "lab")
    lab.change(name="Demo lab", address="Every woman and result here is simulated")
    commit_import(lab, preview_import(lab, open_upload(results, progress), ImportOptions(), progress), progress)
    return lab
