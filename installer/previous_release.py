"""The last release's Windows installer, built from its own commit by its own script, for the check to upgrade from."""

import shutil
import sys
from pathlib import Path

from toolchain import BUILD, HOST, made_once

VERSION, COMMIT = "0.2.0", "76fcb8e1c6dbbddd5e680b52aa1dfbd55e594f80"


def windows_installer() -> Path:
    def build(folder: Path) -> None:
        HOST.run("git", "archive", "--output", folder / "source.zip", COMMIT)
        shutil.unpack_archive(folder / "source.zip", folder)
        HOST.run(sys.executable, folder / "installer" / "build.py", "windows", "--no-check", folder=folder, minutes=60)

    (installer,) = made_once(BUILD / "previous", COMMIT, build).glob("dist/*.exe")
    return installer
