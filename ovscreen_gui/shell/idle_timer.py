"""Notices that nobody has touched OvScreen for a while."""

import time

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication

IDLE_SECONDS = 600
INPUT = (QEvent.Type.KeyPress, QEvent.Type.MouseButtonPress, QEvent.Type.MouseMove, QEvent.Type.Wheel)


class IdleTimer(QObject):
    """It goes by the time of day, since a timer stands still while the computer sleeps."""

    ran_out = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._touched_at = 0.0
        self._timer = QTimer(self, interval=1000)
        self._timer.timeout.connect(self._check)

    def start(self) -> None:
        if not self._timer.isActive():
            self._touched_at = time.time()
            self._timer.start()
            self._check()

    def stop(self) -> None:
        self._timer.stop()

    def _check(self) -> None:
        # On the application, the filter would be called for every event of every widget, and slow the painting.
        for window in QGuiApplication.topLevelWindows():
            window.installEventFilter(self)
        self._run_out_if_due()

    def _run_out_if_due(self) -> bool:
        if is_due := self._timer.isActive() and abs(time.time() - self._touched_at) > IDLE_SECONDS:
            self.stop()
            self.ran_out.emit()
        return is_due

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in INPUT:
            return False
        was_too_late, self._touched_at = self._run_out_if_due(), time.time()
        return was_too_late
