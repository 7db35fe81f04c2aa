"""The macOS disk image: OvScreen.app beside a link to Applications. It can be built only on a Mac."""

import os
import platform
from pathlib import Path

from toolchain import BUILD, CONSOLE, HOST, NOTICES, WINDOWED, announce, download, emptied, freeze, native_python
from trial import expect, private_trial

WORK = BUILD / "macos"
APP = "OvScreen.app"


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
    frozen = freeze(HOST, native_python(), WORK)  # which signs the app too
    announce("Making the disk image")
    contents = emptied(WORK / "image")
    for name in (APP, NOTICES):
        (frozen / name).rename(contents / name)
    (contents / "Applications").symlink_to("/Applications")
    image = download(f"macos-{platform.machine()}.dmg")
    layout = ("-volname", "OvScreen", "-fs", "HFS+", "-format", "ULFO")
    HOST.run("hdiutil", "create", *layout, "-srcfolder", contents, image)
    if identity := os.environ.get("MACOS_SIGNING_IDENTITY"):
        HOST.run("codesign", "--sign", identity, "--timestamp", image)
        _notarise(image)
    return image


def check(image: Path, workbook: Path, scratch: Path) -> None:
    announce("Copying the app out of the disk image")
    volume = emptied(scratch / "volume")
    HOST.run("hdiutil", "attach", image, "-readonly", "-nobrowse", "-mountpoint", volume)
    try:
        HOST.run("ditto", volume / APP, scratch / APP)
    finally:
        HOST.run("hdiutil", "detach", volume, "-force")
    programs = scratch / APP / "Contents" / "MacOS"
    private_trial({}, programs / CONSOLE, programs / WINDOWED, scratch, WORK).run(workbook)
    HOST.run("codesign", "--verify", "--deep", "--strict", scratch / APP)  # last, as using it must not break the seal
