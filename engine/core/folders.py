"""Where OvScreen keeps things for the user who runs it."""

import os
import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from engine.core.folder_access import close_to_others

LAB_DATABASE, LAB_BACKUPS = "lab.sqlite", "backups"  # in a lab's folder
TEMPORARY_FILES_KEPT_SECONDS = 7 * 86_400  # a demo may stay open for days
SCANNER_WAITS = (0.05, 0.15, 0.3, 0.5, 1.0)


def data_folder() -> Path:
    return Path(os.environ.get("OVSCREEN_HOME") or platformdirs.user_data_path("OvScreen", appauthor=False))


def default_lab_folder() -> Path:
    return data_folder() / "lab"


def is_server_address(place: object) -> bool:
    """Whether it names a shared lab, and not a folder."""
    return str(place).lstrip().lower().startswith(("postgresql:", "postgres:"))


def remembered_address_file() -> Path:
    return data_folder() / "shared-lab.txt"


def default_lab() -> str:
    """Name the window's lab: the shared one that it last signed in to, or else the user's own folder."""
    try:
        address = remembered_address_file().read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        address = ""
    return address if is_server_address(address) else str(default_lab_folder())


def is_a_labs_own(path: Path) -> bool:
    """Whether it is any lab's database, one of that database's journals, or a file among its backups."""
    path = path.resolve()
    is_in_a_lab = path.parent.name.casefold() == LAB_BACKUPS and (path.parents[1] / LAB_DATABASE).exists()
    return path.name.casefold().partition("-")[0] == LAB_DATABASE or (is_in_a_lab and path.exists())


def cache_folder() -> Path:
    return Path(os.environ.get("OVSCREEN_CACHE") or platformdirs.user_cache_path("OvScreen", appauthor=False))


def fault_log() -> Path:
    return data_folder() / "faults.log"


def make_private_folder(folder: Path) -> None:
    """Make it, and any that are missing above it, for this user alone: the names of files may be women's IDs."""
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir(mode=0o700, exist_ok=True)
            close_if_empty(each)


def close_if_empty(folder: Path) -> None:
    """Make a folder private before it is filled. One that has files, or is like /tmp, is not ours to close."""
    with suppress(OSError):  # it may be missing, another's, or on a disk that has no modes
        if not any(folder.iterdir()) and not folder.stat().st_mode & stat.S_ISVTX:
            close_to_others(folder)


def close_lab_folder(folder: Path) -> None:
    """Make a lab's files private, and its folder too unless that has someone's other files in it."""
    own = [*folder.glob(f"{LAB_DATABASE}*"), *folder.glob(LAB_BACKUPS)]
    is_the_labs_alone = len(own) == len(list(folder.iterdir()))
    for path in (*own, *folder.glob(f"{LAB_BACKUPS}/*"), *([folder] if is_the_labs_alone else [])):
        with suppress(OSError):  # it may be on a disk that has no modes
            close_to_others(path)


def use_private_temporary_folder() -> None:
    """Keep this process out of the system's: printing spools the pages there, and a kill would leave them."""
    folder = data_folder() / "temporary"
    with suppress(OSError):  # a window must open even where the user can write nothing
        make_private_folder(folder)
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
        for left in folder.iterdir():
            if time.time() - left.stat().st_mtime > TEMPORARY_FILES_KEPT_SECONDS:
                (shutil.rmtree if left.is_dir() else os.remove)(left)


def patiently(act: Callable[[], object]) -> None:
    """Replace or delete a file that a virus scanner may be holding, as it does for a moment after one is written."""
    for seconds in SCANNER_WAITS:
        with suppress(PermissionError):
            act()
            return
        time.sleep(seconds)
    act()


def discard(temporary: Path) -> None:
    """The work that the file served is over, and must not be reported as failed because the file is held."""
    with suppress(OSError):
        patiently(lambda: temporary.unlink(missing_ok=True))


def new_private_file(folder: Path, suffix: str) -> Path:
    """Not by tempfile, which on Windows takes a denial for a clash of names, and tries again for hours."""
    path = folder / f".ovscreen-{secrets.token_hex(8)}{suffix}"
    path.touch(mode=0o600, exist_ok=False)
    return path
