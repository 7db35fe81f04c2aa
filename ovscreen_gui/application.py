"""Start Qt and show the window."""

import gc
import sys
from pathlib import Path

from PySide6.QtCore import QDeadlineTimer, QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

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


def run(folder: Path, demo: bool = False) -> None:
    application = prepare()
    window = MainWindow(folder)
    sys.excepthook = lambda kind, error, trace: show_error(window, error)
    window.show()
    if demo:
        window.workspace.open_demo()
    else:
        window.workspace.refresh()
    application.exec()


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
