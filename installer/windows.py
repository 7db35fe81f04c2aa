"""The Windows installer, built on Windows or on Linux under Wine."""

import os
import re
import shutil
import sys
from pathlib import Path, PureWindowsPath

import windows_signing
import wine
from toolchain import (
    BUILD,
    CONSOLE,
    HERE,
    HOST,
    NOTICES,
    VERSION,
    VERSION_NUMBERS,
    WINDOWED,
    System,
    announce,
    download,
    emptied,
    freeze,
    windows_python,
)

WORK = BUILD / "windows"
ENDING = "windows-x64-setup.exe"
NSIS_PLUGINS = ("nsDialogs.dll", "System.dll")
PROGRAM_FILES = Path(os.environ.get("PROGRAMFILES(X86)", ""))


def _makensis() -> Path:
    installed = PROGRAM_FILES / "NSIS" / "makensis.exe"
    if not shutil.which("makensis") and not installed.exists():
        if not shutil.which("winget"):
            sys.exit("Building the installer needs NSIS 3.08 or newer. Install it first.")
        agreed = ("--accept-source-agreements", "--accept-package-agreements")
        HOST.run("winget", "install", "--exact", "--id", "NSIS.NSIS", "--silent", *agreed)
    return Path(shutil.which("makensis") or installed)


def _nsis_with_signed_plugins(folder: Path) -> Path:
    """An installer unpacks its plug-ins and loads them. The copy has no others, so none can go in unsigned."""
    (installed,) = re.findall(r"NSISDIR=([^,\n]+)", HOST.run(_makensis(), "-HDRINFO"))
    shutil.copytree(installed, emptied(folder), dirs_exist_ok=True)
    for plugin in list(folder.glob("Plugins/*/*.dll")):
        if plugin.name not in NSIS_PLUGINS or not plugin.parent.name.endswith("unicode"):
            plugin.unlink()
    windows_signing.sign_all_in(folder / "Plugins")
    return folder


def removals(folder: Path) -> str:
    """NSIS commands that remove these very files, and each folder that is then empty."""
    lines = []
    for path in sorted(folder.rglob("*"), reverse=True):
        name = str(PureWindowsPath(path.relative_to(folder))).replace("$", "$$")
        lines.append(f'{"RMDir" if path.is_dir() else "Delete"} "$INSTDIR\\{name}"\n')
    return "".join(lines)


def make_installer(folder: Path, icon: Path, output: Path) -> Path:
    listing = folder.parent / "removals.nsh"
    listing.write_text(removals(folder), encoding="utf-8")
    names = {
        "CONSOLE": CONSOLE,
        "FOLDER": folder,
        "ICON": icon,
        "KIBIBYTES": sum(path.stat().st_size for path in folder.rglob("*")) // 1024,
        "NOTICES": NOTICES,
        "OUTPUT": output,
        "REMOVALS": listing,
        "VERSION": VERSION,
        "VERSION_NUMBERS": ".".join(map(str, VERSION_NUMBERS)),
        "WINDOWED": WINDOWED,
    }
    if windows_signing.is_on():
        announce("Signing")
        windows_signing.sign_all_in(folder)
        names["SIGN"] = f'"{sys.executable}" "{windows_signing.__file__}"'
        names["SIGNED_NSIS"] = _nsis_with_signed_plugins(folder.parent / "nsis")
    announce("Making the installer")
    HOST.run(_makensis(), "-V2", "-WX", *(f"-D{name}={value}" for name, value in names.items()), HERE / "ovscreen.nsi")
    return output


def build() -> Path:
    python = windows_python()
    libraries = (python.parent, python.parent / "Library" / "bin")
    if sys.platform == "win32":
        # With nothing else on the path, PyInstaller cannot take another program's copy of a library.
        path = ";".join(map(str, (*libraries, Path(os.environ["SYSTEMROOT"], "System32"))))
        frozen = freeze(System({"PATH": path}), python, WORK)
    else:
        path = ";".join(map(wine.Wine().spell, libraries))
        with wine.fresh_prefix(WORK / "building-prefix", python, {"WINEPATH": path}) as system:
            frozen = freeze(system, python, WORK)
    shutil.copy(frozen / NOTICES, frozen / "OvScreen")
    return make_installer(frozen / "OvScreen", frozen / "ovscreen.ico", download(ENDING))
