"""Keeps the automatic backups abreast of the work done in the window, and knows how old the last one is."""

from contextlib import suppress

from PySide6.QtCore import QObject, QTimer, Signal

from engine.core.errors import RefusalError
from engine.core.progress import Progress, silent
from engine.service.lab import Lab
from engine.service.upkeep.background_backup import keep_backed_up
from engine.service.upkeep.backup_status import BackupStatus, backup_status
from engine.service.upkeep.backup_trouble import noted_trouble
from ovscreen_gui.jobs import Jobs

REST_MINUTES, SHARED_REST_MINUTES = 5, 60  # between backups: a large lab takes a while to copy, and more to fetch
LOOK_AGAIN_SECONDS = 5  # for the outcome of one that is being made in the background


class BackupKeeper(QObject):
    """Backs up when a lab is opened or first has something in it, every so often, and when it is left."""

    checked = Signal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.status: BackupStatus | None = None
        self._own_trouble = ""  # which it may not have been able to note in the lab's folder
        self._jobs, self._is_backing_up = jobs, False
        self._lab: Lab | None = None
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self.back_up)
        self._look_again = QTimer(self, singleShot=True)
        self._look_again.timeout.connect(self.read_status)

    @property
    def trouble(self) -> str:
        """Say what is wrong with the automatic backups."""
        return (self.status.trouble if self.status else "") or self._own_trouble

    @property
    def warning(self) -> str:
        return f"{self.trouble} {self.status.warning if self.status else ''}".strip()

    def watch(self, lab: Lab) -> None:
        """To be called whenever the lab has been read afresh."""
        if lab is not self._lab:
            self.forget()
            self._lab = lab
        if self._rest.isActive() and not self.trouble:
            self.read_status()
        else:
            self.back_up()

    def forget(self) -> None:
        self._lab, self.status, self._own_trouble, self._is_backing_up = None, None, "", False
        self._rest.stop()
        self._look_again.stop()
        for channel in (self, self._rest):
            self._jobs.drop(channel)

    def back_up(self) -> None:
        if not (lab := self._lab) or self._is_backing_up:
            return

        def work(progress: Progress) -> tuple[str, bool]:
            try:
                trouble = keep_backed_up(lab, progress)
                return "" if trouble == noted_trouble(lab) else trouble, lab.database.exists
            except RefusalError as refusal:
                return refusal.summary, True

        def done(outcome: tuple[str, bool]) -> None:
            self._is_backing_up, (self._own_trouble, exists) = False, outcome
            if exists:
                self._rest.start(60_000 * (SHARED_REST_MINUTES if lab.is_shared else REST_MINUTES))
            self.read_status()

        self._is_backing_up = True
        self._jobs.start("Backing up", work, done, lambda: done((self._own_trouble, True)), self._rest)

    def read_status(self) -> None:
        def read(progress: Progress) -> BackupStatus | None:
            try:
                return backup_status(lab) if lab else None
            except RefusalError:  # opening the lab says why
                return None

        def show(status: BackupStatus | None) -> None:
            self.status = status
            if status and status.is_under_way:
                self._look_again.start(1000 * LOOK_AGAIN_SECONDS)
            self.checked.emit()

        lab = self._lab
        self._jobs.start("Opening the lab", read, show, channel=self)

    def finish(self) -> None:
        """Back up what has been done since the last time. The window is hidden by now, and its jobs have ended."""
        if lab := self._lab:
            with suppress(RefusalError):  # the next window tries again, and says what is wrong
                keep_backed_up(lab, silent)
