"""Where OvScreen keeps things for the user who runs it."""

import os
import secrets
from pathlib import Path

import platformdirs

LAB_DATABASE, LAB_BACKUPS = "lab.sqlite", "backups"  # in a lab's folder


def data_folder() -> Path:
    return Path(os.environ.get("OVSCREEN_HOME") or platformdirs.user_data_path("OvScreen", appauthor=False))


def default_lab_folder() -> Path:
    return data_folder() / "lab"


def is_a_labs_own(path: Path) -> bool:
    """Whether it is any lab's database, one of that database's journals, or a file among its backups."""
    path = path.resolve()
    is_in_a_lab = path.parent.name.casefold() == LAB_BACKUPS and (path.parents[1] / LAB_DATABASE).exists()
    return path.name.casefold().partition("-")[0] == LAB_DATABASE or (is_in_a_lab and path.exists())


def cache_folder() -> Path:
    return Path(os.environ.get("OVSCREEN_CACHE") or platformdirs.user_cache_path("OvScreen", appauthor=False))


def fault_log() -> Path:
    return data_folder() / "faults.log"


def new_private_file(folder: Path, suffix: str) -> Path:
    """Not by tempfile, which on Windows takes a denial for a clash of names, and tries again for hours."""
    path = folder / f".ovscreen-{secrets.token_hex(8)}{suffix}"
    path.touch(mode=0o600, exist_ok=False)
    return path
