"""Where OvScreen keeps things for the user who runs it."""

import os
import secrets
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return Path(os.environ.get("OVSCREEN_HOME") or platformdirs.user_data_path("OvScreen", appauthor=False))


def default_lab_folder() -> Path:
    return data_folder() / "lab"


def cache_folder() -> Path:
    return Path(os.environ.get("OVSCREEN_CACHE") or platformdirs.user_cache_path("OvScreen", appauthor=False))


def fault_log() -> Path:
    return data_folder() / "faults.log"


def new_private_file(folder: Path, suffix: str) -> Path:
    """Not by tempfile, which on Windows takes a denial for a clash of names, and tries again for hours."""
    path = folder / f".ovscreen-{secrets.token_hex(8)}{suffix}"
    path.touch(mode=0o600, exist_ok=False)
    return path
