"""Warns above every page while the last backup is old, or backups are failing."""

from PySide6.QtWidgets import QFrame

from engine.service.lab import Permission
from ovscreen_gui.shell.pages import Pages
from ovscreen_gui.widgets.builders import button, label, row
from ovscreen_gui.workspace import Workspace


class BackupBanner(QFrame):
    def __init__(self, workspace: Workspace, pages: Pages) -> None:
        super().__init__()
        self._workspace, self._put_off = workspace, ""
        self.text = label(wrap=True)
        self._passphrase = button("Set a passphrase…", lambda: pages.settings.backups.set_passphrase())
        self._again = button("Try again", workspace.backups.back_up)
        self._back_up = button("Back up now…", lambda: pages.settings.backups.back_up())
        self.setProperty("kind", "banner")
        answers = (self._passphrase, self._again, self._back_up, button("Not now", self._hide_until_it_changes))
        self.setLayout(row(self.text, *answers, margin=8, grow=self.text))
        self.hide()
        workspace.backups.checked.connect(self._show_warning)
        workspace.changed.connect(self._show_warning)

    def _hide_until_it_changes(self) -> None:
        self._put_off = self.text.text()
        self.hide()

    def _show_warning(self) -> None:
        workspace, keeper = self._workspace, self._workspace.backups
        was_missed = bool(keeper.status and keeper.status.was_missed)
        self.text.setText(keeper.warning)
        is_manager = workspace.may(Permission.CONFIGURE)
        self._passphrase.setVisible(was_missed and is_manager)
        self._again.setVisible(bool(keeper.trouble))
        self._back_up.setVisible(not was_missed and not keeper.trouble)
        is_hers = is_manager or bool(keeper.trouble)  # the rest of a team has the status bar
        self.setVisible(is_hers and keeper.warning not in ("", self._put_off) and not workspace.in_demo)
