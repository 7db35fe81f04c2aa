"""Install, use, upgrade and uninstall the Windows installer, in a fresh Wine prefix or on Windows."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import previous_release
import windows
import windows_signing
import wine
from screen import virtual_screen
from shared_trial import WOMAN, sign_in_a_shared_lab
from toolchain import CONSOLE, NOTICES, VERSION, WINDOWED, System, announce, windows_python
from trial import LAB_FILES, Trial, expect, largest_difference, private_trial, snapshot, wait_until

ENTRY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\OvScreen"
SHORTCUT = Path("Microsoft", "Windows", "Start Menu", "Programs", "OvScreen.lnk")
MOST_MEGABYTES = 200
REFUSED = 2


def _is_listed(system: System) -> bool:
    query = system.command("reg", "query", ENTRY)
    return subprocess.run(query, env=system.environment, capture_output=True, check=False).returncode == 0


def _read_out(trial: Trial, name: str) -> tuple[Path, list[bytes]]:
    """The lab's stored risks, and the report that was signed."""
    folder = trial.scratch / name
    trial.ovscreen("report", "--patient", WOMAN, "--out", folder)
    trial.ovscreen("export", "--out", folder / "risks.csv")
    return folder / "risks.csv", [path.read_bytes() for path in folder.glob("*.pdf")]


def _open_an_older_lab(trial: Trial, old_risks: Path, old_reports: list[bytes]) -> None:
    announce("Opening the lab that it made")
    risks, reports = _read_out(trial, "after the upgrade")
    expect(largest_difference(risks, old_risks) == 0, "a stored risk has changed")
    expect(reports and reports == old_reports, "the signed report has changed")
    expect("1 issued report" in trial.ovscreen("check"), "the signed report is not there")
    with trial.window():
        time.sleep(30)
        trial.screenshot("upgraded-lab")


def _life_cycle(installer: Path, older: Path, workbook: Path, trial: Trial, roaming: Path) -> None:
    system, folder = trial.system, trial.console.parent

    def install(setup: Path, version: str) -> None:
        system.run(setup, "/S")
        expect(version in system.run("reg", "query", ENTRY, "/v", "DisplayVersion"), "Installed apps has it wrong")
        expect((roaming / SHORTCUT).exists(), "there is no Start menu entry")

    announce("Installing silently")
    expect(not _is_listed(system) and not folder.exists(), "OvScreen is installed here, and the check would remove it")
    install(installer, VERSION)
    expect((folder / NOTICES).exists(), "there are no licence notices")
    if windows_signing.is_signed(installer):
        unsigned = windows_signing.unsigned_in(folder)
        expect(not unsigned, f"the installer is signed, but these are not: {unsigned}")
    trial.run(workbook)
    sign_in_a_shared_lab(trial)

    announce("Installing while the window is open, which must be refused")
    installed = sorted(folder.rglob("*"))
    with trial.window():
        wait_until(lambda: any(trial.home.glob("window-*.lock")), "the window did not open")
        system.run(installer, "/S", status=REFUSED)
    expect(sorted(folder.rglob("*")) == installed, "the refused installer changed files")

    announce(f"Keeping a lab with release {previous_release.VERSION}, and upgrading from it")
    theirs = [folder / "notes.txt", folder / "ovscreen-files" / "resources" / "models" / "ours.ovmodel"]
    for path in theirs:
        path.write_text("not the installer's")
    (trial.home / "lab").rename(trial.home / "newer lab")
    install(older, previous_release.VERSION)
    expect(previous_release.VERSION in trial.ovscreen("--version"), "the older version did not take its place")
    trial.ovscreen("import", LAB_FILES / "clean.csv")
    trial.ovscreen("authorise", "--patient", WOMAN, "--name", "A. Signer")
    before = _read_out(trial, "before the upgrade")
    lab = snapshot(trial.home)
    install(installer, VERSION)
    expect(sorted(folder.rglob("*")) == sorted(installed + theirs), "the upgrade left or lost a file")
    expect(snapshot(trial.home) == lab, "the upgrade changed the lab")
    _open_an_older_lab(trial, *before)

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

    older = previous_release.windows_installer()
    if sys.platform == "win32":
        trial = private_trial({}, *programs(Path(os.environ["LOCALAPPDATA"])), scratch, windows.WORK)
        _life_cycle(installer, older, workbook, trial, Path(os.environ["APPDATA"]))
    else:
        prefix = windows.WORK / "trial-prefix"
        with virtual_screen() as display, wine.fresh_prefix(prefix, windows_python(), display) as system:
            (local,) = prefix.glob("drive_c/users/*/AppData/Local")
            home = local / "OvScreen"
            trial = Trial(system, *programs(local), home, home / "Cache", scratch, windows.WORK)
            _life_cycle(installer, older, workbook, trial, local.with_name("Roaming"))
    megabytes = installer.stat().st_size / 1e6
    expect(megabytes <= MOST_MEGABYTES, f"the installer is {megabytes:.0f} MB, which is over {MOST_MEGABYTES}")
