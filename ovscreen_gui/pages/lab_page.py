"""A page that reads the lab only for someone who is looking."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ovscreen_gui.workspace import Workspace


class LabPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._is_stale = False
        workspace.follow(self._lab_changed)

    def _load(self) -> None:
        raise NotImplementedError

    def _lab_changed(self) -> None:
        self._is_stale = not self.isVisible()
        if self.isVisible():
            self._load()

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._is_stale = False
            self._load()
        super().showEvent(event)
