"""The lab that the window has open, and the jobs that work on it. Pages share this and nothing else."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine.progress import Progress
from engine.workflows.demo import build_demo
from engine.workflows.lab import Lab, Overview
from ovscreen_gui.jobs import Jobs


class Workspace(QObject):
    changed = Signal(Overview)
    announced = Signal(str)

    def __init__(self, folder: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.lab = self._own_lab = Lab(folder)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @property
    def in_demo(self) -> bool:
        return self.lab is not self._own_lab

    def refresh(self) -> None:
        lab = self.lab
        self.jobs.start("Opening the lab", lambda progress: lab.overview(), self.changed.emit, channel=self)

    def perform(self, stage: str, work: Callable[[Progress], object], announcement: str, refresh: bool = False) -> None:
        """A job whose only outcome to show is a line of text and, if it changes the lab, fresh pages."""

        def done(_: object) -> None:
            self.announced.emit(announcement)
            if refresh:
                self.refresh()

        self.jobs.start(stage, work, done)

    def open_demo(self) -> None:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="ovscreen-demo-")
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        self.jobs.start(
            "Making the demo", lambda progress: build_demo(folder, progress), self._switch, self.refresh, self
        )

    def leave_demo(self) -> None:
        self._switch(self._own_lab)

    def _switch(self, lab: Lab) -> None:
        self.lab = lab
        self.refresh()

    def close(self) -> None:
        self.jobs.shut_down()
        if self._scratch:
            self._scratch.cleanup()
