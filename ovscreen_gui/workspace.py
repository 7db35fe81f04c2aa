"""The lab that the window has open, and the jobs that work on it. Pages share this and nothing else."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.core.progress import Progress
from engine.service.demo import build_demo
from engine.service.lab import Lab, Overview, Permission
from engine.service.quality import Alert, recent_alerts
from ovscreen_gui.backup_keeper import BackupKeeper
from ovscreen_gui.jobs import Jobs

MAKING_DEMO = "Making the demo"


class Workspace(QObject):
    changed = Signal(Overview)
    women_changed = Signal(list)  # their IDs, after someone else's change. `overview` already shows it
    unopened = Signal()
    alerted = Signal()
    announced = Signal(str)
    overview: Overview  # once the lab has been opened

    def __init__(self, folder: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.lab = self.own_lab = Lab(folder)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.alerts: list[Alert] = []
        self._checked: tuple[object, ...] = ()  # the state of the lab that those are for
        self.backups = BackupKeeper(self.jobs)

    @property
    def in_demo(self) -> bool:
        return self.lab is not self.own_lab

    def may(self, permission: Permission) -> bool:
        """Whether to offer an act. Ask again at each `changed`: the lab, or the user's role in it, may be another."""
        return permission in self.lab.actor.permissions

    def confirm_identity(self, parent: QWidget, then: Callable[[], object]) -> None:
        """Call `then` once the user has shown who she is. In a local lab, her system account has done so."""
        then()

    def refresh(self) -> None:
        self.refresh_then(lambda: None)

    def refresh_then(self, act: Callable[[], object]) -> None:
        def opened(overview: Overview) -> None:
            self._opened(overview)
            act()

        lab = self.lab
        self.jobs.start("Opening the lab", lambda progress: lab.overview(), opened, self.unopened.emit, self)

    def _opened(self, overview: Overview) -> None:
        self.overview = overview
        self.changed.emit(overview)
        settings = overview.settings
        state = (self.lab, overview.revision, settings.model, settings.protocol, settings.protocols, settings.incidence)
        if state != self._checked:
            self._checked = ()
            self.jobs.start(
                "Checking quality", partial(recent_alerts, self.lab), partial(self._alert, state), channel=Alert
            )
        if not self.in_demo:
            self.backups.watch(self.lab)

    def _alert(self, state: tuple[object, ...], alerts: list[Alert]) -> None:
        self._checked, self.alerts = state, alerts
        self.alerted.emit()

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
        self.jobs.start(MAKING_DEMO, lambda progress: build_demo(folder, progress), self._switch, self.refresh, self)

    def leave_demo(self) -> None:
        """Or give it up, if it is still being made. Real results must never land in a lab that is thrown away."""
        if self.in_demo or self.jobs.has(MAKING_DEMO):
            self._switch(self.own_lab)

    def in_own_lab(self, act: Callable[[], object]) -> None:
        """Act once the user's own lab has been read afresh: simulated women must never pass for it."""
        self.lab = self.own_lab
        self.refresh_then(act)

    def _switch(self, lab: Lab) -> None:
        self.lab = lab
        self.refresh()

    def close(self) -> None:
        self.jobs.shut_down()
        self.backups.finish()
        if self._scratch:
            self._scratch.cleanup()
