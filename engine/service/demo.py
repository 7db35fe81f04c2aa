"""A simulated lab to look around in."""

import datetime as dt
from pathlib import Path

import numpy as np

from engine.core.columns import map_distinct
from engine.core.outputs import Days, write_table
from engine.core.progress import Progress
from engine.importing.options import ImportOptions
from engine.service.imports.reading import open_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.simulation.presets import working_lab

LOT_DAYS = 180
SITES = ("North clinic", "South clinic")


def build_demo(folder: Path, progress: Progress, women: int = 240) -> Lab:
    """Make a simulated lab in a scratch `folder`. Cancers are far commoner than in life, so every category appears."""
    results = folder / "simulated-results.csv"
    table = working_lab(women, dt.date.today(), seed=6)
    patient_ids, sampled = table["patient_id"], table["sample_date"]
    assert isinstance(patient_ids, np.ndarray) and isinstance(sampled, Days)
    table["lot"] = map_distinct(sampled.days // LOT_DAYS, lambda number: f"L{number:.0f}")
    table["site"] = map_distinct(patient_ids, lambda patient_id: SITES[int(patient_id[-1]) % len(SITES)])
    write_table(results, table, progress)
    lab = Lab(folder / "lab")
    lab.change(name="Demo lab", address="Every woman and result here is simulated")
    commit_import(lab, preview_import(lab, open_upload(results, progress), ImportOptions(), progress), progress)
    return lab
