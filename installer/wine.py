"""A stand-in for Windows on Linux: a Windows Python, and Wine prefixes in which it and OvScreen can run."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from toolchain import BUILD, HOST, System, conda_packages, emptied

DEBIAN_PACKAGES = ["binutils-mingw-w64-x86-64", "fonts-wine", "nsis", "wine", "wine64"]
# Wine's offers to download Mono and Gecko, its menu entries and its crash dialog are all switched off.
OVERRIDES = "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d;ucrtbase=n,b"
BINUTILS = "x86_64-w64-mingw32-"


class Wine(System):
    def spell(self, argument: str | Path) -> str:
        return str(PureWindowsPath("Z:", argument)) if isinstance(argument, Path) else argument


def _write_forwarder(path: Path, exports: Mapping[str, str]) -> None:
    """A DLL with no code, whose every function is another DLL's."""
    scratch = emptied(BUILD / "forwarder")
    lines = [f"LIBRARY {path.name}", "EXPORTS", *(f"{name} = {target}" for name, target in exports.items())]
    (scratch / "exports.def").write_text("\n".join(lines) + "\n")
    HOST.run(f"{BINUTILS}as", "-o", "empty.o", "/dev/null", folder=scratch)
    HOST.run(f"{BINUTILS}ld", "--shared", "-e", "0", "-o", path, "empty.o", "exports.def", folder=scratch)


def _supply_what_windows_has(system32: Path, python: Path) -> None:
    """Wine 8 lacks these. They go in the prefix, and never in the bundle."""
    shutil.copy(python.parent / "ucrtbase.dll", system32)  # numpy calls crealf
    # Apart from Python, where PyInstaller looks.
    icu = conda_packages("windows-icu", "icu", "win-64") / "Library" / "bin"
    (common,) = icu.glob("icuuc[0-9]*.dll")
    release = common.stem.removeprefix("icuuc")
    for library in (common, icu / f"icudt{release}.dll"):
        shutil.copy(library, system32)
    exported = re.findall(rf"\] (\w+)_{release}$", HOST.run(f"{BINUTILS}objdump", "-p", common), re.MULTILINE)
    _write_forwarder(system32 / "icuuc.dll", {name: f"{common.stem}.{name}_{release}" for name in exported})
    if not (system32 / "bcryptprimitives.dll").exists():  # for packages written in Rust
        _write_forwarder(system32 / "bcryptprimitives.dll", {"ProcessPrng": "advapi32.SystemFunction036"})
    for profile in system32.glob("spool/drivers/color/*.icm"):  # Qt would ask Wine to convert it, which aborts
        profile.unlink()


@contextmanager
def fresh_prefix(folder: Path, python: Path, variables: Mapping[str, str]) -> Iterator[Wine]:
    """A new Windows 10 with nothing installed. Whatever still runs in it at the end is stopped."""
    settings = {"WINEPREFIX": str(emptied(folder)), "WINEARCH": "win64", "WINEDLLOVERRIDES": OVERRIDES}
    wine = Wine({**settings, "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8", **variables}, ["wine"])

    def quietly(*command: str) -> None:
        null = subprocess.DEVNULL
        subprocess.run(command, env=wine.environment, stdin=null, stdout=null, stderr=null, check=False)

    try:
        wine.run("winecfg", "-v", "win10")
        quietly("wineserver", "--wait")
        _supply_what_windows_has(folder / "drive_c" / "windows" / "system32", python)
        # Otherwise each command would start Wine's services, which would hold its output open.
        quietly("wineserver", "--persistent")
        quietly("wine", "wineboot")
        yield wine
    finally:
        quietly("wineserver", "--kill")
        quietly("wineserver", "--wait")
