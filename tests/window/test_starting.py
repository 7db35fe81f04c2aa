"""How the program starts, what it does about its own faults, and the menus that each system expects."""

import os
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QFont
from PySide6.QtWidgets import QLineEdit, QListView, QMainWindow, QMessageBox
from support.service import table, yearly

from engine.core.folders import fault_log
from ovscreen_gui import launcher
from ovscreen_gui.shell import application, faults
from ovscreen_gui.shell.main_window import MainWindow
from ovscreen_gui.shell.opening import Opening
from ovscreen_gui.shell.system_menus import add_system_menus
from ovscreen_gui.widgets import theme

NAME = "Wilhelmina Example"


def fail_over_a_name(*_):
    name = NAME
    try:
        {}[name]
    except KeyError as cause:
        error = ValueError(f"Cannot read {name}")
        error.add_note(name)
        raise error from cause


def messages(window):
    return [box for box in window.findChildren(QMessageBox) if box.isVisible()]


@pytest.fixture
def start(qapp, tmp_path):
    started = []

    def begin():
        started.append(application.Start(qapp, tmp_path / "lab", demo=False))
        return started[0]

    yield begin
    started[0].window.close()
    started[0].jobs.shut_down()


def test_nothing_slow_is_imported_before_the_window_shows():
    script = "import sys, ovscreen_gui.launcher, ovscreen_gui.shell.application; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "PySide6.QtWidgets" in loaded
    assert not loaded & {"numba", "numpy", "pandas", "pydantic", "scipy", "sqlalchemy", "typer"}


def test_the_first_view_gives_its_place_to_the_open_lab(start, qtbot):
    started = start()
    first = started.window
    assert isinstance(first, Opening) and first.isVisible()
    qtbot.waitUntil(lambda: started.window is not first and started.window.workspace.jobs.idle, timeout=120_000)
    assert isinstance(started.window, MainWindow)
    assert started.window.welcome.isVisible() and not first.isVisible()
    assert not fault_log().exists()


def test_a_fault_in_loading_is_shown_once_and_logged_and_then_the_window_closes(start, qtbot, monkeypatch):
    monkeypatch.setattr(application, "_load_worklist", fail_over_a_name)
    started = start()
    qtbot.waitUntil(lambda: bool(messages(started.window)))
    threading.Thread(target=started.faulted.emit, args=[OverflowError(NAME)]).start()
    qtbot.waitUntil(lambda: "OverflowError" in fault_log().read_text(encoding="utf-8"))
    (box,) = messages(started.window)
    log = fault_log().read_text(encoding="utf-8")
    assert str(fault_log()) in box.text()
    assert all(word in log for word in ("fail_over_a_name", "KeyError", "ValueError"))
    assert NAME not in log + box.text() + box.detailedText()
    box.accept()
    assert not started.window.isVisible()


def test_a_command_that_meets_a_fault_logs_it_and_quotes_no_data(monkeypatch, capsys):
    monkeypatch.delenv("OVSCREEN_DEBUG", raising=False)
    monkeypatch.setattr(launcher, "run_command", fail_over_a_name)
    with pytest.raises(SystemExit, match="1"):
        launcher.main()
    said, log = capsys.readouterr().err, fault_log().read_text(encoding="utf-8")
    assert str(fault_log()) in said and "Traceback" not in said and "ValueError" in log
    assert NAME not in said + log


def test_the_log_is_bounded_and_one_that_cannot_be_written_is_no_second_fault():
    faults.record(ValueError())
    fault_log().write_bytes(b"x" * (faults.LARGEST_LOG_BYTES + 1))
    faults.record(KeyError())
    assert fault_log().stat().st_size < 1000
    fault_log().unlink()
    fault_log().mkdir()
    assert "could not be written" in faults.record(KeyError())


def test_commands_work_with_no_standard_streams(tmp_path):
    out = tmp_path / "cohort.csv"
    script = "import sys; sys.stdin = sys.stdout = sys.stderr = None; from ovscreen_gui.launcher import main; main()"
    subprocess.run([sys.executable, "-c", script, "simulate", "--women", "20", "--out", out], check=True)
    assert out.read_text().startswith("patient_id")


def test_a_first_launch_reports_rising_progress_and_can_be_cancelled(tmp_path):
    script = """
from engine.core.errors import CancelledError
from engine.service.scoring.warm_up import warm_up

def progress(stage, share):
    print(share)
    if share > 0.2:
        raise CancelledError
try:
    warm_up(progress)
except CancelledError:
    print(-1)
"""
    variables = os.environ | {"OVSCREEN_CACHE": str(tmp_path / "cache")}
    *shares, ending = map(float, subprocess.check_output([sys.executable, "-c", script], env=variables).split())
    assert shares == sorted(shares) and shares[0] == 0 and 0.2 < shares[-1] < 1
    assert ending == -1


def test_a_mac_gets_its_usual_menus_and_edit_acts_on_what_has_the_focus(qtbot):
    window, field, opened = QMainWindow(), QLineEdit("0000123"), []
    qtbot.addWidget(window)
    window.setCentralWidget(field)
    window.menuBar().addMenu("&File").addAction("&Quit").setShortcut("Ctrl+Q")
    window.menuBar().addMenu("&Go").addAction("&Settings")
    add_system_menus(window, lambda: opened.append("Settings"), is_mac=True)
    assert [menu.text() for menu in window.menuBar().actions()] == ["&File", "Edit", "&Go", "Window", "&Help"]
    actions = {action.text(): action for action in window.findChildren(QAction)}
    Role = QAction.MenuRole  # noqa: N806
    roles = [actions[text].menuRole() for text in ("&Quit", "&Settings", "Settings…", "&About OvScreen")]
    assert roles == [Role.QuitRole, Role.NoRole, Role.PreferencesRole, Role.AboutRole]
    with qtbot.waitActive(window):
        window.show()
    for text in ("Select All", "Cut", "Paste", "Paste", "Settings…"):
        actions[text].trigger()
    assert field.text() == "0000123" * 2 and opened == ["Settings"]


def test_lists_use_the_bundled_font_where_the_system_has_one_of_its_own_for_them(qapp):
    theme.install(qapp)
    qapp.setFont(QFont("The system's"), "QAbstractItemView")
    theme.apply_colours(qapp, Qt.ColorScheme.Light)
    assert QListView().font().family() == "OvScreen Inter"


def test_a_lab_opens_before_anything_that_only_scoring_or_another_page_needs_is_loaded(service):
    service.paste(table(yearly("A", "12 13 90")))
    script = (
        "import pathlib, sys, ovscreen_gui.shell.main_window, engine.service.lab as lab; "
        "assert lab.Lab(pathlib.Path(sys.argv[1])).overview().worklist; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script, service.lab.folder], text=True).split())
    assert "ovscreen_gui.pages.worklist.page" in loaded
    assert not loaded & {"numba", "pandas", "psycopg", "pyqtgraph", "scipy", "ovscreen_gui.pages.settings.page"}
