"""Where a build keeps things, and the Python environments that it works in."""

import hashlib
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from dev import PINS, ROOT

HERE = ROOT / "installer"
BUILD = ROOT / "build"
DIST = ROOT / "dist"
PACKAGE_PINS = HERE / "package-requirements.txt"
VERSION: str = runpy.run_path(str(ROOT / "engine" / "__init__.py"))["__version__"]
VERSION_NUMBERS = (*map(int, re.findall(r"\d+", VERSION)[:3]), 0)
# conda-forge's, as python.org gives a Python's later security fixes only as source.
BUNDLED_PYTHON = "3.11.16"
# Windows and macOS ignore case, so the two cannot be ovscreen and OvScreen.
CONSOLE, WINDOWED = "ovscreen", "ovscreen-window"
NOTICES = "OvScreen-licences.txt"
_STARTED = time.monotonic()


def announce(step: str) -> None:
    minutes, seconds = divmod(round(time.monotonic() - _STARTED), 60)
    print(f"[{minutes:2}:{seconds:02}] {step}", flush=True)


@dataclass(frozen=True)
class System:
    """Runs programs: on this computer as it is, or through `launcher`."""

    variables: Mapping[str, str] = field(default_factory=dict)
    launcher: Sequence[str] = ()

    def spell(self, argument: str | Path) -> str:
        return str(argument)

    def command(self, *arguments: str | Path) -> list[str]:
        return [*self.launcher, *map(self.spell, arguments)]

    @property
    def environment(self) -> dict[str, str]:
        """Nothing in it leads a program back to the checkout, or to another screen."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "OVSCREEN", "QT_", "WAYLAND"))
        }
        return {**inherited, "ORT_DISABLE_TELEMETRY": "1", **self.variables}

    def run(self, *arguments: str | Path, folder: Path = ROOT, status: int = 0, minutes: float = 30) -> str:
        """What it printed. Any other exit status stops the build."""
        done = subprocess.run(
            self.command(*arguments),
            cwd=folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=60 * minutes,
            check=False,
        )
        if done.returncode != status:
            name = Path(arguments[0]).name  # the other arguments may hold a password
            sys.exit(f"{done.stdout}\n{name} exited with {done.returncode}, not {status}.")
        return done.stdout


HOST = System()


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def made_once(folder: Path, recipe: str, make: Callable[[Path], object]) -> Path:
    """`make` fills the folder, unless it has already done so from the same recipe."""
    stamp, fingerprint = folder / "fingerprint", hashlib.sha256(f"{folder}{recipe}".encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != fingerprint:
        announce(f"Setting up {folder.relative_to(ROOT)}")
        make(emptied(folder))
        stamp.write_text(fingerprint)
    return folder


def conda_packages(name: str, package: str, platform: str) -> Path:
    def create(folder: Path) -> None:
        if not shutil.which("micromamba"):
            sys.exit("This build needs micromamba, to fetch the Python that it bundles. Install it first.")
        source = ("--platform", platform, "--override-channels", "--channel", "conda-forge")
        HOST.run("micromamba", "create", "--yes", "--prefix", folder / "env", *source, package)
        if sys.platform == "linux":  # it adds folders in Linux's layout, and Wine would confuse lib with Lib
            for added in ("lib", "bin"):
                shutil.rmtree(folder / "env" / added, ignore_errors=True)

    return made_once(BUILD / name, package, create) / "env"


def program_in(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if os.name == "nt" else environment / "bin" / name


@cache
def uv() -> Path:
    """pip cannot install another system's packages."""

    def install(folder: Path) -> None:
        HOST.run(sys.executable, "-m", "venv", folder)
        HOST.run(program_in(folder, "python"), "-m", "pip", "install", "uv", "--constraint", PACKAGE_PINS)

    return program_in(made_once(BUILD / "uv", PACKAGE_PINS.read_text() + sys.version, install), "uv")


def install_packages(*where: str | Path) -> None:
    """The app's pinned dependencies and the packaging tools. The test tools stay out, so none can be bundled."""
    wanted = ("--requirements", ROOT / "pyproject.toml", "--extra", "package")
    pinned = ("--constraints", PINS, "--constraints", PACKAGE_PINS)
    HOST.run(uv(), "pip", "install", "--exact", "--only-binary", ":all:", *wanted, *pinned, *where)


@cache
def native_python() -> Path:
    folder = made_once(BUILD / "python", sys.version, lambda new: HOST.run(uv(), "venv", "-p", sys.executable, new))
    install_packages("--python", program_in(folder, "python"), "--compile-bytecode")
    return program_in(folder, "python")


def windows_python() -> Path:
    """The same on Windows as under Wine."""
    folder = conda_packages("windows-python", f"python={BUNDLED_PYTHON}", "win-64")
    target = folder / "Lib" / "site-packages"
    install_packages("--python-platform", "windows", "--python-version", BUNDLED_PYTHON, "--target", target)
    return folder / "python.exe"


def macos_python() -> Path:
    python = conda_packages("macos-python", f"python={BUNDLED_PYTHON}", "osx-arm64") / "bin" / "python"
    install_packages("--python", python)
    return python


def freeze(system: System, python: Path, work: Path) -> Path:
    """Run PyInstaller. The folder returned holds OvScreen, its icon and its licence notices."""
    announce("Freezing")
    frozen = emptied(work / "frozen")
    places = ("--workpath", emptied(work / "pyinstaller"), "--distpath", frozen)
    log = system.run(python, "-m", "PyInstaller", "--noconfirm", *places, HERE / "ovscreen.spec", minutes=90)
    (work / "pyinstaller.log").write_text(log, encoding="utf-8")
    return frozen


def download(ending: str) -> Path:
    """The place of a finished download, cleared of any older one."""
    DIST.mkdir(exist_ok=True)
    path = DIST / f"OvScreen-{VERSION}-{ending}"
    path.unlink(missing_ok=True)
    return path
