"""Keeps the link's alerts fresh and, for a lab on one computer, runs the link while the window is open."""

import threading

from PySide6.QtCore import QObject, QTimer, Signal

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.service.link.status import LinkStatus, link_status
from ovscreen_gui.jobs import Jobs

LOOK_SECONDS = 3


class LinkKeeper(QObject):
    changed = Signal()
    settings_changed = Signal()  # by someone else

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.status: LinkStatus | None = None
        self.last_words, self._trouble = "", ""  # of the link that runs here
        self.jobs = Jobs(self)  # its own, which the status bar neither shows nor cancels
        self._lab: Lab | None = None
        self._stop, self._thread = threading.Event(), threading.Thread()
        self._timer = QTimer(self, interval=1000 * LOOK_SECONDS)
        self._timer.timeout.connect(self._look)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def alerts(self) -> list[str]:
        return list(filter(None, [self._trouble, *(self.status.alerts if self.status else ())]))

    def watch(self, lab: Lab) -> None:
        if lab is not self._lab:
            self.forget()
        self._lab = lab
        self._timer.start()
        self._look()

    def forget(self) -> None:
        self._timer.stop()
        self.jobs.drop(self)
        self._stop.set()
        if self.is_running:
            self._thread.join()
        self._lab, self.status, self._trouble = None, None, ""

    def _look(self) -> None:
        def read(progress: Progress) -> LinkStatus | None:
            try:
                return link_status(lab) if lab else None
            except RefusalError:  # the window has its own ways to say that the lab is out of reach
                return None

        if (lab := self._lab) and self.jobs.idle:
            self.jobs.start("Looking at the link", read, self._show, self._timer.stop, self)

    def _show(self, status: LinkStatus | None) -> None:
        if not (status and self._lab):
            return
        earlier, self.status = self.status, status
        if not (status.settings.is_on and status.settings.runs_in_window) or self._lab.is_shared:
            self._stop.set()
            self._trouble = ""
        elif not self.is_running:
            self._stop = threading.Event()
            self._thread = threading.Thread(target=self._run, args=(self._lab, self._stop), name="link")
            self._thread.start()
        if earlier and earlier.settings != status.settings:
            self.settings_changed.emit()
        self.changed.emit()

    def _run(self, lab: Lab, stop: threading.Event) -> None:
        from engine.service.link.running import run_link  # the window opens without numba

        def tell(words: str) -> None:
            self.last_words, self._trouble = words, ""

        try:
            run_link(lab, stop, tell)
        except RefusalError as refusal:
            self._trouble = str(refusal)
