"""Run work off the GUI thread, with progress and cancellation."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from engine.core.errors import CancelledError
from engine.core.options import called_from
from engine.core.progress import Progress

Result = TypeVar("Result")
WORKERS = 6


@dataclass(eq=False)
class _Job:
    channel: object
    name: str
    stage: str
    done: Callable[[Any], object]
    stopped: Callable[[], object]
    share: float = 0.0
    cancelled: threading.Event = field(default_factory=threading.Event)
    superseded: bool = False
    result: object = None
    error: Exception | None = None


class Jobs(QObject):
    changed = Signal()  # what is running, or how far it has got
    failed = Signal(object)
    _finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="job")
        self._running: list[_Job] = []
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def status(self) -> tuple[str, float] | None:
        """The stage of the oldest job that is still wanted, and the share of it that is done."""
        job = next((job for job in self._running if not job.superseded), None)
        return ("Stopping…" if job.cancelled.is_set() else job.stage, job.share) if job else None

    @property
    def idle(self) -> bool:
        return not self._running

    def has(self, name: str) -> bool:
        """Whether a job that began at this stage is running, and still wanted."""
        return any(job.name == name and not job.cancelled.is_set() for job in self._running)

    def start(
        self,
        stage: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        stopped: Callable[[], object] = lambda: None,
        channel: object = None,
    ) -> None:
        """`done` or, after a failure or cancellation, `stopped` is called on the GUI thread.

        A job takes the place of any other on its `channel`, whose outcome is dropped.
        """
        if channel is not None:
            self.drop(channel)
        job = _Job(channel, stage, stage, done, stopped)
        self._running.append(job)
        self._pool.submit(self._run, job, work)
        self.changed.emit()

    def drop(self, channel: object) -> None:
        for job in self._running:
            if job.channel == channel:
                job.superseded = True
                job.cancelled.set()

    def cancel(self) -> None:
        for job in self._running:
            job.cancelled.set()
        self.changed.emit()

    def shut_down(self) -> None:
        """Wait for every job to reach a point at which it can stop."""
        for job in self._running:
            job.superseded = True
        self.cancel()
        self._pool.shutdown()

    def _run(self, job: _Job, work: Callable[[Progress], object]) -> None:
        def progress(stage: str, share: float) -> None:
            if job.cancelled.is_set():
                raise CancelledError
            job.stage, job.share = stage, share
            self.changed.emit()

        try:
            with called_from("window"):
                job.result = work(progress)
        except Exception as error:
            job.error = error
        self._finished.emit(job)

    def _deliver(self, job: _Job) -> None:
        self._running.remove(job)
        self.changed.emit()
        if job.superseded:
            return
        if job.error is None:  # even if Cancel came too late: the work is done, and the user must know
            job.done(job.result)
            return
        job.stopped()
        if not isinstance(job.error, CancelledError):
            self.failed.emit(job.error)
