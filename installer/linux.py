"""The Linux archive: the frozen folder, with a desktop entry."""

import platform
import shutil
import tarfile
from pathlib import Path

import screen
import shared_trial
from toolchain import BUILD, CONSOLE, HERE, HOST, NOTICES, WINDOWED, System, announce, download, freeze, native_python
from trial import expect, private_trial

WORK = BUILD / "linux"
DEBIAN_PACKAGES = ["binutils", "desktop-file-utils", *screen.DEBIAN_PACKAGES, *shared_trial.DEBIAN_PACKAGES]


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def build() -> Path:
    frozen = freeze(HOST, native_python(), WORK)
    for extra in (frozen / NOTICES, frozen / "ovscreen.png", HERE / "ovscreen.desktop.in", HERE / "add-to-menu.sh"):
        shutil.copy(extra, frozen / "OvScreen")
    announce("Making the archive")
    path = download(f"linux-{platform.machine()}.tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(frozen / "OvScreen", "OvScreen", filter=_without_owner)
    return path


def check(archive: Path, workbook: Path, scratch: Path) -> None:
    announce("Unpacking it in another folder")
    HOST.run("tar", "--extract", "--file", archive, folder=scratch)
    folder, entry = scratch / "OvScreen", scratch / "applications" / "ovscreen.desktop"
    System({"XDG_DATA_HOME": str(scratch)}).run(folder / "add-to-menu.sh")
    HOST.run("desktop-file-validate", entry)
    expect(f'Exec="{folder / WINDOWED}"' in entry.read_text(encoding="utf-8"), "the menu entry leads elsewhere")
    with screen.virtual_screen() as display:
        trial = private_trial(display, folder / CONSOLE, folder / WINDOWED, scratch, WORK)
        trial.run(workbook)
        shared_trial.sign_in_a_shared_lab(trial)
