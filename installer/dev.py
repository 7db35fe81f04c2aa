"""Run OvScreen from a checkout, on a machine that has only Python.

python installer/dev.py demo       open the simulated lab
python installer/dev.py test       lint, type-check and test; further arguments go to pytest
python installer/dev.py run ...    any ovscreen command; alone, the window
python installer/dev.py server     start a throwaway PostgreSQL with the demo lab, and an account for each role
python installer/dev.py link       open the simulated lab, with a pretend laboratory system to link to
python installer/dev.py starter    rebuild the bundled models from the simulator, or only those named after it
python installer/dev.py libraries  only install the Debian packages that Qt and the tests need, as root
"""

import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from throwaway_server import find_programs

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "installer" / "requirements.txt"
OLDEST_PYTHON = (3, 11)
IN_FILE_ORDER = ("--dist=loadfile", "--no-loadscope-reorder")  # as tests/conftest.py puts the slowest first

QT_LIBRARIES = [
    "fonts-dejavu-core",
    "libcups2",
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libglib2.0-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-shape0",
    "libxkbcommon-x11-0",
    "libxkbcommon0",
]


def run(*command: str | Path, folder: Path | None = ROOT) -> None:
    status = subprocess.run(command, cwd=folder, check=False).returncode
    if status:
        sys.exit(status)


def missing_debian_packages(wanted: list[str]) -> list[str]:
    if not (shutil.which("dpkg-query") and shutil.which("apt-get")):
        return []
    listing = subprocess.run(
        ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    # Newer releases rename some libraries (libcups2t64) and keep the old name under Provides.
    installed = {
        word.rstrip(",") for line in listing.splitlines() if line.startswith("installed ") for word in line.split()
    }
    needed = list(wanted)
    if sys.base_prefix == "/usr":  # Debian's own Python leaves venv out
        needed.append(f"python3.{sys.version_info.minor}-venv")
    return [package for package in needed if package not in installed]


def ensure_debian_packages(wanted: list[str], without_them: str = "") -> None:
    """Only root can install them. Anyone else is stopped, unless `without_them` says what happens instead."""
    missing = missing_debian_packages(wanted)
    if not missing:
        return
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *missing]
    if sys.platform == "linux" and os.geteuid() != 0:
        line = f"  sudo apt-get update && sudo {' '.join(install)}"
        if not without_them:
            sys.exit(f"Some system packages are missing. Run this line, then try again:\n\n{line}")
        print(f"{without_them} To install what is missing:\n\n{line}\n", file=sys.stderr)
        return
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    run("apt-get", "update")
    run(*install)


def ensure_environment() -> None:
    """Build .venv, unless it was built here from the same pins by the same Python."""
    recipe = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{sys.version}".encode()
    fingerprint = hashlib.sha256(recipe).hexdigest()
    stamp = ENVIRONMENT / "fingerprint"
    if stamp.exists() and stamp.read_text() == fingerprint:
        return
    print("Installing OvScreen's pinned packages into .venv. This happens once.", file=sys.stderr)
    if Path(sys.prefix).resolve() != ENVIRONMENT:
        run(sys.executable, "-m", "venv", "--clear", ENVIRONMENT)
    install = (PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--no-deps")
    run(*install, "--requirement", PINS)
    run(*install, "--editable", ROOT)
    stamp.write_text(fingerprint)


def check(pytest_arguments: list[str]) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that a test starts would compile the source
    run(PROGRAMS / "ruff", "check", ".")
    run(PROGRAMS / "ruff", "format", "--check", ".")
    run(PROGRAMS / "lint-imports")
    workers = min((os.cpu_count() or 1) + 1, 4)  # a spare one works while another waits for a server
    with subprocess.Popen([PROGRAMS / "mypy"], cwd=ROOT) as types:  # it uses one core, so the tests start beside it
        run(PROGRAMS / "pytest", f"--numprocesses={workers}", *IN_FILE_ORDER, *pytest_arguments)
    sys.exit(types.returncode)


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    if command not in ("demo", "test", "run", "server", "link", "starter", "libraries"):
        sys.exit(__doc__)
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("OvScreen needs Python {}.{} or newer.".format(*OLDEST_PYTHON))
    ensure_debian_packages(QT_LIBRARIES)
    if command in ("test", "server", "libraries") and not find_programs():
        skipping = "The tests of a shared lab will be skipped: they need PostgreSQL."
        ensure_debian_packages(["postgresql"], skipping if command == "test" else "")
    if command == "libraries":
        return
    ensure_environment()
    if command == "test":
        check(arguments)
    elif command == "server":
        with suppress(KeyboardInterrupt):
            serve = (PROGRAMS / "python", ROOT / "installer" / "demo_server.py")
            if os.name != "nt":  # so that whatever stops this process reaches the one that must stop the server
                os.execv(serve[0], serve)
            run(*serve)
    elif command == "link":
        with suppress(KeyboardInterrupt):
            run(PROGRAMS / "python", ROOT / "installer" / "demo_link.py")
    elif command == "starter":
        run(PROGRAMS / "python", ROOT / "installer" / "build_starter.py", *arguments)
    else:
        run(PROGRAMS / "ovscreen", *(["demo"] if command == "demo" else []), *arguments, folder=None)


if __name__ == "__main__":
    main()
