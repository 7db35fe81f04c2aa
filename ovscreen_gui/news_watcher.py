"""Follows what other people and the link do in a lab, and whether its server can be reached."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal

from engine.core.errors import ConnectionLostError, RefusalError, SignInError
from engine.core.progress import Progress
from engine.service.lab import Lab, Overview
from engine.service.sharing.news import POLL_SECONDS, News, catch_up
from ovscreen_gui.jobs import Jobs

PATIENCE_SECONDS = 4  # a pulled cable raises nothing for half a minute
OUT_OF_REACH = (
    "The lab's server cannot be reached, so what you see may be out of date and nothing can be changed. "
    "All that was confirmed is safe. OvScreen will reconnect by itself."
)


class NewsWatcher(QObject):
    arrived = Signal(News)
    trouble_changed = Signal()
    recovered = Signal()
    shut_out = Signal(str)  # why the server no longer takes her account or password

    def __init__(self, parent: QObject, shown: Callable[[], Overview]) -> None:
        super().__init__(parent)
        self.trouble = ""
        self.jobs = Jobs(self)  # its own, which the status bar neither shows nor cancels
        self._shown, self._asked_at = shown, 0.0
        self._lab: Lab | None = None
        self._timer = QTimer(self, interval=round(1000 * POLL_SECONDS))
        self._timer.timeout.connect(self._ask)

    def follow(self, lab: Lab, read: Overview) -> None:
        """To be called whenever a lab has been read afresh. One in a folder has news only from its link."""
        self.stop()
        if lab.is_shared or read.settings.link.is_on:
            self._lab = lab
            self._timer.start()

    def stop(self) -> None:
        self._lab = None
        self._timer.stop()
        self.jobs.drop(self)
        self._set_trouble("")

    def is_following(self, lab: Lab) -> bool:
        return lab is self._lab

    def take_refusal(self, refusal: RefusalError) -> None:
        if isinstance(refusal, SignInError):
            self.stop()  # a wrong password every second could get her account blocked
            self.shut_out.emit(str(refusal))
        else:
            self._set_trouble(OUT_OF_REACH if isinstance(refusal, ConnectionLostError) else str(refusal))

    def _set_trouble(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            self.trouble_changed.emit()

    def _ask(self) -> None:
        if not (lab := self._lab):
            return
        if not self.jobs.idle:
            if lab.is_shared and time.monotonic() - self._asked_at > PATIENCE_SECONDS:
                self._set_trouble(self.trouble or OUT_OF_REACH)
            return
        seen, self._asked_at = self._shown(), time.monotonic()

        def ask(progress: Progress) -> News | RefusalError | None:
            try:
                return catch_up(lab, seen)
            except (ConnectionLostError, SignInError) as refusal:
                return refusal
            except RefusalError as refusal:
                return _cause_of(refusal, lab)

        # After a fault of OvScreen's own, it waits for a refresh rather than meet that fault every second.
        self.jobs.start("Catching up", ask, self._answered, self._timer.stop, channel=self)

    def _answered(self, answer: News | RefusalError | None) -> None:
        if isinstance(answer, RefusalError):
            self.take_refusal(answer)
        elif self.trouble:
            self._set_trouble("")
            self.recovered.emit()
        elif answer:
            self.arrived.emit(answer)


def _cause_of(refusal: RefusalError, lab: Lab) -> RefusalError:
    """Someone who has just been removed from the lab is at first only refused a reading."""
    try:
        lab.refresh_actor()
    except RefusalError as cause:
        return cause
    return refusal
