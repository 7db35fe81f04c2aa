"""Install, use, upgrade and uninstall the Windows installer, in a fresh Wine prefix or on Windows."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import windows
import wine
from screen import virtual_screen
from shared_trial import sign_in_a_shared_lab
from toolchain import CONSOLE, NOTICES, VERSION, WINDOWED, System, announce, emptied
from trial import Trial, expect, private_trial, snapshot, wait_until

ENTRY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\OvScreen"
SHORTCUT = Path("Microsoft", "Windows", "Start Menu", "Programs", "OvScreen.lnk")
MOST_MEGABYTES = 200
REFUSED = 2


def _is_listed(system: System) -> bool:
    query = system.command("reg", "query", ENTRY)
    return subprocess.run(query, env=system.environment, capture_output=True, check=False).returncode == 0


def _older_installer(scratch: Path) -> Path:
    """The same script around one file, which the real version does not have."""
    folder = emptied(scratch / "older" / "OvScreen")
    (emptied(folder / "retired") / "library.dll").write_text("from an older version")
    return windows.make_installer(folder, windows.WORK / "frozen" / "ovscreen.ico", "0.0.1", scratch / "older.exe")


def _life_cycle(installer: Path, workbook: Path, trial: Trial, roaming: Path) -> None:
    system, folder = trial.system, trial.console.parent

    def install(setup: Path, version: str) -> None:
        system.run(setup, "/S")
        expect(version in system.run("reg", "query", ENTRY, "/v", "DisplayVersion"), "Installed apps has it wrong")
        expect((roaming / SHORTCUT).exists(), "there is no Start menu entry")

    announce("Installing silently")
    expect(not _is_listed(system) and not folder.exists(), "OvScreen is installed here, and the check would remove it")
    install(installer, VERSION)
    expect((folder / NOTICES).exists(), "there are no licence notices")
    trial.run(workbook)
    sign_in_a_shared_lab(trial)

    announce("Installing while the window is open, which must be refused")
    installed = sorted(folder.rglob("*"))
    with trial.window():
        wait_until(lambda: any(trial.home.glob("window-*.lock")), "the window did not open")
        system.run(installer, "/S", status=REFUSED)
    expect(sorted(folder.rglob("*")) == installed, "the refused installer changed files")

    announce("Upgrading from an older version")
    theirs = [folder / "notes.txt", folder / "ovscreen-files" / "resources" / "models" / "ours.ovmodel"]
    for path in theirs:
        path.write_text("not the installer's")
    lab = snapshot(trial.home)
    install(_older_installer(trial.scratch), "0.0.1")
    expect(not trial.console.exists() and (folder / "retired").exists(), "the older version did not take its place")
    install(installer, VERSION)
    expect(sorted(folder.rglob("*")) == sorted(installed + theirs), "the upgrade left or lost a file")
    expect(snapshot(trial.home) == lab, "the upgrade changed the lab")
    trial.export_alike(workbook)

    announce("Uninstalling")
    lab, uninstaller = snapshot(trial.home), folder / "Uninstall OvScreen.exe"
    system.run(uninstaller, "/S")
    wait_until(lambda: not uninstaller.exists(), "the uninstaller did not finish")  # it works from a copy of itself
    expect(set(snapshot(folder)) == set(theirs), "the uninstaller left a file of its own, or took another's")
    expect(not _is_listed(system) and not (roaming / SHORTCUT).exists(), "Windows still lists OvScreen")
    expect(snapshot(trial.home) == lab, "uninstalling changed the lab")
    shutil.rmtree(folder)


def check(installer: Path, workbook: Path, scratch: Path) -> None:
    def programs(local: Path) -> tuple[Path, Path]:
        folder = local / "Programs" / "OvScreen"
        return folder / f"{CONSOLE}.exe", folder / f"{WINDOWED}.exe"

    if sys.platform == "win32":
        trial = private_trial({}, *programs(Path(os.environ["LOCALAPPDATA"])), scratch, windows.WORK)
        _life_cycle(installer, workbook, trial, Path(os.environ["APPDATA"]))
    else:
        prefix = windows.WORK / "trial-prefix"
        with virtual_screen() as display, wine.fresh_prefix(prefix, wine.windows_python(), display) as system:
            (local,) = prefix.glob("drive_c/users/*/AppData/Local")
            home = local / "OvScreen"
            trial = Trial(system, *programs(local), home, home / "Cache", scratch, windows.WORK)
            _life_cycle(installer, workbook, trial, local.with_name("Roaming"))
    megabytes = installer.stat().st_size / 1e6
    expect(megabytes <= MOST_MEGABYTES, f"the installer is {megabytes:.0f} MB, which is over {MOST_MEGABYTES}")
