"""The icon, name and version that each system shows for the program."""

import sys
from pathlib import Path

from dev import ROOT
from toolchain import VERSION, VERSION_NUMBERS, WINDOWED

BUNDLE_IDENTIFIER = "org.ovscreen.OvScreen"
ICON_PIXELS = 1024
INFO_PLIST = {
    "CFBundleExecutable": WINDOWED,
    "CFBundleVersion": VERSION,
    "LSApplicationCategoryType": "public.app-category.medical",
    "LSBackgroundOnly": False,  # PyInstaller sets it for the console program, which would hide the menus and Dock icon
    "LSMinimumSystemVersion": "14.4",  # as Qt's frameworks declare
    "NSHighResolutionCapable": True,
    "NSPrincipalClass": "NSApplication",
}


def draw_icon(folder: Path) -> Path:
    from PIL import Image, ImageOps
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(ROOT / "resources" / "icons" / "ovscreen.svg"))
    margin = ICON_PIXELS // 10 if sys.platform == "darwin" else 0  # as the Dock's other icons have
    reader.setScaledSize(QSize(ICON_PIXELS - 2 * margin, ICON_PIXELS - 2 * margin))
    drawn = folder / "ovscreen.png"
    if not reader.read().save(str(drawn)):
        sys.exit(f"The icon could not be drawn: {reader.errorString()}")
    icon = drawn.with_suffix({"win32": ".ico", "darwin": ".icns"}.get(sys.platform, ".png"))
    ImageOps.expand(Image.open(drawn), margin).save(icon)
    return icon


def windows_version(program: str) -> object:
    from PyInstaller.utils.win32 import versioninfo as info

    texts = {
        "FileDescription": "OvScreen" if program == WINDOWED else "OvScreen commands",
        "FileVersion": VERSION,
        "OriginalFilename": f"{program}.exe",
        "ProductName": "OvScreen",
        "ProductVersion": VERSION,
    }
    british_english, unicode = 0x0809, 0x04B0
    table = info.StringTable(
        f"{british_english:04X}{unicode:04X}", [info.StringStruct(*text) for text in texts.items()]
    )
    language = info.VarFileInfo([info.VarStruct("Translation", [british_english, unicode])])
    numbers = info.FixedFileInfo(filevers=VERSION_NUMBERS, prodvers=VERSION_NUMBERS)
    return info.VSVersionInfo(ffi=numbers, kids=[info.StringFileInfo([table]), language])
