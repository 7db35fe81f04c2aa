"""Drives the window as a scientist would."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMessageBox, QPushButton

from ovscreen_gui.pages.worklist.record_choices import TOPICS
from ovscreen_gui.shell.application import prepare
from ovscreen_gui.shell.main_window import MainWindow


class Driver:
    def __init__(self, window, qtbot, monkeypatch):
        self.window, self.qtbot, self.monkeypatch = window, qtbot, monkeypatch
        self.preview, self.worklist = window.pages.imports.preview, window.worklist
        self.warnings, self.quits_anyway = [], True
        monkeypatch.setattr("ovscreen_gui.shell.main_window.confirm", self._asked_before_quitting)

    def _asked_before_quitting(self, parent, question, consequence, verb):
        self.warnings.append(consequence)
        return self.quits_anyway

    def settle(self):
        """Wait for every job, and one pass of events more: Qt shows a job's new widgets only then."""
        jobs = self.window.workspace.jobs

        def settled():
            was_idle = jobs.idle
            QApplication.processEvents()
            return was_idle and jobs.idle

        self.qtbot.waitUntil(settled, timeout=120_000)

    def button(self, text, within=None):
        (target,) = [
            b for b in (within or self.window).findChildren(QPushButton) if b.isVisible() and b.text().startswith(text)
        ]
        assert target.isEnabled()
        return target

    def click(self, text, within=None):
        self.qtbot.mouseClick(self.button(text, within), Qt.MouseButton.LeftButton)
        self.settle()

    def answer(self, dialog, result):
        self.monkeypatch.setattr(QFileDialog, dialog, lambda *arguments: result)

    def open(self, path):
        self.answer("getOpenFileName", (str(path), ""))
        self.window.go_to("Import")
        self.click("Choose a file")

    def add(self, path):
        self.open(path)
        self.click("Import")

    def choose(self, choice, value):
        choice.setCurrentIndex(choice.findData(value))
        choice.activated.emit(choice.currentIndex())
        self.settle()

    def choose_to_record(self, kind):
        """In the Record dialog: its topic, if there are any, and then it."""
        dialog = self.dialog()
        if dialog.kind.findData(str(kind)) < 0:
            dialog.topics[next(topic for topic, kinds in TOPICS.items() if kind in kinds)].click()
        assert dialog.kind.findData(str(kind)) >= 0
        self.choose(dialog.kind, str(kind))
        return dialog

    def column(self, table, header):
        model = table.cells
        return [model.index(row, model.headers.index(header)).data() for row in range(model.rows)]

    def listed(self):
        """Everyone who matches, whether or not she is to do today."""
        if self.worklist.to_do.isChecked() and self.worklist.everyone.isEnabled():
            self.worklist.everyone.click()
        self.settle()
        return self.column(self.worklist.table, "ID")

    def dialog(self):
        (dialog,) = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        return dialog

    def show_woman(self, patient_id):
        self.window.go_to("Worklist")
        self.worklist.show_list()
        self.worklist.table.selectRow(self.listed().index(patient_id))
        self.click("Open her page")
        return self.worklist.patient

    def calls(self, patient_id):
        """As her timeline tells of them."""
        return [line.text for line in self.show_woman(patient_id).timeline.lines if line.title.endswith(" needed")]

    def name_the_lab(self):
        self.dialog().name.setText("North Lab")
        self.click("Save", self.dialog())

    def saved_report(self, path):
        self.answer("getSaveFileName", (str(path), "PDF (*.pdf)"))
        self.click("Save PDF")
        return path.read_bytes()

    def show_settings(self, tab):
        self.window.go_to("Settings")
        tabs = self.window.pages.settings.tabs
        tabs.setCurrentIndex([tabs.tabText(place) for place in range(tabs.count())].index(tab))
        self.settle()

    def error(self):
        (box,) = [box for box in self.window.findChildren(QMessageBox) if box.isVisible()]
        text = box.text()
        box.accept()
        return text


@pytest.fixture(scope="session")
def application(qapp):
    return prepare()


@pytest.fixture
def user(application, qtbot, lab, monkeypatch):
    threads = threading.active_count()
    window = MainWindow(lab.folder)
    qtbot.addWidget(window)
    window.resize(1366, 700)
    window.show()
    window.workspace.refresh()
    driver = Driver(window, qtbot, monkeypatch)
    driver.settle()
    yield driver
    window.close()
    assert threading.active_count() == threads


@pytest.fixture
def printer(monkeypatch, tmp_path):
    """Accepts the system's print dialog, choosing a file as the printer."""
    path = tmp_path / "printed.pdf"

    def accept(dialog):
        dialog.printer().setOutputFileName(str(path))
        return QDialog.DialogCode.Accepted

    monkeypatch.setattr(QPrintDialog, "exec", accept)
    return path
