"""The menus that a system expects of any program: Help everywhere, and on a Mac also Settings, Edit and Window."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QMessageBox

from engine import __version__
from engine.core.folders import fault_log
from ovscreen_gui.shell.manual import Manual
from ovscreen_gui.widgets.builders import add_action

Key = QKeySequence.StandardKey
Role = QAction.MenuRole
EDITS = {
    "Undo": Key.Undo,
    "Redo": Key.Redo,
    "Cut": Key.Cut,
    "Copy": Key.Copy,
    "Paste": Key.Paste,
    "Select All": Key.SelectAll,
}
LICENCES = "OvScreen-licences.txt"


def _press(keys: Key) -> None:
    """Whatever has the focus does as it would have done had the menu not taken the keys."""
    if focus := QApplication.focusWidget():
        pressed = QKeySequence(keys)[0]  # type: ignore[index]
        focus.event(QKeyEvent(QEvent.Type.KeyPress, pressed.key(), pressed.keyboardModifiers()))


def _open(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def _about(window: QMainWindow) -> None:
    from engine.reports.wording import NOT_A_DEVICE

    text = f"OvScreen {__version__}\n\n{NOT_A_DEVICE}\n\nIt uses Qt, under the GNU Lesser General Public License."
    box = QMessageBox(QMessageBox.Icon.NoIcon, "About OvScreen", text, parent=window)
    box.setIconPixmap(window.windowIcon().pixmap(52, 52))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def _add_mac_menus(window: QMainWindow, show_settings: Callable[[], object]) -> None:
    bar = window.menuBar()
    # Qt would guess from their words which items belong in the application menu, and take Settings out of Go.
    for menu in bar.findChildren(QMenu):
        for action in menu.actions():
            action.setMenuRole(Role.QuitRole if action.shortcut() == QKeySequence("Ctrl+Q") else Role.NoRole)
    edit = QMenu("Edit", bar)
    bar.insertMenu(bar.actions()[1], edit)
    for text, keys in EDITS.items():  # by their words, Qt also lends these to the system's file dialogs
        add_action(edit, text, keys, partial(_press, keys))
    add_action(edit, "Settings…", "Ctrl+,", show_settings).setMenuRole(Role.PreferencesRole)
    windows = bar.addMenu("Window")
    add_action(windows, "Minimise", "Ctrl+M", window.showMinimized)
    add_action(windows, "Zoom", "", lambda: window.showNormal() if window.isMaximized() else window.showMaximized())
    add_action(windows, "Close", "Ctrl+W", window.close)


def add_system_menus(window: QMainWindow, show_settings: Callable[[], object], is_mac: bool) -> None:
    """On a Mac, Qt itself moves the menus to the top of the screen, and reads Ctrl as ⌘."""
    if is_mac:
        _add_mac_menus(window, show_settings)
    menu = window.menuBar().addMenu("&Help")
    add_action(menu, "&Manual", Key.HelpContents, lambda: Manual(window).show())
    add_action(menu, "Show the &fault log", "", lambda: _open(fault_log()))
    if bundle := getattr(sys, "_MEIPASS", None):
        add_action(menu, "&Licences", "", partial(_open, Path(bundle, LICENCES)))
    add_action(menu, "&About OvScreen", "", partial(_about, window)).setMenuRole(Role.AboutRole)
