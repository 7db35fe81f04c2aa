"""Says above every page that a shared lab cannot be reached, for as long as that lasts."""

from PySide6.QtWidgets import QFrame

from ovscreen_gui.widgets.builders import label, row
from ovscreen_gui.workspace import Workspace


class ConnectionBanner(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._watcher, self.text = workspace.watcher, label(kind="strong", wrap=True)
        self.setProperty("tint", "severe")
        self.setLayout(row(self.text, margin=10))
        self.hide()
        self._watcher.trouble_changed.connect(self._show_trouble)

    def _show_trouble(self) -> None:
        self.text.setText(self._watcher.trouble)
        self.setVisible(bool(self._watcher.trouble))
