"""The macOS disk image: OvScreen.app beside a link to Applications. It can be built only on a Mac."""

import os
import time
from pathlib import Path

from toolchain import BUILD, CONSOLE, HOST, NOTICES, WINDOWED, announce, download, emptied, freeze, macos_python
from trial import expect, private_trial

WORK = BUILD / "macos"
APP = "OvScreen.app"
BUSY_WAITS = (5, 15, 30, 60)


def hdiutil(*arguments: str | Path) -> None:
    """Spotlight or XProtect may hold a new volume for a while."""
    for seconds in (*BUSY_WAITS, None):
        try:
            HOST.run("hdiutil", *arguments)
            return
        except SystemExit as failure:
            if seconds is None or "Resource busy" not in str(failure):
                raise
            time.sleep(seconds)


def _notarise(image: Path) -> None:
    """Does nothing without an Apple ID."""
    if not os.environ.get("APPLE_ID"):
        return
    announce("Notarising")
    account = ("--apple-id", os.environ["APPLE_ID"], "--team-id", os.environ["APPLE_TEAM_ID"])
    password = ("--password", os.environ["APPLE_APP_PASSWORD"])
    verdict = HOST.run("xcrun", "notarytool", "submit", image, *account, *password, "--wait", minutes=90)
    expect("status: Accepted" in verdict, f"Apple did not accept it:\n{verdict}")
    HOST.run("xcrun", "stapler", "staple", image)


def build() -> Path:
    frozen = freeze(HOST, macos_python(), WORK)  # which signs the app too
    announce("Making the disk image")
    contents = emptied(WORK / "image")
    for name in (APP, NOTICES):
        (frozen / name).rename(contents / name)
    (contents / "Applications").symlink_to("/Applications")
    image = download("macos-arm64.dmg")
    layout = ("-volname", "OvScreen", "-fs", "HFS+", "-format", "ULFO")
    hdiutil("create", "-ov", *layout, "-srcfolder", contents, image)
    if identity := os.environ.get("MACOS_SIGNING_IDENTITY"):
        HOST.run("codesign", "--sign", identity, "--timestamp", image)
        _notarise(image)
    return image


def check(image: Path, workbook: Path, scratch: Path) -> None:
    announce("Copying the app out of the disk image")
    volume = emptied(scratch / "volume")
    hdiutil("attach", image, "-readonly", "-nobrowse", "-mountpoint", volume)
    try:
        HOST.run("ditto", volume / APP, scratch / APP)
    finally:
        hdiutil("detach", volume, "-force")
    programs = scratch / APP / "Contents" / "MacOS"
    private_trial({}, programs / CONSOLE, programs / WINDOWED, scratch, WORK).run(workbook)
    HOST.run("codesign", "--verify", "--deep", "--strict", scratch / APP)  # last, as using it must not break the seal
