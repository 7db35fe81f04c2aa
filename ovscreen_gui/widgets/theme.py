"""Colours and type, light or dark as the system is."""

import json
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import resources

ICON = resources.ROOT / "icons" / "ovscreen.svg"
STANDING_TONES = ("neutral", "normal", "intermediate", "unresolved", "elevated", "severe")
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
    hints.colorSchemeChanged.connect(lambda scheme: apply_colours(application, scheme))
    apply_colours(application, hints.colorScheme())
