"""Start Qt and show the window. Nothing slow to load is imported until it shows."""

import gc
import hashlib
import importlib
import os
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDeadlineTimer, QEvent, QEventLoop, QLockFile, QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from engine.core.errors import RefusalError
from engine.core.folders import data_folder, is_server_address, make_private_folder, use_private_temporary_folder
from engine.core.progress import Progress
from ovscreen_gui.jobs import Jobs
from ovscreen_gui.shell import faults
from ovscreen_gui.shell.opening import Opening
from ovscreen_gui.shell.system_menus import add_system_menus
from ovscreen_gui.widgets import theme
from ovscreen_gui.widgets.dialogs import show_error

PATIENCE_MILLISECONDS = 120_000
YOUNG_COLLECTIONS = 100
_not_collecting = threading.Lock()


def _collect_new_garbage() -> None:
    """Nothing else runs meanwhile, so it comes often, before an import has made many objects to search."""
    if gc.get_count()[0] > gc.get_threshold()[0] and not _not_collecting.locked():
        gc.collect(1)


def _collect_old_garbage() -> None:
    if gc.get_count()[2] > YOUNG_COLLECTIONS and not _not_collecting.locked():
        gc.collect(2)


def prepare() -> QApplication:
    application = QApplication.instance() or QApplication(sys.argv[:1])
    assert isinstance(application, QApplication)
    application.setApplicationName("OvScreen")
    application.setDesktopFileName("ovscreen")
    theme.install(application)
    # Painting calls into Python hundreds of times, and each call waits this long for a busy worker to give way.
    sys.setswitchinterval(0.0002)
    # Python collects cycles on whichever thread is running, and a Qt object destroyed off its own can crash.
    gc.disable()
    for milliseconds, collect in ((50, _collect_new_garbage), (60_000, _collect_old_garbage)):
        collector = QTimer(application, interval=milliseconds)
        collector.timeout.connect(collect)
        collector.start()
    return application


def claim(folder: Path) -> QLockFile:
    """Two windows on one lab would each show what the other has changed as it was."""
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:16]
    with suppress(OSError):  # without the lock, the lab is still safe
        make_private_folder(data_folder())
    lock = QLockFile(str(data_folder() / f"window-{name}.lock"))
    lock.setStaleLockTime(0)
    # A power cut can leave a file that Qt cannot judge. The system lets it be removed only if nobody holds it.
    is_taken = lock.tryLock(0) or (lock.removeStaleLockFile() and lock.tryLock(0))
    if not is_taken and lock.error() == QLockFile.LockError.LockFailedError:
        raise RefusalError(
            f"The lab at {folder} is already open in another OvScreen window.", "Use that window, or close it first."
        )
    return lock


def _load_worklist(progress: Progress) -> None:
    """What is loaded here stays for good, so no time is spent in searching it for garbage."""
    with _not_collecting:
        importlib.import_module("ovscreen_gui.shell.main_window")
        gc.freeze()


def _load_the_rest(progress: Progress) -> None:
    with _not_collecting:
        from engine.service.scoring.warm_up import warm_up
        from ovscreen_gui.shell.pages import load_later_pages

        load_later_pages()
        gc.freeze()
    warm_up(progress)


class Start(QObject):
    """Shows a first view at once, loads the engine behind it, and then puts the main window in its place."""

    faulted = Signal(object)  # from any thread

    def __init__(self, application: QApplication, place: Path | str, demo: bool) -> None:
        super().__init__(application)
        self._place, self._demo = place, demo
        self._message: QMessageBox | None = None
        self.faulted.connect(self._show_fault, Qt.ConnectionType.QueuedConnection)
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.faulted)
        opening = Opening()
        self.window: QWidget = opening
        # Loading would hold up the first painting.
        opening.painted.connect(lambda: self.jobs.start("Starting", _load_worklist, lambda _: self._open_main_window()))
        opening.show()

    def _open_main_window(self) -> None:
        from ovscreen_gui.shell.main_window import MainWindow

        window = MainWindow(self._place)
        add_system_menus(window, partial(window.go_to, "Settings"), is_mac=sys.platform == "darwin")
        opening, self.window = self.window, window
        window.restoreGeometry(opening.saveGeometry())
        window.show()
        opening.close()
        gc.freeze()
        workspace = window.workspace

        def warm() -> None:
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            window.repaint()  # before the loading takes turns with it
            workspace.jobs.start("Starting", _load_the_rest, lambda _: None)

        if self._demo:
            warm()
            workspace.open_demo()
        else:  # the worklist needs no kernel, so it comes first
            workspace.changed.connect(warm, Qt.ConnectionType.SingleShotConnection)
            workspace.refresh()

    def _show_fault(self, error: BaseException) -> None:
        if self._message:  # a fault in painting would otherwise open messages without end
            faults.record(error)
            return
        self._message = show_error(self.window, error)
        self._message.finished.connect(self._message_closed)

    def _message_closed(self) -> None:
        self._message = None
        if isinstance(self.window, Opening):  # OvScreen cannot start
            self.window.close()


def run(place: Path | str, demo: bool = False) -> None:
    use_private_temporary_folder()
    application = prepare()
    try:
        lock = None if demo or is_server_address(place) else claim(Path(place))
    except RefusalError as refusal:
        QMessageBox(QMessageBox.Icon.Warning, "OvScreen", str(refusal), textFormat=Qt.TextFormat.PlainText).exec()
        raise
    faults.record_crashes()
    start = Start(application, place, demo)
    sys.excepthook = lambda kind, error, trace: start.faulted.emit(error)
    threading.excepthook = lambda fault: start.faulted.emit(fault.exc_value)
    application.exec()
    start.jobs.shut_down()
    if lock:
        lock.unlock()


def check_window(folder: Path) -> str:
    """For the self-test: open a lab, and see that the worst woman's page is drawn."""
    from engine.service.self_test import expect
    from ovscreen_gui.shell.main_window import MainWindow

    application = prepare()
    window = MainWindow(folder)
    try:
        window.show()
        deadline = QDeadlineTimer(PATIENCE_MILLISECONDS)
        for step in (window.workspace.refresh, window.worklist.open_selected):
            step()
            while not (window.workspace.jobs.idle or deadline.hasExpired()):
                application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        shown = window.worklist.patient.category.text()
        expect("Severe" in shown and not window.grab().isNull(), "the worst woman's page did not open")
        application.processEvents()
        risk = window.worklist.patient.charts.view.plots[0]
        picture, latest = risk.grab().toImage(), risk.chart.points[-1]
        place = (risk.at(latest.x, latest.y) + QPointF(1, 1)) * picture.devicePixelRatio()
        is_drawn = abs(picture.pixelColor(place.toPoint()).lightness() - theme.colour("severe").lightness()) < 20
        expect(is_drawn and place.y() < picture.height() / 2, "her risk is not drawn high on her chart")
    finally:
        window.close()
    return "an offscreen window opens the lab and draws the worst woman's page and charts"
