"""Build one of OvScreen's downloads into dist/, then install it and check it. It sets up what it needs in build/."""

import argparse
import sys
import tempfile
from pathlib import Path

import linux
import macos
import python_package
import screen
import shared_trial
import windows
import windows_trial
import wine
from dev import OLDEST_PYTHON, QT_LIBRARIES, ensure_debian_packages
from toolchain import announce
from trial import LAB_FILES

# For each: how it is built and checked, the systems that can do so, and what Debian needs for it.
TARGETS = {
    "windows": (
        windows.build,
        windows_trial.check,
        ("win32", "linux"),
        wine.DEBIAN_PACKAGES + screen.DEBIAN_PACKAGES + shared_trial.DEBIAN_PACKAGES,
    ),
    "macos": (macos.build, macos.check, ("darwin",), []),
    "linux": (linux.build, linux.check, ("linux",), linux.DEBIAN_PACKAGES),
    "wheel": (python_package.build, python_package.check, ("win32", "darwin", "linux"), ["git"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument(
        "--workbook", type=Path, default=LAB_FILES / "clean.xlsx", help="the file that the check imports"
    )
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--no-check", action="store_true", help="only build")
    only.add_argument("--check", type=Path, metavar="FILE", help="only check this download, built here earlier")
    options = parser.parse_args()
    build, check, systems, debian_packages = TARGETS[options.target]
    if sys.platform not in systems:
        parser.error(f"the {options.target} download cannot be built on this system")
    if sys.version_info < OLDEST_PYTHON:
        parser.error("OvScreen needs Python {}.{} or newer".format(*OLDEST_PYTHON))
    for path in filter(None, (options.workbook, options.check)):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    ensure_debian_packages(QT_LIBRARIES + debian_packages)
    made = options.check.resolve() if options.check else build()
    announce(f"{made} is {made.stat().st_size / 1e6:.1f} MB")
    if not options.no_check:
        with tempfile.TemporaryDirectory(prefix="OvScreen é ") as scratch:  # a user's folder may have both
            check(made, options.workbook.resolve(), Path(scratch).resolve())
        announce("Every check passed")


if __name__ == "__main__":
    main()
