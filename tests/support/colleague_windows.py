"""Windows on a shared lab, each driven as the person who has signed in to it."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDialog, QPushButton

from engine.store import backup_encryption
from ovscreen_gui import news_watcher
from ovscreen_gui.shell.main_window import MainWindow
from ovscreen_gui.shell.pages import PAGES
from support.shared_labs import PASSWORD
from support.window_driver import Driver


class Colleague(Driver):
    @property
    def view(self):
        return self.window.session.view

    def until(self, holds):
        self.qtbot.waitUntil(lambda: bool(holds()), timeout=30_000)
        self.settle()

    def enter(self, password=PASSWORD, **fields):
        for name, text in fields.items():
            getattr(self.view, name).setText(text)
        self.view.password.setText(password)
        self.qtbot.keyClick(self.view.password, Qt.Key.Key_Return)
        self.settle()

    def fill(self, verb, **fields):
        for name, text in fields.items():
            getattr(self.dialog(), name).setText(text)
        self.click(verb, self.dialog())

    def menu(self, text):
        (action,) = [each for each in self.window.findChildren(QAction) if each.text().replace("&", "") == text]
        return action

    def pick(self, text):
        assert self.menu(text).isVisible()
        self.menu(text).trigger()
        self.settle()

    def dialogs(self):
        return [each for each in self.window.findChildren(QDialog) if each.isVisible()]

    def offered(self):
        """Every button and menu item that she can reach, on every page and tab."""
        found, window = set(), self.window

        def look():
            self.settle()
            found.update(each.text() for each in window.findChildren(QPushButton) if each.isVisible())

        for place, page in enumerate(PAGES):
            if not window.sidebar.isRowHidden(place):
                window.go_to(page)
                look()
        self.show_woman("ILL")
        look()
        for place in range(window.pages.settings.tabs.count()):
            self.show_settings(window.pages.settings.tabs.tabText(place))
            look()
        return found | {each.text().replace("&", "") for each in window.findChildren(QAction) if each.isVisible()}


@pytest.fixture
def open_window(application, qtbot, monkeypatch):
    threads, windows = threading.active_count(), []
    monkeypatch.setattr(news_watcher, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)

    def open_at(place):
        windows.append(window := MainWindow(place))
        qtbot.addWidget(window)
        window.resize(1366, 768)
        window.show()
        window.workspace.refresh()
        (user := Colleague(window, qtbot, monkeypatch)).settle()
        return user

    yield open_at
    for window in windows:
        window.close()
    assert threading.active_count() == threads
