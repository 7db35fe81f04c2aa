"""The Windows installer, built on Windows or on Linux under Wine."""

import os
import shutil
import sys
from pathlib import Path, PureWindowsPath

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
    announce,
    download,
    freeze,
    native_python,
)

WORK = BUILD / "windows"
ENDING = "windows-x64-setup.exe"
PROGRAM_FILES = Path(os.environ.get("PROGRAMFILES(X86)", ""))


def _makensis() -> Path:
    installed = PROGRAM_FILES / "NSIS" / "makensis.exe"
    if not shutil.which("makensis") and not installed.exists():
        if not shutil.which("winget"):
            sys.exit("Building the installer needs NSIS 3.08 or newer. Install it first.")
        agreed = ("--accept-source-agreements", "--accept-package-agreements")
        HOST.run("winget", "install", "--exact", "--id", "NSIS.NSIS", "--silent", *agreed)
    return Path(shutil.which("makensis") or installed)


def _signing_command() -> list[str]:
    """Empty unless a certificate in the user's store is named."""
    thumbprint = os.environ.get("WINDOWS_SIGNING_THUMBPRINT")
    if not thumbprint:
        return []
    signtool = max(PROGRAM_FILES.glob("Windows Kits/10/bin/*/x64/signtool.exe"), default=None)
    if not signtool:
        sys.exit("Signing needs Windows, with its SDK.")
    timestamp = ["/tr", "http://timestamp.digicert.com", "/td", "sha256"]
    return [str(signtool), "sign", "/sha1", thumbprint, "/fd", "sha256", *timestamp]


def removals(folder: Path) -> str:
    """NSIS commands that remove these very files, and each folder that is then empty."""
    lines = []
    for path in sorted(folder.rglob("*"), reverse=True):
        name = str(PureWindowsPath(path.relative_to(folder))).replace("$", "$$")
        lines.append(f'{"RMDir" if path.is_dir() else "Delete"} "$INSTDIR\\{name}"\n')
    return "".join(lines)


def make_installer(folder: Path, icon: Path, version: str, output: Path) -> Path:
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
        "VERSION": version,
        "VERSION_NUMBERS": ".".join(map(str, VERSION_NUMBERS)),
        "WINDOWED": WINDOWED,
    }
    if signing := _signing_command():
        names["SIGN"] = " ".join([f'"{signing[0]}"', *signing[1:]])
    HOST.run(_makensis(), "-V2", "-WX", *(f"-D{name}={value}" for name, value in names.items()), HERE / "ovscreen.nsi")
    return output


def build() -> Path:
    if sys.platform == "win32":
        frozen = freeze(HOST, native_python(), WORK)
    else:
        python = wine.windows_python()
        libraries = ";".join(wine.Wine().spell(path) for path in (python.parent, python.parent / "Library" / "bin"))
        with wine.fresh_prefix(WORK / "building-prefix", python, {"WINEPATH": libraries}) as system:
            frozen = freeze(system, python, WORK)
    shutil.copy(frozen / NOTICES, frozen / "OvScreen")
    if signing := _signing_command():
        HOST.run(*signing, *(frozen / "OvScreen").glob("*.exe"))
    announce("Making the installer")
    return make_installer(frozen / "OvScreen", frozen / "ovscreen.ico", VERSION, download(ENDING))
