"""Start Qt and show the window."""

import gc
import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QDeadlineTimer, QEventLoop, QLockFile, Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from engine.errors import RefusalError
from engine.folders import data_folder
from engine.workflows.self_test import expect
from ovscreen_gui import theme
from ovscreen_gui.dialogs import show_error
from ovscreen_gui.main_window import MainWindow

PATIENCE_MILLISECONDS = 120_000


def _collect_garbage() -> None:
    counts, thresholds = gc.get_count(), gc.get_threshold()
    if counts[0] > thresholds[0]:
        gc.collect(2 if counts[2] > thresholds[2] else 1 if counts[1] > thresholds[1] else 0)


def prepare() -> QApplication:
    application = QApplication.instance() or QApplication(sys.argv[:1])
    assert isinstance(application, QApplication)
    application.setApplicationName("OvScreen")
    theme.install(application)
    # Python collects cycles on whichever thread is running, and a Qt object destroyed off its own can crash.
    gc.disable()
    collector = QTimer(application, interval=500)
    collector.timeout.connect(_collect_garbage)
    collector.start()
    return application


def claim(folder: Path) -> QLockFile:
    """Two windows on one lab would each show what the other has changed as it was. The lock dies with its process."""
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:16]
    with suppress(OSError):  # without the lock, the lab is still safe
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = QLockFile(str(data_folder() / f"window-{name}.lock"))
    lock.setStaleLockTime(0)
    if not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError:
        raise RefusalError(
            f"The lab at {folder} is already open in another OvScreen window.", "Use that window, or close it first."
        )
    return lock


def run(folder: Path, demo: bool = False) -> None:
    application = prepare()
    try:
        lock = None if demo else claim(folder)
    except RefusalError as refusal:
        QMessageBox(QMessageBox.Icon.Warning, "OvScreen", str(refusal), textFormat=Qt.TextFormat.PlainText).exec()
        raise
    window = MainWindow(folder)
    sys.excepthook = lambda kind, error, trace: show_error(window, error)
    window.show()
    if demo:
        window.workspace.open_demo()
    else:
        window.workspace.refresh()
    application.exec()
    if lock:
        lock.unlock()


def check_window(folder: Path) -> str:
    """For the self-test: open a lab, and see that the worst woman's page is drawn."""
    application = prepare()
    window = MainWindow(folder)
    try:
        window.show()
        window.workspace.refresh()
        deadline = QDeadlineTimer(PATIENCE_MILLISECONDS)
        while not (window.workspace.jobs.idle or deadline.hasExpired()):
            application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        shown = window.worklist.patient.category.text()
        expect("Severe" in shown and not window.grab().isNull(), "the worst woman's page did not open")
    finally:
        window.close()
    return "an offscreen window opens the lab and draws the worst woman's page"
