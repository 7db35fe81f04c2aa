"""Retake the manual's pictures from the demo lab: python docs/images/take.py [daily] [models] [evaluation] [planner]"""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication, QDialog, QPushButton, QWidget

from engine.core.formatting import iso_date, today
from engine.core.progress import silent
from engine.service.demo import build_demo
from engine.service.imports.reading import open_upload
from engine.service.reporting.documents import patient_document
from ovscreen_gui.launcher import run_command
from ovscreen_gui.shell.application import prepare
from ovscreen_gui.shell.main_window import MainWindow

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 1366, 768
# These pages scroll, and would be cut off in the middle of a chart or a row.
HEIGHTS = {"service": 628, "quality": 772, "models": 646, "evaluation": 850, "planner": 850}
ACCOUNT = "a.scientist"  # in place of that of whoever takes the pictures
SCREEN = {"name": "large", "x": 0, "y": 0, "width": 1920, "height": 1200}  # Qt's own is so small that it clips dialogs


def settle(window: MainWindow) -> None:
    for _ in range(3):  # one job's result may start another, and new widgets show a pass later
        while not window.workspace.jobs.idle:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.processEvents()


def take(window: MainWindow, name: str, part: QWidget | None = None) -> None:
    window.resize(WIDTH, HEIGHTS.get(name, HEIGHT))
    settle(window)
    window.announcement.hide()
    (part or window).grab().save(str(HERE / f"{name}.png"), quality=0)  # for a PNG, that is the smallest file


def press(window: MainWindow, text: str) -> QDialog:
    """Give the dialog that the button opens."""
    settle(window)
    next(each for each in window.findChildren(QPushButton) if each.isVisible() and each.text().startswith(text)).click()
    settle(window)
    return next(each for each in window.findChildren(QDialog) if each.isVisible())


def take_dialog(window: MainWindow, name: str, button: str) -> None:
    take(window, name, dialog := press(window, button))
    dialog.reject()


def weekly_file(window: MainWindow) -> Path:
    """Some returning women's results, with a slip of the finger and a haemolysed sample."""
    women = window.workspace.overview.worklist
    lines = ["Hospital No,Name,Collected,CA125,HE4,Comment"]
    for place in range(100, 124):
        result, comment = (
            "1O.4" if place == 103 else f"{9 + place * 7 % 11}.{place % 10}",
            "Haemolysed" * (place == 110),
        )
        her = f'{women.patient_id[place]},"{women.name[place]}"'
        lines.append(f"{her},{iso_date(today())},{result},{48 + place * 5 % 17},{comment}")
    (path := Path("this-week.csv")).write_text("\n".join(lines), encoding="utf-8")
    return path


def daily_work(window: MainWindow) -> None:
    take(window, "worklist")
    take_dialog(window, "enrol", "Enrol")
    take_dialog(window, "authorise", "Authorise Normals")
    window.worklist.open_selected()
    take(window, "her-page")
    take_dialog(window, "severe", "Tell, sign")
    take_dialog(window, "record", "Record…")
    take_dialog(window, "amend", "Amend")
    first = window.workspace.overview.worklist.patient_id[0]
    (HERE / "report.png").write_bytes(patient_document(window.workspace.lab, first).pictures(100)[0])
    for page in ("Recall", "Letters", "Service", "Quality"):
        window.go_to(page)
        take(window, page.lower())
    window.go_to("Settings")
    window.pages.settings.tabs.setCurrentIndex(6)
    take(window, "backups")
    window.pages.imports.open_file(weekly_file(window))
    take(window, "import")
    window.pages.imports.close_file()


def research(window: MainWindow, page: str, button: str) -> None:
    if not (cohort := Path("cohort.csv")).exists():
        run_command(["simulate", "--preset", "case-control", "--out", str(cohort)])
    window.go_to(page)
    dialog = press(window, button)
    if page == "Models":
        dialog.method.show_value("changepoint")
    else:
        dialog.design.show_value("case-control")
    dialog.use(open_upload(cohort, silent))
    settle(window)
    dialog.go_button.click()
    take(window, page.lower())


def planning(window: MainWindow) -> None:
    window.go_to("Planner")
    window.pages.planner.inputs.fields["women"].setValue(4000)
    window.pages.planner.run_button.click()
    take(window, "planner")


PARTS = {
    "daily": daily_work,
    "models": partial(research, page="Models", button="Fit a model"),
    "evaluation": partial(research, page="Evaluation", button="Evaluate"),
    "planner": planning,
}

if __name__ == "__main__":
    if sys.platform == "win32":
        account = patch("os.getlogin", return_value=ACCOUNT)
    else:
        account = patch("pwd.getpwuid", return_value=SimpleNamespace(pw_name=ACCOUNT, pw_dir=str(Path.home())))
    with account, tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("screen.json").write_text(json.dumps({"screens": [SCREEN]}), encoding="utf-8")
        os.environ["QT_QPA_PLATFORM"] = "offscreen:configfile=screen.json"
        os.environ |= {"QT_SCALE_FACTOR": "1.25", "OVSCREEN_HOME": scratch}
        application = prepare()
        shown = MainWindow(build_demo(Path(), silent).folder)
        shown.resize(WIDTH, HEIGHT)
        shown.show()
        shown.workspace.refresh()
        for part in sys.argv[1:] or PARTS:
            PARTS[part](shown)
        shown.workspace.close()
        os.chdir(HERE)
