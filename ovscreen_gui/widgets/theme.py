"""Colours and type, light or dark: as the user has chosen, or else as the system is."""

import json
from contextlib import suppress
from string import Template

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import resources
from engine.core.folders import data_folder, make_private_folder

ICON = resources.ROOT / "icons" / "ovscreen.svg"
STANDING_TONES = ("neutral", "normal", "intermediate", "unresolved", "elevated", "severe")
APPEARANCES = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
_PALETTES = json.loads((resources.ROOT / "palette.json").read_text(encoding="utf-8"))
_current: dict[str, str] = dict(_PALETTES["light"])

_ROLES = {
    QPalette.ColorRole.Window: "window",
    QPalette.ColorRole.WindowText: "text",
    QPalette.ColorRole.Base: "surface",
    QPalette.ColorRole.Text: "text",
    QPalette.ColorRole.Button: "surface",
    QPalette.ColorRole.ButtonText: "text",
    QPalette.ColorRole.PlaceholderText: "muted",
    QPalette.ColorRole.Highlight: "accent",
    QPalette.ColorRole.HighlightedText: "on_accent",
    QPalette.ColorRole.Accent: "accent",
    QPalette.ColorRole.Link: "accent",
}


def colour(tone: str) -> QColor:
    return QColor(_current[tone])


def apply_colours(application: QApplication, scheme: Qt.ColorScheme) -> None:
    _current.update(_PALETTES["dark" if scheme == Qt.ColorScheme.Dark else "light"])
    palette = QPalette(colour("window"))
    for role, tone in _ROLES.items():
        palette.setColor(role, colour(tone))
    application.setPalette(palette)
    sheet = Template((resources.ROOT / "templates" / "window.qss").read_text(encoding="utf-8"))
    tones = [
        f'QLabel[tone="{tone}"], QPushButton[tone="{tone}"] {{ color: {_current[tone]}; }}'
        f'QFrame[tint="{tone}"] {{ background: {_current[tone + "_tint"]}; border-radius: 8px; }}'
        for tone in STANDING_TONES
    ]
    application.setStyleSheet(sheet.safe_substitute(_current, icons=ICON.parent.as_posix()) + "".join(tones))
    # A new style brings back the fonts that Windows and macOS keep for lists, tables and menus.
    application.setFont(application.font())


def _preferences() -> QSettings:
    """They are this user's own, on this computer, and so are not kept in the lab."""
    return QSettings(str(data_folder() / "window.ini"), QSettings.Format.IniFormat)


def appearance() -> str:
    chosen = str(_preferences().value("appearance"))
    return chosen if chosen in APPEARANCES else "system"


def _follow_appearance(application: QApplication) -> None:
    chosen = APPEARANCES[appearance()]
    apply_colours(application, application.styleHints().colorScheme() if chosen == Qt.ColorScheme.Unknown else chosen)


def choose_appearance(name: str) -> None:
    with suppress(OSError):  # the colours matter more than remembering them
        make_private_folder(data_folder())
    _preferences().setValue("appearance", name)
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.styleHints().setColorScheme(APPEARANCES[name])  # for the title bar, where the system allows
    _follow_appearance(application)


def install(application: QApplication) -> None:
    for path in (resources.ROOT / "fonts").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(path))
    font = QFont("OvScreen Inter")
    font.setPixelSize(13)
    font.setFeature(QFont.Tag("calt"), 0)  # Inter would draw the "x" of an ID as "×", and "->" as an arrow
    application.setStyle("Fusion")
    application.setFont(font)
    application.setWindowIcon(QIcon(str(ICON)))
    hints = application.styleHints()
    hints.setColorScheme(APPEARANCES[appearance()])
    hints.colorSchemeChanged.connect(lambda: _follow_appearance(application))
    _follow_appearance(application)
